"""The process that runs a model, shared by all clients.

It is a child process because OpenVINO holds the GIL for a second or more at each step. In a
thread, that would stall the caller's event loop, the progress bar and Ctrl-C.
"""

import atexit
import itertools
import json
import os
import queue
import subprocess
import threading
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

from handoff.errors import ContextOverflowError, ModelError
from handoff.models.base import Prompt, Reply
from handoff.models.embedded.runtime import start_program


class Engine:
    def __init__(self, folder: Path) -> None:
        self.loaded: Future[None] = Future()
        self.loaded.set_running_or_notify_cancel()  # Shared, so no one caller may cancel it.
        self.failure: ModelError | None = None
        self._folder = folder
        self._numbers = itertools.count()
        self._pending: dict[int, Future[Reply]] = {}
        self._orders: queue.SimpleQueue[dict[str, Any] | None] = queue.SimpleQueue()
        self.process = start_program("worker", [str(folder)], subprocess.PIPE)
        threading.Thread(target=self._write, args=(self.process.stdin,), daemon=True).start()
        threading.Thread(target=self._read, args=(self.process.stdout,), daemon=True).start()
        atexit.register(self._stop, os.getpid())

    def submit(self, messages: Prompt, max_tokens: int) -> Future[Reply]:
        number = next(self._numbers)
        outcome = self._pending[number] = Future()

        def forget(_: Future[Reply]) -> None:
            del self._pending[number]
            if outcome.cancelled():
                self._orders.put({"cancel": number})

        outcome.add_done_callback(forget)
        self._orders.put({"number": number, "messages": messages, "max_tokens": max_tokens})
        if self.failure:
            self._settle(number, self.failure)
        return outcome

    def _stop(self, owner: int) -> None:
        if os.getpid() == owner:  # A fork inherits exit handlers, but not the right to end this.
            self.process.kill()
            self.process.wait()

    def _write(self, pipe: IO[bytes]) -> None:
        with suppress(OSError), pipe:  # The reader reports a worker that has died.
            for order in iter(self._orders.get, None):
                pipe.write(json.dumps(order).encode() + b"\n")
                pipe.flush()

    def _read(self, pipe: IO[bytes]) -> None:
        cause = None
        with pipe:
            for line in pipe:
                with suppress(ValueError):  # Not a result: a start-up hook printed, or the worker was killed.
                    cause = self._take(json.loads(line)) or cause
        status = self.process.wait()
        self.failure = ModelError(
            f"The model in {self._folder} failed ({cause or f'exit status {status}'}). Check that 8 GB "
            "of memory are free and that it is a chat model. A converted folder is made again if deleted."
        )
        self._orders.put(None)
        if not self.loaded.done():
            self.loaded.set_exception(self.failure)
        for number in list(self._pending):
            self._settle(number, self.failure)

    def _take(self, result: object) -> str | None:
        """Act on one result. A failure's cause is returned."""
        match result:
            case {"loaded": True}:
                self.loaded.set_result(None)
            case {"number": number, "reply": reply}:
                self._settle(number, Reply(**reply))
            case {"number": number, "overflow": message}:
                self._settle(number, ContextOverflowError(message))
            case {"failure": cause}:
                return str(cause)
        return None

    def _settle(self, number: int, result: Reply | ModelError) -> None:
        with suppress(KeyError, InvalidStateError):  # The caller has cancelled it.
            if isinstance(result, Reply):
                self._pending[number].set_result(result)
            else:
                self._pending[number].set_exception(result)


_engines: dict[tuple[int, Path], Engine] = {}  # By process id too: a fork does not inherit the threads.
_creating = threading.Lock()


def shared_engine(folder: Path) -> Engine:
    key = os.getpid(), folder
    with _creating:
        if key not in _engines or _engines[key].failure:
            _engines[key] = Engine(folder)
        return _engines[key]
