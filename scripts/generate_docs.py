"""Write the docs that come from the code: the command reference and the document's JSON Schema."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import typer

from handoff.cli import app
from handoff.document import Document

DOCS = Path(__file__).resolve().parent.parent / "docs"

_OPENING = """\
# Commands

Results go to stdout; progress, cost and warnings go to stderr. The exit code is 0 on success, 2 for bad
usage or input, and 1 for any other failure. [Settings](library.md#settings) can stand in for flags.

`python scripts/generate_docs.py` writes this page from the commands' own help.
"""


def _leaves(group: Any, start: str = "") -> Iterator[tuple[str, Any]]:
    for name, command in group.commands.items():
        yield from _leaves(command, f"{name} ") if hasattr(command, "commands") else [(start + name, command)]


def commands() -> str:
    parts = [_OPENING]
    for name, command in _leaves(typer.main.get_command(app)):
        context = command.context_class(command, info_name=f"handoff {name}", terminal_width=110)
        parts.append(f"## {name}\n\n```text\n{command.get_help(context)}\n```\n")
    return "\n".join(parts)


def pages() -> dict[Path, str]:
    schema = {"$schema": "https://json-schema.org/draft/2020-12/schema", **Document.model_json_schema()}
    return {
        DOCS / "commands.md": commands(),
        DOCS / "handoff.schema.json": json.dumps(schema, indent=1) + "\n",
    }


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, encoding="utf-8")
