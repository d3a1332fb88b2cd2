"""The rate and the money that workers share. The store's clock stands still, and waits are only noted."""

import asyncio
from contextlib import contextmanager

import pytest

from handoff import CostLimitError
from handoff.loop import run_sync
from handoff.models.backend import most_prompt_tokens
from handoff.models.client import Client
from tests.support.temporal import stack_fixture  # noqa: F401
from tests.support.wire import Failure

PROMPT = [{"role": "user", "content": "Say something."}]


@pytest.fixture
def records(stack):
    from handoff.jobs.temporal.records import RunRecords

    class Frozen(RunRecords):
        now = 1000.0

        @contextmanager
        def editing(self, key):
            with super().editing(key) as (value, _):
                yield value, Frozen.now

    return Frozen(stack.store._access.database, "run")


def on_a_new_worker(stack, records, waits, **limits):
    from handoff.jobs.temporal.limits import WorkerShare

    class Noting(WorkerShare):
        async def _wait(self, seconds):
            waits.extend([seconds] if seconds else [])

    return Noting(
        Client("openai/gpt-4o-mini", api_base=stack.model.url, **limits), records, 1, asyncio.Event()
    )


@pytest.mark.parametrize(
    "limits", [{"rpm": 600}, {"rpm": 6000, "tpm": 600 * (most_prompt_tokens(PROMPT) + 50)}]
)
def test_every_attempt_of_every_worker_takes_a_turn_at_one_rate(stack, records, limits):
    stack.model.reply, waits = [Failure(500), "Something."], []

    for _ in range(3):
        run_sync(on_a_new_worker(stack, records, waits, **limits).complete(PROMPT, 50))

    assert waits == pytest.approx([turn * 61 / 600 for turn in (1, 2, 3)])


def test_money_that_a_dead_worker_held_stays_counted(stack, records):
    assert on_a_new_worker(stack, records, [], max_cost=1.0)._reserve("lost", 1.0, 1.0)
    type(records).now += 3600

    with pytest.raises(CostLimitError):
        run_sync(on_a_new_worker(stack, records, [], max_cost=1.0).complete(PROMPT, 50))
    assert stack.model.requests == []
