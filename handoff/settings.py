"""Settings: an argument first, then a ``HANDOFF_*`` variable, then ``.env`` in the current folder."""

import os
from pathlib import Path

from handoff.errors import InputError

DEFAULT_BUDGET = 4000


def dotenv() -> dict[str, str]:
    """The values in ``./.env``. They are read, never put into the environment."""
    path = Path(".env")
    if not path.is_file():
        return {}
    from dotenv import dotenv_values

    try:
        encoding = "utf-16" if path.read_bytes()[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig"
        return {name: value for name, value in dotenv_values(path, encoding=encoding).items() if value}
    except (OSError, UnicodeError) as error:
        raise InputError(f"Cannot read {path.resolve()}: {error}. Save it as UTF-8 text.") from error


def setting(name: str) -> str | None:
    variable = f"HANDOFF_{name.upper()}"
    return os.environ.get(variable) or dotenv().get(variable)


def home() -> Path:
    """The folder that holds the reply cache."""
    import platformdirs

    return Path(setting("home") or platformdirs.user_data_dir("handoff-context")).expanduser()


def seed_budget(given: int | None) -> int:
    """The command line's budget."""
    value = str(given or setting("budget") or DEFAULT_BUDGET)
    if not value.isdecimal():
        raise InputError(f"HANDOFF_BUDGET must be a number of tokens, not {value!r}.")
    return int(value)
