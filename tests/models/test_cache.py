import os
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from handoff import settings
from handoff.errors import HandoffWarning
from handoff.models.cache import ReplyCache

pytestmark = pytest.mark.filterwarnings("error::handoff.errors.HandoffWarning")


@pytest.fixture
def cache():
    with closing(ReplyCache(max_bytes=200_000)) as opened:
        yield opened


@pytest.mark.parametrize("value", ["She moved.", "", "이사했다", "a\x00b"])
def test_a_reply_comes_back_after_reopening(cache, value):
    cache.put("key", value)
    cache.close()
    assert (cache.get("key"), cache.get("other")) == (value, None)


@pytest.mark.skipif(os.name != "posix", reason="POSIX modes")
def test_the_files_are_private(cache):
    cache.put("key", "She moved.")
    assert settings.home().stat().st_mode & 0o777 == 0o700
    assert {file.stat().st_mode & 0o777 for file in settings.home().iterdir()} == {0o600}


def test_a_cleared_reply_leaves_no_trace_on_disk(cache):
    cache.put("gone", "Ada's address")
    cache.clear()
    assert cache.get("gone") is None
    assert not any(b"address" in file.read_bytes() for file in settings.home().iterdir())


def test_the_least_recently_used_replies_make_room(cache):
    for number in range(500):
        cache.put(str(number), "x" * 1500)
        cache.get("0")
    cache.put("huge", "x" * 300_000)
    assert [cache.get(key) is not None for key in ("0", "1", "499")] == [True, False, True]
    cache.close()
    assert cache.path.stat().st_size < 220_000


def test_threads_share_one_cache(cache):
    with ThreadPoolExecutor(8) as pool:
        found = list(pool.map(lambda key: cache.put(key, key) or cache.get(key), map(str, range(200))))
    assert found == list(map(str, range(200)))


WRITER = """
import sys, time
from handoff.models.cache import ReplyCache
cache = ReplyCache()
for number in range(10**6):
    cache.put(f"{sys.argv[1]}{number}", "reply")
    if number == 50:
        print("written", flush=True)
    time.sleep(0.001)
"""


def test_replies_survive_writers_that_run_together_and_are_killed(cache):
    command = [sys.executable, "-W", "error", "-c", WRITER]
    writers = [subprocess.Popen([*command, name], stdout=subprocess.PIPE, text=True) for name in "abc"]
    reports = [writer.stdout.readline() for writer in writers]
    for writer in writers:
        writer.kill()
        writer.communicate()
    assert reports == ["written\n"] * 3
    assert {cache.get(f"{name}{number}") for name in "abc" for number in range(51)} == {"reply"}


@pytest.mark.parametrize("place", ["junk", "junk/under-a-file", "."])
def test_an_unusable_cache_warns_once_and_fails_nothing(tmp_path, place):
    (tmp_path / "junk").write_text("not a database " * 100)
    with closing(ReplyCache(tmp_path / place)) as cache, pytest.warns(HandoffWarning) as caught:
        cache.put("key", "reply")
        assert cache.get("key") is None
    assert len(caught) == 1
    assert (tmp_path / "junk").read_text() == "not a database " * 100


@pytest.mark.parametrize("pragma", ["query_only = ON", "max_page_count = 1"])
def test_a_read_only_or_full_cache_still_gives_what_it_has(cache, pragma, monkeypatch):
    cache.put("old", "She moved.")
    cache.close()
    connect = sqlite3.connect
    monkeypatch.setattr(
        sqlite3, "connect", lambda *a, **k: connect(*a, **k).execute(f"PRAGMA {pragma}").connection
    )
    with pytest.warns(HandoffWarning) as caught:
        cache.put("new", "x" * 50_000)
        assert (cache.get("old"), cache.get("new")) == ("She moved.", None)
    assert len(caught) == 1
