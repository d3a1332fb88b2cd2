"""Seeds that need no model."""

from benchmarks.data import Case, Turn, joined, transcript, turns
from benchmarks.systems.base import Output, Setup
from handoff import tokens

_OUTPUTS_KEPT = 2


def last(case: Case, setup: Setup) -> Output:
    return Output(tokens.tail(transcript(case.messages()), setup.budget))


def masked(case: Case, setup: Setup) -> Output:
    """The last tokens, once all but the newest tool outputs are hidden."""
    parts = list(turns(case.messages()))
    outputs = [place for place, turn in enumerate(parts) if turn.role == "tool"]
    for place in outputs[:-_OUTPUTS_KEPT]:
        parts[place] = Turn("tool", "[output hidden]")
    return Output(tokens.tail(joined(parts), setup.budget))


def empty(case: Case, setup: Setup) -> Output:
    """Shows what the reader scores by guessing."""
    return Output("")
