"""What a brief is written from: the whole view of a short history, or else notes and the newest part."""

from collections.abc import Container, Mapping, Sequence

from handoff import lines, tokens
from handoff.document import Entry, Node
from handoff.messages import Message
from handoff.summary.briefs import brief_budgets
from handoff.summary.layers import list_notes
from handoff.summary.material import Material
from handoff.summary.view import join_turns, render_turn
from handoff.summary.writer import Writer

_ONE_TURN, _TITLE_TOKENS = 700, 80


def _newest_part(
    ending: Mapping[int, Message], total: int, last_episode: range, writer: Writer
) -> tuple[dict[int, Message], str]:
    """The messages that a brief reads as they are, and their view: all ``total`` if they are few.

    Otherwise the last episode is among them if it fits, so that the brief need not wait for its notes.
    """
    sizes, turns, used, kept = writer.sizes, dict[int, str](), 0, 0
    for number, message in reversed(list(ending.items())):
        turns[number] = render_turn(message, prose_only=writer.client.small)
        used += tokens.count(turns[number][: sizes.whole_view * 40]) + 1
        if used > sizes.whole_view * 0.95:  # The rest is for the lines that give dates.
            break
        if used <= sizes.newest_view or (number in last_episode and used <= sizes.brief_room // 2):
            kept = len(turns)
    else:
        kept = total if len(turns) == total else kept
    newest = {number: ending[number] for number in reversed(list(turns)[:kept])}
    return newest, join_turns(newest, map(turns.__getitem__, newest), numbered=False)


def _key_exchanges(ending: Mapping[int, Message], newest: Container[int], limit: int) -> str:
    """The latest requests and closing replies before the newest part, in ``limit`` tokens.

    Notes give all facts one weight. What was asked, and what the agent chose to report, say which matter.
    """
    turns: dict[int, str] = {}
    for number, message in reversed(list(ending.items())):
        if (
            number not in newest
            and message.role != "system"
            and (turn := render_turn(message, prose_only=True))
        ):
            turn = tokens.ends(turn, _ONE_TURN)
            if (limit := limit - tokens.count(turn) - 1) < 0:
                break
            turns[number] = turn
    kept = {number: ending[number] for number in reversed(turns)}
    return join_turns(kept, map(turns.__getitem__, kept), numbered=False)


class BriefInput:
    """``ending`` has the last of ``total`` messages by number, in time order."""

    def __init__(
        self, writer: Writer, ending: Mapping[int, Message], total: int, last_episode: range
    ) -> None:
        self._writer, self._ending = writer, ending
        self._newest, self._view = _newest_part(ending, total, last_episode, writer)
        self.is_whole = len(self._newest) == total
        self.room_for_notes = writer.sizes.brief_room - tokens.count(self._view) - _TITLE_TOKENS

    def needs_notes_on(self, span: range) -> bool:
        return len(span) > len(self._newest) or any(number not in self._newest for number in span)

    def material(self, cover: Sequence[Node], ledger: Sequence[Entry]) -> Material:
        """It includes the open to-dos in ``ledger``, which old notes may have lost."""
        older = [node for node in cover if self.needs_notes_on(range(node.start, node.end))]
        if all(node.last_date for node in older):  # A backfill is last in the tree, but not in time.
            older.sort(key=lambda node: node.last_date or "")
        if not (notes := list_notes(older)):
            return Material(self._view, list(self._ending.values()))
        sizes, size = self._writer.sizes, tokens.count(notes)
        still_open = [entry for entry in ledger if entry.kind == "todo" and entry.status != "completed"]
        todos = tokens.shorten("\n".join(lines.ledger_lines(still_open)), sizes.newest_view // 4)
        # These are sent once for each brief, so their room is divided to bound the export's cost.
        readers = max(len(brief_budgets(self._writer)) - 1, 1)
        limit = min(size // readers, sizes.exchanges, self.room_for_notes - size - tokens.count(todos))
        parts = {
            "Notes on the earlier messages": notes,
            "Some of those messages, word for word": _key_exchanges(self._ending, self._newest, limit),
            "The agent's to-do list, when it last wrote one": todos,
            "The latest messages": self._view,
        }
        text = "\n\n".join(f"[{title}]\n{part}" for title, part in parts.items() if part)
        return Material(text, list(self._ending.values()), notes)
