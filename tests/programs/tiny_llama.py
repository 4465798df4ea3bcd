"""Writes a Llama model with random weights and no vocabulary, which is enough for llama-bench: tiny_llama.py FILE"""

import sys

import gguf
import numpy as np

LAYERS, WIDTH, HIDDEN, HEADS, TOKENS = 2, 256, 1024, 4, 512
QUANTISATION = gguf.GGMLQuantizationType.Q8_0

model = gguf.GGUFWriter(sys.argv[1], "llama")
model.add_tokenizer_model("no_vocab")
model.add_vocab_size(TOKENS)
model.add_context_length(1024)
model.add_block_count(LAYERS)
model.add_embedding_length(WIDTH)
model.add_feed_forward_length(HIDDEN)
model.add_head_count(HEADS)
model.add_layer_norm_rms_eps(1e-5)
random = np.random.default_rng(0)


def add_norm(name):
    model.add_tensor(f"{name}.weight", np.ones(WIDTH, np.float32))


def add_matrix(name, rows, columns):
    weights = random.normal(0, 0.02, (rows, columns)).astype(np.float32)
    model.add_tensor(f"{name}.weight", gguf.quantize(weights, QUANTISATION), raw_dtype=QUANTISATION)


add_matrix("token_embd", TOKENS, WIDTH)
add_norm("output_norm")
for layer in range(LAYERS):
    add_norm(f"blk.{layer}.attn_norm")
    add_norm(f"blk.{layer}.ffn_norm")
    for part in ["q", "k", "v", "output"]:
        add_matrix(f"blk.{layer}.attn_{part}", WIDTH, WIDTH)
    add_matrix(f"blk.{layer}.ffn_gate", HIDDEN, WIDTH)
    add_matrix(f"blk.{layer}.ffn_up", HIDDEN, WIDTH)
    add_matrix(f"blk.{layer}.ffn_down", WIDTH, HIDDEN)

model.write_header_to_file()
model.write_kv_data_to_file()
model.write_tensors_to_file()
