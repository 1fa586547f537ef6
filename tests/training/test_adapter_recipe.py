"""The data of `recipes/adapter.yaml`, and the script that scores its held-out pairs."""

import runpy

import numpy as np

from corpus.adapter_data import write_data
from firstread.formats.labels import read_examples
from firstread.schema.questions import Noul
from firstread.synthetic.examples import build_example
from firstread.training.recipe import load_datasets, load_recipe, schedule_examples
from tests.support import ROOT


def test_both_runs_have_equal_steps_and_exclude_the_held_out_scenarios(tmp_path):
    write_data(tmp_path)
    held_out = list(read_examples(tmp_path / "held_out.jsonl"))
    held_out_questions = {q.instructions for e in held_out for q in e.questions.values()}
    assert len(held_out) == 160
    for overrides, without in (((), ()), (["epochs=1.815"], ["pairs"])):
        recipe = load_recipe(ROOT / "recipes" / "adapter.yaml", overrides, without)
        schedule = schedule_examples(load_datasets(recipe, ROOT, tmp_path), recipe)
        assert len(schedule) == 521
        trained = {q.instructions for _, e in schedule for q in e.questions.values()}
        assert not trained & held_out_questions


def test_pair_metrics_separate_the_threshold_from_the_ranking():
    score_pairs = runpy.run_path(str(ROOT / "scripts" / "score_pairs.py"))["score_pairs"]
    log_odds_by_pair = {"right": (-1, 1), "biased": (1, 2), "tied": (1, 1), "reversed": (1, -1)}
    examples, logits = [], []
    for group, log_odds in log_odds_by_pair.items():
        for label in (1, 0):
            labeled = {"q": (Noul(instructions="Is it approved?"), label)}
            examples.append(build_example(f"{group}{label}", "text", labeled, "pairs", group))
            logits.append({"q": np.array([0.0, log_odds[label]])})
    values = {name: estimate.value for name, estimate in score_pairs(examples, logits).items()}
    assert values == {"q: accuracy": 0.5, "q: both right": 0.25, "q: ranked right": 0.5}
