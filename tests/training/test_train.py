"""`firstread train`, from recipes to models that the other commands use."""

import json
import subprocess
import sys

import pytest
import torch
from safetensors.torch import load_file

import firstread as fr
from firstread.formats.labels import write_examples
from firstread.schema.cases import Example
from firstread.training.loop import Optimizer
from tests.support import read_csv, write_csv
from tests.training.toy import QUESTIONS, SIZES, generate_toy_examples, write_recipe

FLOAT32_CPU = ("--dtype", "float32", "--device", "cpu")


def load_weights(directory):
    (file,) = directory.glob("weights-*.safetensors")
    return load_file(file)


def read_record(directory):
    return json.loads((directory / "training.json").read_text())


def compute_accuracy(directory):
    examples = generate_toy_examples(30, seed=1)
    outputs = fr.load(directory, dtype="float32").model.predict_states(
        [e.state for e in examples], QUESTIONS
    )
    pairs = zip(examples, outputs, strict=True)
    hits = [
        r.by_question[n].logits.argmax() == e.get_label_index(n)
        for e, r in pairs
        for n in QUESTIONS
    ]
    return sum(hits) / len(hits)


@pytest.mark.parametrize(
    "settings",
    [
        {},
        # With no prior, a random base would need far longer to match names in shuffled positions.
        {"score_head": "flat", "name_prior": False, "objective": "brier", "shuffle_options": False},
    ],
)
def test_a_pointer_learns_every_kind_of_question(run, base, tmp_path, settings):
    recipe = write_recipe(tmp_path, base, 600, batch_size=4, **settings)
    result = run("train", recipe, "-o", "model", *FLOAT32_CPU)
    assert result.code == 0, result.err
    assert compute_accuracy(tmp_path / "model") > 0.85
    assert read_record(tmp_path / "model")["held_out"]["toy"]["cases"] == 60
    assert not list((tmp_path / "model").glob("checkpoint*"))


def test_lora_on_the_readout_learns_from_a_table_and_labels_one(run, base, tmp_path):
    examples = generate_toy_examples(200)
    rows = [(e.id, e.state, e.get_label_index("red"), "") for e in examples]
    write_csv(tmp_path / "t.csv", [("id", "text", "Red", "size"), *rows, ("x", "", 1, "small")])
    task = {"questions": {n: QUESTIONS[n].model_dump() for n in ("red", "size")}}
    (tmp_path / "task.yaml").write_text(json.dumps(task))
    data = [{"table": "t.csv", "task": "task.yaml"}]
    recipe = write_recipe(tmp_path, base, kind="readout", data=data, epochs=2, batch_size=4)
    result = run("train", recipe, "-o", "model", *FLOAT32_CPU)
    assert "1 row without readable text is left out" in result.err
    run("label", "t.csv", "--task", "task.yaml", "--model", "model", "-o", "out.csv", *FLOAT32_CPU)
    labelled = zip(read_csv(tmp_path / "out.csv"), examples, strict=False)
    assert sum(row["red"] == str(example.get_label_index("red")) for row, example in labelled) > 190
    masses = [fr.load(m).ask("Box", QUESTIONS).label_mass["red"] for m in (base, "model")]
    assert masses[1] > 10 * masses[0]


@pytest.mark.parametrize("objective", ["log-loss", "brier"])
def test_soft_labels_are_learned_as_probabilities(run, base, tmp_path, objective):
    soft = Example("1", "Box", {"colour": QUESTIONS["colour"]}, {"colour": (0.6, 0.3, 0.1)})
    settings = {"objective": objective, "epochs": 80, "batch_size": 2, "learning_rate": 0.001}
    recipe = write_recipe(tmp_path, base, hold_out=0, **settings)
    write_examples(tmp_path / "toy.jsonl", [soft])
    assert "Nothing was held out" in run("train", recipe, "-o", "model", *FLOAT32_CPU).err
    answer = fr.load("model", dtype="float32").ask("Box", QUESTIONS).answers["colour"]
    assert list(answer.probabilities.values()) == pytest.approx([0.6, 0.3, 0.1], abs=0.05)


def test_an_interrupted_run_resumes_to_the_same_weights(run, base, tmp_path, monkeypatch):
    recipe = write_recipe(tmp_path, base, 40, checkpoint_seconds=0, score_head="ordinal")
    run("train", recipe, "-o", "uninterrupted", *FLOAT32_CPU)
    apply_gradients, steps = Optimizer.apply_gradients, []

    def interrupt_third_step(self):
        steps.append(self.completed_steps)
        if len(steps) == 3:
            raise KeyboardInterrupt
        return apply_gradients(self)

    monkeypatch.setattr(Optimizer, "apply_gradients", interrupt_third_step)
    assert run("train", recipe, "-o", "resumed", *FLOAT32_CPU).code != 0
    assert not (tmp_path / "resumed" / "trained.json").exists()
    assert (
        "another recipe"
        in run("train", recipe, "-o", "resumed", "--set", "seed=1", *FLOAT32_CPU).err
    )
    assert "Resuming after step 2 of 5" in run("train", recipe, "-o", "resumed", *FLOAT32_CPU).err
    assert steps == [0, 1, 2, 2, 3, 4]
    torch.testing.assert_close(
        load_weights(tmp_path / "resumed"), load_weights(tmp_path / "uninterrupted"), atol=0, rtol=0
    )

    (tmp_path / "resumed" / "checkpoint.safetensors").write_bytes(b"truncated")
    assert "is damaged" in run("train", recipe, "-o", "resumed", *FLOAT32_CPU).err
    assert run("train", recipe, "-o", "resumed", "--restart", *FLOAT32_CPU).code == 0


def test_training_continues_from_a_trained_model(run, base, tmp_path):
    recipe = write_recipe(tmp_path, base, rank=4)
    run("train", recipe, "-o", "first", *FLOAT32_CPU)
    (tmp_path / "more.yaml").write_text("start_from: first\ndata: [{examples: toy.jsonl}]")
    assert run("train", "more.yaml", "-o", "second", *FLOAT32_CPU).code == 0
    first, second = load_weights(tmp_path / "first"), load_weights(tmp_path / "second")
    max_change = max((second[name] - first[name]).abs().max() for name in first)
    assert 0 < max_change < 3 * 5e-5
    assert "cannot change" in run("train", "more.yaml", "-o", "third", "--set", "rank=8").err


def test_two_processes_give_the_weights_of_one(run, base, tmp_path):
    # The last batch holds one example, which leaves the second process without any.
    recipe = write_recipe(tmp_path, base, 21, hold_out=0.2, learning_rate=0.001)
    run("train", recipe, "-o", "one", *FLOAT32_CPU)
    launcher = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2"]
    local = ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    command = [*launcher, *local, "-m", "firstread", "train", recipe, "-o", "two", *FLOAT32_CPU]
    result = subprocess.run(command, capture_output=True, text=True, timeout=300, check=False)
    assert result.returncode == 0, result.stderr
    one, two = read_record(tmp_path / "one"), read_record(tmp_path / "two")
    assert (one["examples"], one["processes"], two["processes"]) == (17, 1, 2)
    assert two["held_out"]["toy"]["log_loss"] == pytest.approx(
        one["held_out"]["toy"]["log_loss"], 1e-3
    )
    single, distributed = (
        torch.cat([*map(torch.flatten, load_weights(tmp_path / n).values())])
        for n in ("one", "two")
    )
    assert (single - distributed).abs().mean() < 1e-6


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"max_tokens": 20}, "max_tokens is 20"),
        ({"epochs": 0.001}, "no example"),
        ({"start_from": "."}, "not a directory that"),
        ({"rank": 0}, "rank"),
        ({"lerning_rate": 1}, "lerning_rate"),
        ({"format": 2}, "format"),
        ({"data": [{"examples": "absent.jsonl"}]}, "no file"),
        ({"data": [{"examples": "toy.jsonl", "table": "toy.jsonl"}]}, "give one of"),
        ({"data": [{"examples": "toy.jsonl"}] * 2}, "two sources"),
        ({"data": [{"examples": "toy.jsonl", "hold_out_first": 99}]}, "leaves no example"),
        ({"data": [{"generate": "date_arithmetic", "rows": 8}]}, "generate"),
        ({"data": [{"examples": "toy.jsonl", "wordings": {"shape": {}}}]}, "not a question"),
        (
            {"data": [{"examples": "toy.jsonl", "wordings": {"size": {"criteria": [SIZES[1:]]}}}]},
            "needs 3 options",
        ),
    ],
)
def test_an_invalid_recipe_gets_a_one_line_error(run, base, tmp_path, settings, message):
    result = run("train", write_recipe(tmp_path, base, **settings), "-o", "model", *FLOAT32_CPU)
    assert result.code == 1
    assert message in result.err.splitlines()[-1]
    assert not (tmp_path / "model" / "trained.json").exists()


def test_a_run_that_diverges_writes_no_model(run, base, tmp_path, monkeypatch):
    monkeypatch.setattr("firstread.training.trainer.compute_loss", lambda _, x, __: x.sum() / 0)
    assert (
        "not finite" in run("train", write_recipe(tmp_path, base), "-o", "model", *FLOAT32_CPU).err
    )
    assert not list((tmp_path / "model").iterdir())


def test_the_benchmark_times_the_same_loss_both_ways(run, base, tmp_path):
    write_recipe(tmp_path, base, 4)
    result = run(
        "bench", "toy.jsonl", "--suite", "training", "--model", base, "--repeats", 1, *FLOAT32_CPU
    )
    losses = [line.split()[-1] for line in result.out.splitlines() if "x " in line]
    assert len(losses) == 2
    assert losses[0] == losses[1]
