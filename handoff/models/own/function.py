"""A function from prompt text to reply text."""

import hashlib
import inspect
import marshal
from collections.abc import Callable
from typing import Any

from handoff.errors import ModelError
from handoff.models.base import Prompt, Reply
from handoff.models.own.base import AdoptedModel, call_users_code, identify_object
from handoff.models.remote import ASSUMED_WINDOW


class FunctionModel(AdoptedModel):
    def __init__(self, function: Callable[[str], Any], window: int | None) -> None:
        name = getattr(function, "__name__", type(function).__name__)
        super().__init__(f"{name}()", None, window or ASSUMED_WINDOW)
        self.identity = _identify_function(function)
        self._function = function

    async def _request(self, messages: Prompt, parameters: dict[str, Any]) -> Reply:
        answer = await call_users_code(
            self._function, "\n\n".join(message["content"] for message in messages)
        )
        if isinstance(answer, Reply):
            return answer
        if answer is None or isinstance(answer, str):
            return Reply(answer)
        raise ModelError(
            f"The model {self.name} returned a {type(answer).__name__}. Return the reply's text."
        )


def _identify_function(function: Callable[[str], Any]) -> str:
    """A function that holds no values is known by its code, so its cached replies serve later runs too."""
    if (
        not inspect.isfunction(function)
        or function.__closure__
        or function.__defaults__
        or function.__kwdefaults__
    ):
        return identify_object(function)
    code = hashlib.sha256(marshal.dumps(function.__code__, 2)).hexdigest()[:16]
    return f"{function.__module__}.{function.__qualname__} {code}"
