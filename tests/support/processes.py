"""Real processes for tests. They are forked, so they start warm and can run a closure."""

import ctypes
import multiprocessing
import os
import traceback

import pytest

from tests.support.needs import missing

if not hasattr(os, "fork"):
    missing("needs a system that can fork")

PATIENCE = 180  # Seconds. Only a hang takes this long.
forking = multiprocessing.get_context("fork")
# Python 3.12 warns of a fork beside threads, such as the shared event loop's.
forks_beside_threads = pytest.mark.filterwarnings("ignore:.*multi-threaded.*fork:DeprecationWarning")


class Child:
    """Runs ``work(*arguments)`` in a process of its own. Leaving its ``with`` block kills it."""

    def __init__(self, work, *arguments):
        self._answers, answer = forking.Pipe(duplex=False)

        def run():
            try:
                answer.send((work(*arguments), None))
            except BaseException:
                answer.send((None, traceback.format_exc()))

        self._process = forking.Process(target=run)
        self._process.start()
        answer.close()

    @property
    def has_ended(self):
        return self._answers.poll()

    def result(self):
        assert self._answers.poll(PATIENCE), "The child hangs."
        value, failure = self._answers.recv()
        self._process.join()
        assert failure is None, failure
        return value

    def kill(self):
        self._process.kill()
        self._process.join()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()
        self._answers.close()


def in_a_child(work, *arguments):
    with Child(work, *arguments) as child:
        return child.result()


def give_up_privileges():
    """Make file permissions bind this process, even as root. Call it only in a child.

    It keeps its user, as another one may be unable to read this Python or this checkout.
    """
    if os.geteuid() == 0:
        version_3, nothing = (ctypes.c_uint32 * 2)(0x20080522, 0), (ctypes.c_uint32 * 6)()
        assert ctypes.CDLL(None).capset(version_3, nothing) == 0
