"""Function tools with which a stored agent reads and edits its own memory."""

from collections.abc import Callable
from functools import wraps

from handoff import lines, tokens
from handoff.api.tools import PAGE_TOKENS, REFUSED, Tools, named, page_of
from handoff.errors import AccessError, InputError
from handoff.memory import blocks
from handoff.memory.blocks import Blocks, StoredBlock
from handoff.memory.log import keyed
from handoff.memory.log.audience import AgentScope
from handoff.memory.log.stream import Stream
from handoff.memory.names import People
from handoff.memory.recall.bank import Memory
from handoff.memory.recall.banks.procedural import Skills
from handoff.memory.recall.banks.short_term import ShortTerm
from handoff.memory.recall.banks.whiteboard import whiteboard_of
from handoff.wrapper import escape, inline

Tool = Callable[..., str]
Recall = Callable[..., list[Memory]]  # Agent.recall
_RESULTS = 8


def _errors_as_text(tool: Tool) -> Tool:
    """A model's mistake gets a text that lets it try again. A fault of the store is raised."""

    @wraps(tool)
    def run(*arguments: object, **keywords: object) -> str:
        try:
            return tokens.shorten(tool(*arguments, **keywords), PAGE_TOKENS)
        except (InputError, AccessError) as error:
            return f"{REFUSED}{error}"

    return run


def _block_tools(agent: Stream, audience: People) -> list[Tool]:
    def editable(key: str, needs_to_read: bool = True) -> StoredBlock:
        """What one person says must not reach others through the persona or a shared block."""
        if audience and key not in audience:
            raise InputError(f"In this conversation you may edit only: {', '.join(audience)}.")
        if needs_to_read and len(audience) > 1:
            raise InputError("A person's block is private, so in a group you may only append to it.")
        with agent.read() as transaction:
            if audience and (keyed.get(transaction, "block", key) or {}).get("shared"):
                raise InputError("That block is shared, so it cannot be edited in this conversation.")
        return Blocks(agent)[key]

    def block_get(key: str) -> str:
        """Read one of your memory blocks.

        Args:
            key: "persona", a person's id, or another block's name.
        """
        with agent.read() as transaction:
            found = {
                block.key: block.text for block in blocks.load_visible(AgentScope(transaction, audience))[0]
            }
        if not isinstance(key, str) or key not in found:
            return f"There is no such block here. You have: {inline(', '.join(found)) or 'none yet'}."
        return lines.block_section(key, found[key])

    def block_append(key: str, text: str) -> str:
        """Add a line to a memory block, to remember it in later conversations.

        Args:
            key: "persona", a person's id, or another block's name.
            text: One lasting fact.
        """
        editable(key, needs_to_read=False).append(text)
        return "Added."

    def block_replace(key: str, old: str, new: str) -> str:
        """Correct a memory block. The old words must stand in it exactly once.

        Args:
            key: "persona", a person's id, or another block's name.
            old: The exact words to take out.
            new: The words to put in their place, or nothing.
        """
        editable(key).replace(old, new)
        return "Replaced."

    def block_set(key: str, text: str) -> str:
        """Write a whole memory block again. To change a part, use the tool that replaces.

        Args:
            key: "persona", a person's id, or another block's name.
            text: All that the block should hold.
        """
        editable(key).set(text)
        return "Written."

    return [block_get, block_append, block_replace, block_set]


def _own_tools(agent: Stream, search: Recall, audience: People) -> list[Tool]:
    def recall(query: str, page: int = 1) -> str:
        """Search all your stored conversations, for what your memory's summary left out.

        Args:
            query: Words that the passage would contain, or a message's name such as m12 to read it whole.
            page: Which page of a long message, from 1.
        """
        found = search(query, audience=audience or None, limit=_RESULTS)
        return page_of("\n".join(map(str, found)), page) if found else "Nothing matches. Try other words."

    def note_current_work(text: str) -> str:
        """Say what you are doing now, so that you can go on after a restart. It replaces the last note.

        Args:
            text: The work in hand and its next step, or nothing when it is finished.
        """
        ShortTerm(agent).set(text, participants=audience)
        return "Noted."

    def skill_save(name: str, steps: str) -> str:
        """Save how to do something. It is shown to you when a task needs it, whoever you are talking with.

        Args:
            name: A few words that say what it does.
            steps: How it is done.
        """
        Skills(agent).save(name, steps)
        return "Saved."

    for_everyone: list[Tool] = [recall, note_current_work]
    return for_everyone if audience else [*for_everyone, skill_save]


def _whiteboard_tools(agent: Stream) -> list[Tool]:
    def whiteboard_read() -> str:
        """List your team's open tasks and decisions, the latest first, and then the finished tasks."""
        items = sorted(whiteboard_of(agent).items(), key=lambda item: (item.done, -item.id))
        return "\n".join(f"- {escape(inline(str(item)))}" for item in items) or "The whiteboard is empty."

    def whiteboard_post(kind: str, text: str) -> str:
        """Put a task or a decision on your team's whiteboard.

        Args:
            kind: "task" or "decision".
            text: What is to be done, or what was decided and why.
        """
        if kind not in ("task", "decision"):
            raise InputError('The kind must be "task" or "decision".')
        board = whiteboard_of(agent)
        return f"Posted as {kind} {(board.add_task if kind == 'task' else board.add_decision)(text).id}."

    def whiteboard_claim(task: int) -> str:
        """Take a task, so that no other agent does it too. Start only if this says that it is yours.

        Args:
            task: The task's number.
        """
        if not whiteboard_of(agent).claim(task):
            raise InputError("It is taken or done. Choose another.")
        return "The task is yours."

    def whiteboard_finish(task: int, result: str) -> str:
        """Mark a task as done.

        Args:
            task: The task's number.
            result: What came of it.
        """
        whiteboard_of(agent).finish(task, result)
        return "Marked as done."

    return [whiteboard_read, whiteboard_post, whiteboard_claim, whiteboard_finish]


def memory_tools(agent: Stream, search: Recall, audience: People, prefix: str) -> Tools:
    with agent.read() as transaction:
        has_board = transaction.team is not None and not audience
    made = (
        _own_tools(agent, search, audience)
        + _block_tools(agent, audience)
        + _whiteboard_tools(agent) * has_board
    )
    return named(map(_errors_as_text, made), prefix)
