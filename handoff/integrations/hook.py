"""Claude Code's and Codex's hooks: export at PreCompact, and answer the SessionStart that follows."""

import json
import time
from pathlib import Path

from pydantic import BaseModel, ValidationError

from handoff.api import Handoff, load
from handoff.errors import InputError
from handoff.hosts.reading import HOOK_KEY
from handoff.integrations.hook_job import Job, Options, Session

OUTPUT_BYTES = 10_000
"""Claude Code takes 10,000 characters, and Codex 2,500 tokens, which it counts as four bytes each."""

MOST_TOKENS = 2400
_POLL_SECONDS = 0.05


class Event(BaseModel):
    """What both hosts send."""

    hook_event_name: str
    session_id: str
    transcript_path: Path | None = None
    source: str | None = None


def parse(data: bytes) -> Event:
    try:
        event = Event.model_validate_json(data.removeprefix(b"\xef\xbb\xbf"))
    except ValidationError:
        raise InputError("Standard input is not a hook event. Let Claude Code or Codex run this.") from None
    log = event.transcript_path
    return event.model_copy(update={"transcript_path": log and log.expanduser().absolute()})


def respond(event: Event, options: Options, budget: int, wait: float) -> str:
    """What the host should read, which is nothing but at a start that follows a compaction."""
    session = Session.of(event.session_id)
    if event.hook_event_name == "PreCompact":
        if event.transcript_path is None:
            raise InputError("The host keeps no log of this session, so there is nothing to export.")
        session.start(Job.of(event.transcript_path, options))
    elif event.hook_event_name == "SessionStart" and event.source == "compact":
        job = session.job() or (Job.of(event.transcript_path, options) if event.transcript_path else None)
        if job:
            return _output(*_document(session, job, wait), min(budget, MOST_TOKENS))
    return ""


def _document(session: Session, job: Job, wait: float) -> tuple[Handoff, Path]:
    deadline = time.monotonic() + wait
    while session.is_running(job) and time.monotonic() < deadline:
        time.sleep(_POLL_SECONDS)
    if session.has_exported(job):
        return load(session.document), session.document
    return session.draft(job)


def _output(doc: Handoff, path: Path, budget: int) -> str:
    """Past its cap, a host shows the model only a preview. So cut the seed again until it fits."""
    while True:
        seed = doc.seed(budget, key=HOOK_KEY)
        context = {"hookEventName": "SessionStart", "additionalContext": f"{seed}\n\nDOC is {path}"}
        output = json.dumps({"hookSpecificOutput": context}, ensure_ascii=False)
        size = len(output.encode(errors="replace")) + 1
        if size <= OUTPUT_BYTES:
            return output
        budget = seed.tokens * OUTPUT_BYTES // size * 49 // 50
