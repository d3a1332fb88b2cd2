"""Reading each seed in a call of its own, and grading the answers blind."""

import random
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from string import ascii_lowercase

from benchmarks.exam.papers import Paper, Probe
from benchmarks.exam.role import Role
from benchmarks.exam.seeds import Candidate
from handoff.summary.writer import together

POINTS = {"right": 1.0, "partly": 0.5, "unknown": 0.0, "wrong": 0.0}

_TOKENS_AN_ANSWER, _TOKENS_A_GRADE = 100, 20
_QUESTIONS_GRADED_AT_ONCE = 10
_READER_PROMPT = """<notes>
{seed}
</notes>

These notes are everything that you have been told about some earlier work or talk.
Use them, and nothing else, to answer the questions below. If they do not hold an answer, write: unknown
Write one line for each question: its number, a colon and a short answer.

{questions}"""
_GRADER_PROMPT = """Several candidates answered the questions below. Compare each answer with the key.

right: it means what the key means, and any name, path or number that was asked for is the same
partly: it gives some of the key, and contradicts none of it
unknown: it gives no answer
wrong: it states something else

Write one line for each answer: its label, a colon and one of those four words.

{questions}"""


@dataclass(frozen=True)
class Mark:
    candidate: Candidate
    probe: Probe
    answer: str
    grade: str


async def _read_seed(reader: Role, seed: str, probes: Sequence[Probe]) -> dict[Probe, str]:
    numbered = {str(number): probe for number, probe in enumerate(probes, 1)}
    questions = "\n".join(f"{number}: {probe.question}" for number, probe in numbered.items())
    prompt = _READER_PROMPT.format(seed=seed, questions=questions)
    answers = await reader.fill_in(prompt, numbered, _TOKENS_AN_ANSWER * len(probes))
    return {probe: answers[number] for number, probe in numbered.items()}


async def _grade_answers(
    grader: Role, probes: Sequence[Probe], answers: Mapping[Candidate, Mapping[Probe, str]]
) -> list[Mark]:
    """Equal answers are shown once. Their order is drawn for each question, and says nothing of a system."""
    lines, labels = [], {}
    for number, probe in enumerate(probes, 1):
        distinct = sorted({given[probe] for given in answers.values()})
        random.Random(probe.question).shuffle(distinct)
        lines += [f"Question {number}: {probe.question}", f"Key: {probe.answer}"]
        for letter, answer in zip(ascii_lowercase, distinct, strict=False):
            labels[probe, answer] = f"{number}{letter}"
            lines.append(f"{number}{letter}: {answer}")
        lines.append("")
    prompt = _GRADER_PROMPT.format(questions="\n".join(lines))
    grades = await grader.fill_in(prompt, labels.values(), _TOKENS_A_GRADE * len(labels), "|".join(POINTS))
    return [
        Mark(candidate, probe, given[probe], grades[labels[probe, given[probe]]].lower())
        for probe in probes
        for candidate, given in answers.items()
    ]


async def mark_seeds(paper: Paper, seeds: Mapping[Candidate, str], reader: Role, grader: Role) -> list[Mark]:
    sheets = await together(_read_seed(reader, seed, paper.probes) for seed in seeds.values())
    answers, step = dict(zip(seeds, sheets, strict=True)), _QUESTIONS_GRADED_AT_ONCE
    batches = await together(
        _grade_answers(grader, paper.probes[start : start + step], answers)
        for start in range(0, len(paper.probes), step)
    )
    return [mark for batch in batches for mark in batch]
