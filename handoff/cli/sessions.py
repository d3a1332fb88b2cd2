"""``handoff sessions``."""

import json
from datetime import datetime
from typing import Annotated

from typer import Option

from handoff.cli import options
from handoff.cli.output import result, say
from handoff.wrapper import printable


def sessions(
    everywhere: Annotated[bool, Option("--all", help="List the sessions of every folder.")] = False,
    as_json: options.Json = False,
) -> None:
    """List this folder's Claude Code, Codex, Gemini CLI and opencode sessions, newest first."""
    from handoff.hosts.sessions import list_sessions, project_folders

    found = list_sessions(None if everywhere else project_folders())
    if as_json:
        rows = [
            {
                "ref": session.ref,
                "tool": session.tool,
                "title": session.title,
                "cwd": session.cwd and str(session.cwd),
                "updated": datetime.fromtimestamp(session.updated).astimezone().isoformat(timespec="seconds"),
            }
            for session in found
        ]
        result(json.dumps(rows, indent=1))
    elif found:
        width = max(len(session.ref) for session in found)
        for session in found:
            updated = datetime.fromtimestamp(session.updated)
            place = f"  ({session.cwd})" if everywhere and session.cwd else ""
            result(printable(f"{session.ref:{width}}  {updated:%Y-%m-%d %H:%M}  {session.title}{place}"))
    else:
        say("There are no sessions." if everywhere else "This folder has no sessions. Try --all.")
