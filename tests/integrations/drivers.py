"""Each framework's real agent with handoff's integration, behind one ``ask``.

``saved`` is what that framework keeps across a restart. With an empty dict, only the store is left.
"""

import asyncio
import json
from functools import cache

from handoff import compact, tokens
from tests.frameworks import live
from tests.support.needs import need

MOST_TURNS = 400
count_tokens = cache(tokens.count)  # Each request repeats the messages of the one before.


def with_langchain(server, tools, saved, budget, **options):
    middleware = need("handoff.integrations.langchain", "langchain").HandoffMiddleware(budget, **options)
    graph, config = live.langgraph_thread(server, tools=tools, middleware=[middleware])
    graph.checkpointer = saved.setdefault("saver", graph.checkpointer)
    return lambda text: graph.invoke({"messages": [("user", text)]}, config, durability="exit")


def with_openai_agents(server, tools, saved, budget, **options):
    agents = need("agents", "openai-agents")
    kept = saved.setdefault("session", agents.SQLiteSession("one")) if "is_durable" in saved else None
    StoreSession = need("handoff.integrations.openai_agents", "openai-agents").StoreSession
    session = StoreSession(budget, session=kept, **options)
    agent = live.openai_agent(server, tools=[*map(agents.function_tool, tools), *session.tools()])
    settings = {"session": session, "run_config": session.run_config(), "max_turns": MOST_TURNS}
    return lambda text: asyncio.run(agents.Runner.run(agent, text, **settings))


def with_pydantic_ai(server, tools, saved, budget, **options):
    capability = need("handoff.integrations.pydantic_ai", "pydantic-ai").HandoffCapability(budget, **options)
    adapter = need("pydantic_ai.messages", "pydantic-ai").ModelMessagesTypeAdapter
    limits = need("pydantic_ai", "pydantic-ai").UsageLimits(request_limit=MOST_TURNS)
    agent = live.pydantic_agent(server, tools=tools, capabilities=[capability])

    def ask(text):
        history = adapter.validate_json(saved.get("history", "[]"))
        result = asyncio.run(agent.run(text, message_history=history, usage_limits=limits))
        saved["history"] = result.all_messages_json()

    return ask


def with_autogen(server, tools, saved, budget, memory, **options):
    StoreMemory = need("handoff.integrations.autogen", "autogen").StoreMemory
    lasting = StoreMemory(memory.name, "memory.db", context_budget=budget, **options)
    agent = live.autogen_agent(
        server, memory=[lasting], tools=[*tools, *lasting.tools()], max_tool_iterations=MOST_TURNS
    )
    if "state" in saved:
        asyncio.run(agent.load_state(saved["state"]))

    def ask(text):
        asyncio.run(agent.run(task=text))
        saved["state"] = asyncio.run(agent.save_state())

    return ask


def with_a_plain_loop(server, tools, saved, budget, **options):
    client = need("openai", "openai-agents").OpenAI(base_url=server.url, api_key="none")
    own = options["memory"].tools(audience=options.get("participants"))
    functions = {tool.__name__: tool for tool in (*tools, *own)}

    def ask(text):
        messages = saved.get("messages") or [{"role": "system", "content": live.SYSTEM}]
        messages = compact([*messages, {"role": "user", "content": text}], budget, **options)
        while messages[-1]["role"] != "assistant":
            reply = client.chat.completions.create(model="m", messages=messages).choices[0].message
            messages.append(reply.model_dump(exclude_none=True))
            for call in reply.tool_calls or ():
                result = functions[call.function.name](**json.loads(call.function.arguments))
                messages.append({"role": "tool", "tool_call_id": call.id, "content": result})
            messages = compact(messages, budget, **options)
        saved["messages"] = messages

    return ask


DRIVERS = [with_langchain, with_openai_agents, with_pydantic_ai, with_autogen, with_a_plain_loop]


def size_of(request):
    """Counted from the wire, apart from the code under test: words, calls and four tokens a message."""
    calls = [call["function"] for one in request.body["messages"] for call in one.get("tool_calls") or ()]
    texts = [*(one["content"] for one in request.messages), *(c["name"] + c["arguments"] for c in calls)]
    return sum(map(count_tokens, texts)) + 4 * len(request.messages)
