"""Importing OpenVINO without its telemetry."""

import importlib
import sys
from importlib.util import find_spec
from typing import Any

_EXTRA_MODULES = ("openvino_genai", "gguf", "huggingface_hub", "filelock", "tokenizers")


def is_installed() -> bool:
    return all(find_spec(module) for module in _EXTRA_MODULES)


def import_openvino() -> tuple[Any, Any]:
    """``openvino`` and ``openvino_genai``."""
    # Importing openvino sends a usage event, unless this package fails to import.
    modules: dict[str, Any] = sys.modules
    modules.setdefault("openvino_telemetry", None)
    return importlib.import_module("openvino"), importlib.import_module("openvino_genai")
