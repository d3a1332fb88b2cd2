"""The user's own questions, answered by a model from the seed alone."""

from collections.abc import Sequence
from dataclasses import dataclass

from handoff import tokens
from handoff.errors import InputError
from handoff.formats.source import load_source
from handoff.models.client import Client
from handoff.search.words import terms
from handoff.summary.validate import clean_reply
from handoff.summary.writer import together
from handoff.templates import Templates
from handoff.text import normal

_ANSWER_TOKENS = 100


@dataclass(frozen=True)
class ProbeQuestion:
    question: str
    answers: tuple[str, ...]

    def accepts(self, reply: str) -> bool:
        """Whether the reply holds an answer's content words, or a negative answer word for word."""
        words, stems = normal(reply), set(terms(reply))
        return any(
            normal(answer) in words
            or (bool(terms(answer)) and stems.issuperset(terms(answer)) and not _is_negative(answer))
            for answer in self.answers
        )


def _is_negative(text: str) -> bool:
    return bool({"no", "not", "t"}.intersection(normal(text).split()))


def read_probes(path: str) -> list[ProbeQuestion]:
    shape = 'Give a JSON list or JSON lines of {"question": "…", "answer": "…"}.'
    data = load_source(path).data
    items = [data] if isinstance(data, dict) else data
    if not isinstance(items, list) or not items:
        raise InputError(f"{path} holds no probes. {shape}")
    probes = []
    for number, item in enumerate(items, 1):
        question, answer = (
            (item.get("question"), item.get("answer")) if isinstance(item, dict) else (None, None)
        )
        answers = answer if isinstance(answer, list) else [answer]
        is_whole = answers and all(
            isinstance(one, str | int | float) and normal(str(one)).strip() for one in answers
        )
        if not isinstance(question, str) or not is_whole:
            raise InputError(f"{path}: probe {number} lacks a question or an answer. {shape}")
        probes.append(ProbeQuestion(question, tuple(map(str, answers))))
    return probes


async def ask_probes(
    client: Client, templates: Templates, seed: str, probes: Sequence[ProbeQuestion]
) -> list[str]:
    if tokens.count(seed) + 3 * _ANSWER_TOKENS > client.context_window:
        raise InputError(f"The seed does not fit the window of {client.name}. Lower --budget.")

    async def answer(probe: ProbeQuestion) -> str:
        prompt = templates.render("probe", seed=seed, question=probe.question)
        return clean_reply(await client.complete([{"role": "user", "content": prompt}], _ANSWER_TOKENS))

    # The first answer leaves the seed in the model's prompt cache for the others.
    return [await answer(probes[0]), *await together(map(answer, probes[1:]))]
