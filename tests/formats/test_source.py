import gzip
import io
import json
import sys

import pytest

from handoff.errors import InputError
from handoff.formats import read, read_all, source
from tests.formats.samples import ASK, AUTOGEN_AGENT, OPENAI, SAMPLES, jsonl, user

TEXTS = {"json": json.dumps(OPENAI, indent=1), "jsonl": jsonl(OPENAI), "text": SAMPLES["text"]}


@pytest.mark.parametrize("layout", TEXTS)
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"])
def test_encoding_line_ends_blank_lines_and_extension_change_nothing(tmp_path, layout, encoding):
    path = tmp_path / "history.dat"
    path.write_bytes(("\n" + TEXTS[layout]).replace("\n", "\r\n\r\n").encode(encoding))
    assert read(path) == read(TEXTS[layout].encode())


def test_capitalised_roles_change_nothing():
    assert read([message | {"role": message["role"].title()} for message in OPENAI]) == read(OPENAI)


def test_windows_1252_is_read_like_any_other_encoding():
    history = read("User: café?\nAssistant: Oui.".encode("cp1252"))
    assert history.messages[0].text == "café?"
    assert not history.warnings


def test_python_repr_and_twice_encoded_json_are_read():
    assert read(str(AUTOGEN_AGENT).encode()) == read(AUTOGEN_AGENT)
    assert read(json.dumps(json.dumps(AUTOGEN_AGENT)).encode()) == read(AUTOGEN_AGENT)


def test_python_repr_is_never_run(tmp_path):
    with pytest.raises(InputError):
        read(b"[{'role': 'user', 'content': open('made', 'w').name}]")
    assert not (tmp_path / "made").exists()


def test_dash_is_standard_input(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(jsonl(OPENAI).encode())))
    assert read("-") == read(OPENAI)


@pytest.mark.parametrize("whole", [1, 3])
def test_half_written_last_line_is_skipped_with_a_warning(whole):
    history = read(jsonl(OPENAI[: whole + 1])[:-9].encode())
    assert history.messages == read(OPENAI[:whole]).messages
    assert history.warnings == (f"Skipped line {whole + 1}, the last, which is half written.",)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b" \n", "is empty"),
        (b"[]", "holds no messages"),
        (gzip.compress(b"[]", mtime=0), "is binary"),
        (TEXTS["json"][:50].encode(), r"line 4, column \d+: it is cut off"),
        (("[" + ",\n".join(map(json.dumps, OPENAI))).encode(), "cut off"),
        (b'{"rows": 3}', "unknown format: an object with the keys rows"),
        (
            b"Rain fell all day.\nNote: bring boots.\nThen it stopped.",
            "unknown format: text with no speakers",
        ),
        (b"[" * 150 + b"]" * 150, "nested more than 100"),
        (b"[" * 100_000, "nested more than 100"),
        (b'{"format": "handoff", "version": 1, "messages": []}', "handoff seed"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_file_is_refused_with_its_name_and_the_cause(tmp_path, content, cause):
    path = tmp_path / "bad.json"
    path.write_bytes(content)
    with pytest.raises(InputError, match=f"bad.json.*{cause}"):
        read(path)


@pytest.mark.parametrize("path", ["missing.json", ".", "a\0b"])
def test_unreadable_path_is_refused(path):
    with pytest.raises(InputError, match="Cannot read"):
        read(path)


def test_file_over_the_size_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(source, "MAX_BYTES", 20)
    (tmp_path / "big.jsonl").write_text(jsonl(OPENAI))
    with pytest.raises(InputError, match="larger than the limit"):
        read("big.jsonl")


def test_data_that_contains_itself_is_refused():
    loop = [user(ASK)]
    loop.append(loop)
    with pytest.raises(InputError, match="nested"):
        read(loop)


def test_several_conversations_are_listed_and_chosen_by_number():
    content = jsonl({"messages": [user(f"Question {number}")]} for number in range(50)).encode()
    with pytest.raises(InputError, match="50 conversations") as refusal:
        read(content)
    assert "Question 9" in str(refusal.value)
    assert len(str(refusal.value).splitlines()) == 12
    assert read(content, conversation=49) == read_all(content)[49] == read([user("Question 49")])
    for number in (-1, 50):
        with pytest.raises(InputError, match="from 0 to 49"):
            read(content, conversation=number)


@pytest.mark.parametrize("frame", ["```json\n{}\n```\n", "// Saved on Tuesday\n{}"])
def test_json_in_a_fence_or_under_a_comment_is_read(frame):
    assert read(frame.format(TEXTS["json"]).encode()).messages == read(OPENAI).messages
