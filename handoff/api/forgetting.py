"""Forgetting, in the store and in every other place where handoff keeps a history's words."""

import json
import os
import shutil
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from handoff import formats, hosts, settings
from handoff.api.exporting import read
from handoff.errors import InputError
from handoff.jobs import out, run_records
from handoff.memory import names
from handoff.memory.db import marks
from handoff.memory.forget.erasure import AgentLoss, Erasure
from handoff.memory.forget.selection import Selection
from handoff.memory.ingest.identity import find_conversation, without_number
from handoff.memory.ingest.preparing import BY_ID, HistoryToStore, prepare_history, stamp_file
from handoff.memory.log import word_index
from handoff.memory.log.stream import Access, Stream, Transaction
from handoff.messages import Message
from handoff.models.cache import ReplyCache
from handoff.search.words import terms
from handoff.text import counted

_UNFINISHED = "forget/unfinished"
_OPENING = 100  # Characters by which a message is known in a hook's document.


@dataclass(frozen=True)
class Forgotten:
    """How much was erased, and a sentence for each thing that is ``out_of_reach``."""

    messages: int
    summaries: int
    blocks: int
    out_of_reach: tuple[str, ...]
    whiteboard_items: int = 0
    agents: tuple[str, ...] = ()


def forget(
    access: Access, agents: Sequence[str], selection: Selection, is_store_wide: bool = False
) -> Forgotten:
    """Erase from each agent in a transaction of its own. If nothing matches, that is an error."""
    erased: dict[str, AgentLoss] = {}
    histories = _read_conversations(selection.conversation)
    for stream in (Stream(access, "agents", name) for name in agents):
        if not is_store_wide:
            stream.require("forget", names.circle_topic((selection.person,)) if selection.person else "")
        with suppress(_NothingMatched), stream.write() as transaction:
            meant = _find_conversations(transaction, selection.conversation, histories)
            if (erasure := Erasure(transaction, selection, meant)).is_empty:
                raise _NothingMatched
            erased[stream.name] = done = erasure.carry_out()
            marks.save(transaction.connection, _UNFINISHED, "yes")
            run_records.erase_error_texts(transaction.connection, stream.name)
            # Before the commit: after a kill, a second call would not know what to look for.
            _erase_local_copies(done.messages)
    if not _remove_last_copies(access, has_erased=bool(erased)):
        agent = None if is_store_wide else Stream(access, "agents", agents[0])
        raise InputError(_explain_no_match(agent, selection))
    return _write_report(access, selection, erased, is_store_wide)


class _NothingMatched(Exception):
    """Rolls a transaction back, so that a mistyped name leaves nothing behind."""


def _remove_last_copies(access: Access, has_erased: bool) -> bool:
    """Remove --out files and scrub the database, also after an interrupted forget. False if not needed."""
    database = access.database
    with database.read() as connection:
        if not has_erased and not marks.get(connection, _UNFINISHED):
            return False
    out.remove_forgotten(access)
    with database.write() as connection:
        word_index.scrub(connection)
    database.scrub()
    with database.write() as connection:
        marks.save(connection, _UNFINISHED, "")
    return True


def _explain_no_match(agent: Stream | None, selection: Selection) -> str:
    if agent is None:
        return f"Nothing was erased: no agent has anything {selection}. Check the spelling."
    with agent.access.database.read() as connection:
        if not agent.within(connection).exists:
            return f"Nothing was erased: the store has no agent {agent.name!r}. See `handoff agents`."
    return f"Nothing was erased: {agent.name} has nothing {selection}. Check it against `handoff log`."


def _read_conversations(given: str | None) -> list[HistoryToStore]:
    """The histories, if the conversation was given as a file or a session."""
    with suppress(InputError):
        if given is not None and os.path.isfile(given):  # noqa: PTH113
            path, found = names.path_as_text(Path(given)), formats.read_all(given)
            stamps = [stamp_file(given, number if len(found) > 1 else None) for number in range(len(found))]
            return [prepare_history(one, (), None, path, at) for one, at in zip(found, stamps, strict=True)]
        if given is not None and hosts.is_session(given):
            return [prepare_history(read(given), (), None)]
    return []


def _find_conversations(
    transaction: Transaction, given: str | None, histories: Sequence[HistoryToStore]
) -> set[str]:
    """The one with this name or id, or those that this file holds now, or else those read from this path."""
    if given is None:
        return set()
    if found := [
        match[1] for one in histories if one.said and (match := find_conversation(transaction, one))
    ]:
        return {given, *found}
    paths = {given, names.path_as_text(Path(given))}
    readings = (event.data for event in transaction.events("ingested") if "place" in event.data)
    from_there = {
        one["conversation"] for one in readings if paths & {one["place"], without_number(one["place"])}
    }
    return {*paths, BY_ID + given, *from_there}


def _erase_local_copies(messages: Collection[Message]) -> None:
    """A cached reply does not say which history it is from, so all go. They only save a model's work."""
    ReplyCache().clear()
    openings = {message.text[:_OPENING] for message in messages if not message.is_system_prompt} - {""}
    for path in list((settings.home() / "hooks").glob("*/*.handoff.json")):
        with suppress(OSError):
            if _may_hold_them(path, openings):
                shutil.rmtree(path.parent)


def _may_hold_them(path: Path, openings: set[str]) -> bool:
    """One word in common, such as "continue", does not make it their session."""
    try:
        document = json.loads(path.read_bytes())
        said = [*(document.get("messages") or ()), *document.get("tail", {}).values()]
        shared = openings.intersection(message.get("text", "")[:_OPENING] for message in said)
    except (ValueError, AttributeError):  # A hook can always make its files again.
        return True
    return len(terms(" ".join(shared))) > 1 or (bool(shared) and shared == openings)


def _write_report(
    access: Access, selection: Selection, by_agent: dict[str, AgentLoss], is_store_wide: bool
) -> Forgotten:
    erased, left = by_agent.values(), []
    if selection.person:
        mentions = sum(one.mentions for one in erased)
        named = f"{counted(mentions, 'record')} still name{'s' * (mentions == 1)} {selection.person}"
        left.append(f"What others said of them, and its summaries: {named}.")
    if unattributed := sum(one.unattributed for one in erased):
        left.append(f"{counted(unattributed, 'message')} in their groups with no participant as speaker.")
    for team in sorted({team for one in erased for team in one.denied_teams}):
        left.append(f"The whiteboard of the team {team}, which the policy closes.")
    if not is_store_wide:
        left.append("Other agents' memories.")
    left.append("Exported documents, seeds that were handed out, the transcript files, and backups.")
    if access.database.path is None:
        left.append("PostgreSQL's old row versions and write-ahead log, until it vacuums and recycles them.")
    return Forgotten(
        messages=sum(len(one.messages) for one in erased),
        summaries=sum(one.summaries for one in erased),
        blocks=sum(one.blocks for one in erased),
        out_of_reach=tuple(left),
        whiteboard_items=sum(one.whiteboard_items for one in erased),
        agents=tuple(by_agent),
    )
