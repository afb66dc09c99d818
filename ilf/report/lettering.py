"""Names as they are drawn: on one line, in a font that has their characters, and measured."""

import unicodedata
import warnings
from collections.abc import Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache, lru_cache

from matplotlib import font_manager
from matplotlib.font_manager import FontProperties
from matplotlib.ft2font import FT2Font
from matplotlib.textpath import text_to_path

from ilf.report.style import FONT_SIZE

_LONGEST_NAME = 48


def shown(name: Hashable, longest: int = _LONGEST_NAME) -> str:
    """A name on one line. A very long one loses its middle, as names often differ at the end."""
    text = "".join(" " if unicodedata.category(c) in ("Cc", "Cs") else c for c in str(name))
    if len(text) <= longest:
        return text
    return f"{text[: longest // 2]}…{text[1 - longest // 2 :]}"


def font_for(text: str, size: float = FONT_SIZE, bold: bool = False) -> FontProperties:
    """Matplotlib's current font, then installed fonts for the characters that it lacks."""
    font = FontProperties(size=size, weight="bold" if bold else "normal")
    if not text.isascii():
        fallbacks = dict.fromkeys(filter(None, map(_family_with, _lacking(text, font))))
        font.set_family([*font.get_family(), *fallbacks])
    return font


def text_width(text: str, size: float = FONT_SIZE, bold: bool = False) -> float:
    """In points."""
    return _width(text, font_for(text, size, bold))


def widest(texts: Iterable[str], size: float = FONT_SIZE) -> float:
    return max((text_width(text, size) for text in texts), default=0.0)


def wrapped_names(names: Sequence[Hashable], width: float, most_lines: int) -> list[str]:
    """The names in a few lines, ending with how many were left out."""
    lines = [shown(names[0])]
    for done, name in enumerate(map(shown, names[1:]), 1):
        if text_width(longer := f"{lines[-1]}, {name}") <= width:
            lines[-1] = longer
        elif len(lines) == most_lines:
            return [*lines, f"and {len(names) - done:,} more"]
        else:
            lines[-1:] = [f"{lines[-1]},", name]
    return lines


@contextmanager
def without_glyph_warnings() -> Iterator[None]:
    """Silence matplotlib's warning for each character that no installed font has."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not")
        yield


def undrawable(text: str) -> str:
    """The characters of a text that no installed font has."""
    return "".join(c for c in _lacking(text, FontProperties()) if _family_with(c) is None)


def _lacking(text: str, font: FontProperties) -> list[str]:
    own = font_manager.get_font(font_manager.findfont(font))
    return [c for c in dict.fromkeys(text) if not own.get_char_index(ord(c))]


@lru_cache(maxsize=8192)
def _width(text: str, font: FontProperties) -> float:
    return float(text_to_path.get_text_width_height_descent(text, font, ismath=False)[0])


@cache
def _family_with(character: str) -> str | None:
    for path in _installed_fonts():
        font = FT2Font(path)
        if font.get_char_index(ord(character)):
            _register(path)
            return font.family_name
    return None


@cache
def _register(path: str) -> None:
    # Matplotlib's cached list of fonts misses those installed after its first run.
    font_manager.fontManager.addfont(path)


@cache
def _installed_fonts() -> list[str]:
    """Upright fonts of normal weight first, and among them sans-serif ones."""
    ranked = []
    for path in font_manager.findSystemFonts():
        try:
            entry = font_manager.ttfFontProperty(FT2Font(path))
        except (OSError, RuntimeError):  # unreadable, or made of bitmaps
            continue
        is_plain = entry.style == "normal" and entry.weight == 400
        ranked.append((not is_plain, "sans" not in entry.name.lower(), path))
    return [path for *_, path in sorted(ranked)]
