"""Finding questions in every interface, answered by a fake in place of the mention model."""

import json
import pickle
import sqlite3
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace
from typing import get_args

import openpyxl
import pytest
from pydantic import ValidationError

import firstread as fr
from firstread.calibration.decisions import Calibration
from firstread.models import loader
from firstread.pipeline.predictor import Predictor, PredictorOptions
from firstread.runs.prediction import LocalExecutor
from firstread.schema.errors import CalibrationError, QuestionError
from firstread.schema.options import DEFAULT_MODEL
from firstread.schema.outputs import REVIEW_REASON_MESSAGES, Caveat, FindingDetails
from firstread.server import wire
from firstread.server.service import ModelService
from firstread.tasks import resolve_task
from tests.pipeline import fakes as fake_models
from tests.pipeline.fakes import FakeMentionModel, FakeModel
from tests.review.client import ReviewClient
from tests.servers import respond_with_hash, start_mock_server
from tests.support import read_csv, write_csv

pytestmark = pytest.mark.filterwarnings("ignore:Not locally calibrated")

REPORTS = [
    "The liver is normal. There is a left renal cyst. No ascites.",
    "No renal cyst. The liver is normal.",
    "The liver is normal.",
    "Possible renal cyst.",
]
CYST = fr.Finding(name="renal cyst")
DETAIL_COLUMNS = [f"renal_cyst.{f}" for f in ("status", "side", "change", "severity", "size_mm")]
LABEL = ("label", "in.csv", "-o", "out.csv")
FINDING = ("--finding", "renal cyst")


@pytest.fixture
def models(monkeypatch, tmp_path):
    """Replace the default models, and write the input. Any other name loads as usual.

    `cxr` goes to `chest-en`, so that the tests cover routing among three kinds of model.
    """
    monkeypatch.setattr(loader, "_SUPERSEDED_SPECIALISTS", frozenset())
    fakes = {
        "mentions": FakeMentionModel(),
        "chest-en": FakeModel(0.99, name="chest-en", weights="c"),
        DEFAULT_MODEL: FakeModel(None, name=DEFAULT_MODEL, weights="g"),
    }
    load_named_model = loader._load_named_model
    monkeypatch.setattr(
        loader,
        "_load_named_model",
        lambda name, options: fakes.get(name) or load_named_model(name, options),
    )
    write_csv(tmp_path / "in.csv", [("id", "report"), *enumerate(REPORTS)])
    return SimpleNamespace(
        by_name=fakes,
        mention=fakes["mentions"],
        chest=fakes["chest-en"],
        general=fakes[DEFAULT_MODEL],
    )


def read_cells(path, *columns):
    return [[row[column] for column in columns] for row in read_csv(path)]


def count_stored_mentions():
    with closing(sqlite3.connect("out.csv.store")) as database:
        return database.execute("SELECT count(*) FROM mentions").fetchone()[0]


def write_labelled_cases():
    rows = [(i, f"{REPORTS[i % 4]} Image {i}.", int(i % 4 in (0, 3)), i % 2) for i in range(60)]
    write_csv("labelled.csv", [("id", "report", "renal_cyst", "cardiomegaly"), *rows])


@pytest.mark.parametrize(
    "fields",
    [
        {},
        {"name": " "},
        {"name": "?!"},
        {"name": "a" * 201},
        {"name": "cyst\x00"},
        {"name": "cyst", "side": "upper"},
        {"name": "cyst", "change": ["larger"]},
        {"name": "cyst", "synonyms": [""]},
        {"name": "cyst", "synonyms": ["name"] * 51},
        {"name": "cyst", "exclusions": ["Cyst"]},
        {"name": "cyst", "instructions": "Is there one?"},
    ],
)
def test_an_invalid_finding_is_refused(fields):
    with pytest.raises(ValidationError):
        fr.Finding(**fields)


def test_a_finding_survives_serialization_and_ignores_the_order_of_changes(tmp_path):
    path = tmp_path / "task.yaml"
    path.write_text("questions: {q: {type: finding, name: cyst, side: left, change: [worse, new]}}")
    task = fr.load_task(path)
    assert task.questions["q"] == fr.Finding(name=" cyst", side="left", change=["new", "worse"])
    assert fr.Task.model_validate_json(task.model_dump_json()) == task
    assert fr.Finding(name="cyst", change="new").change == ("new",)
    assert task.questions["q"].wording_hash != fr.Finding(name="cyst").wording_hash


def test_a_typesafe_server_gets_a_noul_with_every_field():
    finding = fr.Finding(
        name="chest tube", side="left", change="new", synonyms=["drain"], exclusions=["PICC"]
    )
    with start_mock_server(respond_with_hash) as server:
        fr.load(server.url).ask("A left chest tube.", {"q": finding})
    assert server.requests[-1].body["questions"]["q"] == {
        "type": "noul",
        "instructions": "Does the report describe chest tube or drain on the left side that is new,"
        " as present or possible? Do not count PICC.",
    }


def test_finding_ids_are_distinct_column_names():
    names = [
        "Left ovarian cyst",
        "C5/6 disc",
        "C5-6 disc",
        "C5/6 disc",
        "review",
        "肺结节",
        "Riñón;",
    ]
    assert list(resolve_task(None, names).questions) == [
        *("left_ovarian_cyst", "c5_6_disc", "c5_6_disc_2", "review_2", "肺结节", "riñón")
    ]
    with pytest.raises(QuestionError, match="letter or a digit"):
        resolve_task(None, ["--"])


def test_combined_tasks_keep_every_question_and_its_rules():
    first = fr.Task(name="first", questions={"q": CYST, "shared": CYST}, notice="Check.")
    rule = {"conditions": [{"of": "q", "is": "yes"}]}
    second = fr.Task(
        name="second",
        questions={"q": fr.Finding(name="ascites"), "shared": CYST},
        always_review={"q": ["yes"]},
        rules={"r": rule},
    )
    task = resolve_task([first, second], ["q"])
    names = {question_id: question.name for question_id, question in task.questions.items()}
    assert names == {"q": "renal cyst", "shared": "renal cyst", "q_2": "ascites", "q_3": "q"}
    assert (task.rules["r"].conditions[0].of, task.always_review) == ("q_2", {"q_2": ["yes"]})
    assert task.notice == "Check."
    with pytest.raises(QuestionError, match="`images` settings differ"):
        resolve_task(["cxr", "tubes-lines"])


def test_whole_body_has_38_defined_findings():
    task = fr.load_task("whole-body")
    assert len(task.questions) == 38
    assert task.definitions.keys() == task.questions.keys()
    assert loader.get_default_model(task) == "mentions"


def test_label_writes_details_only_on_request_and_export_adds_them(run, models):
    assert run(*LABEL, *FINDING).code == 0
    answer_columns = ["id", "renal_cyst", "renal_cyst.p", "renal_cyst.evidence"]
    assert list(read_csv("out.csv")[0]) == [*answer_columns, "review", "error"]
    assert read_cells("out.csv", "renal_cyst", "renal_cyst.evidence", "review") == [
        ["1", "There is a left renal cyst.", ""],
        ["0", "No renal cyst.", ""],
        ["0", "", ""],
        ["1", "Possible renal cyst.", "renal_cyst"],
    ]
    assert run("export", "out.csv", "-o", "plain.csv").code == 0
    assert read_csv("plain.csv") == read_csv("out.csv")
    assert run("export", "out.csv", "--details", "-o", "details.csv").code == 0
    assert read_cells("details.csv", *DETAIL_COLUMNS) == [
        ["present", "left", "new", "mild", "4.5"],
        ["negated", "", "", "", ""],
        ["unmentioned", "", "", "", ""],
        ["uncertain", "", "", "", ""],
    ]
    assert run(*LABEL, *FINDING, "--details").code == 0
    assert read_csv("out.csv") == read_csv("details.csv")
    assert len(models.mention.calls) == 1


def test_the_summary_sheet_counts_decisions_when_there_are_details(run, models):
    assert run("label", "in.csv", "-o", "out.xlsx", *FINDING, "--details").code == 0
    assert list(openpyxl.load_workbook("out.xlsx")["summary"].values)[1:] == [
        ("renal_cyst", "no", 2, 0),
        ("renal_cyst", "yes", 2, 1),
    ]


def test_dropped_questions_are_named_and_can_be_restored(run, models):
    run(*LABEL, *FINDING)
    ReviewClient().open_case("0").submit_answers(renal_cyst=0)
    append = ("label", "--append", "-o", "out.csv", "--finding", "ascites")
    result = run(*append)
    assert (result.code, "would drop the columns of renal_cyst" in result.err) == (1, True)
    assert "renal_cyst" in read_csv("out.csv")[0]
    for command in ((*LABEL, "--finding", "ascites"), (*append, "--overwrite")):
        result = run(*command)
        assert "drops the columns of renal_cyst." in result.err
        assert "The configuration has changed (task)." in result.err
        assert "drops" not in run(*append, *FINDING).err
        assert read_cells("out.csv", "renal_cyst") == [["0"], ["0"], ["0"], ["1"]]
    assert models.mention.encoded_texts == REPORTS


def test_dropped_detail_columns_are_reported(run, models):
    append = ("label", "--append", "-o", "out.csv", *FINDING)
    for command in ((*LABEL, *FINDING), (*append, "--overwrite")):
        assert "drops" not in run(*LABEL, *FINDING, "--details").err
        result = run(*append)
        assert (result.code, "would drop the detail columns" in result.err) == (1, True)
        assert "renal_cyst.side" in read_csv("out.csv")[0]
        assert "drops the detail columns, such as renal_cyst.status." in run(*command).err
        assert "renal_cyst.side" not in read_csv("out.csv")[0]
        assert "drop" not in run(*command).err


def test_hashes_ignore_letter_case_and_the_order_of_names():
    first = fr.Finding(name="cyst", synonyms=["a", "B"], exclusions=["c", "d"])
    second = fr.Finding(name="Cyst", synonyms=["b", "A"], exclusions=["D", "c"])
    assert (first.wording_hash, first.meaning_hash) == (second.wording_hash, second.meaning_hash)
    assert first.meaning_hash != first.model_copy(update={"exclusions": ["c"]}).meaning_hash
    assert resolve_task({"cyst": first}, [second, first]).questions == {"cyst": first}


def test_ids_have_the_side_and_change_and_each_collision_is_logged(caplog):
    findings = [
        fr.Finding(name="bulla", side="left", change=["worse", "new"]),
        fr.Finding(name="right bulla", side="right"),
        fr.Finding(name="bulla", side="right"),
    ]
    task = resolve_task({"new_worse_left_bulla": CYST}, findings)
    assert list(task.questions)[1:] == ["new_worse_left_bulla_2", "right_bulla", "right_bulla_2"]
    assert "The finding 'bulla' has the id 'right_bulla_2'" in caplog.text
    assert "of 'findings' has the id 'new_worse_left_bulla_2'" in caplog.text


@pytest.mark.parametrize("caveat", get_args(Caveat))
def test_each_caveat_has_its_own_message_in_every_interface(run, models, monkeypatch, caveat):
    match_name, message = fake_models._match_name, REVIEW_REASON_MESSAGES[caveat]

    def match_with_caveat(text, name):
        return replace(match_name(text, name), caveats=(caveat,) * ("left" in text))

    monkeypatch.setattr(fake_models, "_match_name", match_with_caveat)
    assert f"1 answer goes to review as {caveat}. {message}" in run(*LABEL, *FINDING).err
    assert f"{caveat}: {message}" in run("ask", REPORTS[0], *FINDING).err
    prediction = ReviewClient().open_case("0").get_fields("prediction")["renal_cyst"]
    assert (prediction["caveats"], prediction["details"]["side"]) == ([message], "left")
    assert ReviewClient().open_case("3").get_fields("prediction")["renal_cyst"]["caveats"] == []


def test_details_are_refused_if_no_model_gives_them(run, models):
    result = run(*LABEL, "--task", "cxr", "--details")
    assert (result.code, "No question has details" in result.err) == (1, True)
    assert run(*LABEL).code == 2


def test_a_new_finding_reuses_the_stored_mentions(run, models, monkeypatch):
    predict_batch = LocalExecutor.predict_batch

    def predict_as_worker(executor, batch):
        return pickle.loads(
            pickle.dumps(predict_batch(executor, pickle.loads(pickle.dumps(batch))))
        )

    monkeypatch.setattr(LocalExecutor, "predict_batch", predict_as_worker)
    run(*LABEL, *FINDING)
    assert run(*LABEL, *FINDING, "--finding", "ascites").code == 0
    assert models.mention.encoded_texts == REPORTS
    assert json.loads(Path("out.csv.run.json").read_text())["counts"]["reused"] == len(REPORTS)
    assert read_csv("out.csv")[0]["ascites.evidence"] == "No ascites."


def test_mentions_are_erased_with_their_text_or_their_model(run, models):
    run(*LABEL, *FINDING)
    assert b"possible renal cyst" in Path("out.csv.store").read_bytes()
    write_csv("in.csv", [("id", "report"), *enumerate(REPORTS[:3])])
    run(*LABEL, *FINDING)
    assert b"possible renal cyst" not in Path("out.csv.store").read_bytes()
    run(*LABEL, "--task", "cxr")
    assert count_stored_mentions() == 3
    models.by_name["mentions"] = FakeMentionModel(weights="new")
    run(*LABEL, *FINDING)
    assert count_stored_mentions() == 3
    run(*LABEL, *FINDING, "--no-records")
    assert count_stored_mentions() == 0
    assert b"the liver is normal" not in Path("out.csv.store").read_bytes()


def test_each_question_goes_to_its_default_model_with_that_models_review_band(run, models):
    Path("own.yaml").write_text("questions: {urgent: {type: noul, instructions: Urgent}}")
    run(*LABEL, "--task", "cxr")
    result = run(*LABEL, "--task", "cxr", "--task", "own.yaml", *FINDING, "--details")
    assert "--task cxr --task own.yaml --finding 'renal cyst'" in result.err
    row = read_csv("out.csv")[0]
    answered_by = [row[f"{name}.model"] for name in ("cardiomegaly", "urgent", "renal_cyst")]
    assert answered_by == ["chest-en", DEFAULT_MODEL, "mentions"]
    # All three answers are 98% probable, and only the mention model accepts that.
    assert row["review"].split(";") == [*fr.load_task("cxr").questions, "urgent"]
    assert ("cardiomegaly.status" in row, row["renal_cyst.status"]) == (False, "present")
    assert len(models.chest.calls) == 1
    assert (
        json.loads(Path("out.csv.run.json").read_text())["answered_by"]["urgent"] == DEFAULT_MODEL
    )
    assert run("review", "out.csv", "--write").code == 0
    assert read_csv("out.csv")[0] == row


def test_a_named_model_answers_every_question(run, models):
    assert run(*LABEL, "--task", "cxr", *FINDING, "--model", DEFAULT_MODEL).code == 0
    assert (models.mention.calls, models.chest.calls) == ([], [])
    assert read_cells("out.csv", "renal_cyst", "renal_cyst.evidence") == [["0", ""]] * 4


def test_a_calibration_records_and_keeps_the_model_of_each_question(run, models, monkeypatch):
    write_labelled_cases()
    questions = ("--task", "cxr", *FINDING)
    assert run("calibrate", "labelled.csv", *questions, "-o", "c.json").code == 0
    names = Calibration.from_file("c.json").get_model_names(resolve_task("cxr", "renal cyst"))
    assert names == {"cardiomegaly": "chest-en", "renal_cyst": "mentions"}
    (cache,) = Path("cache").glob("*.sqlite")
    assert b"renal" not in cache.read_bytes()

    result = run("eval", "labelled.csv", *questions, "--calibration", "c.json", "-o", "report")
    assert result.code == 0, result.err
    (metrics,) = json.loads(Path("report/metrics.json").read_text())["models"]
    assert metrics["questions"]["renal_cyst"]["auroc"] == 1
    assert run(*LABEL, *FINDING, "--calibration", "c.json").code == 0
    monkeypatch.setattr(loader, "_SUPERSEDED_SPECIALISTS", frozenset({"chest-en"}))
    assert loader.get_default_model(fr.load_task("cxr")) == "mentions"
    Path("one.yaml").write_text(
        "questions: {cardiomegaly: {type: noul, instructions: 'Do the findings include"
        " cardiomegaly?'}}"
    )
    assert run(*LABEL, "--task", "one.yaml", *FINDING, "--calibration", "c.json").code == 0
    assert read_csv("out.csv")[0]["cardiomegaly.model"] == "chest-en"


@pytest.mark.parametrize("tasks", [(), ("--task", "cxr")])
def test_a_calibration_for_replaced_weights_is_refused_with_advice(run, models, tasks):
    write_labelled_cases()
    run("calibrate", "labelled.csv", *tasks, *FINDING, "-o", "c.json")
    models.by_name["mentions"] = FakeMentionModel(weights="new")
    for command in (LABEL, ("eval", "labelled.csv", "-o", "report"), ("ask", "A cyst.")):
        result = run(*command, *tasks, *FINDING, "--calibration", "c.json")
        assert result.code == 1
        assert "weights were replaced. To calibrate again, run `firstread calibrate" in result.err
    with pytest.raises(CalibrationError, match="weights were replaced"):
        ModelService(PredictorOptions(), [], [Calibration.from_file("c.json")])


def test_details_never_contradict_a_calibrated_or_escalated_decision():
    model, task = FakeMentionModel(), resolve_task(None, "renal cyst")
    content = Calibration.create_identity(task, model.fingerprint, 0.8).model_dump()
    content["questions"]["renal_cyst"]["scaling"]["decision_bias"] = [0, 5]
    results = Predictor(model, Calibration(**content)).predict_batch(REPORTS[:3], task)
    assert [result.decisions["renal_cyst"] for result in results] == [1, 1, 0]
    assert [result.details.get("renal_cyst") for result in results] == [
        FindingDetails("present", "left", "new", "mild", 4.5),
        None,
        FindingDetails("unmentioned"),
    ]
    escalating = Predictor(model, escalation=Predictor(FakeModel(name="larger")))
    (result,) = escalating.predict_batch(REPORTS[3:], task)
    assert (result.decisions, result.details) == ({"renal_cyst": 0}, {})
    assert result.answered_by == {"renal_cyst": "larger"}


def test_an_annotation_keeps_only_the_details_that_it_confirms(run, models):
    run(*LABEL, *FINDING, "--details")
    client = ReviewClient()
    assert client.post_json("run")["task"]["questions"][0]["type"] == "noul"
    for record_id, answer in (("0", 0), ("1", 1), ("3", 1)):
        client.open_case(record_id).submit_answers(renal_cyst=answer)
    assert run("review", "out.csv", "--write").code == 0
    assert read_cells("out.csv", "renal_cyst", "renal_cyst.evidence", *DETAIL_COLUMNS[:2]) == [
        ["0", "", "", ""],
        ["1", "", "", ""],
        ["0", "", "unmentioned", ""],
        ["1", "Possible renal cyst.", "uncertain", ""],
    ]


def test_a_constant_answer_gets_one_warning_if_there_are_enough_records(run, models):
    assert "same answer" not in run(*LABEL, "--finding", "abscess").err
    rows = [(index, f"{REPORTS[index % 4]} Image {index}.") for index in range(20)]
    write_csv("in.csv", [("id", "report"), *rows])
    result = run(*LABEL, *FINDING, "--finding", "abscess", "--finding", "image")
    assert "every record has the same answer to abscess, image." in result.err
    assert """The model's "yes" answers: image 20, renal_cyst 10.""" in result.err
    result = run(*LABEL, "--task", "whole-body")
    assert result.err.count("same answer") == result.err.count("and 32 more") == 1


def test_python_gives_details_and_source_offsets(models):
    frame = fr.label(REPORTS, findings=["renal cyst"], details=True)
    assert frame["renal_cyst.status"].tolist() == ["present", "negated", "unmentioned", "uncertain"]
    assert "renal_cyst.status" not in fr.label(REPORTS, {"renal_cyst": CYST})

    text = "\r\nFINDINGS:\r\nThe liver is normal.\r\n\r\nThere is a left renal cyst. No ascites."
    result = fr.load().ask(text, {"urgent": fr.Noul(instructions="Urgent?")}, findings=[CYST])
    assert result.answered_by == {"urgent": DEFAULT_MODEL, "renal_cyst": "mentions"}
    assert text[slice(*result.evidence_spans["renal_cyst"])] == "There is a left renal cyst."
    assert fr.load(DEFAULT_MODEL).ask(text, findings="renal cyst").model == DEFAULT_MODEL


def test_ask_prints_details(run, models):
    result = run("ask", REPORTS[0], *FINDING, "--noul", "Urgent?", "--json")
    assert json.loads(result.out)["details"]["renal_cyst"]["size_mm"] == 4.5
    assert "4.5" in run("ask", REPORTS[0], *FINDING, "--details").out


def test_the_service_routes_findings_unless_a_model_is_named(models):
    def answer_request(service, questions, **fields):
        content = {"state": REPORTS[0], "questions": questions, **fields}
        request, state = wire.parse_request(wire.SystemOneRequest, content, {})
        served = service.get_served_task(request, questions, has_images=False)
        assert served.predictor.model in service.warm_up(0)
        (result,) = served.predictor.predict_batch([state], served.task)
        return json.loads(wire.serialize_answers(result, {"cyst"}, include_diagnostics=False))

    service = ModelService(PredictorOptions(), [], [])
    noul = {"urgent": {"type": "noul", "instructions": "Urgent?"}}
    finding = {"cyst": {"type": "finding", "name": "renal cyst"}}
    assert list(answer_request(service, noul)) == ["model", "answers", "usage"]
    assert answer_request(service, finding)["model"] == "mentions"
    response = answer_request(service, noul | finding)
    assert response["answers"]["cyst"] == {"type": "noul", "noul": pytest.approx(0.982, abs=1e-3)}
    assert response["answers"]["urgent"]["noul"] == pytest.approx(0.02)
    assert response["details"]["cyst"]["side"] == "left"
    assert response["evidence_spans"] == {"cyst": [21, 48]}
    assert answer_request(service, finding, model=DEFAULT_MODEL)["model"] == DEFAULT_MODEL
    named = ModelService(PredictorOptions(DEFAULT_MODEL), [], [])
    assert answer_request(named, finding)["model"] == DEFAULT_MODEL


def test_the_preview_marks_a_record_that_needs_review(run, tmp_path):
    path = write_csv(tmp_path / "in.csv", [("id", "report"), ("a", "Final")])
    result = run("label", path, "--finding", "pleural effusion", "-o", tmp_path / "out.csv")
    assert "none found; needs review" in result.out
