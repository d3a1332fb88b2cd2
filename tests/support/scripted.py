"""A scripted model, for faults and load, and small histories to give it."""

import json
import re
from datetime import datetime, timedelta
from pathlib import Path

from handoff import Message, ToolCall, export

ROOT = Path(__file__).parents[2]
EXAMPLE = ROOT / "examples" / "history.json"
VAGUE = "The people in this part talked about their work and made some progress on it."
_SUBJECTS = ("garden", "kitchen", "harbour", "orchard", "library", "station", "bakery", "meadow", "museum")


class ScriptedModel:
    """``reply`` is a value, an error to raise, or a function of the prompt that gives either."""

    def __init__(self, reply=VAGUE, context_window=8000, name="scripted"):
        self.reply, self.context_window, self.name = reply, context_window, name
        self.prompts = []
        self.caps = []

    async def complete(self, messages, max_tokens):
        prompt = "\n\n".join(message["content"] for message in messages)
        self.prompts.append(prompt)
        self.caps.append(max_tokens)
        outcome = self.reply(prompt) if callable(self.reply) else self.reply
        if isinstance(outcome, Exception):
            raise outcome
        return outcome

    @property
    def sent(self):
        return "\n".join(self.prompts)

    @property
    def transcripts(self):
        """What it was sent to take notes on. A brief reads the newest messages again."""
        return "\n".join(prompt for prompt in self.prompts if "<transcript>" in prompt)


def in_turn(*replies):
    """Replies to give one after another. The last repeats."""
    waiting = list(replies)
    return lambda _: waiting.pop(0) if len(waiting) > 1 else waiting[0]


def word(number):
    """A different made-up word for each number."""
    return "zo" + "".join("bcdfgklmnp"[int(digit)] + "a" for digit in str(number))


def to_length(prompt, opening=""):
    """A scripted reply that is about as long as the prompt asks, with a different line for each fact."""
    asked = int(re.search(r"(?:about|at most) (\d+) words", prompt)[1])
    kind = "brief" if "Write a brief" in prompt else "note"
    facts = [
        f"- The {kind} has it that the {word(asked * 1000 + n)} wall stands." for n in range(asked // 13)
    ]
    return "\n".join([opening, *facts]).strip() or VAGUE


def user(text, **more):
    return Message(role="user", text=text, **more)


def assistant(text="", *calls, **more):
    return Message(role="assistant", text=text, tool_calls=calls, **more)


def call(name, result="done", status="ok", /, **arguments):
    return ToolCall(name=name, arguments=arguments, result=result, status=status)


def chat(exchanges, start=0, first_day=None):
    """Requests and replies of about 50 tokens a pair, each pair with a word of its own."""
    messages = []
    for number in range(start, start + exchanges):
        time = first_day and datetime.fromisoformat(first_day) + timedelta(minutes=number)
        subject, name = _SUBJECTS[number % len(_SUBJECTS)], word(number)
        messages += [
            user(f"Could you look at the {subject} plan called {name} and tell me how it stands?", time=time),
            assistant(f"The {name} plan is on course, and the {subject} should open as planned.", time=time),
        ]
    return messages


def exported(messages, reply=VAGUE, **options):
    return export(messages, model=ScriptedModel(reply), **{"cache": False, "episode_tokens": 300} | options)


def as_data(doc):
    return json.loads(doc.to_json())
