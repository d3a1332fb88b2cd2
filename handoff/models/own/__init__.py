"""The user's own model: an object, a provider's client, a framework's model or a function.

No framework is imported to tell which it is.
"""

from collections.abc import Callable
from typing import Any

from handoff.errors import InputError
from handoff.models.backend import Backend
from handoff.models.own.frameworks import AgentsSdkModel, AutoGenModel, LangChainModel, PydanticAiModel
from handoff.models.own.function import FunctionModel
from handoff.models.own.protocol import OwnModel
from handoff.models.own.providers import AnthropicClientModel, OpenAIClientModel

_BY_BASE_CLASS: dict[tuple[str, str], Callable[[Any, int | None], Backend]] = {
    ("langchain_core", "Runnable"): LangChainModel,
    ("pydantic_ai", "Model"): PydanticAiModel,
    ("agents", "Model"): AgentsSdkModel,
    ("autogen_core", "ChatCompletionClient"): AutoGenModel,
}


def adopt_model(model: Any, window: int | None) -> Backend:
    for base in type(model).__mro__:
        if adapter := _BY_BASE_CLASS.get((base.__module__.partition(".")[0], base.__name__)):
            return adapter(model, window)
    if isinstance(model, tuple) and len(model) == 2 and isinstance(model[1], str):
        client, name = model
        if provider := _find_provider(client):
            return provider(client, name, window)
        raise InputError(
            f"A {type(client).__name__} is not an OpenAI or Anthropic client. Give one, or a function."
        )
    if hasattr(model, "complete"):
        return OwnModel(model, window)
    if _find_provider(model):
        raise InputError('A client needs the name of a model beside it, as in model=(client, "name").')
    if callable(model) and not isinstance(model, type):
        return FunctionModel(model, window)
    raise InputError(
        f"A {type(model).__name__} is not a model. Give a model's name, a client with a name, a framework's "
        "model (not its agent), or a function from prompt to reply."
    )


def _find_provider(client: Any) -> type[OpenAIClientModel | AnthropicClientModel] | None:
    """By its methods, as tracing libraries wrap clients in classes of their own."""
    if hasattr(getattr(client, "chat", None), "completions"):
        return OpenAIClientModel
    return AnthropicClientModel if hasattr(getattr(client, "messages", None), "create") else None
