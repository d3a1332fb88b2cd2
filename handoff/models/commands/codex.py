"""Codex as the summarizer."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from handoff.models.base import Reply
from handoff.models.commands.model import CommandModel, json_objects
from handoff.models.commands.process import run_program

_FEATURES = (
    *("hooks", "shell_tool", "view_image", "multi_agent", "goals", "sleep_tool", "apps", "plugins"),
    *("memories", "image_generation", "browser_use", "computer_use", "shell_snapshot"),
)
# --disable would refuse a feature that this version of Codex lacks.
_SETTINGS: dict[str, object] = {f"features.{name}": False for name in _FEATURES} | {
    "web_search": "disabled",
    "tools.experimental_request_user_input.enabled": False,
    "notify": [],
    "project_doc_max_bytes": 0,
    "analytics.enabled": False,
}
# No setting takes away the tools that a model's entry in the catalog asks for.
_NO_TOOLS: dict[str, object] = {
    "tool_mode": None,
    "apply_patch_tool_type": None,
    "multi_agent_version": None,
    "experimental_supported_tools": [],
    "supports_search_tool": False,
}


class CodexCommand(CommandModel):
    tool = "codex"
    how_to_log_in = "Run `codex login`."

    _catalog: str | None = None
    _servers: tuple[str, ...] = ()

    async def _ask(self, program: str, folder: Path, system_file: Path, text: str) -> Reply:
        catalog_file = folder / "catalog.json"
        catalog_file.write_text(self._catalog or await self._survey(program, folder), encoding="utf-8")
        settings = _SETTINGS | {f"mcp_servers.{name}.enabled": False for name in self._servers}
        settings |= {"model_instructions_file": str(system_file), "model_catalog_json": str(catalog_file)}
        command = [program, "exec", "--ephemeral", "--skip-git-repo-check", "-s", "read-only", "--json"]
        finished = await run_program(
            [*command, *_as_flags(settings), *self._model_flags, "-"], folder, {}, text
        )

        events = list(json_objects(finished.stdout))
        failures = [event["error"]["message"] for event in events if event.get("type") == "turn.failed"]
        if finished.code or failures:
            raise self._failure(finished, " ".join(failures))
        items = [event["item"] for event in events if event.get("type") == "item.completed"]
        replies = [item["text"] for item in items if item.get("type") == "agent_message"]
        usage: dict[str, int] = next((event["usage"] for event in events if "usage" in event), {})
        return Reply(
            replies[-1] if replies else None,
            input_tokens=usage.get("input_tokens"),
            output_tokens=usage.get("output_tokens"),
        )

    async def _survey(self, program: str, folder: Path) -> str:
        """Learn which MCP servers to turn off, and return a catalog of models without tools."""
        servers = await self._query([program, "mcp", "list", "--json", *_as_flags(_SETTINGS)], folder)
        catalog = await self._query([program, "debug", "models", "--bundled"], folder)
        self._servers = tuple(server["name"] for server in servers)
        self._catalog = json.dumps(catalog | {"models": [model | _NO_TOOLS for model in catalog["models"]]})
        return self._catalog

    async def _query(self, command: list[str], folder: Path) -> Any:
        finished = await run_program(command, folder, {})
        if not finished.code:
            with suppress(ValueError):
                return json.loads(finished.stdout)
        raise self._failure(finished)


def _as_flags(settings: dict[str, object]) -> list[str]:
    pairs = (f"{name}={json.dumps(value, ensure_ascii=False)}" for name, value in settings.items())
    return [word for pair in pairs for word in ("-c", pair)]
