"""``handoff export``."""

import time
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from handoff import api
from handoff.api.exporting import ExportOptions, checked_pins
from handoff.cli import options
from handoff.cli.output import dollars, progress_bar, result, say
from handoff.cli.stored import known_agent
from handoff.errors import InputError
from handoff.files import check_writable
from handoff.seed.compose import check_request
from handoff.settings import seed_budget
from handoff.text import counted


def export(
    file: Annotated[
        str | None, Argument(metavar="[FILE]", help="A history in any known format; - is standard input.")
    ] = None,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="DOC", help="Also save the document.")
    ] = None,
    pin: Annotated[
        list[str] | None, Option(help="Text that every seed carries byte for byte. Repeatable.")
    ] = None,
    budget: options.Budget = None,
    task: options.Task = None,
    key: options.Key = None,
    include_system: options.IncludeSystem = False,
    model: options.Model = None,
    api_base: options.ApiBase = None,
    context_window: options.ContextWindow = None,
    concurrency: options.Concurrency = None,
    format: options.Format = None,
    conversation: options.Conversation = None,
    name: Annotated[
        str | None, Option(help="What seeds call this agent.  [default: the file's name]")
    ] = None,
    focus: Annotated[str | None, Option(help="What the summaries should give most room to.")] = None,
    templates: options.Templates = None,
    episode_tokens: Annotated[int | None, Option(help="The size of an episode.  [default: by model]")] = None,
    summary_only: Annotated[bool, Option("--summary-only", help="Keep no messages but the tail.")] = False,
    no_cache: Annotated[bool, Option("--no-cache", help="Neither read nor write the reply cache.")] = False,
    retry_degraded: Annotated[
        bool, Option("--retry-degraded", help="Ask again where the model failed.")
    ] = False,
    timeout: Annotated[
        float | None, Option(help="Seconds after which unfinished summaries become extracts.")
    ] = None,
    max_cost: options.MaxCost = None,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Estimate calls, tokens and cost; call no model.")
    ] = False,
    agent: Annotated[
        str | None, Option(help="Consolidate and export this stored agent, in place of a FILE.")
    ] = None,
    audience: options.Audience = None,
    db: options.Db = None,
) -> None:
    """Summarize a history and print a seed for the next agent."""
    started, budget = time.monotonic(), seed_budget(budget)
    if (file is None) == (agent is None):
        raise InputError("Give either a FILE or --agent, as in: handoff export history.json")
    if audience and agent is None:
        raise InputError("--for chooses among a stored agent's conversations. Add --agent, or leave it out.")
    check_request(budget, task, key, pin or ())
    if output:
        check_writable(output, keep=file)
    settings = ExportOptions(
        model=model,
        api_base=api_base,
        context_window=context_window,
        concurrency=concurrency,
        max_cost=max_cost,
        timeout=timeout,
        format=format,
        conversation=conversation,
        name=name,
        pins=pin or (),
        focus=focus,
        templates=templates,
        episode_tokens=episode_tokens,
        summary_only=summary_only,
        cache=not no_cache,
        retry_degraded=retry_degraded,
    )
    if dry_run and agent is not None:
        raise InputError("--dry-run takes a FILE. For stored agents, use: handoff nightly --dry-run")
    if dry_run:
        plan = api.estimate(file, **settings)
        result(
            f"Estimate for {plan.model}: {counted(plan.calls, 'call')}, {plan.input_tokens:,} tokens in, "
            f"about {plan.output_tokens:,} out, {dollars(plan.cost)}"
        )
        return
    with progress_bar() as settings["progress"]:
        doc = (
            api.export(file, **settings)
            if agent is None
            else _of_stored(db, agent, audience, settings, output)
        )
    seed = doc.seed(budget, task, key=key, include_system=include_system)
    if output:  # Only now, as a failed run leaves files as they were. Its replies are in the cache.
        doc.save(output)
    result(seed.text)
    say(_closing_line(doc, seed.tokens, time.monotonic() - started))


def _of_stored(
    db: str | None, name: str, audience: list[str] | None, settings: ExportOptions, output: Path | None
) -> api.Handoff:
    from handoff.api.agent import ConsolidateOptions

    given: dict[str, Any] = {key: value for key, value in settings.items() if value is not None}
    for key in ("timeout", "format", "conversation", "name"):
        if key in given:
            raise InputError(f"--{key} is for a FILE. Leave it out with --agent.")
    if not settings["cache"] or settings["retry_degraded"]:
        raise InputError("A store keeps its summaries. To write them again, use: handoff nightly --rebuild")
    pins = checked_pins(settings["pins"])
    with known_agent(db, name) as agent:
        if output and (path := agent._stream.access.database.path):
            check_writable(output, keep=str(path))
        done = agent.consolidate(
            **{key: given[key] for key in ConsolidateOptions.__annotations__ if key in given}
        )
        document = agent.export(audience=audience)._document
    changes: dict[str, object] = {"pins": tuple(dict.fromkeys([*document.pins, *pins])), "usage": done.usage}
    changes |= {"messages": None} if settings["summary_only"] else {}
    return api.Handoff(document.model_copy(update=changes), settings["templates"])


def _closing_line(doc: api.Handoff, seed_tokens: int, seconds: float) -> str:
    usage, document = doc.usage, doc._document
    dropped = len(document.sources[0].brief_dropped) + sum(len(node.dropped) for node in document.nodes)
    checked = f" The check dropped {counted(dropped, 'sentence')}." if dropped else ""
    return (
        f"{counted(usage.calls, 'call')} ({usage.cached:,} cached), {usage.input_tokens:,} tokens in, "
        f"{usage.output_tokens:,} out, {dollars(usage.cost)}, {seconds:.1f} s. "
        f"Seed: {seed_tokens:,} tokens.{checked}"
    )
