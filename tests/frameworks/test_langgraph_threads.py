import operator
from typing import Annotated, TypedDict

import pytest

from handoff import InputError, inject, read
from tests.frameworks.kit import FACT, Call, assert_valid, parent, seeds_in
from tests.frameworks.live import langchain_model
from tests.support.needs import need
from tests.support.wire import Failure

graphs = need("langgraph.graph", "langchain")
types = need("langgraph.types", "langchain")
channels = need("langgraph.channels", "langchain")
TranscriptChannel = need("langgraph.channels.transcript", "langchain").TranscriptChannel
InMemorySaver = need("langgraph.checkpoint.memory", "langchain").InMemorySaver

CONFIG = {"configurable": {"thread_id": "one"}}
HELLO = {"messages": [("user", "Hello.")]}


def talker(server):
    model = langchain_model(server)
    return lambda state: {"messages": [model.invoke(state["messages"])]}


def test_a_graph_whose_input_has_no_messages_still_shows_the_seed(server):
    class Question(TypedDict):
        question: str

    class State(Question):
        messages: Annotated[list, graphs.add_messages]

    builder = graphs.StateGraph(State, input_schema=Question)
    builder.add_sequence([("ask", lambda state: {"messages": [state["question"]]}), ("talk", talker(server))])
    graph = builder.set_entry_point("ask").compile(InMemorySaver())
    inject(parent(), into=(graph, CONFIG))
    graph.invoke({"question": "What is the code?"}, CONFIG)
    assert server.last.prompt.count(FACT) == 1


def test_the_entry_router_does_not_run(server):
    routed = []
    builder = graphs.StateGraph(graphs.MessagesState).add_node("talk", talker(server))
    builder.set_conditional_entry_point(lambda state: routed.append(1) or "talk")
    graph = builder.compile(InMemorySaver())
    inject(parent(), into=(graph, CONFIG))
    assert (routed, graph.get_state(CONFIG).next) == ([], ())


@pytest.mark.parametrize("earlier", [0, 1], ids=["new", "running"])
def test_plain_dicts_stay_plain_dicts(server, earlier):
    client = need("openai", "langchain").OpenAI(base_url=server.url, api_key="none")

    def talk(state):
        reply = client.chat.completions.create(model="m", messages=state["messages"])
        return {"messages": [{"role": "assistant", "content": reply.choices[0].message.content}]}

    builder = graphs.StateGraph(TypedDict("State", {"messages": Annotated[list, operator.add]}))
    graph = builder.add_node(talk).set_entry_point("talk").compile(InMemorySaver())
    hello = {"messages": [{"role": "user", "content": "Hello."}]}
    for _ in range(earlier):
        graph.invoke(hello, CONFIG)
    inject(parent(), into=(graph, CONFIG))
    assert {type(message) for message in graph.invoke(hello, CONFIG)["messages"]} == {dict}
    assert server.last.prompt.count(FACT) == 1


def test_a_paused_thread_keeps_its_goto(server):
    builder = graphs.StateGraph(graphs.MessagesState).add_node("talk", talker(server))
    builder.add_node("route", lambda state: types.Command(goto="talk")).set_entry_point("route")
    graph = builder.compile(InMemorySaver(), interrupt_before=["talk"])
    graph.invoke(HELLO, CONFIG)
    inject(parent(), into=(graph, CONFIG))
    graph.invoke(None, CONFIG)
    assert server.last.prompt.count(FACT) == 1


@pytest.mark.parametrize("pause", [{}, {"interrupt_after": ["talk"]}], ids=["no pause", "a later pause"])
def test_a_running_thread_is_refused_and_takes_the_seed_once_it_has_stopped(server, pause):
    def work(state):
        with pytest.raises(InputError, match="middle of a run"):
            inject(parent(), into=(graph, CONFIG))
        return {}

    builder = graphs.StateGraph(graphs.MessagesState)
    builder.add_sequence([("work", work), ("talk", talker(server)), ("again", talker(server))])
    graph = builder.set_entry_point("work").compile(InMemorySaver(), **pause)
    graph.invoke(HELLO, CONFIG, durability="sync")
    inject(parent(), into=(graph, CONFIG))
    assert sum(FACT in message.text for message in graph.get_state(CONFIG).values["messages"]) == 1


def test_a_thread_whose_run_failed_takes_a_seed_for_its_next_attempt(server):
    server.reply = [Failure(400), "Noted."]
    builder = graphs.StateGraph(graphs.MessagesState).add_node("talk", talker(server))
    graph = builder.set_entry_point("talk").compile(InMemorySaver())
    with pytest.raises(Exception, match="Something went wrong"):
        graph.invoke(HELLO, CONFIG)
    inject(parent(), into=(graph, CONFIG))
    graph.invoke(None, CONFIG)
    assert server.last.prompt.count(FACT) == 1


def paying_graph(server, payments, kind=Annotated[list, graphs.add_messages]):
    """It pays and asks in one step, and then talks."""

    def pay(state):
        payments.append(1)
        return {"messages": [("user", "The refund is paid.")]}

    builder = graphs.StateGraph(TypedDict("State", {"messages": kind}))
    builder.add_node(pay).add_node("ask", lambda state: types.interrupt("Sure?") and {})
    builder.add_node("talk", talker(server)).add_edge(["pay", "ask"], "talk")
    return builder.add_edge(graphs.START, "pay").add_edge(graphs.START, "ask").compile(InMemorySaver())


def test_a_paused_thread_keeps_its_interrupt_and_does_not_rerun_a_finished_node(server):
    graph = paying_graph(server, payments := [])
    (interrupt,) = graph.invoke(HELLO, CONFIG)["__interrupt__"]
    for doc in (parent("The code is lost."), parent()):
        inject(doc, into=(graph, CONFIG), key="vault")
    assert graph.get_state(CONFIG).interrupts == (interrupt,)
    graph.invoke(types.Command(resume={interrupt.id: "Yes."}), CONFIG)
    assert (payments, seeds_in(server.last), server.last.prompt.count(FACT)) == ([1], 1, 1)
    assert "The refund is paid." in server.last.prompt


def test_a_paused_step_that_would_overwrite_the_seed_is_refused_and_left_as_it_was(server):
    graph = paying_graph(server, [], list)
    graph.invoke(HELLO, CONFIG)
    before = graph.get_state(CONFIG)
    with pytest.raises(InputError, match="Resume it"):
        inject(parent(), into=(graph, CONFIG))
    assert graph.get_state(CONFIG) == before


def test_a_paused_subgraph_is_read_and_resumes_with_the_seed(server):
    payments = []

    def pay() -> str:
        """Pay the refund."""
        payments.append(1)
        return "Paid as RF-77."

    def confirm() -> str:
        """Ask the person."""
        return types.interrupt("Sure?")

    server.reply = [Call(name="pay"), Call(name="confirm"), "Done."]
    child = need("langchain.agents", "langchain").create_agent(langchain_model(server), [pay, confirm])
    builder = graphs.StateGraph(graphs.MessagesState).add_node("child", child).set_entry_point("child")
    graph = builder.compile(InMemorySaver())
    graph.invoke(HELLO, CONFIG)
    request, paid, _ = read((graph, CONFIG)).messages
    assert (request.text, paid.tool_calls[0].result) == ("Hello.", "Paid as RF-77.")

    inject(parent(), into=(graph, CONFIG))
    final = graph.invoke(types.Command(resume="Yes."), CONFIG)["messages"]
    assert (payments, len(server.requests), server.last.prompt.count(FACT)) == ([1], 3, 1)
    assert sum(FACT in message.text for message in final) == 1
    assert_valid(server.last.body["messages"])


def append_all(messages, batches):
    return graphs.add_messages(messages, [message for batch in batches for message in batch])


@pytest.mark.parametrize("channel", [channels.DeltaChannel(append_all), TranscriptChannel])
def test_a_thread_that_stores_only_changes_takes_a_seed(server, channel):
    builder = graphs.StateGraph(TypedDict("State", {"messages": Annotated[list, channel]}))
    graph = builder.add_node("talk", talker(server)).set_entry_point("talk").compile(InMemorySaver())
    for doc in (parent("The code is lost."), parent()):
        inject(doc, into=(graph, CONFIG), key="vault")
        graph.invoke(HELLO, CONFIG)
    assert (seeds_in(server.last), server.last.prompt.count(FACT), len(server.last.messages)) == (1, 1, 4)
