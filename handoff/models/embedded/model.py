"""The embedded model as the client sees it."""

import asyncio
from concurrent.futures import Future

from handoff.errors import MissingExtraError
from handoff.loop import shared_loop
from handoff.models.backend import DEFAULT_WINDOW, FREE, Backend, Readiness
from handoff.models.base import Prompt, Reply
from handoff.models.embedded import runtime, store
from handoff.models.embedded.engine import Engine, shared_engine
from handoff.models.threads import in_thread

PREFIX = "local/"
DEFAULT_MODEL = f"{PREFIX}HuggingFaceTB/SmolLM3-3B"


class EmbeddedModel(Backend):
    small = True
    price = FREE
    concurrency = 12

    def __init__(self, name: str, window: int | None) -> None:
        self._source = store.locate(name.removeprefix(PREFIX))
        self._setting_up: Future[None] | None = None
        self.name = name
        self.identity = f"{name} {self._source.fingerprint}"
        self.context_window = window or DEFAULT_WINDOW

    def readiness(self) -> Readiness:
        if not runtime.is_installed():
            return Readiness(False, str(_missing_extra()))
        if self._source.is_ready:
            return Readiness(True, f"{self.name} is on disk, in {self._source.converted}.")
        work = "download and convert" if self._source.on_hub else "convert"
        size = " (6.2 GB)" if self.name == DEFAULT_MODEL else ""
        return Readiness(True, f"The first export will {work} {self.name}{size}.")

    async def prepare(self) -> None:
        await self._engine()

    async def complete(self, messages: Prompt, max_tokens: int) -> Reply:
        engine = await self._engine()
        return await asyncio.wrap_future(engine.submit(messages, max_tokens))

    async def _engine(self) -> Engine:
        if self._setting_up is None:  # Concurrent first calls share one attempt.
            if not runtime.is_installed():
                raise _missing_extra()
            work = in_thread(lambda: store.ensure_converted(self._source))
            self._setting_up = asyncio.run_coroutine_threadsafe(work, shared_loop())
        await asyncio.shield(asyncio.wrap_future(self._setting_up))
        engine = shared_engine(self._source.converted)
        await asyncio.wrap_future(engine.loaded)
        return engine


def _missing_extra() -> MissingExtraError:
    return MissingExtraError("The embedded model, which runs unless --model names another,", "local")
