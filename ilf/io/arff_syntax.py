"""The words of an ARFF line: quotes, escapes, comments and separators."""

import re

from ilf._utils.errors import InputError
from ilf.data.cells import QUOTED

_WORD = re.compile(rf"""{QUOTED}|%.*|[,{{}}'"]|[^ \t,{{}}%]+""")
_ESCAPE = re.compile(r"""\\(u[0-9a-fA-F]{4}|[nrt\\'"%])""")
_CONTROLS = {"n": "\n", "r": "\r", "t": "\t"}


def split_words(line: str) -> list[str]:
    """Words, with their quotes, and the marks ``,{}``. A comment is dropped."""
    words = _WORD.findall(line)
    if words and words[-1].startswith("%"):
        words.pop()
    if "'" in words or '"' in words:
        raise InputError("a quote is never closed")
    return words


def split_fields(words: list[str]) -> list[list[str]]:
    """The words between commas. One comma at the end is harmless."""
    fields: list[list[str]] = [[]]
    for word in words:
        if word in ("{", "}"):
            raise InputError(f"a {word!r} is out of place")
        if word == ",":
            fields.append([])
        else:
            fields[-1].append(word)
    return fields if fields[-1] else fields[:-1]


def text_of(words: list[str]) -> str:
    """The text of one quoted word, or of several bare ones."""
    if not any(word[0] in "'\"" for word in words):
        return " ".join(words)
    if len(words) > 1:
        raise InputError(f"a comma is missing in {' '.join(words)[:60]!r}")
    return _ESCAPE.sub(_unescape, words[0][1:-1])


def _unescape(match: re.Match[str]) -> str:
    code = match[1]
    if len(code) == 1:
        return _CONTROLS.get(code, code)
    point = int(code[1:], 16)
    return match[0] if 0xD800 <= point <= 0xDFFF else chr(point)  # half a pair is no character
