"""What the peers share: one model, one reply cap, one plain prompt, and input cut to fit the window."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from benchmarks.data import Turn, joined
from benchmarks.systems.base import Output, Setup
from handoff import tokens
from handoff.models.base import Prompt

REPLY_CAP = 500
PLAIN_PROMPT = (
    "<transcript>\n{text}\n</transcript>\n\n"
    "Summarize the transcript above in at most 300 words. "
    "State the specific facts: who did what, and with what result. Keep names, ids and numbers exact."
)

_MARGIN = 0.66  # The allowance that handoff makes for a tokenizer that counts more than o200k_base.
_PIECE = 300
_MARKUP = 10  # What a peer or a chat template puts around a message.


class PeerModel:
    """handoff's own client, so that the peers get the same runtime, batching and retries."""

    def __init__(self, setup: Setup) -> None:
        self._setup = setup
        self._client = setup.client()
        self._cached = 0
        self.room = int((setup.window - REPLY_CAP) * _MARGIN)  # For a whole prompt.

    async def ask(self, messages: Prompt) -> str:
        store, key = self._setup.store, [self._client.identity, messages, REPLY_CAP]
        if store and self._setup.reuse and (known := store.get("replies", key)) is not None:
            self._cached += 1
            return str(known)
        text = (await self._client.complete(messages, REPLY_CAP)).text or ""
        if store:
            store.put("replies", key, text)
        return text

    def output(self, summary: str, recent: Sequence[Turn]) -> Output:
        """The summary, then as much of the end of ``recent`` as the budget holds."""
        summary = tokens.head(summary.strip(), self._setup.budget)
        tail = tokens.tail(joined(recent), self._setup.budget - tokens.count(summary) - 2)
        client = self._client
        return Output(
            f"{summary}\n\n{tail}".strip(),
            (summary,),
            calls=client.calls,
            cached=self._cached,
            input_tokens=client.input_tokens,
            output_tokens=client.output_tokens,
        )


def pieces(parts: Sequence[Turn]) -> list[Turn]:
    """Messages of even size: no tool output overflows the window, and short turns waste no markup."""
    return [
        Turn("assistant" if role == "assistant" else "user", piece.strip())
        for role, run in groupby(parts, key=lambda turn: turn.role)
        for piece in tokens.split(joined(list(run)), _PIECE)
    ]


def size(text: str) -> int:
    return tokens.count(text) + _MARKUP


def older_and_recent(parts: Sequence[Turn], budget: int) -> tuple[list[Turn], list[Turn]]:
    """A rolling peer keeps the messages that fit beside a full-length summary, and summarizes the rest."""
    if tokens.fits(joined(parts), budget):
        return [], list(parts)
    left, cut = budget - REPLY_CAP, len(parts)
    while cut and (left := left - tokens.count(parts[cut - 1].text) - 1) >= 0:
        cut -= 1
    return list(parts[:cut]), list(parts[cut:])


def batches(parts: Sequence[Turn], limit: int) -> Iterator[list[Turn]]:
    """As many messages as a call can hold, so that a rolling peer makes the fewest calls it can."""
    batch: list[Turn] = []
    used = 0
    for turn in parts:
        cost = size(turn.text)
        if batch and used + cost > limit:
            yield batch
            batch, used = [], 0
        batch.append(turn)
        used += cost
    if batch:
        yield batch
