"""A small model with random weights, and its forward pass in plain numpy to check conversions against."""

import json

import numpy as np

WIDTH, INNER_WIDTH, LAYERS, VOCABULARY = 128, 192, 4, 320
HEADS, SHARED_HEADS, HEAD_SIZE = 4, 2, 32
THETA, EPSILON = 5_000_000.0, 1e-6
LAYER_SHAPES = {
    "self_attn.q_proj": (WIDTH, WIDTH),
    "self_attn.k_proj": (SHARED_HEADS * HEAD_SIZE, WIDTH),
    "self_attn.v_proj": (SHARED_HEADS * HEAD_SIZE, WIDTH),
    "self_attn.o_proj": (WIDTH, WIDTH),
    "mlp.gate_proj": (INNER_WIDTH, WIDTH),
    "mlp.up_proj": (INNER_WIDTH, WIDTH),
    "mlp.down_proj": (WIDTH, INNER_WIDTH),
}


def write_model(folder, **config):
    """Write a Hugging Face model folder, and return its weights."""
    folder.mkdir()
    shape = {
        "hidden_size": WIDTH,
        "intermediate_size": INNER_WIDTH,
        "num_attention_heads": HEADS,
        "num_key_value_heads": SHARED_HEADS,
        "num_hidden_layers": LAYERS,
        "vocab_size": VOCABULARY,
        "max_position_embeddings": 2048,
        "rope_theta": THETA,
        "rms_norm_eps": EPSILON,
    }
    (folder / "config.json").write_text(json.dumps(shape | config))
    _write_tokenizer(folder)
    weights = _random_weights()
    _write_safetensors(folder / "model.safetensors", weights)
    return weights


def _write_tokenizer(folder):
    from tokenizers import ByteLevelBPETokenizer

    tokenizer = ByteLevelBPETokenizer()
    words = [f"{first}{second}" for first in "abcdefghij" for second in "klmnopqrst"]
    special = ["<|im_start|>", "<|im_end|>", "<think>", "</think>"]
    tokenizer.train_from_iterator(words, VOCABULARY, 1, show_progress=False, special_tokens=special)
    tokenizer.save(str(folder / "tokenizer.json"))
    (folder / "tokenizer_config.json").write_text(json.dumps({"eos_token": "<|im_end|>"}))


def _random_weights():
    random = np.random.default_rng(0)
    weights = {"model.embed_tokens": random.normal(size=(VOCABULARY, WIDTH)), "model.norm": np.ones(WIDTH)}
    for layer in range(LAYERS):
        for name, shape in LAYER_SHAPES.items():
            weights[f"model.layers.{layer}.{name}"] = random.normal(0, 0.12, shape)
        for name in ("input_layernorm", "post_attention_layernorm"):
            weights[f"model.layers.{layer}.{name}"] = np.ones(WIDTH)
    return weights


def _write_safetensors(path, weights):
    header, body = {}, b""
    for name, values in weights.items():
        start = len(body)
        body += values.astype("<f4").tobytes()
        header[f"{name}.weight"] = {"dtype": "F32", "shape": values.shape, "data_offsets": [start, len(body)]}
    encoded = json.dumps(header).encode()
    path.write_bytes(len(encoded).to_bytes(8, "little") + encoded + body)


def expected_logits(weights, tokens, rotated_layers):
    state = weights["model.embed_tokens"][tokens]
    for layer, is_rotated in enumerate(rotated_layers):
        own = {name: weights[f"model.layers.{layer}.{name}"].T for name in LAYER_SHAPES}
        state = state + _attend(_normalize(state), own, is_rotated)
        gate, up = (_normalize(state) @ own[f"mlp.{name}_proj"] for name in ("gate", "up"))
        state = state + (gate / (1 + np.exp(-gate)) * up) @ own["mlp.down_proj"]
    return _normalize(state) @ weights["model.embed_tokens"].T


def _normalize(state):
    return state / np.sqrt((state**2).mean(axis=-1, keepdims=True) + EPSILON)


def _attend(state, own, is_rotated):
    length = len(state)
    query, key, value = (
        (state @ own[f"self_attn.{name}_proj"]).reshape(length, -1, HEAD_SIZE).swapaxes(0, 1)
        for name in "qkv"
    )
    if is_rotated:
        query, key = _rotate(query), _rotate(key)
    key, value = (heads.repeat(HEADS // SHARED_HEADS, axis=0) for heads in (key, value))
    shares = np.tril(np.exp(query @ key.swapaxes(1, 2) / HEAD_SIZE**0.5))
    mixed = shares / shares.sum(axis=-1, keepdims=True) @ value
    return mixed.swapaxes(0, 1).reshape(length, WIDTH) @ own["self_attn.o_proj"]


def _rotate(heads):
    angles = np.outer(np.arange(heads.shape[1]), THETA ** -(np.arange(0, HEAD_SIZE, 2) / HEAD_SIZE))
    first, second = np.split(heads, 2, axis=-1)
    cos, sin = np.cos(angles), np.sin(angles)
    return np.concatenate([first * cos - second * sin, second * cos + first * sin], axis=-1)
