"""Stopping a command's work on SIGTERM or Ctrl-C, and letting it tidy up."""

import asyncio
import signal
import threading
from collections.abc import Coroutine
from typing import Any, TypeVar

from handoff.loop import run_sync

T = TypeVar("T")


def until_a_signal(work: Coroutine[Any, Any, T]) -> T | signal.Signals:
    """The result, or the signal that cancelled the work. A second signal ends the process at once."""
    if threading.current_thread() is not threading.main_thread():
        return run_sync(work)
    received: list[signal.Signals] = []
    tasks: list[asyncio.Task[T]] = []

    async def guarded() -> T | signal.Signals:
        tasks.append(asyncio.create_task(work))
        if received:
            tasks[0].cancel()
        await asyncio.wait(tasks)
        return received[0] if tasks[0].cancelled() else tasks[0].result()

    def stop(number: int, _: object) -> None:
        received.append(signal.Signals(number))
        for one in before:
            signal.signal(one, signal.SIG_DFL)
        for task in tasks:
            task.get_loop().call_soon_threadsafe(task.cancel)

    before = {one: signal.getsignal(one) for one in (signal.SIGINT, signal.SIGTERM)}
    try:
        for one in before:
            signal.signal(one, stop)
        return run_sync(guarded())
    finally:
        for one, handler in before.items():
            signal.signal(one, handler)
