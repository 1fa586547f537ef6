"""`fit` adapts the mention model to local definitions of findings."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from scipy.optimize import approx_fprime

import firstread as fr
from firstread.models.mention.manifest import ADAPTATION_WIDTH
from firstread.pipeline.predictor import PredictorOptions
from firstread.schema.errors import ModelError
from firstread.server.service import ModelService
from firstread.tasks import resolve_task
from firstread.training import adapting, saving
from tests.review.client import OUTPUT, ReviewClient
from tests.support import read_csv, write_csv

FINDINGS = ["atelectasis", "pleural effusion", "pneumothorax"]
FINDING_OPTIONS = [word for name in FINDINGS for word in ("--finding", name)]
# Two findings count an unrelated one, which no threshold can learn. A hedged effusion is a "no".
ATELECTASIS_LABELS = {
    "There is atelectasis.": 1,
    "There is scoliosis.": 1,
    "There is cardiomegaly.": 0,
    "No atelectasis.": 0,
    "There is a hiatal hernia.": 0,
}
EFFUSION_LABELS = {
    "There is a pleural effusion.": 1,
    "Possible pleural effusion.": 0,
    "No pleural effusion.": 0,
    "There is a rib fracture.": 1,
}
PNEUMOTHORAX_LABELS = {
    "There is a pneumothorax.": 1,
    "No pneumothorax.": 0,
    "No pneumothorax is seen.": 0,
}
LOCAL_REPORT = "There is cardiomegaly. There is scoliosis. Possible pleural effusion."


@pytest.fixture(scope="module")
def shipped():
    return fr.load("mentions")


def write_labels(columns=("atelectasis", "pleural_effusion", "pneumothorax")):
    rows, tables = [], (ATELECTASIS_LABELS, EFFUSION_LABELS, PNEUMOTHORAX_LABELS)
    for index in range(48):
        items = [list(table.items())[index % len(table)] for table in tables]
        sentences, labels = zip(*items, strict=True)
        rows.append((f"{' '.join(sentences)} The heart measures {index + 100} mm.", *labels))
    write_csv("labels.csv", [("report", *columns), *rows])


def test_fit_learns_local_definitions_and_leaves_other_findings_unchanged(run, shipped):
    write_labels()
    result = run("fit", "labels.csv", *FINDING_OPTIONS, "--max-error", 0.2, "-o", "model")
    assert "Before: mentions" in result.out
    assert "Adaptations are used for: atelectasis, pleural_effusion." in result.out
    assert "Certified at 95% confidence" in result.out
    assert not any(b"heart measures 1" in path.read_bytes() for path in Path("model").iterdir())

    fitted = fr.load("model")
    before, after = (m.ask(LOCAL_REPORT, findings=FINDINGS) for m in (shipped, fitted))
    assert list(before.decisions.values()) == [0, 1, 0]
    assert list(after.decisions.values()) == [1, 0, 0]
    assert after.evidence["atelectasis"] == "There is scoliosis."
    assert after.details["atelectasis"].status == "present"
    denial = fitted.ask("No pleural effusion.", findings=FINDINGS)
    assert denial.details["pleural_effusion"].status == "negated"

    # Neither another id nor a name outside the catalogue changes an adapted answer.
    renamed = {"q": fr.Finding(name="atelectasis"), "other": fr.Finding(name="zorbex sign")}
    assert fitted.ask(LOCAL_REPORT, renamed).answers["q"].noul == pytest.approx(
        after.answers["atelectasis"].noul
    )
    # This id is in the calibration, with another meaning.
    unfitted = {"atelectasis": fr.Finding(name="cardiomegaly")}
    expected, actual = (m.ask(LOCAL_REPORT, unfitted) for m in (shipped, fitted))
    assert (actual.answers, actual.evidence) == (expected.answers, expected.evidence)
    assert actual.review == ["atelectasis"]

    assert run("save", "model", "-o", "saved").code == 0
    shutil.rmtree("model")
    options = (*FINDING_OPTIONS, "--model", "saved")
    assert "not locally calibrated" not in run("label", "labels.csv", *options, "-o", "out.csv").err
    for row, labels in zip(read_csv(Path("out.csv")), read_csv(Path("labels.csv")), strict=True):
        assert all(row[name] == labels[name] for name in after.decisions)
    assert "used for fitting" in run("eval", "labels.csv", *options, "-o", "report").err
    task = resolve_task(None, FINDINGS)
    service = ModelService(PredictorOptions("saved"), [task], [])
    served = service.bind_questions(service.default_model, task.questions, has_images=False)
    assert served.predictor.predict_batch([LOCAL_REPORT], task)[0].decisions == after.decisions

    manifest = json.loads(Path("saved/mentions.json").read_text())
    manifest["adaptations"] = {key: [1.0] for key in manifest["adaptations"]}
    Path("saved/mentions.json").write_text(json.dumps(manifest))
    with pytest.raises(ModelError, match="damaged"):
        fr.load("saved")


def test_fit_adapts_a_built_in_task_and_replaces_a_specialist(run, monkeypatch):
    write_labels()
    command = ("fit", "labels.csv", "--task", "cxr", "-o", "model")
    Path("model").mkdir()
    Path("model/specialist.json").write_text('{"format": 1, "base": "", "weights_file": ""}')
    assert "Adaptations are used for: pleural_effusion, atelectasis." in run(*command).out
    assert not Path("model/specialist.json").exists()
    expected = fr.load("model").ask(LOCAL_REPORT, "cxr")
    assert (expected.decisions["atelectasis"], expected.decisions["cardiomegaly"]) == (1, 1)

    def raise_interrupt(*_):
        raise KeyboardInterrupt

    write_labels(("pneumothorax", "pleural_effusion", "atelectasis"))
    monkeypatch.setattr(saving, "replace_manifest", raise_interrupt)
    assert run(*command).code != 0
    assert fr.load("model").ask(LOCAL_REPORT, "cxr") == expected


def test_fit_uses_annotations_and_keeps_a_model_without_errors(run, shipped):
    write_labels()
    reports = [row["report"] for row in read_csv(Path("labels.csv"))]
    write_csv("in.csv", [("id", "report"), *enumerate(reports)])
    assert run("label", "in.csv", "--finding", "pneumothorax", "-o", OUTPUT).code == 0
    client = ReviewClient(mode="sample")
    for _ in range(30):
        client.open_case()
        client.submit_answers(pneumothorax=int("No pneumothorax" not in client.case["text"]))
    result = run("fit", OUTPUT, "--finding", "pneumothorax", "--labels", "sample", "-o", "mentions")
    assert "Adaptations are used for: no question." in result.out
    assert "Wrote ./mentions." in result.err
    fitted = fr.load("./mentions")
    assert fitted.model.calibration_file
    assert fitted.model.fingerprint.weights == shipped.model.fingerprint.weights


def test_fit_refuses_an_unsuitable_base_and_foreign_files(run):
    write_labels()
    command = ("fit", "labels.csv", *FINDING_OPTIONS, "-o", "model")
    assert "chest-en does not answer atelectasis" in run(*command, "--base", "chest-en").err
    assert run(*command, "--base", "mentions", "--teacher", "chest-en").code == 2
    for name in ("tokenizer.json", "mentions.json", "specialist.json", "trained.json"):
        shutil.rmtree("model")
        Path("model").mkdir()
        Path("model", name).write_text('{"mine": true}')
        assert "--overwrite" in run(*command).err
        assert [path.name for path in Path("model").iterdir()] == [name]


def test_save_copies_the_shipped_mention_model(run, shipped):
    assert run("save", "--task", "whole-body", "-o", "saved").code == 0
    expected, actual = (m.ask(LOCAL_REPORT, findings=FINDINGS) for m in (shipped, fr.load("saved")))
    assert actual.answers == expected.answers
    assert not Path("saved/base").exists()


def test_the_gradient_matches_finite_differences():
    random = np.random.default_rng(0)
    features = random.normal(0, 0.1, (12, ADAPTATION_WIDTH))
    logits = np.append(random.normal(size=11), -np.inf)
    rows = adapting._TrainingRows(features, np.arange(12) // 3, logits, random.random(12))
    # The third report has no label, and the last has no row.
    targets = np.array([[1, 0], [0, 1], [0, 0], [1, 0], [0, 1]], float)
    point = random.normal(0, 0.2, ADAPTATION_WIDTH)
    expected = approx_fprime(point, lambda x: adapting._compute_loss(x, rows, targets)[0])
    assert adapting._compute_loss(point, rows, targets)[1] == pytest.approx(expected, abs=1e-5)
