"""``handoff nightly``. The store is imported on use, to keep the other commands quick to start."""

import json
import sys
import time
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Option

from handoff.cli import options, worker
from handoff.cli.output import dollars, progress_bar, result, say
from handoff.errors import InputError
from handoff.settings import DEFAULT_BUDGET
from handoff.text import counted

if TYPE_CHECKING:
    from handoff.api.nightly import NightlyOptions
    from handoff.jobs.report import Report
    from handoff.jobs.run import Run

_WARNINGS_SHOWN = 20


def nightly(
    paths: Annotated[
        list[str] | None,
        Argument(metavar="[PATH]...", help="Transcripts, folders of them, or refs such as claude:last."),
    ] = None,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="Write each changed agent's Handoff here.")
    ] = None,
    agent_from: Annotated[
        Literal["file", "dir"], Option(help="Whether a file or a folder is one agent.")
    ] = "file",
    participants: Annotated[
        list[str] | None,
        Option(
            "--with", metavar="PERSON", help="Who is in each file's conversation: an id, {folder} or {stem}."
        ),
    ] = None,
    exclude: Annotated[
        list[str] | None,
        Option(metavar="GLOB", help="Pass over the files and folders that match. Repeatable."),
    ] = None,
    format: options.Format = None,
    timezone: options.Timezone = None,
    db: options.Db = None,
    model: Annotated[
        str | None,
        Option(help="A litellm model, local/NAME or none.  [default: the store's last, or embedded]"),
    ] = None,
    api_base: options.ApiBase = None,
    context_window: options.ContextWindow = None,
    concurrency: options.Concurrency = None,
    rpm: Annotated[int | None, Option(help="The most requests a minute.")] = None,
    tpm: Annotated[int | None, Option(help="The most tokens a minute.")] = None,
    max_cost: options.MaxCost = None,
    focus: Annotated[str | None, Option(help="What the summaries should give most room to.")] = None,
    templates: options.Templates = None,
    episode_tokens: Annotated[int | None, Option(help="The size of an episode.  [default: by model]")] = None,
    budget: Annotated[
        int | None,
        Option(min=1, help=f"The size of seed that briefs are written for.  [default: {DEFAULT_BUDGET}]"),
    ] = None,
    rebuild: Annotated[
        bool, Option("--rebuild", help="Also redo what another model or template wrote.")
    ] = False,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Estimate calls, tokens and cost; store nothing.")
    ] = False,
    as_json: options.Json = False,
    temporal: worker.Temporal = None,
    schedule: worker.Schedule = None,
    task_queue: worker.TaskQueue = None,
) -> None:
    """Store new transcripts, and summarize what is new for every agent."""
    from handoff.api.nightly import NightlyOptions, make_plan

    started, code = time.monotonic(), 0
    paths = paths or []
    settings = NightlyOptions(
        db=db,
        agent_from=agent_from,
        participants=participants,
        exclude=exclude,
        format=format,
        timezone=timezone,
        out=out,
        budget=budget,
        rebuild=rebuild,
        dry_run=dry_run,
        model=model,
        api_base=api_base,
        context_window=context_window,
        concurrency=concurrency,
        max_cost=max_cost,
        rpm=rpm,
        tpm=tpm,
        focus=focus,
        templates=templates,
        episode_tokens=episode_tokens,
    )
    if temporal is None:
        worker.refuse_without_temporal(schedule, task_queue)
    elif schedule is not None:
        if dry_run:
            raise InputError("A schedule cannot be a dry run. Leave out --schedule to get the estimate.")
        worker.create_schedule(temporal, schedule, task_queue, db, make_plan(paths, settings), as_json)
        return
    with progress_bar() as progress:
        if temporal is None or dry_run:
            report, code = _run_here(paths, settings | {"progress": progress})
        else:
            report = worker.submit_run(temporal, task_queue, db, make_plan(paths, settings), progress)
    _print_report(report, as_json, time.monotonic() - started)
    if code or not report.ok:
        sys.exit(code or 1)


def _run_here(paths: list[str], settings: "NightlyOptions") -> tuple["Report", int]:
    """The report, and the exit code that a signal calls for. A signal drops the calls in flight."""
    import signal

    from handoff.api.nightly import run_nightly
    from handoff.jobs.signals import until_a_signal

    runs: list[Run] = []
    ending = until_a_signal(run_nightly(paths, settings, runs.append))
    if not isinstance(ending, signal.Signals):
        return ending, 0
    if not runs:
        sys.exit(128 + ending)
    return runs[0].report(f"Stopped by {ending.name}. The next run goes on from here."), 128 + ending


def _print_report(report: "Report", as_json: bool, seconds: float) -> None:
    warnings = [f"{one.name}: {warning}" for one in report.agents for warning in one.warnings]
    for warning in warnings[:_WARNINGS_SHOWN]:
        say(f"Warning: {warning}")
    if len(warnings) > _WARNINGS_SHOWN:
        say(f"And {counted(len(warnings) - _WARNINGS_SHOWN, 'more warning')}, which --json lists.")
    for one in report.agents:
        if one.error:
            say(f"Failed: {one.name}: {one.error}")
    if report.stopped:
        say(f"Error: {report.stopped}")
    if as_json:
        result(json.dumps({"ok": report.ok, "seconds": round(seconds, 3)} | asdict(report), indent=2))
    else:
        result(_describe_totals(report, seconds))


def _describe_totals(report: "Report", seconds: float) -> str:
    totals = report.totals
    others = {"failed": totals.failed, "left waiting": totals.waiting, "held by another run": totals.skipped}
    rest = "".join(f", {count:,} {what}" for what, count in others.items() if count)
    agents, messages = counted(totals.updated, "agent"), counted(totals.summarized, "message")
    calls = f"{counted(totals.calls, 'call')}, {totals.input_tokens:,} tokens in"
    if report.dry_run:
        return (
            f"Estimate for {report.model}: {agents} to update{rest}, {messages}, {calls}, "
            f"about {totals.output_tokens:,} out, {dollars(totals.cost)}"
        )
    if not totals.calls:
        return f"{agents} updated{rest}. {messages} summarized with no model call, {seconds:.1f} s."
    return (
        f"{agents} updated{rest}. {messages} summarized in {calls}, {totals.output_tokens:,} out, "
        f"{dollars(totals.cost)}, {seconds:.1f} s."
    )
