"""A user's object in the shape of ``handoff.Model``."""

from handoff.errors import HandoffError, InputError, ModelError
from handoff.models.backend import Backend, Readiness
from handoff.models.base import Model, Prompt, Reply
from handoff.models.failures import describe
from handoff.models.own.base import call_users_code


class OwnModel(Backend):
    def __init__(self, model: Model, context_window: int | None) -> None:
        window = context_window or getattr(model, "context_window", None)
        name = getattr(model, "name", None)
        if not (isinstance(name, str) and isinstance(window, int) and hasattr(model, "complete")):
            raise InputError(
                f"A {type(model).__name__} is not a model. Give a model's name, or an object with "
                "a name, a context_window and complete(messages, max_tokens)."
            )
        self._model = model
        self.name = self.identity = name
        self.context_window = window

    async def complete(self, messages: Prompt, max_tokens: int) -> Reply:
        try:
            answer = await call_users_code(self._model.complete, messages, max_tokens)
        except HandoffError:
            raise
        except Exception as error:
            raise ModelError(
                f"The model {self.name} raised {type(error).__name__}: {describe(error)}. "
                "To have a fault retried, raise handoff.errors.ModelUnavailableError."
            ) from error
        if answer is None or isinstance(answer, str):
            return Reply(answer)
        if isinstance(answer, Reply):
            return answer
        raise ModelError(
            f"The model {self.name} returned a {type(answer).__name__}. Return a str or a Reply."
        )

    def readiness(self) -> Readiness:
        return Readiness(True, f"{self.name} is your own model object.")
