"""The best seed that a hook can give in its time, and within its host's limit."""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from handoff.api import Handoff, load
from handoff.errors import BudgetError, HandoffError
from handoff.hosts.reading import HOOK_KEY
from handoff.integrations.hook_job import HookFiles, HookJob, export_history
from handoff.integrations.session_files import prepare_folder

OUTPUT_BYTES = 10_000
"""Claude Code takes 10,000 characters, and Codex 2,500 tokens, which it counts as four bytes each."""

MOST_TOKENS = 2400
_DRAFT_SECONDS = 10.0
_POLL_SECONDS = 0.05


@dataclass(frozen=True)
class SavedDocument:
    doc: Handoff
    path: Path
    caveat: str = ""


def obtain_document(files: HookFiles, job: HookJob, wait: float) -> SavedDocument:
    """The model's export, or else one made with no model: if time runs out, from the session's ends."""
    if job.is_long and files.latest_job() != job:
        files.start(job)
    _wait_until(lambda: not files.is_running(job), wait)
    if job.is_long:
        _wait_until(lambda: files.draft.exists() or not files.is_running(job), _DRAFT_SECONDS)

    for path, is_ready in ((files.document, files.has_exported(job)), (files.draft, job.is_long)):
        if is_ready:
            with suppress(HandoffError):
                return SavedDocument(load(path), path)

    doc = export_history(job.read(only_ends=job.is_long), job.options.without_model())
    prepare_folder(files.folder)
    path = files.folder / "ends.handoff.json" if job.is_long else files.draft
    doc.save(path)
    caveat = f"There was time to read only the start and the end of {job.log}.\n" if job.is_long else ""
    return SavedDocument(doc, path, caveat)


def _wait_until(is_done: Callable[[], bool], seconds: float) -> None:
    deadline = time.monotonic() + seconds
    while not is_done() and time.monotonic() < deadline:
        time.sleep(_POLL_SECONDS)


def fit_context(saved: SavedDocument, budget: int, as_output: Callable[[str], str]) -> str:
    try:
        return _shrink_to_fit(saved, min(budget, MOST_TOKENS), as_output)
    except BudgetError:
        if not saved.doc.pins:
            raise
    # A pin is never cut, so pins that cannot fit are pointed to.
    doc = Handoff(saved.doc._document.model_copy(update={"pins": ()}))
    caveat = "The user's pins are too long to show here. Read them now: handoff seed DOC --budget 50000\n"
    return fit_context(SavedDocument(doc, saved.path, saved.caveat + caveat), budget, as_output)


def _shrink_to_fit(saved: SavedDocument, budget: int, as_output: Callable[[str], str]) -> str:
    """Past its limit, a host shows the model only a preview. So cut the seed again until it fits."""
    while True:
        seed = saved.doc.seed(budget, key=HOOK_KEY)
        output = as_output(f"{seed}\n\n{saved.caveat}DOC is {saved.path}")
        size = len(output.encode(errors="replace")) + 1
        if size <= OUTPUT_BYTES:
            return output
        budget = seed.tokens * OUTPUT_BYTES // size * 49 // 50
