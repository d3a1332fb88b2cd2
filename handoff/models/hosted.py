"""A model on a server, called through litellm."""

import asyncio
from typing import Any

from handoff.errors import ModelError
from handoff.loop import shared_loop
from handoff.models import catalog
from handoff.models.backend import DEFAULT_WINDOW, FREE, Readiness
from handoff.models.base import Prompt, Reply
from handoff.models.failures import classify_error
from handoff.models.litellm_import import import_litellm
from handoff.models.litellm_log import silent_log
from handoff.models.remote import RemoteModel
from handoff.models.route import OLLAMA, find_route, without_credentials

_CONNECT_TIMEOUT = 4.0
_OLLAMA_LISTING = {
    "litellm_provider": "ollama",
    "mode": "chat",
    "input_cost_per_token": 0.0,
    "output_cost_per_token": 0.0,
}


class HostedModel(RemoteModel):
    def __init__(self, name: str, api_base: str | None, window: int | None, timeout: float | None) -> None:
        listing = catalog.look_up(name)
        # Of Ollama's two routes, only the chat route reports a cut-off reply.
        routed = f"{OLLAMA}/{name.removeprefix('ollama/')}" if name.startswith("ollama/") else name
        self._route = find_route(routed, api_base, "HANDOFF_API_KEY")
        self._is_ollama = self._route.provider == OLLAMA
        # Ollama takes memory for the whole window, and by default answers one call at a time.
        if self._is_ollama:
            window = window or min(listing.context_window or DEFAULT_WINDOW, DEFAULT_WINDOW)
            self.concurrency = 2
        super().__init__(name, listing, window)
        self.identity = f"{name} at {api_base}" if api_base else name
        self.address = self._route.address and without_credentials(self._route.address)
        self.price = FREE if self._is_ollama else listing.price
        self._timeout = timeout or (600.0 if self.address or self._is_ollama else 180.0)

    def readiness(self) -> Readiness:
        route = self._route
        if route.key:
            return Readiness(True, f"Found a key for {self.name}. No call was made to try it.")
        if route.address or self._is_ollama:
            return Readiness(True, f"{self.name} will be called without a key. The server was not contacted.")
        if route.lacks_key:
            cure = f"Set {route.key_variable} in the environment or in .env."
            return Readiness(False, f"{self.name} needs a key. {cure}")
        if not route.provider:
            cure = "Write provider/name, or give --api-base."
            return Readiness(False, f"{self.name} is not a known model. {cure}")
        return Readiness(
            True, f"{route.key_variable} is not set, so {self.name} must sign in some other way."
        )

    async def prepare(self) -> None:
        await import_litellm()

    async def complete(self, messages: Prompt, max_tokens: int) -> Reply:
        if self._route.lacks_key:
            raise ModelError(self.readiness().detail)
        return await super().complete(messages, max_tokens)

    async def _request(self, messages: Prompt, parameters: dict[str, Any]) -> Reply:
        call = asyncio.run_coroutine_threadsafe(self._call_litellm(messages, parameters), shared_loop())
        response = await asyncio.wrap_future(call)
        ollama_window = self.context_window if self._is_ollama else None
        return self._read_completion(response, messages, parameters, ollama_window)

    async def _call_litellm(self, messages: Prompt, parameters: dict[str, Any]) -> Any:
        import httpx

        litellm = await import_litellm()
        route = self._route = self._route.settle(litellm)
        if self._is_ollama:
            parameters = parameters | {"num_ctx": self.context_window}
            # For a model that it does not know, litellm asks the default port, blocking the loop.
            litellm.model_cost.setdefault(route.name, dict(_OLLAMA_LISTING))
        async with asyncio.timeout(self._timeout):
            return await litellm.acompletion(
                messages=messages,
                timeout=httpx.Timeout(self._timeout, connect=_CONNECT_TIMEOUT),
                max_retries=0,
                drop_params=True,
                litellm_logging_obj=silent_log(route.name, messages),
                **route.request_options(),
                **parameters,
            )

    def _classify(self, error: Exception) -> ModelError:
        return classify_error(error, self.name, self._route.key, self._route.key_variable)
