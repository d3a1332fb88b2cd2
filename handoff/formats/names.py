"""Whether a speaker's name is a person's, an assistant's or just a role."""

import re
from datetime import datetime

from handoff.formats.builder import Builder
from handoff.formats.drafts import DraftTurn
from handoff.messages import Role

ROLES: dict[str, Role] = {
    **dict.fromkeys(("user", "human", "you", "me"), "user"),
    **dict.fromkeys(("assistant", "ai", "model", "bot", "chatbot", "agent", "gpt", "llm"), "assistant"),
    **dict.fromkeys(("system", "developer"), "system"),
}

# Whole words only: "User Interface" and "Abbot" are people.
_MACHINE = re.compile(
    r"(?i:(?:chatgpt|gpt|claude|gemini|copilot|codex|bard|grok|deepseek)(?:[ -](?:code|\d[\w.]*))?)"
    r"|(?i:(?:.*[ _-])?(?:assistant|agent|bot|ai))|.*[a-z](?:Agent|Assistant|Bot|GPT)"
)


def role_for(name: str) -> Role:
    if name.lower() == "developer":  # In a transcript, this is a job.
        return "user"
    return ROLES.get(name.lower()) or ("assistant" if _MACHINE.fullmatch(name[:80]) else "user")


def add_named_turn(out: Builder, name: str, text: str, time: datetime | None = None) -> DraftTurn:
    """Add a turn by ``name``. A name that only states the role is not kept as a speaker."""
    name = name.strip()
    role = role_for(name)
    return out.say(role, text, None if ROLES.get(name.lower()) == role else name, time)
