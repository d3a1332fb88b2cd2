"""``search`` and ``expand`` as function tools, so that a child can dig below its seed."""

import inspect
import json
import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any, Literal, cast

from pydantic import TypeAdapter

from handoff import tokens
from handoff.errors import InputError
from handoff.seed import browse
from handoff.seed.record import Record

PAGE_TOKENS = 2000
"""The most that one call returns."""

REFUSED = "Not done. "
"""Opens the answer to a call that was refused."""

_RESULTS = 8
_NOTE_TOKENS = 60


class Tools(list[Callable[..., str]]):
    """Plain functions, which a framework takes as they are. A plain loop uses ``schemas`` and ``call``."""

    def schemas(self, api: Literal["chat", "responses", "anthropic"] = "chat") -> list[dict[str, Any]]:
        """The ``tools`` of a request to OpenAI's Chat Completions or Responses, or to Anthropic."""
        described = [_describe_tool(tool) for tool in self]
        if api == "chat":
            return [{"type": "function", "function": tool} for tool in described]
        if api == "responses":
            return [{"type": "function", **tool, "strict": False} for tool in described]
        if api == "anthropic":
            return [{"input_schema": tool.pop("parameters"), **tool} for tool in described]
        raise InputError(f"There are no schemas for {api!r}. Choose chat, responses or anthropic.")

    def call(self, name: str, arguments: str | Mapping[str, Any] | None) -> str:
        """Run a model's call. A wrong one gets a text that lets the model try again."""
        tool = next((tool for tool in self if tool.__name__ == name), None)
        if tool is None:
            return f"There is no such tool. Use {' or '.join(tool.__name__ for tool in self)}."
        try:
            given = json.loads(arguments or "{}") if isinstance(arguments, str) else arguments or {}
            bound = inspect.signature(tool).bind(**given)
        except (TypeError, ValueError, RecursionError):
            schema = json.dumps(_describe_tool(tool)["parameters"])
            return f"The arguments were not understood. Send a JSON object that fits this schema: {schema}"
        return tool(*bound.args)


def _describe_tool(tool: Callable[..., str]) -> dict[str, Any]:
    description, _, arguments = (inspect.getdoc(tool) or "").partition("\n\nArgs:\n")
    notes = dict(line.strip().split(": ", 1) for line in arguments.splitlines())
    schema = TypeAdapter(cast(Any, tool)).json_schema()
    for name, parameter in schema["properties"].items():
        schema["properties"][name] = {"type": parameter["type"], "description": notes[name]}
    schema.setdefault("required", [])
    return {"name": tool.__name__, "description": description, "parameters": schema}


def _search_record(record: Record, query: object) -> str:
    words = str(query) if isinstance(query, str | int | float) else ""
    if not words.strip():
        return "Give the words to look for, as text."
    found = browse.search(record, words[:2000], _RESULTS)
    lines = [tokens.shorten(line, PAGE_TOKENS // _RESULTS - 2) for line in found]
    return (
        "\n".join(lines) or f"Nothing matches. Try other words, or expand {record.document.sources[-1].root}."
    )


def _expand_node(record: Record, node: object, page: object) -> str:
    try:
        return page_of(browse.expand(record, str(node)[:40]), page)
    except InputError as error:
        return str(error)


def page_of(text: str, page: object) -> str:
    pages = tokens.split(text, PAGE_TOKENS - _NOTE_TOKENS)
    asked = "1" if page is None else str(page)
    number = int(asked) if re.fullmatch(r"[0-9]{1,9}", asked) else 0
    if not 1 <= number <= len(pages):
        return f"There is no such page. Give a page from 1 to {len(pages)}."
    if len(pages) == 1:
        return pages[0]
    # A page can start in the middle of a quoted line, so it opens by saying what it is.
    more = f" For more, ask for page {number + 1}." if number < len(pages) else ""
    return f"Page {number} of {len(pages)} of the record.{more}\n{pages[number - 1]}"


def tools(record: Callable[[], Record], prefix: str = "") -> Tools:
    """The tools for whichever document ``record`` gives at the time of a call."""

    def search(query: str) -> str:
        """Search the full record of the earlier agent's work, for details that its handoff left out.

        Args:
            query: Words that the passage would contain, such as a name, a path or an error.
        """
        return _search_record(record(), query)

    def expand(node: str, page: int = 1) -> str:
        """Open one part of the record of the earlier agent's work, to read what lies under it.

        Args:
            node: A summary (s1), an episode (e1), a message (m0) or "ledger", as the handoff names them.
            page: Which page of a long part, from 1.
        """
        return _expand_node(record(), node, page)

    return named([search, expand], prefix)


def named(functions: Iterable[Callable[..., str]], prefix: str) -> Tools:
    if not re.fullmatch(r"[A-Za-z0-9_-]{0,50}", prefix):
        raise InputError(f"{prefix!r} cannot start a tool's name. Use up to 50 letters, digits, _ and -.")
    made = Tools(functions)
    for tool in made:
        tool.__name__ = tool.__qualname__ = prefix + tool.__name__
    return made
