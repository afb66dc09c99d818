"""One vector instruction that the compiler does not find by itself in short rows."""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from ilf._utils.jit import Kernel

LANES = 16

# numba's own annotation keeps the typing context among the arguments, which callers do not pass.
_intrinsic: Callable[[Kernel], Kernel] = intrinsic


def lane_zeros(n_rows: int, least_width: int) -> np.ndarray:
    """Zeros whose rows are whole lanes, each in one cache line: that triples the speed."""
    width = -(-least_width // LANES) * LANES
    room = np.zeros(n_rows * width + LANES, dtype=np.float32)
    start = -np.intp(room.ctypes.data // 4) % LANES
    return room[start : start + n_rows * width].reshape(n_rows, width)


def as_lanes(matrix: np.ndarray) -> np.ndarray:
    """The matrix laid out as by `lane_zeros`, and copied only if it is not yet."""
    is_plain = matrix.dtype == np.float32 and matrix.flags.c_contiguous and matrix.flags.writeable
    if is_plain and matrix.shape[1] % LANES == 0 and matrix.ctypes.data % (4 * LANES) == 0:
        return matrix
    padded = lane_zeros(*matrix.shape)
    padded[:, : matrix.shape[1]] = matrix
    return padded


@_intrinsic
def add_lanes(context: Any, target: Any, at: Any, source: Any, start: Any, factor: Any) -> Any:
    """``target.flat[at:][:16] += factor * source.flat[start:][:16]``, for use inside kernels.

    Both arrays must be C-contiguous float32, and bounds are not checked.
    """
    if not all(array.dtype == types.float32 and array.layout == "C" for array in (target, source)):
        return None

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        vector = ir.VectorType(ir.FloatType(), LANES)
        places = []
        for k in (0, 2):
            data = context.make_array(signature.args[k])(context, builder, arguments[k]).data
            place = builder.gep(data, [arguments[k + 1]])
            places.append(builder.bitcast(place, vector.as_pointer()))
        one_lane = builder.insert_element(vector(ir.Undefined), arguments[4], ir.IntType(32)(0))
        zeros = ir.VectorType(ir.IntType(32), LANES)([0] * LANES)
        factors = builder.shuffle_vector(one_lane, one_lane, zeros)
        old, added = (builder.load(place, align=4) for place in places)
        builder.store(builder.fadd(old, builder.fmul(factors, added)), places[0], align=4)

    return types.void(target, types.intp, source, types.intp, types.float32), generate
