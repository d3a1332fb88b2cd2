"""A model in one of the exam's roles. Its replies are kept, so a run that stopped can go on."""

import hashlib
import json
import re
from collections.abc import Collection
from dataclasses import dataclass

from handoff import ModelError
from handoff.models.cache import ReplyCache
from handoff.models.client import Client

_LABELLED_LINE = re.compile(r"^[-* ]*(\d+[a-z]?)\**[:.)][* ]*(\S.*)", re.MULTILINE)
_ATTEMPTS = 3


@dataclass(frozen=True)
class Role:
    client: Client
    cache: ReplyCache

    def _key(self, prompt: str) -> str:
        return hashlib.sha256(json.dumps(["exam", self.client.identity, prompt]).encode()).hexdigest()

    async def _ask(self, prompt: str, max_tokens: int) -> str:
        if kept := self.cache.get(self._key(prompt)):
            return kept
        return (await self.client.complete([{"role": "user", "content": prompt}], max_tokens)).text or ""

    async def write_text(self, prompt: str, max_tokens: int) -> str:
        text = await self._ask(prompt, max_tokens)
        if not text.strip():
            raise ModelError(f"{self.client.name} gave an empty reply. Run the exam again.")
        self.cache.put(self._key(prompt), text)
        return text

    async def fill_in(
        self, prompt: str, labels: Collection[str], max_tokens: int, allowed: str = ".+"
    ) -> dict[str, str]:
        """What the model wrote after each label. A gap is an error, since any guess would bias the score."""
        for _ in range(_ATTEMPTS):
            reply = await self._ask(prompt, max_tokens)
            lines = ((label, re.match(allowed, text, re.I)) for label, text in _LABELLED_LINE.findall(reply))
            values = {label: found[0].strip() for label, found in lines if found and label in labels}
            if len(values) == len(labels):
                self.cache.put(self._key(prompt), reply)
                return values
        raise ModelError(
            f"{self.client.name} filled in {len(values)} of {len(labels)} lines, after {_ATTEMPTS} attempts. "
            "Run the exam again, or choose a stronger model."
        )
