"""A PostgreSQL that is read-only, full, gone or not ours. Each fault is kept to the test's own database."""

import socket
import sys
import uuid
from urllib.parse import urlsplit

import pytest

from handoff import MissingExtraError, Store
from handoff.memory.db.database import Database
from tests.support.faults import PASSWORD, PRIVATE, refused
from tests.support.needs import need
from tests.support.scripted import VAGUE, ScriptedModel, chat, user

DROP_THE_OTHERS = """
    SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity
    WHERE datname = current_database() AND pid <> pg_backend_pid() AND backend_type = 'client backend'"""


@pytest.fixture
def admin(postgres_url):
    with need("psycopg", "postgres").connect(postgres_url, autocommit=True) as connection:
        yield connection


@pytest.fixture
def agent(postgres_url):
    with Store(postgres_url) as store:
        store.agent("floyd").append([*chat(20), user(PRIVATE)])
        yield store.agent("floyd")


def set_default(admin, setting):
    admin.execute(f"ALTER DATABASE {admin.info.dbname} SET {setting}")
    admin.execute(DROP_THE_OTHERS)


def works(agent):
    agent.append(user("Mended."))
    assert [message.text for message in agent.history().messages][-2:] == [PRIVATE, "Mended."]


def test_a_read_only_database_is_read_and_works_once_mended(postgres_url, admin, agent):
    def reads(agent):
        return str(agent.resume()), agent.recall("quokka"), agent.log()

    before = reads(agent)
    set_default(admin, "default_transaction_read_only = on")
    with Store(postgres_url) as store:
        with refused("is read-only"):
            store.agent("floyd").append(user(PRIVATE))
        assert reads(store.agent("floyd")) == before
    set_default(admin, "default_transaction_read_only = off")
    works(agent)


def test_an_empty_read_only_database_gets_no_tables(postgres_url, admin):
    set_default(admin, "default_transaction_read_only = on")
    with refused("is read-only"):
        Store(postgres_url)
    assert not admin.execute("SELECT FROM pg_tables WHERE tablename LIKE 'handoff%'").fetchall()


def test_a_role_that_may_only_read_reads(postgres_url, admin, agent):
    role, parts = f"handoff_test_{uuid.uuid4().hex}", urlsplit(postgres_url)
    admin.execute(f"CREATE ROLE {role} LOGIN PASSWORD '{PASSWORD}' IN ROLE pg_read_all_data")
    try:
        with Store(
            parts._replace(netloc=f"{role}:{PASSWORD}@{parts.hostname}:{parts.port}").geturl()
        ) as store:
            assert store.agent("floyd").resume() == agent.resume()
            with refused("refuses this role"):
                store.agent("floyd").append(user(PRIVATE))
    finally:
        admin.execute(f"DROP ROLE {role}")


QUIT = "PERFORM pg_terminate_backend(pg_backend_pid()); PERFORM pg_sleep(60)"


@pytest.mark.parametrize(
    ("moment", "fault", "cause"),
    [
        ("IMMEDIATE", "RAISE disk_full", "is full"),
        ("IMMEDIATE", "RAISE data_corrupted", "is damaged"),
        ("IMMEDIATE", "RAISE 'Not this: %', NEW.data", "failed with the error P0001"),
        ("IMMEDIATE", QUIT, "dropped the connection, so a write under way was not stored"),
        ("DEFERRED", QUIT, "dropped the connection during a commit"),
    ],
    ids=["full", "damaged", "quoting the message", "lost midway", "lost at the commit"],
)
def test_a_scripted_fault_in_a_write_stores_none_of_it(admin, agent, moment, fault, cause):
    before = agent.log()
    admin.execute(f"CREATE FUNCTION fault() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN {fault}; END $$")
    admin.execute(
        f"CREATE CONSTRAINT TRIGGER fault AFTER INSERT ON handoff_events DEFERRABLE INITIALLY {moment} "
        "FOR EACH ROW EXECUTE FUNCTION fault()"
    )
    with refused(cause):
        agent.append(user(PRIVATE))
    assert agent.log() == before
    admin.execute("DROP FUNCTION fault CASCADE")
    works(agent)


def test_connections_lost_during_a_model_call_cost_nothing(admin, agent):
    def reply(_):
        if len(model.prompts) == 1:
            assert admin.execute(DROP_THE_OTHERS).fetchall()
        return VAGUE

    model = ScriptedModel(reply)
    assert agent.consolidate(model=model).messages == 41
    agent.append(chat(1))
    assert agent.consolidate(model=model).messages == 2


def test_a_writer_sees_the_one_before_it_whatever_the_servers_default(postgres_url, admin, agent):
    set_default(admin, "default_transaction_isolation = serializable")
    database, count = Database(postgres_url), "SELECT count(*) FROM handoff_messages"
    with database.write() as connection:
        before = connection.exec_driver_sql(count).scalar()
        works(agent)
        assert connection.exec_driver_sql(count).scalar() == before + 1


def test_a_newer_schema_is_refused_and_left_as_it_was(postgres_url, admin, agent):
    admin.execute("UPDATE handoff_version SET version_num = '9999'")
    with refused("from a newer handoff.*Upgrade"):
        Store(postgres_url)
    assert admin.execute("SELECT version_num FROM handoff_version").fetchall() == [("9999",)]


def test_a_wrong_password_a_missing_database_and_an_unknown_option_are_each_named(postgres_url):
    parts = urlsplit(postgres_url)
    place = f"{parts.hostname}:{parts.port}"
    for wrong, cause in (
        ({"netloc": f"{parts.username}:{PASSWORD}@{place}"}, "user or password"),
        ({"netloc": f"{parts.username}@{place}", "query": f"password={PASSWORD}"}, "user or password"),
        ({"path": f"{parts.path}_not"}, "Create the database"),
        ({"query": "colour=red"}, "colour"),
    ):
        with refused(cause):
            Store(parts._replace(**wrong).geturl())


@pytest.fixture
def closed_port():
    with socket.socket() as held:  # Bound, so that no other program has it, but not listening.
        held.bind(("127.0.0.1", 0))
        yield f"postgresql://me:{PASSWORD}@127.0.0.1:{held.getsockname()[1]}/memory"


def test_a_server_that_is_not_running_is_named(closed_port):
    need("psycopg", "postgres")
    with refused(r"127\.0\.0\.1.* cannot be reached"):
        Store(closed_port)


def test_a_missing_driver_names_the_extra(closed_port, monkeypatch):
    monkeypatch.setitem(sys.modules, "psycopg", None)
    with refused(r"\[postgres\]", MissingExtraError):
        Store(closed_port)
