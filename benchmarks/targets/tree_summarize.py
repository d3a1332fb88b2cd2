"""LlamaIndex's ``TreeSummarize``, async, calling through handoff's own client."""

from collections.abc import Sequence
from typing import Any

from llama_index.core import PromptHelper, set_global_tokenizer
from llama_index.core.llms import ChatMessage, ChatResponse, CustomLLM, LLMMetadata
from llama_index.core.response_synthesizers import TreeSummarize

from benchmarks.data import Case, transcript
from handoff import Model, tokens
from handoff.loop import run_sync
from handoff.models.client import Client

_REPLY_CAP = 500
_MARGIN = 0.66  # The allowance that handoff makes for a tokenizer that counts more than o200k_base.
_QUERY = "Summarize this conversation for someone who will take it over."  # It has no default one.

# It only takes the length. This gives it handoff's unit, and no encoding to download.
set_global_tokenizer(lambda text: [0] * tokens.count(text))


class _ChatModel(CustomLLM):
    client: Any

    @property
    def metadata(self) -> LLMMetadata:
        room = int((self.client.context_window - _REPLY_CAP) * _MARGIN)
        return LLMMetadata(context_window=room + _REPLY_CAP, num_output=_REPLY_CAP, is_chat_model=True)

    async def achat(self, messages: Sequence[ChatMessage], **_: Any) -> ChatResponse:
        prompt = [{"role": message.role.value, "content": message.content or ""} for message in messages]
        reply = await self.client.complete(prompt, _REPLY_CAP)
        return ChatResponse(message=ChatMessage(role="assistant", content=reply.text))

    def complete(self, *_: Any, **__: Any) -> Any:
        raise NotImplementedError("TreeSummarize asks a chat model through achat.")

    stream_complete = complete


def summarize(case: Case, model: Model, concurrency: int) -> int:
    """Returns the number of calls."""
    client = Client(model, concurrency=concurrency)
    llm = _ChatModel(client=client)
    tree = TreeSummarize(llm=llm, prompt_helper=PromptHelper.from_llm_metadata(llm.metadata), use_async=True)
    run_sync(tree.aget_response(_QUERY, [transcript(case.messages())]))
    return client.calls
