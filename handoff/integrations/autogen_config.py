"""``StoreMemory`` as component JSON."""

from pydantic import BaseModel, ConfigDict
from sqlalchemy import URL, make_url

from handoff import settings


class StoreMemoryConfig(BaseModel):
    """The arguments of ``StoreMemory``."""

    # A misspelt "participants" must not mean the owner's view, and an error must not quote a password.
    model_config = ConfigDict(extra="forbid", hide_input_in_errors=True)

    agent: str
    db: str | None = None
    participants: list[str] | None = None
    audience: list[str] | None = None
    budget: int = settings.DEFAULT_BUDGET
    strategy: str | dict[str, float] = "resume"
    context_budget: int | None = None
    model: str | None = None
    api_base: str | None = None
    pins: list[str] | None = None


def without_passwords(db: str) -> str:
    """PostgreSQL then looks in PGPASSWORD and ~/.pgpass, where a masked password would only fail."""
    if "://" not in db or (url := make_url(db)).get_backend_name() == "sqlite":
        return db
    query = {name: value for name, value in url.query.items() if "password" not in name.lower()}
    return str(URL.create(url.drivername, url.username, None, url.host, url.port, url.database, query))
