"""handoff, through its public calls."""

import json

import handoff
from benchmarks import scripted
from benchmarks.data import Case
from benchmarks.systems.base import Output, Setup


def export(case: Case, setup: Setup) -> handoff.Handoff:
    return handoff.export(
        case.path,
        conversation=case.conversation,
        model=setup.chosen_model,
        api_base=setup.api_base,
        context_window=setup.window,
        concurrency=setup.concurrency,
        cache=setup.reuse,
    )


def whole(case: Case, setup: Setup) -> Output:
    doc = export(case, setup)
    seed, saved, usage = doc.seed(setup.budget), doc.to_json(), doc.usage
    parts = json.loads(saved)
    written = [node["text"] for node in parts["nodes"] if node["origin"] == "model"]
    written += [source["brief"] for source in parts["sources"]]
    return Output(
        seed.text,
        tuple(written),
        saved.encode(),
        usage.calls,
        usage.cached,
        usage.input_tokens,
        usage.output_tokens,
    )


def without_model_text(case: Case, setup: Setup) -> Output:
    """Every summary is blanked before the seed is cut, so its room goes to what code extracts."""
    parts = json.loads(export(case, Setup(model=scripted.NAME)).to_json())
    for node in parts["nodes"]:
        node["text"] = ""
    for source in parts["sources"]:
        source["brief"] = ""
    saved = json.dumps(parts).encode()
    return Output(handoff.load(saved).seed(setup.budget).text, document=saved)
