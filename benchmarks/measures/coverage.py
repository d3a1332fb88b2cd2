"""Answer coverage: whether the answers to LoCoMo's own questions are present in a seed."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from benchmarks.measures.words import ENOUGH, content, stems, windows

_FACTUAL_CATEGORIES = (1, 4)


@dataclass(frozen=True)
class Question:
    text: str
    answer: str
    topic: frozenset[str]  # Its content words, but for the speakers' names and the answer's own words.

    def is_covered(self, text: Sequence[str | None]) -> bool:
        """Whether one window of stems has most of the answer, and a word of the topic."""
        wanted = content(self.answer)
        return bool(wanted) and any(
            len(window & wanted) / len(wanted) >= ENOUGH and not self.topic.isdisjoint(window)
            for window in windows(text, wanted | self.topic)
        )


def questions(sample: dict[str, Any]) -> list[Question]:
    """The factual questions that the whole conversation covers."""
    talk = sample["conversation"]
    sessions = {int(key.split("_")[1]): turns for key, turns in talk.items() if isinstance(turns, list)}
    said = [f"{turn['speaker']}: {turn['text']}" for number in sorted(sessions) for turn in sessions[number]]
    whole, names = stems("\n".join(said)), content(f"{talk['speaker_a']} {talk['speaker_b']}")
    factual = [
        (qa["question"], str(qa["answer"])) for qa in sample["qa"] if qa["category"] in _FACTUAL_CATEGORIES
    ]
    asked = (
        Question(text, answer, frozenset(content(text) - names - content(answer))) for text, answer in factual
    )
    return [question for question in asked if question.is_covered(whole)]


def covered(asked: Sequence[Question], seed: str) -> int:
    text = stems(seed)
    return sum(question.is_covered(text) for question in asked)


def covered_with_task(question: Question, seed: str) -> bool:
    """A task seed repeats the question, which would supply the topic for free. So that is taken out."""
    return question.is_covered(stems(seed.replace(question.text, "")))
