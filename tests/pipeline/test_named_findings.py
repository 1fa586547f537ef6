"""A noul that names a finding goes to the real mention model on a report, and else to a fake."""

import asyncio
import json
from pathlib import Path
from types import SimpleNamespace

import pytest
from starlette.datastructures import Headers

import firstread as fr
from firstread.calibration.decisions import Calibration
from firstread.models import loader
from firstread.models.named_findings import find_named_finding, is_radiology_report
from firstread.pipeline.predictor import PredictorOptions
from firstread.schema.errors import ModelError
from firstread.schema.options import DEFAULT_MODEL
from firstread.server import wire
from firstread.server.app import ServerOptions, _RequestHandler
from firstread.server.http import HttpError
from firstread.server.service import InferenceRequest, ModelService, _predict_requests
from tests.pipeline.fakes import FakeModel
from tests.review.client import ReviewClient
from tests.support import read_csv, write_csv

pytestmark = pytest.mark.filterwarnings("ignore:Not locally calibrated")

REPORT = "There is an acute fracture of the left seventh rib."
TICKET = "My phone screen has a fracture in the corner."
FRACTURE = fr.Noul(instructions="Is there a fracture?")
TASK = fr.Task(name="own", questions={"q": FRACTURE})
URGENT = fr.Noul(instructions="Is it urgent?")
LABEL = ("label", "in.csv", "--task", "own.yaml", "-o", "out.csv")


@pytest.fixture
def general(monkeypatch, tmp_path, default_labeller):
    """Replace the default general model by one that answers "no", and count its loads."""
    general = SimpleNamespace(model=FakeModel(None, name=DEFAULT_MODEL), load_count=0, error=None)

    def load_named_model(name, _):
        if name == "mentions":
            return default_labeller.model
        general.load_count += 1
        if general.error:
            raise general.error
        return general.model

    monkeypatch.setattr(loader, "_load_named_model", load_named_model)
    (tmp_path / "own.yaml").write_text(json.dumps({"questions": {"q": FRACTURE.model_dump()}}))
    write_csv(tmp_path / "in.csv", [("id", "report"), (1, REPORT), (2, TICKET), (3, "")])
    return general


def read_answers():
    return [(row["q"], row["q.model"]) for row in read_csv("out.csv")]


@pytest.mark.parametrize(
    ("wording", "name"),
    [
        ("Is there a pleural effusion?", "pleural effusion"),
        ("Does the report describe a left pneumothorax?", "left pneumothorax"),
        ("  ARE there any  lung nodules present in this study", "lung nodule"),
        ("Is there evidence of appendicitis?", "appendicitis"),
        ("Is cardiomegaly present?", "cardiomegaly"),
        ("Does the patient have a kidney stone?", "kidney stone"),
        ("Does the patient have a left pleural effusion?", "left pleural effusion"),
        ("Is there evidence for COPD?", "copd"),
        ("Does this chest X-ray indicate pneumonia?", "pneumonia"),
        ("Is a pneumothorax identified?", "pneumothorax"),
        ("Pneumonia is present.", "pneumonia"),
        ("The report describes a pneumothorax.", "pneumothorax"),
        ("¿Hay neumotórax?", "neumotorax"),
        (fr.Finding(name="ascites").instructions, "ascites"),
    ],
)
def test_a_plain_question_names_its_finding(wording, name):
    assert find_named_finding(fr.Noul(instructions=wording)) == fr.Finding(name=name)


@pytest.mark.parametrize(
    "wording",
    [
        "Was a pneumothorax mentioned?",
        "Does the report mention a pneumothorax?",
        "Is a pneumothorax ruled out?",
        "Is a pneumothorax suspected?",
        "Is there no pneumothorax?",
        "Is a pneumothorax not present?",
        "Is there a possible pneumothorax?",
        "Is there a new pneumothorax?",
        "Is there a large pleural effusion?",
        "Is there a nodule over 6 mm?",
        "Is there a history of pneumonia?",
        "Was there a pneumothorax?",
        "Is there a pneumothorax and a pleural effusion?",
        "Is there a pneumothorax? Count only a definite one.",
        "Is there a pneumothorax in the prior study?",
        "Is there a pneumotorax?",
        "Is there a left hiatal hernia?",
        "Is there an abnormality?",
        "Does the patient have cancer?",
        "Does the patient have COPD?",
        "Does this patient have heart failure?",
        "Does the CT show a lung nodule?",
        "No pneumothorax is present.",
        "There is no pneumothorax.",
        "¿No hay neumotórax?",
        "Is there a refund?",
        "Is there a left?",
        {"question": "Is there a pneumothorax?"},
    ],
    ids=str,
)
def test_any_other_wording_names_none(wording):
    assert find_named_finding(fr.Noul(instructions=wording)) is None


def test_criteria_and_other_types_name_none():
    wording = FRACTURE.instructions
    assert not find_named_finding(fr.Noul(instructions=wording, criteria={"true": "It is new."}))
    assert not find_named_finding(fr.Choice(instructions=wording, criteria={"yes": None}))


@pytest.mark.parametrize(
    "text",
    [
        "Small left effusion.",
        "No acute fracture.",
        "R IJ CVC tip in SVC. No PTX.",
        "Typically benign calcifications in the left breast.",
        "Right lower lobe opacity, possibly pneumonia?",
        "Pequeño derrame pleural izquierdo.",
        "FINDINGS: The liver is normal.\r\nIMPRESSION: Normal. Thank you for your referral.",
    ],
)
def test_a_report_is_recognized(text):
    assert is_radiology_report(text)


@pytest.mark.parametrize(
    "state",
    [
        TICKET,
        "The pipe has a hairline fracture near the weld.",
        "FINDINGS: A fracture in the north wall. IMPRESSION: The building needs repair.",
        "There is a mass on Sunday at the cathedral.",
        "The valve has a leak.",
        "My doctor said I have a pleural effusion. Will insurance cover the scan?",
        "The portal shows the pneumothorax report twice. Please fix the bug.",
        "Chief complaint: chest pain. Physical exam: lungs clear, no edema.",
        "Lungs: clear to auscultation bilaterally. Abdomen: soft. Extremities: no edema.",
        "Mother died of pneumonia. Brother has a left renal cyst and pulmonary fibrosis.",
        "Could this be pneumonia or atelectasis in the left lower lobe?",
        "Referral: 70M with COPD and pneumonia last year. Request CT thorax to exclude malignancy.",
        "SPECIMEN: Lung, wedge. GROSS: A 3 cm nodule. MICROSCOPIC: Organizing pneumonia.",
        "ECG: sinus rhythm, left ventricular hypertrophy, no acute ST changes.",
        "Lobar pneumonia typically presents as homogeneous consolidation.",
        "The differential diagnosis of ground-glass opacity includes pneumonia and edema.",
        "Signs of pneumonia: consolidation, air bronchograms, parapneumonic effusion.",
        "La neumonía suele manifestarse como consolidación lobar con broncograma aéreo.",
        "Épanchement pleural gauche. Pas de pneumothorax.",
        "Pleuraerguss links. Kein Pneumothorax.",
        {"report": REPORT},
        json.dumps({"report": REPORT}),
        Path("chest.png"),
    ],
    ids=ascii,
)
def test_any_other_state_is_not(state):
    assert not is_radiology_report(state)


def test_python_loads_the_general_model_only_for_a_state_that_needs_it(general):
    labeller = fr.load()
    result, blank = labeller.ask_many([REPORT, " "], TASK)
    assert (result.answered_by, general.load_count) == ({"q": "mentions"}, 0)
    assert result.answers["q"] == labeller.ask(REPORT, findings="fracture").answers["fracture"]
    assert (result.decisions, result.review, result.evidence) == ({"q": 1}, [], {"q": REPORT})
    assert "no text" in blank.reason
    results = labeller.ask_many([TICKET, REPORT, {"report": REPORT}], TASK)
    assert [r.model for r in results] == [DEFAULT_MODEL, "mentions", DEFAULT_MODEL]
    assert [r.review for r in results] == [["q"], [], ["q"]]
    mixed = labeller.ask(REPORT, {"q": FRACTURE, "urgent": URGENT})
    assert (mixed.answered_by, general.load_count) == (
        {"q": "mentions", "urgent": DEFAULT_MODEL},
        1,
    )
    assert fr.label([REPORT, TICKET], TASK)["q.model"].tolist() == ["mentions", DEFAULT_MODEL]


def test_label_records_each_model_and_reuses_its_outputs(run, general):
    assert run("ask", REPORT, "--noul", FRACTURE.instructions).code == general.load_count == 0
    run(*LABEL)
    assert read_answers() == [("1", "mentions"), ("0", DEFAULT_MODEL), ("", "")]
    assert json.loads(Path("out.csv.run.json").read_text())["fallback"] == {"q": DEFAULT_MODEL}
    run(*LABEL, "--finding", "ascites")
    assert read_answers() == [("1", "mentions"), ("0", DEFAULT_MODEL), ("", "")]
    assert general.load_count == len(general.model.calls) == 1


@pytest.mark.parametrize(("text", "expected"), [(REPORT, "mentions"), (TICKET, DEFAULT_MODEL)])
def test_ask_prints_the_model_that_answered(run, general, text, expected):
    assert f"Answered by: {expected}" in run("ask", text, "--noul", FRACTURE.instructions).err


def test_a_report_in_several_columns_is_a_report(run, general):
    write_csv("in.csv", [("id", "findings", "impression"), (1, REPORT, "Rib fracture.")])
    run(*LABEL, "--text", "findings", "--text", "impression")
    assert read_answers() == [("1", "mentions")]


def test_without_the_general_model_only_its_records_fail(run, general):
    general.error = ModelError("Could not download the model.")
    run(*LABEL)
    assert read_answers() == [("1", "mentions"), ("", ""), ("", "")]
    assert "Could not download" in read_csv("out.csv")[1]["error"]


def test_a_named_model_or_calibration_is_kept_and_so_are_annotations(run, general):
    calibration = Calibration.create_identity(TASK, general.model.fingerprint, 0.9)
    Path("c.json").write_text(calibration.model_dump_json())
    for options in (("--model", DEFAULT_MODEL), ("--calibration", "c.json")):
        run(*LABEL, *options)
        assert (read_csv("out.csv")[0]["q"], "q.model" in read_csv("out.csv")[0]) == ("0", False)
    assert fr.label([REPORT], TASK, model=fr.load(), calibration="c.json")["q"].tolist() == [0]
    ReviewClient().open_case("1").submit_answers(q=0)
    run(*LABEL)
    assert read_answers()[0] == ("0", "")


@pytest.mark.parametrize(("text", "expected"), [(REPORT, "mentions"), (TICKET, DEFAULT_MODEL)])
def test_a_calibration_is_fitted_for_the_model_of_its_cases(run, general, text, expected):
    rows = [(i, f"{text if i % 2 else text.replace(' a', ' no', 1)} {i}", i % 2) for i in range(24)]
    write_csv("cases.csv", [("id", "report", "q"), *rows])
    assert run("calibrate", "cases.csv", "--task", "own.yaml", "-o", "c.json").code == 0
    result = run("ask", text, "--task", "own.yaml", "--calibration", "c.json", "--json")
    assert json.loads(result.out)["model"] == expected


def answer_request(service, state, model="jev-latest", **questions):
    questions = {name: q.model_dump() for name, q in {"q": FRACTURE, **questions}.items()}
    content = {"state": state, "questions": questions, "model": model}
    request, state = wire.parse_request(wire.SystemOneRequest, content, {})
    served = service.get_served_task(request, questions, False).select_for_state(state)
    assert served.predictor.model in service.warm_up(0)
    (result,) = _predict_requests([InferenceRequest(served, state)]).values()
    return json.loads(wire.serialize_answers(result, (), include_diagnostics=False))


def test_a_server_routes_by_the_state_unless_a_model_or_calibration_is_named(general):
    service = ModelService(PredictorOptions(), [TASK], [])
    for alias in ("jev-latest", "jev-1.13", "firstread"):
        assert answer_request(service, REPORT, alias)["model"] == "mentions"
    assert list(answer_request(service, REPORT)) == ["model", "answers", "usage"]
    mixed = answer_request(service, REPORT, urgent=URGENT)
    assert mixed["answered_by"] == {"q": "mentions", "urgent": DEFAULT_MODEL}
    for state, expected in ((REPORT, "mentions"), (TICKET, DEFAULT_MODEL)):
        assert (
            service.tasks["own"].select_for_state(state).predictor.model is service.models[expected]
        )
    calibration = Calibration.create_identity(TASK, general.model.fingerprint, 0.9)
    for response in (
        answer_request(service, TICKET),
        answer_request(service, {"report": REPORT}),
        answer_request(service, REPORT, DEFAULT_MODEL),
        answer_request(ModelService(PredictorOptions(DEFAULT_MODEL), [], []), REPORT),
        answer_request(ModelService(PredictorOptions(), [], [calibration]), REPORT),
    ):
        assert response["model"] == DEFAULT_MODEL


def test_a_remote_firstread_client_keeps_the_general_model(general):
    service = ModelService(PredictorOptions(), [], [])
    handler = _RequestHandler(service, None, ServerOptions(None, 1, None, 0, None, None))
    body = json.dumps({"state": REPORT, "questions": {"q": FRACTURE.model_dump()}}).encode()
    for headers, expected in (({}, "mentions"), ({"X-Firstread-Diagnostics": "1"}, DEFAULT_MODEL)):
        request = asyncio.run(handler._parse_body(body, Headers(headers), None))
        assert request.model is service.models[expected]


def test_a_server_without_a_general_model_refuses_any_other_state(general):
    service = ModelService(PredictorOptions(), [fr.load_task("cxr")], [])
    assert answer_request(service, REPORT)["answers"]["q"]["noul"] > 0.9
    with pytest.raises(HttpError):
        answer_request(service, TICKET)
    assert general.load_count == 0
