"""Each provider's own way to fail, in its own reply shape, through real litellm on loopback."""

import asyncio
import sys
import warnings

import pytest

from handoff.errors import ContextOverflowError, HandoffWarning, ModelError, RequestRejectedError
from handoff.models.client import HARMLESS_PROMPT, Client
from tests.support.wire import Answer, AnthropicServer, Failure, GeminiServer, OpenAIServer, Server

pytestmark = pytest.mark.filterwarnings("ignore:The window of")

PROMPT = [{"role": "user", "content": "Ada moved to Lima."}]
LONG = [{"role": "user", "content": "word " * 5000}]
QUOTA = "You exceeded your current quota, please check your plan and billing details."


class AzureServer(OpenAIServer):
    model = "azure/my-deployment"
    prefix = ""
    route = "/openai/deployments/my-deployment/chat/completions"


class BedrockServer(Server):
    model = "bedrock/converse/anthropic.claude-scripted-v1:0"
    route = "/converse"
    finishes = ("end_turn", "max_tokens", "content_filtered")

    def parse(self, body):
        messages = [
            {"role": turn["role"], "content": turn["content"][0]["text"]} for turn in body["messages"]
        ]
        return messages, body["inferenceConfig"]["maxTokens"]

    def success(self, answer, finish, read, written):
        return {
            "output": {"message": {"role": "assistant", "content": [{"text": answer.text}]}},
            "stopReason": finish,
            "usage": {"inputTokens": read, "outputTokens": written, "totalTokens": read + written},
        }

    def error(self, failure):
        return {"message": failure.message}


@pytest.fixture(autouse=True)
def made_up_cloud_credentials(monkeypatch):
    """With these, no cloud library looks for credentials on the network."""
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "made-up-id")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "made-up-secret")
    monkeypatch.setenv("AWS_REGION", "us-east-1")
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.delenv("AWS_BEARER_TOKEN_BEDROCK", raising=False)


def openai_failure(status, message, kind="invalid_request_error", code=None):
    return Failure(status, body={"error": {"message": message, "type": kind, "param": None, "code": code}})


def gemini_quota(quota):
    details = [
        {"@type": "type.googleapis.com/google.rpc.QuotaFailure", "violations": [{"quotaId": quota}]},
        {"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": "7s"},
    ]
    error = {"code": 429, "message": QUOTA, "status": "RESOURCE_EXHAUSTED", "details": details}
    return Failure(429, body={"error": error})


def connect(server):
    return Client(server.model, api_base=server.url)


def ask(client, messages=PROMPT, cap=100):
    return asyncio.run(client.complete(messages, cap))


def anthropic_monthly_cap():
    details = {"error_code": "enforced_spend_limit_reached"}
    error = {"type": "rate_limit_error", "message": "Access resumes next month.", "details": details}
    return Failure(429, body={"type": "error", "error": error})


ACCOUNT_FAULTS = [
    (AnthropicServer, anthropic_monthly_cap(), "quota left"),
    (AnthropicServer, Failure(400, "You have reached your specified workspace API usage limits."), "limits"),
    (OpenAIServer, Failure(200, body={"error": {"code": 402, "message": "Insufficient credits"}}), "credit"),
    (AnthropicServer, Failure(400, "You have reached your specified API usage limits."), "usage limits"),
    (AnthropicServer, Failure(400, "This organization has been disabled."), "disabled"),
    (GeminiServer, Failure(400, "User location is not supported for the API use."), "location"),
    (GeminiServer, gemini_quota("GenerateRequestsPerDayPerProjectPerModel-FreeTier"), "quota left"),
    (OpenAIServer, openai_failure(429, QUOTA, "insufficient_quota", "insufficient_quota"), "quota left"),
    (OpenAIServer, openai_failure(429, "Not now.", "insufficient_quota", "insufficient_quota"), "quota left"),
    (OpenAIServer, Failure(400, body={"error": {"message": "x/y is not a valid model ID"}}), "valid model"),
    (OpenAIServer, Failure(400, "Ihr Konto ruht."), "Ihr Konto ruht"),
    (BedrockServer, Failure(400, "The provided model identifier is invalid."), "identifier"),
]


@pytest.mark.parametrize("replies_before", [0, 1])
@pytest.mark.parametrize(("kind", "failure", "cause"), ACCOUNT_FAULTS)
def test_an_accounts_fault_stops_the_run_and_is_not_blamed_on_the_text(
    kind, failure, cause, replies_before, waits
):
    with kind(["Fine."] * replies_before + [failure]) as server:
        client = connect(server)
        for _ in range(replies_before):
            ask(client.share())
        with pytest.raises(ModelError, match=cause) as caught:
            ask(client.share())
    assert not isinstance(caught.value, RequestRejectedError)
    assert client.failure is caught.value
    assert waits == []
    assert len(server.requests) <= replies_before + 2


def test_a_refusal_in_unknown_words_is_the_texts_if_a_harmless_prompt_is_answered():
    with OpenAIServer(lambda request: Failure(400, "Nein.") if "Ada" in request.prompt else "OK") as server:
        client = connect(server)
        with pytest.raises(RequestRejectedError, match="Nein"):
            ask(client)
    assert [request.messages for request in server.requests] == [PROMPT, HARMLESS_PROMPT]
    assert client.failure is None


def test_geminis_limit_for_a_minute_is_waited_out(waits):
    with GeminiServer([gemini_quota("GenerateRequestsPerMinutePerProjectPerModel"), "Fine."]) as server:
        assert ask(connect(server)).text == "Fine."
    assert 7 <= waits[0] <= 9


@pytest.mark.parametrize(
    "message",
    [
        "Trying to keep the first 5012 tokens when context the overflows. However, the model is loaded with "
        "context length of only 4096 tokens, which is not enough.",
        "The number of tokens to keep from the initial prompt is greater than the context length "
        "(n_keep: 5012>= n_ctx: 4096).",
        "Context size has been exceeded.",
    ],
)
def test_lm_studios_overflow_is_recognised(message):
    with OpenAIServer(Failure(400, body={"error": message})) as server:
        with pytest.raises(ContextOverflowError, match=r"(?i)\(.*context"):
            ask(connect(server), LONG)
        assert len(server.requests) == 1


def test_an_overflow_that_comes_with_the_status_200_is_recognised():
    failure = Failure(200, body={"error": {"message": "Context size has been exceeded."}})
    with OpenAIServer(failure) as server, pytest.raises(ContextOverflowError):
        ask(connect(server), LONG)


@pytest.mark.parametrize(("read", "fingerprint"), [(4096, "fp_ollama"), (3000, "fp_ollama"), (2048, None)])
def test_truncation_behind_ollamas_openai_route_is_an_overflow(read, fingerprint):
    answer = Answer("She moved.", input_tokens=read, extra={"system_fingerprint": fingerprint})
    with OpenAIServer(answer) as server, pytest.raises(ContextOverflowError):
        ask(connect(server), LONG)


def test_another_servers_low_count_is_no_truncation():
    with OpenAIServer(Answer("She moved.", input_tokens=100)) as server:
        assert ask(connect(server), LONG).text == "She moved."


def test_an_unlisted_model_gets_a_large_window_and_that_is_said_once():
    with AnthropicServer() as server, warnings.catch_warnings(record=True) as said:
        warnings.simplefilter("always")
        client = connect(server)
        ask(client.share())
        ask(client.share())
    assert client.context_window == 128_000
    [warning] = [one for one in said if one.category is HandoffWarning]
    assert "128,000" in str(warning.message)


def test_a_window_that_the_server_states_is_kept_to_from_then_on():
    def reply(request):
        fits = len(request.prompt.split()) + request.max_tokens <= 4096
        return "Fine." if fits else Failure(400, "This model's maximum context length is 4096 tokens.")

    with OpenAIServer(reply) as server:
        client = connect(server)
        assert ask(client, cap=6000).text == "Fine."
        with pytest.raises(ContextOverflowError):
            ask(client, LONG)
    assert [request.max_tokens for request in server.requests] == [6000, 2048]


@pytest.mark.parametrize(
    ("kind", "message"),
    [
        (OpenAIServer, "max_tokens is too large: 6000. This model supports at most 4096 completion tokens."),
        (AnthropicServer, "max_tokens: 6000 > 4096, which is the maximum allowed number of output tokens."),
    ],
)
def test_a_cap_over_the_models_own_is_lowered(kind, message):
    with kind(lambda request: Failure(400, message) if request.max_tokens > 4096 else "Fine.") as server:
        assert ask(connect(server), cap=6000).text == "Fine."


def test_an_azure_reasoning_model_under_a_name_of_its_own_is_asked_as_it_wants():
    def reply(request):
        if "max_tokens" in request.body:
            message = "'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead."
            return openai_failure(400, f"Unsupported parameter: {message}", code="unsupported_parameter")
        if "temperature" in request.body:
            return openai_failure(400, "Unsupported value: 'temperature' does not support 0 with this model.")
        return "Fine."

    with AzureServer(reply) as server:
        client = connect(server)
        assert [ask(client).text, ask(client).text] == ["Fine."] * 2
    assert len(server.requests) == 4


def test_bedrock_at_an_address_signs_with_the_aws_credentials():
    with BedrockServer() as server:
        ask(connect(server))
    assert server.requests[0].headers["authorization"].startswith("AWS4-HMAC-SHA256 Credential=made-up-id/")


def test_vertex_without_googles_library_says_so_at_once(monkeypatch, waits):
    monkeypatch.setitem(sys.modules, "google.auth", None)
    monkeypatch.setitem(sys.modules, "google.oauth2", None)
    monkeypatch.setenv("VERTEXAI_PROJECT", "made-up")
    with GeminiServer() as server, pytest.raises(ModelError, match=r"not installed.*google"):
        ask(Client("vertex_ai/gemini-2.5-flash", api_base=server.url))
    assert waits == []
