"""Mulan's XML list of labels: finding the one for an ARFF file, and reading it."""

import re
from pathlib import Path
from xml.parsers import expat

from ilf._utils.errors import InputError
from ilf.io import limits
from ilf.io.source import unpacked_name

_PART_OF_A_SET = re.compile(r"[-_. ](train(ing)?|test|valid(ation)?|dev|sparse|dense|fold)?\d*$")


def find_label_xml(path: Path) -> Path | None:
    """``scene.xml`` serves ``scene.arff``, ``scene-train.arff`` and ``scene-sparse-test.arff``."""
    beside = {file.stem.lower(): file for file in sorted(path.parent.glob("*.[xX][mM][lL]"))}
    stem = unpacked_name(path).stem.lower()
    while stem not in beside:
        stem, found = _PART_OF_A_SET.subn("", stem)
        if not found:
            return None
    return beside[stem]


def read_label_xml(path: Path) -> list[str]:
    """The label names, at any depth of a hierarchy."""
    names: list[str] = []
    depth = 0

    def enter(tag: str, attributes: dict[str, str]) -> None:
        nonlocal depth
        depth += 1
        if depth > limits.MAX_XML_DEPTH:
            raise InputError(f"it nests deeper than the limit of {limits.MAX_XML_DEPTH}")
        if tag.rpartition(":")[2] == "label":
            if "name" not in attributes:
                raise InputError(f"the label on line {parser.CurrentLineNumber} has no name")
            names.append(attributes["name"])

    def leave(tag: str) -> None:
        nonlocal depth
        depth -= 1

    def refuse_entity(*declaration: object) -> None:
        raise InputError("it declares an entity, which ilf does not expand")

    parser = expat.ParserCreate()
    parser.StartElementHandler = enter
    parser.EndElementHandler = leave
    parser.EntityDeclHandler = refuse_entity
    try:
        if path.stat().st_size > limits.MAX_XML_BYTES:
            raise InputError(f"it is larger than the limit of {limits.MAX_XML_BYTES:,} bytes")
        parser.Parse(path.read_bytes().lstrip(), True)
    except (OSError, ValueError, LookupError, expat.ExpatError) as error:
        cause = error.strerror if isinstance(error, OSError) else error
        raise InputError(f"Cannot read the labels in {path}: {cause}.") from error
    if not names:
        raise InputError(f'{path} holds no <label name="..."> element.')
    return list(dict.fromkeys(names))
