"""Real litellm against scripted loopback servers."""

import asyncio
import os
import socket
import subprocess
import sys
import traceback
from pathlib import Path

import pytest

from handoff.errors import ContextOverflowError, ModelError, ModelUnavailableError, RequestRejectedError
from handoff.models.base import Reply
from handoff.models.client import Client
from handoff.models.failures import DoubtfulError
from handoff.models.litellm_import import import_litellm
from tests.support.wire import Answer, AnthropicServer, Failure, GeminiServer, OllamaServer, OpenAIServer

pytestmark = pytest.mark.filterwarnings("ignore:The window of")

PROMPT = [{"role": "system", "content": "Summarize."}, {"role": "user", "content": "Ada moved to Lima."}]
KEY = "made-up-key-0123456789"
SERVERS = [OpenAIServer, AnthropicServer, GeminiServer, OllamaServer]
OVERFLOWS = {
    OpenAIServer: "This model's maximum context length is 8192 tokens. However, you requested 9000 tokens.",
    AnthropicServer: "prompt is too long: 210000 tokens > 200000 maximum",
    GeminiServer: "The input token count (9000) exceeds the maximum number of tokens allowed (8192).",
    OllamaServer: "the input length exceeds the context length",
}


@pytest.fixture(params=SERVERS)
def server(request, monkeypatch):
    with request.param() as running:
        monkeypatch.setenv("OLLAMA_API_BASE", running.url)
        yield running


def only(*kinds):
    return pytest.mark.parametrize("server", kinds, indirect=True)


def ask(server, messages=PROMPT, model=None, **options):
    return asyncio.run(Client(model or server.model, api_base=server.url, **options).complete(messages, 100))


def test_a_server_without_a_key_gets_the_prompt_and_its_usage_comes_back(server, capfd):
    server.reply = Answer("She moved.", input_tokens=21, output_tokens=4)
    assert ask(server) == Reply("She moved.", False, 21, 4)
    [request] = server.requests
    assert request.prompt.replace("\n", "") == "Summarize.Ada moved to Lima."
    assert request.max_tokens == 100
    assert not request.body.get("stream")
    assert capfd.readouterr() == ("", "")


def test_one_client_works_across_event_loops(server):
    client = Client(server.model, api_base=server.url)
    for _ in range(3):
        asyncio.run(client.complete(PROMPT, 100))
    assert client.calls == 3


@pytest.mark.parametrize("answer", [Answer("She", finish="length"), Answer("She", output_tokens=100)])
def test_a_reply_that_reached_its_cap_is_cut_off(server, answer):
    server.reply = answer
    assert ask(server).cut_off


def test_a_refused_key_is_not_retried_or_shown(server, monkeypatch, capfd):
    monkeypatch.setenv("HANDOFF_API_KEY", KEY)
    server.reply = Failure(401, f"Incorrect key provided: {KEY}")
    with pytest.raises(ModelError, match=r"refused.*Set \w+_API_KEY") as caught:
        ask(server)
    assert caught.type is ModelError
    assert KEY not in "".join(traceback.format_exception(caught.value))
    assert len(server.requests) == 1
    assert capfd.readouterr() == ("", "")


def test_an_unknown_model_is_not_retried(server):
    server.reply = Failure(404, "model 'scripted' not found")
    with pytest.raises(ModelError, match="Check --model"):
        ask(server)
    assert len(server.requests) == 1


def test_a_rate_limit_waits_as_long_as_the_server_asks(server, waits):
    server.reply = [Failure(429, "Slow down.", {"Retry-After": "17"}), "She moved."]
    assert ask(server).text == "She moved."
    assert len(server.requests) == 2
    assert len(waits) == 1 and 17 <= waits[0] <= 21


def test_a_very_long_retry_after_fails_at_once(server):
    server.reply = Failure(429, "Slow down.", {"Retry-After": "3600"})
    with pytest.raises(ModelUnavailableError, match="3600 s"):
        ask(server)
    assert len(server.requests) == 1


@pytest.mark.parametrize("status", [500, 503, 529])
def test_server_errors_go_through_one_retry_layer(server, status, waits):
    server.reply = Failure(status)
    with pytest.raises(ModelUnavailableError, match="Something went wrong"):
        ask(server)
    assert len(server.requests) == len(waits) + 1 == 5
    assert waits == sorted(waits)


def test_a_silent_server_times_out(server, monkeypatch, waits):
    ask(server)  # Loads this provider's code, which must not count against the timeout.
    monkeypatch.setenv("HANDOFF_REQUEST_TIMEOUT", "0.2")
    server.latency = 60
    with pytest.raises(ModelUnavailableError, match="HANDOFF_REQUEST_TIMEOUT"):
        ask(server)
    assert len(waits) == 2
    assert len(server.requests) <= 1 + 3


@pytest.mark.parametrize("kind", SERVERS)
def test_an_unreachable_server_is_given_up_after_a_short_backoff(kind, waits):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        client = Client(kind.model, api_base=f"http://127.0.0.1:{closed.getsockname()[1]}")
        with pytest.raises(ModelUnavailableError, match="server is up"):
            asyncio.run(client.complete(PROMPT, 100))
    assert 10 < sum(waits) < 15


@pytest.mark.parametrize("status", [400, 413, 429])
def test_an_oversize_request_is_an_overflow_and_is_not_retried(server, status):
    messages = {400: OVERFLOWS[type(server)], 413: "Too big.", 429: "Request too large for this tier."}
    server.reply = Failure(status, messages[status])
    with pytest.raises(ContextOverflowError):
        ask(server)
    assert len(server.requests) == 1


@only(OpenAIServer, AnthropicServer, GeminiServer)
def test_a_filtered_reply_is_rejected_and_still_counted(server):
    server.reply = [Answer(None, finish="filter", input_tokens=50), "She moved."]
    client = Client(server.model, api_base=server.url)
    with pytest.raises(RequestRejectedError):
        asyncio.run(client.complete(PROMPT, 100))
    assert client.input_tokens == 50
    assert asyncio.run(client.complete(PROMPT, 100)).text == "She moved."


@pytest.mark.parametrize(
    ("server", "failure", "expected"),
    [
        (
            OpenAIServer,
            Failure(400, "The prompt triggered our content management policy."),
            RequestRejectedError,
        ),
        (OpenAIServer, Failure(400, "The request exceeds the available context size."), ContextOverflowError),
        (OpenAIServer, Failure(429, "You exceeded your current quota: insufficient_quota"), ModelError),
        (AnthropicServer, Failure(400, "Your credit balance is too low."), DoubtfulError),
        (GeminiServer, Failure(400, "API key not valid. Please pass a valid API key."), ModelError),
    ],
    indirect=["server"],
)
def test_the_text_of_an_error_counts_where_its_status_misleads(server, failure, expected):
    server.reply = failure
    with pytest.raises(ModelError) as caught:
        ask(server)
    assert caught.type is expected
    assert len(server.requests) == 1


@only(OpenAIServer)
def test_a_reply_that_ended_in_an_error_is_asked_for_again(server):
    server.reply = [Answer("She", finish="error"), "She moved."]
    assert ask(server).text == "She moved."


@only(OpenAIServer)
def test_temperature_is_dropped_for_a_model_that_refuses_it(server):
    refusal = Failure(400, "Unsupported value: 'temperature' does not support 0 with this model.")
    server.reply = lambda request: refusal if "temperature" in request.body else "She moved."
    assert ask(server).text == "She moved."


@only(OpenAIServer)
def test_a_known_reasoning_model_gets_room_to_think_within_the_window(server):
    ask(server, model="o3")
    ask(server, model="o3", context_window=4000)
    roomy, tight = (request.max_tokens for request in server.requests)
    assert 100 < tight < 4000 < roomy


@only(OpenAIServer, OllamaServer)
def test_a_model_that_spends_its_cap_on_reasoning_is_asked_again_with_more(server):
    thinking = Answer(None, finish="length", reasoning="Hmm.")
    server.reply = lambda request: thinking if request.max_tokens < 1000 else "She moved."
    assert ask(server).text == "She moved."


@only(OpenAIServer)
def test_endless_reasoning_ends_as_a_cut_off_reply(server):
    server.reply = Answer(None, finish="length", reasoning="Hmm.")
    assert ask(server).cut_off
    assert len(server.requests) == 3


@only(OllamaServer)
@pytest.mark.parametrize("tokens_read", [2048, 6000])
def test_silent_truncation_by_ollama_is_an_overflow(server, tokens_read):
    server.reply = Answer("She moved.", input_tokens=tokens_read)
    with pytest.raises(ContextOverflowError):
        ask(server, [{"role": "user", "content": "word " * 5000}], context_window=6000)
    assert server.requests[0].body["options"]["num_ctx"] == 6000


@only(OpenAIServer)
@pytest.mark.parametrize("name", ["my-model", "Qwen/Qwen3-8B", "claude-haiku-4-5"])
def test_a_name_without_a_provider_means_an_openai_compatible_server(server, name):
    ask(server, model=name)
    assert server.requests[0].body["model"] == name


@only(AnthropicServer)
def test_a_key_in_dotenv_is_used_and_stays_out_of_the_environment(server):
    Path(".env").write_text(f"ANTHROPIC_API_KEY={KEY}\n")
    ask(server)
    assert server.requests[0].headers["x-api-key"] == KEY
    assert "ANTHROPIC_API_KEY" not in os.environ


def test_a_lone_surrogate_is_sent_as_a_replacement_mark(server):
    ask(server, [{"role": "user", "content": "a \ud83d b"}])
    assert server.requests[0].prompt == "a \ufffd b"


WATCHED_CALLS = """
import asyncio, os, sys
from handoff.models.client import Client

calls = list(zip(sys.argv[1::2], sys.argv[2::2]))
ports = {int(url.split(":")[2].split("/")[0]) for _, url in calls}

def refuse_others(event, args):
    place = {"socket.connect": args[-1:], "socket.getaddrinfo": [args]}.get(event)
    if place and not (place[0][0] == "127.0.0.1" and place[0][1] in ports):
        print("tried", place, flush=True)
        raise OSError("refused by the test")

sys.addaudithook(refuse_others)
for model, url in calls:
    client = Client(model, api_base=url, context_window=8192)
    asyncio.run(client.complete([{"role": "user", "content": "Hi"}], 50))
asyncio.run(asyncio.sleep(0.3))  # litellm logs in the background.
assert "FROM_DOTENV" not in os.environ
"""


def test_a_fresh_process_contacts_only_the_chosen_server_and_prints_nothing():
    Path(".env").write_text("FROM_DOTENV=1\n")
    environment = {name: value for name, value in os.environ.items() if not name.startswith("LITELLM_")}
    with OpenAIServer() as a, AnthropicServer() as b, GeminiServer() as c, OllamaServer() as d:
        arguments = [part for server in (a, b, c, d) for part in (server.model, server.url)]
        command = [sys.executable, "-c", WATCHED_CALLS, *arguments]
        run = subprocess.run(command, capture_output=True, text=True, env=environment)
    assert (run.returncode, run.stdout, run.stderr) == (0, "", "")


def ask_as_agents(client, texts):
    async def together():
        calls = (client.share().complete([{"role": "user", "content": text}], 100) for text in texts)
        return await asyncio.gather(*calls, return_exceptions=True)

    return asyncio.run(together())


@only(OpenAIServer)
@pytest.mark.parametrize("failure", [Failure(401), Failure(402), Failure(404)])
def test_a_bad_key_account_or_model_stops_every_agent(server, failure):
    server.reply = failure
    client = Client(server.model, api_base=server.url, concurrency=1)
    assert ask_as_agents(client, "abc") == [client.failure] * 3
    assert len(server.requests) == 1


@pytest.mark.parametrize("kind", SERVERS)
def test_an_unreachable_server_stops_every_agent(kind, waits):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        client = Client(kind.model, api_base=f"http://127.0.0.1:{closed.getsockname()[1]}", concurrency=1)
        assert ask_as_agents(client, "abc") == [client.failure] * 3
    assert len(waits) == 4


@only(OpenAIServer)
@pytest.mark.parametrize("status", [400, 418, 500])
def test_a_failure_for_the_first_agent_alone_spares_the_next(server, status):
    server.reply = lambda request: Failure(status) if request.prompt == "bad" else "She moved."
    client = Client(server.model, api_base=server.url, concurrency=1)
    bad, good = ask_as_agents(client, ["bad", "good"])
    assert isinstance(bad, ModelError) and good.text == "She moved."
    assert client.failure is None


@only(OpenAIServer)
def test_callbacks_that_a_host_program_gave_litellm_get_no_transcript(server, monkeypatch):
    litellm, seen = asyncio.run(import_litellm()), []
    monkeypatch.setattr(litellm, "input_callback", [lambda details: seen.append(details["messages"])])
    ask(server)
    assert seen == []
    litellm.completion(server.model, PROMPT, api_base=server.url, api_key="none")
    assert seen == [PROMPT]
