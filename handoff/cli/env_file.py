"""``--env-file``, which every command takes."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

from typer import Option
from typer.core import TyperGroup

from handoff.settings import ENV_FILE

_FLAG = "--env-file"

EnvFile = Annotated[
    Path | None, Option(_FLAG, metavar="FILE", help="Read settings from this file. Any command takes it.")
]


class EnvFileAnywhere(TyperGroup):
    """Takes the flag after a command's name as well as before it."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        own = args[: args.index("--")] if "--" in args else args
        for start, argument in enumerate(own):
            end = start + 2 if argument == _FLAG else start + 1
            if argument.partition("=")[0] == _FLAG and end <= len(own):
                return super().parse_args(ctx, args[start:end] + args[:start] + args[end:])
        return super().parse_args(ctx, args)


@contextmanager
def use_env_file(path: Path) -> Iterator[None]:
    """The choice goes into the environment, so that the processes that a command starts inherit it."""
    before = os.environ.get(ENV_FILE)
    os.environ[ENV_FILE] = str(path.expanduser().absolute())
    try:
        yield
    finally:
        if before is None:
            os.environ.pop(ENV_FILE, None)
        else:
            os.environ[ENV_FILE] = before
