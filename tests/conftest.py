import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data_dir():
    """The folder of public data sets. Tests that need it skip without it."""
    folder = os.environ.get("ILF_DATA_DIR")
    if not folder or not Path(folder).is_dir():
        pytest.skip("ILF_DATA_DIR does not name a folder of the public data sets")
    return Path(folder)


@pytest.fixture
def write(tmp_path):
    """Write text (as UTF-8) or bytes to a file, and return its path."""

    def write(content, name="data.csv"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write
