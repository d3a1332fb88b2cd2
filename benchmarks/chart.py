"""The headline figures as one row of bar charts."""

from collections.abc import Sequence
from pathlib import Path
from statistics import median

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from benchmarks import scripted
from benchmarks.report import pooled, side_by_side
from benchmarks.results import Row
from benchmarks.systems import SYSTEMS
from handoff import InputError

_COLOURS = {"handoff": "#1f6feb", "peer": "#6e7781", "baseline": "#c3c9d0"}
_PANELS = {
    "coverage": "Answer coverage\nhigher is better",
    "reader": "Reader F1\nhigher is better",
    "unsupported": "Unsupported sentences\nlower is better",
    "cpu_s": "CPU time\nlower is better",
}
# Text stays text, and the same figures give the same file.
_STYLE = {"svg.fonttype": "none", "svg.hashsalt": "handoff", "font.size": 10}


def _bar(rows: Sequence[Row], measure: str) -> tuple[float, str]:
    if measure == "cpu_s":
        if all(measure in row for row in rows):
            seconds = median(row[measure] for row in rows)
            return seconds, f"{seconds:.0f} s"
    elif found := pooled(rows, measure):
        count, total = found
        return count / total, f"{count}/{total}" if measure == "unsupported" else f"{count / total:.0%}"
    return 0, "–"


def _panel(axes: Axes, systems: dict[str, list[Row]], measure: str) -> None:
    values, labels = zip(*(_bar(rows, measure) for rows in systems.values()), strict=True)
    colours = [_COLOURS[SYSTEMS[name].kind] for name in systems]
    bars = axes.barh([SYSTEMS[name].title for name in systems], values, height=0.68, color=colours)
    axes.bar_label(bars, labels, padding=4)
    axes.set_title(_PANELS[measure], loc="left", fontsize=10)
    axes.set(xlim=(0, (max(values) or 1) * 1.35), xticks=[])
    axes.tick_params(left=False)
    axes.spines[["top", "right", "bottom"]].set_visible(False)
    axes.spines["left"].set_color(_COLOURS["baseline"])


def draw(results: Row, path: Path) -> None:
    model = next((name for name in results.get("fidelity", {}) if name != scripted.NAME), None)
    if model is None:
        raise InputError("There is nothing to draw. Run the fidelity command with a real model first.")
    names, systems = side_by_side(results["fidelity"][model])
    with mpl.rc_context(_STYLE):  # type: ignore[arg-type]
        figure = Figure(figsize=(11, 1.4 + 0.3 * len(systems)), layout="constrained")
        panels = figure.subplots(1, len(_PANELS), sharey=True)
        for axes, measure in zip(panels, _PANELS, strict=True):
            _panel(axes, systems, measure)
        panels[0].invert_yaxis()
        title = f"2,000-token seeds of LoCoMo {', '.join(names)}, with {model}"
        figure.suptitle(title, x=0.01, ha="left", fontweight="bold")
        note = "Unsupported sentences are model-labelled. A dash is a figure that was not measured."
        figure.supxlabel(note, x=0.01, ha="left", fontsize=8, color=_COLOURS["peer"])
        figure.savefig(path, dpi=130, metadata={"Date": None} if path.suffix == ".svg" else None)
