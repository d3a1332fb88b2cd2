"""LlamaIndex's ``TreeSummarize``, async."""

from collections.abc import Sequence
from typing import Any

from llama_index.core import PromptHelper, PromptTemplate, set_global_tokenizer
from llama_index.core.llms import ChatMessage, ChatResponse, CustomLLM, LLMMetadata
from llama_index.core.response_synthesizers import TreeSummarize

from benchmarks.data import Case, joined, turns
from benchmarks.systems.base import Output, Setup
from benchmarks.systems.peer import PLAIN_PROMPT, REPLY_CAP, PeerModel
from handoff import tokens
from handoff.loop import run_sync

_QUERY = "Summarize this conversation for someone who will take it over."  # It has no default one.

# It only takes the length. This gives it everyone else's unit, and no encoding to download.
set_global_tokenizer(lambda text: [0] * tokens.count(text))


class _ChatModel(CustomLLM):
    peer: Any

    @property
    def metadata(self) -> LLMMetadata:
        return LLMMetadata(
            context_window=self.peer.room + REPLY_CAP, num_output=REPLY_CAP, is_chat_model=True
        )

    async def achat(self, messages: Sequence[ChatMessage], **_: Any) -> ChatResponse:
        prompt = [{"role": message.role.value, "content": message.content or ""} for message in messages]
        return ChatResponse(message=ChatMessage(role="assistant", content=await self.peer.ask(prompt)))

    def complete(self, *_: Any, **__: Any) -> Any:
        raise NotImplementedError("TreeSummarize asks a chat model through achat.")

    stream_complete = complete


def _summarize(case: Case, setup: Setup, template: PromptTemplate | None, fill: bool) -> Output:
    model = PeerModel(setup)
    llm = _ChatModel(peer=model)
    tree = TreeSummarize(
        llm=llm,
        prompt_helper=PromptHelper.from_llm_metadata(llm.metadata),
        summary_template=template,
        use_async=True,
    )
    parts = list(turns(case.messages()))
    summary = run_sync(tree.aget_response(_QUERY, [joined(parts)]))
    return model.output(str(summary), parts if fill else [])


def default(case: Case, setup: Setup) -> Output:
    return _summarize(case, setup, None, fill=False)


def plain(case: Case, setup: Setup) -> Output:
    return _summarize(case, setup, PromptTemplate(PLAIN_PROMPT.format(text="{context_str}")), fill=True)
