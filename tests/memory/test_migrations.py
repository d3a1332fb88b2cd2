"""The migrations, against the tables that the code expects."""

import json
import os
import subprocess
import sys
import zipfile

import pytest
from alembic import command
from alembic.autogenerate import compare_metadata
from alembic.config import Config
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import MetaData, create_engine, insert, inspect

from handoff import Store
from handoff.memory import migrations, names
from handoff.memory.db import schema
from handoff.memory.db.address import locate
from handoff.memory.db.database import Database
from handoff.memory.log.vectors import make_ready, pack_vector
from tests.memory.recall.search.kit import ScriptedEmbedder
from tests.support.faults import refused
from tests.support.needs import need
from tests.support.scripted import ROOT, user

FOLDER = str(ROOT / "handoff" / "memory" / "migrations")


@pytest.fixture
def engine(db_url):
    engine = create_engine(locate(db_url))
    yield engine
    engine.dispose()


def expected_tables():
    metadata = MetaData()
    for table in schema.metadata.tables.values():
        table.to_metadata(metadata)
    return metadata


def is_declared(name, kind, _):
    """The full-text index is made of each database's own parts, which its tests use."""
    return kind != "table" or not name.startswith("handoff_words")


def shape(connection):
    """What Alembic's comparison passes over: the order of columns, keys, and which ids are never reused."""
    inspector, found = inspect(connection), {}
    for name in expected_tables().tables:
        columns = [(one["name"], str(one["type"]), one["default"]) for one in inspector.get_columns(name)]
        found[name] = columns, inspector.get_pk_constraint(name)["constrained_columns"]
    if connection.dialect.name == "sqlite":
        counted = "SELECT name FROM sqlite_master WHERE sql LIKE '%AUTOINCREMENT%'"
        found["never reused"] = connection.exec_driver_sql(counted).all()
    return found


def test_the_migrations_make_exactly_the_declared_tables(db_url, engine):
    Database(db_url).close()
    options = {"version_table": migrations.VERSION_TABLE, "include_name": is_declared, "compare_type": True}
    with engine.begin() as connection:
        assert compare_metadata(MigrationContext.configure(connection, opts=options), expected_tables()) == []
        migrated = shape(connection)
        expected_tables().drop_all(connection)
        expected_tables().create_all(connection)
        assert migrated == shape(connection)


def test_the_files_names_give_the_revisions_in_one_line():
    newest_first = [script.revision for script in ScriptDirectory(FOLDER).walk_revisions()]
    assert newest_first[::-1] == migrations.REVISIONS


def migrate_to(engine, revision):
    with engine.begin() as connection:
        config = Config(attributes={"connection": connection})
        config.set_main_option("script_location", FOLDER.replace("%", "%%"))
        command.upgrade(config, revision)


@pytest.mark.parametrize("revision", migrations.REVISIONS[:-1])
def test_each_older_schema_is_brought_up_to_date(db_url, engine, revision):
    migrate_to(engine, revision)
    with Store(db_url) as store:
        store.agent("floyd").append(user("The quokka lives under the porch."))
        assert [memory.label for memory in store.agent("floyd").recall("quokka")] == ["m1"]


def test_older_words_and_vectors_are_indexed_again(db_url, engine):
    need("numpy", "embeddings")
    migrate_to(engine, "0002")
    data = {"participants": [], "message": {"role": "user", "text": "Happily in Zürich."}}
    with engine.begin() as connection:
        for statement in (
            "handoff_streams VALUES (1, 'agents', 'floyd', 0, 1, NULL, NULL, 1, NULL, NULL)",
            f"handoff_events VALUES (1, 1, 'agents/floyd', 'message', 'owner', 1, '{json.dumps(data)}')",
            "handoff_circles VALUES (1, 'c', '', 1, 0, 1, NULL)",
            "handoff_messages VALUES (1, 1, 1, 1, 'c', 0, 'main', 1, 'd', NULL, NULL, false)",
        ):
            connection.exec_driver_sql(f"INSERT INTO {statement}")
        vector = {"embedder": names.digest("scripted"), "vector": pack_vector(connection, [1, 0, 0])}
        connection.execute(insert(schema.vectors).values(stream=1, id=1, event=1, **vector))
        if connection.dialect.name == "postgresql":
            make_ready(connection)
    with Store(db_url, embedder=ScriptedEmbedder()) as store:
        for query in ("zurich", "beverage"):
            assert [memory.text for memory in store.agent("floyd").recall(query)] == ["Happily in Zürich."]


def test_a_migration_that_fails_halfway_changes_nothing(db_url, engine):
    migrate_to(engine, "0001")
    with engine.begin() as connection:  # In the way of the next migration's last step.
        connection.exec_driver_sql("CREATE TABLE handoff_vectors (x integer)")
    before = inspect(engine).get_table_names()
    with refused("failed with the error"):
        Store(db_url)
    assert inspect(engine).get_table_names() == before


def test_the_migrations_ship_in_the_wheel_and_run_from_it(tmp_path, monkeypatch):
    build = need("hatchling.build", "test")
    with monkeypatch.context() as building:
        building.chdir(ROOT)
        name = build.build_wheel(str(tmp_path))
    site = tmp_path / "100% site"  # Alembic's settings give both % and a space a meaning.
    with zipfile.ZipFile(tmp_path / name) as wheel:
        wheel.extractall(site)
    program = "import handoff; handoff.Store('memory.db').close(); print(handoff.__file__)"
    environment = os.environ | {"PYTHONPATH": str(site)}
    done = subprocess.run([sys.executable, "-c", program], env=environment, capture_output=True, text=True)
    assert done.stdout.startswith(str(site)), done.stderr
    with Database(f"sqlite:///{tmp_path}/memory.db?mode=ro").read() as connection:
        assert migrations.is_current(connection, "the wheel's store")
