"""Giving a converted model one scale for each row of weights.

Q8_0 has a scale for every 32 weights, which keeps the CPU from using its fast integer kernels.
"""

from typing import Any

import numpy as np

from handoff.models.embedded.graph import has_type, input_node, nodes_of_type
from handoff.models.embedded.runtime import import_openvino
from handoff.models.embedded.tensors import Weights

# How OpenVINO writes a Q8_0 matrix, read from the product back to the stored integers.
_Q8_CHAIN = ("Convert", "Reshape", "Multiply", "Subtract")


def requantize(model: Any) -> None:
    # The last product picks the token. It keeps its fine scales, at almost no cost in time.
    for product in nodes_of_type(model, "MatMul")[:-1]:
        if (weights := _q8_weights(product)) is not None:
            set_weights(product, weights)


def set_weights(product: Any, weights: Weights) -> None:
    ops = import_openvino()[0].opset13
    scales = np.maximum(np.abs(weights).max(axis=1, keepdims=True), 1e-12) / 127
    integers = ops.constant(np.rint(weights / scales).astype(np.int8))
    restored = ops.multiply(ops.convert(integers, "f32"), ops.constant(scales))
    product.input(1).replace_source_output(restored.output(0))


def _q8_weights(product: Any) -> Weights | None:
    """The weights of a matrix product, or None if they are not stored as Q8_0."""
    chain = []
    node = input_node(product, 1)
    for expected in _Q8_CHAIN:
        if not has_type(node, expected):
            return None
        chain.append(node)
        node = input_node(node, 0)
    *_, multiply, subtract = chain
    integers, zero_points = (input_node(input_node(subtract, side), 0).data for side in (0, 1))
    weights: Weights = (integers.astype(np.float32) - zero_points) * input_node(multiply, 1).data
    return weights.reshape(len(weights), -1)
