"""One background event loop, on which sync calls run the async pipeline.

A loop in its own thread also works when the caller is inside a running loop, as in Jupyter.
There is only one because litellm's workers stay bound to the first loop that they meet.
"""

import asyncio
import os
import threading
from collections.abc import Coroutine
from concurrent.futures import ThreadPoolExecutor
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


def run_sync(work: Coroutine[Any, Any, T]) -> T:
    if threading.current_thread().name == _THREAD_NAME:
        # A callback on the shared loop would wait for itself there.
        with ThreadPoolExecutor(1) as pool:
            return pool.submit(asyncio.run, work).result()
    future = asyncio.run_coroutine_threadsafe(work, shared_loop())
    try:
        return future.result()
    finally:
        future.cancel()  # Stops the work after Ctrl-C, and does nothing otherwise.
