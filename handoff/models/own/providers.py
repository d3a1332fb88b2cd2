"""The OpenAI and Anthropic clients, sync or async."""

from typing import Any

from handoff.models.backend import SpoiledReply, split_system
from handoff.models.base import Prompt, Reply
from handoff.models.own.base import CLOSE_CONNECTION, AdoptedModel, call_users_code


class OpenAIClientModel(AdoptedModel):
    def __init__(self, client: Any, name: str, window: int | None) -> None:
        super().__init__(name, getattr(client, "base_url", None), window)
        self._client = client

    async def _request(self, messages: Prompt, parameters: dict[str, Any]) -> Reply:
        response = await call_users_code(
            self._client.chat.completions.create,
            model=self.name,
            messages=messages,
            extra_headers=CLOSE_CONNECTION,
            **parameters,
        )
        return self._read_completion(response, messages, parameters)


class AnthropicClientModel(AdoptedModel):
    def __init__(self, client: Any, name: str, window: int | None) -> None:
        super().__init__(name, getattr(client, "base_url", None), window)
        self._client = client

    async def _request(self, messages: Prompt, parameters: dict[str, Any]) -> Reply:
        system, turns = split_system(messages)
        response = await call_users_code(
            self._client.messages.create,
            model=self.name,
            messages=turns,
            max_tokens=parameters["max_tokens"],
            extra_headers=CLOSE_CONNECTION,
            timeout=self._client.timeout,  # Left out, the client refuses a large cap unless it may stream.
            **({"system": system} if system else {}),
        )
        read, written = response.usage.input_tokens, response.usage.output_tokens
        if response.stop_reason == "refusal":
            return SpoiledReply(
                None, input_tokens=read, output_tokens=written, error=self._filtered("refusal")
            )
        cut_off = response.stop_reason in ("max_tokens", "model_context_window_exceeded")
        if cut_off and any("thinking" in block.type for block in response.content):
            self._leave_room_to_think(parameters["max_tokens"])
        text = "".join(block.text for block in response.content if block.type == "text")
        return Reply(text, cut_off, read, written)
