"""The results as Markdown tables."""

from collections.abc import Iterable, Iterator, Sequence
from statistics import median

from benchmarks.measures.work import KINDS
from benchmarks.results import Row
from benchmarks.systems import SYSTEMS

_NONE = "–"
_COSTS = ("calls", "input_tokens", "output_tokens", "wall_s", "cpu_s", "peak_mb")


def _table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return f"### {title}\n\n" + "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)


def pooled(rows: Sequence[Row], measure: str) -> tuple[float, int] | None:
    """A count and its total over all the rows, unless one of them lacks the measure."""
    if not all(measure in row for row in rows):
        return None
    total = sum(row[measure][1] for row in rows)
    return (sum(row[measure][0] for row in rows), total) if total else None


def _share(rows: Sequence[Row], measure: str, with_count: bool = True) -> str:
    if (found := pooled(rows, measure)) is None:
        return _NONE
    count, total = found
    return f"{count / total:.0%} ({count}/{total})" if with_count else f"{count / total:.1%}"


def _typical(rows: Sequence[Row], measure: str, style: str = ",.0f") -> str:
    return (
        format(median(row[measure] for row in rows), style) if all(measure in row for row in rows) else _NONE
    )


def side_by_side(conversations: Row) -> tuple[list[str], dict[str, list[Row]]]:
    """The conversations on which the most systems ran, and each system's rows for them.

    Only systems that ran on the same input are ever compared.
    """
    fullest = max(conversations.values(), key=len)
    names = [name for name, rows in conversations.items() if rows.keys() >= fullest.keys()]
    return names, {
        system: [conversations[name][system] for name in names] for system in SYSTEMS if system in fullest
    }


def _fidelity(model: str, conversations: Row) -> Iterator[str]:
    names, systems = side_by_side(conversations)
    where = f"{model} on {', '.join(names)}"
    yield _table(
        f"Fidelity: {where}",
        [
            "System",
            "Seed tokens",
            "Answer coverage",
            "Reader F1",
            "Inventions",
            "Unsupported (model-labelled)",
        ],
        (
            [
                SYSTEMS[name].title,
                _typical(rows, "seed_tokens"),
                _share(rows, "coverage"),
                _share(rows, "reader", with_count=False),
                sum(row["inventions"] for row in rows),
                _share(rows, "unsupported"),
            ]
            for name, rows in systems.items()
        ),
    )
    if called := {name: rows for name, rows in systems.items() if "runtime" in rows[0]}:
        yield _table(
            f"Cost of one uncached run: {where}",
            ["System", "Calls", "Tokens in", "Tokens out", "Wall s", "CPU s", "Peak MB", "Load average"],
            (
                [
                    SYSTEMS[name].title,
                    *(_typical(rows, cost) for cost in _COSTS),
                    _typical(rows, "load", ".1f"),
                ]
                for name, rows in called.items()
            ),
        )
        if len(runtimes := {row["runtime"] for rows in called.values() for row in rows}) > 1:
            yield f"**These rows come from different builds of the model: {', '.join(sorted(runtimes))}.**"
    yield _table(
        f"Answer coverage by conversation: {model}",
        ["System", *conversations, "All"],
        _by_conversation(conversations),
    )


def _by_conversation(conversations: Row) -> Iterator[list[str]]:
    for measure, note in (("coverage", ""), ("task_coverage", ", the question as its task")):
        for name, system in SYSTEMS.items():
            rows = [systems.get(name, {}) for systems in conversations.values()]
            if any(measure in row for row in rows):
                yield [system.title + note, *(_share([row], measure) for row in rows), _share(rows, measure)]


def _work(model: str, groups: Row) -> Iterator[str]:
    for group, systems in groups.items():
        one = next(iter(systems.values()))
        yield _table(
            f"Work recall: {model} model on {group} "
            f"(runs: {one['runs']}; longer than the budget: {one['runs_over_budget']})",
            ["System", "Changed files", "User's ids", "Failed commands", "Last request", "Inventions"],
            (
                [
                    system.title,
                    *(_share([systems[name]], kind) for kind in KINDS),
                    systems[name]["inventions"],
                ]
                for name, system in SYSTEMS.items()
                if name in systems
            ),
        )


def _parallel(systems: Row) -> Iterator[tuple[str, str]]:
    ours = systems.get("handoff")
    for name in filter(systems.get, SYSTEMS):
        row = systems[name]
        text = f"{row['wall_s']:.1f} s, {row['calls']} calls"
        if name == "handoff":
            text += f"; {row['wall_s'] / row['floor_s']:.2f}× the floor of {row['floor_s']:.0f} s"
        elif ours:
            text += f"; {row['wall_s'] / ours['wall_s']:.1f}× handoff's time"
        yield f"200k tokens, 1 s a call, 16 at once: {SYSTEMS[name].title}", text


def _speed(cases: Row) -> Iterator[tuple[str, str]]:
    yield from _parallel(cases.get("parallel", {}))
    if logs := list(cases.get("sent", {}).values()):
        sent, history = (sum(log[part] for log in logs) for part in ("sent", "history"))
        shares = [log["sent"] / log["history"] for log in logs]
        yield (
            f"Tokens sent for {len(logs)} Claude Code and Codex logs",
            f"{sent / history:.0%} of {history:,}; by log, {min(shares):.0%} to {max(shares):.0%}",
        )
    for size, row in cases.get("incremental", {}).items():
        yield (
            f"Calls for {int(size):,} tokens: first; unchanged; 1% appended",
            f"{row['first']}; {row['unchanged']}; {row['appended']}",
        )
    if len(sizes := cases.get("scale", {})) == 2:
        small, large = (sizes[size] for size in sorted(sizes, key=int))
        yield (
            "1M tokens against 100k, instant model",
            f"{large['cpu_s'] / small['cpu_s']:.1f}× the CPU "
            f"({large['cpu_s']:.1f} s against {small['cpu_s']:.2f} s); {large['peak_mb']:.0f} MB",
        )
    if row := cases.get("seed", {}).get("command"):
        for kind, option in (("plain_s", ""), ("task_s", " --task")):
            yield (
                f"`handoff seed{option}` on a 100k-token document",
                f"{row[kind]:.2f} s; {row[kind] / row['litellm_s']:.2f}× `import litellm`",
            )
    if row := cases.get("seed", {}).get("tasks"):
        yield (
            f"{row['seeds']} task seeds in one process",
            f"index builds: {row['index_builds']}; "
            f"first seed {row['first_s']:.2f} s, then {row['later_s']:.2f} s",
        )


def markdown(results: Row) -> str:
    parts: list[str] = []
    for model, conversations in results.get("fidelity", {}).items():
        parts += _fidelity(model, conversations)
    if judges := results.get("judges"):
        rows = (
            [name, _share([row], "false_flagged"), _share([row], "true_flagged")]
            for name, row in judges.items()
        )
        parts.append(
            _table(
                "The entailment model on known sentences", ["Model", "False, flagged", "True, flagged"], rows
            )
        )
    for model, groups in results.get("work", {}).items():
        parts += _work(model, groups)
    if cases := results.get("speed"):
        parts.append(_table("Speed: scripted model, medians", ["Case", "Result"], _speed(cases)))
    if machine := results.get("machine"):
        versions = ", ".join(f"{name} {number}" for name, number in machine["versions"].items())
        parts.append(f"Measured on {machine['cores']} cores of {machine['cpu']}, with {versions}.")
    return "\n\n".join(parts) or "There are no results yet."
