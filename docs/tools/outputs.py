"""Run the manual's code, and rewrite the output that it shows.

    python -m docs.tools.outputs [PAGE ...]

A page's ``python`` blocks run in order in one namespace, and so do its ``sh`` blocks of ``ilf``
commands. A ``text`` block directly below one is its standard output. A block that needs the
reader's own file is preceded by ``<!-- not run -->``.
"""

import io
import math
import re
import shlex
import sys
import tempfile
from collections.abc import Iterator
from contextlib import chdir, redirect_stdout
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from docs.tools import pages
from ilf.cli.running import run

_BLOCK = re.compile(
    r"^(?P<skip><!-- not run -->\n)?```(?P<language>python|sh)\n(?P<code>.*?)^```\n"
    r"(?:\n```text\n(?P<shown>.*?)^```\n)?",
    re.MULTILINE | re.DOTALL,
)
_NUMBER = re.compile(r"(?<![\w.])[-+]?\d+(?:,\d{3})*(?:\.\d+)?(?:e[-+]\d+)?")
#: Another BLAS rounds otherwise, and the models' training magnifies that.
_RELATIVE_TOLERANCE = 0.1
_ABSOLUTE_TOLERANCE = 0.02
#: A number below this is taken for a p-value, whose logarithm is compared.
_TINY = 1e-3


class Output(NamedTuple):
    """What a block printed, beside what the page shows and where."""

    printed: str
    shown: str
    place: slice


def runnable_blocks(text: str) -> list[re.Match[str]]:
    """The blocks that are run. Other shell commands, such as pip's, are not."""
    return [
        block
        for block in _BLOCK.finditer(text)
        if not block["skip"] and (block["language"] == "python" or block["code"].startswith("ilf "))
    ]


def run_page(page: Path) -> Iterator[Output]:
    """Run a page's code in the current folder, and give the outputs that the page shows."""
    namespace: dict[str, Any] = {"__name__": "manual"}
    for block in runnable_blocks(page.read_text("utf-8")):
        stream = io.StringIO()
        wide = pd.option_context("display.width", 120, "display.max_columns", None)
        with redirect_stdout(stream), wide:
            if block["language"] == "python":
                exec(compile(block["code"], page.name, "exec"), namespace)
            else:
                _run_commands(block["code"])
        if block["shown"] is not None:
            printed = "".join(f"{line.rstrip()}\n" for line in stream.getvalue().splitlines())
            yield Output(printed, block["shown"], slice(*block.span("shown")))


def _run_commands(code: str) -> None:
    for line in code.replace("\\\n", " ").splitlines():
        words = shlex.split(line, comments=True)
        if words and (words[0] != "ilf" or run(words[1:]) != 0):
            raise RuntimeError(f"This command failed: {line}")


def agree(printed: str, shown: str) -> bool:
    """Whether two outputs have the same words, and numbers within the tolerance."""
    if _NUMBER.sub("#", printed).split() != _NUMBER.sub("#", shown).split():
        return False
    return all(map(_are_close, _numbers(printed), _numbers(shown)))


def _numbers(text: str) -> list[float]:
    return [float(number.replace(",", "")) for number in _NUMBER.findall(text)]


def _are_close(a: float, b: float) -> bool:
    if 0 < min(a, b) < _TINY:
        return math.isclose(math.log(a), math.log(b), rel_tol=_RELATIVE_TOLERANCE)
    return math.isclose(a, b, rel_tol=_RELATIVE_TOLERANCE, abs_tol=_ABSOLUTE_TOLERANCE)


def rewrite(page: Path) -> None:
    """Put what the page's code prints now in place of what the page shows."""
    text = page.read_text("utf-8")
    if all(block["shown"] is None for block in runnable_blocks(text)):
        return
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        outputs = list(run_page(page))
    for output in reversed(outputs):
        text = text[: output.place.start] + output.printed + text[output.place.stop :]
    page.write_text(text, "utf-8")
    if not all(agree(output.printed, output.shown) for output in outputs):
        print(f"{page.name} changed beyond the tolerance: read the text around its outputs.")


if __name__ == "__main__":
    for path in [Path(name).resolve() for name in sys.argv[1:]] or pages():
        rewrite(path)
