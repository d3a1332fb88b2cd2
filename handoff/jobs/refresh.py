"""Bringing one agent up to date. One machine and Temporal's workers both run this."""

import asyncio
from collections.abc import Callable
from dataclasses import replace

from handoff.errors import CostLimitError
from handoff.jobs import files, out
from handoff.jobs.plan import Plan
from handoff.jobs.report import Outcome, failure
from handoff.memory.choice import Choice
from handoff.memory.consolidate import BusyError, consolidate
from handoff.memory.log import Access, Stream
from handoff.models.client import Client
from handoff.models.embedder import Embedder
from handoff.summary.writer import Writer
from handoff.templates import Templates


async def refresh(
    access: Access,
    name: str,
    plan: Plan,
    chosen: Choice,
    templates: Templates,
    embedder: Embedder | None = None,
    if_cancelled: Callable[[Outcome], None] | None = None,
) -> Outcome:
    """It raises nothing but a cancellation. ``chosen.client.failure`` tells of a fault that dooms all.

    ``if_cancelled`` is told what was spent until then.
    """
    stream, client = Stream(access, "agents", name), chosen.client.share()
    outcome = Outcome(name)

    def begin() -> Writer:
        if plan.timezone:
            with stream.write() as transaction:
                files.give_a_zone(transaction, plan.timezone)
        return Writer(client, templates, focus=plan.focus, episode_tokens=plan.episode_tokens)

    def end() -> bool:
        if client.calls:
            chosen.remember()
        return plan.out is not None and out.write(stream, plan.out)

    try:
        writer = await asyncio.to_thread(begin)
        done = await consolidate(stream, writer, embedder, rebuild=plan.rebuild, wait=False)
        outcome = Outcome(name, summarized=done.messages, warnings=done.warnings)
        if await asyncio.to_thread(end) or done.messages or client.calls:
            outcome = replace(outcome, status="updated")
    except asyncio.CancelledError:
        if if_cancelled:
            if_cancelled(_with_usage(outcome, client))
        raise
    except BusyError:
        outcome = Outcome(name, "skipped")
    except Exception as error:
        # Each call that was in flight when a key was refused has an error of its own, in the same words.
        is_the_runs = isinstance(error, CostLimitError) or repr(error) == repr(chosen.client.failure)
        outcome = outcome.then(Outcome(name, "waiting") if is_the_runs else failure(name, error))
    return _with_usage(outcome, client)


def _with_usage(outcome: Outcome, client: Client) -> Outcome:
    return replace(
        outcome,
        calls=client.calls,
        input_tokens=client.input_tokens,
        output_tokens=client.output_tokens,
        cost=client.spent if client.calls else 0.0,
    )
