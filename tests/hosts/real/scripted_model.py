"""A scripted model that speaks the API of each coding agent. It runs inside the sandbox."""

import itertools
import json
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

PORT = 8471
_numbers = itertools.count(1)


def claude_events(step, call_id):
    if "tool" in step:
        block = {"type": "tool_use", "id": call_id, "name": step["tool"], "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(step["arguments"])}
    else:
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": step["say"]}
    usage = {"input_tokens": step["tokens"], "output_tokens": 5}
    opening = {
        "id": f"msg_{call_id}",
        "role": "assistant",
        "model": "scripted",
        "content": [],
        "usage": usage,
    }
    stop = {"stop_reason": "tool_use" if "tool" in step else "end_turn"}
    yield {"type": "message_start", "message": opening}
    yield {"type": "content_block_start", "index": 0, "content_block": block}
    yield {"type": "content_block_delta", "index": 0, "delta": delta}
    yield {"type": "content_block_stop", "index": 0}
    yield {"type": "message_delta", "delta": stop, "usage": usage}
    yield {"type": "message_stop"}


def codex_events(step, call_id):
    if "tool" in step:  # Its models call every tool from JavaScript.
        script = f"text(await tools.{step['tool']}({json.dumps(step['arguments'])}))"
        item = {"type": "custom_tool_call", "call_id": call_id, "name": "exec", "input": script}
    else:
        item = {
            "type": "message",
            "role": "assistant",
            "content": [{"type": "output_text", "text": step["say"]}],
        }
    usage = {"input_tokens": step["tokens"], "output_tokens": 5, "total_tokens": step["tokens"] + 5}
    yield {"type": "response.output_item.done", "item": item}
    yield {"type": "response.completed", "response": {"id": f"resp_{call_id}", "usage": usage}}


def gemini_events(step, call_id):
    is_call = "tool" in step
    part = (
        {"functionCall": {"name": step["tool"], "args": step["arguments"]}}
        if is_call
        else {"text": step["say"]}
    )
    yield {
        "candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}],
        "usageMetadata": {"promptTokenCount": step["tokens"], "totalTokenCount": step["tokens"] + 5},
    }


def opencode_events(step, call_id):
    if "tool" in step:
        function = {"name": step["tool"], "arguments": json.dumps(step["arguments"])}
        delta = {"tool_calls": [{"index": 0, "id": call_id, "type": "function", "function": function}]}
    else:
        delta = {"content": step["say"]}
    yield {
        "choices": [
            {"index": 0, "delta": delta, "finish_reason": "tool_calls" if "tool" in step else "stop"}
        ],
        "usage": {
            "prompt_tokens": step["tokens"],
            "completion_tokens": 5,
            "total_tokens": step["tokens"] + 5,
        },
    }


_APIS = {
    "/v1/messages": claude_events,
    "/v1/responses": codex_events,
    "GenerateContent": gemini_events,
    "generateContent": gemini_events,
    "/v1/chat/completions": opencode_events,
}


class ScriptedModel(ThreadingHTTPServer):
    """Each request that offers tools takes the next step. Side calls, as for a title, get ``otherwise``.

    A step is ``{"say": TEXT}``, ``{"tool": NAME, "arguments": …}`` or ``{"status": 401, "error": …}``.
    With ``"tokens": N``, it reports a prompt of that size, which can make a host compact.
    With ``"until": TEXT``, it repeats until a request holds that text.
    """

    def __init__(self, steps, otherwise, record):
        super().__init__(("127.0.0.1", PORT), _Handler)
        self.steps, self.otherwise, self.record = steps, otherwise, record

    def next_step(self, request):
        if not offered_tools(request):
            return self.otherwise
        if self.steps and self.steps[0].get("until", "\0") in json.dumps(request):
            self.steps.pop(0)
        if not self.steps:
            return self.otherwise
        return self.steps[0] if "until" in self.steps[0] else self.steps.pop(0)


def offered_tools(request):
    items = [request, *(item for item in request.get("input", ()) if isinstance(item, dict))]
    tools = [tool for item in items for tool in item.get("tools") or ()]
    return [tool for tool in tools if '"name"' in json.dumps(tool) or "type" in tool]


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        path, model = self.path.partition("?")[0], self.server
        speak = next((events for ending, events in _APIS.items() if path.endswith(ending)), None)
        if speak is None:  # A count of tokens: about four characters make one.
            size = len(json.dumps(request)) // 4
            return self._send(
                200, "application/json", json.dumps({"input_tokens": size, "totalTokens": size})
            )
        number = next(_numbers)
        (model.record / f"{number:04}.json").write_text(json.dumps(request))
        step = model.next_step(request)
        if "error" in step:
            return self._send(step["status"], "application/json", json.dumps({"error": step["error"]}))
        events = list(speak({"tokens": 100} | step, f"call_{model.record.name}_{number}"))
        if path.endswith(":generateContent"):
            return self._send(200, "application/json", json.dumps(events[0]))
        names = [f"event: {event['type']}\n" if "type" in event else "" for event in events]
        stream = "".join(
            f"{name}data: {json.dumps(event)}\n\n" for name, event in zip(names, events, strict=True)
        )
        return self._send(200, "text/event-stream", stream)

    def _send(self, status, content_type, body):
        self.send_response(status)
        self.send_header("Content-Type", content_type)
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_):
        pass
