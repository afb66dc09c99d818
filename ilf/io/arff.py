"""Read ARFF: dense and sparse rows, as Weka, Mulan and MEKA write them."""

import math
import operator
import re
from array import array
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from ilf._utils.errors import InputError
from ilf.data.cells import TEXT
from ilf.io.arff_syntax import split_fields, split_words, text_of
from ilf.io.limits import MAX_COLUMNS, check_columns, check_dense_cells
from ilf.io.source import split_lines
from ilf.io.table import Columns, Table, check_distinct, sparse_columns

_ATTRIBUTE = re.compile(r"[\r\n][ \t]*@attribute()", re.IGNORECASE)
_MEKA_LABELS = re.compile(r"(?:^|[\s:])-C\s*([-+]?\d{1,9})\b")


@dataclass
class _Attribute:
    """A column. Every value is held as a number: text as its position in ``levels``."""

    name: str
    kind: str  # "numeric", "nominal" or "text"
    levels: dict[str, int]

    def number(self, words: list[str]) -> float:
        if words in ([], ["?"]):
            return math.nan
        text = text_of(words)
        if self.kind == "text":
            return self.levels.setdefault(text, len(self.levels))
        try:
            return float(text) if self.kind == "numeric" else self.levels[text]
        except (ValueError, KeyError):
            expected = "a number" if self.kind == "numeric" else "one of its declared values"
            raise InputError(f"{self.name!r} has {text[:60]!r}, which is not {expected}") from None

    def bare_reader(self) -> Callable[[str], float]:
        """A quick ``number`` for one bare word. It may fail where ``number`` would not."""
        if self.kind == "numeric":
            return float
        if self.kind == "text":
            return lambda word: self.number(word.split())
        return {**self.levels, "?": math.nan, "": math.nan}.__getitem__

    @property
    def holds_its_values(self) -> bool:
        """Whether the numbers held are the values themselves, so that 0 may stay implicit."""
        return self.kind == "numeric" or (self.kind == "nominal" and [*self.levels] == ["0", "1"])

    def column(self, numbers: pd.Series) -> pd.Series:
        if self.holds_its_values:
            return numbers
        codes = np.nan_to_num(np.asarray(numbers), nan=-1).astype(np.int32)
        values = pd.Series(pd.Categorical.from_codes(codes, list(self.levels)))
        if self.kind == "text":
            return values.astype(TEXT)
        if set(self.levels) == {"0", "1"}:
            return values.astype(float).astype(numbers.dtype)
        return values


def read_arff(text: str) -> Table:
    """Parse a whole file. An error names its line.

    Many files leave a value such as ``New York`` unquoted, so commas alone are tried first.
    Weka takes spaces and commas alike, and that reading comes second.
    """
    if len(text) > MAX_COLUMNS:  # counted first, since to read a million takes long
        check_columns(len(_ATTRIBUTE.findall(text)), "The number of attributes")
    lines, faults = split_lines(text), []
    for parser in (_Parser(spaces_separate=False), _Parser(spaces_separate=True)):
        for number, line in enumerate(map(str.strip, lines), 1):
            if line and line[0] != "%":
                try:
                    parser.read(line)
                except InputError as error:
                    faults.append((number, str(error).rstrip(".")))
                    break
        else:
            return parser.table()
    number, fault = max(faults, key=operator.itemgetter(0))
    raise InputError(f"Line {number}: {fault}.")


class _Parser:
    def __init__(self, spaces_separate: bool) -> None:
        self.spaces_separate = spaces_separate
        self.attributes: list[_Attribute] = []
        self.names: set[str] = set()
        self.label_count: int | None = None
        self.readers: list[Callable[[str], float]] = []  # filled at @data
        self.values = array("d")
        self.row_ends = [0]
        self.sparse_rows: dict[int, array[int]] = {}
        self.weights: dict[int, float] = {}

    def read(self, line: str) -> None:
        if not self.readers:
            self._declare(split_words(line))
            return
        indices, values = self._bare_row(line) or self._any_row(split_words(line))
        if indices is not None:
            self.sparse_rows[len(self.row_ends) - 1] = array("i", indices)
        self.values.extend(values)
        self.row_ends.append(len(self.values))

    def _fields(self, words: list[str], size: int = 1) -> list[list[str]]:
        """The words of each value, or with a size of 2, of each index and value."""
        fields = split_fields(words)
        if not self.spaces_separate:
            return fields
        words = [word for field in fields for word in field or ["?"]]
        return [words[start : start + size] for start in range(0, len(words), size)]

    def _declare(self, words: list[str]) -> None:
        keyword = words[0].lower()
        if keyword == "@relation":
            option = _MEKA_LABELS.search(" ".join(word.strip("'\"") for word in words[1:]))
            self.label_count = (int(option[1]) or None) if option else None
        elif keyword == "@attribute":
            attribute = _read_attribute(words[1:], self._fields)
            if attribute.name in self.names:
                raise InputError(f"a second attribute is named {attribute.name!r}")
            self.names.add(attribute.name)
            self.attributes.append(attribute)
            check_columns(len(self.attributes), "this attribute")
        elif keyword != "@data":
            raise InputError(f"expected @relation, @attribute or @data, not {words[0][:60]!r}")
        elif not self.attributes:
            raise InputError("no @attribute comes before @data")
        elif len(words) > 1:
            raise InputError("the first row must start on the line after @data")
        else:
            self.readers = [attribute.bare_reader() for attribute in self.attributes]

    def _bare_row(self, line: str) -> tuple[list[int] | None, list[float]] | None:
        """The quick way through a faultless row without quotes, comment or weight."""
        is_sparse = line[0] == "{" and line[-1] == "}"
        body = line[1:-1] if is_sparse else line
        if any(mark in body for mark in "'\"%{}") or body.endswith(","):
            return None
        fields = body.split(",")
        try:
            if is_sparse:
                positions, words = zip(*map(str.split, fields), strict=True)
                indices = list(map(int, positions))
                self._check_indices(indices)
                readers = map(self.readers.__getitem__, indices)
                return indices, list(map(operator.call, readers, words))
            if len(fields) == len(self.readers):
                return None, list(map(operator.call, self.readers, map(str.strip, fields)))
        except (ValueError, KeyError):
            pass
        return None

    def _any_row(self, words: list[str]) -> tuple[list[int] | None, list[float]]:
        if len(words) > 3 and words[-3] == "{" and words[-1] == "}":
            self.weights[len(self.row_ends) - 1] = _read_weight(words[-2])
            words = words[:-4] if words[-4] == "," else words[:-3]
        if words[:1] == ["{"]:
            return self._sparse_row(words)
        fields = self._fields(words)
        if len(fields) == 1 and len(self.attributes) > 1:  # a row with no comma at all
            fields = [[word] for word in fields[0]]
        if len(fields) == len(self.attributes) - 1 and words[-1:] == [","]:
            fields.append([])
        if len(fields) != len(self.attributes):
            raise InputError(
                f"the row has {len(fields)} values, but there are {len(self.attributes)} attributes"
            )
        return None, list(map(_Attribute.number, self.attributes, fields))

    def _sparse_row(self, words: list[str]) -> tuple[list[int], list[float]]:
        if words[-1] != "}":
            raise InputError("the sparse row does not end with '}'")
        fields = self._fields(words[1:-1], 2)
        for entry in fields:
            if len(entry) < 2 or not re.fullmatch(r"-?[0-9]{1,30}", entry[0]):
                raise InputError(f"expected an index and a value, not {' '.join(entry)[:60]!r}")
        indices = [int(entry[0]) for entry in fields]
        self._check_indices(indices)
        entries = zip(indices, fields, strict=True)
        return indices, [self.attributes[index].number(entry[1:]) for index, entry in entries]

    def _check_indices(self, indices: list[int]) -> None:
        width = len(self.attributes)
        for index in (min(indices, default=0), max(indices, default=0)):
            if not 0 <= index < width:
                raise InputError(f"the index {index} is not between 0 and {width - 1}")
        check_distinct(indices)

    def table(self) -> Table:
        if not self.readers:
            raise InputError("It has no @data line, so it is not a whole ARFF file.")
        rows = len(self.row_ends) - 1
        weights = None
        if self.weights:
            weights = pd.Series(self.weights, name="weight").reindex(range(rows), fill_value=1.0)
        columns = zip(self.attributes, self._numbers(), strict=True)
        return Table(
            Columns({attribute.name: attribute.column(numbers) for attribute, numbers in columns}),
            rows,
            "arff",
            weights=weights,
            label_count=self.label_count,
            free_text={a.name for a in self.attributes if a.kind == "text"},
        )

    def _numbers(self) -> Iterator[pd.Series]:
        shape = (len(self.row_ends) - 1, len(self.attributes))
        values = np.frombuffer(self.values)
        if not self.sparse_rows:
            return (pd.Series(column, copy=False) for column in values.reshape(shape).T)
        spelled_out = sum(not attribute.holds_its_values for attribute in self.attributes)
        check_dense_cells(shape[0], spelled_out, "nominal attributes")
        every = np.arange(shape[1], dtype=np.int32)
        indices = np.concatenate([self.sparse_rows.get(row, every) for row in range(shape[0])])
        return sparse_columns(sparse.csr_array((values, indices, self.row_ends), shape=shape))


def _read_attribute(words: list[str], fields: Callable[[list[str]], list[list[str]]]) -> _Attribute:
    if len(words) < 2 or words[0] in (",", "{", "}"):
        raise InputError("an attribute needs a name and a type")
    name, kind = text_of(words[:1]), words[1].lower()
    if kind == "{":
        if words[-1] != "}":
            raise InputError(f"the values of {name!r} do not end with '}}'")
        levels = dict.fromkeys(map(text_of, fields(words[2:-1])))
        if not levels:
            raise InputError(f"{name!r} declares no values")
        return _Attribute(name, "nominal", {level: code for code, level in enumerate(levels)})
    if re.fullmatch(r"(numeric|real|integer)([\[(].*)?", kind):  # a range may follow
        return _Attribute(name, "numeric", {})
    if kind in ("string", "date"):
        return _Attribute(name, "text", {"": 0})  # a sparse row that omits it has no text
    if kind == "hierarchical":
        raise InputError(
            "ilf does not read the hierarchical ARFF of Clus. Export it as CSV, and set tags to "
            f"{name!r} and tag_separator to '@'"
        )
    raise InputError(
        f"the type of {name!r} is {words[1][:60]!r}; ilf reads numeric, nominal, string and date "
        "attributes, and a name with spaces needs quotes"
    )


def _read_weight(word: str) -> float:
    try:
        weight = float(word)
    except ValueError:
        weight = math.nan
    if not 0 <= weight < math.inf:
        raise InputError(f"the weight {word[:60]!r} is not a number of 0 or more")
    return weight
