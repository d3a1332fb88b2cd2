import asyncio

import pytest

from handoff import inject
from tests.frameworks.kit import PIN, Summarizer, exported, parent, seeds_in, words
from tests.frameworks.live import ask_thread, langchain_model, langgraph_thread
from tests.support.needs import need

summarizer = need("handoff.integrations.langchain", "langchain").summarizer
SummarizationMiddleware = need("langchain.agents.middleware", "langchain").SummarizationMiddleware


@pytest.mark.parametrize("is_async", [False, True], ids=["sync", "async"])
def test_repeated_summaries_leave_one_seed_that_keeps_an_inherited_pin(server, is_async):
    model = Summarizer()
    middleware = SummarizationMiddleware(
        langchain_model(server),
        summarizer=summarizer(600, model=model),
        trigger=("messages", 7),
        keep=("messages", 2),
        trim_tokens_to_summarize=None,
    )
    graph, config = thread = inject(
        parent(pins=[PIN]), into=langgraph_thread(server, middleware=[middleware])
    )

    async def converse():
        for number in range(9):
            if is_async:
                await graph.ainvoke({"messages": [("user", words(number, 80))]}, config)
            else:
                ask_thread(thread, words(number, 80))

    asyncio.run(converse())
    assert [(seeds_in(request), request.prompt.count(PIN)) for request in server.requests] == [(1, 1)] * 9
    assert len({request.messages[1]["content"] for request in server.requests}) >= 4
    assert not any("Here is a summary" in prompt for prompt in model.prompts)
    assert exported(thread).pins == (PIN,)
