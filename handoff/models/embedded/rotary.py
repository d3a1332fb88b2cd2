"""Taking the rotary embedding out of the layers that were trained without it.

SmolLM3 differs from a Llama only in this, so it is converted as one and its graph is then edited.
"""

from typing import Any

from handoff.errors import ModelError


def unrotated_layers(config: dict[str, Any]) -> list[int]:
    if config.get("model_type") != "smollm3":
        return []
    layers = range(config["num_hidden_layers"])
    if flags := config.get("no_rope_layers"):  # Despite its name, 1 means that the layer is rotated.
        return [layer for layer in layers if not flags[layer]]
    return [layer for layer in layers if (layer + 1) % config.get("no_rope_layer_interval", 4) == 0]


def remove_rotation(model: Any, layers: list[int]) -> None:
    attentions = [node for node in model.get_ordered_ops() if _is(node, "ScaledDotProductAttention")]
    for layer in layers:
        for side in (0, 1):  # Queries and keys.
            rotation = _find_rotation(attentions[layer].input_value(side).get_node())
            heads = rotation.input_value(0).get_node().input_value(0)
            for reader in rotation.output(0).get_target_inputs():
                reader.replace_source_output(heads)


def _find_rotation(node: Any) -> Any:
    """The sum ``heads * cos + turned_heads * sin`` that feeds ``node``."""
    while not _is(node, "Add") and node.get_input_size():
        # A Concat appends the new keys to the cached ones.
        node = node.input_value(1 if _is(node, "Concat") else 0).get_node()
    terms = [term.get_node() for term in node.input_values()]
    is_sum_of_products = len(terms) == 2 and all(_is(term, "Multiply") for term in terms)
    if is_sum_of_products and _is(terms[0].input_value(0).get_node(), "Transpose"):
        return node
    raise ModelError(
        "This version of OpenVINO lays out the model in a way that handoff does not know. "
        "Install openvino-genai 2026.4, or choose another model with --model."
    )


def _is(node: Any, kind: str) -> bool:
    return bool(node.get_type_name() == kind)
