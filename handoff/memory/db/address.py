"""Reading the address of a store."""

import os
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote

from sqlalchemy import URL, make_url
from sqlalchemy.exc import ArgumentError

from handoff import settings
from handoff.errors import InputError

ADDRESS_HINT = "Give a file's path, sqlite:///PATH or postgresql://USER@HOST/NAME."


def locate(given: str | os.PathLike[str] | None) -> URL:
    """The URL for an argument, the HANDOFF_DB setting or the default store. A path means SQLite."""
    place = settings.setting("db") if given is None else os.fspath(given)
    if place is None:
        place = str(settings.home() / "memory.db")
        with suppress(OSError):  # Opening it will say why.
            settings.home().mkdir(mode=0o700, parents=True, exist_ok=True)
    scheme, is_url, rest = place.partition("://")
    if not is_url:
        return _make_file_url(place)
    if scheme.partition("+")[0] == "sqlite":
        return _parse_sqlite_url(rest)
    try:
        url = make_url(place)
    except (ArgumentError, ValueError):
        raise InputError(f"The store's URL cannot be read. {ADDRESS_HINT}") from None
    if url.get_backend_name() not in ("postgres", "postgresql"):
        raise InputError(f"A store cannot be kept in {url.get_backend_name()}. {ADDRESS_HINT}")
    if "@" in f"{url.host}{url.database}":  # The rest of the password would show in every error.
        raise InputError("The store's URL has an @ too many. In a password, write it as %40.")
    return url.set(drivername="postgresql+psycopg")


def _parse_sqlite_url(rest: str) -> URL:
    """Read here, as SQLAlchemy drops what it cannot parse, and only some of its releases decode %."""
    address, has_options, query = rest.partition("?")
    host, _, path = address.partition("/")
    if host:
        raise InputError("A SQLite URL has three slashes before its path: sqlite:///PATH.")
    options = set(query.lower().split("&")) if has_options else set()
    if not options <= {"mode=ro", "uri=true"}:
        raise InputError("A SQLite URL takes only ?mode=ro. If the ? is in the file's name, write it as %3F.")
    url = _make_file_url(unquote(path.removeprefix("file:") if "uri=true" in options else path))
    return url.set(query={"mode": "ro"}) if "mode=ro" in options else url


def _make_file_url(path: str) -> URL:
    if path in ("", ":memory:"):
        raise InputError(f"A store must outlast its process. {ADDRESS_HINT}")
    try:
        return URL.create("sqlite", database=str(Path(path).expanduser().resolve()))
    except (OSError, RuntimeError, ValueError):
        raise InputError(f"{path!r} cannot name a file. {ADDRESS_HINT}") from None
