"""Trajectories in the Agent Trajectory Interchange Format."""

from pathlib import PurePath
from typing import Any

from handoff.formats.base import Format
from handoff.formats.builder import Builder
from handoff.formats.chat import read_calls
from handoff.formats.content import joined, text_of
from handoff.formats.data import Record, obj, records, string, time_of
from handoff.formats.linked import load_linked
from handoff.formats.tasks import read_task
from handoff.formats.tools import name_tools
from handoff.formats.typed_calls import read_typed_calls

_BETWEEN_AGENTS = ("You are picking up work from a previous AI agent", "Here are the answers the other agent")


def detect(data: Any) -> bool:
    return string(obj(data), "schema_version").startswith("ATIF")


def read(data: Any, out: Builder) -> None:
    asked = started = False
    out.id = out.id or string(obj(data), "trajectory_id")  # A session_id is shared by a run's agents.
    for step in out.records(obj(data).get("steps")):
        source, text, time = string(step, "source").lower(), text_of(step.get("message")), time_of(step)
        if source == "agent":
            draft, started = out.say("assistant", text, time=time), True
            read_calls(step, out, draft)
            shown = [text_of(one.get("content")) for one in records(obj(step, "observation").get("results"))]
            if shown and read_typed_calls(draft, joined(shown), out):
                continue
        elif source == "user" and asked and text.startswith(_BETWEEN_AGENTS):
            out.notice("compaction summary", text, time)
        elif source == "user":
            read_task(text, out, time)
            asked = True
        elif source == "system":
            out.say("system", text, "harness" if started else None, time)
        else:
            out.skip(source)
        _read_observation(step, out)
    if name := string(obj(data), "continued_trajectory_ref"):
        _read_continuation(PurePath(name).name, out)


def _read_continuation(name: str, out: Builder) -> None:
    """It is looked for only beside the file, and opens with copies of steps that were read already."""
    path = out.path.parent / name if out.path and name.isprintable() and len(name) < 200 else None
    if path in out.files_read:
        return
    out.files_read |= {path} if path else set()
    later = obj(load_linked(path, f"the rest of the run, in {name}", out))
    steps = [step for step in records(later.get("steps")) if not step.get("is_copied_context")]
    read(later | {"steps": steps}, out)


def _read_observation(step: Record, out: Builder) -> None:
    results = records(obj(step, "observation").get("results"))
    if len(results) == 1 and not results[0].get("source_call_id"):
        for _ in records(step.get("tool_calls"))[1:]:  # One screen answers a whole batch of commands.
            out.result("")
    for result in results:
        text = text_of(result.get("content"))
        if step.get("tool_calls"):
            out.result(text, result.get("source_call_id"))
        elif text.strip():
            out.notice("observation", f"[output]\n{text}", time_of(step))


TOOLS = name_tools(runs="bash_command")
FORMAT = Format("atif", detect, read, tools=TOOLS, keys="schema_version steps source")
