"""One background event loop, on which sync calls run the async pipeline.

A loop in its own thread also works when the caller is inside a running loop, as in Jupyter.
There is only one because litellm's workers stay bound to the first loop that they meet.
"""

import asyncio
import os
import threading
from collections.abc import Awaitable, Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar
from dataclasses import dataclass, field
from queue import SimpleQueue
from typing import Any, TypeVar

T = TypeVar("T")

_loops: dict[int, asyncio.AbstractEventLoop] = {}  # By process id: a fork does not inherit the thread.
_starting = threading.Lock()
_THREAD_NAME = "handoff-loop"


def shared_loop() -> asyncio.AbstractEventLoop:
    with _starting:
        if os.getpid() not in _loops:
            loop = _loops[os.getpid()] = asyncio.new_event_loop()
            threading.Thread(target=loop.run_forever, name=_THREAD_NAME, daemon=True).start()
        return _loops[os.getpid()]


@dataclass
class _BlockedCaller:
    """A sync call made inside a running loop. While it waits, it does errands on that loop."""

    loop: asyncio.BaseEventLoop
    errands: SimpleQueue[Callable[[], None] | None] = field(default_factory=SimpleQueue)
    is_waiting: bool = True


_caller: ContextVar[_BlockedCaller | None] = ContextVar("handoff_caller", default=None)


def run_sync(work: Coroutine[Any, Any, T]) -> T:
    if threading.current_thread().name == _THREAD_NAME:
        # A callback on the shared loop would wait for itself there.
        with ThreadPoolExecutor(1) as pool:
            return pool.submit(asyncio.run, work).result()
    running = asyncio._get_running_loop()
    caller = _BlockedCaller(running) if isinstance(running, asyncio.BaseEventLoop) else None
    token = _caller.set(caller)  # The task below copies this context.
    future = asyncio.run_coroutine_threadsafe(work, shared_loop())
    _caller.reset(token)
    try:
        if caller:
            future.add_done_callback(lambda _: caller.errands.put(None))
            while errand := caller.errands.get():
                errand()
        return future.result()
    finally:
        if caller:
            caller.is_waiting = False
        future.cancel()  # Stops the work after Ctrl-C, and does nothing otherwise.


async def on_callers_loop(work: Awaitable[T]) -> T:
    """Await something of the user's, whose connections and locks may belong to the loop that called us."""
    caller = _caller.get()
    if caller is None or not caller.is_waiting:
        return await work

    async def awaited() -> T:
        return await work

    # Started at once, so that it runs beside any errand for which the loop is being turned already.
    outcome = asyncio.run_coroutine_threadsafe(awaited(), caller.loop)

    async def finished() -> None:
        await asyncio.gather(asyncio.wrap_future(outcome), return_exceptions=True)

    caller.errands.put(lambda: _run_nested(caller.loop, finished()))
    return await asyncio.wrap_future(outcome)


def _run_nested(loop: Any, work: Awaitable[T]) -> T:
    """Turn a loop from inside one of its own callbacks, for which asyncio has no public call."""
    outer_task, owed = asyncio.current_task(loop), len(loop._ready)
    if outer_task:
        asyncio.tasks._leave_task(loop, outer_task)
    try:
        task = asyncio.ensure_future(work, loop=loop)
        while not task.done():
            loop._run_once()
        return task.result()
    finally:
        # The interrupted turn has counted its callbacks, and will take that many off the queue.
        for _ in range(owed):
            loop.call_soon(lambda: None)
        if outer_task:
            asyncio.tasks._enter_task(loop, outer_task)
