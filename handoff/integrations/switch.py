"""From a session's document to the prompt that starts the next coding agent."""

from collections.abc import Sequence
from contextlib import suppress

from handoff import tokens
from handoff.api import Handoff
from handoff.errors import BudgetError, InputError
from handoff.files import write_atomically
from handoff.hosts.base import Host
from handoff.hosts.launch import Launch, escape_mentions, plan_launch
from handoff.integrations.session_files import folder_for, prepare_folder
from handoff.wrapper import END, inline

_SHORT_BUDGET = 12_000  # A seed of this many tokens fits in one argument, as a rule.


def prepare_launch(
    host: Host,
    doc: Handoff,
    source: str,
    budget: int,
    task: str | None,
    arguments: Sequence[str],
    has_terminal: bool,
) -> Launch:
    """Save ``doc`` where the next agent can search it, and plan that agent's start."""
    folder = folder_for(f"continue {source}")
    prepare_folder(folder)
    doc.save(folder / "session.handoff.json")
    prompt = _write_prompt(host, doc, budget, task)
    if launch := plan_launch(host, prompt, arguments, has_terminal):
        return launch

    # Too long to hand over: the agent is told to read it, and meanwhile has a shorter seed if one fits.
    whole = folder / "seed.md"
    write_atomically(whole, doc.seed(budget, task).text)
    prompts = [f"Read all of {whole} first. It is the record of the work that you take over, and any task."]
    with suppress(BudgetError):
        note = f"a longer form of this record did not fit in a prompt. Read all of {whole} first."
        prompts.insert(0, _write_prompt(host, doc, min(budget, _SHORT_BUDGET), task, note))
    for prompt in prompts:
        if launch := plan_launch(host, prompt, arguments, has_terminal):
            return launch
    raise InputError(f"The arguments for {host.name} are too long. Shorten them.")


def _write_prompt(host: Host, doc: Handoff, budget: int, task: str | None, note: str = "") -> str:
    """A seed that, with its note and its escapes, is still within ``budget``."""
    room = budget
    while True:
        seed = doc.seed(room, task)
        prompt = escape_mentions(host, _with_note(seed.text, task, note) if note else seed.text, task)
        excess = tokens.count(prompt) - budget
        if excess <= 0:
            return prompt
        room = seed.tokens - excess


def _with_note(seed: str, task: str | None, note: str) -> str:
    """Inside the wrapper, the note does not read as the user's words at the next handoff."""
    end = seed.removesuffix(task or "").rindex(f"\n{END}")
    return f"{seed[:end]}\nLeft out: {inline(note)}{seed[end:]}"
