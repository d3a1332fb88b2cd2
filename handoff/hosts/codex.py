"""Codex."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from handoff.hosts.base import Host, Session, folder_from
from handoff.hosts.logs import describe_logs, first_records, one_line, parse_record, text_at, title_of_prompt


class Codex(Host):
    name = "codex"

    def log_folder(self) -> Path:
        return _codex_home() / "sessions"

    def list_sessions(self, folders: Sequence[Path] | None) -> Iterator[Session]:
        names = _thread_names()
        logs = self.log_folder().glob("**/rollout-*.jsonl*")  # Old logs are compressed, as .jsonl.zst.
        return describe_logs(logs, lambda log: _describe(log, names, folders))


def _codex_home() -> Path:
    return folder_from("CODEX_HOME", "~/.codex")


def _thread_names() -> dict[str, str]:
    with suppress(OSError), (_codex_home() / "session_index.jsonl").open("rb") as index:
        return {text_at(line, "id"): text_at(line, "thread_name") for line in map(parse_record, index)}
    return {}


def _describe(log: Path, names: dict[str, str], folders: Sequence[Path] | None) -> Session | None:
    header = next(first_records(log), {}).get("payload")
    if not isinstance(header, dict) or not text_at(header, "cwd"):
        return None
    source, cwd = header.get("source"), Path(header["cwd"])
    if (isinstance(source, dict) and "subagent" in source) or (folders is not None and cwd not in folders):
        return None
    session_id = text_at(header, "id") or log.stem
    title = one_line(names.get(session_id, "")) or next(filter(None, _prompt_titles(log)), "")
    return Session("codex", session_id, title, cwd, log.stat().st_mtime, log)


def _prompt_titles(log: Path) -> Iterator[str]:
    for record in first_records(log, b'"user"'):
        if text_at(record, "payload", "role") == "user":
            yield title_of_prompt(record["payload"].get("content"))
