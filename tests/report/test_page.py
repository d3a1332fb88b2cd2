"""The web page, in a real Chromium."""

import shutil

import pytest

from tests.support.command import run
from tests.support.needs import missing, need
from tests.support.scripted import assistant, call, chat, exported, user, word

HOSTILE = (
    "<script>document.title='run'</script><img src=x.png onerror=\"document.title='run'\"></pre>{{ 7 * 7 }}"
)


@pytest.fixture(scope="module")
def browser():
    playwright = need("playwright.sync_api", "browser")
    program = (
        shutil.which("chromium") or shutil.which("chromium-browser") or missing("needs chromium on PATH")
    )
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=program, args=["--disable-quic"])


def opened(browser, doc, folder):
    doc.save("doc.json")
    assert run("show", "doc.json", "--html", "page.html", "--budget", 1000).code == 0
    page, requests = browser.new_page(), []
    page.on("request", lambda request: requests.append(request.url))
    page.goto((folder / "page.html").as_uri())
    return page, requests


def test_clicks_lead_from_the_top_summary_down_to_the_messages(browser, tmp_path):
    page, _ = opened(browser, exported(chat(120, first_day="2026-01-05")), tmp_path)
    assert "of 1,000 tokens" in page.inner_text("aside")
    first_request = page.locator("#e1").get_by_text(f"plan called {word(0)} ")
    assert not first_request.is_visible()
    page.click("nav .layer a")
    for _ in range(2):
        page.click(".node:target .card a")
    assert first_request.is_visible()
    assert not page.is_visible("#overview")


def test_history_text_stays_text_and_nothing_is_loaded(browser, tmp_path):
    history = [user(HOSTILE, speaker=HOSTILE), assistant(HOSTILE, call(HOSTILE, HOSTILE, path=HOSTILE))]
    page, requests = opened(browser, exported(history, pins=[HOSTILE], name=HOSTILE), tmp_path)
    page.click("nav .layer a >> nth=-1")
    assert HOSTILE in page.inner_text("main")
    assert page.locator("script, img").count() == 0
    assert requests == [(tmp_path / "page.html").as_uri()]
