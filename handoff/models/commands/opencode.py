"""opencode as the summarizer."""

import json
import os
import re
from pathlib import Path

from handoff.models.base import Reply
from handoff.models.commands.model import CommandModel, json_objects
from handoff.models.commands.process import run_program

_AGENT = "handoff-summarizer"
_LOGGED_ERROR = re.compile(r'"stream error".* error\.error="(.*)"')
_VARIABLES = {
    "OPENCODE_DB": ":memory:",
    "OPENCODE_DISABLE_PROJECT_CONFIG": "1",
    "OPENCODE_DISABLE_AUTOUPDATE": "1",
    "OPENCODE_AUTO_SHARE": "0",
}


class OpencodeCommand(CommandModel):
    tool = "opencode"
    how_to_log_in = "Run `opencode auth login`."

    async def _ask(self, program: str, folder: Path, system_file: Path, text: str) -> Reply:
        agent = {"prompt": f"{{file:{system_file}}}", "permission": {"*": "deny"}}
        given = next(json_objects(os.environ.get("OPENCODE_CONFIG_CONTENT", "").strip()), {})
        config = given | {"agent": {_AGENT: agent}, "share": "disabled", "snapshot": False}
        # Without a title, the whole text would go out once more, to get one.
        command = [program, "run", "--pure", "--agent", _AGENT, "--title", "handoff", "--format", "json"]
        variables = _VARIABLES | {"OPENCODE_CONFIG_CONTENT": json.dumps(config, ensure_ascii=False)}
        command += ["--print-logs", "--log-level", "ERROR", *self._model_flags]
        finished = await run_program(command, folder, variables, text, retry_marker=b'"stream error"')

        events = list(json_objects(finished.stdout))
        errors = [event["error"] for event in events if event.get("type") == "error"]
        if finished.code and not errors and (retried := _LOGGED_ERROR.findall(finished.stderr)):
            # At a usage limit it waits and retries for ever, and only its log tells.
            cure = "It kept retrying, as it does at a usage limit or an outage. Try later."
            raise self._failure(finished, retried[-1], cure)
        if finished.code or errors:
            accounts = (error.get("data") or {"message": error.get("name")} for error in errors)
            reported = " ".join(f"{one.get('statusCode', '')} {one.get('message', '')}" for one in accounts)
            raise self._failure(finished, reported.strip())
        end: dict[str, object] = next(
            (event["part"] for event in events if event.get("type") == "step_finish"), {}
        )
        return Reply(
            "".join(event["part"]["text"] for event in events if event.get("type") == "text"),
            cut_off=end.get("reason") == "length",
        )
