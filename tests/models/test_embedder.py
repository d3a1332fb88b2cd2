import asyncio
import math
import os
import subprocess
import sys

import pytest

from handoff.errors import InputError, MissingExtraError, ModelError, ModelUnavailableError
from handoff.models.embedder import choose_embedder, embed
from tests.support.needs import missing, need
from tests.support.wire import Failure, OpenAIServer


def run(embedder, *texts, **options):
    return asyncio.run(embed(choose_embedder(embedder), list(texts), **options))


class Own:
    name = "own"

    def __init__(self, answer):
        self.embed = answer


class EmbeddingServer(OpenAIServer):
    route = "/v1/embeddings"

    def parse(self, body):
        return [{"role": "user", "content": text} for text in body["input"]], None

    def success(self, *_):
        texts = self.requests[-1].body["input"]
        data = [
            {"object": "embedding", "index": at, "embedding": [len(t), 4.0]} for at, t in enumerate(texts)
        ]
        usage = {"prompt_tokens": 1, "total_tokens": 1}
        return {"object": "list", "model": "scripted", "data": data[::-1], "usage": usage}


@pytest.fixture
def server(monkeypatch):
    with EmbeddingServer() as server:
        monkeypatch.setenv("HANDOFF_EMBEDDER_API_BASE", server.url)
        yield server


def test_an_argument_comes_before_the_setting_and_there_is_no_default(monkeypatch):
    assert choose_embedder(None) is None
    monkeypatch.setenv("HANDOFF_EMBEDDER", "openai/text-embedding-3-small")
    assert choose_embedder(None).name == "openai/text-embedding-3-small"
    assert choose_embedder("local").name == choose_embedder("local/all-MiniLM-L6-v2").name


@pytest.mark.parametrize(
    "given", [" ", "local/no such folder", 7, object()], ids=lambda one: type(one).__name__
)
def test_what_is_no_embedder_is_refused(given):
    with pytest.raises(InputError, match="embedder"):
        choose_embedder(given)


def test_the_same_name_on_another_server_is_another_embedder(monkeypatch):
    monkeypatch.setenv("HANDOFF_EMBEDDER_API_BASE", "http://me:hunter2@127.0.0.1:1/v1?key=abc")
    assert choose_embedder("small").name == "small at http://127.0.0.1:1/v1"


def test_an_own_embedder_may_be_plain_or_async():
    async def later(_):
        return [[3, 4]]

    assert run(Own(lambda _: [[3, 4]]), "a") == run(Own(later), "a") == [(0.6, 0.8)]


@pytest.mark.parametrize(
    "answer", [None, [[1]], [[1], [1, 2]], [[], []], [[1], [math.nan]], [1, 2], [["a"], ["b"]]]
)
def test_an_unusable_answer_is_an_error(answer):
    with pytest.raises(ModelError, match="one list of finite numbers for each text"):
        run(Own(lambda _: answer), "a", "b")


@pytest.mark.parametrize("name", ["openai/scripted", "scripted", "BAAI/bge-small"])
def test_a_server_needs_no_key_and_never_gets_that_of_the_model(server, monkeypatch, name):
    monkeypatch.setenv("HANDOFF_API_KEY", "the-key-of-another-provider")
    assert run(name, "abc", "") == [(0.6, 0.8), (0.0, 1.0)]
    assert "another-provider" not in str(server.requests)


def test_a_fault_is_retried_in_one_layer_but_not_for_a_query(server, waits):
    server.reply = [Failure(503), Failure(503), Failure(429), "fine"]
    with pytest.raises(ModelUnavailableError, match="HANDOFF_EMBEDDER_API_BASE"):
        run("scripted", "abc", once=True)
    assert run("scripted", "abc") == [(0.6, 0.8)]
    assert (len(server.requests), len(waits)) == (4, 2)


def test_a_refused_key_is_not_retried_or_shown(server, monkeypatch):
    monkeypatch.setenv("HANDOFF_EMBEDDER_API_KEY", "my-embedder-key")
    server.reply = Failure(401, "Incorrect key my-embedder-key")
    with pytest.raises(ModelError, match="refused") as raised:
        run("scripted", "abc")
    assert "my-embedder-key" not in str(raised.value)
    assert [request.headers["authorization"] for request in server.requests] == ["Bearer my-embedder-key"]


def test_an_unknown_name_without_a_server_is_an_error():
    with pytest.raises(ModelError, match="not a known embedder"):
        run("no-such-embedder", "abc")


def test_the_local_embedder_names_its_extra(monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    with pytest.raises(MissingExtraError, match="embeddings"):
        run(f"local/{tmp_path}", "abc")


@pytest.fixture
def real(monkeypatch):
    if os.environ.get("HANDOFF_TEST_LOCAL") != "1":
        missing("set HANDOFF_TEST_LOCAL=1 to download a 90 MB model and run it")
    monkeypatch.setenv("ORT_DISABLE_TELEMETRY", "1")
    need("onnxruntime", "embeddings")


def test_the_local_embedder_knows_meaning_whatever_else_is_in_the_batch(real):
    def cosine(one, other):
        return sum(a * b for a, b in zip(one, other, strict=True))

    _, query, dog, tax = run("local", "long " * 999, "a pet", "My terrier barks.", "Taxes are due. \0\ud800")
    assert cosine(query, dog) > cosine(query, tax) + 0.2
    assert cosine(query, run("local", "a pet")[0]) == pytest.approx(1, abs=1e-4)


_WATCHED = """
import os, sys
def watch(event, arguments):
    assert event not in ("socket.connect", "socket.getaddrinfo"), arguments
sys.addaudithook(watch)
class Finder:
    def find_spec(self, name, *_):
        assert name not in ("torch", "huggingface_hub", "litellm"), name
        assert name != "onnxruntime" or os.environ.get("ORT_DISABLE_TELEMETRY") == "1"
from handoff.models.embedder import choose_embedder
sys.meta_path.insert(0, Finder())
print(len(choose_embedder("local").embed(["a pet"])[0]))
"""


def test_once_on_disk_the_local_embedder_needs_no_network_and_has_telemetry_off(real, monkeypatch):
    run("local", "download")
    monkeypatch.delenv("ORT_DISABLE_TELEMETRY")
    done = subprocess.run([sys.executable, "-c", _WATCHED], capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("384\n", "")


def test_a_damaged_local_embedder_is_an_error(real, tmp_path):
    with pytest.raises(InputError, match="has no tokenizer"):
        run(f"local/{tmp_path}", "abc")
    (tmp_path / "onnx").mkdir()
    for name in ("tokenizer.json", "onnx/model.onnx"):
        (tmp_path / name).write_text("broken")
    with pytest.raises(ModelError, match="Cannot load"):
        run(f"local/{tmp_path}", "abc")
