import asyncio
import subprocess
import sys
import threading

import pytest

from handoff.errors import (
    ContextOverflowError,
    CostLimitError,
    InputError,
    MissingExtraError,
    ModelError,
    ModelUnavailableError,
    RequestRejectedError,
)
from handoff.models.base import Reply
from handoff.models.client import Client
from tests.support.wire import Answer, OpenAIServer


def prompt(text="Ada moved to Lima."):
    return [{"role": "user", "content": text}]


class Scripted:
    name = "scripted"
    context_window = 8000

    def __init__(self, answer=lambda text: "She moved."):
        self.answer = answer
        self.seen = []
        self.active = self.most_at_once = 0

    async def complete(self, messages, max_tokens):
        self.seen.append(messages[0]["content"])
        self.active += 1
        self.most_at_once = max(self.most_at_once, self.active)
        for _ in range(10):
            await asyncio.sleep(0)
        self.active -= 1
        outcome = self.answer(messages[0]["content"])
        if isinstance(outcome, Exception):
            raise outcome
        return outcome


def ask_many(client, count, max_tokens=100):
    async def together():
        calls = (client.complete(prompt(str(number)), max_tokens) for number in range(count))
        return await asyncio.gather(*calls, return_exceptions=True)

    return asyncio.run(together())


def test_a_key_in_the_environment_does_not_choose_a_hosted_model(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "made-up")
    client = Client()
    assert client.name == "local/HuggingFaceTB/SmolLM3-3B"
    assert (client.small, client.context_window, client.cost(10, 10)) == (True, 8192, 0.0)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"api_base": "http://example.invalid/v1"}, "needs a model"),
        ({"model": "x", "api_base": "example.invalid:8080"}, "http://"),
        ({"model": "local/a/b", "api_base": "http://example.invalid"}, "cannot use --api-base"),
        ({"model": "local/missing.gguf"}, "no model at"),
        ({"model": "local/"}, "no model at"),
        ({"model": object()}, "not a model"),
        ({"context_window": 3999}, "at least 4000"),
        ({"concurrency": 0}, "at least 1"),
        ({"max_cost": float("nan")}, "at least 0"),
        ({"model": "openai/unlisted", "max_cost": 1}, "price .* is unknown"),
    ],
)
def test_bad_arguments_are_input_errors(arguments, message):
    with pytest.raises(InputError, match=message):
        Client(**arguments)


def test_a_bad_setting_is_named(monkeypatch):
    monkeypatch.setenv("HANDOFF_CONCURRENCY", "many")
    with pytest.raises(InputError, match="HANDOFF_CONCURRENCY"):
        Client()


def test_listed_models_have_a_window_and_a_price_and_others_a_safe_default():
    listed, unlisted = Client("anthropic/claude-haiku-4-5"), Client("anthropic/unlisted")
    assert listed.context_window >= 200_000 and 0 < listed.cost(1000, 100) < 0.01
    assert (unlisted.context_window, unlisted.cost(1000, 100), unlisted.spent) == (128_000, None, None)


def test_the_same_name_on_another_server_is_another_identity():
    assert len({Client("x", api_base=f"http://{host}.invalid").identity for host in "ab"}) == 2


def test_making_and_checking_a_client_imports_no_runtime():
    code = (
        "import sys; from handoff.models.client import Client\n"
        "Client().readiness(); Client('gpt-4o', max_cost=1).readiness()\n"
        "print({'litellm', 'openvino', 'huggingface_hub', 'numpy'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_readiness_names_a_missing_key(monkeypatch):
    for name in ("GEMINI_API_BASE", "GEMINI_BASE_URL"):
        monkeypatch.delenv(name, raising=False)
    state = Client("gemini/gemini-2.5-flash").readiness()
    assert not state.ready and "GEMINI_API_KEY" in state.detail
    monkeypatch.setenv("GOOGLE_API_KEY", "made-up")
    assert Client("gemini/gemini-2.5-flash").readiness().ready


def test_the_embedded_model_names_its_extra_when_that_is_missing(monkeypatch):
    monkeypatch.setitem(sys.modules, "openvino_genai", None)
    assert not Client().readiness().ready
    with pytest.raises(MissingExtraError, match=r"\[local\]"):
        asyncio.run(Client().complete(prompt(), 100))


def test_concurrency_is_reached_and_never_passed_on_any_loop():
    model = Scripted()
    client = Client(model, concurrency=3)
    for _ in range(2):
        ask_many(client, 10)
    assert (model.most_at_once, client.calls) == (3, 20)


def test_a_sync_model_runs_in_as_many_threads_as_asked():
    all_in = threading.Barrier(40, timeout=20)

    class Blocking(Scripted):
        def complete(self, messages, max_tokens):
            all_in.wait()
            return "She moved."

    assert {reply.text for reply in ask_many(Client(Blocking(), concurrency=40), 40)} == {"She moved."}


def test_usage_is_added_up_and_estimated_where_it_is_not_given():
    client = Client(Scripted(lambda text: Reply("A", True, 70, 7) if text == "0" else "one two"))
    given, estimated = ask_many(client, 2)
    assert given == Reply("A", True, 70, 7)
    assert (client.input_tokens, client.output_tokens) == (70 + estimated.input_tokens, 9)


@pytest.mark.parametrize("outcome", [KeyError("boom"), {"text": "a dict"}])
def test_a_fatal_error_is_not_retried_and_stops_the_calls_that_wait(outcome):
    model = Scripted(lambda text: outcome if text == "0" else "She moved.")
    first, in_flight, *waiting = ask_many(Client(model, concurrency=2), 10)
    assert type(first) is ModelError
    assert in_flight.text == "She moved."
    assert waiting == [first] * 8
    assert model.seen == ["0", "1"]


@pytest.mark.parametrize("kind", [ContextOverflowError, RequestRejectedError, ModelUnavailableError])
def test_one_failing_request_does_not_stop_the_others(kind):
    model = Scripted(lambda text: kind("No.") if text == "0" else "She moved.")
    first, *others = ask_many(Client(model, concurrency=2), 20)
    assert type(first) is kind
    assert {reply.text for reply in others} == {"She moved."}


def test_an_outage_is_not_retried_for_every_waiting_call():
    model = Scripted(lambda text: ModelUnavailableError("Down."))
    outcomes = ask_many(Client(model, concurrency=2), 20)
    assert {type(outcome) for outcome in outcomes} == {ModelUnavailableError}
    assert set(model.seen) == {"0", "1"}


def test_cancelled_calls_give_their_slots_back():
    client = Client(Scripted(), concurrency=1)

    async def cancel_after(turns):
        tasks = [asyncio.create_task(client.complete(prompt(), 100)) for _ in range(3)]
        for _ in range(turns):
            await asyncio.sleep(0)
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        return await asyncio.wait_for(client.complete(prompt(), 100), 10)

    assert {asyncio.run(cancel_after(turns)).text for turns in range(20)} == {"She moved."}


def test_concurrent_calls_cannot_pass_the_cost_limit():
    with OpenAIServer(Answer("Long.", output_tokens=990), latency=0.02) as server:
        limit = Client("gpt-4o").cost(0, 3500)
        client = Client("gpt-4o", api_base=server.url, max_cost=limit)
        outcomes = ask_many(client, 8, max_tokens=1000)
    assert [type(outcome) for outcome in outcomes] == [Reply] * 3 + [CostLimitError] * 5
    assert len(server.requests) == 3
    assert 0 < client.spent <= limit


def test_a_call_waits_for_reserved_money_to_come_back():
    with OpenAIServer(Answer("Short.", output_tokens=10)) as server:
        client = Client("gpt-4o", api_base=server.url, max_cost=Client("gpt-4o").cost(0, 1500))
        outcomes = ask_many(client, 6, max_tokens=1000)
    assert {type(outcome) for outcome in outcomes} == {Reply}
    assert server.most_at_once == 1
