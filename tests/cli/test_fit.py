import json
from random import Random

import pytest
from scipy.special import expit, logit

import firstread as fr
from firstread.models.loader import load_model
from firstread.schema.errors import ModelError
from firstread.schema.options import ModelOptions
from firstread.storage import files
from firstread.tasks import load_task
from firstread.training.fitters import ReportFitter
from firstread.training.fitting import label_with_teacher
from tests.support import SMALL_MODEL, read_csv, write_csv

TASK = """questions:
  stone: {type: noul, instructions: "Is there a kidney stone?"}
  side: {type: choice, instructions: "Which kidney is swollen?", criteria: {left: , right: }}
  grade: {type: score, instructions: "How fatty is the liver?", criteria: [mild, severe]}
"""
SPECIALIST_OPTIONS = ("--task", "cxr", "--base", "chest-en", "-o", "model")


def write_abdomen_table(path, count, seed):
    rng, rows = Random(seed), [("report", "stone", "side", "grade")]
    for number in range(count):
        stone, side = rng.random() < 0.4, rng.choice(["left", "right"])
        grade = rng.choice(["mild", "severe"])
        report = (
            f"{'A' if stone else 'No'} kidney stone is seen. The {side} kidney is swollen."
            f" The liver shows {grade} fatty change. The spleen measures {80 + number} mm."
        )
        rows.append((report, int(stone), side, grade if number % 5 else ""))
    return write_csv(path, rows)


def test_a_fitted_model_works_in_every_command_and_survives_an_interrupted_fit(
    run, tmp_path, monkeypatch, limit_epochs, shallow_encoder
):
    limit_epochs(5)
    (tmp_path / "task.yaml").write_text(TASK)
    write_abdomen_table(tmp_path / "train.csv", 48, seed=0)
    expected_rows = read_csv(write_abdomen_table(tmp_path / "test.csv", 20, seed=1))
    options = ("--task", "task.yaml", "--base", shallow_encoder, "-o", "model")
    result = run("fit", "train.csv", *options, "--max-error", 0.2)
    assert result.code == 0
    assert "Fitted, held out" in result.out
    assert "frequent" in result.out

    model = ("--task", "task.yaml", "--model", "model")
    assert "not locally calibrated" not in run("label", "test.csv", *model, "-o", "out.csv").err
    for row, expected in zip(read_csv(tmp_path / "out.csv"), expected_rows, strict=True):
        assert (row["stone"], row["side"]) == (expected["stone"], expected["side"])
        assert "kidney stone" in row["stone.evidence"]
    assert "used for fitting" in run("eval", "train.csv", *model, "-o", "r").err
    assert (
        json.loads((tmp_path / "r/metrics.json").read_text())["models"][0]["macro"]["auroc"] > 0.99
    )
    assert run("calibrate", "test.csv", *model, "-o", "c.json").code == 0
    assert fr.load("model").ask("Le genou est normal.", "task.yaml").review == [
        "stone",
        "side",
        "grade",
    ]
    assert not any(b"kidney is swollen." in file.read_bytes() for file in tmp_path.glob("model/*"))

    before = fr.load("model").ask(expected_rows[0]["report"], "task.yaml")

    def raise_interrupt(path, text, is_tracked=True):
        raise KeyboardInterrupt

    monkeypatch.setattr(files, "write_text", raise_interrupt)
    limit_epochs(1)
    assert run("fit", "test.csv", *options).code != 0
    assert fr.load("model").ask(expected_rows[0]["report"], "task.yaml") == before

    for file in tmp_path.glob("model/weights-*"):
        file.write_bytes(file.read_bytes()[:-1] + b"x")
    with pytest.raises(ModelError, match="damaged"):
        fr.load("model")


def test_a_fit_starts_from_the_shipped_specialist_and_keeps_its_other_questions(run, tmp_path):
    rows = [
        (f"{'No' if n % 2 else 'Small'} effusion. Rib {n} is intact.", 1 - n % 2) for n in range(24)
    ]
    write_csv(tmp_path / "train.csv", [("report", "pleural_effusion"), *rows])
    assert "Before: chest-en" in run("fit", "train.csv", *SPECIALIST_OPTIONS).out
    result = fr.load("model").ask("Cardiomegaly. No effusion.", "cxr")
    assert (result.decisions["cardiomegaly"], result.decisions["pleural_effusion"]) == (1, 0)
    assert "cardiomegaly" in result.review


def test_fit_keeps_the_shipped_decisions_without_training(run, tmp_path, monkeypatch):
    rows = [
        (f"{'No' if n % 2 else 'Small'} effusion. Rib {n} is intact.", 1 - n % 2, 0)
        for n in range(60)
    ]
    write_csv(tmp_path / "train.csv", [("report", "pleural_effusion", "pneumothorax"), *rows])
    monkeypatch.delattr(ReportFitter, "fit_network")
    result = run("fit", "train.csv", *SPECIALIST_OPTIONS, "--max-error", 0.2)
    assert "for 2 of 2 questions: pleural_effusion, pneumothorax" in result.out
    assert "Fine-tuned weights are used for: no question" in result.out
    assert "Certified at 95% confidence: the error" in result.out
    assert "Estimated, not certified: at most 4% of positives" in result.out

    shipped, fitted = fr.load("chest-en"), fr.load("model")
    # Cached outputs must not be shared, because the two have different scopes.
    assert shipped.model.fingerprint.weights != fitted.model.fingerprint.weights
    for report in ("Possible trace effusion.", "Small pneumothorax. No effusion.", rows[1][0]):
        assert fitted.ask(report, "cxr").decisions == shipped.ask(report, "cxr").decisions
    # No label shows a pneumothorax, so only its "yes" goes to review.
    assert "pneumothorax" not in fitted.ask(rows[1][0], "cxr").review
    assert "pneumothorax" in fitted.ask(f"{rows[1][0]} Small pneumothorax.", "cxr").review


def test_fit_uses_tuned_weights_only_for_the_improved_question(run, tmp_path, limit_epochs):
    """The labels count a term as an effusion that the shipped specialist was not trained on."""
    limit_epochs(5)
    rng = Random(0)

    def create_report(number, has_effusion, has_cardiomegaly):
        return (
            f"{'Zorbex' if has_effusion else 'Nothing new'} at level {number}."
            f" {'Cardiomegaly' if has_cardiomegaly else 'Normal heart size'}."
        )

    labels = [(n % 2, rng.randrange(2)) for n in range(36)]
    rows = [(create_report(number, *values), *values) for number, values in enumerate(labels)]
    # A threshold must not suffice: these negatives outscore the unknown term.
    rows += [(f"No effusion at level {n}. Pleural thickening.", 0, 0) for n in range(12)]
    write_csv(tmp_path / "train.csv", [("report", "pleural_effusion", "cardiomegaly"), *rows])
    result = run("fit", "train.csv", *SPECIALIST_OPTIONS)
    assert "Fine-tuned weights are used for: pleural_effusion." in result.out

    report, task = create_report(50, True, True), fr.load_task("cxr")
    shipped, fitted = fr.load("chest-en"), fr.load("model")
    assert shipped.ask(report, task).decisions["pleural_effusion"] == 0
    assert fitted.ask(report, task).decisions["pleural_effusion"] == 1
    before, after = (
        labeller.model.predict_states([report], task.questions)[0] for labeller in (shipped, fitted)
    )
    changed = [
        name
        for name, output in before.by_question.items()
        if output.logits.tolist() != after.by_question[name].logits.tolist()
    ]
    assert changed == ["pleural_effusion"]


def test_a_teacher_needs_no_labels(run, tmp_path, shallow_encoder):
    (tmp_path / "task.yaml").write_text("\n".join(TASK.splitlines()[:2]))
    reports = [
        row["report"] for row in read_csv(write_abdomen_table(tmp_path / "all.csv", 40, seed=0))
    ]
    write_csv(tmp_path / "unlabelled.csv", [("report",), *zip(reports)])
    options = ("--task", "task.yaml", "--teacher", SMALL_MODEL, "--base", shallow_encoder)
    assert run("fit", "unlabelled.csv", *options, "-o", "m").code == 0
    assert "model-labelled" in (tmp_path / "m" / "README.md").read_text()
    teacher, student = fr.load(SMALL_MODEL, by_sentence=True), fr.load("m")
    for report in reports[:8]:
        teacher_result, student_result = (
            model.ask(report, "task.yaml") for model in (teacher, student)
        )
        sharpened = expit(4 * logit(teacher_result.answers["stone"].noul))
        assert student_result.answers["stone"].noul == pytest.approx(sharpened, abs=0.15)
        assert student_result.review == ["stone"]


def test_teacher_labels_are_paired_with_normalized_text():
    reports = [f"Small pleural effusion of {size} mm." for size in range(10, 30)]
    texts = ["See attached", *(f"<p><s>Pneumothorax.</s> {report}</p>" for report in reports)]
    teacher, task = load_model(ModelOptions("chest-en")), load_task("cxr")
    data = label_with_teacher(teacher, task, texts, lambda *_: None)
    assert data.items == reports
    assert data.targets["pleural_effusion"].argmax(axis=1).tolist() == [1] * len(reports)


def test_a_question_with_one_label_value_is_refused(run, tmp_path):
    (tmp_path / "task.yaml").write_text(TASK)
    write_csv(tmp_path / "in.csv", [("report", "stone"), *((f"Text {n}", 0) for n in range(30))])
    assert "two answers: stone, side" in run("fit", "in.csv", "--task", "task.yaml", "-o", "m").err


def test_the_same_seed_reproduces_the_same_weights(run, tmp_path, monkeypatch):
    monkeypatch.setattr("firstread.training.shipped._VOCABULARY_TEXT_COUNT", 1000)
    monkeypatch.setattr("firstread.training.shipped._BATCH_SIZE", 4)
    for name in ("a", "b"):
        assert run("curate", "specialist", "chest-en", "--steps", 3, "-o", name).code == 0
    assert (tmp_path / "a/specialist.json").read_bytes() == (
        tmp_path / "b/specialist.json"
    ).read_bytes()
