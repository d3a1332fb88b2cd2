"""A LoopGPT ``Agent``."""

from typing import Any

from handoff import formats, tokens
from handoff.errors import BudgetError
from handoff.formats.placing import place_in_notes
from handoff.frameworks.base import Framework, is_from, parse_seed
from handoff.messages import History

_REPLY_TOKENS = 1000  # What LoopGPT keeps free for the reply.


def detect(value: Any) -> bool:
    return is_from(value, "loopgpt") and hasattr(value, "constraints")


async def read(agent: Any) -> History:
    return formats.read(agent.config(), format="loopgpt")


async def inject(agent: Any, seed: str) -> Any:
    # The constraints are in every prompt, and are saved. The history loses its user turns.
    constraints = list(agent.constraints)
    place_in_notes(constraints, parse_seed(seed))
    growth = tokens.count("\n".join(constraints)) - tokens.count("\n".join(agent.constraints))
    room = _measure_room(agent)
    if room is not None and growth > max(room, 0):
        raise BudgetError(
            f"The seed adds {growth:,} tokens to the prompt of {agent.name}, which has room for "
            f"{max(room, 0):,}. Give a smaller budget, or the agent a model with a larger window."
        )
    agent.constraints = constraints
    return agent


def _measure_room(agent: Any) -> int | None:
    """LoopGPT never trims the header, so one that is too long fails every request."""
    try:
        limit = int(agent.model.get_token_limit())
    except (KeyError, NotImplementedError):  # It knows the limits of only a few models.
        return None
    return limit - _REPLY_TOKENS - tokens.count(agent.header_prompt() + agent.init_prompt)


FRAMEWORK = Framework("loopgpt", detect, read, inject)
