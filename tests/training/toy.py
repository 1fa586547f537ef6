"""A tiny random base with a real tokenizer, and a task that it can learn in seconds."""

from random import Random

import torch
import yaml
from safetensors.torch import save
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, trainers
from transformers import PreTrainedTokenizerFast

import firstread as fr
from firstread.formats.labels import write_examples
from firstread.models.checkpoint import (
    TRAINED_MANIFEST_FILE,
    ModelDesign,
    TrainedManifest,
    find_checkpoint,
    get_weights_file_name,
)
from firstread.schema.cases import Example, encode_one_hot
from firstread.training.trainer import InitialModel, LoraModel
from tests.engine.tiny import create_tiny_model

COLORS, SIZES = ["red", "green", "blue"], ["small", "medium", "large"]
QUESTIONS = {
    "red": fr.Noul(instructions="Is it red?"),
    "colour": fr.Choice(instructions="Which colour?", criteria=dict.fromkeys(COLORS)),
    "size": fr.Score(instructions="How large?", criteria=SIZES),
}
_TEMPLATE = (
    "{% for m in messages %}<|initial|>{{ m.role }}\n{{ m.content }}<|end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|initial|>assistant\n{% endif %}"
)
_WORDS = """Yes No red green blue small medium large Is it Which colour How Options Question Box
system user assistant Reply with the name of one option Answer letter or is and
You answer questions about a text using only what says"""


def save_tiny_base(directory, architecture="llama", template=_TEMPLATE):
    words = Tokenizer(models.BPE())
    words.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    words.decoder = decoders.ByteLevel()
    trainer = trainers.BpeTrainer(
        special_tokens=["<|pad|>", "<|initial|>", "<|end|>"],
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
        show_progress=False,
    )
    words.train_from_iterator([f"{word} {word}" for word in _WORDS.split()], trainer)
    tokenizer = PreTrainedTokenizerFast(
        tokenizer_object=words, eos_token="<|end|>", chat_template=template
    )
    tokenizer.save_pretrained(directory)
    sizes = {"vocab_size": len(tokenizer), "max_position_embeddings": 512}
    create_tiny_model(architecture, **sizes, initializer_range=0.08).save_pretrained(directory)
    return directory


def generate_toy_examples(count, seed=0):
    random, examples = Random(seed), []
    for number in range(count):
        colour, size = random.randrange(3), random.randrange(3)
        answers = {"red": int(colour == 0), "colour": colour, "size": size}
        labels = {name: encode_one_hot(QUESTIONS[name], answer) for name, answer in answers.items()}
        state = f"Box {random.randrange(1000)} is {SIZES[size]} and {COLORS[colour]}"
        examples.append(Example(str(number), state, QUESTIONS, labels))
    return examples


def write_recipe(directory, base, count=24, **settings):
    write_examples(directory / "toy.jsonl", generate_toy_examples(count))
    recipe = {"base": str(base), "learning_rate": 0.003, "data": [{"examples": "toy.jsonl"}]}
    (directory / "recipe.yaml").write_text(yaml.safe_dump(recipe | settings, sort_keys=False))
    return directory / "recipe.yaml"


def create_random_model(base, *engine, dtype="float32", **design):
    """Return a `LoraModel` with nonzero weights, so that every path affects the logits."""
    initial = InitialModel(find_checkpoint(str(base)), str(base), ModelDesign(**design))
    lora_model = LoraModel(initial, dtype, torch.device("cpu"), 0, *engine)
    torch.manual_seed(0)
    lora_model.load_weights(
        {n: w + 0.05 * torch.randn_like(w) for n, w in lora_model.get_weights().items()}
    )
    return lora_model


def save_trained_model(directory, lora_model, base, temperature=1.0, temperatures=(), **design):
    weights = save(lora_model.get_weights())
    manifest = TrainedManifest(
        base=str(base),
        base_weights=find_checkpoint(str(base)).weights,
        design=ModelDesign(**design),
        weights_file=get_weights_file_name(weights),
        temperature=temperature,
        temperatures=dict(temperatures),
    )
    (directory / manifest.weights_file).write_bytes(weights)
    (directory / TRAINED_MANIFEST_FILE).write_text(manifest.model_dump_json())
    return directory
