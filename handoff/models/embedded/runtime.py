"""Running OpenVINO without its telemetry."""

import importlib
import os
import subprocess
import sys
from importlib.util import find_spec
from typing import Any

_EXTRA_MODULES = ("openvino_genai", "gguf", "huggingface_hub", "filelock", "tokenizers")


def is_installed() -> bool:
    return all(find_spec(module) for module in _EXTRA_MODULES)


def start_program(module: str, arguments: list[str], pipes: int, **variables: str) -> subprocess.Popen[bytes]:
    """Run a module of this package in a child that finds the same libraries as we do."""
    variables |= {"HF_HUB_DISABLE_TELEMETRY": "1", "PYTHONPATH": os.pathsep.join(filter(None, sys.path))}
    command = [sys.executable, "-P", "-m", f"{__package__}.{module}", *arguments]
    return subprocess.Popen(command, stdin=pipes, stdout=pipes, env=os.environ | variables)


def import_openvino() -> tuple[Any, Any]:
    """``openvino`` and ``openvino_genai``."""
    # Importing openvino sends a usage event, unless this package fails to import.
    modules: dict[str, Any] = sys.modules
    modules.setdefault("openvino_telemetry", None)
    return importlib.import_module("openvino"), importlib.import_module("openvino_genai")
