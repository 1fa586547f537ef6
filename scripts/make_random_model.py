"""Write a checkpoint with a published model's shape and random weights, for timing alone."""

import argparse
from pathlib import Path

import torch
from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer

from firstread.engine.hardware import choose_device

SHAPES = {
    "qwen3-4b": {
        "model_type": "qwen3",
        "vocab_size": 151_936,
        "hidden_size": 2560,
        "intermediate_size": 9728,
        "num_hidden_layers": 36,
        "num_attention_heads": 32,
        "num_key_value_heads": 8,
        "head_dim": 128,
    },
    "smollm3-3b": {
        "model_type": "smollm3",
        "vocab_size": 128_256,
        "hidden_size": 2048,
        "intermediate_size": 11_008,
        "num_hidden_layers": 36,
        "num_attention_heads": 16,
        "num_key_value_heads": 4,
    },
    "qwen3.5-4b": {
        "model_type": "qwen3_5_text",
        "vocab_size": 248_320,
        "hidden_size": 2560,
        "intermediate_size": 9216,
        "num_hidden_layers": 32,
        "num_attention_heads": 16,
        "num_key_value_heads": 4,
        "head_dim": 256,
        "linear_num_key_heads": 16,
        "linear_num_value_heads": 32,
    },
}


def write_model(shape: str, output_directory: Path, tokenizer: str) -> None:
    config = AutoConfig.for_model(**SHAPES[shape], tie_word_embeddings=True)
    torch.manual_seed(0)
    with choose_device():
        model = AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16)
    model.save_pretrained(output_directory)
    AutoTokenizer.from_pretrained(tokenizer).save_pretrained(output_directory)
    print(f"{shape}: {model.num_parameters() / 1e9:.2f} billion parameters")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shape", choices=SHAPES)
    parser.add_argument("output_directory", type=Path)
    parser.add_argument("--tokenizer", default="HuggingFaceTB/SmolLM3-3B")
    write_model(**vars(parser.parse_args()))
