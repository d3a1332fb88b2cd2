"""The histories in the ``--data`` folder, and the plain transcript that every peer is given."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import handoff
from handoff import InputError, Message

_CODING_AGENTS = ("aider", "claude-code", "codex", "gemini-cli", "mini-swe-agent", "openhands", "swe-agent")


@dataclass(frozen=True)
class Case:
    """One history."""

    name: str
    path: Path
    conversation: int | None = None
    changed_files: tuple[str, ...] = ()

    def messages(self) -> list[Message]:
        """Without the system prompt, which no system is asked to carry."""
        history = handoff.read(self.path, conversation=self.conversation)
        return [message for message in history.messages if not message.is_system_prompt]

    def sample(self) -> dict[str, Any]:
        """A LoCoMo conversation with its questions."""
        loaded = json.loads(self.path.read_bytes())
        return dict(loaded[0] if isinstance(loaded, list) else loaded)


class Turn(NamedTuple):
    role: str  # user, assistant or tool
    text: str


def turns(messages: Sequence[Message]) -> Iterator[Turn]:
    """Everything that was said and done, uncut, with a line wherever the date changes."""
    date = None
    for message in messages:
        role = "assistant" if message.role == "assistant" else "user"
        if message.date and message.date != date:
            date = message.date
            yield Turn(role, f"[{date}]")
        if message.text.strip():
            yield Turn(role, f"{message.who}: {message.text.strip()}")
        for call in message.tool_calls:
            yield Turn(role, f"{message.who} called {call.name}: {call.arguments_text}")
            if call.result:
                yield Turn(
                    "tool",
                    f"{call.name} {'failed' if call.status == 'failed' else 'returned'}: {call.result}",
                )


def joined(parts: Sequence[Turn]) -> str:
    return "\n".join(turn.text for turn in parts)


def transcript(messages: Sequence[Message]) -> str:
    return joined(list(turns(messages)))


def conversations(data: Path) -> list[Case]:
    return [Case(path.stem, path) for path in sorted(data.glob("locomo/*.json"))]


def coding_runs(data: Path) -> list[Case]:
    index = data / "EXPECTED.json"
    expected = json.loads(index.read_bytes()) if index.is_file() else {}
    return [
        Case(name, data / name, changed_files=tuple(facts.get("files_changed", ())))
        for name, facts in expected.items()
        if "files_changed" in facts or name.split("/")[0] in _CODING_AGENTS
    ]


def tau_runs(data: Path) -> list[Case]:
    cases = []
    for path in sorted(data.glob("openai-chat/tau-*")):
        name = path.relative_to(data).as_posix()
        if path.suffix == ".jsonl":
            runs = len(path.read_bytes().strip().splitlines())
            cases += [Case(f"{name}#{number}", path, number) for number in range(runs)]
        else:
            cases.append(Case(name, path))
    return cases


def chosen(cases: Sequence[Case], names: Sequence[str] | None) -> list[Case]:
    """The cases with these names, or all of them."""
    if not cases:
        raise InputError("The --data folder has no histories for this command. See benchmarks/README.md.")
    known = {case.name: case for case in cases}
    if unknown := [name for name in names or () if name not in known]:
        raise InputError(f"There is no history {unknown[0]}. Names look like {cases[0].name}.")
    return [known[name] for name in names or known]
