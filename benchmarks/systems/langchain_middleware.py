"""LangChain's ``SummarizationMiddleware``, rolled over the history."""

from langchain.agents.middleware.summarization import DEFAULT_SUMMARY_PROMPT, SummarizationMiddleware
from langchain_core.messages import AnyMessage, HumanMessage
from langgraph.runtime import Runtime

from benchmarks.data import Case, turns
from benchmarks.systems.base import Output, Setup
from benchmarks.systems.langchain_model import ChatModel, as_messages
from benchmarks.systems.peer import (
    PLAIN_PROMPT,
    REPLY_CAP,
    PeerModel,
    batches,
    older_and_recent,
    pieces,
    size,
)


def _roll(case: Case, setup: Setup, prompt: str, fill: bool) -> Output:
    model = PeerModel(setup)
    middleware: SummarizationMiddleware = SummarizationMiddleware(
        ChatModel(peer=model),
        trigger=("messages", 2),
        keep=("messages", 1),
        summary_prompt=prompt,
        trim_tokens_to_summarize=None,  # By default it reads only the last 4,000 tokens.
    )
    older, recent = older_and_recent(list(turns(case.messages())), setup.budget)
    summary: list[AnyMessage] = []
    for batch in batches(pieces(older), model.room - size(prompt) - REPLY_CAP):
        # The middleware always keeps a message back. A blank one stands for the rest of the history.
        messages = [*summary, *as_messages(batch), HumanMessage("")]
        update = middleware.before_model({"messages": messages}, Runtime())
        assert update, "The trigger is always met."
        summary = update["messages"][1:-1]
    # The middleware puts a line of its own before the model's text.
    text = summary[0].text.partition("\n\n")[2] if summary else ""
    return model.output(text, older + recent if fill else recent)


def default(case: Case, setup: Setup) -> Output:
    return _roll(case, setup, DEFAULT_SUMMARY_PROMPT, fill=False)


def plain(case: Case, setup: Setup) -> Output:
    return _roll(case, setup, PLAIN_PROMPT.format(text="{messages}"), fill=True)
