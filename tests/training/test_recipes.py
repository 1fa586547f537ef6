"""Recipe datasets, their augmentation and schedule, and temperature fitting."""

from collections import Counter
from random import Random

import numpy as np
import pytest

from firstread.evaluation.suite import Suite, load_sample
from firstread.schema.errors import InputError
from firstread.schema.states import content_to_text
from firstread.training.recipe import load_datasets, load_recipe, schedule_examples
from firstread.training.trainer import fit_temperature, fit_temperatures
from tests.support import ROOT
from tests.training.toy import QUESTIONS, write_recipe


def load_sources(directory, *sources, without=()):
    recipe = load_recipe(
        write_recipe(directory, "unused", 120, data=list(sources)), without=without
    )
    return recipe, load_datasets(recipe, directory, None)


def test_labels_follow_their_options_through_augmentation(tmp_path):
    wordings = {"instructions": ["Tint?"], "criteria": [dict.fromkeys(["RED", "GREEN", "BLUE"])]}
    question = {"type": "noul", "instructions": "Large?"}
    derived = {"of": "size", "question": question, "answers": {0: "no", 2: "yes"}}
    source = {
        "examples": "toy.jsonl",
        "wordings": {"colour": wordings},
        "derived": {"big": derived},
    }
    _, (dataset,) = load_sources(tmp_path, source)
    augmented = [dataset.augment_example(e, Random(i)) for i, e in enumerate(dataset.training)]
    for example in augmented:
        answer = example.questions["colour"].options[example.get_label_index("colour")]
        assert example.state.endswith(answer.lower())
        assert example.questions["size"] == QUESTIONS["size"]
        assert ("big" in example.questions) == ("medium" not in example.state)
        assert "big" not in example.questions or example.get_label_index("big") == (
            "large" in example.state
        )
    assert len({example.questions["colour"].options for example in augmented}) == 12
    assert len({example.questions["colour"].instructions for example in augmented}) == 2


def test_each_option_samples_its_own_synonym(tmp_path):
    synonyms = {
        name: [f"{name} {index}" for index in range(3)] for name in ("red", "green", "blue")
    }
    source = {"examples": "toy.jsonl", "wordings": {"colour": {"synonyms": synonyms}}}
    _, (dataset,) = load_sources(tmp_path, source)
    augmented = [dataset.augment_example(e, Random(i)) for i, e in enumerate(dataset.training)]
    for example in augmented:
        name, meaning = list(example.questions["colour"].criteria.items())[
            example.get_label_index("colour")
        ]
        assert example.state.endswith((meaning or name).split()[0])
    assert len({frozenset(example.questions["colour"].options) for example in augmented}) > 20
    synonyms["red"].append("blue 0")
    with pytest.raises(InputError, match="synonym of two options"):
        load_sources(tmp_path, source)


def test_rows_are_balanced_repeated_and_disjoint_from_the_held_out(tmp_path):
    source = {"examples": "toy.jsonl", "rows": 40, "balance": True, "repeat": 2}
    recipe, datasets = load_sources(tmp_path, source | {"hold_out_first": 10})
    scheduled = [example for _, example in schedule_examples(datasets, recipe)]
    assert Counter(example.get_label_index("red") for example in scheduled) == {0: 40, 1: 40}
    assert set(Counter(example.id for example in scheduled).values()) == {2}
    assert {str(n) for n in range(10)} <= {example.id for example in datasets[0].held_out}
    assert not {e.state for e in scheduled} & {e.state for e in datasets[0].held_out}


def test_dropping_a_source_does_not_change_the_others(tmp_path):
    sources = (
        {"examples": "toy.jsonl", "repeat": 0.5},
        {"generate": "none_of_the_above", "rows": 36},
    )
    runs = [
        load_sources(tmp_path, *sources, without=names) for names in ([], ["none_of_the_above"])
    ]
    both, alone = ([e for _, e in schedule_examples(datasets, recipe)] for recipe, datasets in runs)
    assert [example for example in both if example.family == "toy"] == alone != both
    pairs = runs[0][1][1]
    assert not {e.group for e in pairs.training} & {e.group for e in pairs.held_out}


def test_the_temperature_corrects_overconfidence_and_is_regularized():
    random = np.random.default_rng(0)
    logits = random.normal(size=(800, 3)) * 1.5
    labels = np.eye(3)[(logits + random.gumbel(size=logits.shape)).argmax(axis=1)]
    assert fit_temperature(list(zip(3 * logits, labels, strict=True))) == pytest.approx(3, rel=0.1)
    assert fit_temperature([(np.array([0.0, 1.0]), (0, 1))] * 3) > 0.7
    shapes = {name: list(zip(k * logits, labels, strict=True)) for name, k in (("a", 3), ("b", 1))}
    overall, temperatures = fit_temperatures(shapes | {"rare": shapes["a"][:20]})
    assert temperatures == pytest.approx({"a": 3, "b": 1}, rel=0.1)
    assert 1.5 < overall < 3


def test_the_general_recipe_is_disjoint_from_its_suite(data_directory):
    recipe, suite = (
        load_recipe(ROOT / "recipes" / "general.yaml"),
        Suite.from_name_or_path("general"),
    )
    datasets = load_datasets(recipe, ROOT, data_directory / "general")
    trained = {
        content_to_text(example.state) for dataset in datasets for example in dataset.training
    }
    for part in ("development", "test"):
        for name, examples in load_sample(suite, part, data_directory / "general").examples.items():
            assert not trained & {content_to_text(example.state) for example in examples}, name
    words = recipe.model_dump_json()
    for family in suite.families.values():
        assert not family.reworded or family.reworded.instructions not in words
