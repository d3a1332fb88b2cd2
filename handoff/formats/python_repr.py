"""Python values saved with ``str()`` or ``print()``. They are parsed, never run."""

import ast
import pprint
import warnings
from datetime import UTC, datetime
from typing import Any

from handoff.errors import InputError

MAX_CHARACTERS = 8 * 2**20  # Python's parser needs a hundred times the text's size in memory.


def parse(text: str) -> list[Any] | dict[str, Any] | None:
    """The list or dict that ``text`` shows. ``Name(a=1)`` reads as ``{"type": "Name", "a": 1}``."""
    if len(text) > MAX_CHARACTERS:
        return None
    try:
        value = _evaluate_node(_parse_expression(text))
    except (SyntaxError, ValueError, TypeError, OverflowError, MemoryError, RecursionError):
        return None
    return value if isinstance(value, list | dict) else None


def rewrite_repr(name: str, text: str, data: Any) -> str:
    try:
        ast.literal_eval(_parse_expression(text))
    except (ValueError, TypeError):
        raise InputError(
            f"{name} shows Python objects that cannot be written back. Save it with json.dump."
        ) from None
    return pprint.pformat(data, sort_dicts=False, width=2**20) + "\n"


def _parse_expression(text: str) -> ast.expr:
    with warnings.catch_warnings(action="ignore"):  # An odd escape in a string is no news to the user.
        return ast.parse(text.strip(), mode="eval").body


def _evaluate_node(node: ast.expr | None) -> Any:
    match node:
        case ast.Dict():
            return {
                str(_evaluate_node(key)): _evaluate_node(item)
                for key, item in zip(node.keys, node.values, strict=True)
            }
        case ast.List() | ast.Tuple():
            return [_evaluate_node(item) for item in node.elts]
        case ast.Call(func=ast.Attribute(attr="datetime") | ast.Name(id="datetime")):
            value = datetime(*(_evaluate_node(part) for part in node.args[:7]))
            in_utc = any("utc" in ast.unparse(keyword).lower() for keyword in node.keywords)
            return (value.replace(tzinfo=UTC) if in_utc else value).isoformat()
        case ast.Call(func=ast.Name(id=name)):
            return {"type": name} | {
                str(keyword.arg): _evaluate_node(keyword.value) for keyword in node.keywords
            }
        case ast.Name(id="true" | "false" | "null" as word):
            return {"true": True, "false": False, "null": None}[word]
        case ast.Constant() | ast.UnaryOp():
            constant = ast.literal_eval(node)
            if constant is None or isinstance(constant, str | float):
                return constant
            if isinstance(constant, int) and constant.bit_length() < 1024:
                return constant
    raise ValueError("not plain data")
