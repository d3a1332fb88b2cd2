"""Giving a converted model one scale for each row of weights.

Q8_0 has a scale for every 32 weights, which keeps the CPU from using its fast integer kernels.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from handoff.models.embedded.runtime import import_openvino

# How OpenVINO writes a Q8_0 matrix, read from the product back to the stored integers.
_Q8_CHAIN = ("Convert", "Reshape", "Multiply", "Subtract")


def requantize(model: Any) -> None:
    openvino, _ = import_openvino()
    ops = openvino.opset13
    products = [node for node in model.get_ordered_ops() if node.get_type_name() == "MatMul"]
    # The last product picks the token. It keeps its fine scales, at almost no cost in time.
    for product in products[:-1]:
        weights = _q8_weights(product)
        if weights is None:
            continue
        scales = np.maximum(np.abs(weights).max(axis=1, keepdims=True), 1e-12) / 127
        integers = ops.constant(np.rint(weights / scales).astype(np.int8))
        restored = ops.multiply(ops.convert(integers, "f32"), ops.constant(scales))
        product.input(1).replace_source_output(restored.output(0))


def _q8_weights(product: Any) -> NDArray[np.float32] | None:
    """The weights of a matrix product, or None if they are not stored as Q8_0."""
    chain = []
    node = _input(product, 1)
    for expected in _Q8_CHAIN:
        if node.get_type_name() != expected:
            return None
        chain.append(node)
        node = _input(node, 0)
    *_, multiply, subtract = chain
    integers, zero_points = (_input(_input(subtract, side), 0).data for side in (0, 1))
    weights: NDArray[np.float32] = (integers.astype(np.float32) - zero_points) * _input(multiply, 1).data
    return weights.reshape(len(weights), -1)


def _input(node: Any, number: int) -> Any:
    return node.input_value(number).get_node()
