"""One loaded model, and the thread that runs all of its requests as a rolling batch."""

import atexit
import itertools
import json
import os
import platform
import queue
import threading
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from handoff.errors import ContextOverflowError, ModelError
from handoff.models.base import Prompt, Reply
from handoff.models.embedded.chat import ChatTokenizer
from handoff.models.embedded.runtime import import_openvino
from handoff.models.failures import describe

_TOKENS_A_STEP = 256  # Also bounds the wait after Ctrl-C, as a step cannot be interrupted.
_CACHE_GB = 2
_SHARED_START = 256  # Tokens that two prompts must have in common for one to wait for the other.
# On x86, integer kernels are used only with 32-bit activations. Larger groups lose accuracy for no gain.
_X86_PROPERTIES = {"INFERENCE_PRECISION_HINT": "f32", "DYNAMIC_QUANTIZATION_GROUP_SIZE": "64"}


@dataclass
class _Request:
    messages: Prompt
    max_tokens: int
    outcome: Future[Reply] = field(default_factory=Future)
    handle: Any = None
    prompt: list[int] = field(default_factory=list)

    def settle(self, result: Reply | ModelError) -> None:
        with suppress(InvalidStateError):  # The caller has just cancelled it.
            if isinstance(result, Reply):
                self.outcome.set_result(result)
            else:
                self.outcome.set_exception(result)


class Engine:
    """Native code runs only on the engine's thread, which is stopped before the interpreter exits."""

    def __init__(self, folder: Path) -> None:
        self.loaded: Future[None] = Future()
        self.loaded.set_running_or_notify_cancel()  # Shared, so no one caller may cancel it.
        self.failure: ModelError | None = None
        self._folder = folder
        self._inbox: queue.SimpleQueue[_Request | None] = queue.SimpleQueue()
        self._requests: list[_Request] = []
        self._numbers = itertools.count()
        self._stopping = False
        self._thread = threading.Thread(target=self._main, name="handoff-model", daemon=True)
        self._thread.start()
        atexit.register(self._stop)

    def submit(self, messages: Prompt, max_tokens: int) -> Future[Reply]:
        request = _Request(messages, max_tokens)
        self._inbox.put(request)
        return request.outcome

    def _stop(self) -> None:
        self._stopping = True
        self._inbox.put(None)
        try:
            self._thread.join()
        except KeyboardInterrupt:  # A second Ctrl-C. A normal exit would abort inside the running step.
            os._exit(130)

    def _main(self) -> None:
        try:
            self._load()
            self.loaded.set_result(None)
            self._serve()
        except Exception as error:
            self.failure = ModelError(
                f"The model in {self._folder} failed ({describe(error)}). "
                "Check free memory, or replace that folder: a converted one is made again if you delete it."
            )
            if not self.loaded.done():
                self.loaded.set_exception(self.failure)
                return
            for request in itertools.chain(self._requests, iter(self._inbox.get, None)):
                request.settle(self.failure)

    def _load(self) -> None:
        self._openvino, self._genai = import_openvino()
        scheduler = self._genai.SchedulerConfig()
        scheduler.max_num_batched_tokens = _TOKENS_A_STEP
        scheduler.cache_size = _CACHE_GB
        scheduler.enable_prefix_caching = True
        tuning = _X86_PROPERTIES if platform.machine().lower() in ("x86_64", "amd64") else {}
        self._pipeline = self._genai.ContinuousBatchingPipeline(str(self._folder), scheduler, "CPU", tuning)
        self._tokenizer = ChatTokenizer(self._folder, self._pipeline.get_tokenizer())
        config = self._folder / "config.json"
        self._window = (
            json.loads(config.read_bytes()).get("max_position_embeddings") if config.is_file() else None
        )

    def _serve(self) -> None:
        while not self._stopping:
            if self._requests and self._inbox.empty():
                self._step()
            elif (request := self._inbox.get()) and not request.outcome.cancelled():
                try:
                    request.prompt = self._encode(request)
                    self._requests.append(request)
                except ModelError as error:
                    request.settle(error)

    def _encode(self, request: _Request) -> list[int]:
        try:
            prompt = self._tokenizer.encode(request.messages)
        except Exception as error:
            cause = f"The chat template of {self._folder} failed ({describe(error)})."
            raise ModelError(f"{cause} Choose a chat model.") from error
        if self._window and len(prompt) + request.max_tokens > self._window:
            raise ContextOverflowError(
                f"{len(prompt)} tokens and the reply do not fit in the model's window of {self._window}."
            )
        return prompt

    def _step(self) -> None:
        for request in self._requests:
            if request.handle is None and not self._gains_by_waiting(request):
                self._start(request)
        self._pipeline.step()
        self._requests = [request for request in self._requests if not self._deliver(request)]

    def _gains_by_waiting(self, request: _Request) -> bool:
        """A shared prefix is reused only if another request has been read to its end already."""
        start = request.prompt[:_SHARED_START]
        alike = [other for other in self._requests if other.handle and other.prompt[:_SHARED_START] == start]
        return bool(alike) and not any(other.handle.can_read() for other in alike)

    def _start(self, request: _Request) -> None:
        import numpy as np

        # Greedy, with no repetition penalty: that would also punish copying names from the prompt.
        config = self._genai.GenerationConfig()
        config.max_new_tokens = request.max_tokens
        config.stop_token_ids = self._tokenizer.end_tokens
        tensor = self._openvino.Tensor(np.array([request.prompt], np.int64))
        request.handle = self._pipeline.add_request(next(self._numbers), tensor, config)

    def _deliver(self, request: _Request) -> bool:
        """Hand over the reply if it is finished, and say whether the request is over."""
        if request.handle is None:
            return request.outcome.cancelled()
        if request.outcome.cancelled():
            request.handle.cancel()
            return True
        status = request.handle.get_status()
        if status == self._genai.GenerationStatus.RUNNING:
            return False
        if status != self._genai.GenerationStatus.FINISHED:
            request.settle(ContextOverflowError("The prompt does not fit in the embedded model's memory."))
            return True
        output = request.handle.read_all()[0]
        tokens = list(output.generated_ids)
        ended = output.finish_reason == self._genai.GenerationFinishReason.STOP
        text = self._tokenizer.decode([token for token in tokens if token not in self._tokenizer.end_tokens])
        request.settle(Reply(text, not ended, len(request.prompt), len(tokens)))
        return True


_engines: dict[tuple[int, Path], Engine] = {}  # By process id too: a fork does not inherit the thread.
_creating = threading.Lock()


def shared_engine(folder: Path) -> Engine:
    key = os.getpid(), folder
    with _creating:
        if key not in _engines or _engines[key].failure:
            _engines[key] = Engine(folder)
        return _engines[key]
