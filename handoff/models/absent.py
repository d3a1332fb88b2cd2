"""``--model none``: code alone makes the document."""

from handoff.errors import InputError
from handoff.models.backend import FREE, Backend, Readiness
from handoff.models.base import Prompt, Reply

NO_MODEL = "none"


class AbsentModel(Backend):
    name = identity = NO_MODEL
    context_window = 128_000  # It sets the size of the episodes.
    price = FREE

    async def complete(self, messages: Prompt, max_tokens: int) -> Reply:
        raise InputError("This needs a model, and --model none names none. Name one.")

    def readiness(self) -> Readiness:
        return Readiness(True, "No model is used, so seeds hold quotations and the ledger.")
