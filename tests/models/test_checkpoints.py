import shutil

import huggingface_hub
import pytest
import torch
from safetensors.torch import load_file, save_file
from transformers import (
    AutoConfig,
    AutoModelForCausalLM,
    AutoModelForImageTextToText,
    AutoTokenizer,
)

import firstread as fr
from firstread.models import checkpoint
from firstread.schema.errors import ModelError
from tests.engine.tiny import create_tiny_model
from tests.support import SMALL_MODEL

QUESTIONS = {name: fr.Noul(instructions=f"Is there {name}?") for name in ("fluid", "air")}


def save_checkpoint(model, directory, **settings):
    model.save_pretrained(directory, **settings)
    AutoTokenizer.from_pretrained(SMALL_MODEL).save_pretrained(directory)
    return directory


def create_config(name):
    config = create_tiny_model(name).config
    config.vocab_size = 49152
    return config


def test_a_copied_directory_has_the_same_weights_hash(tmp_path):
    cached = checkpoint.find_checkpoint(SMALL_MODEL)
    copied = checkpoint.find_checkpoint(str(shutil.copytree(cached.directory, tmp_path / "copy")))
    assert copied.weights == cached.weights


def test_a_cached_model_loads_offline(float32_labeller, monkeypatch):
    download = huggingface_hub.snapshot_download

    def download_offline(*arguments, local_files_only, **settings):
        assert local_files_only
        return download(*arguments, local_files_only=True, **settings)

    monkeypatch.setattr(huggingface_hub, "snapshot_download", download_offline)
    assert (
        checkpoint.find_checkpoint(SMALL_MODEL).revision
        == float32_labeller.model.fingerprint.revision
    )


@pytest.mark.parametrize(
    ("kind", "text", "sharing"),
    [("qwen3_5", "qwen3_5_text", "fork"), ("gemma3", "gemma3_text", "tree")],
)
def test_the_text_model_of_a_sharded_vision_checkpoint(tmp_path, kind, text, sharing):
    vision = {"hidden_size": 16, "intermediate_size": 16}
    vision |= {"depth": 1, "num_heads": 2, "out_hidden_size": 64}
    vision |= {"num_hidden_layers": 1, "num_attention_heads": 2}
    text_config = create_config(text).to_dict()
    config = AutoConfig.for_model(kind, text_config=text_config, vision_config=vision)
    torch.manual_seed(0)
    reference = AutoModelForImageTextToText.from_config(config).eval()
    model = fr.load(
        save_checkpoint(reference, tmp_path, max_shard_size="1MB"), dtype="float32", device="cpu"
    )
    assert model.model.engine.sharing == sharing
    plan = model.model.get_plan(QUESTIONS)
    branch = plan.build_branches(model.model.chat.encode_state("Some fluid."))[1]
    with torch.no_grad():
        logits = reference(input_ids=torch.tensor(branch.tokens[None]).long()).logits[0, -1]
    expected = float(logits[plan.token_ids].softmax(-1)[1])
    assert model.ask("Some fluid.", QUESTIONS).answers["air"].noul == pytest.approx(
        expected, abs=1e-4
    )
    fast = fr.load(tmp_path, dtype="bfloat16", device="cpu").ask("Some fluid.", QUESTIONS)
    assert fast.answers["air"].noul == pytest.approx(expected, abs=0.05)


def test_damaged_weights_are_rejected(tmp_path):
    directory = save_checkpoint(AutoModelForCausalLM.from_config(create_config("llama")), tmp_path)
    file = directory / "model.safetensors"
    weights = {name: tensor.clone() for name, tensor in load_file(file).items()}
    save_file({n: w for n, w in weights.items() if "layers.1.mlp" not in n}, file)
    with pytest.raises(ModelError, match="lacks weights"):
        fr.load(directory)
    weights["model.layers.0.mlp.up_proj.weight"][0, 0] = torch.nan
    save_file(weights, file)
    with pytest.raises(fr.FirstreadError, match="not finite"):
        fr.load(directory).ask("Some fluid.", QUESTIONS)
    file.write_bytes(file.read_bytes()[:5000])
    with pytest.raises(ModelError, match="Cannot load"):
        fr.load(directory)


def test_an_empty_model_directory_is_reported_as_empty(tmp_path):
    (tmp_path / "my-model").mkdir()
    with pytest.raises(ModelError, match="is an empty directory"):
        fr.load(tmp_path / "my-model")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"model": "no such model"}, "Give a Hugging Face id"),
        ({"model": "."}, "lacks a config"),
        ({"model": SMALL_MODEL, "dtype": "float16"}, "auto, float32, bfloat16, int8"),
        ({"model": SMALL_MODEL, "device": "cuda:99"}, "Use auto, cpu"),
    ],
)
def test_an_invalid_option_lists_the_valid_values(settings, message):
    with pytest.raises(ModelError, match=message):
        fr.load(**settings)
