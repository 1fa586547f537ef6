"""The Explore view's routes, in process: on stored mentions, and on a fake model's rows."""

import csv
import io
import shutil
from itertools import product
from pathlib import Path
from uuid import uuid4

import pytest

import firstread as fr
from firstread.analytics.search import exploring, subjects
from firstread.models import loader
from firstread.runs.annotations import compute_blind_consensus
from firstread.runs.output import rewrite_output
from firstread.server import explore
from firstread.storage.annotations import AnnotationStore
from tests.review.client import OUTPUT, ApiError, ReviewClient, create_app
from tests.review.scripted import MIXED, label_rows
from tests.support import read_csv, write_csv

EFFUSION = "pleural effusion"
HEADER = ("id", "patient", "date", "exam", "report")
RECORDS = [
    ("a", "P1", "2024-01-05", "XR Chest", "No left pleural effusion on the old film.\r\n"
        "There is a new left pleural effusion."),
    ("b", "P1", "2024-01-10", "CT CHEST", "Stable right pleural effusion. Small pneumothorax."),
    ("c", "P2", "2024-03-31", "XR Chest", "No pleural effusion. The lungs are clear."),
    ("d", "P2", "2024-04-01", "XR Chest", "FINDINGS: Small pleural effusion.\n"
        "IMPRESSION: No pleural effusion."),
    ("=e", "", "", "", "There is a large left pleural effusion."),
    ("f", "P3", "2024-04-02", "CT CHEST", "The right pleural effusion is stable. There is a new"
        " left pleural effusion."),
    ("g", "P4", "2024-04-03", "CT CHEST", "Possible small pleural effusion."),
    ("h", "P5", "2024-04-04", "CT CHEST", ""),
]  # fmt: skip
MATCHES = ["a", "b", "=e", "f", "g"]
LABEL = ("label", "in.csv", "-o", "out.csv", "--overwrite", "--finding")


class ExploreClient(ReviewClient):
    def __init__(self, reviewer="A", app=None, **query):
        super().__init__(reviewer, app=app)
        self.reviewer, self.query = reviewer, query or {"finding": EFFUSION}

    def get_results(self, list_name="matches", page=None, by_patient=False, **filters):
        """Finish the scan, and return a page."""
        query = self.query | filters
        while len(set(self.post_json("explore/scan", query=query).values())) > 1:
            pass
        options = {"list_name": list_name, "page": page, "by_patient": by_patient}
        return self.post_json("explore/results", query=query, reviewer=self.reviewer, **options)

    def list_ids(self, list_name="matches", **filters):
        return [row["record"]["id"] for row in self.get_results(list_name, **filters)["rows"]]

    def open_report(self, record_id, list_name="matches"):
        results = self.get_results(list_name)
        (record,) = [r["record"] for r in results["rows"] if r["record"]["id"] == record_id]
        request = {"query": self.query, "reviewer": self.reviewer, "record": record}
        self.request = request | {"version": results["version"], "is_sample": list_name == "sample"}
        return self.post_json("explore/report", **request)

    def judge_match(self, record_id, verdict, list_name="matches", **fields):
        self.open_report(record_id, list_name)
        self.send_verdict(verdict, **fields)

    def send_verdict(self, verdict, **fields):
        self.post_json(
            "explore/verdict", verdict=verdict, token=uuid4().hex, **self.request | fields
        )

    def undo_verdict(self, event_id=None):
        event_id = event_id or self.get_results()["last_verdict"]["event_id"]
        self.post_json("explore/undo", reviewer=self.reviewer, token=uuid4().hex, event_id=event_id)

    def download_list(self, list_name="matches", **filters):
        version, start, content = self.get_results(**filters)["version"], 0, ""
        request = {"query": self.query | filters, "version": version, "list_name": list_name}
        while start is not None:
            part = self.post_json("explore/download", start=start, **request)
            content, start = content + part["content"], part["next_start"]
        return content

    def get_precision(self, **filters):
        precision = self.get_results(**filters)["precision"]
        return precision["confirmed_count"], precision["decided_count"]


@pytest.fixture(scope="module")
def model():
    return fr.load("mentions")


@pytest.fixture(autouse=True)
def small_steps(monkeypatch):
    monkeypatch.setattr(exploring, "_STEP_RECORD_COUNT", 3)
    monkeypatch.setattr(explore, "_SCAN_STEP_SECONDS", 0)
    monkeypatch.setattr(explore, "_DOWNLOAD_ROW_COUNT", 2)


@pytest.fixture
def client(run, model, monkeypatch, tmp_path, tmp_path_factory):
    """Label `RECORDS` once for ascites, and give each test a copy of the files."""
    monkeypatch.setattr(loader, "_load_named_model", lambda *_: model.model)
    if not (saved := tmp_path_factory.getbasetemp() / "explore-output").exists():
        write_csv("in.csv", [HEADER, *RECORDS])
        run(*LABEL, "ascites")
        shutil.copytree(tmp_path, saved)
    shutil.copytree(saved, tmp_path, dirs_exist_ok=True)
    return ExploreClient()


def list_marked_text(part, kind):
    return [part["text"][slice(*mark["span"])] for mark in part["marks"] if mark["kind"] == kind]


def test_first_rows_come_before_the_scan_ends_and_a_sample_or_download_only_after(client):
    results = client.post_json("explore/results", query=client.query)
    assert (results["scanned_count"], results["record_count"], len(results["rows"])) == (3, 8, 2)
    assert results["precision"]["population_count"] == 0
    with pytest.raises(ApiError, match="has not finished"):
        client.post_json("explore/download", query=client.query, version=results["version"])
    assert client.list_ids() == MATCHES


def test_evidence_is_marked_by_its_offsets(client):
    report = client.open_report("a")
    assert list_marked_text(report, "current") == ["There is a new left pleural effusion."]
    assert [m["span"][0] for m in report["marks"] if m["kind"] == "value"] == [
        RECORDS[0][4].rindex(EFFUSION)
    ]
    for side, text in (("left", "new left"), ("right", "The right")):
        row = next(r for r in client.get_results(side=side)["rows"] if r["record"]["id"] == "f")
        assert (text in row["excerpt"]["text"], row["side"]) == (True, side)
        assert list_marked_text(row["excerpt"], "current") == [EFFUSION]


@pytest.mark.parametrize(
    ("filters", "matches", "doubtful", "unsearched"),
    [
        ({}, "a b =e f g", "d", "h"),
        ({"status": "uncertain"}, "g", "d", "h"),
        ({"status": "present"}, "a b =e f", "d", "h"),
        ({"side": "left"}, "a =e f", "d g", "h"),
        ({"side": "bilateral"}, "f", "d g", "h"),
        ({"change": ["new", "worse"]}, "a f", "d", "h"),
        ({"side": "right", "change": ["new"]}, "", "d", "h"),
        ({"exam": "xr"}, "a", "d", "=e"),
        ({"since": "2024-01-10", "until": "2024-04-02"}, "b f", "d", "=e"),
        ({"exclude": "pneumothorax"}, "a =e f g", "d", "h"),
    ],
)
def test_a_filter_loses_no_record_silently(client, filters, matches, doubtful, unsearched):
    lists = [client.list_ids(name, **filters) for name in ("matches", "doubtful", "unsearched")]
    assert lists == [matches.split(), doubtful.split(), unsearched.split()]
    assert all(row["error"] for row in client.get_results("unsearched", **filters)["rows"])
    assert all(row["reasons"] for row in client.get_results("doubtful", **filters)["rows"])


def test_matches_are_counted_by_report_patient_and_month(client):
    results = client.get_results()
    counts = [results["counts"][n] for n in ("searched", "matches", "matching_patients")]
    assert counts == [7, 5, 4]
    assert results["months"] == {"": 1, "2024-01": 2, "2024-03": 0, "2024-04": 2}
    assert client.get_results(by_patient=True, since="2024-04-01")["months"]["2024-01"] == 1


def test_the_download_equals_the_file_of_the_search_command(client, run):
    client.judge_match("a", "no")
    client.judge_match("b", "yes")
    client.judge_match("d", "yes", "doubtful")
    for filters in ({}, {"exclude": "pneumothorax"}, {"since": "2024-01-10"}):
        options = [word for name, value in filters.items() for word in (f"--{name}", value)]
        run("search", "out.csv", "--finding", EFFUSION, *options, "-o", "hits.csv")
        assert client.download_list(**filters).encode() == Path("hits.csv").read_bytes()
    rows = csv.DictReader(io.StringIO(client.download_list()))
    assert [row["id"] for row in rows] == ["b", "d", "'=e", "f", "g"]


def test_a_verdict_survives_a_restart_and_becomes_the_label_of_a_later_question(client, run):
    client.judge_match("a", "no")
    restarted = ExploreClient(finding="Pleural Effusion")
    results = restarted.get_results()
    assert [row["verdict"] for row in results["rows"]] == ["no", None, None, None, None]
    assert (results["counts"]["matches"], results["counts"]["rejected"]) == (4, 1)
    assert ReviewClient().open_case().case is None
    run(*LABEL, EFFUSION)
    assert [row["pleural_effusion"] for row in read_csv(OUTPUT)[:2]] == ["0", "1"]
    with pytest.raises(ApiError, match="A newer run"):
        client.send_verdict("yes")
    ExploreClient(question="pleural_effusion").judge_match("b", "no")
    rewrite_output(OUTPUT)
    assert read_csv(OUTPUT)[1]["pleural_effusion"] == "0"
    run(*LABEL, "ascites")
    assert client.get_results()["counts"]["rejected"] == 2


def test_a_verdict_needs_an_opened_report_and_is_never_blind(client):
    client.judge_match("a", "yes", "sample")
    with pytest.raises(ApiError, match="Open the report"):
        client.send_verdict("no", reviewer="B")
    client.open_report("b")
    store = AnnotationStore(OUTPUT)
    assert (len(list(store)), compute_blind_consensus(list(store))) == (1, {})
    key = bytes.fromhex(client.request["record"]["annotation_key"])
    assert [len(store.list_exposed_questions(name, key)) for name in "aB"] == [1, 0]


def label_blind_sample(reviewer, *names):
    """Answer "no" to `names` in every case, and return the answers that do not count as blind."""
    client, warned = ReviewClient(reviewer, "sample"), set()
    for _ in RECORDS[:-1]:
        case = client.open_case().case
        warned |= {(case["record"]["id"], name) for name in case["exposed_questions"]}
        client.submit_answers(**dict.fromkeys(names, 0))
    own = [
        a
        for a in AnnotationStore(OUTPUT)
        if (a.event.reviewer, a.event.mode) == (reviewer, "sample")
    ]
    assert len(own) == len(names) * len(RECORDS[:-1])
    assert {(a.event.record_id, a.answer.question) for a in own if not a.event.is_blind} == warned
    return warned


@pytest.mark.parametrize(
    ("query", "ids", "names"),
    [
        ({"question": "pleural_effusion"}, MATCHES, ["pleural_effusion"]),
        ({"finding": "left pleural effusions"}, ["a", "=e", "f"], ["pleural_effusion"]),
        ({"finding": "effusion", "exam": "xr"}, ["a"], ["pleural_effusion"]),
        ({"finding": "pneumothorax"}, ["b"], []),
        ({"finding": "pneumothorax", "exclude": "ascites"}, ["b"], ["ascites"]),
    ],
)
def test_a_listed_record_is_not_blind_for_that_finding_and_reviewer(client, run, query, ids, names):
    run(*LABEL, EFFUSION, "--finding", "ascites")
    explorer = ExploreClient(**query)
    assert explorer.list_ids() == ids
    explorer.open_report(ids[0])
    assert label_blind_sample("A", "pleural_effusion", "ascites") == set(product(ids, names))


def test_a_listing_leaves_earlier_labels_blind_and_applies_to_a_later_question(client, run):
    client.judge_match("a", "yes")
    assert label_blind_sample("A", "ascites") == set()
    run(*LABEL, EFFUSION)
    assert label_blind_sample("B", "pleural_effusion") == set()
    ExploreClient("B", question="pleural_effusion").get_results("doubtful")
    assert all(a.event.is_blind for a in AnnotationStore(OUTPUT) if a.event.mode == "sample")
    case = ReviewClient("A", "second").open_case().case
    expected = ["pleural_effusion"] * (case["record"]["id"] in MATCHES)
    assert (case["exposed_questions"], case["is_exposed"]) == (expected, False)


@pytest.mark.parametrize("query", [{"finding": EFFUSION}, {"question": "pleural_effusion"}])
def test_status_side_and_change_are_those_of_one_mention(client, run, query):
    texts = {
        "mixed": "The left pleural effusion has decreased. New right pleural effusion.",
        "hedged": "Left pleural effusion cannot be excluded. Moderate right pleural effusion.",
    }
    write_csv("in.csv", [("id", "report"), *texts.items()])
    run(*LABEL, EFFUSION, "--details")
    client = ExploreClient(**query)
    assert client.list_ids(side="left", change=["new"]) == []
    assert client.list_ids(change=["better"]) == ["mixed"]
    assert client.list_ids(side="left", status="present") == ["mixed"]
    assert client.list_ids(side="left", status="uncertain") == ["hedged"]
    assert client.list_ids(status="present") == ["mixed", "hedged"]
    for filters, options in (
        ({"side": "left"}, ("--side", "left")),
        ({"change": ["new"]}, ("--change", "new")),
    ):
        run("search", "out.csv", "--finding", EFFUSION, *options, "-o", "hits.csv")
        rows = csv.DictReader(io.StringIO(client.download_list(**filters)))
        # The command scores the finding again with the attribute, so `p` differs.
        assert [row | {"p": ""} for row in rows] == [
            row | {"p": ""} for row in read_csv("hits.csv")
        ]


def test_undo_reverts_only_the_reviewers_own_verdict_on_this_finding(client):
    other_finding = ExploreClient(app=client.app, finding="pneumothorax")
    other_reviewer = ExploreClient("B", client.app)
    client.judge_match("a", "no")
    other_finding.judge_match("b", "no")
    other_reviewer.judge_match("a", "yes")
    assert client.get_results("doubtful")["rows"][0]["reasons"] == ["undecided"]
    event_id = client.get_results()["last_verdict"]["event_id"]
    with pytest.raises(ApiError, match="not one of your verdicts"):
        other_reviewer.undo_verdict(event_id)
    for _ in range(2):
        client.undo_verdict(event_id)
    results = client.get_results()
    assert (results["rows"][0]["verdict"], results["last_verdict"]) == ("yes", None)
    assert other_finding.get_results()["counts"]["rejected"] == 1


def test_precision_counts_only_an_unbroken_run_of_the_random_sample(client):
    order = client.list_ids("sample")
    assert sorted(order) == sorted(MATCHES)
    assert ExploreClient().list_ids("sample") == order
    assert ExploreClient(app=create_app(seed=1)).list_ids("sample") != order
    client.judge_match(order[0], "yes")
    client.judge_match(order[1], "yes", "sample")
    assert client.get_results()["precision"]["interval"] is None
    client.judge_match(order[0], "no", "sample")
    assert client.get_precision() == (0, 1)
    for record_id, verdict in zip(order[1:], ("yes", "unsure", "yes"), strict=False):
        client.judge_match(record_id, verdict, "sample")
    assert client.list_ids("sample") == order
    assert client.get_results()["precision"] == {
        "population_count": 5,
        "confirmed_count": 2,
        "decided_count": 3,
        "undecided_count": 1,
        "interval": pytest.approx([0.2077, 0.9385], abs=1e-4),
    }
    assert client.list_ids("sample", side="left") == [i for i in order if i in ("a", "=e", "f")]
    client.undo_verdict()
    assert client.get_precision() == (1, 2)


def test_names_are_explained_and_old_scans_are_dropped(client, monkeypatch):
    notices = client.get_results(finding="pleural efusion")["notices"]
    assert notices == ["The finding 'pleural efusion' is read as 'pleural effusion'."]
    for filters, message in (
        ({"finding": "no effusion"}, "is a negation"),
        ({"since": "2025-01-01", "until": "2024-01-01"}, "is after until"),
        ({"finding": None, "question": "cyst"}, "has no question 'cyst'"),
    ):
        with pytest.raises(ApiError, match=message):
            client.get_results(**filters)
    monkeypatch.setattr(exploring, "_CACHED_SCAN_COUNT", 2)
    client.open_report("g")
    for finding in ("ascites", "pneumothorax"):
        client.get_results(finding=finding)
    assert client.post_json("explore/results", query=client.query)["scanned_count"] == 3
    client.send_verdict("no")
    assert client.get_results()["counts"]["rejected"] == 1


def test_a_question_reaches_every_positive_of_a_model_without_mentions(monkeypatch):
    monkeypatch.setattr(explore, "_PAGE_ROW_COUNT", 4)
    rows = [(f"p{i}", f"A nodule, number {i}.") for i in range(9)]
    label_rows([("n", "Normal."), *rows, ("d", "Possible nodule."), ("f", "FAILURE")])
    ReviewClient("B").open_case("n").submit_answers(nodule=1)
    client = ExploreClient(question="nodule")
    ids = [record_id for page in (1, 2, 3) for record_id in client.list_ids(page=page)]
    assert ids == ["n", *(record_id for record_id, _ in rows), "d"]
    assert (client.list_ids("doubtful"), client.list_ids("unsearched")) == (["d"], ["f"])
    assert list_marked_text(client.open_report("p0"), "current") == ["A nodule, number 0."]
    assert "--finding NAME" in client.post_json("explore/run")["search_problem"]
    with pytest.raises(ApiError, match="this output has none"):
        client.get_results(exclude="effusion")
    with pytest.raises(ApiError, match="no status, side or change"):
        client.get_results(side="left")


def test_a_question_scan_decompresses_only_doubtful_rows_and_equals_a_typed_finding(
    client, run, monkeypatch
):
    run(*LABEL, EFFUSION, "--finding", f"left {EFFUSION}", "--details")
    loaded_ids, load_rows = [], subjects.load_rows

    def record_rows(store, positions):
        records = load_rows(store, positions)
        loaded_ids.extend(record.id for record in records)
        return records

    monkeypatch.setattr(subjects, "load_rows", record_rows)
    picked, typed = ExploreClient(question="pleural_effusion"), ExploreClient()
    for filters in ({}, {"side": "left"}, {"change": ["stable"]}, {"status": "uncertain"}):
        for list_name in ("matches", "doubtful", "unsearched"):
            assert picked.list_ids(list_name, **filters) == typed.list_ids(list_name, **filters)
    # "d" is a doubtful "no", the flag of "g" is for the other question, and "h" failed.
    flagged = [r["id"] for r in read_csv("out.csv") if r["error"] or "pleural" in r["review"]]
    assert (flagged, loaded_ids) == (["d", "g", "h"], ["h"])


def test_verdicts_on_a_choice_a_score_and_a_value_are_their_labels():
    label_rows([("a", "A nodule of 7 mm."), ("b", "A nodule of 9 mm."), ("c", "Normal.")], MIXED)
    side = ExploreClient(question="side", answer="left")
    assert (side.list_ids(), side.list_ids(answer="right")) == (["a", "b", "c"], [])
    with pytest.raises(ApiError, match="must be one of: left, right"):
        side.judge_match("a", "no")
    side.judge_match("a", "no", correct_option="right")
    assert side.list_ids(answer="right") == ["a"]
    grade = ExploreClient(question="grade", answer="0")
    grade.judge_match("a", "no", correct_option="2")
    size = ExploreClient(question="size")
    assert [row["answer"] for row in size.get_results()["rows"]] == [7, 9]
    assert list_marked_text(size.open_report("a"), "value") == ["7 mm"]
    size.judge_match("a", "yes")
    size.judge_match("b", "no")
    with pytest.raises(ApiError, match="no value to confirm"):
        size.judge_match("c", "yes", "doubtful")
    assert [row["answer"] for row in csv.DictReader(io.StringIO(size.download_list()))] == ["7.0"]
    rewrite_output(OUTPUT)
    labels = [(row["side"], row["grade"], row["size"]) for row in read_csv(OUTPUT)]
    assert labels[:2] == [("right", "2", "7.0"), ("left", "0", "")]


def test_an_amended_report_loses_its_verdict_and_a_copy_shares_it():
    label_rows([("a", "A nodule."), ("b", "A large nodule."), ("c", "A large nodule.")])
    client = ExploreClient(question="nodule")
    assert client.open_report("b")["same_text_count"] == 2
    client.send_verdict("no")
    client.judge_match("a", "yes")
    label_rows([("a", "A small nodule."), ("b", "A large nodule."), ("c", "A large nodule.")])
    rows = client.get_results()["rows"]
    assert [(row["verdict"], row["reasons"]) for row in rows] == [
        (None, ["doubtful"]),
        ("no", []),
        ("no", []),
    ]
    assert client.list_ids(question="fracture") == []
