"""The models of LangChain, pydantic-ai, the OpenAI Agents SDK and AutoGen.

Each is asked with the user's own settings. A cap is sent only where it must be: its name varies by provider.
"""

from typing import Any

from handoff.models.backend import SpoiledReply, split_system
from handoff.models.base import Prompt, Reply
from handoff.models.own.base import CLOSE_CONNECTION, AdoptedModel, call_users_code, identify_object

_CUT_OFF = {"length", "max_tokens", "max_output_tokens", "incomplete"}
_FILTERED = {"content_filter", "content_filtered", "refusal", "safety"}


class FrameworkModel(AdoptedModel):
    def __init__(self, model: Any, name: object, address: object, window: int | None) -> None:
        is_named = isinstance(name, str) and name
        super().__init__(str(name) if is_named else type(model).__name__, address, window)
        if not is_named:
            self.identity = identify_object(model)
        self.price = None  # With no cap on a reply, no limit on cost could be kept.
        self._model = model

    def _reply(self, text: str, finish: object, read: int | None, written: int | None) -> Reply:
        reason = str(finish).lower()
        if reason in _FILTERED:
            return SpoiledReply(None, input_tokens=read, output_tokens=written, error=self._filtered(reason))
        return Reply(text, reason in _CUT_OFF, read or None, written or None)


class LangChainModel(FrameworkModel):
    def __init__(self, model: Any, window: int | None) -> None:
        name = _first_attribute(model, "model_name", "model", "model_id", "deployment_name")
        address = _first_attribute(
            model, "openai_api_base", "anthropic_api_url", "azure_endpoint", "base_url"
        )
        profile = getattr(model, "profile", None) or {}
        super().__init__(model, name, address, window or profile.get("max_input_tokens"))

    async def _request(self, messages: Prompt, parameters: dict[str, Any]) -> Reply:
        config = {"tags": ["nostream"]}  # Or LangGraph would stream the summary to the agent's user.
        try:  # The sync call belongs to no event loop, so it is safe from anywhere.
            answer = await call_users_code(self._model.invoke, messages, config)
        except (NotImplementedError, TypeError):
            answer = await call_users_code(self._model.ainvoke, messages, config)
        if isinstance(answer, str):
            return Reply(answer)
        details, usage = answer.response_metadata, getattr(answer, "usage_metadata", None) or {}
        names = ("finish_reason", "stop_reason", "stopReason", "done_reason", "status")
        finish = next(filter(None, map(details.get, names)), None)
        return self._reply(str(answer.text), finish, usage.get("input_tokens"), usage.get("output_tokens"))


class PydanticAiModel(FrameworkModel):
    def __init__(self, model: Any, window: int | None) -> None:
        window = window or getattr(model, "context_window", None)
        super().__init__(model, model.model_name, getattr(model, "base_url", None), window)
        if model.system in ("function", "test"):  # Their names tell nothing of their replies.
            self.identity = identify_object(model)

    async def _request(self, messages: Prompt, parameters: dict[str, Any]) -> Reply:
        from pydantic_ai.direct import model_request
        from pydantic_ai.messages import ModelRequest, SystemPromptPart, UserPromptPart

        kinds = {"system": SystemPromptPart, "user": UserPromptPart}
        request = ModelRequest([kinds[message["role"]](message["content"]) for message in messages])
        headers = {**(self._model.settings or {}).get("extra_headers", {}), **CLOSE_CONNECTION}
        response = await call_users_code(
            model_request, self._model, [request], model_settings={"extra_headers": headers}
        )
        usage = response.usage
        return self._reply(
            response.text or "", response.finish_reason, usage.input_tokens, usage.output_tokens
        )


class AgentsSdkModel(FrameworkModel):
    def __init__(self, model: Any, window: int | None) -> None:
        address = getattr(getattr(model, "_client", model), "base_url", None)
        super().__init__(model, getattr(model, "model", None), address, window)

    async def _request(self, messages: Prompt, parameters: dict[str, Any]) -> Reply:
        from agents import ItemHelpers, ModelBehaviorError, ModelSettings, ModelTracing

        system, turns = split_system(messages)
        cap = parameters.get("max_tokens")  # Its replies have no finish reason, so only a cap shows a cut.
        try:
            response = await call_users_code(
                self._model.get_response,
                system_instructions=system or None,
                input=turns,
                model_settings=ModelSettings(max_tokens=cap, extra_headers=CLOSE_CONNECTION),
                tools=[],
                output_schema=None,
                handoffs=[],
                tracing=ModelTracing.DISABLED,  # Its traces go to OpenAI, whichever model this is.
                previous_response_id=None,
                conversation_id=None,
                prompt=None,
            )
        except ModelBehaviorError as error:
            if "incomplete" not in str(error):
                raise
            self._leave_room_to_think(cap or 0)
            return self._reply(
                "", "content_filter" if "content_filter" in str(error) else "length", None, cap
            )
        usage, answers = response.usage, [item for item in response.output if item.type == "message"]
        is_refused = any(part.type == "refusal" for answer in answers for part in answer.content)
        is_cut_off = cap is not None and usage.output_tokens >= cap
        if is_cut_off and usage.output_tokens_details.reasoning_tokens:
            self._leave_room_to_think(cap or 0)
        text = "".join(ItemHelpers.extract_last_text(answer) or "" for answer in answers)
        finish = "refusal" if is_refused else "length" if is_cut_off else "stop"
        return self._reply(text, finish, usage.input_tokens, usage.output_tokens)


class AutoGenModel(FrameworkModel):
    def __init__(self, model: Any, window: int | None) -> None:
        client = getattr(model, "_client", None)
        name = getattr(model, "_create_args", {}).get("model")
        super().__init__(model, name, getattr(client, "base_url", None), window)
        if client is not None and hasattr(client, "with_options"):
            # AutoGen takes no headers for one call, so a twin of the model sends them.
            self._model = object.__new__(type(model))
            vars(self._model).update(
                vars(model), _client=client.with_options(default_headers=CLOSE_CONNECTION)
            )

    async def _request(self, messages: Prompt, parameters: dict[str, Any]) -> Reply:
        from autogen_core.models import SystemMessage, UserMessage

        turns = [
            SystemMessage(content=message["content"])
            if message["role"] == "system"
            else UserMessage(content=message["content"], source="user")
            for message in messages
        ]
        result = await call_users_code(self._model.create, turns)
        text = result.content if isinstance(result.content, str) else ""
        return self._reply(
            text, result.finish_reason, result.usage.prompt_tokens, result.usage.completion_tokens
        )


def _first_attribute(model: Any, *names: str) -> str | None:
    return next((value for name in names if isinstance(value := getattr(model, name, None), str)), None)
