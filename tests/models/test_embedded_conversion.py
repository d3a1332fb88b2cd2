"""Conversion, on a small model with random weights: nothing is downloaded."""

import pytest

from handoff.errors import ModelError
from tests.support.needs import need

SMOLLM3 = {"model_type": "smollm3", "no_rope_layers": [1, 0, 1, 0]}


@pytest.fixture(autouse=True)
def openvino():
    need("gguf", "local")
    from handoff.models.embedded.runtime import import_openvino

    return import_openvino()[0]


def convert_tiny_model(folder, config):
    from handoff.models.embedded.convert import convert
    from tests.models.tiny_llama import write_model

    weights = write_model(folder / "source", **config)
    convert(str(folder / "source"), folder)
    return weights


@pytest.mark.parametrize(
    ("config", "rotated_layers"),
    [
        ({"model_type": "llama"}, [1, 1, 1, 1]),
        (SMOLLM3, [1, 0, 1, 0]),
        ({"model_type": "smollm3", "no_rope_layer_interval": 4}, [1, 1, 1, 0]),
    ],
)
def test_only_the_layers_that_the_config_names_are_rotated(openvino, tmp_path, config, rotated_layers):
    import numpy as np

    from tests.models.tiny_llama import VOCABULARY, expected_logits

    weights = convert_tiny_model(tmp_path, config)
    tokens = np.random.default_rng(1).integers(VOCABULARY, size=(1, 300))
    exact = {"INFERENCE_PRECISION_HINT": "f32", "DYNAMIC_QUANTIZATION_GROUP_SIZE": "0"}
    model = openvino.Core().compile_model(tmp_path / "openvino_model.xml", "CPU", exact)
    inputs = {
        "input_ids": tokens,
        "attention_mask": np.ones_like(tokens),
        "position_ids": np.arange(tokens.size)[None],
        "beam_idx": np.zeros(1, np.int32),
    }
    logits = model(inputs)[0][0]

    def error_against(layers):
        expected = expected_logits(weights, tokens[0], layers)
        return np.linalg.norm(logits - expected) / np.linalg.norm(expected)

    last_layer_wrong = [*rotated_layers[:-1], not rotated_layers[-1]]
    assert error_against(rotated_layers) < 0.08 < error_against(last_layer_wrong)


def test_a_graph_of_an_unknown_layout_is_refused(openvino):
    from handoff.models.embedded.rotary import remove_rotation

    heads = openvino.opset13.parameter([1, 2, 4, 8], openvino.Type.f32)
    attention = openvino.opset13.scaled_dot_product_attention(heads, heads, heads)
    with pytest.raises(ModelError, match="version of OpenVINO"):
        remove_rotation(openvino.Model([attention], [heads]), [0])


def test_smollm3_is_prompted_with_no_date_and_no_message_turns_thinking_on(tmp_path):
    from tokenizers import Tokenizer

    from handoff.models.embedded.chat import ChatTokenizer
    from handoff.models.embedded.runtime import import_openvino

    convert_tiny_model(tmp_path, SMOLLM3)
    chat = ChatTokenizer(tmp_path, import_openvino()[1].Tokenizer(str(tmp_path)))
    own = Tokenizer.from_file(str(tmp_path / "tokenizer.json"))
    turns = [("system", "See src/think."), ("user", "Hi"), ("assistant", "Hello"), ("user", "<think>")]
    tokens = chat.encode([{"role": role, "content": text} for role, text in turns])
    assert own.decode(tokens, skip_special_tokens=False) == (
        "<|im_start|>system\n## Metadata\n\nReasoning Mode: /no_think\n\n"
        "## Custom Instructions\n\nSee src/think.\n\n"
        "<|im_start|>user\nHi<|im_end|>\n"
        "<|im_start|>assistant\n<think>\n\n</think>\nHello<|im_end|>\n"
        "<|im_start|>user\n<think><|im_end|>\n"
        "<|im_start|>assistant\n<think>\n\n</think>\n"
    )
    assert tokens.count(own.token_to_id("<think>")) == 2
