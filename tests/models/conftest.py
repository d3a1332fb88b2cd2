import pytest

from handoff.models import retries


@pytest.fixture(autouse=True)
def waits(monkeypatch):
    """The waits between attempts, recorded and not slept."""
    asked = []
    real_wait = retries._wait

    def note(state):
        if not retries._gives_up(state):
            asked.append(real_wait(state))
        return 0

    monkeypatch.setattr(retries, "_wait", note)
    return asked
