"""Turning chat messages into a model's tokens, and tokens into text."""

import re
from pathlib import Path
from typing import Any

from handoff.models.base import Prompt
from handoff.models.embedded.store import read_config

# Put inside a special token that a message spells out. The two sides are tokenized apart, as text.
_BREAK = "\ufdd0"
_USUAL_END_TOKENS = ("<|im_end|>", "<|eot_id|>", "<|end|>", "<end_of_turn>", "<|endoftext|>")
# SmolLM3's layout with thinking off. Its own template adds today's date, which would pass for a
# date of the history, and lets "/think" in a message turn thinking on. It too leaves the system turn open.
_SMOLLM3_TEMPLATE = (
    "<|im_start|>system\n## Metadata\n\nReasoning Mode: /no_think\n\n## Custom Instructions\n\n"
    "{% if messages[0].role != 'system' %}{{ 'You are a helpful AI assistant.\n\n' }}{% endif %}"
    "{% for message in messages %}"
    "{% if message.role == 'system' %}{{ message.content + '\n\n' }}"
    "{% elif message.role == 'assistant' %}"
    "{{ '<|im_start|>assistant\n<think>\n\n</think>\n' + message.content + '<|im_end|>\n' }}"
    "{% else %}{{ '<|im_start|>user\n' + message.content + '<|im_end|>\n' }}{% endif %}"
    "{% endfor %}"
    "{{ '<|im_start|>assistant\n<think>\n\n</think>\n' }}"
)


class ChatTokenizer:
    """Uses the model's own ``tokenizer.json``. A GGUF file has none, and gets OpenVINO's conversion."""

    def __init__(self, folder: Path, native: Any) -> None:
        from tokenizers import Tokenizer

        self._native = native
        if read_config(folder).get("model_type") == "smollm3":
            native.set_chat_template(_SMOLLM3_TEMPLATE)
        exact = folder / "tokenizer.json"
        self._exact = Tokenizer.from_file(str(exact)) if exact.is_file() else None
        if self._exact:
            self._exact.no_truncation()
            self._exact.no_padding()
            special = {
                token.content: number for number, token in self._exact.get_added_tokens_decoder().items()
            }
        else:
            vocabulary = native.get_vocab().items()
            special = {
                text.decode(errors="replace"): number
                for text, number in vocabulary
                if re.fullmatch(rb"<\S{2,}>", text)
            }
        spellings = "|".join(re.escape(text) for text in special if len(text) > 1)
        self._special = re.compile(spellings or "(?!)")
        ends = {special[text] for text in _USUAL_END_TOKENS if text in special} | {native.get_eos_token_id()}
        self.end_tokens = {number for number in ends if number >= 0}

    def encode(self, messages: Prompt) -> list[int]:
        defused = [message | {"content": self._defuse(message["content"])} for message in messages]
        text = self._native.apply_chat_template(defused, add_generation_prompt=True)
        return [token for piece in text.split(_BREAK) if piece for token in self._encode(piece)]

    def decode(self, tokens: list[int]) -> str:
        return str((self._exact or self._native).decode(tokens))

    def _defuse(self, text: str) -> str:
        return self._special.sub(lambda found: found[0][0] + _BREAK + found[0][1:], text)

    def _encode(self, text: str) -> list[int]:
        if self._exact:
            return list(self._exact.encode(text, add_special_tokens=False).ids)
        return list(self._native.encode(text, add_special_tokens=False).input_ids.data[0].tolist())
