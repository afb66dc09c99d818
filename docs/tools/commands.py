"""The reference page of the commands, from the texts that ``--help`` prints."""

import inspect
from collections.abc import Iterable
from typing import Any

import typer

from ilf.cli.app import app


def commands() -> dict[str, Any]:
    """Each command of ``ilf``, by name."""
    return typer.main.get_command(app).commands


def commands_page(notice: str) -> str:
    """A section for each command, then one for each group of flags that commands share."""
    blocks = [
        "# Commands",
        notice,
        "`ilf COMMAND --help` prints the same. [The guide](../guides/command-line.md) shows them "
        "at work.",
    ]
    groups: dict[str, dict[str, Any]] = {}
    for name, command in commands().items():
        arguments = [p for p in command.params if not p.opts[0].startswith("-")]
        flags = [p for p in command.params if p not in arguments]
        usage = " ".join(["ilf", name, *map(_placeholder, arguments), "[FLAGS]"])
        own = [flag for flag in flags if not flag.rich_help_panel]
        blocks += [f"## {name}", f"`{usage}`", inspect.cleandoc(command.help)]
        blocks.append(_table([*arguments, *own]))
        shared = {}
        for flag in flags:
            if flag not in own:
                title = flag.rich_help_panel
                groups.setdefault(title, {})[flag.name] = flag
                shared[title] = f"[{title.split(' (')[0].lower()}](#{_anchor(title)})"
        if shared:
            blocks.append(f"It also takes these groups of flags: {', '.join(shared.values())}.")
    blocks.append("## Groups of flags")
    for title, members in groups.items():
        blocks += [f"### {title}", _table(members.values())]
    return "\n\n".join(blocks) + "\n"


def _placeholder(argument: Any) -> str:
    word = argument.metavar or argument.name.upper()
    return word if argument.required else f"[{word}]"


def _anchor(title: str) -> str:
    return "".join(c for c in title.lower() if c.isalnum() or c == " ").replace(" ", "-")


def _table(parameters: Iterable[Any]) -> str:
    rows = ["| | Meaning |", "|---|---|"]
    for parameter in parameters:
        if parameter.opts[0].startswith("-"):
            spellings = [*parameter.opts, *parameter.secondary_opts]
            spellings[0] += f" {parameter.metavar}" if parameter.metavar else ""
        else:
            spellings = [_placeholder(parameter)]
        meaning = parameter.help or ""
        if parameter.default is not None and not isinstance(parameter.default, bool):
            meaning += f" The default is `{parameter.default}`."
        rows.append(f"| {', '.join(f'`{text}`' for text in spellings)} | {meaning} |")
    return "\n".join(rows)
