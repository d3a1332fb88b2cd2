"""How ``--help`` is laid out: commands under their jobs, and values named in plain words."""

import re
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from typing import Any, Literal, get_args, get_origin, get_type_hints

from typer.core import TyperCommand

from handoff.cli.env_file import EnvFileAnywhere

_VALUE_NAMES = {int: "N", float: "N", Path: "PATH", str: "TEXT"}
_RANGE = r"[-\d.<=]*x[<>=]+[-\d.]+"  # Such as 0<=x<=1. A value outside it gets an error that says so.
_RANGE_NOTE = re.compile(rf"\s*\[{_RANGE}\]|; {_RANGE}")


def name_value(annotation: Any) -> str:
    """What help calls a value of this type, looking inside ``list[…]`` and ``… | None``."""
    if get_origin(annotation) is Literal:
        return "|".join(get_args(annotation))
    if inner := get_args(annotation):
        return name_value(inner[0])
    return _VALUE_NAMES.get(annotation, "TEXT")


class PlainCommand(TyperCommand):
    """Shows an argument as its ``metavar`` is written, and names the value of an option that has none."""

    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        return ["[OPTIONS]", *(name for name, _ in self._help_rows(ctx, "argument"))]

    def format_options(self, ctx: Any, formatter: Any) -> None:
        for title, kind in (("Arguments", "argument"), ("Options", "option")):
            if rows := list(self._help_rows(ctx, kind)):
                with formatter.section(title):
                    formatter.write_dl(rows)

    def _help_rows(self, ctx: Any, kind: str) -> Iterator[tuple[str, str]]:
        types = get_type_hints(self.callback)
        for parameter in (one for one in self.get_params(ctx) if one.param_type_name == kind):
            parameter.metavar = parameter.metavar or name_value(types.get(parameter.name))
            if row := parameter.get_help_record(ctx):
                yield parameter.metavar if kind == "argument" else row[0], _RANGE_NOTE.sub("", row[1])


class CommandsByJob(EnvFileAnywhere):
    """Lists each command under its ``rich_help_panel``, which typer heeds only when it draws boxes."""

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        width = max(map(len, self.commands))
        commands: dict[str, Any] = dict(self.commands)
        for job, names in groupby(commands, key=lambda name: commands[name].rich_help_panel):
            with formatter.section(job):
                formatter.write_dl(
                    [(name.ljust(width), commands[name].get_short_help_str(limit=200)) for name in names]
                )
