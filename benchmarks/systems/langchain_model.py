"""The shared model and messages in LangChain's types."""

from collections.abc import Sequence
from typing import Any
from uuid import uuid4

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, AnyMessage, BaseMessage, HumanMessage
from langchain_core.outputs import ChatGeneration, ChatResult

from benchmarks.data import Turn
from benchmarks.systems.peer import PeerModel
from handoff.loop import run_sync

_ROLES = {"system": "system", "ai": "assistant", "human": "user"}


class ChatModel(BaseChatModel):
    peer: PeerModel

    @property
    def _llm_type(self) -> str:
        return "handoff-client"

    def _generate(self, messages: list[BaseMessage], *_: Any, **__: Any) -> ChatResult:
        prompt = [{"role": _ROLES[message.type], "content": str(message.text)} for message in messages]
        return ChatResult(generations=[ChatGeneration(message=AIMessage(run_sync(self.peer.ask(prompt))))])


def as_messages(parts: Sequence[Turn]) -> list[AnyMessage]:
    return [
        (AIMessage if role == "assistant" else HumanMessage)(text, id=uuid4().hex) for role, text in parts
    ]
