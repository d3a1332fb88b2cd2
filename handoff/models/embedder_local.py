"""A sentence embedder on this machine, run by ONNX Runtime."""

import importlib
import os
import re
import sys
import threading
from functools import cache
from pathlib import Path
from typing import Any

from handoff.errors import InputError, MissingExtraError, ModelError
from handoff.models.embedded.store import models_folder
from handoff.models.failures import describe

DEFAULT = "Xenova/all-MiniLM-L6-v2"  # sentence-transformers' model of this name, converted to ONNX.
_DEFAULT_NAMES = ("", "all-MiniLM-L6-v2", "sentence-transformers/all-MiniLM-L6-v2")
_TOKENIZER, _WEIGHTS = "tokenizer.json", "onnx/model.onnx"
_REPOSITORY = re.compile(r"\w[\w.-]*/\w[\w.-]*")
_MOST_TOKENS = 256
_BATCH = 8
_loading = threading.Lock()


class LocalEmbedder:
    def __init__(self, location: str = "") -> None:
        folder = Path(location).expanduser().absolute()
        self._repository: str | None = None
        if location not in _DEFAULT_NAMES and folder.is_dir():
            self._folder = folder
        elif location in _DEFAULT_NAMES or _REPOSITORY.fullmatch(location):
            self._repository = DEFAULT if location in _DEFAULT_NAMES else location
            self._folder = models_folder() / f"{self._repository.replace('/', '--')}-onnx"
        else:
            raise InputError(
                f"There is no embedder at '{location}'. After local/, give a Hugging Face repository "
                f"(owner/name) or a folder, with {_WEIGHTS} and {_TOKENIZER}."
            )
        self.name = f"local/{self._repository or folder}"
        if self._repository is None and (folder / _WEIGHTS).is_file():  # New weights give other vectors.
            self.name += f"@{int((folder / _WEIGHTS).stat().st_mtime)}"

    def embed(self, texts: list[str]) -> list[list[float]]:
        with _loading:
            session, tokenizer = _load_model(self._folder, self._repository, os.getpid())
        vectors: dict[int, list[float]] = {}
        by_length = sorted(range(len(texts)), key=lambda at: len(texts[at]))  # So that little is padding.
        for start in range(0, len(texts), _BATCH):
            batch = by_length[start : start + _BATCH]
            encoded = [tokenizer.encode(texts[at]).ids for at in batch]
            vectors.update(zip(batch, _mean_states(session, encoded), strict=True))
        return [vectors[at] for at in range(len(texts))]


def _mean_states(session: Any, encoded: list[list[int]]) -> Any:
    numpy = _import_extra("numpy")
    ids = numpy.zeros((len(encoded), max(map(len, encoded))), dtype="int64")
    mask = numpy.zeros_like(ids)
    for row, tokens in enumerate(encoded):
        ids[row, : len(tokens)], mask[row, : len(tokens)] = tokens, 1
    offered = {"input_ids": ids, "attention_mask": mask, "token_type_ids": numpy.zeros_like(ids)}
    states = session.run(None, {given.name: offered[given.name] for given in session.get_inputs()})[0]
    return ((states * mask[:, :, None]).sum(axis=1) / mask.sum(axis=1, keepdims=True)).tolist()


def _import_extra(module: str) -> Any:
    try:
        return importlib.import_module(module)
    except ImportError:
        raise MissingExtraError("The local embedder", "embeddings") from None


@cache
def _load_model(folder: Path, repository: str | None, process: int) -> tuple[Any, Any]:
    """Once in each process, as a fork does not inherit the runtime's threads."""
    # By default the runtime reports to Microsoft from the moment of its import. Windows needs the call too.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    runtime, tokenizers = _import_extra("onnxruntime"), _import_extra("tokenizers")
    runtime.disable_telemetry_events()
    for name in (_TOKENIZER, _WEIGHTS):
        if not (folder / name).is_file():
            if repository is None:
                raise InputError(f"{folder} has no {name}. Give a folder that holds an ONNX embedder.")
            _download_file(repository, name, folder)
    options = runtime.SessionOptions()
    options.log_severity_level = 4  # Its faults are raised as well.
    # Idle threads would otherwise spin, and keep a core busy.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    try:
        tokenizer = tokenizers.Tokenizer.from_file(str(folder / _TOKENIZER))
        session = runtime.InferenceSession(
            str(folder / _WEIGHTS), options, providers=["CPUExecutionProvider"]
        )
    except Exception as error:
        cure = "Delete that folder to download it again." if repository else "Replace its files."
        raise ModelError(f"Cannot load the embedder in {folder} ({describe(error)}). {cure}") from error
    tokenizer.no_padding()
    tokenizer.enable_truncation(_MOST_TOKENS)
    return session, tokenizer


def _download_file(repository: str, name: str, folder: Path) -> None:
    """The file appears whole or not at all, however many processes ask."""
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    hub = _import_extra("huggingface_hub")
    _import_extra(
        "huggingface_hub.constants"
    ).HF_HUB_DISABLE_TELEMETRY = True  # In case it was imported before.
    print(f"Downloading {name} of {repository} to {folder}.", file=sys.stderr)
    try:
        hub.hf_hub_download(repository, name, local_dir=folder)
    except Exception as error:
        raise ModelError(
            f"Cannot download {name} of {repository} ({describe(error)}). Check the name and the network, "
            "or give local/FOLDER."
        ) from error
