"""A loopback stand-in for a Letta server. It builds its messages and blocks with the client's own types."""

import json
import re
import threading
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlsplit

from tests.support.needs import need

types = need("letta_client.types", "letta")
kinds = need("letta_client.types.agents", "letta")


class _Handler(BaseHTTPRequestHandler):
    def answer(self):
        url = urlsplit(self.path)
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length") or 0)) or "{}")
        try:
            status, payload = self.server.letta.route(
                f"{self.command} {url.path}", dict(parse_qsl(url.query)), body
            )
        except KeyError:
            status, payload = 404, {"detail": "Not found"}
        data = json.dumps(payload, default=lambda model: model.model_dump(mode="json")).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    do_GET = do_POST = do_PATCH = do_DELETE = answer

    def log_message(self, *_):
        pass


class LettaStandIn:
    def __init__(self, *agents):
        self.messages = {agent: [] for agent in agents}
        self.attached = {agent: [] for agent in agents}
        self.conversation_of = {}
        self.blocks = {}
        self.refuses_to_attach = False

    def __enter__(self):
        self._listener = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._listener.letta = self
        self.url = f"http://127.0.0.1:{self._listener.server_port}"
        threading.Thread(target=self._listener.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._listener.shutdown()
        self._listener.server_close()

    def add(self, agent, kind, conversation="default", **fields):
        stamp = {"id": f"message-{len(self.messages[agent])}", "date": datetime(2025, 3, 1, tzinfo=UTC)}
        self.conversation_of[agent, stamp["id"]] = conversation
        model = getattr(kinds, name := kind.title().replace("_", ""), None) or getattr(types, name)
        self.messages[agent].append(model(message_type=kind, **stamp, **fields))

    def memory(self, agent):
        return [self.blocks[id] for id in self.attached[agent]]

    def route(self, request, query, body):
        if request == "POST /v1/blocks/":
            return self._store(types.BlockResponse(id=f"block-{len(self.blocks)}", **body))
        if request.startswith("DELETE /v1/blocks/"):
            return 200, self.blocks.pop(request.rpartition("/")[2])
        if request == "GET /v1/conversations/":
            names = {name for (agent, _), name in self.conversation_of.items() if agent == query["agent_id"]}
            return 200, [{"id": name, "agent_id": query["agent_id"]} for name in sorted(names - {"default"})]
        method, agent, rest = re.fullmatch(r"(\w+) /v1/agents/([^/]+)/?(.*)", request).groups()
        memory, last = self.memory(agent), unquote(rest.rpartition("/")[2])
        if method == "GET" and rest:
            wanted = query.get("conversation_id")
            messages = [
                m for m in self.messages[agent] if wanted in (None, self.conversation_of[agent, m.id])
            ]
            return 200, self._page(messages if rest == "messages" else memory, query)
        if "/attach/" in rest:
            if self.refuses_to_attach or self.blocks[last].label in [block.label for block in memory]:
                return 400, {"detail": "Cannot attach"}
            self.attached[agent].append(last)
        elif method == "PATCH":
            return self._store({block.label: block for block in memory}[last].model_copy(update=body))
        return 200, {"id": agent, "name": agent, "system": "You are a Letta agent."}

    def _store(self, block):
        if len(block.value) > (block.limit or 2000):
            return 400, {"detail": "The value is over the block's limit"}
        self.blocks[block.id] = block
        return 200, block

    def _page(self, items, query):
        items = items if query.get("order") == "asc" else items[::-1]
        start = [item.id for item in items].index(query["after"]) + 1 if "after" in query else 0
        return items[start : start + min(int(query.get("limit", 10)), 50)]
