"""Importing litellm without its downloads, its reading of ``.env`` and its printing."""

import importlib
import logging
import os
import threading
from typing import Any

from handoff.models.threads import in_thread

# litellm reads these on first use, so they have to stay set.
_BUNDLED_TABLES = ("LITELLM_LOCAL_MODEL_COST_MAP", "LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS")
_importing = threading.Lock()
_module: Any = None


async def import_litellm() -> Any:
    return _module or await in_thread(_import_quietly)


def _import_quietly() -> Any:
    global _module
    with _importing:
        if _module is None:
            for variable in _BUNDLED_TABLES:
                os.environ.setdefault(variable, "True")
            os.environ.setdefault("LITELLM_MODE", "PRODUCTION")  # In its default mode, it loads .env.
            litellm: Any = importlib.import_module("litellm")
            litellm.suppress_debug_info = True
            litellm.disable_hf_tokenizer_download = True
            litellm.telemetry = False
            if "LITELLM_LOG" not in os.environ:  # Its log may hold prompts, and we report its errors.
                logging.getLogger("LiteLLM").setLevel(logging.CRITICAL)
            _module = litellm
    return _module
