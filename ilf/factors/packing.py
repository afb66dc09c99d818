"""Arrays as text, for the saved decomposition."""

import base64
import zlib
from typing import Any

import numpy as np


def pack(values: Any, dtype: Any) -> str:
    """The values' bytes, compressed, in base 64."""
    return base64.b64encode(zlib.compress(np.asarray(values, dtype).tobytes(), 1)).decode()


def unpack(text: str, dtype: Any, length: int) -> np.ndarray:
    """The inverse of `pack`. Text that holds another number of values is a ValueError."""
    size = length * np.dtype(dtype).itemsize
    data = zlib.decompressobj().decompress(base64.b64decode(text), size + 1)
    return np.frombuffer(data, dtype).reshape(length)
