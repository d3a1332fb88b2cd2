"""The histories in the ``--data`` folder, and their plain renderings."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import handoff
from handoff import InputError, Message
from handoff.models.base import ModelArgument
from handoff.summary.view import join_turns, render_turn

_CODING_AGENTS = ("aider", "claude-code", "codex", "gemini-cli", "mini-swe-agent", "openhands", "swe-agent")


@dataclass(frozen=True)
class Case:
    """One history."""

    name: str
    path: Path
    line: bytes | None = None  # Its own, in a file with one run a line.
    changed_files: tuple[str, ...] = ()

    @property
    def source(self) -> Any:
        return self.path if self.line is None else json.loads(self.line)

    def messages(self) -> list[Message]:
        """Without the system prompt, which no system is asked to carry."""
        history = handoff.read(self.source)
        return [message for message in history.messages if not message.is_system_prompt]

    def export(self, model: ModelArgument, **options: Any) -> handoff.Handoff:
        """With no cache, unless one is given."""
        options = {"cache": False} | options
        return handoff.export(self.source, model=model, **options)

    def sample(self) -> dict[str, Any]:
        """A LoCoMo conversation with its questions."""
        loaded = json.loads(self.path.read_bytes())
        return dict(loaded[0] if isinstance(loaded, list) else loaded)


def _transcript_lines(messages: Sequence[Message]) -> Iterator[str]:
    date = None
    for message in messages:
        if message.date and message.date != date:
            date = message.date
            yield f"[{date}]"
        if message.text.strip():
            yield f"{message.who}: {message.text.strip()}"
        for call in message.tool_calls:
            yield f"{message.who} called {call.name}: {call.arguments_text}"
            if call.result:
                yield f"{call.name} {'failed' if call.status == 'failed' else 'returned'}: {call.result}"


def transcript(messages: Sequence[Message]) -> str:
    """Everything that was said and done, uncut, with a line wherever the date changes."""
    return "\n".join(_transcript_lines(messages))


def render_view(messages: Sequence[Message]) -> str:
    """The history as handoff's model reads it."""
    return join_turns(dict(enumerate(messages)), map(render_turn, messages), numbered=True)


def format_share(count: int, total: int) -> str:
    return f"{count / total:.0%} ({count}/{total})" if total else "none to count"


def _required(cases: list[Case], folder: Path, wanted: str) -> list[Case]:
    if not cases:
        raise InputError(f"{folder} has no {wanted}. benchmarks/README.md says what --data must hold.")
    return cases


def conversations(data: Path) -> list[Case]:
    cases = [Case(path.stem, path) for path in sorted(data.glob("locomo/*.json"))]
    return _required(cases, data, "locomo/*.json")


def coding_runs(data: Path) -> list[Case]:
    index = data / "EXPECTED.json"
    expected = json.loads(index.read_bytes()) if index.is_file() else {}
    cases = [
        Case(name, data / name, changed_files=tuple(facts.get("files_changed", ())))
        for name, facts in expected.items()
        if "files_changed" in facts or name.split("/")[0] in _CODING_AGENTS
    ]
    return _required(cases, data, "coding log in an EXPECTED.json")


def tau_runs(data: Path) -> list[Case]:
    cases = []
    for path in sorted(data.glob("openai-chat/tau-*")):
        name = path.relative_to(data).as_posix()
        if path.suffix == ".jsonl":
            lines = path.read_bytes().strip().splitlines()
            cases += [Case(f"{name}#{number}", path, line) for number, line in enumerate(lines)]
        else:
            cases.append(Case(name, path))
    return _required(cases, data, "openai-chat/tau-*")
