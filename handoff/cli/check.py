"""``handoff check``."""

from typing import Annotated

from typer import Option

from handoff import api
from handoff.cli import options
from handoff.cli.output import result
from handoff.errors import HandoffError
from handoff.loop import run_sync
from handoff.seed.compose import compose
from handoff.seed.request import SeedRequest
from handoff.settings import seed_budget
from handoff.templates import Templates
from handoff.wrapper import inline


def check(
    doc: options.Doc,
    budget: options.Budget = None,
    task: options.Task = None,
    probes: Annotated[
        str | None,
        Option(metavar="FILE", help="Questions with answers, for a model to answer from the seed."),
    ] = None,
    min_pass: Annotated[float, Option(min=0, max=1, help="The share of probes that must pass.")] = 1.0,
    templates: options.Templates = None,
    model: options.Model = None,
    api_base: options.ApiBase = None,
    context_window: options.ContextWindow = None,
    concurrency: options.Concurrency = None,
) -> None:
    """Report what a seed keeps and loses. Exits with 1 if too few probes pass."""
    from handoff.models.client import Client
    from handoff.report.account import write_report
    from handoff.report.probes import ask_probes, read_probes

    questions, layout = read_probes(probes) if probes else [], Templates(templates)
    loaded = api.load(doc)
    request = SeedRequest(seed_budget(budget), task, advice=loaded._advice)
    seed, draft = compose(loaded._record, layout, request)
    result("\n".join(write_report(seed, draft)))
    if not questions:
        return
    client = Client(model, api_base=api_base, context_window=context_window, concurrency=concurrency)
    replies = run_sync(ask_probes(client, layout, seed.text, questions))
    result(f"\nProbes, answered by {client.name}:")
    passed = 0
    for probe, reply in zip(questions, replies, strict=True):
        passed += (is_right := probe.accepts(reply))
        wanted = "" if is_right else f" (expected: {' or '.join(probe.answers)})"
        result(f"  {'pass' if is_right else 'FAIL'}  {inline(f'{probe.question} {reply}{wanted}')}")
    result(f"{passed} of {len(questions)} passed.")
    if passed < min_pass * len(questions) - 1e-9:
        raise HandoffError("Too few probes passed. Raise --budget, give a --task, or pin what must survive.")
