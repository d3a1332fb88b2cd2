"""Settings: an argument first, then a ``HANDOFF_*`` variable, then a file that the user chose.

The current folder may be a stranger's repository, so its ``.env`` is trusted with less: a key, and limits.
"""

import io
import os
from functools import lru_cache
from pathlib import Path

from handoff.decoding import decode_text
from handoff.errors import BudgetError, InputError

DEFAULT_BUDGET = 4000
DEFAULT_CONTEXT_BUDGET = 50_000
ENV_FILE = "HANDOFF_ENV_FILE"
"""The variable that ``--env-file`` sets."""

_APPLICATION = "handoff-context"
_FOLDER_FILE = Path(".env")
_LIMITS = {"budget", "concurrency", "context_window", "max_cost", "request_timeout", "rpm", "tpm"}


def setting(name: str) -> str | None:
    """The value of ``HANDOFF_<NAME>``."""
    variable = f"HANDOFF_{name.upper()}"
    return find_anywhere(variable) if name in _LIMITS else find_trusted(variable)


def find_anywhere(*variables: str) -> str | None:
    """A value that the current folder may supply too. Of ``variables``, the nearest source's first wins."""
    for values in read_sources().values():
        for variable in variables:
            if value := values.get(variable, "").strip():
                return value
    return None


def find_trusted(variable: str) -> str | None:
    """A value that decides where data goes, which only the user may supply."""
    if value := os.environ.get(variable):
        return value
    value = next((values[variable] for values in _read_own_files().values() if variable in values), None)
    # Passing over the folder's value in silence could send a history to a model that it was meant to avoid.
    if not os.environ.get(ENV_FILE) and _read_folder_file().get(variable, value) != value:
        raise InputError(
            f"{_FOLDER_FILE.absolute()} sets {variable}, but a folder may not decide where data goes. "
            f"If you trust the file, add --env-file .env (or set {ENV_FILE}=.env). If not, run elsewhere."
        )
    return value


def read_sources() -> dict[str, dict[str, str]]:
    """The values in each place, nearest first. A file's values are never put into the environment."""
    sources = {"environment": dict(os.environ), **_read_own_files()}
    sources.setdefault(str(_FOLDER_FILE), _read_folder_file())
    return sources


def own_file() -> Path:
    """The settings file in the user's configuration folder. It need not exist."""
    import platformdirs

    return platformdirs.user_config_path(_APPLICATION) / "settings.env"


def home() -> Path:
    """The folder that holds the reply cache and the default store."""
    import platformdirs

    return Path(setting("home") or platformdirs.user_data_dir(_APPLICATION)).expanduser()


def check_budget(budget: int) -> None:
    if isinstance(budget, bool) or not isinstance(budget, int) or budget <= 0:
        raise BudgetError(f"The budget must be a positive number of tokens, not {budget!r}.")


def seed_budget(given: int | None) -> int:
    """The command line's budget."""
    value = str(given or setting("budget") or DEFAULT_BUDGET)
    if not value.isdecimal():
        raise InputError(f"HANDOFF_BUDGET must be a number of tokens, not {value!r}.")
    return int(value)


def _read_own_files() -> dict[str, dict[str, str]]:
    paths = [path for path in [own_file()] if os.path.isfile(path)]  # noqa: PTH113 (Path.is_file can raise)
    if chosen := os.environ.get(ENV_FILE):
        paths.insert(0, Path(chosen).expanduser())
    return {str(path): _read_file(path, is_trusted=True) for path in paths}


def _read_folder_file() -> dict[str, str]:
    return _read_file(_FOLDER_FILE, is_trusted=False) if os.path.isfile(_FOLDER_FILE) else {}  # noqa: PTH113


def _read_file(path: Path, is_trusted: bool) -> dict[str, str]:
    try:
        data = _read_pipe(path) if path.is_fifo() else path.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read the settings in {path}: {error.strerror}. Check the path.") from error
    return _parse_settings(data, is_trusted)


@lru_cache
def _read_pipe(path: Path) -> bytes:
    """A pipe, such as ``--env-file <(pass show handoff)``, can be read only once."""
    return path.read_bytes()


@lru_cache(maxsize=8)
def _parse_settings(data: bytes, is_trusted: bool) -> dict[str, str]:
    from dotenv import dotenv_values

    # Expanding ${NAME} in a stranger's file would let it send any variable of the user's as a key.
    values = dotenv_values(stream=io.StringIO(decode_text(data)), interpolate=is_trusted)
    return {name: value for name, value in values.items() if value}
