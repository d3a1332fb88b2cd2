"""The user's own clients and models: each real class against a scripted loopback server."""

import asyncio
import threading
from functools import partial

import pytest

from handoff import export
from handoff.errors import ContextOverflowError, InputError, ModelError, RequestRejectedError
from handoff.loop import run_sync
from handoff.models.base import Reply
from handoff.models.client import Client
from tests.support.needs import need
from tests.support.scripted import VAGUE, chat
from tests.support.wire import Answer, AnthropicServer, Failure, OpenAIServer

pytestmark = pytest.mark.filterwarnings("ignore:The window of")

PROMPT = [{"role": "system", "content": "Summarize."}, {"role": "user", "content": "Ada moved to Lima."}]
OPTIONS = {"api_key": "made-up", "max_retries": 0, "default_headers": {"X-Team": "blue"}}


class KeepsAlive:
    """Leaves a connection open unless it is asked not to, as a real server does."""

    def _respond(self, path, headers, body):
        status, sent, payload = super()._respond(path, headers, body)
        return status, sent | {"Connection": headers.get("connection", "keep-alive")}, payload


class Chat(KeepsAlive, OpenAIServer):
    pass


class Messages(KeepsAlive, AnthropicServer):
    pass


class Responses(KeepsAlive, OpenAIServer):
    route = "/v1/responses"

    def parse(self, body):
        return [{"role": "system", "content": body["instructions"]}, *body["input"]], None

    def success(self, answer, finish, read, written):
        status = "completed" if finish == "stop" else "incomplete"
        part = {"type": "output_text", "text": answer.text, "annotations": []}
        return {
            "id": "resp_1",
            "object": "response",
            "status": status,
            "output": [
                {"type": "message", "id": "m", "role": "assistant", "status": status, "content": [part]}
            ],
            "usage": {
                "input_tokens": read,
                "output_tokens": written,
                "total_tokens": read + written,
                "input_tokens_details": {"cached_tokens": 0},
                "output_tokens_details": {"reasoning_tokens": 0},
            },
        }


def openai_client(url, kind="AsyncOpenAI"):
    return getattr(need("openai", "test"), kind)(base_url=url, **OPTIONS)


def openai_pair(kind, url):
    return openai_client(url, kind), "scripted"


def anthropic_pair(kind, url):
    return getattr(need("anthropic", "test"), kind)(base_url=url, **OPTIONS), "scripted"


def langchain_model(url):
    return need("langchain_openai", "langchain").ChatOpenAI(model="scripted", base_url=url, **OPTIONS)


def pydantic_ai_model(url):
    provider = need("pydantic_ai.providers.openai", "pydantic-ai").OpenAIProvider(
        openai_client=openai_client(url)
    )
    return need("pydantic_ai.models.openai", "pydantic-ai").OpenAIChatModel("scripted", provider=provider)


def agents_model(kind, url):
    return getattr(need("agents", "openai-agents"), kind)("scripted", openai_client(url))


def autogen_model(url):
    abilities = dict.fromkeys(["vision", "function_calling", "json_output", "structured_output"], False)
    return need("autogen_ext.models.openai", "autogen").OpenAIChatCompletionClient(
        model="scripted", base_url=url, model_info=abilities | {"family": "unknown"}, **OPTIONS
    )


MODELS = {
    "OpenAI": (Chat, partial(openai_pair, "OpenAI")),
    "AsyncOpenAI": (Chat, partial(openai_pair, "AsyncOpenAI")),
    "Anthropic": (Messages, partial(anthropic_pair, "Anthropic")),
    "AsyncAnthropic": (Messages, partial(anthropic_pair, "AsyncAnthropic")),
    "LangChain": (Chat, langchain_model),
    "LangChain, bound": (Chat, lambda url: langchain_model(url).bind(seed=1)),
    "pydantic-ai": (Chat, pydantic_ai_model),
    "Agents SDK, chat": (Chat, partial(agents_model, "OpenAIChatCompletionsModel")),
    "Agents SDK, responses": (Responses, partial(agents_model, "OpenAIResponsesModel")),
    "AutoGen": (Chat, autogen_model),
}


@pytest.fixture(params=MODELS)
def served(request):
    kind, make = MODELS[request.param]
    with kind(VAGUE) as server:
        yield server, make(server.url)


def ask(model):
    return run_sync(Client(model).complete(PROMPT, 100))


def test_the_prompt_goes_out_with_the_users_settings_and_the_usage_comes_back(served):
    server, model = served
    server.reply = Answer("She moved.", input_tokens=21, output_tokens=4)
    assert ask(model) == Reply("She moved.", False, 21, 4)
    [request] = server.requests
    assert (request.messages, request.headers["x-team"]) == (PROMPT, "blue")
    assert not request.body.get("stream")
    assert Client(model).identity == f"scripted at {server.url}"


def test_a_reply_that_was_cut_off_is_known(served):
    server, model = served
    server.reply = Answer("She", finish="length", output_tokens=100)
    assert ask(model).cut_off


def test_a_providers_faults_get_their_usual_handling(served, waits):
    server, model = served
    server.reply = [Failure(429, "Slow down.", {"Retry-After": "17"}), Failure(503), "She moved."]
    assert ask(model).text == "She moved."
    assert len(waits) == 2 and 17 <= waits[0] <= 21
    server.reply = Failure(400, "prompt is too long: 210000 tokens > 200000 maximum")
    with pytest.raises(ContextOverflowError):
        ask(model)
    server.reply = Failure(400, "You have reached your specified API usage limits.")
    with pytest.raises(ModelError, match="usage limits") as caught:
        ask(model)
    assert not isinstance(caught.value, RequestRejectedError)


def test_no_connection_is_left_for_another_loop_to_trip_on(served):
    server, model = served
    ask(model)
    is_sync = type(model).__module__.startswith("langchain")
    assert is_sync or server.requests[0].headers["connection"] == "close"


@pytest.mark.parametrize("is_closed", [False, True])
def test_an_async_client_serves_the_users_own_loop_before_and_after_an_export(is_closed):
    with Chat(VAGUE) as server:
        client, loop = openai_client(server.url), asyncio.new_event_loop()
        use = partial(client.chat.completions.create, model="scripted", messages=PROMPT)
        loop.run_until_complete(use())
        if is_closed:
            loop.close()
        assert VAGUE in export(chat(40), model=(client, "scripted")).seed().text
        assert asyncio.run(use()).choices[0].message.content == VAGUE
        loop.close()


def test_a_sync_export_inside_a_loop_runs_async_calls_together_on_that_loop():
    loops, both_started = set(), asyncio.Barrier(2)

    async def model(prompt):
        loops.add(asyncio.get_running_loop())
        await asyncio.wait_for(both_started.wait(), 10)
        return "She moved."

    async def ask_twice(client):
        return await asyncio.gather(client.complete(PROMPT, 100), client.complete(PROMPT, 100))

    async def program():
        assert [reply.text for reply in run_sync(ask_twice(Client(model)))] == ["She moved."] * 2
        assert loops == {asyncio.get_running_loop()}

    asyncio.run(program())


def test_a_plain_function_gets_the_prompt_as_text_off_the_loop():
    seen = []

    def model(prompt):
        seen.append((prompt, threading.current_thread().name))
        return "She moved."

    assert ask(model).text == "She moved."
    [(prompt, thread)] = seen
    assert prompt == "Summarize.\n\nAda moved to Lima." and thread != "handoff-loop"


def test_two_functions_never_share_cached_replies_and_one_shares_its_own():
    def answering(text):
        return lambda prompt: text

    first, second = answering(f"{VAGUE} It was calm."), answering(f"{VAGUE} It was loud.")
    assert "calm" in export(chat(40), model=first).seed().text
    assert "loud" in export(chat(40), model=second).seed().text
    assert export(chat(40), model=first).usage.calls == 0


def test_a_functions_own_error_is_named():
    with pytest.raises(ModelError, match="raised KeyError: 'choices'"):
        ask(lambda prompt: {}["choices"])
    with pytest.raises(ModelError, match="returned a dict"):
        ask(lambda prompt: {})


def test_a_client_without_a_name_or_a_name_with_no_client_is_refused():
    with pytest.raises(InputError, match=r'\(client, "name"\)'):
        Client(openai_client("http://127.0.0.1:1"))
    with pytest.raises(InputError, match="not an OpenAI or Anthropic client"):
        Client(("a", "b"))
