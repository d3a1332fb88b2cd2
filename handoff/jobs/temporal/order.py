"""A run's options. They go to the workers through the store, so only its users can redirect transcripts."""

from dataclasses import asdict, dataclass, replace
from typing import Any, Self

from handoff.errors import InputError
from handoff.jobs.plan import Calls, Plan
from handoff.jobs.temporal.records import Records
from handoff.models.choose import SMALLEST_WINDOW, read_number
from handoff.models.embedded.model import PREFIX
from handoff.settings import setting
from handoff.summary.redact import redact_text

_NUMBERS: dict[str, tuple[Any, int]] = {
    "context_window": (int, SMALLEST_WINDOW),
    "concurrency": (int, 1),
    "rpm": (int, 1),
    "tpm": (int, 1),
    "max_cost": (float, 0),
}


class OtherStoreError(InputError):
    """The worker's store is not the one that the run was submitted to."""


@dataclass(frozen=True)
class Order:
    plan: Plan
    calls: Calls

    @classmethod
    def of(cls, plan: Plan, flags: Calls) -> Self:
        """From this machine's flags and settings. What they leave open is the workers' choice."""
        numbers: dict[str, Any] = {
            name: read_number(name, getattr(flags, name), *rule) for name, rule in _NUMBERS.items()
        }
        model = flags.model or setting("model")
        address = flags.api_base or (None if str(model).startswith(PREFIX) else setting("api_base"))
        if address and (redact_text(address) != address or "?" in address or "@" in address):
            raise InputError(
                "--api-base seems to hold a password, which the store will not keep. "
                "Leave it out here, and give it to each worker."
            )
        return cls(plan, Calls(model, address, **numbers))

    def calls_over(self, defaults: Calls) -> Calls:
        if defaults.model and self.calls.model not in (None, defaults.model):
            if defaults.api_base and not self.calls.api_base and not str(self.calls.model).startswith(PREFIX):
                # Either guess could send the transcripts somewhere that nobody chose.
                raise InputError(
                    f"A worker's --api-base is for {defaults.model}, and the run names {self.calls.model}. "
                    "Give the run an --api-base too."
                )
            defaults = Calls(concurrency=defaults.concurrency)  # The address and window are another model's.
        return replace(
            defaults, **{name: value for name, value in vars(self.calls).items() if value is not None}
        )

    def save(self, records: Records) -> None:
        records.put({"order": asdict(self)})

    @classmethod
    def load(cls, records: Records) -> Self:
        if (value := records.get("order")) is None:
            raise OtherStoreError(f"The run was not submitted to this store, {records.database.name}.")
        plan: dict[str, Any] = {
            name: tuple(one) if isinstance(one, list) else one for name, one in value["plan"].items()
        }
        return cls(Plan(**plan), Calls(**value["calls"]))
