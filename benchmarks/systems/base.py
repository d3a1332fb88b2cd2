"""What every system is given, and what it gives back."""

from dataclasses import dataclass

from benchmarks import scripted
from benchmarks.store import Store
from handoff import Model
from handoff.models.client import Client
from handoff.models.embedded.model import DEFAULT_MODEL


@dataclass(frozen=True)
class Setup:
    model: str = DEFAULT_MODEL
    api_base: str | None = None
    concurrency: int | None = None
    window: int = 8192
    budget: int = 2000
    store: Store | None = None
    reuse: bool = False  # Whether a cached reply may stand in for a call.

    @property
    def label(self) -> str:
        """The model's name without its provider or folder."""
        return self.model.rstrip("/").rpartition("/")[2]

    @property
    def chosen_model(self) -> str | Model:
        return scripted.Scripted() if self.model == scripted.NAME else self.model

    def client(self) -> Client:
        return Client(
            self.chosen_model,
            api_base=self.api_base,
            context_window=self.window,
            concurrency=self.concurrency,
        )


@dataclass(frozen=True)
class Output:
    seed: str
    written: tuple[str, ...] = ()  # The model's texts that the seed may draw on.
    document: bytes | None = None  # A saved Handoff, from which task seeds can be cut.
    calls: int = 0
    cached: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
