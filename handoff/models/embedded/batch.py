"""A loaded model that runs all of its requests as one rolling batch."""

import platform
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from handoff.errors import ContextOverflowError
from handoff.models.base import Prompt, Reply
from handoff.models.embedded.chat import ChatTokenizer
from handoff.models.embedded.runtime import import_openvino
from handoff.models.embedded.store import read_config

_TOKENS_A_STEP = 256
_CACHE_BLOCKS = 640  # Of 32 tokens each, shared by all requests.
_SHARED_START = 256  # Tokens that two prompts must have in common for one to wait for the other.
# On x86, integer kernels are used only with 32-bit activations. Larger groups lose accuracy for no gain.
_X86_PROPERTIES = {"INFERENCE_PRECISION_HINT": "f32", "DYNAMIC_QUANTIZATION_GROUP_SIZE": "64"}


@dataclass
class _Request:
    prompt: list[int]
    max_tokens: int
    handle: Any = None


class RollingBatch:
    def __init__(self, folder: Path) -> None:
        self._openvino, self._genai = import_openvino()
        scheduler = self._genai.SchedulerConfig()
        scheduler.max_num_batched_tokens = _TOKENS_A_STEP
        scheduler.num_kv_blocks = _CACHE_BLOCKS
        scheduler.enable_prefix_caching = True
        tuning = _X86_PROPERTIES if platform.machine().lower() in ("x86_64", "amd64") else {}
        self._pipeline = self._genai.ContinuousBatchingPipeline(str(folder), scheduler, "CPU", tuning)
        self._tokenizer = ChatTokenizer(folder, self._pipeline.get_tokenizer())
        self._window = read_config(folder).get("max_position_embeddings")
        self._requests: dict[int, _Request] = {}

    @property
    def is_busy(self) -> bool:
        return bool(self._requests)

    def add(self, number: int, messages: Prompt, max_tokens: int) -> None:
        prompt = self._tokenizer.encode(messages)
        if self._window and len(prompt) + max_tokens > self._window:
            raise ContextOverflowError(
                f"{len(prompt)} tokens and the reply do not fit in the model's window of {self._window}."
            )
        self._requests[number] = _Request(prompt, max_tokens)

    def cancel(self, number: int) -> None:
        if (request := self._requests.pop(number, None)) and request.handle:
            request.handle.cancel()

    def step(self) -> dict[int, Reply | ContextOverflowError]:
        """Advance every request a little, and return those that finished."""
        for number, request in self._requests.items():
            if request.handle is None and not self._gains_by_waiting(request):
                self._start(number, request)
        self._pipeline.step()
        finished = [
            number
            for number, request in self._requests.items()
            if request.handle and request.handle.get_status() != self._genai.GenerationStatus.RUNNING
        ]
        return {number: self._outcome(self._requests.pop(number)) for number in finished}

    def _gains_by_waiting(self, request: _Request) -> bool:
        """A shared prefix is reused only if another request has been read to its end already."""
        start = request.prompt[:_SHARED_START]
        started = (other for other in self._requests.values() if other.handle)
        alike = [other for other in started if other.prompt[:_SHARED_START] == start]
        return bool(alike) and not any(other.handle.can_read() for other in alike)

    def _start(self, number: int, request: _Request) -> None:
        # Greedy, with no repetition penalty: that would also punish copying names from the prompt.
        config = self._genai.GenerationConfig()
        config.max_new_tokens = request.max_tokens
        config.stop_token_ids = self._tokenizer.end_tokens
        tensor = self._openvino.Tensor(np.array([request.prompt], np.int64))
        request.handle = self._pipeline.add_request(number, tensor, config)

    def _outcome(self, request: _Request) -> Reply | ContextOverflowError:
        if request.handle.get_status() != self._genai.GenerationStatus.FINISHED:
            return ContextOverflowError("The prompt does not fit in the embedded model's memory.")
        output = request.handle.read_all()[0]
        tokens = list(output.generated_ids)
        ended = output.finish_reason == self._genai.GenerationFinishReason.STOP
        text = self._tokenizer.decode([token for token in tokens if token not in self._tokenizer.end_tokens])
        return Reply(text, not ended, len(request.prompt), len(tokens))
