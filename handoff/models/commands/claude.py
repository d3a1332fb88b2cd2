"""Claude Code as the summarizer."""

from pathlib import Path

from handoff.models.base import Reply
from handoff.models.commands.model import CommandModel, json_objects
from handoff.models.commands.process import run_program

_FLAGS = ("-p", "--safe-mode", "--tools", "", "--strict-mcp-config", "--no-session-persistence")
_VARIABLES = {
    "CLAUDE_CODE_DISABLE_ATTACHMENTS": "1",  # Or an @path in the history would attach that file.
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    "CLAUDE_CODE_MAX_RETRIES": "1",  # Its own ten would hide a bad login for minutes.
    "CLAUDECODE": "",  # Set inside a session, as for a hook, where Claude Code may refuse to start again.
}
_INPUT_COUNTS = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")


class ClaudeCommand(CommandModel):
    tool = "claude"
    how_to_log_in = "Run `claude`, then /login."

    async def _ask(self, program: str, folder: Path, system_file: Path, text: str) -> Reply:
        command = [program, *_FLAGS, "--system-prompt-file", str(system_file), *self._model_flags]
        # The user's verbose setting would change the shape of plain JSON, but not that of a stream.
        command += ["--output-format", "stream-json", "--verbose"]
        finished = await run_program(command, folder, _VARIABLES, text)
        answer = next((event for event in json_objects(finished.stdout) if "result" in event), {})
        if finished.code or not answer or answer.get("is_error"):
            raise self._failure(finished, str(answer.get("result") or ""))
        usage = answer.get("usage") or {}
        return Reply(
            answer["result"],
            cut_off=answer.get("stop_reason") == "max_tokens",
            input_tokens=sum(usage.get(count) or 0 for count in _INPUT_COUNTS) or None,
            output_tokens=usage.get("output_tokens"),
        )
