"""Real models, through the commands."""

import json
import re
from random import Random

import pandas as pd
import pytest

import firstread as fr
from firstread.models.by_sentence import BySentenceModel
from firstread.models.encoder import DEFAULT_ENCODER
from tests.support import EXAMPLE_REPORTS, ROOT, read_csv, save_first_layers, write_csv

SPAN_MODEL = "distilbert/distilbert-base-cased-distilled-squad"
FILLER = "The heart is normal in size. There is no pleural effusion. The airways are patent. " * 12
REPORT = (
    "COMPARISON: Chest CT of March 14, 2023 and 2 June 2021.\r\n"
    f"FINDINGS: A 24 mm thyroid nodule is again seen. {FILLER}"
    "The right upper lobe nodule (image 143) measures 0.9 x 0.7 cm, previously 12 mm.\r\n"
    "IMPRESSION: Recommend low-dose chest CT in 3-6 months.\r\nSigned on May 20, 2024."
)
VALUES = {
    "largest_nodule_mm": 9,
    "prior_study_date": "2023-03-14",
    "follow_up_months": 3,
    "follow_up_exam": "low-dose chest CT",
}


@pytest.fixture(scope="module", params=["mentions", "follow-up-en-es"])
def shipped_labeller(request):
    return fr.load(request.param)


def test_a_whole_report_through_the_command_and_a_frame(run, tmp_path, shipped_labeller):
    write_csv(tmp_path / "in.csv", [("id", "report"), ("a", REPORT), ("b", FILLER), ("c", "")])
    assert run("label", "in.csv", "--task", "follow-up", "-o", "out.jsonl").code == 3
    rows = [json.loads(line) for line in (tmp_path / "out.jsonl").read_text().splitlines()]
    assert {name: rows[0][name] for name in VALUES} == VALUES
    start, end = rows[0]["largest_nodule_mm.start"], rows[0]["largest_nodule_mm.end"]
    assert REPORT[start:end] == "0.9 x 0.7 cm"
    assert [rows[1][name] for name in VALUES] == [None] * 4
    assert (rows[1]["follow_up_exam.p_absent"] > 0.9, rows[1]["review"]) == (True, "")
    assert rows[2]["follow_up_exam.p_absent"] is None
    with pytest.warns(UserWarning, match="calibrated"):
        frame = fr.label(pd.DataFrame({"report": [REPORT]}), "follow-up", model=shipped_labeller)
    assert frame.iloc[0][list(VALUES)].to_dict() == VALUES


@pytest.mark.parametrize("heading", ["ADDENDUM", "IMPRESSION"])
def test_a_distant_retraction_cancels_a_recommendation(shipped_labeller, heading):
    text = f"Recommend chest CT in 6 months. {FILLER}\n{heading}: The follow-up CT is cancelled."
    decisions = shipped_labeller.ask(text, "follow-up").decisions
    assert (decisions["follow_up_months"], decisions["follow_up_exam"]) == (None, None)


def test_stating_the_order_of_dates_keeps_the_model(shipped_labeller):
    task, text = (
        fr.load_task("follow-up"),
        "Compared with the CT of 03/04/2024, there is no change.",
    )
    assert shipped_labeller.ask(text, task).review == ["prior_study_date"]
    question = task.questions["prior_study_date"].model_copy(update={"order": "day-first"})
    result = shipped_labeller.ask(text, {"prior": question})
    assert (result.decisions, result.review) == ({"prior": "2024-04-03"}, [])


def test_a_report_title_is_not_a_recommendation(shipped_labeller):
    results = shipped_labeller.ask_many(
        [row["report"] for row in read_csv(EXAMPLE_REPORTS)], "follow-up"
    )
    exams = [result.decisions["follow_up_exam"] for result in results]
    assert exams == [None, "Low-dose CT", "chest radiograph", None, None, "Echocardiography"]


def test_another_language_goes_to_review(shipped_labeller):
    result = shipped_labeller.ask(
        "Rundherd im rechten Oberlappen, unverändert. Kontrolle empfohlen.", "follow-up"
    )
    assert result.review == list(VALUES)


def test_the_documented_rule_finds_a_nodule_without_follow_up(run):
    task = ROOT / "examples" / "missed-follow-up.yaml"
    texts = [
        "An 8 mm lung nodule.",
        "A 4 mm lung nodule.",
        "An 8 mm lung nodule. Recommend PET/CT.",
    ]
    results = [json.loads(run("ask", text, "--task", task, "--json").out) for text in texts]
    assert [result["decisions"]["missed_follow_up"] for result in results] == [1, 0, 0]
    assert results[0]["answers"]["follow_up_exam"]["value"] is None
    assert "8 mm" in run("ask", texts[0], "--task", task).out


def test_the_default_model_on_the_fictional_cases(run, tmp_path):
    cases = ROOT / "examples" / "follow_up_cases.jsonl"
    assert run("eval", cases, "--task", "follow-up", "--show-errors", 3, "-o", "report").code == 0
    (entry,) = json.loads((tmp_path / "report" / "metrics.json").read_text())["models"]
    assert entry["macro"]["accuracy"] >= 0.9
    assert entry["macro"]["span_f1"] > 0.8
    assert "Extracted values" in (tmp_path / "report" / "report.html").read_text()


def test_calibrate_counts_missed_values_and_not_wrong_ones(run, tmp_path):
    rows = [f"A {size} mm lung nodule.,{size}" for size in range(4, 24)]
    rows += ["A 30 mm lung nodule.,31", "The lungs are clear.,5", "No nodule.,absent"]
    rows += [f"The heart is normal on view {index}.,absent" for index in range(19)]
    (tmp_path / "cases.csv").write_text("\n".join(["report,largest_nodule_mm", *rows]))
    result = run(
        "calibrate", "cases.csv", "--task", "follow-up", "--max-error", 0.4, "-o", "c.json"
    )
    assert re.search(r"2 of 42 +1 of 22 +19\.8%", result.out), result.out
    assert "of positives" not in result.out


def test_a_span_model_scores_all_of_a_long_text():
    questions = {
        "who": fr.Text(instructions="Who collected the parcel?"),
        "weight": fr.Number(instructions="How heavy was the parcel?", unit="g"),
    }
    text = f"{FILLER * 3}The van holds 900 kg. The parcel weighed 2.5 kg. A courier collected it."
    result = fr.load(SPAN_MODEL).ask(text, questions)
    assert result.decisions == {"who": "A courier", "weight": 2500}
    assert result.review == ["who", "weight"]


def test_a_general_model_answers_every_type_together(float32_labeller):
    questions = {
        "clear": fr.Noul(instructions="Are the lungs clear?"),
        "exam": fr.Text(instructions="Which examination is recommended?"),
        "size": fr.Number(instructions="How large is the nodule?", unit="cm"),
    }
    text = "A 7 mm nodule. A chest CT is recommended."
    result = float32_labeller.ask(text, questions)
    assert result.answers["clear"].noul == pytest.approx(
        float32_labeller.ask(text, {"clear": questions["clear"]}).answers["clear"].noul, abs=1e-4
    )
    assert "chest CT" in result.decisions["exam"]
    assert result.decisions["size"] in (0.7, None)
    assert 0 < result.answers["size"].p_absent < 1


def test_by_sentence_extracts_values_from_the_whole_text(float32_labeller):
    text, questions = (
        f"A 7 mm nodule. {FILLER}",
        {"size": fr.Number(instructions="Size?", unit="mm")},
    )
    answers = [
        model.ask(text, questions).answers
        for model in (float32_labeller, fr.Labeller(BySentenceModel(float32_labeller.model)))
    ]
    assert answers[0]["size"].p_absent == pytest.approx(answers[1]["size"].p_absent, abs=1e-4)


def test_fit_learns_new_fields_from_values_alone(run, tmp_path, monkeypatch, limit_epochs):
    limit_epochs(6)
    monkeypatch.setattr("firstread.training.fitting._FOLD_COUNT", 2)
    (encoder := tmp_path / "encoder").mkdir()
    save_first_layers(DEFAULT_ENCODER, 3, encoder)

    def generate_rows(seed, count):
        random = Random(seed)
        yield "id", "text", "weight", "sender", "fragile"
        for index in range(count):
            (weight, limit), fragile = random.sample(range(2, 90), 2), random.random() < 0.5
            sender, other = random.sample(["the bakery", "a school", "the library", "a farm"], 2)
            parts = [
                f"The van can carry {limit} kg.",
                f"It goes to {other}.",
                f"It came from {sender}.",
            ]
            parts += [f"The parcel weighs {weight} kg."] * bool(index % 4) + [
                "It is fragile."
            ] * fragile
            text = " ".join(random.sample(parts, len(parts)))
            yield index, text, weight * 1000 if index % 4 else "", sender, int(fragile)

    (tmp_path / "task.yaml").write_text(
        "questions:\n"
        "  weight: {type: number, instructions: The parcel's weight, unit: g}\n"
        "  sender: {type: text, instructions: The sender}\n"
        "  fragile: {type: noul, instructions: Is it fragile}\n"
    )
    write_csv(tmp_path / "train.csv", generate_rows(0, 40))
    write_csv(tmp_path / "test.csv", generate_rows(1, 30))
    options = ("--task", "task.yaml", "--base", encoder)
    assert run("fit", "train.csv", *options, "-o", "model").code == 0
    assert run("eval", "test.csv", "--task", "task.yaml", "--model", "model", "-o", "out").code == 0
    (entry,) = json.loads((tmp_path / "out" / "metrics.json").read_text())["models"]
    assert min(question["accuracy"] for question in entry["questions"].values()) >= 0.9


def test_the_benchmark_scores_all_three_methods(run, tmp_path, shallow_model):
    report = read_csv(EXAMPLE_REPORTS)[0]["report"][:60] + ". A 7 mm lung nodule."
    write_csv(tmp_path / "in.csv", [("id", "text", "largest_nodule_mm"), (1, report, 7)])
    options = ("--task", "follow-up", "--suite", "extraction", "--model", shallow_model)
    result = run("bench", "in.csv", *options, "--dtype", "float32")
    assert result.code == 0
    assert result.out.count("of 1") == 3
    assert "1 of 1" in result.out
