"""An embedder on a server, called through litellm."""

import asyncio
import os
import re
from typing import Any

from handoff import settings
from handoff.errors import ModelError
from handoff.loop import shared_loop
from handoff.models.failures import classify
from handoff.models.keys import key_variables, needs_key
from handoff.models.litellm_import import import_litellm
from handoff.models.litellm_log import silent_log

_TIMEOUT = 30.0
_CREDENTIALS = re.compile(r"(?<=://)[^/]*@|\?.*")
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
        self.name = f"{model} at {_CREDENTIALS.sub('', api_base).rstrip('/')}" if api_base else model

    async def embed(self, texts: list[str]) -> list[list[float]]:
        return await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(self._call(texts), shared_loop()))

    async def _call(self, texts: list[str]) -> list[list[float]]:
        litellm = await import_litellm()
        route, provider = self._route(litellm)
        variable, key = key_variables(provider)[0], _find_key(provider)
        if not key and not self._api_base and needs_key(provider):
            raise ModelError(f"{self._model} needs a key. Set {variable} in the environment or in .env.")
        options: dict[str, Any] = {
            "api_base": self._api_base,
            # Provider SDKs refuse to start without a key.
            "api_key": key or ("none" if self._api_base and provider != "ollama" else None),
            "timeout": _TIMEOUT,
            "num_retries": 0,
            "max_retries": _Zero(),
            "litellm_logging_obj": silent_log(route, []),
        }
        try:
            async with asyncio.timeout(_TIMEOUT):
                response = await litellm.aembedding(model=route, input=texts, **options)
            return [item["embedding"] for item in sorted(response.data, key=lambda item: item["index"] or 0)]
        except Exception as error:
            failure = classify(error, self._model, key, variable)
        message = _NO_SUCH_SETTING.sub("", str(failure))
        for flag, setting in _OWN_SETTINGS.items():
            message = message.replace(flag, setting)
        failure.args = (message,)
        raise failure  # Outside the except block: litellm's error may hold the key.

    def _route(self, litellm: Any) -> tuple[str, str]:
        """The name to give litellm, and the provider that it selects."""
        provider, slash, _ = self._model.partition("/")
        if slash and provider in litellm.provider_list:
            return self._model, provider
        if self._api_base:
            return f"openai/{self._model}", "openai"
        if listed := litellm.model_cost.get(self._model, {}).get("litellm_provider"):
            return self._model, listed
        raise ModelError(
            f"{self._model} is not a known embedder. Write 'local' or provider/name, "
            "or set HANDOFF_EMBEDDER_API_BASE."
        )


def _find_key(provider: str) -> str | None:
    """Never HANDOFF_API_KEY: that is the model's, whose provider may be another."""
    for source in (os.environ, settings.dotenv()):
        for variable in ("HANDOFF_EMBEDDER_API_KEY", *key_variables(provider)):
            if key := source.get(variable, "").strip():
                return key
    return None
