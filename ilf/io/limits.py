"""The sizes past which a reader refuses a file, so that a small file cannot fill the memory."""

from ilf._utils.errors import InputError

MAX_COLUMNS = 1_000_000
MAX_DENSE_CELLS = 2_000_000_000
MAX_JSON_CELLS = 100_000_000
MAX_MATRIX_CELLS = 500_000_000
MAX_PARQUET_CELLS = 500_000_000
MAX_SHEET_CELLS = 50_000_000
MAX_SPREAD_CELLS = 100_000_000
MAX_STATISTICAL_CELLS = 100_000_000
MAX_UNPACKED_BYTES = 4 * 2**30
MAX_UNPACKING_RATIO = 500  # applies only past ANY_RATIO_BYTES
ANY_RATIO_BYTES = 256 * 2**20
MAX_XML_BYTES = 64 * 2**20
MAX_XML_DEPTH = 100


def check_columns(count: int, cause: str) -> None:
    """Refuse a table that is too wide. ``cause`` says what asks for so many columns."""
    if count > MAX_COLUMNS:
        raise InputError(f"{cause} goes past the limit of {MAX_COLUMNS:,} columns.")


def check_dense_cells(rows: int, columns: int, kind: str, limit: int = MAX_DENSE_CELLS) -> None:
    """Refuse to spell out more cells than the limit from a file that lists only some."""
    if rows * columns > limit:
        raise InputError(
            f"{rows:,} rows of {columns:,} {kind} go past the limit of {limit:,} cells."
        )


def check_cells(count: int, limit: int) -> None:
    """As `check_dense_cells`, for values that make no rectangle."""
    if count > limit:
        raise InputError(f"Its {count:,} values go past the limit of {limit:,} cells.")


def check_unpacked_bytes(unpacked: int, packed: int) -> None:
    """Refuse compressed data that unpacks to too much, in all or for its size."""
    if unpacked > MAX_UNPACKED_BYTES:
        limit = f"{MAX_UNPACKED_BYTES:,} bytes"
    elif unpacked > max(ANY_RATIO_BYTES, MAX_UNPACKING_RATIO * packed):
        limit = f"{MAX_UNPACKING_RATIO} times its size"
    else:
        return
    raise InputError(
        f"It unpacks to more than {limit}, which is the limit. Save it without compression."
    )
