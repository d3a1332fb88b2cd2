"""Chat histories from AutoGen 0.2 and Magentic-One, whose roles are relative to one agent."""

import re
from typing import Any

from handoff.formats.autogen_messages import is_person
from handoff.formats.builder import Builder
from handoff.formats.chat import read_calls, read_message
from handoff.formats.content import opens_with_seed, text_of
from handoff.formats.data import Record, message_list, message_records, records, role_of, string
from handoff.formats.names import ROLES

_AGENT = re.compile(r"proxy|terminal|chat_manager|[_ ](?:agent|expert)$|^assistant$", re.IGNORECASE)
_GREETING = re.compile(r"\W*(?:hi|hello|hey|welcome|good \w+)\b|.*\b(?:I|we) (?:help|assist|do for)\b", re.I)


def detect(data: Any) -> bool:
    messages = _spoken_messages(data)
    return _looks_inverted(messages) or any(
        role_of(message).startswith("orchestrator")
        or "tool_responses" in message
        or (role_of(message) == "user" and bool(_AGENT.search(string(message, "name"))))
        for message in messages
    )


def _spoken_messages(data: Any) -> list[Record]:
    messages = message_records(data)
    return [one for one in messages if role_of(one) and not opens_with_seed(string(one, "content"))]


def _looks_inverted(messages: list[Record]) -> bool:
    """Whether this is the asking agent's view, in which it is the "assistant" and the model is the "user".

    Without names the evidence is weak, so all of it must agree, down to AutoGen's order of keys.
    """
    if not messages or len(messages) % 2:
        return False
    for index, message in enumerate(messages):
        is_in_turn = role_of(message) == ("user" if index % 2 else "assistant")
        if not is_in_turn or list(message)[:2] != ["content", "role"]:
            return False
    asked, answered = (sum(len(string(one, "content")) for one in messages[side::2]) for side in (0, 1))
    return answered > 2 * asked > 0 and not _GREETING.match(string(messages[0], "content")[:200])


def _party_name(message: Record) -> str:
    return string(message, "name") or string(message, "role").partition(" (")[0]


def read(data: Any, out: Builder) -> None:
    parties = [
        _party_name(message)
        for message in _spoken_messages(data)
        if role_of(message) not in ("system", "tool", "function")
    ]
    # Of two parties, the one that opens stands for the person throughout. In a group it is one more agent.
    asker = parties[0] if len(set(parties)) in (1, 2) else None
    if asker and asker.lower() == "assistant":
        out.warn(
            "Read as AutoGen 0.2, where the 'assistant' asks. If that is wrong, use --format openai-chat."
        )
    opened = False
    for message in out.records(message_list(data)):
        party, text = _party_name(message), text_of(message.get("content"))
        speaker = None if party.lower() in ROLES else party
        if message.get("tool_responses"):
            for response in records(message["tool_responses"]):
                out.result(response.get("content"), response.get("tool_call_id"))
        elif not party or role_of(message) in ("system", "tool", "function"):
            read_message(message, out)
        elif opens_with_seed(text):
            out.say("user", text)
        elif text.startswith("exitcode: "):
            out.notice("shell", text)
        elif message.get("tool_calls") or message.get("function_call"):
            read_calls(message, out, out.say("assistant", text, speaker))
        elif text.strip() != "TERMINATE":
            is_user = not opened or (party == asker if asker else is_person(party))
            out.say("user" if is_user else "assistant", text, speaker)
            opened = True
