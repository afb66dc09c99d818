"""Read the tags in cells that have structure: lists, sets, objects and vectors."""

import ast
import json
import math
import re
import warnings
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import pandas as pd

from ilf._utils.errors import InputError
from ilf.data.cells import FLAGS, GAPS, QUOTED

#: A row's tags, each with its value: 1, 0 or NaN. None where the row's labels are unknown.
Tags = dict[str, float] | None

_ITEM = re.compile(rf"{QUOTED}|(?![\s,])(?:\([^()]*\)|[^,])+")
_COLLECTION = (
    r"set|frozenset|c|[lL]ist|character|Counter|OrderedDict|dict_keys|(?:np\.|numpy\.)?array|tensor"
)
_PRINTED = re.compile(
    rf"""\[.*\]|\{{.*\}}|\(\s*(?:['"].*|[^()]*,[^()]*)?\)|(?:{_COLLECTION})\(.*\)|[\w.]+\([\[{{].*\)""",
    re.DOTALL,
)
_WRAPPER = re.compile(rf"{_COLLECTION}|(?:np|numpy)\.(?:str_|bool_?|u?int\d*|float\d*)")
# numpy prints no commas, and Python would run such neighbours together as one string.
_NEIGHBOURS = re.compile(rf"({QUOTED})(\s+(?=['\"]))?")
_NULLS = ("NULL", "null", "None", "nan", "NaN", "<NA>")
_FLAGS = FLAGS | {"y": 1.0, "n": 0.0, "t": 1.0, "f": 0.0}
# In a list of records: the keys that hold the names, or the records that do, and each one's value.
_NAME_KEYS = ("name", "label", "tag", "labels", "choices", "result", "key")
_VALUE_KEYS = ("selected", "checked", "present", "count", "score")


def is_printed(cell: str) -> bool:
    """Whether text is a collection as Python, numpy, R, JSON or PostgreSQL print one."""
    return bool(_PRINTED.fullmatch(cell))


def parse_printed(cell: str) -> Any:
    """The collection that the text stands for. Nothing in it is run."""
    with suppress(ValueError, RecursionError):
        return json.loads(cell, parse_float=str, parse_int=str)
    if cell == "character(0)":
        return []
    source = _NEIGHBOURS.sub(lambda found: found[1] + ("," if found[2] else ""), cell)
    failures = (SyntaxError, ValueError, TypeError, RecursionError, MemoryError)
    with suppress(*failures), warnings.catch_warnings(action="ignore"):  # about unknown escapes
        if re.search(r"""['"(]""", source):  # else 1.10 or 2_3 would lose its spelling
            return ast.literal_eval(_Unwrapped().visit(ast.parse(source, mode="eval")))
    items = _ITEM.findall(cell[1:-1])
    nested = r"[][{}]|\.\.\." + ("|:" if cell[0] == "{" else "")
    for item in items:
        is_faulty = not re.fullmatch(QUOTED, item) if item[0] in "'\"" else re.search(nested, item)
        if is_faulty or cell[0] not in "[{(":
            raise _not_understood(cell)
    if len(items) == 1 and all(_number(word) is not None for word in items[0].split()):
        items = items[0].split()
    return [None if x in _NULLS else x[1:-1] if x[0] in "'\"" else x for x in items]


class _Unwrapped(ast.NodeTransformer):
    """Replace ``set()``, ``array([...])``, ``np.str_(...)`` and R's ``c(...)`` by their content."""

    def visit_Name(self, node: ast.Name) -> ast.AST:
        return ast.Constant(None) if node.id in _NULLS else node

    def visit_Call(self, node: ast.Call) -> ast.AST:
        if not _WRAPPER.fullmatch(ast.unparse(node.func)):
            return node
        items = [self.visit(argument) for argument in node.args]
        return items[0] if len(items) == 1 else ast.List(items, ast.Load())


def tags_of(cell: Any) -> dict[str, float]:
    """The tags of a list of names or of named objects, or of an object from names to numbers."""
    if isinstance(cell, dict):
        if len(cell) == 1 and isinstance(inner := next(iter(cell.values())), list):
            return tags_of(inner)
        return {_name(key, cell): _is_on(value, cell) for key, value in cell.items()}
    items = cell if isinstance(cell, list | tuple | set) else [cell]
    if items and all(isinstance(item, tuple) and len(item) == 2 for item in items):
        return {_name(key, cell): _is_on(value, cell) for key, value in items}
    if sum(isinstance(item, dict) and "result" in item for item in items) > 1:
        raise InputError(
            "A row has several annotations, which may disagree. Keep one for each row."
        )
    tags: dict[str, float] = {}
    for item in items:
        tags |= _record_tags(item, cell)
    return tags


def _record_tags(item: Any, cell: Any) -> dict[str, float]:
    """What one item of a list names. Annotation tools nest records in records."""
    if not isinstance(item, dict):
        return {} if pd.isna(item) is True else {_name(item, cell): 1.0}
    if isinstance(item.get("value"), dict):
        return _record_tags(item["value"], cell)
    if (key := next(filter(item.__contains__, _NAME_KEYS), None)) is None:
        raise _not_understood(cell)
    names = tags_of(item[key]) if isinstance(item[key], list) else _record_tags(item[key], cell)
    # Beside a label, as in a menu's options, the value is a code.
    is_valued = "value" in item and key != "label" and _number(item["value"]) is not None
    value = next((item[k] for k in _VALUE_KEYS if k in item), item["value"] if is_valued else 1)
    return {name: on * _is_on(value, cell) for name, on in names.items()}


def as_vectors(cells: Sequence[Any]) -> list[Tags] | None:
    """Labels by position, if the cells are vectors of values, and not lists of numbered tags."""
    vectors = []
    for cell in filter(None, cells):
        if not isinstance(cell, list | tuple):
            return None
        vectors.append([_number(item) for item in cell])
        if None in vectors[-1]:
            return None
    numbers: list[list[Any]] = vectors
    is_binary = all(value in (0, 1) or math.isnan(value) for vector in numbers for value in vector)
    n_repeating = sum(len(set(vector)) < len(vector) for vector in numbers)
    widths = set(map(len, numbers))
    if len(widths) > 1 and is_binary and n_repeating:
        raise InputError(f"Its vectors of 0 and 1 have from {min(widths)} to {max(widths)} values.")
    are_no_tags = any(value < 1 and value != 0 for vector in numbers for value in vector)
    are_values = is_binary or are_no_tags or 2 * n_repeating > len(numbers)
    if len(widths) != 1 or widths == {1} or not are_values:
        return None
    if all(0 <= value <= 1 for vector in numbers for value in vector) and not is_binary:
        raise InputError("Its vectors hold scores or measurements, not labels of 0 and 1.")
    rows = ({f"label_{j}": value for j, value in enumerate(vector, 1)} for vector in numbers)
    return [next(rows) if cell else None for cell in cells]


def _name(item: Any, cell: Any) -> str:
    if not isinstance(item, str | int | float):
        raise _not_understood(cell)
    return str(item).encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _is_on(value: Any, cell: Any) -> float:
    number = _number(value)
    if number is None or number < 0:
        raise _not_understood(cell)
    return number if math.isnan(number) else float(number > 0)


def _number(item: Any) -> float | None:
    """An item's value, NaN for a gap, and None for anything else."""
    word = str(item).strip().lower()
    if word in GAPS:
        return math.nan
    try:
        return _FLAGS[word] if word in _FLAGS else float(word)
    except ValueError:
        return None


def _not_understood(cell: Any) -> InputError:
    return InputError(
        f"Cannot read the tags {str(cell)[:80]!r}. A cell may be a list of names, an object from "
        "names to numbers of 0 or more, or a vector of 0 and 1."
    )
