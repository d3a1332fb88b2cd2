"""Codex rollout logs."""

import html
import re
from datetime import datetime
from typing import Any

from handoff.formats.base import Format
from handoff.formats.builder import Builder
from handoff.formats.codex_commands import CommandEnds
from handoff.formats.codex_files import find_rollout, read_bases, session_meta
from handoff.formats.content import block_text, blocks_of, joined, opens_with_seed, text_in_tag, text_of
from handoff.formats.data import Record, as_text, decode_json, items, obj, records, role_of, string, time_of
from handoff.formats.linked import read_subagents
from handoff.formats.openai_responses import read_item
from handoff.formats.prompts import read_prompt
from handoff.formats.tools import name_tools
from handoff.formats.zones import find_zone
from handoff.messages import TASK

_LINES = ("session_meta", "response_item", "event_msg", "turn_context", "compacted")
_BOOKKEEPING = (*_LINES, "world_state", "inter_agent_communication_metadata", "token_usage_record")
_HARNESS = re.compile(
    r"\s*(?:# AGENTS\.md instructions|Warning: apply_patch was|Warning: The maximum number of unified exec"
    r"|<(?:environment_context|(?!system_)\w{0,40}[_ ]?instructions|skill|collaboration_mode"
    r"|recommended_plugins|goal_context|codex_internal_context|hook_prompt)[ >])",
    re.IGNORECASE,
)
_GOALS = ("<goal_context", "<codex_internal_context", "Continue working toward the active thread goal")
_NOTICES = {
    "subagent_notification": "subagent",
    "turn_aborted": "interruption",
    "user_shell_command": "shell",
    "user_action": "command",
}
_IMAGE_FRAME = re.compile(r"</?image\b[^>]*>")
_IDE_REQUEST = "## My request for Codex:"
_SUMMARY = "Another language model started to solve this problem"
_SPAWNED = "You are the newly spawned agent"
_APPROVALS = ("Implement the plan.", "PLEASE IMPLEMENT THIS PLAN")


def detect(data: Any) -> bool:
    return any(
        (line.get("type") in _LINES and "payload" in line) or line.get("record_type") == "state"
        for line in records(data)
    )


def read(data: Any, out: Builder) -> None:
    lines = list(out.records(data))
    meta, rollout = session_meta(lines), _Rollout(out)
    # A subagent's base is its parent, which is being read already.
    for base in reversed([] if out.is_subagent else list(read_bases(meta, out))):
        rollout.read(base.kept)
        turns = len(rollout.turns)
        rollout.read(base.rewound)
        rollout.take_back(len(rollout.turns) - turns)
    rollout.is_spawned = bool(obj(meta, "source").get("subagent"))
    # A forked subagent's own file may open with a copy of its parent's turns.
    if rollout.is_spawned and sum(line.get("type") == "session_meta" for line in lines) == 1:
        rollout.speaker = TASK
    rollout.read(lines)
    rollout.commands.settle()
    read_subagents({id: find_rollout(id, out.path) for id in rollout.subagents}, read, out)
    out.id, git = string(meta, "id"), obj(meta, "git")
    out.locate(branch=string(git, "branch"), commit=string(git, "commit_hash"))


class _Rollout:
    """The reading of one session, which may take several files."""

    def __init__(self, out: Builder) -> None:
        self.out, self.commands = out, CommandEnds()
        self.turns: list[int] = []  # Where each of the user's turns starts.
        self.subagents: list[str] = []
        self.is_spawned, self.speaker = False, ""
        self._goal = self._plan = ""
        self._started = False

    def read(self, lines: list[Record]) -> None:
        out = self.out
        has_items = any(line.get("type") == "response_item" for line in lines)
        for line in lines:
            kind, payload, time = string(line, "type"), obj(line, "payload"), time_of(line)
            if kind == "response_item":
                self._read_item(payload, time)
                self._started = True
            elif kind == "compacted":
                if not self._started:  # Otherwise these repeat what the file has already shown.
                    for item in out.records(payload.get("replacement_history")):
                        self._read_item(item, None)
                out.notice("compaction summary", string(payload, "message"), time)
            elif kind == "event_msg":
                self._read_event(payload, time, has_items)
            elif kind in ("session_meta", "turn_context"):
                self._read_context(string(payload, "cwd"), string(payload, "timezone"))
            elif kind == "inter_agent_communication":
                out.notice("subagent", text_of(payload.get("content")), time)
            elif "payload" not in line and kind:  # Early versions wrote bare items.
                self._read_item(line, time)
            elif kind and kind not in _BOOKKEEPING:
                out.skip(kind)

    def take_back(self, count: int) -> None:
        if count > 0 and self.turns:
            self.out.rewind(self.turns[-count:][0])
            del self.turns[-count:]
            self._goal = self._plan = ""

    def _read_context(self, folder: str, zone: str) -> None:
        self.out.locate(folder)
        self.out.zone = (find_zone(zone) if zone else None) or self.out.zone

    def _read_event(self, event: Record, time: datetime | None, has_items: bool) -> None:
        kind = event.get("type")
        if kind == "thread_rolled_back" and isinstance(event.get("num_turns"), int):
            self.take_back(event["num_turns"])
        elif kind == "exec_command_end" or obj(event, "item").get("type") == "CommandExecution":
            self.commands.add_event(obj(event, "item") or event)
        elif kind == "thread_goal_updated":
            self._read_words([self._new_goal(string(obj(event, "goal"), "objective"))], time)
        elif not has_items and kind == "user_message":
            self._read_words([string(event, "message")], time)
        elif not has_items and kind == "agent_message":
            self.out.say("assistant", string(event, "message"), time=time)

    def _read_item(self, item: Record, time: datetime | None) -> None:
        if role_of(item) in ("user", "developer", "system"):
            texts = map(block_text, blocks_of(item.get("content")))
            self._read_words([self._own_words(text, role_of(item), time) for text in texts], time)
            return
        if role_of(item) == "assistant":
            self._plan = text_in_tag(text_of(item.get("content")), "proposed_plan") or self._plan
        call = read_item(item, self.out, time)
        if call and call.result is None:
            self.commands.add_call(call)
        elif call and call.name == "spawn_agent":
            self.subagents += filter(None, [string(obj(decode_json(call.result)), "agent_id")])
        elif call and call.name == "request_user_input":
            answers = obj(decode_json(call.result), "answers")
            for question in records(obj(call.arguments).get("questions")):
                for answer in items(obj(answers, string(question, "id")).get("answers")):
                    self.out.say(
                        "user", f"{as_text(answer)} (asked: {string(question, 'question')})", time=time
                    )
        if self.is_spawned and _SPAWNED in as_text(item.get("output"))[:200]:
            self.speaker = TASK

    def _own_words(self, text: str, role: str, time: datetime | None) -> str:
        """What the person said in a block. Whatever else it is goes into the history as that."""
        tag = next((tag for tag in _NOTICES if text.lstrip().startswith(f"<{tag}>")), None)
        if role != "user" and opens_with_seed(text):
            self.out.notice("hook", text, time)
        elif tag:
            self.out.notice(_NOTICES[tag], _unpack_report(text_in_tag(text, tag) or text), time)
        elif text.startswith(_SUMMARY):
            self.out.notice("compaction summary", text, time)
        elif role != "user" or _HARNESS.match(text):
            self._read_context(text_in_tag(text, "cwd"), text_in_tag(text, "timezone"))
            self.out.say("system", text, time=time)
            if text.lstrip().startswith(_GOALS):
                return self._new_goal(
                    html.unescape(text_in_tag(text, "objective") or text_in_tag(text, "untrusted_objective"))
                )
        elif text.lstrip().startswith("# Context from my IDE setup") and _IDE_REQUEST in text:
            return text.partition(_IDE_REQUEST)[2].strip()
        elif not _IMAGE_FRAME.fullmatch(text):
            return text
        return ""

    def _new_goal(self, goal: str) -> str:
        """Every turn of a run repeats its goal, which the user set once."""
        if goal.strip() in ("", self._goal):
            return ""
        self._goal = goal.strip()
        return self._goal

    def _read_words(self, texts: list[str], time: datetime | None) -> None:
        if not joined(texts):
            return
        self.turns.append(self.out.place)
        if self._plan and joined(texts).startswith(_APPROVALS):
            self.out.answer(self.out.call("proposed_plan", {"plan": self._plan}, time=time), "Approved.")
        self._plan = ""
        read_prompt(texts, self.out, time, self.speaker)


def _unpack_report(text: str) -> str:
    """A subagent's words, out of the JSON that they come in."""
    report = string(obj(decode_json(text), "status"), "completed")
    return f"Finished:\n{report}" if report else text


TOOLS = name_tools(
    edits="apply_patch",
    runs="shell shell_command local_shell exec exec_command container.exec",
    plans="update_plan proposed_plan",
    looks="write_stdin wait wait_agent close_agent tool_search view_image list_dir grep_files "
    "spawn_agent send_input followup_task resume_agent list_agents request_user_input sleep",
)
FORMAT = Format(
    "codex",
    detect,
    read,
    instead="Set up `handoff hook` in Codex, or paste the output of `handoff seed DOC`.",
    tools=TOOLS,
    keys="timestamp type payload",
)
