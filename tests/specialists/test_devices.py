"""The shipped specialist for `device-mri-safety`, and the script that rebuilds it."""

import shutil

import numpy as np
import pytest

import firstread as fr
from corpus import device_safety
from firstread.cli.train import _warn_if_less_accurate
from firstread.models.devices import compute_group_features
from firstread.models.loader import select_default_models
from firstread.pipeline.predictor import Predictor, PredictorOptions
from firstread.schema.errors import ModelError, QuestionError
from firstread.schema.options import DEFAULT_MODEL
from firstread.server.service import ModelService
from firstread.tasks import DEVICE_MODEL, list_shipped_models
from firstread.training.saving import save_model
from tests.pipeline.fakes import FakeModel
from tests.support import write_csv

TASK = "device-mri-safety"
MONITOR = "Battery powered bedside monitor with ECG cable and charger"
STENT = "Self-expanding nitinol stent, 7 x 60 mm"
DRESSING = "Absorbable collagen wound dressing"

pytestmark = pytest.mark.filterwarnings("ignore:Not locally calibrated")


@pytest.fixture(scope="module")
def labeller():
    return fr.load(DEVICE_MODEL)


def get_probabilities(result):
    return list(result.answers["safety"].probabilities.values())


def test_the_default_model_answers_the_three_statuses():
    rows = fr.label([MONITOR, STENT, DRESSING], TASK)
    assert list(rows["safety"]) == ["MR Unsafe", "MR Conditional", "MR Safe"]


def test_a_confident_answer_is_accepted_unless_it_is_mr_safe(labeller):
    results = labeller.ask_many([MONITOR, STENT, DRESSING], TASK)
    assert all(max(get_probabilities(result)) > 0.9 for result in results)
    assert [result.review for result in results] == [[], [], ["safety"]]
    assert not any(result.caveats for result in results)


def test_a_doubtful_answer_goes_to_review(labeller):
    result = labeller.ask("Mechanical heart valve", TASK)
    assert result.decisions["safety"] != "MR Safe"
    assert (result.review, result.caveats) == (["safety"], {})


@pytest.mark.parametrize(
    "text",
    [
        "The lungs are clear. No pleural effusion or pneumothorax.",
        "Pacemaker leads are unchanged in position. There is mild cardiomegaly.",
        "Please send me the quarterly invoice before Friday.",
        "Herzschrittmacher mit zwei Elektroden",
        "心脏起搏器",
        "12345",
    ],
)
def test_other_text_is_an_unfamiliar_device(labeller, text):
    result = labeller.ask(text, TASK)
    assert (result.review, result.caveats) == (["safety"], {"safety": ["unfamiliar_device"]})
    assert np.isfinite(get_probabilities(result)).all()


@pytest.mark.parametrize(
    "text",
    [
        f"{STENT}, not MRI compatible",
        f"{STENT}, M.R.I. excluded",
        f"{STENT} MR_Unsafe",
        f"{STENT} MRUnsafe",
        f"{STENT}. Do not scan.",
        f"{STENT} with magnet",
        f"{STENT}, ferromagnetic",
        f"{STENT}, not tested at 3T",
        f"{STENT}, 1.5 T only",
    ],
)
def test_a_statement_about_mri_goes_to_review(labeller, text):
    result = labeller.ask(text, TASK)
    assert (result.review, result.caveats) == (["safety"], {"safety": ["mri_statement"]})


@pytest.mark.parametrize(
    "text",
    [
        "Dual chamber pacemaker",
        "Titanium bone screw and pacemaker",
        "Total hip prosthesis cobalt chrome femoral stem; also ICD",
        "Titanium pedicle screw with implanted bone growth stimulator",
        "Yasargil titanium aneurysm clip",
        "Titanium clip for a cerebral aneurysm",
        "McGee stapes piston platinum chromium nickel",
        "Screwdriver for titanium bone screw",
        f"{STENT} and insulin pump",
    ],
)
def test_a_high_risk_device_goes_to_review(labeller, text):
    result = labeller.ask(text, TASK)
    assert (result.review, result.caveats) == (["safety"], {"safety": ["high_risk_device"]})


def test_group_features_count_distinct_terms_in_any_case_and_number():
    terms = device_safety.read_term_groups()
    features = compute_group_features("TITANIUM/nitinol, titanium, cables, cable", *terms)
    assert sorted(features[features > 0] ** 2) == pytest.approx([1, 2])
    assert not compute_group_features("titan 12", *terms).any()


@pytest.mark.parametrize(("term", "option_index"), [("polyglactin", 0), ("touchscreen", 2)])
def test_a_term_outside_the_training_records_gets_the_status_of_its_group(term, option_index):
    texts = ["absorbable", "titanium", "battery"]
    records = [device_safety.Record(text, label) for label, text in enumerate(texts)]
    weights = device_safety.fit_weights(records, ["The lungs are clear."])
    difference = weights.compute_scores(term) - weights.compute_scores("")
    assert difference[:-1].argmax() == option_index
    assert difference[option_index] > 0


@pytest.mark.parametrize("status", ["MR Safe", "MR Conditional", "MR Unsafe"])
def test_a_stated_status_is_answered_and_reviewed(labeller, status):
    result = labeller.ask(f"Vascular access kit. {status}.", TASK)
    assert (result.decisions["safety"], result.review) == (status, ["safety"])


def test_layout_and_case_do_not_change_the_probabilities(labeller):
    states = [STENT, f"Description: {STENT.upper()}", {"deviceDescription": STENT}]
    expected, *others = map(get_probabilities, labeller.ask_many(states, TASK))
    assert others == [pytest.approx(expected)] * 2


def test_another_question_is_rejected(labeller):
    with pytest.raises(QuestionError, match="not fitted for the wording of 'sterile'"):
        labeller.ask(STENT, {"sterile": fr.Noul(instructions="Is it sterile?")})


def test_a_server_lists_its_question_and_no_other_type():
    service = ModelService(PredictorOptions(DEVICE_MODEL), [], [])
    assert service.list_question_types(None) == []
    assert service.default_model.fitted_questions == [fr.load_task(TASK).questions["safety"]]


def test_another_model_does_not_expect_a_report():
    (result,) = Predictor(FakeModel(None)).predict_batch([STENT], fr.load_task(TASK))
    assert result.caveats == {}


@pytest.mark.parametrize(("accuracy", "is_warned"), [(0.7, True), (0.9, False), (None, False)])
def test_fit_warns_of_a_model_that_is_less_accurate(capsys, accuracy, is_warned):
    _warn_if_less_accurate(DEVICE_MODEL, {"accuracy": 0.9}, {"accuracy": accuracy})
    assert ("less accurate than devices" in capsys.readouterr().err) == is_warned


def test_a_calibration_for_the_general_model_still_selects_it():
    names = select_default_models(fr.load_task(TASK), {"safety": DEFAULT_MODEL})
    assert names == {"safety": DEFAULT_MODEL}


def test_fit_rejects_it_as_a_base(run, tmp_path):
    write_csv(tmp_path / "in.csv", [("text", "safety"), (STENT, "MR Conditional")])
    result = run("fit", "in.csv", "--task", TASK, "--base", DEVICE_MODEL, "-o", "model")
    assert result.code != 0
    assert "--base devices has no encoder" in result.err


def test_a_saved_copy_gives_the_same_answer(labeller, tmp_path):
    save_model(DEVICE_MODEL, tmp_path / "copy")
    result = fr.load(tmp_path / "copy").ask(STENT, TASK)
    assert result.answers == labeller.ask(STENT, TASK).answers


def test_damaged_weights_are_rejected(tmp_path):
    directory = shutil.copytree(list_shipped_models()[DEVICE_MODEL], tmp_path / "copy")
    next(directory.glob("weights-*")).write_bytes(b"")
    with pytest.raises(ModelError, match="is damaged"):
        fr.load(directory).ask(STENT, TASK)


def test_a_rebuilt_model_learns_shared_words_and_no_company_name(tmp_path, monkeypatch):
    monkeypatch.setattr(device_safety, "sample_report_texts", lambda: ["The lungs are clear."])
    header = ("PrimaryDI", "companyName", "brandName", "deviceDescription", "MRISafetyStatus")
    rows = [
        ("1", "Qqzzv East", "Qqzzv Jjxxk", "Wwyyq 10", "MR Unsafe"),
        ("2", "Qqzzv East", "Qqzzv Jjxxk", "Wwyyq 20", "MR Unsafe"),
        ("3", "Qqzzv West", "Qqzzv", "Wwyyq", "MR Unsafe"),
    ]
    write_csv(tmp_path / "train.csv", [header, *rows])
    assert len(device_safety.read_registry_records(tmp_path / "train.csv")) == 2
    (tmp_path / "model").mkdir()
    device_safety.build_specialist(tmp_path / "train.csv", tmp_path / "model")
    words = ["12345", "Qqzzv", "Jjxxk", "Wwyyq"]
    results = fr.load(tmp_path / "model").ask_many(words, TASK)
    prior, company, brand, shared = map(get_probabilities, results)
    assert company == brand == prior
    assert shared[2] > prior[2]
