"""Find how a column's text lists its tags, and split each cell."""

import re
from collections import Counter
from itertools import chain, pairwise
from typing import Any

import pandas as pd

from ilf._utils.errors import InputError
from ilf._utils.notes import Note
from ilf._utils.text import listing
from ilf.data.cells import PRINTED_GAPS, QUOTED, looks_like_a_value
from ilf.data.tag_cells import is_printed, parse_printed

_SEPARATORS = ";|,\n"
# A separator in brackets or quotes is part of its tag, as in "Rail (tram, metro)".
_ENCLOSED = re.compile(
    r"""[(\uff08][\w<>][^()\uff08\uff09]*[)\uff09]|\[\w[^][]*\]|(?<!\w)"[^"]+"(?!\w)"""
)
_THOUSANDS = re.compile(r"(?<=\d),(?=\d{3}\b)")
_MARK = re.compile(r"(?:[^\w\s]|_)+|\t")
_SELDOM_IN_A_TAG = re.compile(r"\w ?([#~^\u3001\uff0c\uff1b]+) ?\w")
_WRAPPED = re.compile(r"<([^<>/][^<>]*)>|\[([^][]+)\]|\(([^()]+)\)")
_SCORED = re.compile(r'"?(.+?)"? ?(?:[:=]|=>) ?"?([01]|[01]?\.\d+)"?')
_CELLS_TO_JUDGE = 5000


def has_lists(cells: pd.Series) -> bool:
    """Whether some of these distinct texts hold several tags."""
    # 1,5 is more likely a number.
    lists = r"[;|\n]|^\d,\d,\d|^\d \d|^0[01]{2,}$"
    if any(re.search(lists, _masked(cell, True)) for cell in cells[cells.str.contains(lists)]):
        return True
    judged = cells.iloc[:_CELLS_TO_JUDGE].tolist()
    if _have_listing_commas(judged):
        return True
    return any(map(is_printed, judged)) or _are_wrapped(judged) or bool(_unusual_separator(judged))


def _have_listing_commas(cells: list[str]) -> bool:
    """A comma may be part of a class, as in "Yes, often". In lists, a later piece also leads."""
    if not any(re.search("[^0-9],|,[^0-9]", _masked(cell, True)) for cell in cells):
        return False
    lists = [_split(cell.casefold(), ",", True) for cell in cells]
    firsts = {pieces[0] for pieces in lists if pieces}
    is_unspaced = not any(", " in cell for cell in cells)
    return is_unspaced or any(not firsts.isdisjoint(pieces[1:]) for pieces in lists)


def are_mostly_lists(cells: list[str]) -> bool:
    """Whether most of these distinct texts have a mark that could part two tags."""
    marked = (is_printed(c) or re.search(r"[;|,\n#/+&~]", _masked(c, True)) for c in cells)
    return 2 * sum(map(bool, marked)) > len(cells)


def split_cells(
    cells: list[str], name: str, separator: str | None, is_long: bool, notes: list[str]
) -> list[Any]:
    """Each cell's collection, or None where it is unknown."""
    known = [cell for cell in cells if cell not in ("", "-", *PRINTED_GAPS)]
    lists = _structured(known, separator) if known else []
    if lists is None:
        mark = separator or _guess_separator(known, name, is_long, notes)
        keeps_thousands = any(", " in cell for cell in known)
        lists = [_split(cell, mark, keeps_thousands) for cell in known]
        if mark in ", ":
            lists = _with_whole_phrases(lists, mark, separator is None, notes)
        lists = _as_scored(lists) or lists
    parsed: dict[str, Any] = {"": [], "-": []} | dict(zip(known, lists, strict=True))
    return [parsed.get(cell) for cell in cells]


def _structured(cells: list[str], separator: str | None) -> list[Any] | None:
    """The cells' collections, if brackets or quotes mark them out, or they are strings of bits."""
    printed = [cell for cell in cells if is_printed(cell)]
    if separator is None and _are_wrapped(cells):
        return [list(map("".join, _WRAPPED.findall(cell))) for cell in cells]
    if len(printed) == len(cells) and separator in (None, ",", " "):
        return list(map(parse_printed, cells))
    if separator is not None:
        return None
    if all(re.fullmatch(rf"(?:(?:{QUOTED}),? *)++", cell) for cell in cells):
        return [parse_printed(f"[{cell}]") for cell in cells]
    # Among plain tags, [draft] is one more. Quotes, or no item at all, prove a list.
    proof = next((cell for cell in printed if re.search(r"""['"]|^..$|\(0?\)""", cell)), None)
    for cell in (cell for cell in cells if not is_printed(cell)):
        if re.match(r"""[\[{(]\s*['"]""", cell):
            raise InputError(f"The list {cell[:60]!r} is not closed.")
        if re.match(r"<.*</", cell):
            raise InputError(f"Cannot read the tags {cell[:60]!r}, which hold markup.")
        if proof and re.search(r"^[\[{]|[;|,]", cell):
            raise InputError(
                f"{cell[:60]!r} is not written like {proof[:60]!r}. "
                "Mend it, or set tag_separator if the brackets are part of the tags."
            )
    if proof:  # R prints a list of one bare
        return [parse_printed(cell) if is_printed(cell) else [cell] for cell in cells]
    return list(map(list, cells)) if _are_bit_strings(cells) else None


def _are_wrapped(cells: list[str]) -> bool:
    """Whether each tag has brackets of its own, as in ``<python><pandas>``."""
    are_bare = all(not _WRAPPED.sub("", cell).strip() for cell in cells)
    return are_bare and any(len(_WRAPPED.findall(cell)) > 1 for cell in cells)


def _are_bit_strings(cells: list[str]) -> bool:
    if not all(re.fullmatch("[01]+|[YN]{3,}|[TF]{3,}", cell) for cell in cells):
        return False
    widths = set(map(len, cells))
    if len(widths) > 1 and max(widths) > 2:
        raise InputError(
            "Its strings of 0 and 1 differ in length, as when a spreadsheet drops leading zeros. "
            "Mend them, or set tag_separator to ';' if each is one tag."
        )
    return len(widths) == 1 and widths != {1}


def _masked(cell: str, keeps_thousands: bool) -> str:
    """The text at the same length, with letters over all that must not be split."""
    masked, count = _THOUSANDS.sub("x", cell) if keeps_thousands and " " in cell else cell, 1
    while count:  # from the innermost brackets outwards
        masked, count = _ENCLOSED.subn(lambda found: "x" * len(found[0]), masked)
    return masked


def _split(cell: str, mark: str, keeps_thousands: bool) -> list[str]:
    tags, start = [], 0
    for piece in _masked(cell, keeps_thousands).split(mark):
        tag = cell[start : start + len(piece)].strip()
        tags.append(tag[1:-1] if mark in tag and tag[0] == tag[-1] == '"' else tag)
        start += len(piece) + len(mark)
    return list(filter(None, tags))


def _as_scored(lists: list[list[str]]) -> list[Any] | None:
    """Objects, if each tag comes with its value from 0 to 1, as in ``red=1;blue=0``."""
    objects: list[dict[str, str]] = []
    for tags in lists:
        objects.append({pair[1]: pair[2] for pair in map(_SCORED.fullmatch, tags) if pair})
        if len(objects[-1]) < len(tags):
            return None
    return objects if any(len(tags) > 1 for tags in lists) else None


def _guess_separator(cells: list[str], name: str, is_long: bool, notes: list[str]) -> str:
    bare = [_masked(cell, True) for cell in cells]
    found = [mark for mark in _SEPARATORS if any(mark in cell for cell in bare)]
    if is_long and set(found) <= {","} and not are_mostly_lists(cells):
        return ";"  # each row has one tag, such as "Diabetes, type 2" or "Rock/Pop"
    if len(found) > 1:
        raise InputError(f"The tags hold {listing(found)}. Set tag_separator to one of them.")
    if found == [";"] and all(c.count(";") == c.count(";#") and c[0] != "#" for c in cells):
        found = [";#"]
    if mark := found[0] if found else _unusual_separator(bare[:_CELLS_TO_JUDGE]):
        notes.append(f"Split the tags in {name!r} at {mark!r}.")
        return mark
    if all(re.fullmatch(r"[01]( [01])+|(__label__\S+ *)+", cell) for cell in cells):
        return " "
    if not is_long and (spaced := next((cell for cell in cells if " " in cell), None)):
        raise InputError(
            f"{spaced[:60]!r} may be one tag or several. "
            "Set tag_separator to ' ' for several, or to ';' for one."
        )
    notes.append(f"Read each cell of {name!r} as one tag. Set tag_separator if it has several.")
    return ";"


def _unusual_separator(cells: list[str]) -> str | None:
    """A mark such as ``#`` or ``/`` between pieces that also stand alone, or in another place."""
    marks = Counter(mark for cell in cells for mark in set(_MARK.findall(cell)))
    seldom = {mark for cell in cells for mark in _SELDOM_IN_A_TAG.findall(cell)}
    for mark, _ in marks.most_common(5):
        lists = [[p.strip() for p in cell.split(mark) if p.strip()] for cell in cells]
        several = [pieces for pieces in lists if len(pieces) > 1]
        if mark in ".,-_" and all(map(looks_like_a_value, chain.from_iterable(several))):
            continue  # numbers or ranges
        # In a hierarchy such as cs/AI, no piece comes both first and last.
        firsts = {pieces[0] for pieces in lists if pieces}
        mobile = firsts & {pieces[-1] for pieces in lists if pieces}
        if mark in seldom:
            n_shown = len(several) if mobile or len(firsts) < len(lists) else 0
        elif mark in "-_.:'":  # these join words too, as in non-fiction beside fiction
            n_shown = sum(mobile.issuperset(pieces) for pieces in several)
        else:
            n_shown = sum(not mobile.isdisjoint(pieces[1:]) for pieces in several)
        if 4 * n_shown > len(several):
            return mark
    return None


def _with_whole_phrases(
    lists: list[list[str]], mark: str, may_join: bool, notes: list[str]
) -> list[list[str]]:
    """A piece that always follows the same one may be the rest of its tag, and gets a note.

    It is joined to it if it starts in lower case where tags do not, as in "Yes, at home", and the
    first piece never stands without such an ending, as Python does without pandas.
    """
    counts = Counter(tag for tags in lists for tag in tags)
    neighbours = Counter(pair for tags in lists for pair in pairwise(tags))
    heads = {b: a for (a, b), n in neighbours.items() if counts[b] == n > 1}
    endings = Counter(a for tags in lists for a, b in pairwise(tags) if b[0].islower())
    tails = set()
    if may_join and mark == "," and not any(tags[0][0].islower() for tags in lists if tags):
        tails = {b for b, a in heads.items() if b[0].islower() and endings[a] == counts[a]}
    if doubts := [(a, b) for b, a in heads.items() if counts[a] == counts[b] and b not in tails]:
        notes.append(
            Note(
                f"These always stand side by side, and may each be one tag that holds {mark!r}: "
                f"{listing(f'{a}{mark.strip()} {b}' for a, b in doubts)}. If so, put it in quotes.",
                is_doubt=True,
            )
        )
    joined: list[list[str]] = [[] for _ in lists]
    for tags, pieces in zip(joined, lists, strict=True):
        for piece in pieces:
            tags.append(f"{tags.pop()}, {piece}" if piece in tails else piece)
    if phrases := sorted({tag for tags in joined for tag in tags} - counts.keys()):
        notes.append(f"Kept whole: {listing(phrases)}. Set tag_separator to ',' to split them too.")
    return joined
