"""Unsupported sentences: what a model wrote, and an entailment model does not find in the history."""

import math
import re
from collections import Counter
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

from benchmarks.measures.words import content, sentences, spaced, words
from benchmarks.store import Store

DEFAULT_JUDGE = "facebook/bart-large-mnli"

Entails = Callable[[str, str], bool]
"""Called with a premise and a sentence."""

_LEAST_WORDS = 5  # Fewer is a heading.
_TURNS_A_WINDOW = 3
_WINDOWS = 2
_PICKED_TURNS = 4
_FIRST_PERSON = {
    "i": "",
    "me": "",
    "my": "'s",
    "i'm": " is",
    "i've": " has",
    "i'll": " will",
    "i'd": " would",
}


def written_sentences(seed: str, written: Sequence[str], history: str) -> list[str]:
    """The model's distinct sentences that are in the seed, but for those it copied from the history."""
    seed_words, copyable = spaced(seed), spaced(history)
    found = {spaced(sentence): sentence for text in written for sentence in sentences(text)}
    own = (text for key, text in found.items() if key in seed_words and key not in copyable)
    return [text for text in own if len(words(text)) >= _LEAST_WORDS]


def in_third_person(turn: str) -> str:
    """Given "Ann: I moved", an entailment model agrees that anyone did. Given "Ann moved", it does not."""
    speaker, colon, said = turn.partition(": ")

    def named(word: re.Match[str]) -> str:
        ending = _FIRST_PERSON.get(word[0].lower().replace("’", "'"))
        return word[0] if ending is None else speaker + ending

    return speaker + colon + re.sub(r"[\w'’]+", named, said)


class Source:
    """A history in which to look up a sentence. It knows nothing of the system that wrote the sentence."""

    def __init__(self, turns: Sequence[str]) -> None:
        self._turns = [in_third_person(turn) for turn in turns]
        self._stems = [content(turn) for turn in turns]
        counts = Counter(stem for stems in self._stems for stem in stems)
        self._rarity = {stem: math.log(1 + len(turns) / count) for stem, count in counts.items()}

    def _weight(self, stems: set[str]) -> float:
        return math.fsum(self._rarity[stem] for stem in stems)

    def premises(self, sentence: str) -> list[str]:
        """The best runs of turns; then the turns, from anywhere, that together hold most of its words."""
        wanted = content(sentence)
        shared = [wanted & stems for stems in self._stems]

        def worth(start: int) -> tuple[float, float]:
            run = shared[start : start + _TURNS_A_WINDOW]
            return self._weight(set().union(*run)), self._weight(run[len(run) // 2])

        starts: list[int] = []
        for start in sorted(range(len(shared)), key=worth, reverse=True):
            if len(starts) < _WINDOWS and all(abs(start - other) >= _TURNS_A_WINDOW for other in starts):
                starts.append(start)
        groups = [self._turns[start : start + _TURNS_A_WINDOW] for start in starts]
        groups.append([self._turns[place] for place in sorted(self._cover(shared))])
        return list(dict.fromkeys("\n".join(group) for group in groups if group))

    def _cover(self, shared: Sequence[set[str]]) -> list[int]:
        missing: set[str] = set().union(*shared)
        picked: list[int] = []
        while missing and len(picked) < _PICKED_TURNS:
            worths = [(self._weight(stems & missing), self._weight(stems)) for stems in shared]
            picked.append(worths.index(max(worths)))
            missing -= shared[picked[-1]]
        return picked


def unsupported(claims: Sequence[str], source: Source, entails: Entails) -> list[str]:
    return [claim for claim in claims if not any(entails(text, claim) for text in source.premises(claim))]


class Judge:
    """A natural language inference model from the Hugging Face hub. It loads at the first uncached pair."""

    def __init__(self, name: str, store: Store) -> None:
        self.name = name
        self._store = store

    @cached_property
    def _classify(self) -> Any:
        from transformers import pipeline

        return pipeline("text-classification", self.name, device="cpu", top_k=None, truncation="only_first")

    def entails(self, premise: str, sentence: str) -> bool:
        key = [self.name, premise, sentence]
        if (chance := self._store.get("labels", key)) is None:
            (scores,) = self._classify([{"text": premise, "text_pair": sentence}])
            chance = next(score["score"] for score in scores if score["label"].lower() == "entailment")
            self._store.put("labels", key, chance)
        return bool(chance >= 0.5)
