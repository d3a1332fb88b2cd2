"""What the tests of live agents share. Importing it turns the frameworks' telemetry off."""

import json
import os
from dataclasses import dataclass, field

from handoff import export
from tests.support.wire import Answer, OpenAIServer

os.environ |= {
    "OPENAI_AGENTS_DISABLE_TRACING": "true",
    "PYDANTIC_AI_NO_VERSION_CHECK": "1",
    "PYDANTIC_AI_NO_BANNER": "1",
    "LANGSMITH_TRACING_V2": "false",
    "LANGSMITH_TRACING": "false",
}

FACT = "The vault code is KX-4471-ZQ."
PIN = "never touch the billing table"
SUMMARY = "They went through the work together and agreed on how to go on."


class Summarizer:
    """A scripted model whose summary holds no fact, so that a fact in a seed was carried by code."""

    name = "scripted"
    context_window = 32_000

    def __init__(self):
        self.prompts = []

    async def complete(self, messages, max_tokens):
        self.prompts.append(messages[-1]["content"])
        return SUMMARY


def parent(fact=FACT, opening="What is the vault code?", **options):
    """A parent's document. The same ``opening`` gives the same key."""
    turns = [("user", opening), ("assistant", "One moment."), ("user", "Go on."), ("assistant", fact)]
    return exported([{"role": role, "content": text} for role, text in turns], **options)


def younger_parent():
    """``parent()`` before it knew the code, so that its seed is one that the later seed replaces."""
    opening = [("user", "What is the vault code?"), ("assistant", "One moment.")]
    return exported([{"role": role, "content": text} for role, text in opening])


def exported(source, **options):
    return export(source, model=Summarizer(), **options)


def words(number, count=40):
    return f"Point marker{number}x stands. " + "We looked at the crates on the dock. " * (count // 8)


def seeds_in(request):
    return request.prompt.count("<handoff v=")


@dataclass(frozen=True)
class Call(Answer):
    """A reply that calls a tool."""

    text: None = None
    name: str = ""
    arguments: dict = field(default_factory=dict)


class AgentServer(OpenAIServer):
    """The agents' scripted model, which can also call tools."""

    def success(self, answer, finish, read, written):
        body = super().success(answer, finish, read, written)
        body["id"] = f"chatcmpl-{len(self.requests)}"
        if isinstance(answer, Call):
            function = {"name": answer.name, "arguments": json.dumps(answer.arguments)}
            call = {"id": f"call_{len(self.requests)}", "type": "function", "function": function}
            body["choices"][0]["message"]["tool_calls"] = [call]
            body["choices"][0]["finish_reason"] = "tool_calls"
        return body

    @property
    def last(self):
        return self.requests[-1]


def assert_valid(messages):
    """Hold OpenAI or Anthropic messages to the providers' rule: results follow their calls at once."""
    waiting = set()
    for message in messages:
        blocks = message["content"] if isinstance(message.get("content"), list) else []
        answers = {block["tool_use_id"] for block in blocks if block["type"] == "tool_result"}
        answers |= {message["tool_call_id"]} if message["role"] == "tool" else set()
        assert answers <= waiting, f"a result without its call: {message}"
        waiting -= answers
        assert not waiting or message["role"] == "tool", f"calls without results before {message}"
        waiting |= {call["id"] for call in message.get("tool_calls") or []}
        waiting |= {block["id"] for block in blocks if block["type"] == "tool_use"}
