"""The shipped mention model, on wordings that are in no training file."""

import gc
import json
import shutil
import weakref

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import firstread as fr
from firstread.models.base import ModelInput
from firstread.models.loader import load_model
from firstread.models.mention.names import NameParser
from firstread.models.mention.segment_encoder import load_stages
from firstread.schema.errors import ModelError, QuestionError
from firstread.schema.options import ModelOptions
from firstread.tasks import list_shipped_models, resolve_task
from firstread.text.document import split_report
from firstread.text.segments import split_segments


@pytest.fixture(scope="module")
def labeller():
    return fr.load("mentions", dtype="float32", device="cpu")


def ask_finding(labeller, text, name, **fields):
    return labeller.ask(text, {"q": fr.Finding(name=name, **fields)})


@pytest.mark.parametrize(
    ("text", "name", "expected"),
    [
        ("No edema, moderate right pleural effusion, unchanged.", "pleural effusion", 1),
        ("The left effusion has resolved; the right persists.", "pleural effusion", 1),
        ("The left effusion has resolved; the right persists.", "left pleural effusion", 0),
        ("The endotracheal tube is not malpositioned.", "medical device", 1),
        ("The following are not seen:\n- pneumothorax\n- pleural effusion", "pleural effusion", 0),
        (
            "Lungs are clear. Results were called to the ward over a secure line.",
            "medical device",
            0,
        ),
        ("There is a 6 mm left frontal subdural hematoma.", "intracranial hemorrhage", 1),
        ("There is a 3 cm cyst in the left ovary.", "left ovarian cyst", 1),
        ("There is a 3 cm cyst in the right ovary.", "left ovarian cyst", 0),
        ("There is a 3 cm cyst in the left kidney.", "left ovarian cyst", 0),
        ("Small pericardial effusion.", "pleural or pericardial effusion", 1),
        ("Small knee joint effusion.", "pleural or pericardial effusion", 0),
        ("Acute thrombus occludes the left popliteal vein.", "DVT", 1),
        ("There is a small right pneumothorax.", "pnuemothorax", 1),
        ("There is a 4 mm stone in the distal ureter.", "urethral stone", 0),
        ("Tortuous calcified aorta.", "aortic tortuosity", 1),
        ("Tortuous calcified aorta.", "aortic calcification", 1),
        ("There is free fluid in the left pleural space.", "ascites", 0),
        ("There is a right-to-left shunt.", "left-to-right shunt", 0),
        ("Stanford type B aortic dissection.", "type A aortic dissection", 0),
        ("Stanford type B aortic dissection.", "type B aortic dissection", 1),
        ("The heart is enlarged.", "cardiomegaly", 1),
        ("Derrame pleural derecho. No se observa neumotórax.", "pleural effusion", 1),
        ("INDICATION: Pneumonia.\nFINDINGS: The lungs are clear.", "pneumonia", 0),
        ("L4-5: Central disc protrusion. L5-S1: Normal.", "L4-L5 disc herniation", 1),
        ("L4-5: Central disc protrusion. L5-S1: Normal.", "L5-S1 disc herniation", 0),
        ("She reports headache and denies chest pain.", "headache", 1),
        ("She reports headache and denies chest pain.", "chest pain", 0),
    ],
)
def test_finding_is_answered(labeller, text, name, expected):
    assert ask_finding(labeller, text, name).decisions["q"] == expected


def test_details_and_evidence_come_from_the_matching_mention(labeller):
    text = "No pneumothorax. There is a new 1.2 cm nodule in the left upper lobe."
    names = {"nodule": "lung nodule", "air": "pneumothorax", "stone": "gallstones"}
    result = labeller.ask(text, {key: fr.Finding(name=name) for key, name in names.items()})
    nodule = result.details["nodule"]
    assert (nodule.status, nodule.side, nodule.change, nodule.size_mm) == (
        "present",
        "left",
        "new",
        12,
    )
    assert text[slice(*result.evidence_spans["nodule"])] == text.removeprefix("No pneumothorax. ")
    assert (result.details["air"].status, result.evidence["air"]) == ("negated", "No pneumothorax.")
    assert result.details["stone"].status == "unmentioned"
    assert not result.evidence.get("stone")


def test_fields_restrict_and_extend_a_name(labeller):
    text = "The right pleural effusion has increased. The left pleural effusion is unchanged."

    def decide(name="pleural effusion", **fields):
        return ask_finding(labeller, text, name, **fields).decisions["q"]

    assert decide(side="right", change=["new", "worse"]) == 1
    assert decide(side="left", change=["new", "worse"]) == 0
    assert decide(side="bilateral") == 1
    assert decide("ascites", synonyms=["pleural effusion"]) == 1
    assert decide("effusion", exclusions=["pleural effusion"]) == 0


def test_addendum_retracts_only_the_denied_side(labeller):
    text = "FINDINGS: Bilateral pleural effusions.\nADDENDUM: There is no left pleural effusion."
    result = ask_finding(labeller, text, "pleural effusion")
    assert (result.decisions["q"], result.details["q"].side) == (1, "right")


def test_impression_that_contradicts_the_body_wins_and_goes_to_review(labeller):
    text = "FINDINGS: Small right pneumothorax.\nIMPRESSION: No pneumothorax."
    result = ask_finding(labeller, text, "pneumothorax")
    assert (result.decisions["q"], result.caveats["q"]) == (0, ["conflicting_mentions"])
    assert result.review == ["q"]


@pytest.mark.parametrize("denial", ["No suspicious lung nodule.", "No new lung nodule."])
def test_qualified_denial_in_the_impression_retracts_nothing(labeller, denial):
    text = f"FINDINGS: There is a 3 mm nodule in the right lung.\nIMPRESSION: {denial}"
    assert ask_finding(labeller, text, "lung nodule").decisions["q"] == 1


@pytest.mark.parametrize(
    "text", ["Pas d'épanchement pleural.", "Kein Pleuraerguss.", "Плеврального выпота нет."]
)
def test_unknown_language_goes_to_review(labeller, text):
    assert "out_of_scope" in ask_finding(labeller, text, "pleural effusion").caveats["q"]


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"name": "no pleural effusion"}, "is a negation"),
        ({"name": "lung nodule", "exclusions": ["nodule"]}, "exclude all of it"),
        ({"name": "left"}, "no word that names a finding"),
        ({"name": "of the"}, "no word that names a finding"),
        ({"name": "left pneumothorax", "side": "right"}, "contradicts its side"),
    ],
)
def test_misleading_name_is_refused(labeller, fields, message):
    with pytest.raises(QuestionError, match=message):
        labeller.ask("Small left pneumothorax.", {"q": fr.Finding(**fields)})


@pytest.mark.parametrize(
    "name", ["pneumonia and lung nodule", "lung nodule > 8 mm", "lung nodule without cavitation"]
)
def test_name_with_a_condition_warns_and_goes_to_review(labeller, name, caplog):
    result = ask_finding(labeller, "Pneumonia and a 9 mm lung nodule.", name)
    assert "unknown_name" in result.caveats["q"]
    assert result.decisions["q"] == 1 or " and " in name
    assert "does not evaluate" in caplog.text


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("pneumothorax, left", [("pneumothorax", {"side": ("left",)})]),
        ("plueral efusion", [("pleural effusion", {})]),
        ("bilateral pneumothoraces", [("pneumothorax", {"side": ("bilateral",)})]),
        ("cysts in the kidneys", [("renal cyst", {})]),
        ("depressed skull fracture", [("skull fracture", {})]),
        ("small bowel dilatation", [("bowel dilatation", {})]),
        ("left atrial thrombus", [("thrombosis", {})]),
        ("pleural effusion or edema", [("pleural effusion", {}), ("edema", {})]),
        ("pulmonary nodule or mass", [("lung nodule", {}), ("lung mass", {})]),
        ("moderate to severe emphysema", [("emphysema", {"severity": ("moderate", "severe")})]),
        (
            "left rib or clavicle fracture",
            [("rib fracture", {"side": ("left",)}), ("clavicle fracture", {"side": ("left",)})],
        ),
    ],
)
def test_name_is_parsed(labeller, name, expected):
    model = labeller.model
    parsed = NameParser(model.lexicon, set(model.manifest.vocabulary)).parse_name(name)
    concepts = model.lexicon.concepts
    assert [(concepts[p.concepts[0]].names[0], p.attributes) for p in parsed] == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("The lung nodule, previously 4 mm, now measures 9 mm.", 9),
        ("The lung nodule has grown from 4 mm to 9 mm.", 9),
        ("A lung nodule 2 cm from the pleura measures 6 mm.", 6),
        ("FINDINGS: 15 mm lung nodule.\nADDENDUM: The lung nodule measures 5 mm.", 5),
    ],
)
def test_size_is_the_current_size(labeller, text, expected):
    assert ask_finding(labeller, text, "lung nodule").details["q"].size_mm == expected


@pytest.mark.parametrize("order", [1, -1])
def test_details_of_several_lesions_are_the_most_serious(labeller, order):
    sentences = [
        "Large right pleural effusion is worse.",
        "Small left pleural effusion is unchanged.",
    ]
    details = ask_finding(labeller, " ".join(sentences[::order]), "pleural effusion").details["q"]
    assert (details.side, details.change, details.severity) == ("bilateral", "worse", "severe")


def test_denial_at_another_level_retracts_nothing(labeller):
    text = "FINDINGS: Disc herniation at L4-5.\nADDENDUM: No disc herniation at L5-S1."
    assert ask_finding(labeller, text, "disc herniation").decisions["q"] == 1


@pytest.mark.parametrize(
    ("addendum", "expected"),
    [("On a second look there is no pleural effusion.", 0), ("No moderate pleural effusion.", 1)],
)
def test_only_a_contrasting_qualifier_limits_a_denial(labeller, addendum, expected):
    text = f"FINDINGS: Small right pleural effusion.\nADDENDUM: {addendum}"
    assert ask_finding(labeller, text, "pleural effusion").decisions["q"] == expected


@pytest.mark.parametrize(
    ("addendum", "is_flagged"),
    [("There is no definite pneumothorax.", True), ("No left pneumothorax.", False)],
)
def test_addendum_that_may_deny_a_finding_goes_to_review(labeller, addendum, is_flagged):
    text = f"FINDINGS: Small right pneumothorax.\nADDENDUM: {addendum}"
    assert bool(ask_finding(labeller, text, "pneumothorax").review) == is_flagged


@pytest.mark.parametrize(
    ("text", "expected"),
    [("Healed left rib fracture.", 0), ("Old left rib fracture.", 0), ("Acute rib fracture.", 1)],
)
def test_exclusion_applies_to_a_more_specific_finding(labeller, text, expected):
    result = ask_finding(labeller, text, "fracture", exclusions=["old fracture", "healed fracture"])
    assert result.decisions["q"] == expected


def test_side_is_never_guessed(labeller):
    text = "A 7 mm lung nodule in the upper lobe. The right kidney is normal."
    assert ask_finding(labeller, text, "lung nodule").details["q"].side is None
    result = ask_finding(labeller, text, "right lung nodule")
    assert (result.decisions["q"], result.review) == (0, ["q"])


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("Bilateral pleural effusions, new on the right.", "new left pleural effusion"),
        (
            "Bilateral pleural effusions, increased on the right and decreased on the left.",
            "improving left pleural effusion",
        ),
        ("FINDINGS: Left pneumothorax.\nIMPRESSION: Right pneumothorax.", "pneumothorax"),
        ("Appendix is normal.", "normal appendix"),
    ],
)
def test_answer_that_the_model_cannot_resolve_goes_to_review(labeller, text, name):
    assert ask_finding(labeller, text, name).review == ["q"]


def test_change_follows_from_two_sizes(labeller):
    text = "Left lung nodule measures 7 mm, previously 12 mm."
    assert ask_finding(labeller, text, "lung nodule").details["q"].change == "better"


def test_excluding_one_side_leaves_the_other(labeller):
    text, exclusions = "Bilateral pleural effusions.", ["left pleural effusion"]
    result = ask_finding(labeller, text, "pleural effusion", exclusions=exclusions)
    assert result.decisions["q"] == 1


def test_finding_at_the_end_of_a_long_sentence_is_found(labeller):
    text = "the study was reviewed on the workstation and " * 80 + "there is a large pneumothorax"
    assert ask_finding(labeller, text, "pneumothorax").decisions["q"] == 1


def test_answer_is_independent_of_the_batch_and_of_other_questions(labeller):
    text, question = "Mild cardiomegaly. No effusion.", fr.Finding(name="cardiomegaly")
    alone = labeller.ask(text, {"q": question}).answers["q"].noul
    labeller.model.encoder.segment_cache.clear()
    questions = {"q": question, "open": fr.Finding(name="posterior wall scar")}
    _, result = labeller.ask_many(["Large hiatal hernia. " * 20, text], questions)
    assert result.answers["q"].noul == pytest.approx(alone, abs=2e-3)


def test_stored_mentions_answer_a_new_finding_without_weights(labeller, tmp_path):
    text, questions = "Gallstones. No ascites.", {"q": fr.Finding(name="cholelithiasis")}
    (first,) = labeller.model.predict_batch([ModelInput(text, {"q": fr.Finding(name="ascites")})])
    shutil.copy(list_shipped_models()["mentions"] / "mentions.json", tmp_path)
    model = load_model(ModelOptions(str(tmp_path)))
    (second,) = model.predict_batch([ModelInput(text, questions, first.pack_mentions())])
    assert second.by_question["q"].details.status == "present"


def test_mentions_are_not_reused_for_another_text(labeller):
    stored, text = [{}], "The lungs are clear. There is ascites."
    labeller.predict_batch(["There is ascites."], resolve_task(None, "gallstones"), stored)
    (result,) = labeller.predict_batch([text], resolve_task(None, "ascites"), stored)
    assert text[slice(*result.evidence_spans["ascites"])] == "There is ascites."


def test_damaged_weights_are_refused(tmp_path):
    shutil.copytree(list_shipped_models()["mentions"], tmp_path, dirs_exist_ok=True)
    weights_file = json.loads((tmp_path / "mentions.json").read_bytes())["weights_file"]
    (tmp_path / weights_file).write_bytes(b"truncated")
    with pytest.raises(ModelError, match="damaged"):
        fr.load(tmp_path)


TEXTS = st.lists(
    st.sampled_from(
        [
            "no ",
            "left ",
            "effusion",
            ". ",
            ":\n",
            "\n- ",
            "\n\n",
            "IMPRESSION: ",
            "☒ ",
            "L4-5 ",
            "é",
            "x" * 300,
        ]
    ),
    max_size=40,
).map(lambda parts: "Chest " + "".join(parts))


@settings(max_examples=200, derandomize=True, deadline=None)
@given(TEXTS)
def test_segment_cores_cover_every_sentence_once(text):
    sentences = split_report(text)
    segments = split_segments(text, sentences)
    covered = [offset for segment in segments for offset in segment.core if offset < len(text)]
    assert len(covered) == len(set(covered))
    assert set(covered) >= {offset for s in sentences for offset in range(s.start, s.end)}
    for segment in segments:
        assert segment.text.split() == text[segment.start :][: len(segment.text)].split()


@settings(max_examples=25, derandomize=True, deadline=None)
@given(text=TEXTS)
def test_details_agree_with_the_decision(labeller, text):
    names = {"known": "left pleural effusion", "open": "L4-5 effusion"}
    result = labeller.ask(text, {key: fr.Finding(name=name) for key, name in names.items()})
    for key in names:
        is_asserted = result.details[key].status in ("present", "uncertain")
        assert is_asserted == result.decisions[key]


@settings(max_examples=15, derandomize=True, deadline=None)
@given(texts=st.lists(TEXTS | st.sampled_from(["of the", "The.", "Left effusion."]), max_size=4))
def test_stored_mentions_score_in_a_batch_as_a_new_report_does_alone(labeller, texts):
    names = ["bilateral effusion", "L4-5 effusion", "left chest", "effusion or chest pain"]
    task, stored = resolve_task(None, names), [{} for _ in texts]
    labeller.predict_batch(texts, resolve_task(None, "ascites"), stored)
    for text, actual in zip(texts, labeller.predict_batch(texts, task, stored), strict=True):
        expected = labeller.ask(text, task)
        for field in ("decisions", "review", "caveats", "details", "evidence"):
            assert getattr(actual, field) == getattr(expected, field)


def test_a_rare_word_is_not_silently_read_as_a_similar_one(labeller):
    texts = [
        "The findings are those of epiploic appendagitis.",
        "The findings are those of acute appendicitis.",
        "There is no pleural effusion.",
    ]
    rows = fr.label(texts, findings="epiploic appendagitis", model=labeller)
    assert rows["epiploic_appendagitis"][[0, 2]].tolist() == [1, 0]
    assert rows["review"][1] or not rows["epiploic_appendagitis"][1]
    assert not rows["review"][2]


def test_a_model_is_freed_without_the_garbage_collector(monkeypatch):
    # The `cached_start_up` fixture would keep a reference to the runtime.
    monkeypatch.setattr("firstread.models.mention.model.load_stages", load_stages)
    gc.disable()
    try:
        labeller = fr.load("mentions")
        ask_finding(labeller, "There is an anterior placenta.", "anterior low placenta")
        runtime = weakref.ref(labeller.model.encoder.runtime)
        del labeller
        assert runtime() is None
    finally:
        gc.enable()
