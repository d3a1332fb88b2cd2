import asyncio

import pytest

from handoff.models import pace, retries


@pytest.fixture(autouse=True)
def waits(monkeypatch):
    """The waits between attempts, recorded and not slept. Nor does a 429 pause the client."""
    asked = []

    async def note(seconds):
        asked.append(seconds)
        await asyncio.sleep(0)

    monkeypatch.setattr(retries, "_sleep", note)
    monkeypatch.setattr(pace, "LONGEST_RETRY_AFTER", 0)
    return asked
