# /// script
# dependencies = ["gguf", "huggingface_hub", "ml_dtypes", "numpy", "safetensors"]
# ///
"""Downloads IBM's Granite 4.0 350M, and writes it in 8 bits to the GGUF file that is named.

llama.cpp's own converter does the same, and needs PyTorch.
"""

import json
import sys
from pathlib import Path

import gguf
import ml_dtypes  # noqa: F401  (It teaches numpy the weights' type.)
import numpy as np
from huggingface_hub import snapshot_download
from safetensors.numpy import load_file

REPOSITORY = "ibm-granite/granite-4.0-350m"
SETTINGS = {
    "block_count": "num_hidden_layers",
    "context_length": "max_position_embeddings",
    "embedding_length": "hidden_size",
    "feed_forward_length": "intermediate_size",
    "head_count": "num_attention_heads",
    "head_count_kv": "num_key_value_heads",
    "rope_freq_base": "rope_theta",
    "layer_norm_rms_eps": "rms_norm_eps",
    "vocab_size": "vocab_size",
    "attention_scale": "attention_multiplier",
    "embedding_scale": "embedding_multiplier",
    "residual_scale": "residual_multiplier",
    "logit_scale": "logits_scaling",
}


def add_tokenizer(writer, folder):
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("dbrx")
    tokenizer = json.loads((folder / "tokenizer.json").read_text("utf-8"))
    tokens = {id: (text, gguf.TokenType.NORMAL) for text, id in tokenizer["model"]["vocab"].items()}
    for token in tokenizer["added_tokens"]:
        kind = gguf.TokenType.CONTROL if token["special"] else gguf.TokenType.USER_DEFINED
        tokens[token["id"]] = token["content"], kind
    texts, kinds = zip(*(tokens[id] for id in sorted(tokens)), strict=True)
    writer.add_token_list(texts)
    writer.add_token_types(kinds)
    gguf.SpecialVocab(folder, load_merges=True).add_to_gguf(writer)


def as_llamas(weights, head_size):
    """Each weight, under the name and in the layout that Llama's have."""
    for name, weight in weights.items():
        layer, _, part = name.removesuffix(".weight").rpartition(".")
        layer = layer.replace("shared_mlp", "mlp")
        if part == "input_linear":
            gate, up = np.split(weight, 2)
            yield f"{layer}.gate_proj", gate
            yield f"{layer}.up_proj", up
        elif part == "output_linear":
            yield f"{layer}.down_proj", weight
        elif part in ("q_proj", "k_proj"):  # llama.cpp interleaves the halves of each head.
            order = np.arange(len(weight)).reshape(-1, 2, head_size // 2).transpose(0, 2, 1)
            yield f"{layer}.{part}", weight[order.ravel()]
        else:
            yield name.removesuffix(".weight"), weight


def convert(target):
    folder = Path(
        snapshot_download(REPOSITORY, allow_patterns=["*.json", "*.jinja", "*.safetensors"])
    )
    config = json.loads((folder / "config.json").read_text("utf-8"))
    head_size = config["hidden_size"] // config["num_attention_heads"]
    unfinished = target.with_suffix(".part")
    writer = gguf.GGUFWriter(unfinished, "granite")
    for ours, theirs in SETTINGS.items():
        getattr(writer, f"add_{ours}")(config[theirs])
    writer.add_rope_dimension_count(head_size)
    add_tokenizer(writer, folder)

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.GRANITE, config["num_hidden_layers"])
    for name, weight in as_llamas(load_file(folder / "model.safetensors"), head_size):
        kind = gguf.GGMLQuantizationType["Q8_0" if weight.ndim > 1 else "F32"]
        stored = gguf.quants.quantize(weight.astype(np.float32), kind)
        writer.add_tensor(f"{names.get_name(name)}.weight", stored, raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    unfinished.rename(target)


if __name__ == "__main__":
    convert(Path(sys.argv[1]))
