"""How Codex's commands ended, from its events. A script's own output need not show an exit code."""

from handoff import shell
from handoff.formats.arguments import command_in
from handoff.formats.data import Record, string
from handoff.formats.drafts import DraftCall

_LOOK_BACK = 200  # Calls.


class CommandEnds:
    def __init__(self) -> None:
        self._calls: list[tuple[DraftCall, str]] = []
        self._ends: list[tuple[DraftCall, int, str]] = []

    def add_call(self, call: DraftCall) -> None:
        if call.name == "exec" or command_in(call.arguments):
            self._calls.append((call, command_in(call.arguments) or ""))

    def add_event(self, event: Record) -> None:
        code, line = event.get("exit_code"), command_in({"command": event.get("command")}) or ""
        if type(code) is not int or event.get("source") == "user_shell":
            return
        if call := self._caller(string(event, "call_id", "id"), line):
            is_no_match = code == 1 and shell.ends_in_search(line)
            self._ends.append((call, 0 if is_no_match else code, string(event, "aggregated_output")))

    def _caller(self, id: str, line: str) -> DraftCall | None:
        """An event's id is its call's, except for a command that a script ran."""
        recent = self._calls[: -_LOOK_BACK - 1 : -1]
        scripts = [(call, lines) for call, lines in recent if call.name == "exec"]
        unfinished = [(call, lines) for call, lines in scripts if call.status == "no_result"]
        candidates = (
            *(call for call, _ in recent if call.id == id),
            *(call for call, lines in unfinished if line and line.strip() in lines),
            *(call for call, _ in unfinished if call.result is None),  # The script built the line.
            *(call for call, lines in scripts if line and line.strip() in lines),
        )
        return next(iter(candidates), None)

    def settle(self) -> None:
        """Call this last: an event comes before its call's result."""
        for call, code, output in self._ends:
            if code > 0 and call.status != "failed":
                call.result = call.result if (call.result or "").strip() else output
                call.end(code)
            elif code == 0 and call.status == "no_result" and call.result is not None:
                call.end(0)
