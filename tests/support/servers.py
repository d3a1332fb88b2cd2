"""The real servers that ``scripts/servers.py`` starts."""

import os
import uuid
from contextlib import contextmanager
from urllib.parse import urlsplit

from tests.support.needs import missing, need


def address(variable):
    return os.environ.get(variable) or missing(f"set {variable}: see python3 scripts/servers.py")


@contextmanager
def fresh_database():
    """The URL of an empty PostgreSQL database, which is dropped afterwards."""
    server = address("HANDOFF_TEST_POSTGRES")
    psycopg = need("psycopg", "postgres")
    name = f"handoff_test_{uuid.uuid4().hex}"

    def execute(statement):
        # No connection stays open during the test, which may fork.
        with psycopg.connect(server, autocommit=True, connect_timeout=30) as connection:
            connection.execute(statement)

    execute(f"CREATE DATABASE {name} TEMPLATE template0")
    try:
        yield urlsplit(server)._replace(path=f"/{name}").geturl()
    finally:
        execute(f"DROP DATABASE IF EXISTS {name} WITH (FORCE)")
