"""Many agents on one client, on simulated time."""

import asyncio
import math
import random
from bisect import bisect_right
from itertools import pairwise

import pytest

from handoff.errors import (
    CostLimitError,
    InputError,
    MissingExtraError,
    ModelError,
    ModelUnavailableError,
    RequestRejectedError,
)
from handoff.models.backend import Price, prompt_tokens
from handoff.models.base import Reply
from handoff.models.client import Client
from handoff.models.failures import RateLimitedError
from handoff.models.own import OwnModel
from tests.support.clock import now, simulate

CAP = 100


@pytest.fixture(autouse=True)
def waits(monkeypatch):
    """Here every wait is slept, with the same jitter each time."""
    monkeypatch.setattr("handoff.models.retries.random", random.Random(0))


class Scripted:
    """``fault(text)`` gives an error or None. A 429 or a crash comes at once, the rest after the latency."""

    name = "scripted"
    context_window = 8000

    def __init__(self, fault=lambda text: None, latency=1.0):
        self.fault, self.latency = fault, latency
        self.times, self.texts, self.sizes = [], [], []
        self.active = self.most_at_once = 0

    async def complete(self, messages, max_tokens):
        self.times.append(now())
        self.texts.append(messages[0]["content"])
        self.sizes.append(prompt_tokens(messages) + max_tokens)
        error = self.fault(self.texts[-1])
        self.active += 1
        self.most_at_once = max(self.most_at_once, self.active)
        await asyncio.sleep(self.latency if type(error) in (type(None), ModelUnavailableError) else 0.01)
        self.active -= 1
        self.ended = now()
        if error:
            raise error
        return "She moved."

    def busiest(self, seconds, weights=None):
        weights = weights or [1] * len(self.times)
        ends = (bisect_right(self.times, time + seconds) for time in self.times)
        return max(sum(weights[start:end]) for start, end in enumerate(ends))


def ask(client, text):
    return client.complete([{"role": "user", "content": str(text)}], CAP)


def together(calls):
    async def gather():
        return await asyncio.gather(*calls, return_exceptions=True)

    return simulate(gather())


def fleet(client, texts):
    """One agent for each text."""
    return together([ask(client.share(), text) for text in texts])


def at_random(share, error):
    chance = random.Random(1)
    return lambda text: error() if chance.random() < share else None


def server_error(text=None):
    return ModelUnavailableError("A 500.")


def limit_of(requests, seconds, says_when=True, until=math.inf):
    accepted = []

    def fault(text):
        if (
            now() < until
            and len(accepted) >= requests
            and (wait := accepted[-requests] + seconds - now()) > 0
        ):
            return RateLimitedError("A 429.", math.ceil(wait) if says_when else None)
        return accepted.append(now())

    return fault


def test_rpm_holds_for_retries_too_and_is_spread_over_the_minute():
    model = Scripted(at_random(0.1, server_error))
    client = Client(model, concurrency=50, rpm=120)
    fleet(client, range(500))
    assert client.calls == 500 < len(model.times)
    assert 115 <= model.busiest(60) <= 120
    assert model.busiest(1) <= 3


def test_tpm_holds_for_requests_of_mixed_sizes_and_is_mostly_used():
    model, chance = Scripted(at_random(0.05, server_error)), random.Random(2)
    client = Client(model, concurrency=50, tpm=30_000)
    fleet(client, ["word " * chance.choice([10, 300, 3000]) for _ in range(200)])
    assert client.calls == 200
    assert model.busiest(60, model.sizes) <= 30_000
    assert sum(model.sizes) / model.ended * 60 > 0.8 * 30_000


def test_a_request_larger_than_tpm_goes_alone():
    model = Scripted()
    client = Client(model, tpm=1000)
    fleet(client, ["small", "word " * 2000, "small"])
    assert client.calls == 3
    assert all(60 < later - earlier < 65 for earlier, later in pairwise(model.times))


@pytest.mark.parametrize("name", ["rpm", "tpm"])
def test_rates_come_from_settings_and_are_checked(name, monkeypatch):
    monkeypatch.setenv(f"HANDOFF_{name.upper()}", "500")
    assert getattr(Client(Scripted()), name) == 500
    with pytest.raises(InputError, match=f"--{name}"):
        Client(Scripted(), **{name: 0})


def test_one_retry_after_pauses_everyone():
    model = Scripted(lambda text: RateLimitedError("A 429.", 20) if len(model.times) == 9 else None)
    fleet(Client(model, concurrency=4), range(40))
    assert len(model.times) == 41
    assert not [time for time in model.times if model.times[8] + 0.02 < time < model.times[8] + 20]


@pytest.mark.parametrize("says_when", [True, False])
@pytest.mark.parametrize(("requests", "seconds"), [(600, 60), (10, 1)])
def test_an_unknown_limit_is_found_and_mostly_used(requests, seconds, says_when):
    model = Scripted(limit_of(requests, seconds, says_when))
    client = Client(model, concurrency=50)
    fleet(client, range(3000))
    assert client.calls == 3000
    assert len(model.times) < 3000 * 1.2
    assert 3000 / model.ended > 0.7 * 10


def test_the_rate_recovers_when_the_limit_is_lifted():
    model = Scripted(limit_of(5, 1, until=30))
    fleet(Client(model, concurrency=20), range(2000))
    assert len([time for time in model.times if 20 < time <= 30]) < 80
    assert len([time for time in model.times if model.ended - 15 < time <= model.ended - 5]) > 190


@pytest.mark.parametrize("error", [server_error, lambda: RateLimitedError("A 429.", 1)])
@pytest.mark.parametrize("concurrency", [1, 20])
def test_a_few_random_faults_cost_little_throughput(error, concurrency):
    model = Scripted(at_random(0.05, error), latency=0.1)
    client = Client(model, concurrency=concurrency)
    fleet(client, range(4000))
    assert (client.calls, model.most_at_once) == (4000, concurrency)
    assert 4000 / model.ended > 0.8 * concurrency / 0.1


@pytest.mark.parametrize("dies_at", [0, 5])
@pytest.mark.parametrize("concurrency", [1, 8])
def test_a_server_that_fails_everything_is_given_up_soon_by_few_calls(concurrency, dies_at):
    model = Scripted(lambda text: server_error() if now() >= dies_at else None, latency=0.1)
    client = Client(model, concurrency=concurrency)
    outcomes = fleet(client, range(1000))
    assert "agents in a row" in str(client.failure) and outcomes[-1] is client.failure
    assert len(set(model.texts)) - client.calls <= 2 * concurrency + (25 if dies_at else 5)
    assert model.ended < dies_at + (90 if dies_at else 30)


@pytest.mark.parametrize("error", [KeyError("boom"), RequestRejectedError("A 400."), server_error()])
@pytest.mark.parametrize("concurrency", [1, 8])
def test_a_fault_over_one_text_fails_only_that_share(error, concurrency):
    client = Client(Scripted(lambda text: error if text == "bad" else None), concurrency=concurrency)
    outcomes = fleet(client, ["bad", "good"] * 10)
    assert [isinstance(outcome, ModelError) for outcome in outcomes] == [True, False] * 10
    assert client.failure is None


def test_a_failed_share_sends_no_more_and_counts_once():
    model = Scripted(lambda text: KeyError("boom") if text == "bad" else None)
    client = Client(model, concurrency=1)
    share = client.share()
    *_, other = together([*(ask(share, "bad") for _ in range(10)), ask(client.share(), "good")])
    assert model.texts == ["bad", "good"] and other.text


def test_quick_failures_do_not_close_a_client_whose_slower_calls_succeed():
    client = Client(Scripted(lambda text: KeyError("boom") if text == "bad" else None))
    fleet(client, ["bad"] * 7 + ["good"] * 20)
    assert (client.calls, client.failure) == (20, None)


def test_a_fault_that_dooms_all_also_ends_the_wait_for_a_turn():
    error = MissingExtraError("This", "local")
    model = Scripted(lambda text: error)
    client = Client(model, rpm=1)
    assert fleet(client, range(20)) == [error] * 20
    assert (client.failure, model.texts) == (error, ["0"])


def test_shares_count_their_own_use_and_the_client_counts_all():
    client = Client(Scripted())
    busy, light, idle = client.share(), client.share(), client.share()
    together([ask(busy, "a"), ask(busy, "b"), ask(light, "c")])
    assert [each.calls for each in (busy, light, idle, client, client.share())] == [2, 1, 0, 3, 0]
    assert client.input_tokens == busy.input_tokens + light.input_tokens > 0
    assert client.output_tokens == 3 * light.output_tokens > 0


def test_after_the_cost_limit_only_agents_that_have_started_go_on(monkeypatch):
    monkeypatch.setattr(OwnModel, "price", Price(1.0, 0.0))
    client = Client(Scripted(), max_cost=100)
    started = client.share()
    first, costly, cheap = together(
        [ask(started, "a"), ask(client.share(), "word " * 200), ask(client.share(), "b")]
    )
    assert (type(first), type(costly), type(cheap)) == (Reply, CostLimitError, CostLimitError)
    assert (client.cost_limit, client.failure) == (costly, None)
    assert simulate(ask(started, "c")).text
    assert client.spent == started.spent > 0


def test_calls_cancelled_at_any_moment_give_everything_back():
    model = Scripted(at_random(0.3, server_error))
    client = Client(model, concurrency=3, rpm=600)

    async def cancel_then_ask():
        calls = (asyncio.wait_for(ask(client.share(), n), n / 7) for n in range(100))
        await asyncio.gather(*calls, return_exceptions=True)
        model.fault, model.active, model.most_at_once = lambda text: None, 0, 0
        await asyncio.gather(*(ask(client.share(), n) for n in range(10)))

    simulate(cancel_then_ask())
    assert model.most_at_once == 3
