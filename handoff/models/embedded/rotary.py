"""Taking the rotary embedding out of the layers that were trained without it.

SmolLM3 differs from a Llama only in this, so it is converted as one and its graph is then edited.
"""

from typing import Any

from handoff.models.embedded.graph import has_type, input_node, nodes_of_type, require_layout


def unrotated_layers(config: dict[str, Any]) -> list[int]:
    if config.get("model_type") != "smollm3":
        return []
    layers = range(config["num_hidden_layers"])
    if flags := config.get("no_rope_layers"):  # Despite its name, 1 means that the layer is rotated.
        return [layer for layer in layers if not flags[layer]]
    return [layer for layer in layers if (layer + 1) % config.get("no_rope_layer_interval", 4) == 0]


def remove_rotation(model: Any, layers: list[int]) -> None:
    attentions = nodes_of_type(model, "ScaledDotProductAttention")
    for layer in layers:
        for side in (0, 1):  # Queries and keys.
            rotation = _find_rotation(input_node(attentions[layer], side))
            heads = input_node(input_node(rotation, 0), 0)
            require_layout(has_type(heads, "Transpose"))
            for reader in rotation.output(0).get_target_inputs():
                reader.replace_source_output(heads.output(0))


def _find_rotation(node: Any) -> Any:
    """The sum ``heads * cos + turned_heads * sin`` that feeds ``node``."""
    while not has_type(node, "Add"):
        require_layout(node.get_input_size() > 0)
        # A Concat appends the new keys to the cached ones.
        node = input_node(node, 1 if has_type(node, "Concat") else 0)
    require_layout(all(has_type(input_node(node, side), "Multiply") for side in (0, 1)))
    return node
