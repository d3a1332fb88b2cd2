"""Reading safetensors by hand: that library's numpy loader has no bfloat16."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

Weights = NDArray[np.float32]
_STORED_AS = {"F32": "<f4", "F16": "<f2", "BF16": "<u2"}


@dataclass(frozen=True)
class StoredTensor:
    path: Path
    offset: int
    kind: str
    shape: tuple[int, ...]

    def read(self) -> Weights:
        values = np.fromfile(self.path, _STORED_AS[self.kind], int(np.prod(self.shape)), offset=self.offset)
        if self.kind == "BF16":
            values = np.left_shift(values, 16, dtype=np.uint32).view(np.float32)
        return values.astype(np.float32, copy=False).reshape(self.shape)


def list_tensors(folder: Path) -> dict[str, StoredTensor]:
    tensors = {}
    for path in sorted(folder.glob("model*.safetensors")):
        with path.open("rb") as file:
            header_size = int.from_bytes(file.read(8), "little")
            header = json.loads(file.read(header_size))
        header.pop("__metadata__", None)
        for name, entry in header.items():
            offset = 8 + header_size + entry["data_offsets"][0]
            tensors[name] = StoredTensor(path, offset, entry["dtype"], tuple(entry["shape"]))
    return tensors
