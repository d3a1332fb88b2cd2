"""OpenAI chat messages: a list, JSONL, a request body or a LiteLLM log."""

from typing import Any

from handoff.formats.base import Format
from handoff.formats.builder import Builder
from handoff.formats.chat import read_message
from handoff.formats.content import joined, prompt_text, text_of
from handoff.formats.data import as_text, message_list, message_records, obj, records, role_of, string
from handoff.formats.names import ROLES
from handoff.formats.placing import place_in_chat
from handoff.formats.tools import name_tools
from handoff.wrapper import Wrapped


def detect(data: Any) -> bool:
    roles = (role_of(message) for message in message_records(data))
    return message_list(data) == [] or any(role in ROLES or role == "tool" for role in roles)


def read(data: Any, out: Builder) -> None:
    out.say("system", prompt_text(obj(data).get("system")))
    for message in out.records(message_list(data)):
        read_message(message, out)
    for choice in records(obj(data, "response").get("choices"))[:1]:
        # The log does not show that the agent took this reply in, or ran its calls.
        reply = obj(choice, "message")
        calls = [obj(call, "function") for call in records(reply.get("tool_calls"))]
        asked = [f"Asked for {string(call, 'name')} {as_text(call.get('arguments'))}" for call in calls]
        out.notice("newest model reply", joined([text_of(reply.get("content")), *asked]))


def place(target: Any, seed: Wrapped) -> Any:
    # Many servers and chat templates refuse two user turns in a row, and a list does not say whose it is.
    return place_in_chat(target, seed, alternate=True)


# Names that are common among agents built on the plain API.
TOOLS = name_tools(
    reads="view cat view_file file_read",
    edits="create_file save_file update_file file_edit str_replace search_replace replace_in_file",
    runs="sh run_command run_cmd run_bash run_shell run_terminal_cmd run_terminal_command execute_command "
    "execute_shell_command exec_shell exec_bash",
    looks="file_search code_search",
)
FORMAT = Format("openai-chat", detect, read, place, tools=TOOLS, keys="role content")
