"""langmem's ``summarize_messages``, rolled over the history."""

from collections.abc import Iterable
from typing import Any

from langchain_core.prompts import ChatPromptTemplate
from langchain_core.runnables import RunnableLambda
from langmem.short_term import summarize_messages  # type: ignore[import-untyped]

from benchmarks.data import Case, turns
from benchmarks.systems import peer
from benchmarks.systems.base import Output, Setup
from benchmarks.systems.langchain_model import ChatModel, as_messages


def _count(messages: Iterable[Any]) -> int:
    return sum(peer.size(message.text) for message in messages)


def _as_transcript(values: dict[str, Any]) -> dict[str, str]:
    earlier = [f"Summary so far: {values['existing_summary']}\n"] if "existing_summary" in values else []
    return {"text": "\n".join(earlier + [message.text for message in values["messages"]])}


def _roll(case: Case, setup: Setup, fill: bool, **prompts: Any) -> Output:
    model = peer.PeerModel(setup)
    older, recent = peer.older_and_recent(list(turns(case.messages())), setup.budget)
    running = None
    for batch in peer.batches(peer.pieces(older), model.room - peer.size(peer.PLAIN_PROMPT) - peer.REPLY_CAP):
        messages = as_messages(batch)
        running = summarize_messages(
            messages,
            running_summary=running,
            model=ChatModel(peer=model),
            max_tokens=setup.window,  # It drops, unread, whatever is over this. No batch is.
            max_tokens_before_summary=_count(messages),
            max_summary_tokens=peer.REPLY_CAP,
            token_counter=_count,
            **prompts,
        ).running_summary
    return model.output(running.summary if running else "", older + recent if fill else recent)


def default(case: Case, setup: Setup) -> Output:
    return _roll(case, setup, fill=False)


def plain(case: Case, setup: Setup) -> Output:
    prompt = RunnableLambda(_as_transcript) | ChatPromptTemplate.from_messages([("user", peer.PLAIN_PROMPT)])
    return _roll(case, setup, fill=True, initial_summary_prompt=prompt, existing_summary_prompt=prompt)
