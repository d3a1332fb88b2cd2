"""A coding agent's hooks: export when it compacts, and give it a seed afterwards."""

import json
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from handoff.errors import InputError
from handoff.hosts.claude import find_subagent_log
from handoff.hosts.gemini import has_compression
from handoff.hosts.opencode import Opencode
from handoff.integrations.hook_job import HookFiles, HookJob, ModelAndPins
from handoff.integrations.hook_seed import fit_context, obtain_document
from handoff.integrations.session_files import folder_for

_GEMINI_EVENTS = ("PreCompress", "AfterAgent", "BeforeAgent")


class HookEvent(BaseModel):
    """What the hosts send."""

    hook_event_name: str
    session_id: str
    transcript_path: Path | None = None
    cwd: Path | None = None
    source: str | None = None
    trigger: str | None = None
    agent_id: str | None = None  # A subagent's event carries its parent's session_id.
    host: Literal["opencode"] | None = None  # Set by our plugin. Other hosts are told by their events.

    @property
    def host_name(self) -> str:
        if self.hook_event_name in _GEMINI_EVENTS:
            return "gemini"
        is_rollout = self.transcript_path and self.transcript_path.name.startswith("rollout-")
        return self.host or ("codex" if is_rollout else "claude")

    def find_log(self) -> Path | None:
        log = Opencode().database_path() if self.host else self.transcript_path
        if log and self.agent_id and self.agent_id not in log.name:  # Claude Code names the parent's log.
            return find_subagent_log(log, self.agent_id)
        return log


def parse_event(data: bytes) -> HookEvent:
    try:
        event = HookEvent.model_validate_json(data.removeprefix(b"\xef\xbb\xbf"))
    except ValidationError:
        raise InputError("Standard input is not a hook event. Let a coding agent run this.") from None
    log = event.transcript_path
    return event.model_copy(update={"transcript_path": log and log.expanduser().absolute()})


def answer_event(event: HookEvent, options: ModelAndPins, budget: int, wait: float) -> str:
    """What the host should read, which is nothing but at the first event after a compaction."""
    files = HookFiles(folder_for(event.session_id + (f" {event.agent_id}" if event.agent_id else "")))
    name, log = event.hook_event_name, event.find_log()
    is_turn_event = name in ("AfterAgent", "BeforeAgent")
    is_compressed = bool(is_turn_event and log and has_compression(log, files.seeded_size(log)))
    is_about_to_compact = name == "PreCompact" or (name, event.trigger) == ("PreCompress", "manual")

    if is_about_to_compact or (name == "AfterAgent" and is_compressed):
        files.start(HookJob.as_of_now(event.host_name, event.session_id, log, event.cwd, options))
    elif (name, event.source) == ("SessionStart", "compact") or (name == "BeforeAgent" and is_compressed):
        return _give_seed(event, files, options, budget, wait)
    return ""


def _give_seed(event: HookEvent, files: HookFiles, options: ModelAndPins, budget: int, wait: float) -> str:
    job = files.latest_job()
    log = event.find_log() or (job.log if job else None)
    if log is None:
        return ""
    no_model = ModelAndPins(model="none", pins=options.pins or (job.options.pins if job else ()))
    now = HookJob.as_of_now(event.host_name, event.session_id, log, event.cwd, no_model)
    # An export from before the last seed belongs to an earlier compaction, and lacks all that came since.
    if job is None or job.size <= files.seeded_size(log) < now.size:
        job = now

    def as_output(context: str) -> str:
        answer = {"hookEventName": event.hook_event_name, "additionalContext": context}
        return json.dumps({"hookSpecificOutput": answer}, ensure_ascii=False)

    output = fit_context(obtain_document(files, job, wait), budget, as_output)
    files.note_seed(now)
    return output
