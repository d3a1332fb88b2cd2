"""Getting a system's seed, and an honest timing for it where there is one."""

from dataclasses import replace

from benchmarks import scripted
from benchmarks.data import Case
from benchmarks.meter import in_new_process
from benchmarks.systems import SYSTEMS, timed_run
from benchmarks.systems.base import Output, Setup
from handoff import tokens


def make_seed(name: str, case: Case, setup: Setup) -> tuple[Output, dict[str, float] | None]:
    """The output and what it cost.

    Only a run that took no reply from a cache has a cost. A later run that ends with the very same
    model text is given that cost again; any other cached run has none.
    """
    cost = None
    if SYSTEMS[name].kind == "baseline" or setup.model == scripted.NAME:
        output = SYSTEMS[name].load()(case, replace(setup, store=None, reuse=False))
    else:
        output, timing = in_new_process(timed_run, name, case, setup)
        key = [name, case.name, setup.client().identity, output.written]
        if output.calls and not output.cached:
            cost = timing | {
                field: getattr(output, field) for field in ("calls", "input_tokens", "output_tokens")
            }
        if setup.store and cost:
            setup.store.put("costs", key, cost)
        elif setup.store:
            cost = setup.store.get("costs", key)
    if (used := tokens.count(output.seed)) > setup.budget:
        raise RuntimeError(f"{name} gave {used} tokens for {case.name}, over the budget of {setup.budget}.")
    if setup.store:
        setup.store.show(f"{setup.label}/{case.name}/{name}.txt", output.seed)
    return output, cost
