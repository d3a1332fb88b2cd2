"""Scripted loopback servers that speak the providers' wire formats.

with OpenAIServer(lambda request: "A summary.", latency=0.1) as server:
    Client(server.model, api_base=server.url)
    ...
    server.requests[0].prompt

A reply function returns text, an ``Answer``, or a ``Failure``. In its place, give one of those
to be sent every time, or a list of them to be sent in turn, of which the last repeats.
"""

import json
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass(frozen=True)
class Request:
    path: str
    headers: dict  # With lower-case names.
    body: dict
    messages: list  # As role and content, whatever the provider.
    max_tokens: int | None

    @property
    def prompt(self):
        return "\n\n".join(message["content"] for message in self.messages)


@dataclass(frozen=True)
class Answer:
    text: str | None
    finish: str = "stop"  # "stop", "length" and "filter" are translated; any other is sent as it is.
    input_tokens: int | None = None
    output_tokens: int | None = None
    reasoning: str | None = None
    extra: dict = field(default_factory=dict)  # More top-level fields of the body.


@dataclass(frozen=True)
class Failure:
    status: int
    message: str = "Something went wrong."
    headers: dict = field(default_factory=dict)
    body: dict | None = None  # The whole body, in place of the usual one for the status and message.


class _Listener(ThreadingHTTPServer):
    request_queue_size = 128
    block_on_close = False


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with suppress(ConnectionError):  # The client gave up.
            super().handle()

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        headers = {name.lower(): value for name, value in self.headers.items()}
        status, extra_headers, payload = self.server.respond(self.path, headers, body)
        data = json.dumps(payload).encode()
        self.send_response(status)
        usual = {"Content-Type": "application/json", "Content-Length": len(data), "Connection": "close"}
        for name, value in (usual | extra_headers).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_):
        pass


class Server:
    model: str  # A model name that selects this wire format.
    prefix = ""
    route: str
    finishes: tuple  # The provider's words for stop, length and filter.

    def __init__(self, reply="A scripted reply.", latency=0.0):
        self.reply = reply
        self.latency = latency
        self.requests = []
        self.most_at_once = 0
        self._active = 0
        self._lock = threading.Lock()
        self._closing = threading.Event()

    def __enter__(self):
        self._listener = _Listener(("127.0.0.1", 0), _Handler)
        self._listener.respond = self._respond
        self.url = f"http://127.0.0.1:{self._listener.server_port}{self.prefix}"
        threading.Thread(target=self._listener.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._closing.set()
        self._listener.shutdown()
        self._listener.server_close()

    def _respond(self, path, headers, body):
        if not path.split("?")[0].endswith(self.route):
            return 404, {}, self.error(Failure(404, f"No route {path}"))
        request = Request(path, headers, body, *self.parse(body))
        with self._lock:
            turn = len(self.requests)
            self.requests.append(request)
            self._active += 1
            self.most_at_once = max(self.most_at_once, self._active)
        try:
            self._closing.wait(self.latency)
            outcome = self.reply(request) if callable(self.reply) else self.reply
        finally:
            with self._lock:
                self._active -= 1
        if isinstance(outcome, list):
            outcome = outcome[min(turn, len(outcome) - 1)]
        if isinstance(outcome, Failure):
            return outcome.status, outcome.headers, outcome.body or self.error(outcome)
        answer = outcome if isinstance(outcome, Answer) else Answer(outcome)
        words = dict(zip(("stop", "length", "filter"), self.finishes, strict=True))
        read = answer.input_tokens or len(request.prompt) // 4 + 1
        written = answer.output_tokens or len(answer.text or "") // 4 + 1
        return (
            200,
            {},
            self.success(answer, words.get(answer.finish, answer.finish), read, written) | answer.extra,
        )


def _text(content):
    return content if isinstance(content, str) else "".join(part.get("text", "") for part in content or [])


def _plain(messages):
    return [{"role": message["role"], "content": _text(message.get("content"))} for message in messages]


class OpenAIServer(Server):
    model = "openai/scripted"
    prefix = "/v1"
    route = "/v1/chat/completions"
    finishes = ("stop", "length", "content_filter")

    def parse(self, body):
        return _plain(body["messages"]), body.get("max_completion_tokens") or body.get("max_tokens")

    def success(self, answer, finish, read, written):
        message = {"role": "assistant", "content": answer.text}
        if answer.reasoning:
            message["reasoning_content"] = answer.reasoning
        return {
            "id": "chatcmpl-1",
            "object": "chat.completion",
            "created": 1,
            "model": "scripted",
            "choices": [{"index": 0, "message": message, "finish_reason": finish}],
            "usage": {"prompt_tokens": read, "completion_tokens": written, "total_tokens": read + written},
        }

    def error(self, failure):
        kind = {429: "rate_limit_error", 500: "server_error"}.get(failure.status, "invalid_request_error")
        return {"error": {"message": failure.message, "type": kind, "param": None, "code": None}}


class AnthropicServer(Server):
    model = "anthropic/claude-scripted"
    route = "/v1/messages"
    finishes = ("end_turn", "max_tokens", "refusal")

    def parse(self, body):
        system = [{"role": "system", "content": body["system"]}] if body.get("system") else []
        return _plain(system + body["messages"]), body["max_tokens"]

    def success(self, answer, finish, read, written):
        return {
            "id": "msg_1",
            "type": "message",
            "role": "assistant",
            "model": "claude-scripted",
            "content": [{"type": "text", "text": answer.text}] if answer.text else [],
            "stop_reason": finish,
            "stop_sequence": None,
            "usage": {"input_tokens": read, "output_tokens": written},
        }

    def error(self, failure):
        kind = {
            400: "invalid_request_error",
            401: "authentication_error",
            404: "not_found_error",
            413: "request_too_large",
            429: "rate_limit_error",
            529: "overloaded_error",
        }.get(failure.status, "api_error")
        return {"type": "error", "error": {"type": kind, "message": failure.message}}


class GeminiServer(Server):
    model = "gemini/gemini-scripted"
    prefix = "/v1beta"
    route = ":generateContent"
    finishes = ("STOP", "MAX_TOKENS", "SAFETY")

    def parse(self, body):
        system = body.get("system_instruction") or body.get("systemInstruction")
        turns = ([system | {"role": "system"}] if system else []) + body["contents"]
        messages = [{"role": turn["role"], "content": _text(turn["parts"])} for turn in turns]
        config = body.get("generationConfig", {})
        return messages, config.get("maxOutputTokens") or config.get("max_output_tokens")

    def success(self, answer, finish, read, written):
        candidate = {"finishReason": finish, "index": 0}
        if answer.text:
            candidate["content"] = {"role": "model", "parts": [{"text": answer.text}]}
        usage = {"promptTokenCount": read, "candidatesTokenCount": written, "totalTokenCount": read + written}
        return {"candidates": [candidate], "usageMetadata": usage}

    def error(self, failure):
        kind = {
            400: "INVALID_ARGUMENT",
            401: "UNAUTHENTICATED",
            404: "NOT_FOUND",
            429: "RESOURCE_EXHAUSTED",
        }.get(failure.status, "INTERNAL")
        return {"error": {"code": failure.status, "message": failure.message, "status": kind}}


class OllamaServer(Server):
    model = "ollama/scripted"
    route = "/api/chat"
    finishes = ("stop", "length", "stop")  # Ollama has no filter.

    def parse(self, body):
        return _plain(body["messages"]), body["options"].get("num_predict")

    def success(self, answer, finish, read, written):
        message = {"role": "assistant", "content": answer.text or ""}
        if answer.reasoning:
            message["thinking"] = answer.reasoning
        return {
            "model": "scripted",
            "created_at": "2025-01-01T00:00:00Z",
            "message": message,
            "done": True,
            "done_reason": finish,
            "prompt_eval_count": read,
            "eval_count": written,
        }

    def error(self, failure):
        return {"error": failure.message}
