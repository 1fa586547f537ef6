"""Follow-up recommendations in one report, and the readers of the task `follow-up`."""

import json

import pytest

import firstread as fr
from firstread.models.loader import load_model
from firstread.models.statements.follow_up.examinations import describe_examination
from firstread.models.statements.follow_up.recommendations import read_follow_up
from firstread.schema.options import ModelOptions
from firstread.text.document import parse_document
from tests.support import ROOT

NODULE, DATE, MONTHS, EXAM = fr.load_task("follow-up").questions
LEGEND = "Fleischner guidelines:\n<6 mm: optional CT at 12 months\n6-8 mm: CT at 6-12 months"


@pytest.fixture(scope="module")
def read():
    model = load_model(ModelOptions("mentions"))

    def read_report(text, exam="CT chest"):
        mentions = model.predict_states([text], {})[0].pack_mentions()
        return read_follow_up(parse_document(text), mentions, model.lexicon, exam)

    return read_report


@pytest.fixture(scope="module")
def labeller():
    return fr.load("mentions")


def summarize(statements):
    return [
        (r.modalities, r.region, r.interval and round(r.interval.upper_months, 1), r.is_conditional)
        for r in statements.recommendations
    ]


def test_each_recommendation_has_its_own_finding_and_fields(read):
    text = (
        "IMPRESSION:\n1. 7 mm left lower lobe nodule. Recommend low-dose chest CT in 6-12 months,"
        " then at 24 months.\n2. Left adrenal nodule. CT or MRI is advised within 4 weeks.\n"
        "3. Thyroid nodule; ultrasound could be obtained if it is palpable."
    )
    nodule, adrenal, thyroid = read(text).recommendations
    assert (nodule.finding, nodule.exam) == ("lung nodule", "low-dose chest CT")
    assert (nodule.interval, nodule.later_intervals) == ((6, 12, False), ((24, 24, False),))
    assert text[slice(*nodule.interval_span)] == "6-12 months"
    assert nodule.evidence == text[slice(*nodule.span)]
    assert (adrenal.finding, adrenal.region) == ("adrenal nodule", "abdomen")
    assert (adrenal.modalities, adrenal.interval.is_deadline) == (("CT", "MR"), True)
    assert (thyroid.modality, thyroid.region, thyroid.is_conditional) == ("US", "neck", True)
    assert not any(r.needs_review for r in (nodule, adrenal, thyroid))


@pytest.mark.parametrize(
    ("text", "exam", "expected"),
    [
        ("Pneumonia. Recommend followup to ensure resolution.", "CXR", (("XR",), "chest", None)),
        ("Consolidation. Please repeat the CXR in 6/52.", "CXR", (("XR",), "chest", 1.4)),
        ("LUNG NODULE. REC. F/U CT 6 MOS. TO CONFIRM.", "CT chest", (("CT",), "chest", 6)),
        ("Lung nodule. CT is advised. It should be done in 3 months.", "", (("CT",), "chest", 3)),
        ("Quiste pancreático. Control con RM al año.", "TC abdomen", (("MR",), "abdomen", 12)),
        (
            "Renal mass. It qualifies for MRI, which is advised on discharge.",
            "US kidney",
            (("MR",), "abdomen", None),
        ),
        (
            "Liver lesion.\nFollow-up recommendation:\n Study: MRI liver\n Interval: 4 months",
            "CT abdomen",
            (("MR",), "abdomen", 4),
        ),
        (
            "Lung nodule. CT in 6 months.\n\nBy category: 2, none; 3, 6 month CT; 4A, 3 month CT.",
            "CT chest",
            (("CT",), "chest", 6),
        ),
        ("Liver mass. Recommend MRI rather than CT.", "US liver", (("MR",), "abdomen", None)),
        ("Stop the drug and repeat MRI in 6 months.", "MRI liver", (("MR",), "abdomen", 6)),
        ("Recommend CT now and a clinic visit in 2 weeks.", "CXR", (("CT",), "chest", None)),
        (f"7 mm lung nodule. CT in 6 months.\n{LEGEND}", "CT chest", (("CT",), "chest", 6)),
        (
            "FINDINGS: Lung nodule, for which CT is advised.\nIMPRESSION: CT in 6 months.",
            "CT chest",
            (("CT",), "chest", 6),
        ),
        (
            "Recommend CT in 12 months.\nADDENDUM: The follow-up interval should be 3 months.",
            "CT chest",
            (("CT",), "chest", 3),
        ),
    ],
)
def test_one_firm_recommendation(read, text, exam, expected):
    statements = read(text, exam)
    assert summarize(statements) == [(*expected, False)]
    assert not statements.recommendations[0].needs_review


@pytest.mark.parametrize(
    "text",
    [
        f"The lungs are clear.\n{LEGEND}",
        "INDICATION: Outside report stated 'recommend CT in 6 months'.\nFINDINGS: Clear lungs.",
        "The prior report recommended CT in 6 months. The lungs are clear.",
        "TECHNIQUE: Follow-up CT was performed.\nFINDINGS: Clear lungs.",
        "Lung mass. Recommend CT-guided biopsy, and follow-up with oncology in 2 weeks.",
        "Recommend comparison with the prior CT. Recheck the PSA in 6 months.",
        "Old infarct. The findings do not call for MRI.",
        "Pulmonary venous return is normal on Doppler. No significant MR.",
        "No se considera necesario realizar PET-TC.",
        "Recommend CT in 6 months.\nADDENDUM: This recommendation is withdrawn.",
        "ADDENDUM: Kindly disregard our recommendation for MRI in 3 months.",
        "ADDENDUM: Ignore the suggested ultrasound in 1 year.",
        "ADDENDUM: The recommendation for MRI in 3 months is withdrawn.",
        "Clear lungs. Please contact us if further imaging is required.",
    ],
)
def test_text_that_is_not_a_recommendation(read, text):
    assert summarize(read(text)) == []


@pytest.mark.parametrize(
    ("text", "exam"),
    [
        ("Portable film after two days of antibiotics. The consolidation has improved.", "CXR"),
        ("Upright view after four days of drainage, compared with June 9. Less edema.", "CXR"),
        ("Repeat radiographs after 2 weeks in a cast. No displacement of the fracture.", "XR"),
        ("Follow-up CT after six weeks of steroids. The opacities have cleared.", "CT chest"),
        ("Chest CT at 12 months after lobectomy. No recurrence.", ""),
        ("TC de tórax tras tres meses de quimioterapia. La masa pulmonar es menor.", "TC"),
    ],
)
def test_an_opening_that_dates_the_examination_is_not_a_recommendation(read, text, exam):
    assert summarize(read(text, exam)) == []


@pytest.mark.parametrize(
    "text",
    [
        "Right basal pneumonia. Chest radiograph after 6 weeks of antibiotics. No effusion.",
        "Odd streaky zone at the base. Chest radiograph after 6 weeks of therapy. No effusion.",
        "Obtain a radiograph after 6 weeks of treatment. There is lingular consolidation.",
        "CT after 6 weeks of antibiotics. There is lingular consolidation.",
        "Radiograph in 6 weeks, after antibiotics. There is lingular consolidation.",
        "Repeat chest radiograph after 6 weeks.",
    ],
)
def test_a_request_after_treatment_is_not_the_title_of_its_report(read, text):
    assert len(read(text, "CXR").recommendations) == 1


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        # What is to be excluded
        ("Lingular consolidation. CT in 6 weeks to rule out a tumor.", "consolidation"),
        ("Neumonía basal. Se recomienda TC para descartar una masa subyacente.", "pneumonia"),
        ("Splenic laceration. Repeat CT in 3 days to look for an aneurysm.", "splenic laceration"),
        ("Persistent cough. Recommend CT to exclude a lung mass.", None),
        # Background to a negative conclusion
        ("Old rib fractures are unchanged. No metastases. Surveillance CT in 1 year.", None),
        ("FINDINGS: Hepatic steatosis.\nIMPRESSION: No recurrent tumor. CT in 1 year.", None),
        ("FINDINGS: 6 mm lung nodule.\nIMPRESSION: No embolism. CT in 1 year.", "lung nodule"),
        (
            "FINDINGS: Basal consolidation.\nIMPRESSION: No pneumothorax. Recommend CT in 6 weeks"
            " to confirm resolution.",
            "consolidation",
        ),
        # The conclusion precedes a sign that shares a word with the examination.
        (
            "Wrist effusion. A scaphoid fracture is suspected. Repeat wrist films in 2 weeks.",
            "scaphoid fracture",
        ),
        (
            "FINDINGS: A round shadow could be the nipple.\nIMPRESSION: Possible lung nodule."
            " Recommend a radiograph with nipple markers.",
            "lung nodule",
        ),
        # A finding that the catalogue lacks
        ("Bipartite patella. MRI of the knee is recommended.", "bipartite patella"),
        ("Probable thymoma. Recommend chest MRI.", "thymoma"),
        ("Cannot clear the spine; CT is required.", None),
    ],
)
def test_the_finding_is_the_reason_for_the_recommendation_or_none(read, text, expected):
    assert [r.finding for r in read(text, "").recommendations] == [expected]


@pytest.mark.parametrize(
    "text",
    [
        "Lung nodule. We advise a zorbogram in 3 months.",
        "Lung mass. PET/CT might be illuminating.",
        "Lung nodule. Consider CT in 6 months.",
        "Liver mass. The usual route is through MRI; this is recommended.",
        "Liver mass. MRI, a safe choice here recommended on discharge.",
        "Lung nodule. Follow-up is recommended.",
        "FINDINGS: Lung nodule. CT in 3 months.\nIMPRESSION: Lung nodule. CT in 12 months.",
    ],
)
def test_unfamiliar_or_conflicting_advice_goes_to_review(read, text):
    (recommendation,) = read(text).recommendations
    assert recommendation.needs_review


@pytest.mark.parametrize(
    "text",
    [
        "Lung nodule. Do not disregard the recommendation for CT in 6 months.",
        "Low tube. Withdraw it 2 cm then repeat CT in 1 day.",
    ],
)
def test_a_retraction_verb_that_retracts_no_advice_keeps_the_request(read, text):
    assert [r.modality for r in read(text).recommendations] == ["CT"]


def test_a_quantifier_in_the_cue_keeps_each_examination(read):
    text = "Breast mass. Mammogram and ultrasound are both advised in 4 months."
    assert [r.modality for r in read(text, "Mammogram").recommendations] == ["MG", "US"]


def test_a_gestational_age_is_not_an_interval(read):
    text = "Gestational age 20 weeks. Low placenta. Repeat ultrasound at 32 weeks is recommended."
    (recommendation,) = read(text, "US OB").recommendations
    assert (recommendation.interval, recommendation.needs_review) == (None, True)


def test_a_cancellation_has_its_finding_and_is_doubtful_if_conditional(read):
    (firm,) = read("Simple renal cyst. No further ultrasound is needed.").cancellations
    assert (firm.finding, firm.region, firm.modalities) == ("renal cyst", "abdomen", ("US",))
    (conditional,) = read("Lung nodule. If low risk, no follow-up is needed.").cancellations
    assert (firm.needs_review, conditional.needs_review) == (False, True)


def test_another_language_has_a_caveat(read):
    assert (
        "out_of_scope" in read("Rundherd rechts, keine Änderung und Kontrolle empfohlen.").caveats
    )


def test_a_sentence_longer_than_a_passage_is_read_to_its_end(read):
    text = f"{'the lungs are clear, ' * 200}recommend chest CT in 6 months"
    assert summarize(read(text)) == [(("CT",), "chest", 6, False)]


@pytest.mark.parametrize(
    ("name", "heading", "expected"),
    [
        ("CT CAP with contrast", "", (("CT",), ("chest", "abdomen", "pelvis"))),
        ("MRI CERVICAL AND THORACIC SPINE", "", (("MR",), ("spine",))),
        ("XR femoral neck", "", (("XR",), ("limb",))),
        ("Ecografía tiroidea", "", (("US",), ("neck",))),
        (None, "EXAM: MRI brain\nCOMPARISON: CT chest.", (("MR",), ("head",))),
        (None, "COMPARISON: CT chest.", ((), ())),
    ],
)
def test_an_examination_is_described_by_its_name_or_heading(name, heading, expected):
    document = parse_document(f"{heading}\nFINDINGS: No acute abnormality.")
    assert describe_examination(name, document) == expected


@pytest.mark.parametrize(
    ("text", "name", "expected"),
    [
        ("The lingular nodule shrank from 14 mm to 8 mm.", NODULE, 8),
        ("A 7 mm nodule lies 2 cm from the pleura in the right lower lobe.", NODULE, 7),
        ("There is a right upper lobe nodule. It measures 1.1 cm. Aorta 4 cm.", NODULE, 11),
        ("THYROID: 16 mm nodule.\nLUNGS: Clear.", NODULE, None),
        ("The 9 mm lung nodule has resolved.", NODULE, None),
        ("Nodule | Prior (mm) | Current (mm)\nRUL | 9 | 6\nLLL | 4 | 4", NODULE, 6),
        ("14 mm lung nodule.\nADDENDUM: The nodule measures 4 mm.", NODULE, 4),
        (f"5 mm lung nodule.\n{LEGEND}", NODULE, 5),
        (
            "Exam date: 9/25/2023. COMPARISON: 2/14/2023, 3/15/2022. Clear lungs.",
            DATE,
            "2023-02-14",
        ),
        ("Lungs clear after lobectomy on 5/13/2024. Signed 5/22/2024.", DATE, None),
        ("Pancreatic cyst; MRCP in 12 months. Lung nodule; CT in 3-6 months.", MONTHS, 3),
        ("Nodule 1: RUL, solid, 6 mm\nNodule 2: LLL, ground-glass, 11 mm", NODULE, 11),
        ("There are two lung nodules. The larger measures 14 mm and the smaller 6 mm.", NODULE, 14),
        ("Lung nodules, current (previous):\nRUL 9 mm (12 mm)\nLLL 4 mm (4 mm)", NODULE, 9),
        ("Lung nodule (before / now): RUL 12 mm / 9 mm", NODULE, 9),
        ("Right lower lobe nodule, 11 mm (14 mm on the March study).", NODULE, 11),
        ("Lung nodule with a 5 mm solid component, overall 17 mm.", NODULE, 17),
        ("38 mm cavitating LLL tumour with a 9 mm nodule in the same lobe.", NODULE, 38),
        ("Interval removal of the right chest tube since 1/30/2024.", DATE, "2024-01-30"),
        ("CT CHEST 10/21/2024 comparison 10/16/2023\nThe lungs are clear.", DATE, "2023-10-16"),
        ("Prior CT date: 08/22/2023\nThe lungs are clear.", DATE, "2023-08-22"),
        ("Consolidation. Please book a chest film for 8/52.", MONTHS, 1.8),
        ("Lung nodule. Another look in half a year would be wise.", MONTHS, 6),
        ("The lung nodule measures 7 mm today and 10 mm at baseline.", NODULE, 7),
        ("Lung nodule. Patient should be scanned again in 90 days.", MONTHS, 3),
        ("Lung nodule. Suggest CT in 3/12.", MONTHS, 3),
        (
            "XR KNEE 04/21/2025\nCOMPARISON EXAM: MRI from 01/15/2024\nNo fracture.",
            DATE,
            "2024-01-15",
        ),
        ("Rib lesion. We advise an isotope bone scan.", EXAM, "isotope bone scan"),
        ("Nódulo pulmonar. TC de control en 6-12 meses.", EXAM, "TC"),
        ("Nódulo. Se recomienda TC de tórax de control.", EXAM, "TC de tórax"),
    ],
)
def test_the_task_gives_a_value_without_review(labeller, text, name, expected):
    result = labeller.ask(text, "follow-up")
    assert (result.decisions[name], name in result.review) == (expected, False)


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("The right upper lobe nodule: 12 mm at the outset, 9 mm of late.", NODULE),
        ("The right upper lobe nodule previously measured 8 mm.", NODULE),
        ("Lungs are clear. Comparison 2/14/2023. Heart normal. See 5/16/2023 too.", DATE),
        ("Of the lung nodules, the 9 mm one has resolved and the 4 mm one remains.", NODULE),
        ("Of the lung nodules, the 4 mm one remains and the 9 mm one has resolved.", NODULE),
        ("A 14 mm nodule lies in the palm. The wrist is intact.", NODULE),
        ("The gliosis is stable since 2/14/2023. Last seizure was on 5/16/2023.", DATE),
        ("Exam date: 5/16/2023\nStudy date: 2/14/2023\nThe lungs are clear.", DATE),
        ("Heart size has increased from the radiograph of 31.2.2023.", DATE),
        ("Lung nodule: CT in 3 months. That was an error. Liver MRI in 1 month.", MONTHS),
        ("The lungs are clear. The heart is normal. Revisit this in 6 months.", MONTHS),
        ("Lung nodule. Recommend CT, leaving a gap of 6 months.", MONTHS),
    ],
)
def test_a_candidate_that_no_rule_explains_sends_the_task_to_review(labeller, text, name):
    assert name in labeller.ask(text, "follow-up").review


@pytest.mark.parametrize(
    "advice",
    [
        "Needs watching.",
        "I'd want this looked at in 3 months.",
        "Annual review is recommended.",
        "Revisit this in 6 months.",
        "Bring her back in the spring for another scan.",
        "Repeat CT after two cycles.",
    ],
)
def test_half_understood_advice_gives_a_flagged_recommendation(read, advice):
    assert [r.needs_review for r in read(f"8 mm lung nodule. {advice}").recommendations] == [True]


def test_two_equal_recommendations_send_the_task_to_review(labeller):
    result = labeller.ask("Liver lesion: MRI in 3 months. Goiter: US in 1 year.", "follow-up")
    assert {MONTHS, EXAM} <= set(result.review)


def test_the_task_meets_its_bars_on_a_batch_of_the_corpus(labeller):
    lines = (ROOT / "corpus" / "follow_up" / "batch_3.jsonl").read_text("utf-8").splitlines()
    rows = list(map(json.loads, lines))
    results = labeller.ask_many([row["text"] for row in rows], "follow-up")
    outcomes = [
        (result.decisions[name] == value, name in result.review)
        for row, result in zip(rows, results, strict=True)
        for name, value in row["expected"].items()
        if name != EXAM
    ]
    assert sum(is_right for is_right, _ in outcomes) >= 0.93 * len(outcomes)
    assert outcomes.count((False, False)) <= 0.02 * len(outcomes)
