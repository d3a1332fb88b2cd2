"""MCP tools that read across all the agents of a store."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from handoff import tokens
from handoff.api.tools import PAGE_TOKENS, page_of
from handoff.text import counted
from handoff.wrapper import inline

if TYPE_CHECKING:
    from handoff.api.store import Store

ABOUT_STORE = (
    "This server holds the memory of many agents. Call digest for what they did lately, "
    "agents to list them, and recall_all to search what any of them said or was told."
)
_RESULTS, _QUERY_CHARACTERS = 8, 2000


def store_tools(
    store: "Store", audience: Sequence[str] | None, default_budget: int, largest_budget: int
) -> list[Callable[..., str]]:
    """The audience is fixed here, so that no call can widen it."""

    def digest(since: str = "yesterday", budget: int = default_budget) -> str:
        """Get what each active agent did, decided, failed at and left open.

        Args:
            since: From when: a date, yesterday, 36h or 7d.
            budget: The most tokens to return.
        """
        return str(store.digest(since, min(budget, largest_budget), audience=audience))

    def recall_all(query: str, since: str = "") -> str:
        """Search the messages of every agent. Each result names its agent, date and message.

        Args:
            query: Words that the passage would contain, such as a name, a path or an error.
            since: From when: a date, yesterday, 36h or 7d. Leave it out to search everything.
        """
        found = store.recall(
            query[:_QUERY_CHARACTERS], audience=audience, since=since or None, limit=_RESULTS
        )
        lines = (tokens.shorten(str(memory), PAGE_TOKENS // _RESULTS - 2) for memory in found)
        return "\n".join(lines) or "Nothing matches. Try other words."

    def agents(page: int = 1) -> str:
        """List the agents, each with its last activity and its title.

        Args:
            page: Which page of a long list, from 1.
        """
        lines = []
        for agent in store.agents(audience=audience):
            active = f", the last at {agent.active.astimezone():%Y-%m-%d %H:%M}" if agent.active else ""
            lines.append(f"{inline(agent.name)}: {counted(agent.messages, 'message')}{active}. {agent.title}")
        return page_of("\n".join(lines), page) if lines else "There are no agents."

    return [digest, recall_all, agents]
