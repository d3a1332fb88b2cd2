"""Finding one's way in the graph that OpenVINO builds from a GGUF file."""

from typing import Any

from handoff.errors import ModelError


def has_type(node: Any, kind: str) -> bool:
    return bool(node.get_type_name() == kind)


def nodes_of_type(model: Any, kind: str) -> list[Any]:
    """In the order that they run."""
    return [node for node in model.get_ordered_ops() if has_type(node, kind)]


def input_node(node: Any, number: int) -> Any:
    return node.input_value(number).get_node()


def require_layout(is_as_expected: bool) -> None:
    if not is_as_expected:
        raise ModelError(
            "This version of OpenVINO lays out the model in a way that handoff does not know. "
            "Install openvino-genai 2026.4, or choose another model with --model."
        )
