import asyncio

import httpx

from benchmarks.loopback import Loopback, Script
from handoff.models.client import Client
from handoff.summary.validate import find_fault

SOURCE = "Ada moved to Lima in the spring. " * 60


def post(web, server, text, key="secret"):
    body = {"messages": [{"role": "user", "content": text}], "max_tokens": 200}
    return web.post(f"{server.url}/chat/completions", json=body, headers={"Authorization": f"Bearer {key}"})


def test_the_server_enforces_its_key_and_rate_and_counts_doubles():
    with Loopback(Script(rpm=3, key="secret")) as server, httpx.Client(trust_env=False) as web:
        assert post(web, server, SOURCE, key="wrong").status_code == 401
        first, again, other, refused = (post(web, server, SOURCE + end) for end in "aabc")
        stats = server.stats(reset=True)
        assert server.stats()["requests"] == 0
    assert first.json() == again.json() != other.json()
    assert find_fault(first.json()["choices"][0]["message"]["content"], False, SOURCE) is None
    assert refused.status_code == 429 and 0 < int(refused.headers["Retry-After"]) <= 60
    assert [stats[name] for name in ("requests", "successes", "rate_limited", "doubled")] == [5, 3, 1, 1]
    assert sorted(stats["answered"].values()) == [1, 2]


def test_the_same_seed_fails_the_same_requests():
    def statuses():
        with Loopback(Script(error_rate=0.3, seed=4)) as server, httpx.Client(trust_env=False) as web:
            return [post(web, server, "Hi").status_code for _ in range(30)], server.stats()["errors"]

    first, errors = statuses()
    assert statuses() == (first, errors)
    assert 0 < first.count(500) == errors < 20


def test_no_connection_pool_holds_a_client_under_200_calls_at_once():
    async def fill(server):
        client = Client(server.model, api_base=server.url, concurrency=200)
        prompt = [{"role": "user", "content": "Hi"}]
        calls = [asyncio.create_task(client.complete(prompt, 50)) for _ in range(210)]
        async with asyncio.timeout(120):
            while (peak := server.stats()["peak_in_flight"]) < 200:
                await asyncio.sleep(0.3)
        for call in calls:
            call.cancel()
        await asyncio.wait(calls)
        return peak

    with Loopback(Script(latency=600)) as server:
        assert asyncio.run(fill(server)) == 200
