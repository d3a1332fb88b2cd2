"""For the OpenAI Agents SDK: a session with a budget and a memory, and a filter for its own handoffs."""

from handoff.errors import MissingExtraError

try:
    from handoff.integrations.openai_agents_filter import input_filter
    from handoff.integrations.openai_agents_session import StoreSession
except ImportError as error:
    raise MissingExtraError("The Agents SDK integration", "openai-agents") from error

__all__ = ["StoreSession", "input_filter"]
