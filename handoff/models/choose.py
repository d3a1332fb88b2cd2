"""From arguments and settings to a model."""

import math
import re
from collections.abc import Callable
from typing import TypeVar

from handoff.errors import InputError
from handoff.models import commands
from handoff.models.absent import NO_MODEL, AbsentModel
from handoff.models.backend import Backend
from handoff.models.base import ModelArgument
from handoff.models.embedded.model import DEFAULT_MODEL, PREFIX, EmbeddedModel
from handoff.models.hosted import HostedModel
from handoff.models.own import adopt_model
from handoff.settings import setting

Number = TypeVar("Number", int, float)
SMALLEST_WINDOW = 4000


def read_number(
    name: str, given: Number | None, kind: Callable[[str], Number], least: float
) -> Number | None:
    """An argument, or else its setting, checked."""
    value = setting(name) if given is None else given
    if value is None:
        return None
    try:
        parsed = kind(str(value))
        if math.isfinite(parsed) and parsed >= least:
            return parsed
    except ValueError:
        pass
    label = f"HANDOFF_{name.upper()}" if given is None else f"--{name.replace('_', '-')}"
    wanted = "a whole number" if kind is int else "a number"
    raise InputError(f"{label} is {value!r}. Give {wanted} of at least {least:g}.")


def choose_backend(model: ModelArgument, api_base: str | None, context_window: int | None) -> Backend:
    if model is None or isinstance(model, str):
        backend = _find_named(
            model, api_base, read_number("context_window", context_window, int, SMALLEST_WINDOW)
        )
    elif api_base:
        raise InputError("A model object makes its own calls, so it cannot use api_base. Leave one out.")
    else:
        # An object that states its own window needs no setting, which may be meant for another model.
        is_asked = context_window is not None or not hasattr(model, "complete")
        window = read_number("context_window", context_window, int, SMALLEST_WINDOW) if is_asked else None
        backend = adopt_model(model, window)
    if backend.context_window < SMALLEST_WINDOW:
        raise InputError(
            f"{backend.name} has a window of {backend.context_window} tokens. "
            f"Choose a model with at least {SMALLEST_WINDOW}."
        )
    return backend


def _find_named(model: str | None, api_base: str | None, window: int | None) -> Backend:
    name = (model or setting("model") or "").strip()
    if name == NO_MODEL:
        return AbsentModel()
    if name.startswith(PREFIX):
        if api_base:
            raise InputError(f"{name} runs on this machine, so it cannot use --api-base. Leave one out.")
        return EmbeddedModel(name, window)
    if name.startswith(commands.PREFIX):
        return commands.choose_command(
            name, api_base, window, read_number("request_timeout", None, float, 0.1)
        )
    api_base = api_base or setting("api_base")
    if not name:
        if api_base:
            raise InputError("--api-base (or HANDOFF_API_BASE) needs a model. Add --model with its name.")
        return EmbeddedModel(DEFAULT_MODEL, window)
    if api_base and not re.match(r"https?://[^\s/]", api_base):
        raise InputError(
            "--api-base must be an http:// or https:// address, such as http://localhost:8080/v1."
        )
    timeout = read_number("request_timeout", None, float, 0.1)
    return HostedModel(name, api_base.rstrip("/") if api_base else None, window, timeout)
