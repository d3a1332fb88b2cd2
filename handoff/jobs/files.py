"""Storing what is new in a fleet's transcripts. No model is called, and everything here blocks."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import UTC
from itertools import islice

from sqlalchemy import Connection

from handoff import formats
from handoff.errors import InputError
from handoff.formats.source import load_source
from handoff.jobs.owners import choose_agent, not_forgotten, participants_for
from handoff.jobs.plan import Plan
from handoff.jobs.report import Outcome, failed_outcome
from handoff.jobs.sessions import has_not_begun, name_session
from handoff.jobs.walk import LogFile, agent_of, walk_files
from handoff.memory import names
from handoff.memory.db import marks
from handoff.memory.ingest.histories import ingest_history
from handoff.memory.ingest.identity import without_number
from handoff.memory.ingest.preparing import HistoryToStore, prepare_history, stamp_file
from handoff.memory.log import agent_settings
from handoff.memory.log.stream import Access, Stream, Transaction

_LOOKUP = 500


@dataclass
class Scan:
    """The files to read, by agent and oldest first, and those that cannot be."""

    changed: dict[str, list[LogFile]] = field(default_factory=dict)
    failed: list[Outcome] = field(default_factory=list)

    def take(self, agent: str) -> list[LogFile]:
        """Remove and return the files that may hold something for ``agent``."""
        return self.changed.pop(agent, None) or self.changed.pop(without_number(agent), [])


@dataclass(frozen=True)
class FileConversation:
    """One conversation of a file, and the agent that it belongs to."""

    agent: str
    history: HistoryToStore
    warnings: tuple[str, ...]


def ingest_all(access: Access, plan: Plan) -> Iterator[Outcome]:
    """An outcome for each conversation that was read and each bad file. An agent may have several."""
    found = scan_files(access, plan)
    yield from found.failed
    for files in found.changed.values():
        for file in files:
            yield from ingest_file(access, plan, file)


def scan_files(access: Access, plan: Plan) -> Scan:
    """Find the files that have changed. An unchanged one costs one stat and its share of a query."""
    found, changed = Scan(), list[LogFile]()
    path_by_agent: dict[str, str] = {}
    clashes: dict[str, str] = {}
    entries = walk_files(plan, access.database.path)
    while batch := list(islice(entries, _LOOKUP)):
        files = [one for one in batch if isinstance(one, LogFile)]
        found.failed += [one for one in batch if isinstance(one, Outcome)]
        with access.database.read() as connection:
            known = marks.load(connection, [_mark_key(file) for file in files])
            _refuse_a_second_copy(connection, plan, [file for file in files if _mark_key(file) not in known])
        changed += [file for file in files if known.get(_mark_key(file), "") != _mark_value(plan, file)]
        _find_clashes(plan, files, path_by_agent, clashes)
    for agent, reason in clashes.items():
        found.failed.append(failed_outcome(agent, InputError(reason)))
    # A subagent joins its session's agent, so that one comes first.
    for file in sorted(changed, key=lambda file: ("/subagents/" in file.name, file.modified)):
        if file.agent not in clashes:
            found.changed.setdefault(file.agent, []).append(file)
    return found


def _refuse_a_second_copy(connection: Connection, plan: Plan, new: Sequence[LogFile]) -> None:
    """With the other --agent-from, a whole fleet would be stored and paid for again."""
    other = "dir" if plan.agent_from == "file" else "file"
    keys = {_mark_key(replace(file, agent=agent_of(other, file.path, file.name))): file for file in new}
    for key in marks.load(connection, list(keys)):
        raise InputError(
            f"{keys[key].name} is stored under --agent-from {other}. Give that again, or use another store."
        )


def _find_clashes(
    plan: Plan, files: Iterable[LogFile], path_by_agent: dict[str, str], clashes: dict[str, str]
) -> None:
    for file in files:
        home = file.path if plan.agent_from == "file" else os.path.dirname(file.path)  # noqa: PTH120
        first = without_number(home)
        if plan.agent_from == "file" and first != home and os.path.isfile(first):  # noqa: PTH113
            clashes[file.agent] = f"{home} has the name of a conversation of {first}. Rename it."
        may_clash = len(plan.paths) > 1 or plan.agent_from == "dir"
        if may_clash and (other := path_by_agent.setdefault(file.agent, home)) != home:
            clashes[file.agent] = (
                f"{other} and {home} would be one agent, so neither was read. "
                "Rename one, or give a folder that holds both."
            )


def _mark_key(file: LogFile) -> str:
    return f"file/{names.digest(file.agent, file.name)}"


def _mark_value(plan: Plan, file: LogFile) -> str | None:
    """What is saved once a file is read. The stamp is from before the read, so a later write shows."""
    return file.stamp and " ".join([file.stamp, str(plan.format), str(plan.timezone), *plan.participants])


def read_file(access: Access, plan: Plan, file: LogFile) -> Iterator[FileConversation]:
    """A file's conversations. Store each before taking the next: its agent depends on what is stored."""
    try:
        stamp = stamp_file(file.path, None)
        histories = formats.read_all(file.path, format=plan.format)
    except FileNotFoundError:  # It was moved a moment ago, and the next run will find it.
        return
    except InputError as error:
        if file.is_empty or has_not_begun(file.name, error) or _is_a_document(file):
            return
        raise
    place = names.checked(file.name, "a transcript's name")
    agent = names.checked(file.agent, "an agent's name")
    participants = participants_for(plan, file)
    for number, history in enumerate(histories):
        if not history.messages:
            continue
        own = stamp if len(histories) == 1 else stamp._replace(number=number)
        lineages = Stream(access, "agents", agent).lineage_prefixes
        prepared = prepare_history(history, lineages, participants, place, own)
        session = name_session(file.path, file.name, history)
        chosen = choose_agent(access, prepared, agent if plan.agent_from == "dir" else None, session)
        if prepared.seeds and chosen != agent:  # Only now is it known which seeds are the agent's own.
            lineages = Stream(access, "agents", chosen).lineage_prefixes
            prepared = prepare_history(history, lineages, participants, place, own)
        yield FileConversation(chosen, prepared, history.warnings)


def _is_a_document(file: LogFile) -> bool:
    with suppress(InputError):
        data = load_source(file.path).data
        return isinstance(data, dict) and data.get("format") == "handoff"
    return False


def ingest_file(access: Access, plan: Plan, file: LogFile) -> Iterator[Outcome]:
    """Store a file's conversations one by one. It is marked as read only if all of them were stored."""
    mark = _mark_value(plan, file)
    try:
        for conversation in read_file(access, plan, file):
            try:
                with Stream(access, "agents", conversation.agent).write() as transaction:
                    outcome = store_conversations(transaction, plan, [conversation])
                    is_the_only_one = conversation.history.stamp and conversation.history.stamp.number < 0
                    if mark and is_the_only_one:  # Marking it here saves nearly every file a commit.
                        marks.save(transaction.connection, _mark_key(file), mark)
                        mark = None
            except Exception as error:
                outcome, mark = failed_outcome(conversation.agent, error), None
            yield outcome
        if mark:
            with access.database.write() as connection:
                marks.save(connection, _mark_key(file), mark)
    except Exception as error:
        yield failed_outcome(file.agent, error)
    if file.is_empty:
        yield Outcome(file.agent, warnings=(f"{file.name} is empty.",))


def store_conversations(
    transaction: Transaction, plan: Plan, conversations: Sequence[FileConversation]
) -> Outcome:
    """The status is ``updated`` if the agent now has more to summarize."""
    agent = transaction.stream.name
    outcome = Outcome(agent)
    for conversation in conversations:
        if (
            transaction.epoch
            and not transaction.exists
            and not not_forgotten(transaction, conversation.history)
        ):
            continue  # It was all forgotten, and even a time zone would make the agent exist again.
        if change := agent_settings.find_changes(transaction, plan.timezone, None):
            transaction.record("", "settings", change)
            transaction = transaction.stream.within(transaction.connection)
        before = transaction.last_number
        done = ingest_history(transaction, conversation.history)
        added, warnings = transaction.last_number - before, (*conversation.warnings, *done.warnings)
        is_news = added or done.completed
        outcome = outcome.then(
            Outcome(agent, "updated" if is_news else "unchanged", added, warnings=warnings)
        )
    return outcome


def set_missing_timezone(transaction: Transaction, timezone: str | None) -> None:
    """Set the time zone of an agent that has none, such as one that its own program feeds."""
    has_none = transaction.exists and transaction.zone is UTC
    if has_none and (change := agent_settings.find_changes(transaction, timezone, None)):
        transaction.record("", "settings", change)
