"""A SQLite file that is read-only, full, damaged or not ours, and addresses that name no store."""

import os
import random
import resource
import shutil
import sqlite3
from contextlib import closing, contextmanager
from urllib.parse import quote

import pytest

from handoff import InputError, Store, StoreError
from handoff.memory.db import sqlite_file
from handoff.memory.db.database import Database
from tests.support.faults import PRIVATE, refused
from tests.support.processes import forks_beside_threads, give_up_privileges, in_a_child
from tests.support.scripted import ScriptedModel, chat, user

pytestmark = forks_beside_threads

PAGE = 4096


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    path = tmp_path_factory.mktemp("original") / "memory.db"
    with Store(path) as store:
        store.agent("floyd").append([*chat(20), user(PRIVATE)])
        store.agent("floyd").blocks["persona"] = "A patient gardener."
        store.agent("floyd").resume()  # Loads the tokenizer once, for every child.
    return path


@pytest.fixture
def path(original, tmp_path):
    """A store with a short history, alone in its folder."""
    (tmp_path / "store").mkdir()
    yield shutil.copy(original, tmp_path / "store" / "memory.db")
    (tmp_path / "store").chmod(0o700)


@contextmanager
def unchanged(path):
    def files():  # The -shm file is shared memory, which every reader of a log writes to.
        return {one.name: one.name.endswith("-shm") or one.read_bytes() for one in path.parent.iterdir()}

    before = files()
    yield
    assert files() == before


def reads(store):
    agent = store.agent("floyd")
    return str(agent.resume()), agent.recall("quokka"), agent.log(), agent.history(), store.agents()


def works(store):
    agent = store.agent("floyd")
    agent.append(user("Mended."))
    assert [message.text for message in agent.history().messages][-2:] == [PRIVATE, "Mended."]


def execute(path, script):
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(script)


def execute_and_crash(path, script):
    """Leaves the change in the write-ahead log."""
    kept = []  # A child ends without closing anything.
    in_a_child(lambda: kept.append(sqlite3.connect(path).executescript(script)))
    assert path.with_name(f"{path.name}-wal").stat().st_size


WRITES = (
    lambda store: store.agent("floyd").append(user(PRIVATE)),
    lambda store: store.agent("floyd").blocks["persona"].append(PRIVATE),
    lambda store: store.agent("floyd").consolidate(model=ScriptedModel()),
    lambda store: store.agent("floyd").forget(),
    lambda store: store.whiteboard("crew").add_task(PRIVATE),
    Store.replay,
)


@pytest.mark.parametrize(
    ("file_mode", "folder_mode"),
    [(0o400, 0o700), (0o600, 0o500), (0o400, 0o500)],
    ids=["file", "folder", "both"],
)
def test_a_read_only_store_is_read_but_never_touched_and_works_once_mended(path, file_mode, folder_mode):
    def use():
        give_up_privileges()
        with unchanged(path):
            store = Store(path)
            assert reads(store) == expected
            for write in WRITES:
                with refused("write access"):
                    write(store)
        path.parent.chmod(0o700)
        path.chmod(0o600)
        works(store)

    with Store(path) as store:
        expected = reads(store)
    path.chmod(file_mode)
    path.parent.chmod(folder_mode)
    in_a_child(use)


def test_a_reader_without_write_access_sees_what_a_crash_left_in_the_log(path):
    def read():
        give_up_privileges()
        with unchanged(path), Store(path) as store:
            return store.agent("floyd").log()[0].author

    execute_and_crash(path, "UPDATE handoff_events SET author = 'mabel'")
    for one in (*path.parent.iterdir(), path.parent):
        one.chmod(0o500)
    assert in_a_child(read) == "mabel"


def test_a_store_that_may_be_neither_read_nor_made_says_so(path):
    def use():
        give_up_privileges()
        with refused("cannot be opened"):
            Store(path)
        with refused("Permission denied"):
            Store(path.with_name("new.db"))
        path.parent.chmod(0)
        with refused("Permission denied"):
            Store(path.parent / "deeper" / "new.db")

    path.chmod(0)
    path.parent.chmod(0o500)
    in_a_child(use)


@pytest.mark.parametrize("form", ["sqlite:///{}?mode=ro", "sqlite:///file:{}?mode=ro&uri=true"])
def test_a_read_only_url_writes_nothing_and_follows_a_writer(path, form):
    with unchanged(path):
        reader = Store(form.format(path))
        for write in WRITES:
            with refused("mode=ro"):
                write(reader)
        with pytest.raises(InputError, match="There is no store"):
            Store(form.format(path.with_name("new.db")))
    with Store(path) as writer:
        works(writer)
        assert reads(reader) == reads(writer)


def test_a_file_that_changes_under_a_reader_without_locks_is_noticed(path):
    with refused("changed while it was read"), Database(f"sqlite:///{path}?mode=ro").read():  # noqa: SIM117
        with Store(path) as writer:
            writer.agent("floyd").append(chat(20))


@contextmanager
def room_for(size):
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def test_a_full_store_takes_no_part_of_a_write_and_works_once_there_is_room(path):
    def use():
        with unchanged(path), room_for(16 * PAGE), Store(path) as store:
            before = reads(store)
            with refused("is full"):
                store.agent("floyd").append([user(PRIVATE), *chat(200)])
            assert reads(store) == before
        works(store)

    in_a_child(use)


def test_a_store_that_there_was_no_room_to_make_is_made_later(tmp_path):
    def make():
        for room in (0, 100, PAGE, 10 * PAGE):
            with room_for(room), refused("Free some space"):
                Store(tmp_path / "new.db")

    in_a_child(make)
    with Store(tmp_path / "new.db") as store:
        store.agent("floyd").append(user(PRIVATE))
        works(store)


def test_a_forget_with_no_room_to_rewrite_the_file_says_that_bytes_remain(path):
    def forget():
        with Store(path) as store:
            with room_for(100 * PAGE), refused("data is erased, but its old bytes remain.*is full"):
                store.agent("floyd").forget()
            assert not store.agent("floyd").history().messages
            store.agent("floyd").forget()

    with Store(path) as store:
        store.agent("mabel").append([user(f"{number} " + "hay " * 20_000) for number in range(10)])
    in_a_child(forget)
    assert b"quokka" not in path.read_bytes()


def test_a_reader_that_keeps_forgotten_bytes_alive_and_a_writer_that_never_ends_are_named(path, monkeypatch):
    monkeypatch.setattr(sqlite_file, "BUSY_SECONDS", 0.05)
    with Store(path) as store, closing(sqlite3.connect(path, isolation_level=None)) as other:
        other.execute("BEGIN IMMEDIATE")
        with refused("stayed locked"):
            store.agent("floyd").append(user(PRIVATE))
        other.rollback()
        other.executescript("BEGIN; SELECT count(*) FROM handoff_events")
        with refused("data is erased, but its old bytes remain.*still reading"):
            store.agent("floyd").forget()


DAMAGES = {
    "garbage": lambda data: random.Random(0).randbytes(len(data)),
    "a text": lambda data: b"Dear diary,\n" * 100,
    "one byte": lambda data: b"\n",
    "cut in its header": lambda data: data[:50],
    "cut in half": lambda data: data[: len(data) // 2],
    "its schema": lambda data: data.replace(
        b"CREATE TABLE handoff_events", b"CREATE \xffABLE handoff_events"
    ),
    "a message's bytes": lambda data: data.replace(b"quokka lives", b"quokka \xffives"),
    "its middle": lambda data: data[: 4 * PAGE] + bytes(len(data) - 8 * PAGE) + data[-4 * PAGE :],
}


@pytest.mark.parametrize("damage", DAMAGES)
def test_a_damaged_file_is_refused_and_left_as_it_was(path, damage):
    backup = path.read_bytes()
    path.write_bytes(DAMAGES[damage](backup))
    with unchanged(path), refused("is damaged"), Store(path) as store:
        reads(store)
    path.write_bytes(backup)
    with Store(path) as store:
        works(store)


def test_whichever_page_is_garbage_a_read_is_right_or_says_that_the_file_is_damaged(path):
    def read():
        try:
            with Store(path) as store:
                return store.agent("floyd").log(), store.agent("floyd").history()
        except StoreError as error:
            return "is damaged" if "is damaged" in str(error) else error

    whole, expected, noticed = path.read_bytes(), read(), 0
    for start in range(0, len(whole), PAGE):
        path.write_bytes(whole[:start] + random.Random(start).randbytes(PAGE) + whole[start + PAGE :])
        with unchanged(path):
            found = read()
        assert found in (expected, "is damaged")
        noticed += found != expected
    assert noticed


@pytest.mark.parametrize("leave", [execute, execute_and_crash])
@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ("UPDATE handoff_version SET version_num = '9999'", "from a newer handoff.*Upgrade"),
        ("DELETE FROM handoff_version", "is damaged"),
        ("DROP TABLE handoff_version", "is damaged"),
    ],
    ids=["newer", "no version", "no table of versions"],
)
def test_a_schema_that_is_not_known_is_refused_and_left_as_it_was(path, leave, change, cause):
    leave(path, change)
    with unchanged(path), refused(cause):
        Store(path)


@pytest.mark.parametrize(
    ("leave", "journal"), [(execute, "DELETE"), (execute, "WAL"), (execute_and_crash, "WAL")]
)
def test_another_programs_database_is_left_as_it_was(path, leave, journal):
    path.unlink()
    leave(path, f"PRAGMA journal_mode = {journal}; CREATE TABLE recipes (name)")
    with unchanged(path), refused("another program's"):
        Store(path)


def test_an_empty_file_becomes_a_store_unless_a_log_shows_that_it_was_one(path):
    execute_and_crash(path, "UPDATE handoff_events SET author = 'mabel'")
    path.write_bytes(b"")
    with unchanged(path), refused("is damaged"):
        Store(path)
    path.with_name("new.db").touch()
    with Store(path.with_name("new.db")) as store:
        store.agent("floyd").append(user(PRIVATE))
        works(store)


@pytest.mark.parametrize("name", ["a b.db", "what?mode=ro", "#1.db", "100%.db", "%41.db", "é.db", "file:x"])
def test_any_name_of_a_file_is_kept_as_a_path_and_as_a_url(path, name):
    path = path.rename(path.with_name(name))
    with Store(path) as store, Store(f"sqlite:///{quote(str(path))}") as other:
        works(store)
        assert other.agent("floyd").log() == store.agent("floyd").log()
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.parametrize(
    ("address", "cure"),
    [
        ("sqlite:///what?.db", "%3F"),
        ("sqlite:///x.db?timeout=5", "only [?]mode=ro"),
        ("sqlite:///file:x?mode=memory&uri=true", "only [?]mode=ro"),
        ("sqlite://x.db", "three slashes"),
        ("sqlite://", "must outlast"),
        (":memory:", "must outlast"),
        ("", "must outlast"),
        (".", "is a folder"),
        ("pipe", "is not a file"),
        ("no/x.db", "folder does not exist"),
        ("x\0.db", "cannot name a file"),
        ("mysql://127.0.0.1/x", "cannot be kept in mysql"),
        ("postgresql://me:hunter2@127.0.0.1:port/x", "cannot be read"),
        ("postgresql://me:my@hunter2@127.0.0.1/x", "%40"),
    ],
)
def test_an_address_that_names_no_store_is_refused_and_makes_no_file(tmp_path, address, cure):
    os.mkfifo("pipe")
    with refused(cure, InputError):
        Store(address)
    assert [one.name for one in tmp_path.iterdir()] == ["pipe"]
