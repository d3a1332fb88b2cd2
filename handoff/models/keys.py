"""Finding a provider's key in the environment or in ``./.env``."""

import os

from handoff import settings

_USUAL_NAMES = {
    "gemini": ("GEMINI_API_KEY", "GOOGLE_API_KEY"),
    "ollama_chat": ("OLLAMA_API_KEY",),
    "together_ai": ("TOGETHERAI_API_KEY", "TOGETHER_API_KEY", "TOGETHER_AI_API_KEY"),
    "cohere_chat": ("COHERE_API_KEY",),
    "perplexity": ("PERPLEXITYAI_API_KEY", "PERPLEXITY_API_KEY"),
}
# Providers that are certain to refuse a call without a key. Others have their own ways to sign in.
_KEY_REQUIRED = {"anthropic", "deepseek", "gemini", "groq", "mistral", "openai", "openrouter", "xai"}


def key_variables(provider: str) -> tuple[str, ...]:
    return _USUAL_NAMES.get(provider, (f"{provider.upper()}_API_KEY",))


def find_key(provider: str) -> str | None:
    for source in (os.environ, settings.dotenv()):
        for variable in ("HANDOFF_API_KEY", *key_variables(provider)):
            if key := source.get(variable, "").strip():
                return key
    return None


def needs_key(provider: str) -> bool:
    """False also when the environment gives litellm another server or a token for this provider."""
    others = (f"{provider.upper()}_{suffix}" for suffix in ("API_BASE", "BASE_URL", "AUTH_TOKEN"))
    return provider in _KEY_REQUIRED and not any(map(os.environ.get, others))
