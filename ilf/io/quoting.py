"""Tables whose quotes follow another rule than CSV's are rewritten to follow it."""

import re

_WELL_QUOTED = r'"(?:[^"\t\r\n]|"")*+" *(?![^\t\r\n])'
_OPENS_WITH_A_QUOTE = re.compile(r'(?<![^\t\r\n]) *"[^\t\r\n]*')
_BADLY_QUOTED = re.compile(rf'(?<![^\t\r\n]) *(?!{_WELL_QUOTED})"')
_INSIDE = r"[^,;|\t\r\n]"
_ESCAPING = r'"((?:[^"\\]|\\.)*+)"'
_ALL_ESCAPING = re.compile(rf'(?:[^"]*+(?<!{_INSIDE}){_ESCAPING}(?!{_INSIDE}))*+[^"]*+', re.DOTALL)


def with_csv_quotes(text: str, separator: str | None) -> str:
    """Plain TSV has no quoting at all, and Spark writes ``\\"`` for a quote inside quotes."""
    if '"' not in text:
        return text
    if '\\"' in text and _ALL_ESCAPING.fullmatch(text):
        return re.sub(_ESCAPING, _doubled, text, flags=re.DOTALL)
    may_be_tsv = separator in (None, "\t") and "\t" in text
    if may_be_tsv and _BADLY_QUOTED.search(text) and _has_a_row_on_each_line(text):
        return _OPENS_WITH_A_QUOTE.sub(lambda cell: _quoted(cell[0]), text)
    return text


def _doubled(cell: re.Match[str]) -> str:
    return _quoted(re.sub(r'\\(["\\])', r"\1", cell[1]))


def _quoted(cell: str) -> str:
    return '"' + cell.replace('"', '""') + '"'


def _has_a_row_on_each_line(text: str) -> bool:
    """Whether all lines below any title have as many tabs, which a quoted break would spoil."""
    n_tabs = [line[0].count("\t") for line in re.finditer(r"[^\r\n]+", text)]
    table = n_tabs[n_tabs.index(max(n_tabs)) :]
    return len(set(table)) == 1 and 2 * len(table) > len(n_tabs)
