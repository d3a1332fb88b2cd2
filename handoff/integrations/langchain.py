"""A summarizer for LangChain's ``SummarizationMiddleware``."""

from typing import Unpack

from handoff.api.compacting import KEY
from handoff.api.exporting import ExportOptions, aexport
from handoff.errors import MissingExtraError
from handoff.loop import run_sync
from handoff.seed.compose import check_request

try:
    from langchain_core.messages import AnyMessage
    from langchain_core.runnables import Runnable, RunnableLambda
except ImportError as error:
    raise MissingExtraError("The LangChain summarizer", "langchain") from error

__all__ = ["summarizer"]


def summarizer(budget: int = 2000, **options: Unpack[ExportOptions]) -> Runnable[list[AnyMessage], str]:
    """Summarize old messages as a seed of at most ``budget`` tokens.

    Give the middleware ``trim_tokens_to_summarize=None`` too. By default it drops all but the last
    4,000 tokens before the summarizer sees them, and the earlier seed with them.
    """
    check_request(budget, None, KEY, ())

    async def asummarize(messages: list[AnyMessage]) -> str:
        return (await aexport(messages, **options)).seed(budget, key=KEY).text

    def summarize(messages: list[AnyMessage]) -> str:
        return run_sync(asummarize(messages))

    return RunnableLambda(summarize, asummarize, name="handoff")
