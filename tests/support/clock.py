"""An event loop on simulated time: whenever everything sleeps, the clock jumps ahead."""

import asyncio
import selectors


class _Clock(selectors.SelectSelector):
    now = 0.0

    def select(self, timeout=None):
        assert timeout is not None, "Everything waits, and no timer is set: this would hang."
        self.now += timeout
        return []


class _Loop(asyncio.SelectorEventLoop):
    def __init__(self):
        self._clock = _Clock()
        super().__init__(self._clock)

    def time(self):
        return self._clock.now


def simulate(work):
    """Like ``asyncio.run``, for work that uses no sockets or threads."""
    with asyncio.Runner(loop_factory=_Loop) as runner:
        return runner.run(work)


def now():
    return asyncio.get_running_loop().time()
