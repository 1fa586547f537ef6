import json

from firstread.models.llm import LanguageModel
from tests.support import SMALL_MODEL, read_csv, write_csv

MODEL_OPTIONS = ("--task", "task.yaml", "--model", SMALL_MODEL)
TASK = "questions: {effusion: {type: noul, instructions: 'Is there a pleural effusion?'}}"


def write_labelled_table(path, sizes):
    rows = [(f"A pleural effusion is present, {size} mm deep.", "Yes", "north") for size in sizes]
    rows += [
        (f"There is no pleural effusion. Rib {size} is normal.", "no", "south") for size in sizes
    ]
    write_csv(path, [("Report", "Effusion", "Site"), *rows])


def test_calibrate_then_eval_then_label(run, tmp_path, monkeypatch):
    (tmp_path / "task.yaml").write_text(TASK)
    write_labelled_table(tmp_path / "train.csv", range(30))
    write_labelled_table(tmp_path / "test.csv", range(28, 40))

    result = run("calibrate", "train.csv", *MODEL_OPTIONS, "-o", "c.json")
    assert "60 cases do not show 2% error" in result.out
    assert "at least 149" in result.out
    result = run("label", "test.csv", *MODEL_OPTIONS, "--calibration", "c.json", "-o", "out.csv")
    assert "this calibration sends every answer to review" in result.err

    with monkeypatch.context() as patch:
        # Another --max-error reuses the cached outputs, so it needs no model.
        patch.delattr(LanguageModel, "engine")
        result = run("calibrate", "train.csv", *MODEL_OPTIONS, "--max-error", 0.2, "-o", "c.json")
    assert "need no review" in result.out
    assert "Missed" in result.out

    result = run(
        "eval", "test.csv", *MODEL_OPTIONS, "--calibration", "c.json", "--by", "site", "-o", "r"
    )
    assert "4 of the 24 cases have a text that was used for fitting" in result.err
    (model,) = json.loads((tmp_path / "r" / "metrics.json").read_text())["models"]
    assert model["name"] == SMALL_MODEL
    assert model["macro"]["auroc"] > 0.95
    assert model["macro"]["balanced_accuracy"] > 0.9
    assert model["cost"]["median_seconds"] > 0
    assert list(model["by"]["Site"]) == ["north", "south"]

    result = run("label", "test.csv", *MODEL_OPTIONS, "--calibration", "c.json", "-o", "out.csv")
    assert result.code == 0
    assert "not locally calibrated" not in result.err
    rows = read_csv(tmp_path / "out.csv")
    assert (
        sum(not row["review"] for row in rows)
        == model["review"]["questions"]["effusion"]["accepted"]
    )

    for command in (("label", "test.csv"), ("eval", "test.csv", "-o", "r")):
        result = run(*command, *MODEL_OPTIONS, "--calibration", "c.json", "--readout", "letters")
        assert (result.code, "protocol must match" in result.err) == (1, True)
    (tmp_path / "task.yaml").write_text(TASK.replace("Is there", "Do you see"))
    assert (
        "another wording" in run("label", "test.csv", *MODEL_OPTIONS, "--calibration", "c.json").err
    )


def test_a_percentage_is_rejected_where_a_fraction_is_expected(run):
    result = run("calibrate", "x.csv", "--task", "cxr", "-o", "c.json", "--max-error", 2)
    assert result.code == 2
    assert "0.02" in result.err
