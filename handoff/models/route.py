"""Where a hosted model's or embedder's calls go, and the key that goes with them."""

import os
import re
from base64 import b64encode
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import unquote_to_bytes

from handoff import settings
from handoff.errors import InputError
from handoff.models import catalog

OLLAMA = "ollama_chat"

_KEY_VARIABLES = {
    "bedrock": ("AWS_BEARER_TOKEN_BEDROCK", "BEDROCK_API_KEY"),
    "cohere_chat": ("COHERE_API_KEY",),
    "gemini": ("GEMINI_API_KEY", "GOOGLE_API_KEY"),
    OLLAMA: ("OLLAMA_API_KEY",),
    "perplexity": ("PERPLEXITYAI_API_KEY", "PERPLEXITY_API_KEY"),
    "together_ai": ("TOGETHERAI_API_KEY", "TOGETHER_API_KEY", "TOGETHER_AI_API_KEY"),
}
_ADDRESS_VARIABLES = {
    "anthropic": ("ANTHROPIC_API_BASE", "ANTHROPIC_BASE_URL"),
    OLLAMA: ("OLLAMA_API_BASE",),
    "openai": ("OPENAI_BASE_URL", "OPENAI_API_BASE"),
}
# Certain to refuse a call without a key. Others have their own ways to sign in.
_KEY_REQUIRED = {"anthropic", "deepseek", "gemini", "groq", "mistral", "openai", "openrouter", "xai"}
# These start without a key, and would send a placeholder where their own sign-in belongs.
_KEYLESS = ("bedrock", "ollama", "sagemaker", "vertex_ai")
_SIGN_IN_SUFFIXES = ("AUTH_TOKEN", "AD_TOKEN", "CLIENT_ID")
_LOGIN = re.compile(r"(?<=://)[^/]*@")


@dataclass(frozen=True)
class Route:
    """``name`` is the user's, and ``provider`` is empty if the name tells nothing of one."""

    name: str
    provider: str
    address: str | None
    own_key_variable: str
    key: str | None = field(repr=False)

    @property
    def key_variable(self) -> str:
        return _key_variables(self.provider)[0] if self.provider else self.own_key_variable

    @property
    def lacks_key(self) -> bool:
        return self.provider in _KEY_REQUIRED and not (self.key or self.address or self._signs_in_otherwise)

    @property
    def _signs_in_otherwise(self) -> bool:
        variables = (f"{self.provider.upper()}_{suffix}" for suffix in _SIGN_IN_SUFFIXES)
        return self.provider.startswith(_KEYLESS) or any(map(os.environ.get, variables))

    def settle(self, litellm: Any) -> "Route":
        """The route once litellm can be asked: a name such as Qwen/Qwen3-8B has a slash but no provider."""
        if self.address and self.provider not in litellm.provider_list:
            return find_route(f"openai/{self.name}", self.address, self.own_key_variable)
        return self

    def request_options(self) -> dict[str, Any]:
        """The arguments that every litellm call takes."""
        needs_placeholder = self.address and not self._signs_in_otherwise  # SDKs refuse to start without.
        options: dict[str, Any] = {
            "model": self.name,
            "api_base": self.address,
            "api_key": self.key or ("none" if needs_placeholder else None),
            "num_retries": 0,
        }
        # litellm's HTTP client refuses a login in the address beside the header that it always sends.
        if self.address and (login := _LOGIN.search(self.address)):
            options["api_base"] = _LOGIN.sub("", self.address, count=1)
            basic = b64encode(unquote_to_bytes(login[0].removesuffix("@"))).decode()
            options["extra_headers"] = {"Authorization": f"Basic {basic}"}
        return options


def find_route(name: str, api_base: str | None, own_key_variable: str) -> Route:
    """``own_key_variable`` comes before the provider's usual ones."""
    provider, slash, _ = name.partition("/")
    if not slash and api_base:
        name, provider = f"openai/{name}", "openai"
    elif not slash:
        provider = catalog.look_up(name).provider or ""
    key = settings.find_anywhere(own_key_variable, *_key_variables(provider))
    if key and key.startswith("os.environ/"):  # In litellm's notation, this stands for a variable's value.
        raise InputError(f"The key for {name} names a variable. Give the key itself.")
    return Route(name, provider, api_base or _find_address(provider), own_key_variable, key)


def without_credentials(address: str) -> str:
    """An address that is fit to print."""
    return _LOGIN.sub("", address).partition("?")[0].rstrip("/")


def _key_variables(provider: str) -> tuple[str, ...]:
    return _KEY_VARIABLES.get(provider, (f"{provider.upper()}_API_KEY",))


def _find_address(provider: str) -> str | None:
    """The server that the provider's usual variables name, such as OPENAI_BASE_URL."""
    variables = _ADDRESS_VARIABLES.get(provider, (f"{provider.upper()}_API_BASE",))
    return next(filter(None, map(settings.find_trusted, variables)), None)
