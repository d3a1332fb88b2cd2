import asyncio

import pytest

from tests.support.needs import need

benchmark = need("benchmarks.compaction_wait", "langchain")


@pytest.mark.parametrize("make", [benchmark.handoff_middleware, benchmark.langchain_middleware])
def test_a_wait_is_measured_at_each_compaction(make):
    summarizer = benchmark.ScriptedSummarizer(0)
    waits = asyncio.run(benchmark.measure_waits(make(summarizer), 0, compactions=2))
    assert (len(waits), summarizer.calls >= 2) == (2, True)
