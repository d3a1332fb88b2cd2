"""The briefs: the model's account for a successor, written once for each size of seed."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from handoff import tokens
from handoff.document import Brief
from handoff.messages import Message
from handoff.summary.material import Material
from handoff.summary.view import join_turns, render_turn
from handoff.summary.writer import Summary, Writer, together
from handoff.wrapper import escape

_SMALLEST_BUDGET = 750  # Halving stops here.
_SHARE_OF_BUDGET = 0.88  # Code adds the rest of a seed...
_FRAME_OF_WORK, _FRAME_OF_TALK = 150, 60  # ...and these tokens, whatever its size.
_SHARE_OF_INPUT, _SHARE_OF_CAP = 0.5, 0.6
_SAME_SIZE = 0.75  # A brief that would be this near to a larger one is not written.
_FULL = 0.4  # A brief is full if it reaches this share of the length asked for.
_LEAST_TOKENS, _NEEDS_NO_BRIEF = 50, 100
_TOKENS_A_WORD_OF_WORK, _TOKENS_A_WORD_OF_TALK = 1.75, 1.4
_MOST_GROWTH = 0.04  # Cached briefs are revised if at most this share of the messages is new.
_REVISION = "[A brief of the earlier messages]\n{}\n\n[The latest messages]\n{}"


@dataclass(frozen=True)
class Revisable:
    """A file's history, by which its briefs are found in the cache when it has grown a little."""

    lineage: str
    messages: Sequence[Message]
    states: Sequence[str]  # A digest of the history up to each message.


def brief_budgets(writer: Writer) -> list[int]:
    """The budget, and its halves."""
    budgets = [writer.budget]
    while writer.mode.writes_smaller_briefs and budgets[-1] // 2 >= _SMALLEST_BUDGET:
        budgets.append(budgets[-1] // 2)
    return budgets


def _lengths_to_ask(writer: Writer, input_tokens: int, frame: int) -> dict[int, int]:
    """The tokens to ask for, by budget."""
    most = min(input_tokens * _SHARE_OF_INPUT, writer.sizes.brief_cap * _SHARE_OF_CAP)
    lengths: dict[int, int] = {}
    for budget in brief_budgets(writer):
        length = int(max(min(budget * _SHARE_OF_BUDGET - frame, most), _LEAST_TOKENS))
        if not lengths or length < min(lengths.values()) * _SAME_SIZE:
            lengths[budget] = length
    return lengths


def _as_brief(writer: Writer, budget: int, length: int, summary: Summary, says_it_all: bool) -> Brief:
    """If less was asked for than the budget allows, the brief records the smaller budget that it fills."""
    suits = (
        budget if says_it_all else min(budget, int(round((length + _FRAME_OF_WORK) / _SHARE_OF_BUDGET, -1)))
    )
    is_full = not writer.client.small and tokens.count(summary.text) >= length * _FULL
    return Brief(budget=suits, text=summary.text, is_full=is_full, dropped=summary.dropped)


def _find_revisions(writer: Writer, material: Material, history: Revisable, key: str) -> dict[int, Material]:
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
        int(budget): replace(
            material, text=_REVISION.format(escape(text), view), notes=text, is_revision=True
        )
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
    revisions = _find_revisions(writer, material, history, key) if history else {}
    lengths = _lengths_to_ask(writer, size, _FRAME_OF_WORK if material.has_tools else _FRAME_OF_TALK)
    is_revised = revisions.keys() >= lengths.keys()
    density = _TOKENS_A_WORD_OF_WORK if material.has_tools else _TOKENS_A_WORD_OF_TALK
    jobs = (
        writer.summarize(
            "brief", revisions[budget] if is_revised else material, int(round(length / density, -1))
        )
        for budget, length in lengths.items()
    )
    summaries, briefs = await together(jobs), []
    for (budget, length), summary in zip(lengths.items(), summaries, strict=True):
        says_it_all = not material.notes and length >= int(size * _SHARE_OF_INPUT)
        briefs += [] if summary.fault else [_as_brief(writer, budget, length, summary, says_it_all)]
    if history and not is_revised and len(briefs) == len(lengths) and len(history.states) > 1:
        texts = {budget: brief.text for budget, brief in zip(lengths, briefs, strict=True)}
        writer.remember(key, end=len(history.messages), state=history.states[-2], briefs=texts)
    return tuple(briefs), None if briefs else summaries[0].fault
