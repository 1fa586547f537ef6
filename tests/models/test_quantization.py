"""The selection of int8 for a language model, and the cache of its quantization."""

import os

import numpy as np
import pytest
import torch

from firstread.engine import hardware, inference
from firstread.models import loader, quantization
from firstread.schema.options import ModelOptions
from firstread.schema.outputs import Fingerprint
from firstread.storage.database import get_cache_directory
from tests.engine.tiny import PREFIX, TOKEN_IDS, create_random_groups, create_tiny_model
from tests.support import SMALL_MODEL

needs_int8 = pytest.mark.skipif(not hardware.has_int8(torch.device("cpu")), reason="needs AVX2")


def fill_preparation(preparation):
    """Return whether `preparation` came from the cache."""
    is_cached, ones = bool(preparation.grids), np.ones((1, 4), np.float32)
    preparation.grids = {"layer": inference.QuantizationGrid(ones[0].copy(), ones, ones.copy(), 90)}
    return is_cached


def prepare_weights(weights):
    fingerprint = Fingerprint("model", "local", weights, "int8", "letters")
    with quantization.cache_preparation(fingerprint, PREFIX) as preparation:
        return fill_preparation(preparation)


@needs_int8
def test_a_stored_preparation_gives_the_same_outputs():
    def compute_outputs(sample, preparation):
        model = create_tiny_model("llama", torch.bfloat16)
        engine = inference.create_inference_engine(model, "int8", PREFIX, sample, preparation)
        with torch.inference_mode():
            return engine.compute_outputs(create_random_groups(), TOKEN_IDS).log_probabilities

    expected = compute_outputs(create_random_groups(1), preparation := inference.Preparation())
    stored = inference.Preparation.from_bytes(preparation.to_bytes())
    assert torch.equal(compute_outputs([], stored), expected)


@needs_int8
def test_a_preparation_is_cached_and_a_damaged_one_is_recomputed(monkeypatch):
    is_cached = []

    def load_weights():
        loader.load_model(ModelOptions(SMALL_MODEL, "int8", "cpu")).load_weights()

    monkeypatch.setattr(
        "firstread.models.llm.create_inference_engine",
        lambda *arguments: is_cached.append(fill_preparation(arguments[-1])),
    )
    load_weights()
    load_weights()
    (path,) = get_cache_directory().iterdir()
    path.write_bytes(path.read_bytes()[:-9])
    load_weights()
    load_weights()
    assert is_cached == [False, True, False, True]


def test_a_change_to_the_engine_invalidates_a_preparation(monkeypatch, tmp_path):
    monkeypatch.setattr("firstread.storage.files.__file__", str(tmp_path / "storage" / "files.py"))
    monkeypatch.setattr(quantization, "hash_sources", quantization.hash_sources.__wrapped__)
    (tmp_path / "engine").mkdir()
    assert [prepare_weights("a"), prepare_weights("a")] == [False, True]
    (tmp_path / "engine" / "int8.py").write_bytes(b"#")
    assert not prepare_weights("a")


def test_the_least_recently_used_preparation_is_evicted():
    directory, paths = get_cache_directory(), []
    for timestamp, weights in enumerate("abcd"):
        prepare_weights(weights)
        (path,) = set(directory.iterdir()).difference(paths)
        os.utime(path, (timestamp, timestamp))
        paths.append(path)
    (other_path := directory / "outputs.sqlite").touch()
    os.utime(other_path, (0, 0))
    assert [prepare_weights("a"), prepare_weights("e")] == [True, False]
    assert [path.exists() for path in (*paths, other_path)] == [True, False, True, True, True]


@pytest.mark.parametrize(
    ("features", "expected"), [(("avx2",), "float32"), (("avx2", "avx_vnni"), "int8")]
)
def test_auto_selects_int8_only_where_the_model_was_verified(monkeypatch, features, expected):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: dict.fromkeys(features, True))
    model = loader.load_model(ModelOptions(SMALL_MODEL, device="cpu"))
    assert model.fingerprint.precision == expected
