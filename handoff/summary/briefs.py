"""The briefs: the model's account for a successor, written once for each size of seed."""

from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass, replace

from handoff import tokens
from handoff.document import Brief
from handoff.messages import Message
from handoff.summary.material import Material
from handoff.summary.view import join_turns, render_turn
from handoff.summary.writer import Summary, Writer, together
from handoff.wrapper import escape

_SMALLEST_BUDGET = 750  # Halving stops here.
_SHARE_OF_BUDGET, _FRAME_TOKENS = 0.88, 90  # Code adds the rest of a seed.
_SHARE_OF_INPUT, _SHARE_OF_CAP = 0.5, 0.6
_SAME_SIZE = 0.75  # A brief that would be this near to a larger one is not written.
_FULL = 0.4  # Of the length asked for.
_LEAST_TOKENS, _NEEDS_NO_BRIEF = 50, 100
_TOKENS_A_WORD_OF_WORK, _TOKENS_A_WORD_OF_TALK = 1.75, 1.4
_ONE_TURN = 700  # Tokens.
_MOST_GROWTH = 0.04  # Of the messages, for earlier briefs to be revised and not written anew.


@dataclass(frozen=True)
class Revisable:
    """A file's history, by which its briefs are found in the cache when it has grown a little."""

    lineage: str
    messages: Sequence[Message]
    states: Sequence[str]  # A digest of the history up to each message.


def newest_part(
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


def key_exchanges(ending: Mapping[int, Message], newest: Container[int], limit: int) -> str:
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


def brief_budgets(budget: int) -> list[int]:
    """The budget, and its halves."""
    return [budget, *(brief_budgets(budget // 2) if budget // 2 >= _SMALLEST_BUDGET else ())]


def _lengths(writer: Writer, input_tokens: int) -> dict[int, int]:
    """The tokens to ask for, by budget."""
    most = min(input_tokens * _SHARE_OF_INPUT, writer.sizes.brief_cap * _SHARE_OF_CAP)
    lengths: dict[int, int] = {}
    for budget in brief_budgets(writer.budget):
        length = int(max(min(budget * _SHARE_OF_BUDGET - _FRAME_TOKENS, most), _LEAST_TOKENS))
        if not lengths or length < min(lengths.values()) * _SAME_SIZE:
            lengths[budget] = length
    return lengths


def _as_brief(writer: Writer, budget: int, length: int, summary: Summary, is_complete: bool) -> Brief:
    """Unless it says all that a short history has, a brief that was held short suits a smaller budget."""
    is_full = not writer.client.small and tokens.count(summary.text) >= length * _FULL
    budget = (
        budget if is_complete else min(budget, int(round((length + _FRAME_TOKENS) / _SHARE_OF_BUDGET, -1)))
    )
    return Brief(budget=budget, text=summary.text, is_full=is_full, dropped=summary.dropped)


def _revisions(writer: Writer, material: Material, history: Revisable, key: str) -> dict[int, Material]:
    """By budget: the brief last written from the notes, and the messages since then.

    A revised brief is never revised again, so errors do not compound.
    """
    base, total = writer.recall(key), len(history.messages)
    # Its last message may have been unfinished, so that one is read again.
    start = base.get("end", 0) - 1
    if not 0 < total - start - 1 <= total * _MOST_GROWTH or history.states[start - 1] != base["state"]:
        return {}
    since = dict(enumerate(history.messages[start:], start))
    view = join_turns(since, map(render_turn, since.values()), numbered=False)
    if not tokens.fits(view, writer.sizes.newest_view):
        return {}
    return {
        int(budget): replace(material, text=f"{escape(text)}\n\n{view}", notes=text, is_revision=True)
        for budget, text in base["briefs"].items()
    }


async def write_briefs(
    writer: Writer, material: Material, history: Revisable | None = None
) -> tuple[tuple[Brief, ...], str | None]:
    """The briefs, the largest first, and why there is none if the model failed at all of them."""
    size = tokens.count(material.text)
    if size < _NEEDS_NO_BRIEF and not material.notes:
        return (), None
    history = history if material.notes else None  # A whole view is cheap to read again.
    key = writer.cache_key(["briefs", writer.recipe, writer.budget, history and history.lineage])
    revisions = _revisions(writer, material, history, key) if history else {}
    lengths = _lengths(writer, size)
    is_revised = revisions.keys() >= lengths.keys()
    density = _TOKENS_A_WORD_OF_WORK if material.has_tools else _TOKENS_A_WORD_OF_TALK
    summaries = await together(
        writer.summarize(
            "brief", revisions[budget] if is_revised else material, int(round(length / density, -1))
        )
        for budget, length in lengths.items()
    )
    briefs = tuple(
        _as_brief(
            writer, budget, length, summary, not material.notes and length >= int(size * _SHARE_OF_INPUT)
        )
        for (budget, length), summary in zip(lengths.items(), summaries, strict=True)
        if not summary.fault
    )
    if history and not is_revised and len(briefs) == len(lengths) and len(history.states) > 1:
        texts = {budget: brief.text for budget, brief in zip(lengths, briefs, strict=True)}
        writer.remember(key, end=len(history.messages), state=history.states[-2], briefs=texts)
    return briefs, None if briefs else summaries[0].fault
