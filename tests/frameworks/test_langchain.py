import operator
from typing import Annotated, TypedDict

import pytest

from handoff import InputError, inject, read
from tests.frameworks.kit import FACT, PIN, Call, assert_valid, exported, parent, seeds_in, younger_parent
from tests.frameworks.live import ask_thread, langchain_model, langgraph_thread
from tests.support.needs import need

lc = need("langchain_core.messages", "langchain")
graphs = need("langgraph.graph", "langchain")
savers = need("langgraph.checkpoint.memory", "langchain")

CONFIG = {"configurable": {"thread_id": "one"}}


def weather(city: str) -> str:
    """Tell the weather."""
    return f"Sleet in {city}"


def own_graph(server, kind, saver=None, **options):
    """A graph of the usual hand-written sort, whose edge expects the model's reply to be last."""
    model = langchain_model(server)

    def talk(state):
        reply = model.invoke(state["messages"])
        return {"messages": [*state["messages"], reply] if kind is list else [reply]}

    builder = graphs.StateGraph(TypedDict("State", {"messages": kind}))
    builder.add_node("talk", talk).add_node("file", lambda state: {}).add_edge(graphs.START, "talk")
    builder.add_conditional_edges(
        "talk", lambda state: "talk" if state["messages"][-1].tool_calls else "file"
    )
    return builder.compile(checkpointer=saver or savers.InMemorySaver(), **options)


def test_a_thread_its_snapshot_its_state_and_its_messages_read_alike(server):
    server.reply = [Call(name="weather", arguments={"city": "Oslo"}), "Take a coat."]
    graph, config = thread = langgraph_thread(server, tools=[weather])
    state = ask_thread(thread, "Do I need a coat?")
    history = read(thread)
    assert [(call.name, call.result) for call in history.messages[1].tool_calls] == [
        ("weather", "Sleet in Oslo")
    ]
    for source in (graph.with_config(config), graph.get_state(config), state, state["messages"]):
        assert read(source) == history


@pytest.mark.parametrize("earlier", [[], ["Hello."]], ids=["new", "running"])
def test_a_thread_gets_a_seed_once_and_the_same_key_replaces_it(server, earlier):
    graph, config = thread = langgraph_thread(server, tools=[weather])
    for text in earlier:
        ask_thread(thread, text)
    inject(younger_parent(), into=thread)
    assert graph.get_state(config).next == ()
    ask_thread(thread, "Ready?")
    inject(parent(pins=[PIN]), into=thread)
    inject(parent("The door is blue.", opening="Which door?"), into=thread)
    ask_thread(thread, "What is the code?")
    prompt = server.last.prompt
    assert (prompt.count(FACT), prompt.count("The door is blue."), seeds_in(server.last)) == (1, 1, 2)
    assert len(server.requests) == len(earlier) + 2
    assert exported(thread).pins == (PIN,)


@pytest.mark.parametrize("reducer", [graphs.add_messages, operator.add, None], ids=["by id", "add", "none"])
def test_a_hand_written_graph_takes_a_seed_whatever_its_reducer(server, reducer):
    graph = own_graph(server, Annotated[list, reducer] if reducer else list)
    graph.invoke({"messages": [lc.HumanMessage("Hello.")]}, CONFIG)
    for doc in (younger_parent(), parent()):
        inject(doc, into=(graph, CONFIG))
    state = graph.get_state(CONFIG)
    assert [message.content for message in state.values["messages"]] == [
        "Hello.",
        "Noted.",
        str(parent().seed()),
    ]
    assert state.next == ()


def test_a_thread_paused_before_its_tools_resumes_with_the_seed(server):
    server.reply = [Call(name="weather", arguments={"city": "Oslo"}), "Take a coat."]
    graph, config = thread = langgraph_thread(server, tools=[weather], interrupt_before=["tools"])
    ask_thread(thread, "Do I need a coat?")
    inject(parent(), into=thread)
    graph.invoke(None, config)
    assert (server.last.prompt.count(FACT), server.last.prompt.count("Sleet in Oslo")) == (1, 1)
    assert_valid(server.last.body["messages"])


def test_a_thread_that_awaits_approval_still_takes_the_answer(server):
    server.reply = [Call(name="weather", arguments={"city": "Oslo"}), "Take a coat."]
    approval = need("langchain.agents.middleware", "langchain").HumanInTheLoopMiddleware({"weather": True})
    graph, config = thread = langgraph_thread(server, tools=[weather], middleware=[approval])
    ask_thread(thread, "Do I need a coat?")
    inject(parent(), into=thread)
    graph.invoke(
        need("langgraph.types", "langchain").Command(resume={"decisions": [{"type": "approve"}]}), config
    )
    assert (server.last.prompt.count(FACT), server.last.prompt.count("Sleet in Oslo")) == (1, 1)


def test_a_graph_paused_after_a_reply_keeps_its_next_step(server):
    graph = own_graph(server, Annotated[list, graphs.add_messages], interrupt_before=["file"])
    graph.invoke({"messages": [("user", "Hello.")]}, CONFIG)
    inject(parent(), into=(graph, CONFIG))
    state = graph.get_state(CONFIG)
    assert state.next == ("file",)
    assert FACT in state.values["messages"][0].content


def test_a_checkpointer_that_is_only_sync_works(server):
    class SyncOnly(savers.InMemorySaver):
        async def aget_tuple(self, config):
            raise NotImplementedError

    graph = own_graph(server, Annotated[list, graphs.add_messages], SyncOnly())
    inject(parent(), into=(graph, CONFIG))
    assert FACT in read((graph, CONFIG)).messages[0].text


def test_a_list_of_messages_gives_a_new_list_of_messages(server):
    messages = [lc.SystemMessage("Be brief."), lc.HumanMessage("What is the code?")]
    seeded = inject(parent(), into=inject(younger_parent(), into=messages))
    assert [type(message) for message in seeded] == [lc.SystemMessage, lc.HumanMessage, lc.HumanMessage]
    assert len(messages) == 2
    assert inject(parent(), into={"messages": seeded, "step": 3}) == {"messages": seeded, "step": 3}
    langchain_model(server).invoke(seeded)
    assert server.last.prompt.count(FACT) == 1


def test_a_graph_that_names_no_thread_is_refused_with_a_cure(server):
    graph, config = langgraph_thread(server)
    with pytest.raises(InputError, match="thread_id"):
        inject(parent(), into=graph)
    graph.checkpointer = None
    with pytest.raises(InputError, match="checkpointer"):
        read((graph, config))
