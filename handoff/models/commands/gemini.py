"""Gemini CLI as the summarizer. No flag stops it saving a session, so each call gets a home of its own."""

import json
import os
import shutil
from pathlib import Path

from handoff.models.base import Reply
from handoff.models.commands.model import CommandModel, json_objects
from handoff.models.commands.process import run_program

_LOGIN_FILES = ("oauth_creds.json", "gemini-credentials.json", "google_accounts.json", "installation_id")
_SETTINGS = {
    "tools": {"core": [], "discoveryCommand": "", "sandbox": False},
    "general": {"maxAttempts": 2},  # Its own ten would hide a usage limit for minutes.
    "hooksConfig": {"enabled": False},
    "privacy": {"usageStatisticsEnabled": False},
    "telemetry": {"enabled": False},
}
_FLAGS = ("-e", "none", "--allowed-mcp-server-names", "none", "-o", "json")


class GeminiCommand(CommandModel):
    tool = "gemini"
    how_to_log_in = "Run `gemini`, and sign in."

    async def _ask(self, program: str, folder: Path, system_file: Path, text: str) -> Reply:
        _lend_login(folder / "home")
        (folder / ".gemini").mkdir()
        (folder / ".gemini/settings.json").write_text(json.dumps(_SETTINGS))
        variables = {
            "GEMINI_CLI_HOME": str(folder / "home"),
            "GEMINI_CLI_TRUST_WORKSPACE": "true",  # Or the scratch folder's settings would be ignored.
            "GEMINI_CLI_NO_RELAUNCH": "true",  # It would start twice, to get more memory.
            "GEMINI_SYSTEM_MD": str(system_file),
            "NO_BROWSER": "true",
        }
        escaped = text.replace("@", "\\@")  # Or an @path in the history would attach that file.
        finished = await run_program([program, *_FLAGS, *self._model_flags], folder, variables, escaped)
        answers = [*json_objects(finished.stdout), *json_objects(finished.stderr)]
        errors = [answer["error"] for answer in answers if isinstance(answer.get("error"), dict)]
        replies = [answer["response"] for answer in answers if "response" in answer]
        if finished.code or errors or not replies:
            raise self._failure(
                finished, " ".join(f"{error.get('code', '')} {error.get('message', '')}" for error in errors)
            )
        return Reply(replies[0].replace("\\@", "@"))


def _lend_login(scratch_home: Path) -> None:
    """Give the scratch home the user's settings and login, and none of their extensions or memories."""
    home = Path(os.environ.get("GEMINI_CLI_HOME") or Path.home())
    own, lent = home / ".gemini", scratch_home / ".gemini"
    lent.mkdir(parents=True)
    if (own / "settings.json").is_file():
        shutil.copyfile(own / "settings.json", lent / "settings.json")
    for name in _LOGIN_FILES:
        if (own / name).is_file():
            (lent / name).symlink_to(own.absolute() / name)  # A refreshed token must reach the user's file.
    # Gemini CLI takes the nearest .env above its folder, which without this could be another user's in /tmp.
    variables = next((path for path in (own / ".env", home / ".env") if path.is_file()), None)
    (scratch_home.parent / ".env").write_bytes(variables.read_bytes() if variables else b"")
