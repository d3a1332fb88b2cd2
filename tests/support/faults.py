"""What every error about a database must be like."""

import re
import traceback
from contextlib import contextmanager

import pytest

from handoff import StoreError

PRIVATE = "The quokka lives under the porch."
PASSWORD = "hunter2"


@contextmanager
def refused(cause, kind=StoreError):
    """One short line, with no SQL, password or message in it or in an error that shows with it."""
    with pytest.raises(kind, match=cause) as caught:
        yield
    assert "\n" not in str(caught.value)
    assert len(str(caught.value)) < 400
    shown = "".join(traceback.format_exception(caught.value, limit=0))
    assert not re.search(f"SELECT|INSERT|UPDATE|CREATE|quokka|{PASSWORD}", shown)
