"""Turning a Llama or SmolLM3 safetensors folder into GGUF, which OpenVINO reads without torch."""

import json
from pathlib import Path
from typing import Any

import gguf
import numpy as np

from handoff.errors import InputError
from handoff.models.embedded.tensors import Weights, list_tensors

_BLANK_SIZE = 32  # The smallest that Q8_0 can store.
_UNSUPPORTED_FEATURES = ("rope_scaling", "attention_bias", "mlp_bias", "use_sliding_window")


def check_supported(config: dict[str, Any], name: str) -> None:
    if config.get("model_type") not in ("llama", "smollm3"):
        trouble = f"has the architecture '{config.get('model_type')}'"
    elif features := [key for key in _UNSUPPORTED_FEATURES if config.get(key)]:
        trouble = f"uses {features[0]}"
    else:
        return
    raise InputError(
        f"{name} {trouble}, and only plain Llama and SmolLM3 models can be converted. "
        "Give a .gguf file or an OpenVINO export of it, or serve it with Ollama."
    )


def write_gguf(folder: Path, target: Path, *, blank_feed_forward: bool = False) -> None:
    """Write the model in ``folder`` as a Llama with Q8_0 weights. SmolLM3 also needs ``rotary``."""
    config = json.loads((folder / "config.json").read_bytes())
    check_supported(config, str(folder))
    writer = gguf.GGUFWriter(target, "llama", use_temp_file=True)
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q8_0)
    _add_shape(writer, config | {"intermediate_size": _BLANK_SIZE} if blank_feed_forward else config)
    _add_tokenizer(writer, folder)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    kind = gguf.GGMLQuantizationType.Q8_0
    for source_name, tensor in list_tensors(folder).items():
        name = names.get_name(source_name, try_suffixes=(".weight",))
        if name is None:
            continue
        is_blank = blank_feed_forward and ".mlp." in source_name
        weights = _blank(name, config["hidden_size"]) if is_blank else tensor.read()
        if ".attn_q." in name or ".attn_k." in name:
            weights = _interleave(weights, _head_size(config))
        if weights.ndim == 1:
            writer.add_tensor(name, weights)
        else:
            writer.add_tensor(name, gguf.quants.quantize(weights, kind), raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def _head_size(config: dict[str, Any]) -> int:
    return int(config.get("head_dim") or config["hidden_size"] // config["num_attention_heads"])


def _add_shape(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config.get("num_key_value_heads", config["num_attention_heads"]))
    writer.add_rope_dimension_count(_head_size(config))
    writer.add_rope_freq_base(config.get("rope_theta", 10_000))
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_vocab_size(config["vocab_size"])


def _add_tokenizer(writer: gguf.GGUFWriter, folder: Path) -> None:
    tokenizer = json.loads((folder / "tokenizer.json").read_bytes())
    ids = tokenizer["model"]["vocab"] | {token["content"]: token["id"] for token in tokenizer["added_tokens"]}
    special = {token["content"] for token in tokenizer["added_tokens"] if token["special"]}
    vocabulary = sorted(ids, key=ids.__getitem__)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(vocabulary)
    writer.add_token_types(
        [gguf.TokenType.CONTROL if token in special else gguf.TokenType.NORMAL for token in vocabulary]
    )
    writer.add_add_bos_token(False)
    gguf.SpecialVocab(folder, load_merges=True).add_to_gguf(writer, quiet=True)


def _blank(name: str, width: int) -> Weights:
    return np.zeros((width, _BLANK_SIZE) if ".ffn_down." in name else (_BLANK_SIZE, width), np.float32)


def _interleave(weights: Weights, head_size: int) -> Weights:
    """GGUF rotates neighbouring rows of a head, where transformers pairs its two halves."""
    return weights.reshape(-1, 2, head_size // 2, weights.shape[1]).swapaxes(1, 2).reshape(weights.shape)
