"""What the client needs from each kind of model: hosted, embedded or the user's own."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

from handoff import tokens
from handoff.errors import ModelError
from handoff.models.base import Prompt, Reply

DEFAULT_WINDOW = 8192
_TOKENS_PER_MESSAGE = 4
_OTHER_TOKENIZERS = 1.5  # They count up to this much more than o200k_base.


@dataclass(frozen=True)
class Price:
    """US dollars a token."""

    input: float
    output: float

    def of(self, input_tokens: int, output_tokens: int) -> float:
        return self.input * input_tokens + self.output * output_tokens


FREE = Price(0.0, 0.0)


@dataclass(frozen=True)
class Readiness:
    """Whether an export could start, with a line that says why or what to do."""

    ready: bool
    detail: str


@dataclass(frozen=True)
class SpoiledReply(Reply):
    """A reply that was paid for but cannot be used. The client counts it, then raises its error."""

    error: ModelError | None = None


class Backend(ABC):
    name: str
    identity: str
    context_window: int
    address: str | None = None  # A server of the user's own, fit to print.
    concurrency: int = 8
    small: bool = False
    price: Price | None = None

    async def prepare(self) -> None:
        """Do the slow work that the first call would otherwise do."""
        return

    def output_limit(self, messages: Prompt, max_tokens: int) -> int:
        """The cap to send, so that ``max_tokens`` are left for the visible reply."""
        return max_tokens

    @abstractmethod
    async def complete(self, messages: Prompt, max_tokens: int) -> Reply:
        """Make one attempt. Every failure is a ``HandoffError``."""

    @abstractmethod
    def readiness(self) -> Readiness:
        """Look at this machine only: download nothing and send nothing."""


def prompt_tokens(messages: Prompt) -> int:
    return sum(tokens.count(message["content"]) + _TOKENS_PER_MESSAGE for message in messages)


def most_prompt_tokens(messages: Prompt) -> int:
    """The size of a prompt, with a margin for a tokenizer that we do not have."""
    return int(prompt_tokens(messages) * _OTHER_TOKENIZERS)


def split_system(messages: Prompt) -> tuple[str, Prompt]:
    """The system prompt, and the other messages."""
    system = "\n\n".join(message["content"] for message in messages if message["role"] == "system")
    return system, [message for message in messages if message["role"] != "system"]
