"""Suites and probes, with fake models whose behavior is known."""

import hashlib
import json
from dataclasses import replace

import numpy as np
import pytest
from playwright.sync_api import sync_playwright
from sklearn.metrics import balanced_accuracy_score

import firstread as fr
from firstread.evaluation.intervals import summarize_estimates
from firstread.evaluation.suite import (
    Suite,
    average_families,
    load_sample,
    probe_irrelevant_option,
    probe_option_order,
    run_suite,
    score_family,
    write_suite_report,
)
from firstread.formats.labels import write_examples
from tests.support import CHROMIUM_PATH, SIMULATED_FINGERPRINT
from tests.training.toy import QUESTIONS, generate_toy_examples, save_tiny_base


def create_color_examples(count, family="colours"):
    questions = {"colour": QUESTIONS["colour"]}
    return [replace(e, questions=questions, family=family) for e in generate_toy_examples(count)]


def create_fake_model(score):
    """`score` gives a logit from the state, an option's name and index, and the option count."""

    def predict_logits(examples):
        return [
            {
                name: np.array(
                    [score(e.state, o, i, len(q.options)) for i, o in enumerate(q.options)], float
                )
                for name, q in e.questions.items()
            }
            for e in examples
        ]

    return predict_logits


predict_by_name = create_fake_model(
    lambda state, option, *_: 3 * state.endswith(option) - len(option) / 10
)


def test_families_are_averaged_and_never_pooled():
    rng = np.random.default_rng(0)
    large, small = create_color_examples(300, "large"), create_color_examples(30, "small")
    predictions = [{"colour": rng.normal(size=3)} for _ in large]
    poor, perfect = score_family(large, predictions), score_family(small, predict_by_name(small))
    expected = balanced_accuracy_score(
        [example.get_label_index("colour") for example in large],
        [g["colour"].argmax() for g in predictions],
    )
    macro = summarize_estimates(average_families([poor, perfect]))
    assert macro["balanced_accuracy"] == pytest.approx((expected + 1) / 2)
    assert macro["ece"] == pytest.approx((poor["ece"].value + perfect["ece"].value) / 2)
    resamples = average_families([poor, perfect])["balanced_accuracy"].samples[1:]
    low, high = np.percentile(resamples, [2.5, 97.5])
    assert high - low == pytest.approx(1.96 * (2 / 9 / 300) ** 0.5, rel=0.2)
    # No resample changes the small family, whose 30 correct answers must still widen the interval.
    assert macro["intervals"]["balanced_accuracy"][0] < low - 0.02


def test_questions_with_ids_of_their_own_are_scored_together():
    examples = [
        replace(e, questions={e.id: QUESTIONS["colour"]}, labels={e.id: e.labels["colour"]})
        for e in create_color_examples(20)
    ]
    assert score_family(examples, predict_by_name(examples))["balanced_accuracy"].value == 1


def test_a_case_without_an_answer_counts_as_wrong():
    examples = create_color_examples(20)
    assert (
        score_family(examples, [None] * 5 + predict_by_name(examples)[5:])["accuracy"].value == 0.75
    )


def test_the_order_probe_finds_a_model_that_prefers_a_position():
    examples, predict_by_position = (
        create_color_examples(60),
        create_fake_model(lambda _, __, position, ___: -5.0 * position),
    )
    fair, biased = (
        probe_option_order(examples, predict(examples), predict)
        for predict in (predict_by_name, predict_by_position)
    )
    assert (fair["answers_changed"].value, fair["probability_moved"].value) == (0, 0)
    assert fair["answers_changed"].compute_interval() == pytest.approx([0, 1 - 0.025 ** (1 / 60)])
    assert min(biased["answers_changed"].value, biased["probability_moved"].value) > 0.45


def test_the_irrelevant_option_probe_measures_the_shift_in_odds():
    examples = create_color_examples(20)
    listwise = create_fake_model(lambda state, option, _, count: count * state.endswith(option))
    independent, shifted = (
        probe_irrelevant_option(examples, predict(examples), predict)
        for predict in (predict_by_name, listwise)
    )
    assert independent["log_odds_shift"].value == pytest.approx(0)
    assert shifted["log_odds_shift"].value == pytest.approx(1)
    assert shifted["probability_taken"].value == pytest.approx(1 / (np.e**4 + 3))


def test_the_generated_families_match_their_checksums(tmp_path):
    suite = Suite.from_name_or_path("general")
    for part in ("development", "test"):
        row_counts = load_sample(suite, part, tmp_path, ["hard"]).row_counts
        assert row_counts
        assert row_counts == {name: getattr(suite.families[name], part).rows for name in row_counts}


@pytest.fixture(scope="module")
def base_model(tmp_path_factory):
    return save_tiny_base(tmp_path_factory.mktemp("base"))


@pytest.fixture
def suite(tmp_path):
    write_examples(tmp_path / "mixed.jsonl", generate_toy_examples(12))
    rows = [
        {"id": e.id, "state": e.state, "label": e.state.split()[-1]}
        for e in create_color_examples(12)
    ]
    rows[0]["state"] = "too long " * 500
    (tmp_path / "table.jsonl").write_text("\n".join(map(json.dumps, rows)))

    def freeze_part(file):
        return {"file": file, "sha256": hashlib.sha256((tmp_path / file).read_bytes()).hexdigest()}

    reworded = fr.Choice(instructions="Tint?", criteria=dict.fromkeys("rgb"))
    table = {"question": QUESTIONS["colour"].model_dump(), "reworded": reworded.model_dump()}
    families = {
        "<b>mixed": {"development": freeze_part("mixed.jsonl"), "test": freeze_part("mixed.jsonl")},
        "table": table | {"section": "other", "test": freeze_part("table.jsonl")},
    }
    (tmp_path / "suite.yaml").write_text(json.dumps({"families": families}))
    return tmp_path / "suite.yaml"


def test_only_a_test_part_is_recorded_and_each_time(run, base_model, suite, tmp_path, monkeypatch):
    read_log_path = tmp_path / "reads.jsonl"
    monkeypatch.setenv("FIRSTREAD_LEDGER", str(read_log_path))
    command = (
        "eval",
        ".",
        "--suite",
        suite,
        "--model",
        base_model,
        "--dtype",
        "float32",
        "-o",
        "out",
    )
    assert run(*command).code == 0
    assert not read_log_path.exists()
    run(*command, "--part", "test", "--family", "other", "--rows", 5)
    probes = ("--probe", "order", "--probe", "irrelevant", "--probe", "rewording")
    result = run(*command, "--part", "test", *probes, "--model", f"{base_model}/")
    assert "in table, 1 prediction failed" in result.err
    reads = [json.loads(line)["families"] for line in read_log_path.read_text().splitlines()]
    assert [read["table"]["rows"] for read in reads] == [5, 12, 12]

    metrics = json.loads((tmp_path / "out" / "metrics.json").read_text())
    first = metrics["models"][0]
    assert first["earlier_reads"] == {"<b>mixed": 0, "table": 1}
    assert set(first["probes"]["order"]) == {"<b>mixed", "table"}
    assert first["reworded"]["families"]["table"] != first["families"]["table"]
    difference = metrics["differences"][0]["macro"]
    assert (
        difference["intervals"]["ece"][0]
        < difference["ece"]
        == 0
        < difference["intervals"]["ece"][1]
    )
    assert "&lt;b&gt;mixed" in (tmp_path / "out" / "report.html").read_text()


@pytest.mark.skipif(not CHROMIUM_PATH, reason="needs chromium on the PATH")
def test_the_suite_report_is_accessible(suite, tmp_path, check_accessibility):
    sample = load_sample(Suite.from_name_or_path(str(suite)), "development", tmp_path, (), None)
    predict_by_index = create_fake_model(lambda _, __, index, ___: -index)
    results = [
        run_suite(sample, replace(SIMULATED_FINGERPRINT, name=name), predict, ["order"])
        for name, predict in (("by-name", predict_by_name), ("by-index", predict_by_index))
    ]
    write_suite_report(tmp_path, sample, results)
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=CHROMIUM_PATH).new_page()
        page.goto((tmp_path / "report.html").as_uri())
        assert "by-index minus by-name" in page.locator("h2").all_inner_texts()
        for width, scheme in ((1200, "light"), (380, "dark")):
            page.set_viewport_size({"width": width, "height": 800})
            page.emulate_media(color_scheme=scheme)
            assert page.evaluate("document.documentElement.scrollWidth") <= width
            check_accessibility(page)


def test_changed_or_unfrozen_data_is_rejected(run, base_model, suite, tmp_path):
    command = ("eval", ".", "--suite", suite, "--model", base_model, "-o", "out")
    assert "has no 'table'" in run(*command, "--family", "table").err
    write_examples(tmp_path / "mixed.jsonl", generate_toy_examples(13))
    assert "has changed since it was frozen" in run(*command).err
    suite.write_text("families: {a: {development: {file: mixed.jsonl}}}")
    assert hashlib.sha256((tmp_path / "mixed.jsonl").read_bytes()).hexdigest() in run(*command).err
    assert run(*command, "--task", "cxr").code == 2
