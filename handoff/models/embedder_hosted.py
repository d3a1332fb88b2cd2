"""An embedder on a server, called through litellm."""

import asyncio
import re

from handoff.errors import ModelError
from handoff.loop import shared_loop
from handoff.models.failures import classify_error
from handoff.models.litellm_import import import_litellm
from handoff.models.litellm_log import silent_log
from handoff.models.route import find_route, without_credentials

_TIMEOUT = 30.0
# The cures in a model's errors name its flags.
_OWN_SETTINGS = {"--model": "HANDOFF_EMBEDDER", "--api-base": "HANDOFF_EMBEDDER_API_BASE"}
_NO_SUCH_SETTING = re.compile(
    r", or (?:lower --concurrency|raise HANDOFF_REQUEST_TIMEOUT)| Lower --context-window\."
)


class _Zero(int):
    """For embeddings litellm takes ``max_retries or 2``, which would add a second retry layer."""

    def __bool__(self) -> bool:
        return True


class HostedEmbedder:
    def __init__(self, model: str, api_base: str | None) -> None:
        self._model, self._api_base = model, api_base
        # Two servers may give one name to different models.
        self.name = f"{model} at {without_credentials(api_base)}" if api_base else model

    async def embed(self, texts: list[str]) -> list[list[float]]:
        return await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(self._call(texts), shared_loop()))

    async def _call(self, texts: list[str]) -> list[list[float]]:
        litellm = await import_litellm()
        # Never HANDOFF_API_KEY: that is the model's, whose provider may be another.
        route = find_route(self._model, self._api_base, "HANDOFF_EMBEDDER_API_KEY").settle(litellm)
        if not route.provider or ("/" in route.name and route.provider not in litellm.provider_list):
            raise ModelError(
                f"{self._model} is not a known embedder. Write 'local' or provider/name, "
                "or set HANDOFF_EMBEDDER_API_BASE."
            )
        if route.lacks_key:
            raise ModelError(f"{self._model} needs a key. Set {route.key_variable}.")
        try:
            async with asyncio.timeout(_TIMEOUT):
                response = await litellm.aembedding(
                    input=texts,
                    timeout=_TIMEOUT,
                    max_retries=_Zero(),
                    litellm_logging_obj=silent_log(route.name, []),
                    **route.request_options(),
                )
            return [item["embedding"] for item in sorted(response.data, key=lambda item: item["index"] or 0)]
        except Exception as error:
            failure = classify_error(error, self._model, route.key, route.key_variable)
        message = _NO_SUCH_SETTING.sub("", str(failure))
        for flag, setting in _OWN_SETTINGS.items():
            message = message.replace(flag, setting)
        failure.args = (message,)
        raise failure  # Outside the except block: litellm's error may hold the key.
