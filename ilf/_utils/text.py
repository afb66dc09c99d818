"""How names, counts and p-values are written, in every message, summary and page."""

from collections.abc import Iterable

#: Smaller p-values underflow, or are about to.
_SMALLEST_P = 1e-300


def listing(names: Iterable[object], most: int = 8, *, quoted: bool = True) -> str:
    """A few names: ``'a', 'b' and 3 more``. Unquoted names that hold commas get semicolons."""
    texts = [repr(name) if quoted else str(name) for name in names]
    has_commas = not quoted and any("," in text for text in texts[:most])
    shown = ("; " if has_commas else ", ").join(texts[:most])
    return shown if len(texts) <= most else f"{shown} and {len(texts) - most:,} more"


def counted(number: int, noun: str) -> str:
    """``1 label``, ``2 labels``."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def p_text(value: float, name: str = "p") -> str:
    """A p-value as ``p = 0.012``, or as a bound if it is too small to hold."""
    return f"{name} < {_SMALLEST_P}" if value < _SMALLEST_P else f"{name} = {value:.2g}"
