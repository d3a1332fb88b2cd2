"""Putting the feed-forward weights straight into a graph that was built with blanks for them.

They are about four fifths of a model. Taking them through GGUF and OpenVINO's reader would more
than double the time and memory of a conversion.
"""

from pathlib import Path
from typing import Any

from handoff.models.embedded.graph import has_type, input_node, nodes_of_type, require_layout
from handoff.models.embedded.requantize import set_weights
from handoff.models.embedded.store import read_config
from handoff.models.embedded.tensors import list_tensors


def fill_feed_forward(model: Any, folder: Path) -> None:
    tensors = list_tensors(folder)
    activations = nodes_of_type(model, "Swish")
    require_layout(len(activations) == read_config(folder)["num_hidden_layers"])
    for layer, activation in enumerate(activations):
        # A layer computes down(swish(gate(x)) * up(x)).
        gated = _reader(activation)
        products = {"gate": input_node(activation, 0), "up": input_node(gated, 1), "down": _reader(gated)}
        require_layout(all(has_type(product, "MatMul") for product in products.values()))
        for role, product in products.items():
            set_weights(product, tensors[f"model.layers.{layer}.mlp.{role}_proj.weight"].read())
    model.validate_nodes_and_infer_types()


def _reader(node: Any) -> Any:
    readers = node.output(0).get_target_inputs()
    require_layout(len(readers) == 1)
    return next(iter(readers)).get_node()
