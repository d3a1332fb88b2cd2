"""The program that holds a loaded model. It talks to ``engine`` in lines of JSON on stdin and stdout."""

import json
import os
import queue
import signal
import sys
import threading
import time
from dataclasses import asdict
from pathlib import Path
from typing import Any, TextIO

from handoff.errors import ContextOverflowError
from handoff.models.base import Reply
from handoff.models.embedded.batch import RollingBatch
from handoff.models.failures import describe

Orders = queue.SimpleQueue[dict[str, Any]]


def main(folder: Path) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent decides what Ctrl-C stops.
    results = os.fdopen(os.dup(1), "w")
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # Whatever native code prints is not a result.
    orders = Orders()
    threading.Thread(target=_listen, args=(orders,), daemon=True).start()
    try:
        batch = RollingBatch(folder)
        _report(results, loaded=True)
        _serve(batch, orders, results)
    except Exception as error:
        _report(results, failure=describe(error))
    finally:
        os._exit(1)  # A normal exit would wait for the thread that is reading stdin.


def _listen(orders: Orders) -> None:
    try:
        for line in sys.stdin.buffer:
            orders.put(json.loads(line))
    finally:
        os._exit(0)  # The parent is gone, even if it was killed.


def _serve(batch: RollingBatch, orders: Orders, results: TextIO) -> None:
    while True:
        if batch.is_busy and orders.empty():
            for number, outcome in batch.step().items():
                if isinstance(outcome, Reply):
                    _report(results, number=number, reply=asdict(outcome))
                else:
                    _report(results, number=number, overflow=str(outcome))
            time.sleep(0.0002)  # A step holds the GIL, so this is the listener's turn.
        elif "cancel" in (order := orders.get()):
            batch.cancel(order["cancel"])
        else:
            try:
                batch.add(**order)
            except ContextOverflowError as error:
                _report(results, number=order["number"], overflow=str(error))


def _report(results: TextIO, **fields: object) -> None:
    print(json.dumps(fields), file=results, flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
