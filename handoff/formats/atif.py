"""Trajectories in the Agent Trajectory Interchange Format."""

from typing import Any

from handoff.formats.base import Format
from handoff.formats.builder import Builder
from handoff.formats.chat import read_calls
from handoff.formats.content import joined, text_of
from handoff.formats.data import Record, obj, records, string, time_of
from handoff.formats.tasks import read_task
from handoff.formats.tools import name_tools
from handoff.formats.typed_calls import read_typed_calls

_BETWEEN_AGENTS = ("You are picking up work from a previous AI agent", "Here are the answers the other agent")


def detect(data: Any) -> bool:
    return string(obj(data), "schema_version").startswith("ATIF")


def read(data: Any, out: Builder) -> None:
    asked = started = False
    out.id = string(obj(data), "session_id")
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
    if obj(data).get("continued_trajectory_ref"):
        out.warn("The run goes on in another file (continued_trajectory_ref), which was not read.")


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
FORMAT = Format("atif", detect, read, tools=TOOLS)
