"""How long a turn waits when its context is compacted, beside LangChain's own SummarizationMiddleware.

    python -m benchmarks.compaction_wait

One LangChain agent makes tool calls until it has been compacted several times. The summarizer is scripted,
and takes one second a call. A wait runs from a tool's return to the agent's next request.
"""

import argparse
import asyncio
import statistics
import time
from typing import Any

from langchain.agents import create_agent
from langchain.agents.middleware import SummarizationMiddleware
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration, ChatResult

from handoff.integrations.langchain import HandoffMiddleware

BUDGET = 8000
SUMMARY = "The agent looked at the crates one after another, and found each of them in order."


class ScriptedSummarizer:
    name = "scripted"
    context_window = 128_000

    def __init__(self, seconds: float) -> None:
        self.seconds, self.calls = seconds, 0

    async def complete(self, messages: Any, max_tokens: int) -> str:
        self.calls += 1
        await asyncio.sleep(self.seconds)
        return SUMMARY


class ScriptedChat(BaseChatModel):
    answer: Any

    @property
    def _llm_type(self) -> str:
        return "scripted"

    def bind_tools(self, tools: Any, **options: Any) -> "ScriptedChat":
        return self

    def _generate(self, *arguments: Any, **options: Any) -> ChatResult:
        raise NotImplementedError("The benchmark is async.")

    async def _agenerate(self, messages: Any, *arguments: Any, **options: Any) -> ChatResult:
        return ChatResult(generations=[ChatGeneration(message=await self.answer(messages))])


def handoff_middleware(summarizer: ScriptedSummarizer) -> Any:
    return HandoffMiddleware(BUDGET, model=summarizer, cache=False)


def langchain_middleware(summarizer: ScriptedSummarizer) -> Any:
    async def answer(messages: Any) -> AIMessage:
        return AIMessage(await summarizer.complete(messages, BUDGET))

    # Under its default trim, a run of tool calls is dropped with no summary and no call.
    return SummarizationMiddleware(
        ScriptedChat(answer=answer),
        trigger=("tokens", BUDGET),
        keep=("tokens", BUDGET // 4),
        trim_tokens_to_summarize=None,
    )


async def measure_waits(middleware: Any, agent_seconds: float, compactions: int) -> list[float]:
    waits: list[float] = []
    returned, last_length, turn = 0.0, 0, 0

    async def look(crate: int) -> str:
        """Look at a crate."""
        nonlocal returned
        returned = time.perf_counter()
        return " ".join(f"Crate {crate} holds {row} boxes in row {row}." for row in range(40))

    async def answer(messages: Any) -> AIMessage:
        nonlocal last_length, turn
        if len(messages) < last_length:
            waits.append(time.perf_counter() - returned)
        last_length, turn = len(messages), turn + 1
        await asyncio.sleep(agent_seconds)
        call = {"name": "look", "args": {"crate": turn}, "id": f"call_{turn}"}
        return AIMessage("Done.") if len(waits) == compactions else AIMessage("", tool_calls=[call])

    agent = create_agent(ScriptedChat(answer=answer), [look], middleware=[middleware])
    await agent.ainvoke({"messages": [("user", "Look at every crate.")]})
    return waits


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=1.0, help="of each call to a model")
    parser.add_argument("--compactions", type=int, default=5)
    given = parser.parse_args(arguments)
    print("| Agent's own call | Middleware | Median wait | Longest wait | Summarizer calls |")
    print("|---|---|---|---|---|")
    for agent_seconds in (given.seconds, 0.0):
        for make in (handoff_middleware, langchain_middleware):
            middleware = make(summarizer := ScriptedSummarizer(given.seconds))
            waits = asyncio.run(measure_waits(middleware, agent_seconds, given.compactions))
            figures = f"{statistics.median(waits):.2f} s | {max(waits):.2f} s | {summarizer.calls}"
            print(f"| {agent_seconds:g} s | {type(middleware).__name__} | {figures} |", flush=True)


if __name__ == "__main__":
    main()
