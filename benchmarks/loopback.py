"""A scripted OpenAI-compatible model server on 127.0.0.1, for load.

    python -m benchmarks.loopback --latency 0.2 --rpm 6000 --error-rate 0.05

The first line printed is the address for --api-base. GET ADDRESS/stats gives the counts,
and DELETE gives them and starts again from zero. From Python:

    with Loopback(Script(latency=0.2)) as server:
        Client(server.model, api_base=server.url)
        server.stats()
"""

import argparse
import asyncio
import hashlib
import math
import random
import socket
import subprocess
import sys
import time
from collections import Counter, deque
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Self

import httpx
from aiohttp import web

from benchmarks.scripted import NAME, vague_reply
from handoff.models.threads import in_thread

_BACKLOG = 4096


@dataclass(frozen=True)
class Script:
    latency: float = 0.0  # Seconds before a reply or a 500. Refusals come at once.
    rpm: int | None = None  # Requests past this in any 60 s get a 429 with Retry-After.
    error_rate: float = 0.0  # The share of requests that get a 500.
    seed: int = 0
    key: str | None = None


@dataclass
class Stats:
    requests: int = 0
    successes: int = 0
    rate_limited: int = 0
    errors: int = 0
    unauthorized: int = 0
    peak_in_flight: int = 0
    busy_seconds: float = 0.0  # From the first request to the last reply.
    answered: Counter[str] = field(default_factory=Counter)  # By a hash of the prompt.


class _Service:
    def __init__(self, script: Script) -> None:
        self._script = script
        self._stats = Stats()
        self._chance = random.Random(script.seed)
        self._accepted: deque[float] = deque()
        self._in_flight = 0
        self._first_request = 0.0

    async def complete(self, request: web.Request) -> web.Response:
        body, script, stats = await request.json(), self._script, self._stats
        if not stats.requests:
            self._first_request = time.monotonic()
        stats.requests += 1
        if script.key and request.headers.get("Authorization") != f"Bearer {script.key}":
            stats.unauthorized += 1
            return _error(401, "The key is not valid.")
        if wait := self._over_rate():
            stats.rate_limited += 1
            return _error(429, "Too many requests.", {"Retry-After": str(wait)})
        fails = self._chance.random() < script.error_rate
        self._in_flight += 1
        stats.peak_in_flight = max(stats.peak_in_flight, self._in_flight)
        await asyncio.sleep(script.latency)
        self._in_flight -= 1
        stats.busy_seconds = time.monotonic() - self._first_request
        if fails:
            stats.errors += 1
            return _error(500, "A scripted fault.")
        prompt = "\n\n".join(message["content"] for message in body["messages"])
        stats.successes += 1
        stats.answered[hashlib.sha256(prompt.encode()).hexdigest()[:16]] += 1
        return _reply(prompt, body.get("max_completion_tokens") or body.get("max_tokens") or 1000)

    async def report(self, request: web.Request) -> web.Response:
        stats = self._stats
        if request.method == "DELETE":
            self._stats = Stats()
        return web.json_response(vars(stats) | {"doubled": stats.successes - len(stats.answered)})

    def _over_rate(self) -> int:
        """Seconds until a request would be accepted; 0 accepts this one."""
        if not self._script.rpm:
            return 0
        now = time.monotonic()
        while self._accepted and self._accepted[0] + 60 <= now:
            self._accepted.popleft()
        if len(self._accepted) >= self._script.rpm:
            return math.ceil(self._accepted[0] + 60 - now)
        self._accepted.append(now)
        return 0


def _error(status: int, message: str, headers: dict[str, str] | None = None) -> web.Response:
    return web.json_response({"error": {"message": message}}, status=status, headers=headers)


def _reply(prompt: str, max_tokens: int) -> web.Response:
    text = vague_reply(prompt, max_tokens)
    read, written = len(prompt) // 4 + 1, len(text) // 5 + 1
    choice = {"index": 0, "message": {"role": "assistant", "content": text}, "finish_reason": "stop"}
    usage = {"prompt_tokens": read, "completion_tokens": written, "total_tokens": read + written}
    envelope = {"id": "chatcmpl-1", "object": "chat.completion", "created": 1, "model": NAME}
    return web.json_response(envelope | {"choices": [choice], "usage": usage})


class Loopback:
    """The server in a process of its own, so that its CPU and memory are not counted as the client's."""

    model = f"openai/{NAME}"

    def __init__(self, script: Script | None = None) -> None:
        self._script = script or Script()

    def __enter__(self) -> Self:
        given = {name: value for name, value in asdict(self._script).items() if value is not None}
        flags = [f"--{name.replace('_', '-')}={value}" for name, value in given.items()]
        self._process = subprocess.Popen(
            [sys.executable, "-m", "benchmarks.loopback", "--until-input-ends", *flags],
            cwd=Path(__file__).parent.parent,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        assert self._process.stdout
        self.url = self._process.stdout.readline().strip()
        if not self.url:
            raise RuntimeError("The loopback server did not start. Its error is above.")
        return self

    def __exit__(self, *_: object) -> None:
        self._process.kill()
        self._process.communicate()

    def stats(self, reset: bool = False) -> dict[str, Any]:
        """The fields of ``Stats``, and ``doubled``: the replies to a prompt that had one already."""
        return httpx.request("DELETE" if reset else "GET", f"{self.url}/stats", trust_env=False).json()


async def serve(script: Script, port: int, until_input_ends: bool) -> None:
    service, app = _Service(script), web.Application(client_max_size=2**26)
    app.router.add_post("/v1/chat/completions", service.complete)
    app.router.add_get("/v1/stats", service.report)
    app.router.add_delete("/v1/stats", service.report)
    runner = web.AppRunner(app, access_log=None)
    await runner.setup()
    listener = socket.create_server(("127.0.0.1", port))
    await web.SockSite(runner, listener, backlog=_BACKLOG).start()
    print(f"http://127.0.0.1:{listener.getsockname()[1]}/v1", flush=True)
    await (in_thread(sys.stdin.read) if until_input_ends else asyncio.Future())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--latency", type=float, default=0.0, help="seconds a reply takes")
    parser.add_argument("--rpm", type=int, help="requests accepted in any 60 s")
    parser.add_argument("--error-rate", type=float, default=0.0, help="share of requests that get a 500")
    parser.add_argument("--seed", type=int, default=0, help="decides which requests fail")
    parser.add_argument("--key", help="the key that requests must carry")
    parser.add_argument("--port", type=int, default=0, help="default: a free one")
    parser.add_argument("--until-input-ends", action="store_true", help="stop with the parent process")
    options = vars(parser.parse_args())
    port, until_input_ends = options.pop("port"), options.pop("until_input_ends")
    with suppress(KeyboardInterrupt):
        asyncio.run(serve(Script(**options), port, until_input_ends))


if __name__ == "__main__":
    main()
