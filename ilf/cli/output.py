"""Results go to standard output or a file, and everything else to standard error."""

import errno
import json
import math
import os
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any

from ilf._utils.errors import InputError
from ilf._utils.files import replacing

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_ARGUMENT = re.compile(
    r"\b(labels|tags|tag_separator|ids|categorical|encoding|separator|decimal|header_row|sheet"
    r"|text|groups|weights|presence|label_map|ordinal|merge_by|feature_file|max_witness_size)\b"
)
_ADVICE = re.compile(rf"(?<!label )\b[Ss]et {_ARGUMENT.pattern}( or {_ARGUMENT.pattern})?")
_CLOSED_PIPE = 141  # what a shell reports for a program that SIGPIPE ended


def say(text: str) -> None:
    """Print a result for people."""
    write([_harmless(text) + "\n"])


def say_json(document: Any) -> None:
    """Print a result for programs. NaN becomes null."""
    write([json.dumps(_plain(document), ensure_ascii=False) + "\n"])


def tell(text: str) -> None:
    """Print a note, a warning or an error."""
    if sys.stderr is not None:
        with suppress(OSError):
            print(_harmless(text), file=sys.stderr, flush=True)


def in_flags(message: str) -> str:
    """The library's advice names its arguments, which here are flags."""
    message = _ADVICE.sub(lambda m: _ARGUMENT.sub(_flag, m[0]), message)
    return re.sub(r"\b(method|test)='([\w-]+)'", r"--\1 \2", message)


def _flag(argument: re.Match[str]) -> str:
    return f"--{argument[0].replace('_', '-')}"


def write(pieces: Iterable[str], path: Path | None = None) -> None:
    """Write text to a file, whole or not at all, or else to standard output."""
    if path is not None:
        with replacing(path) as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
            file.writelines(pieces)
        tell(f"Wrote {path}.")
    elif sys.stdout is not None:
        try:
            sys.stdout.writelines(pieces)
            sys.stdout.flush()
        except OSError as error:
            # Python flushes again as it exits, and must not fail a second time.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            if isinstance(error, BrokenPipeError) or error.errno == errno.EINVAL:  # as on Windows
                sys.exit(_CLOSED_PIPE)
            raise InputError(f"Cannot write to standard output: {error.strerror}.") from error


def check_outputs(outputs: Iterable[Path | None], inputs: Iterable[Path | None] = ()) -> None:
    """Refuse, before any long work, files that cannot be written or that would destroy another."""
    taken = {path.expanduser().resolve(): "an input" for path in inputs if path}
    for path in filter(None, outputs):
        target = Path(os.path.realpath(path.expanduser()))
        if os.path.isdir(target):
            raise InputError(f"Cannot write {path}: it is a folder.")
        if os.path.exists(path) and not os.path.isfile(path):
            continue  # a device or a pipe
        if target in taken:
            raise InputError(f"Cannot write {path}: it is also {taken[target]}.")
        if not os.path.isdir(target.parent):
            raise InputError(f"Cannot write {path}: there is no folder {path.parent}.")
        if not os.access(target.parent, os.W_OK):
            raise InputError(f"Cannot write {path}: its folder is read-only.")
        taken[target] = "another output"


@contextmanager
def busy(message: str, shown: bool) -> Iterator[None]:
    """Show a spinner at a terminal, for work whose length is not known."""
    from rich.console import Console
    from rich.text import Text

    console = Console(stderr=True)
    with console.status(Text(message)) if shown and console.is_terminal else nullcontext():
        yield


def aligned(rows: list[list[str]]) -> str:
    """A table of text: the first column flush left, and the others flush right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join(
        "   ".join([first.ljust(widths[0]), *map(str.rjust, others, widths[1:])]).rstrip()
        for first, *others in rows
    )


def _harmless(text: str) -> str:
    """A name from a file must not be able to drive the terminal."""
    return _CONTROL.sub(lambda found: repr(found[0])[1:-1], text)


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    if hasattr(value, "tolist"):
        return _plain(value.tolist())
    return None if isinstance(value, float) and not math.isfinite(value) else value
