import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from scipy.stats import binomtest
from sklearn.metrics import cohen_kappa_score

from firstread.formats.labels import read_cases
from firstread.review.dataset import open_annotated_source
from firstread.review.queues import compute_kappa, estimate_error_rate
from firstread.schema.errors import InputError
from firstread.schema.states import View
from firstread.storage.files import walk_directory
from tests.images.phantoms import create_volume, write_nifti
from tests.review.client import OUTPUT, UNSURE, ApiError, ReviewClient, create_app
from tests.review.scripted import FINDINGS, MIXED, label_rows
from tests.servers import respond_with_hash, start_mock_server
from tests.support import create_report_rows, read_csv, write_csv


def create_normal_rows(count):
    """Return rows that state a result, so that the model's answers are accepted."""
    return [(record_id, f"{text} Clear lungs.") for record_id, text in create_report_rows(count)]


def list_first_ids(count, seed=0, mode="sample"):
    client = ReviewClient(mode=mode, app=create_app(seed=seed))
    return [client.open_case().record_id for _ in range(count)]


def test_the_sample_is_seeded_and_keeps_its_order_as_the_input_grows():
    label_rows(create_normal_rows(200))
    before = list_first_ids(20)
    assert before != sorted(before)
    assert len({*before} & {*list_first_ids(20, seed=1), *list_first_ids(20, mode="audit")}) < 10
    label_rows(create_normal_rows(400)[::-1])
    original_ids = [name for name in list_first_ids(80) if int(name) < 200]
    assert original_ids[:20] == before
    assert 25 < len(original_ids) < 55


@pytest.mark.parametrize("mode", ["sample", "audit", "second"])
def test_a_blind_case_is_independent_of_other_answers(mode):
    views = []
    for out, text in (("one.csv", "A nodule."), ("two.csv", "Clear.")):
        label_rows([("a", text)], output=out)
        ReviewClient("B", app=(app := create_app(out))).open_case("a").submit_answers(
            nodule=int(out == "one.csv")
        )
        views.append((client := ReviewClient(mode=mode, app=app).open_case()).view)
        with pytest.raises(ApiError, match=r"400: .*would bias the results"):
            client.open_case("a")
        for field in ("text", "record"):
            del views[-1]["case"][field]
        del views[-1]["version"]
    assert views[0] == views[1]


def test_an_audit_counts_only_accepted_answers_of_the_current_model():
    rows = [(str(index), f"Case {index}. A possible nodule.") for index in range(10)]
    label_rows(rows)
    client = ReviewClient(mode="audit")
    assert list(client.open_case().get_fields()) == ["effusion", "fracture"]
    client.submit_answers(effusion=1, fracture=UNSURE)
    for _ in range(9):
        client.open_case().submit_answers(effusion=0, fracture=0)
    assert client.open_case().case is None
    audit = client.get_quality()["audit"]
    assert (
        audit["by_answer"]["error_count"],
        audit["by_answer"]["total_count"],
        audit["undecided_count"],
    ) == (1, 19, 1)
    expected = binomtest(1, 10).proportion_ci(method="wilson")
    assert audit["by_question"]["effusion"]["interval"] == pytest.approx(expected, abs=1e-6)
    label_rows(rows, model="second")
    assert client.get_quality()["audit"] is None


def test_correlated_errors_widen_the_interval():
    interval = estimate_error_rate([(20, 20)] * 2 + [(0, 20)] * 38).interval
    assert interval == pytest.approx(binomtest(2, 40).proportion_ci(method="wilson"), abs=1e-6)


def test_kappa_matches_scikit_learn():
    first, second = [0, 0, 1, 2, 2, 1, 0, 0], [0, 1, 1, 2, 0, 1, 0, 0]
    assert compute_kappa([*zip(first, second, strict=True)]) == pytest.approx(
        cohen_kappa_score(first, second)
    )
    assert compute_kappa([(0, 0)] * 3) is None


def test_datasets_use_blind_annotations_even_of_removed_records():
    rows = [(name, text, f"p{name}") for name, text in create_report_rows(40)]
    options = {"task": MIXED, "header": ("id", "report", "patient"), "kept_columns": ["patient"]}
    label_rows(rows, **options)
    client, ids = ReviewClient(mode="sample", app=(app := create_app())), []
    for index in range(30):
        size = {"text": "7"} if index % 2 else UNSURE
        client.open_case().submit_answers(nodule=0, grade=1, size=size, exam={"text": "none"})
        ids.append(client.record_id)
    ReviewClient(app=app).open_case(ids[0]).submit_answers(nodule=1).open_case(
        client.open_case().record_id
    ).submit_answers(nodule=1)
    changed = [(name, "Amended." if name == ids[1] else text, p) for name, text, p in rows]
    label_rows([row for row in changed if row[0] != ids[2]], **options)

    def read_subset(subset):
        return read_cases(open_annotated_source(OUTPUT, MIXED, subset), MIXED.questions, "patient")

    sample, fitting, validation = map(read_subset, ("sample", "fitting", "validation"))
    assert sorted(sample.ids) == sorted(fitting.ids + validation.ids) == sorted({*ids} - {ids[1]})
    assert sample.states == [f"Report {int(name)}." for name in sample.ids]
    assert sample.groups == [f"p{name}" for name in sample.ids]
    labels = {name: sorted({*array.tolist()}) for name, array in sample.labels.items()}
    assert labels == {"nodule": [0], "grade": [1], "size": [-1, 1], "exam": [1]}
    assert ({*sample.values["size"]}, {*sample.values["exam"]}) == ({(), (7,)}, {("none",)})
    assert read_subset("everything").labels["nodule"].sum() == 2
    with pytest.raises(InputError, match="no labels on findings's questions"):
        open_annotated_source(OUTPUT, FINDINGS, "sample")


def test_commands_use_annotations_and_reject_model_answers(run):
    Path("task.yaml").write_text("questions: {q: {type: noul, instructions: Present}}")
    write_csv(
        "in.csv", [("id", "report"), *((i, f"{i} {'POSITIVE' * (i % 2)}.") for i in range(90))]
    )
    with start_mock_server(respond_with_hash) as server:
        task = ("--task", "task.yaml", "--model", server.url)
        assert run("label", "in.csv", *task, "-o", OUTPUT, "--keep", "report").code == 0
        assert "only the model's answers" in run("fit", OUTPUT, *task[:2], "-o", "fitted").err
        shutil.copy(OUTPUT, "moved.csv")
        assert "contains a model's answers" in run("eval", "moved.csv", *task, "-o", "report").err
        client = ReviewClient(mode="sample")
        for _ in range(60):
            client.open_case().submit_answers(q=int("POSITIVE" not in client.case["text"]))
        client.open_case()
        ReviewClient(app=client.app).open_case(client.record_id)
        client.submit_answers(q=0)
        stderr = run("calibrate", OUTPUT, *task, "--labels", "sample", "-o", "all.json").err
        assert "Labels of 1 sampled case are excluded" in " ".join(stderr.split())
        assert run("eval", OUTPUT, *task, "--labels", "sample", "-o", "all").code == 0
        assert "Labels of 1 sampled case are excluded" in Path("all/report.html").read_text("utf-8")
        client.undo_answers()
        result = run("calibrate", OUTPUT, *task, "-o", "fit.json")
        assert "labels from the blind sample without its validation third\n" in result.err
        assert "the sample needs 1.5 times the required number of cases" in result.out
        assert run("eval", OUTPUT, *task, "-o", "report").code == 0
        assert (
            json.loads(Path("report/metrics.json").read_text())["models"][0]["macro"]["auroc"] == 0
        )
        assert run("review", OUTPUT, "--write").code == 0
        assert sum(row["reviewed"] == "q" for row in read_csv(OUTPUT)) == 60
        stderr = run("label", "in.csv", *task, "-o", OUTPUT, "--no-records").err
    assert "60 records have annotations" in stderr
    assert "without --no-records" in run("review", OUTPUT).err
    with closing(sqlite3.connect("out.csv.store")) as store:
        assert store.execute("SELECT count(*) FROM texts").fetchone() == (0,)


def test_an_annotated_image_fails_to_load_after_its_file_changes():
    Path("scans").mkdir()
    for shift, name in enumerate("ab"):
        write_nifti(Path(f"scans/{name}.nii"), create_volume() + shift)
    label_rows(Path("scans"), task := FINDINGS.model_copy(update={"images": View()}))
    ReviewClient(mode="sample").open_case().submit_answers(nodule=1).open_case().submit_answers(
        nodule=1
    )
    write_nifti(Path("scans/b.nii"), create_volume() + 2)
    states = {record.id: record.state for record in open_annotated_source(OUTPUT, task, "sample")}
    assert states["a.nii"].files == (str(Path("scans/a.nii").absolute()),)
    assert "have changed" in states["b.nii"].reason


def test_a_dry_run_on_images_needs_no_model(run):
    write_nifti(Path("a.nii"))
    result = run("label", "a.nii", "--task", "tubes-lines", "--dry-run", "-o", OUTPUT)
    assert (result.code, "--model" in result.err) == (0, True)
    assert any(Path("out.csv.pictures").iterdir())
    assert [name for name, _ in walk_directory(Path())] == ["a.nii"]


def test_the_validation_third_is_split_by_patient():
    rows = [(name, text, f"p{int(name) // 4}") for name, text in create_report_rows(80)]
    label_rows(rows, header=("id", "report", "patient_id"))
    client = ReviewClient(mode="sample", question="nodule")
    for _ in rows:
        client.open_case().submit_answers(nodule=0)
    label_rows(rows[20:], header=("id", "report", "patient_id"))
    fitting, validation = (
        read_cases(open_annotated_source(OUTPUT, FINDINGS, part), FINDINGS.questions)
        for part in ("fitting", "validation")
    )
    assert validation.groups == [f"p{int(name) // 4}" for name in validation.ids]
    assert set(fitting.groups).isdisjoint(validation.groups)
    assert len(fitting.ids) + len(validation.ids) == 80
    assert 12 <= len(validation.ids) <= 44
    expected = {"complete_count": 0, "partial_count": len(validation.ids)}
    assert client.get_quality()["progress"]["validation"] == expected


def test_a_redefined_question_is_sampled_and_audited_again():
    label_rows(create_normal_rows(1))
    for mode in ("sample", "audit"):
        ReviewClient(mode=mode).open_case().submit_answers(effusion=0, nodule=0, fracture=0)
    label_rows(create_normal_rows(1), task := FINDINGS.model_copy(update={"definitions": {}}))
    app = create_app()
    for mode in ("sample", "audit"):
        assert ReviewClient(mode=mode, app=app).open_case().get_fields() == {"effusion": True}
    audit = ReviewClient(app=app).get_quality()["audit"]
    assert (audit["by_answer"]["total_count"], audit["undecided_count"]) == (2, 0)
    cases = read_cases(open_annotated_source(OUTPUT, task, "sample"), task.questions)
    assert list(cases.labels) == ["nodule", "fracture"]
