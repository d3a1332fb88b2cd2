"""``handoff export``."""

import json
import time
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from handoff import api
from handoff.api.exporting import ExportOptions, as_handoff
from handoff.cli import options
from handoff.cli.output import (
    STANDARD_OUTPUT,
    collect_warnings,
    dollars,
    print_seed,
    progress_bar,
    result,
    say,
)
from handoff.cli.stored import known_agent, open_store
from handoff.errors import InputError
from handoff.files import check_writable
from handoff.seed.amend import amend_document, checked_texts
from handoff.seed.compose import check_request
from handoff.settings import seed_budget
from handoff.text import counted

if TYPE_CHECKING:
    from handoff.models.client import Client


def export(
    file: Annotated[
        str | None, Argument(metavar="[FILE]", help="A history in any known format; - is standard input.")
    ] = None,
    output: Annotated[
        str | None,
        Option(
            "--output", "-o", metavar="DOC", help="Also save the document; - prints it in the seed's place."
        ),
    ] = None,
    as_json: options.SeedJson = False,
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
    timezone: Annotated[
        str | None, Option(metavar="ZONE", help="Date the messages by this clock, such as Europe/Oslo.")
    ] = None,
    since_seed: Annotated[
        bool,
        Option("--since-seed", help="Report only what followed the seed that the agent was started with."),
    ] = False,
    name: Annotated[
        str | None, Option(help="What seeds call this agent.  [default: the file's name]")
    ] = None,
    focus: Annotated[str | None, Option(help="What the summaries should give most room to.")] = None,
    templates: options.Templates = None,
    episode_tokens: Annotated[int | None, Option(help="The size of an episode.  [default: by model]")] = None,
    summary_only: Annotated[
        bool, Option("--summary-only", help="Keep only the last messages, rules and ids.")
    ] = False,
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
    if as_json and output == STANDARD_OUTPUT:
        raise InputError("--json and -o - would both print to stdout. Give -o a file, or leave one out.")
    saved = Path(output) if output and output != STANDARD_OUTPUT else None
    if saved:
        check_writable(saved, "document", keep=file)
    settings = ExportOptions(
        model=model,
        api_base=api_base,
        context_window=context_window,
        concurrency=concurrency,
        max_cost=max_cost,
        timeout=timeout,
        format=format,
        conversation=conversation,
        timezone=timezone,
        since_seed=since_seed,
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
        _print_estimate(api.estimate(file, budget=budget, **settings), as_json)
        return
    with collect_warnings() as warned:
        with progress_bar() as settings["progress"]:
            doc = (
                api.export(file, budget=budget, **settings)
                if agent is None
                else _export_stored_agent(db, agent, audience, settings, budget)
            )
        if saved:
            doc._remember_path(saved)
        seed = doc.seed(budget, task, key=key, include_system=include_system)
        if saved:  # Only now, as a failed run leaves files as they were. Its replies are in the cache.
            doc.save(saved)
    client = _find_client(settings, db, is_stored=agent is not None)
    if output == STANDARD_OUTPUT:
        result(doc.to_json())
    else:
        print_seed(seed, as_json, [*doc.warnings, *warned], None if client.name == "none" else doc.usage)
    say(_closing_line(doc, client, seed.tokens, time.monotonic() - started))


def _print_estimate(plan: api.Estimate, as_json: bool) -> None:
    if as_json:
        result(json.dumps(asdict(plan)))
    else:
        result(
            f"Estimate for {plan.model}: {counted(plan.calls, 'call')}, {plan.input_tokens:,} tokens in, "
            f"about {plan.output_tokens:,} out, {dollars(plan.cost)}"
        )


def _find_client(settings: ExportOptions, db: str | None, is_stored: bool) -> "Client":
    """The model that the export used, to say where the history went. Making a client sends nothing."""
    model, api_base = settings["model"], settings["api_base"]
    if not is_stored:
        from handoff.models.client import Client

        return Client(model, api_base=api_base, context_window=settings["context_window"])
    from handoff.memory.consolidate.model_choice import choose

    with open_store(db) as store:
        return choose(store._access, model, api_base, settings["context_window"]).client


def _export_stored_agent(
    db: str | None, name: str, audience: list[str] | None, settings: ExportOptions, budget: int
) -> api.Handoff:
    from handoff.api.agent import ConsolidateOptions

    given: dict[str, Any] = {key: value for key, value in settings.items() if value is not None}
    given["budget"] = budget
    for key in ("timeout", "format", "conversation", "name", "timezone", "since_seed"):
        if given.get(key, False) is not False:
            raise InputError(f"--{key.replace('_', '-')} is for a FILE. Leave it out with --agent.")
    if not settings["cache"] or settings["retry_degraded"]:
        raise InputError("A store keeps its summaries. To write them again, use: handoff nightly --rebuild")
    pins = checked_texts(settings["pins"], "a pin")
    with known_agent(db, name) as agent:
        done = agent.consolidate(
            **{key: given[key] for key in ConsolidateOptions.__annotations__ if key in given}
        )
        document = agent.export(audience=audience)._document
    return as_handoff(amend_document(document, pins, ()).model_copy(update={"usage": done.usage}), settings)


def _closing_line(doc: api.Handoff, client: "Client", seed_tokens: int, seconds: float) -> str:
    from handoff.report.account import doubted_sentences

    usage, doubted = doc.usage, len(doubted_sentences(doc._document))
    checked = f" The check dropped or mended {counted(doubted, 'sentence')}." if doubted else ""
    checked += f" Masked {counted(usage.masked, 'secret')}." if usage.masked else ""
    model = f"{client.name} at {client.address}" if client.address else client.name
    return (
        f"Model {model}: {counted(usage.calls, 'call')} ({usage.cached:,} cached), "
        f"{usage.input_tokens:,} tokens in, {usage.output_tokens:,} out, {dollars(usage.cost)}, "
        f"{seconds:.1f} s. Seed: {seed_tokens:,} tokens.{checked}"
    )
