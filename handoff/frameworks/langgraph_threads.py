"""Reading and rewriting the messages of a LangGraph thread, with no node, edge or reducer run."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from handoff.errors import InputError
from handoff.loop import on_callers_loop
from handoff.models.threads import in_thread

Rewrite = Callable[[list[Any], Any, bool], list[Any]]
"""Makes new messages from the old ones, their channel and whether the thread is paused."""


@dataclass(frozen=True)
class _Level:
    """The thread's graph, or a subgraph in which it is paused."""

    graph: Any
    state: Any

    @property
    def channel(self) -> Any:
        return self.graph.channels.get("messages")

    @property
    def messages(self) -> list[Any]:
        return list(self.state.values.get("messages") or [])


async def _call_either_way(holder: Any, method: str, *arguments: Any, **keywords: Any) -> Any:
    """Some checkpointers are only async, and some only sync."""
    try:
        return await on_callers_loop(getattr(holder, f"a{method}")(*arguments, **keywords))
    except NotImplementedError:
        return await in_thread(lambda: getattr(holder, method)(*arguments, **keywords))


def _walk_levels(graph: Any, state: Any) -> Iterator[_Level]:
    yield _Level(graph, state)
    for task in state.tasks:
        if task.name in state.next and getattr(task.state, "created_at", None):
            yield from _walk_levels(dict(graph.get_subgraphs())[task.name], task.state)


async def read_messages(graph: Any, config: Any) -> list[Any]:
    """The thread's messages, and those that a paused subgraph has yet to hand back."""
    return messages_of_snapshot(await _call_either_way(graph, "get_state", config, subgraphs=True))


def messages_of_snapshot(state: Any) -> list[Any]:
    own = list(state.values.get("messages") or []) if isinstance(state.values, dict) else []
    messages = list(own)
    for task in state.tasks:
        if task.name in state.next and hasattr(task.state, "values") and not isinstance(task.state, dict):
            unmatched = list(own)  # A subgraph usually starts from its parent's messages.
            for message in messages_of_snapshot(task.state):
                if message in unmatched:
                    unmatched.remove(message)
                else:
                    messages.append(message)
    return messages


async def rewrite_messages(graph: Any, config: Any, rewrite: Rewrite) -> None:
    state = await _call_either_way(graph, "get_state", config, subgraphs=True)
    saver = graph.checkpointer
    if not hasattr(saver, "get_tuple"):
        raise InputError("This graph's threads are kept elsewhere. Send str(doc.seed()) as its next message.")
    levels = list(_walk_levels(graph, state))
    if state.next and not any([await _is_paused(saver, level) for level in levels]):
        raise InputError(
            "The thread is in the middle of a run, which would write over the seed. Inject when it has "
            "ended. If it was cut short, resume it first, or send str(doc.seed()) with its next input."
        )
    saved = await _call_either_way(saver, "get_tuple", config)
    if len(levels) == 1 and not (saved and saved.pending_writes):
        await _write_new_checkpoint(levels[0], config, rewrite)
        return
    # Interrupts, finished nodes and subgraphs are filed under the checkpoint's id. A new one would lose them.
    changes = [await _changed_checkpoint(saver, level, rewrite) for level in levels if level.channel]
    for change in reversed(changes):  # The innermost makes the next request.
        await _call_either_way(saver, "put", *change)


async def _is_paused(saver: Any, level: _Level) -> bool:
    """Whether work that is left has a reason to wait. No checkpoint says outright that a run is under way."""
    graph, state = level.graph, level.state
    if state.metadata.get("source") == "update" or any(task.error or task.interrupts for task in state.tasks):
        return True
    if _names_any(graph.interrupt_before_nodes, state.next):
        return True
    if not (graph.interrupt_after_nodes and state.parent_config):
        return False
    now, before = [
        await _call_either_way(saver, "get_tuple", config) for config in (state.config, state.parent_config)
    ]
    seen, seen_before = now.checkpoint["versions_seen"], before.checkpoint["versions_seen"] if before else {}
    just_ran = [node for node in seen if seen[node] != seen_before.get(node)]
    return _names_any(graph.interrupt_after_nodes, just_ran)


def _names_any(chosen: Any, nodes: Sequence[str]) -> bool:
    return any(chosen == "*" or node in chosen for node in nodes)


async def _write_new_checkpoint(level: _Level, config: Any, rewrite: Rewrite) -> None:
    from langgraph.channels import LastValue
    from langgraph.types import Overwrite

    messages = rewrite(level.messages, level.channel, bool(level.state.next))
    if messages == level.messages:
        return
    update = {"messages": messages if isinstance(level.channel, LastValue) else Overwrite(messages)}
    # Written as raw input, it passes no input schema and triggers nothing.
    writer = level.graph.copy({"input_channels": ["messages"], "auto_validate": False})
    await _call_either_way(writer, "update_state", config, update, "__input__")


async def _changed_checkpoint(saver: Any, level: _Level, rewrite: Rewrite) -> tuple[Any, ...]:
    """The arguments of the ``put`` that stores a paused checkpoint again, with other messages."""
    from langgraph.channels import BinaryOperatorAggregate, LastValue

    saved = await _call_either_way(saver, "get_tuple", level.state.config)
    will_be_overwritten = isinstance(level.channel, LastValue) and any(
        channel == "messages" for _, channel, _ in saved.pending_writes or ()
    )
    if will_be_overwritten or not isinstance(level.channel, LastValue | BinaryOperatorAggregate):
        raise InputError(
            "The thread is paused in the middle of a step, where this graph's messages cannot be changed "
            "safely. Resume it, and inject when the run has ended."
        )
    values, versions = saved.checkpoint["channel_values"], saved.checkpoint["channel_versions"]
    version = {"messages": saver.get_next_version(max(versions.values(), default=None), None)}
    messages = rewrite(list(values.get("messages") or []), level.channel, True)
    checkpoint = saved.checkpoint | {
        "channel_values": values | {"messages": messages},
        "channel_versions": versions | version,
    }
    parent = saved.parent_config or {"configurable": saved.config["configurable"] | {"checkpoint_id": None}}
    return parent, checkpoint, saved.metadata, version
