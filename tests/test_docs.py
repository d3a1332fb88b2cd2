"""The docs and examples stay true."""

import re
import runpy
import shutil

import pytest

from tests.support.scripted import EXAMPLE, ROOT, VAGUE
from tests.support.wire import OpenAIServer

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.fixture
def scripted_default_model(monkeypatch):
    with OpenAIServer(VAGUE) as server:
        monkeypatch.setenv("HANDOFF_MODEL", server.model)
        monkeypatch.setenv("HANDOFF_API_BASE", server.url)
        yield server


def test_generated_pages_are_current():
    for path, text in runpy.run_path(str(ROOT / "scripts" / "generate_docs.py"))["pages"]().items():
        assert path.read_text(encoding="utf-8") == text, "Run: python scripts/generate_docs.py"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_a_file_and_a_heading(page):
    links = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8"))
    targets = [(page.parent / name if name else page, anchor) for name, anchor in links]
    assert [path for path, _ in targets if not path.exists()] == []
    assert [(path.name, anchor) for path, anchor in targets if anchor and anchor not in anchors(path)] == []


@pytest.mark.parametrize("page", ["README.md", "docs/library.md"])
def test_code_in_the_docs_runs(page, scripted_default_model):
    shutil.copytree(EXAMPLE.parent, "examples")
    code = "\n".join(re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(encoding="utf-8"), re.DOTALL))
    names = {}
    exec(code, names)
    assert VAGUE in str(names["child"])


@pytest.mark.parametrize("page", ["store.md", "people.md", "banks.md"])
@pytest.mark.filterwarnings("ignore::handoff.HandoffWarning")
def test_code_about_the_store_runs(page, scripted_default_model):
    shutil.copytree(EXAMPLE.parent, "examples")
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "docs" / page).read_text(encoding="utf-8"), re.DOTALL)
    names = {}
    exec("\n".join(block for block in blocks if "embedder=" not in block), names)  # That one downloads.
    assert "This is your memory" in str(names["child"])


def test_three_children_get_three_seeds_from_one_export(scripted_default_model, capsys):
    parent = runpy.run_path(str(ROOT / "examples" / "three_children.py"))["parent"]
    records = re.findall(r"<handoff .*?\n(.*?)</handoff>", capsys.readouterr().out, re.DOTALL)
    assert len(set(records)) == 3
    assert len(scripted_default_model.requests) == parent.usage.calls
