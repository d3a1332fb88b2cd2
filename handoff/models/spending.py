"""The cost limit: a call may start only if it could not pass the limit, whatever the open ones cost."""

from collections.abc import Iterable
from dataclasses import dataclass

from handoff.errors import CostLimitError


@dataclass
class Spending:
    """In US dollars. One machine keeps it in its gate; the workers of one run keep it in their store."""

    limit: float | None
    spent: float = 0.0

    def affords(self, worst: float, held: Iterable[float]) -> bool:
        """``held`` is the worst cost of each call that is under way."""
        return self.limit is None or self.spent + sum(held) + worst <= self.limit

    def refusal(self, worst: float) -> CostLimitError:
        return CostLimitError(
            f"Stopped after ${self.spent:.4f}: the next call could cost ${worst:.4f} and pass the limit "
            f"of ${self.limit:g}. Run again with a higher --max-cost to continue."
        )
