"""A test that lacks something skips for users and fails in CI."""

import importlib
import os

import pytest


def missing(reason):
    if os.environ.get("HANDOFF_REQUIRE_ALL"):  # Set by .ci/run.
        pytest.fail(reason)
    pytest.skip(reason, allow_module_level=True)


def need(module, extra):
    try:
        return importlib.import_module(module)
    except ImportError:
        return missing(f"needs {module}: pip install '.[{extra}]'")
