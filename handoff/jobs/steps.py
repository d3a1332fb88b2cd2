"""The steps of a run: begin, refresh each agent, and finish. One machine and Temporal both call these."""

import asyncio
from collections.abc import Callable
from dataclasses import replace

from handoff.errors import CostLimitError, HandoffError, MissingExtraError, ModelError
from handoff.jobs import failed_last, files, out
from handoff.jobs.plan import Plan
from handoff.jobs.report import Outcome, Report, failed_outcome
from handoff.memory.consolidate.embedding import embed_new
from handoff.memory.consolidate.job import BusyError, consolidate
from handoff.memory.consolidate.model_choice import Choice
from handoff.memory.log.stream import Access, Stream
from handoff.models.client import Client
from handoff.models.embedder import Embedder
from handoff.summary.writer import Writer
from handoff.templates import Templates


def begin_run(access: Access, plan: Plan, client: Client, templates: Templates) -> None:
    """Raise now for a bad template, episode size or folder, which would otherwise fail every agent."""
    Writer(plan.options, client, templates, plan.budget)
    if plan.out:
        out.prepare_folder(access, plan.out)


def finish_run(access: Access, chosen: Choice, report: Report) -> None:
    """Clear out what was forgotten, and note for the next run the failed agents and the model."""
    out.remove_forgotten(access)
    failed_last.remember_failed(access, report)
    if report.totals.calls or report.ok:  # After an idle night too: the user may have changed models.
        chosen.remember()


async def refresh_agent(
    access: Access,
    name: str,
    plan: Plan,
    chosen: Choice,
    templates: Templates,
    embedder: Embedder | None = None,
    if_cancelled: Callable[[Outcome], None] | None = None,
) -> Outcome:
    """Summarize one agent, write its document and embed it. Any error becomes part of the outcome.

    ``chosen.client.failure`` is set by a fault that stops the whole run. If this is cancelled,
    ``if_cancelled`` is told what was spent until then.
    """
    stream, client = Stream(access, "agents", name), chosen.client.share()
    outcome = Outcome(name)

    def make_writer() -> Writer:
        if plan.timezone:
            with stream.write() as transaction:
                files.set_missing_timezone(transaction, plan.timezone)
        return Writer(plan.options, client, templates, plan.budget)

    def write_out() -> bool:
        if client.calls:
            chosen.remember()
        return plan.out is not None and out.write_document(stream, plan.out)

    try:
        writer = await asyncio.to_thread(make_writer)
        try:
            done = await consolidate(stream, writer, rebuild=plan.rebuild, wait=False)
        except ModelError as error:
            if writer.has_only_failed:
                client.judge_replies(error)
            raise
        client.judge_replies(None)
        outcome = Outcome(name, summarized=done.messages, warnings=done.warnings)
        if await asyncio.to_thread(write_out) or done.messages or client.calls:
            outcome = replace(outcome, status="updated")
        if embedder:  # Last, so that its failure holds back no summary and no --out.
            await _embed_or_stop(stream, embedder, client)
    except asyncio.CancelledError:
        if if_cancelled:
            if_cancelled(_with_usage(outcome.then(Outcome(name, "waiting")), client))
        raise
    except BusyError:
        outcome = Outcome(name, "skipped")
    except Exception as error:
        outcome = outcome.then(_outcome_of_error(name, error, client))
    return _with_usage(outcome, client)


async def _embed_or_stop(stream: Stream, embedder: Embedder, client: Client) -> None:
    try:
        await embed_new(stream, embedder)
    except HandoffError as error:
        if isinstance(error, MissingExtraError) or type(error) is ModelError:  # Such as a bad key.
            client.stop(error, everyone=True)
        raise


def _outcome_of_error(name: str, error: Exception, client: Client) -> Outcome:
    """It is "failed" if its own text may be the cause, and "waiting" after a fault of the whole run."""
    if isinstance(error, CostLimitError):
        return Outcome(name, "waiting")
    # By repr, as a refused key gives each call in flight an error of its own, in the same words.
    if repr(error) != repr(client.failure):
        return failed_outcome(name, error)
    return failed_outcome(name, client.fault) if client.fault else Outcome(name, "waiting")


def _with_usage(outcome: Outcome, client: Client) -> Outcome:
    return replace(
        outcome,
        calls=client.calls,
        input_tokens=client.input_tokens,
        output_tokens=client.output_tokens,
        cost=client.spent if client.calls else 0.0,
    )
