"""Large and awkward inputs beside plain ones. Times are CPU times, so other work disturbs them little."""

import json
import random
import time
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import count, product
from pathlib import Path

import handoff
from benchmarks.data import Case
from benchmarks.meter import in_new_process, timed
from benchmarks.scripted import capable_model
from benchmarks.targets.bench import Bench, Figure, Figures
from handoff import Message, Store, ToolCall

BYTES = 5_000_000
_TASK = "Find out what became of the order for the harbour."
_PLACES = ("harbour", "orchard", "library", "station", "bakery", "meadow")


def _cpu_seconds(work: Callable[[], object]) -> float:
    started = time.process_time()
    work()
    return time.process_time() - started


def _take_bytes(texts: Iterable[str]) -> Iterator[str]:
    left = BYTES
    for text in texts:
        if (left := left - len(text.encode())) < 0:
            return
        yield text


def _write_turns(path: Path, texts: Iterable[str]) -> Path:
    turns = [{"role": ("user", "assistant")[n % 2], "content": text} for n, text in enumerate(texts)]
    path.write_text(json.dumps(turns, ensure_ascii=False), encoding="utf-8")
    return path


def _csv_rows() -> Iterator[str]:
    chance = random.Random(0)
    for row in count(100_000):
        day, price = f"2025-{chance.randint(1, 12):02}-{chance.randint(1, 28):02}", chance.uniform(1, 900)
        yield f"ORD-{row},cust_{chance.getrandbits(32):08x},{day},{chance.choice(_PLACES)},{price:.2f}\n"


def _chinese_turns() -> Iterator[str]:
    """Made-up sentences, with 3,000 characters that are as unevenly common as real ones."""
    chance, characters = random.Random(0), [chr(0x4E00 + place) for place in range(3000)]
    stock = chance.choices(characters, [1 / rank for rank in range(1, 3001)], k=BYTES // 3)
    for start in range(0, len(stock), 120):
        yield "".join("".join(stock[at : at + 20]) + "。" for at in range(start, start + 120, 20))


def _export_and_seed(path: Path) -> dict[str, float]:
    """Each seed is the first of a document that was just loaded, as in the ``seed`` command."""
    saved = Case(path.stem, path).export(capable_model()).to_json().encode()
    return {
        "size": len(saved) / path.stat().st_size,
        "seed": _cpu_seconds(lambda: handoff.load(saved).seed()),
        "task seed": _cpu_seconds(lambda: handoff.load(saved).seed(task=_TASK)),
        "peak": timed(lambda: None)[1]["peak_mb"],
    }


def measure_growth(bench: Bench) -> Figures:
    """5 MB of pasted CSV and of Chinese, against 5 MB of English chat."""
    chance = random.Random(0)
    pasted = "Here are the orders:\n" + "".join(_take_bytes(_csv_rows()))
    histories = {
        "english": _take_bytes(" ".join(chance.choices(bench.lines, k=3)) for _ in count()),
        "csv": [pasted, "I have read them.", "Which one was the largest?", "I will sort them by price."],
        "csv-last": [pasted, "I have read them."],
        "chinese": _take_bytes(_chinese_turns()),
    }
    english, csv, csv_last, chinese = (
        in_new_process(_export_and_seed, _write_turns(bench.scratch / f"{name}.json", texts))
        for name, texts in histories.items()
    )
    for place, size in {"with a later request": csv["size"], "as the last request": csv_last["size"]}.items():
        yield Figure(f"5 MB of CSV, {place}: the document", f"{size:.2f}× the input", "1.5×", size < 1.5)
    for kind in ("seed", "task seed"):
        ratio = csv[kind] / english[kind]
        yield Figure(f"5 MB of CSV: a {kind}", f"{csv[kind]:.2f} s, {ratio:.1f}× English", "5×", ratio <= 5)
    ratio = chinese["peak"] / english["peak"]
    yield Figure("5 MB of Chinese: memory", f"{chinese['peak']} MB, {ratio:.1f}× English", "2×", ratio <= 2)


def _export_heredocs(number: int) -> None:
    command = " ".join(f"cat <<END{n}" for n in range(number))
    call = ToolCall(name="bash", arguments={"command": command}, result="", status="ok")
    messages = [Message(role="user", text="Run it."), Message(role="assistant", text="", tool_calls=(call,))]
    handoff.export(messages, model="none")


def measure_heredocs(_: Bench) -> Figures:
    """A command with 50,000 << against one with 5,000."""
    _export_heredocs(1)
    few, many = (_cpu_seconds(partial(_export_heredocs, number)) for number in (5000, 50_000))
    result = f"{many:.2f} s, {many / few:.1f}×"
    yield Figure("A command with 50,000 `<<` against 5,000", result, "15×", many <= 15 * few)


def _ingest_orders(folder: Path, name: str, number: int) -> float:
    things = ["".join(parts) for parts in product(("ba", "ko", "mi", "tu", "ze", "ra", "lo"), repeat=3)]
    texts = (text for thing in things[:number] for text in (f"Never touch the {thing} service.", "Agreed."))
    path = _write_turns(folder / f"{name}.json", texts)
    with Store(str(folder / f"{name}.db")) as store:
        store.agent("other").append({"role": "user", "content": "Hello."})  # It makes the tables.
        return _cpu_seconds(lambda: store.agent("floyd").ingest(path))


def measure_orders(bench: Bench) -> Figures:
    """Ingesting 300 standing orders against 30."""
    few, many = (min(_ingest_orders(bench.scratch, f"{n}-{run}", n) for run in range(3)) for n in (30, 300))
    result = f"{many:.2f} s, {many / few:.1f}×"
    yield Figure("`ingest` of 300 standing orders against 30", result, "12×", many <= 12 * few)
