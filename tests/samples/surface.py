"""The names, arguments and flags that the installed ilf offers."""

import inspect

from typer.main import get_command

from ilf.cli.app import app

MODULES = ("", ".consistency", ".datasets", ".decision", ".independence", ".learn", ".report")


def public_surface():
    """Each public name with its arguments, as [name, kind, has a default]; each command's flags."""

    def arguments(value):
        if not inspect.isfunction(getattr(value, "__init__", None)) and inspect.isclass(value):
            return [[name, "POSITIONAL_OR_KEYWORD", True] for name in getattr(value, "_fields", ())]
        if not callable(value):
            return []
        found = inspect.signature(value).parameters.values()
        return [[p.name, p.kind.name, p.default is not p.empty] for p in found]

    surface = {}
    for module in (__import__(f"ilf{suffix}", fromlist=["_"]) for suffix in MODULES):
        for name in module.__all__:
            value, path = getattr(module, name), f"{module.__name__}.{name}"
            surface[path] = arguments(value)
            for owner in value.__mro__ if inspect.isclass(value) else ():
                for member in vars(owner) if owner.__module__.startswith("ilf") else ():
                    if not member.startswith(("_", "set_")):
                        surface[f"{path}.{member}"] = arguments(getattr(value, member))
    for name, command in get_command(app).commands.items():
        flags = [flag for p in command.params for flag in (*p.opts, *p.secondary_opts)]
        surface[f"ilf {name}"] = [[flag, "FLAG", True] for flag in flags if flag[0] == "-"]
    return surface
