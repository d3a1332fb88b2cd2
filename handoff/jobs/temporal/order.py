"""A run's options. They travel through the store, so that access to Temporal cannot change --api-base."""

from dataclasses import asdict, fields, replace
from typing import Any, cast

from handoff.errors import InputError
from handoff.jobs.plan import Plan, RunOptions
from handoff.jobs.temporal.records import RunRecords
from handoff.models.absent import NO_MODEL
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


def plan_for_workers(plan: Plan) -> Plan:
    """With this machine's settings. What those and the flags leave open is the workers' choice."""
    options: dict[str, Any] = dict(plan.options)
    options |= {name: read_number(name, options.get(name), *rule) for name, rule in _NUMBERS.items()}
    model = options.get("model") or setting("model")
    address = options.get("api_base") or (setting("api_base") if _takes_an_address(model) else None)
    if address and (redact_text(address) != address or "?" in address or "@" in address):
        raise InputError(
            "--api-base seems to hold a password, which the store will not keep. "
            "Leave it out here, and give it to each worker."
        )
    return replace(plan, options=cast(RunOptions, options | {"model": model, "api_base": address}))


def _takes_an_address(model: object) -> bool:
    return model != NO_MODEL and not str(model).startswith(PREFIX)


def with_defaults(plan: Plan, defaults: RunOptions) -> Plan:
    """A worker's ``defaults`` fill what the run leaves open."""
    given = {name: value for name, value in plan.options.items() if value is not None}
    model, own_model = given.get("model"), defaults.get("model")
    if own_model and model not in (None, own_model):
        if defaults.get("api_base") and "api_base" not in given and _takes_an_address(model):
            # Either guess could send the transcripts somewhere that nobody chose.
            raise InputError(
                f"A worker's --api-base is for {own_model}, and the run names {model}. "
                "Give the run an --api-base too."
            )
        defaults = {"concurrency": defaults.get("concurrency")}  # The address and window are another model's.
    return replace(plan, options=cast(RunOptions, {**defaults, **given}))


def save_plan(records: RunRecords, plan: Plan) -> None:
    values = asdict(plan)
    records.put({"order": {"calls": values.pop("options"), "plan": values}})


def load_plan(records: RunRecords) -> Plan:
    """An earlier release may have saved it, with the values divided otherwise between the two parts."""
    if (order := records.get("order")) is None:
        raise OtherStoreError(f"The run was not submitted to this store, {records.database.name}.")
    values = {**order["plan"], **order["calls"]}
    own: dict[str, Any] = {one.name: values.pop(one.name) for one in fields(Plan) if one.name in values}
    own |= {name: tuple(value) for name, value in own.items() if isinstance(value, list)}
    return Plan(**own, options=cast(RunOptions, values))
