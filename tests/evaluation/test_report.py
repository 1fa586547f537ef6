import re
from dataclasses import replace

import numpy as np
import pytest
from playwright.sync_api import Locator, expect, sync_playwright

import firstread as fr
from firstread.calibration.decisions import CalibrationTargets
from firstread.calibration.fitting import fit_calibration
from firstread.cli.evaluate import _show_verdicts
from firstread.evaluation.report import EvaluatedModel, compute_metrics, write_report
from firstread.evaluation.verdicts import VerdictOptions
from firstread.formats.records import Source
from firstread.formats.table import Table
from firstread.runs.cases import CaseOutputs, InferenceCost
from tests.support import (
    CHROMIUM_PATH,
    SIMULATED_FINGERPRINT,
    create_case_logits,
    create_noul_task,
    simulate_predictions,
)

MARKUP = "<script>document.title='x'</script><img src=//example.invalid/a>"
SOURCE = Source(Table("cases.csv", ["report"], list), None, ["report"])


@pytest.fixture(scope="module")
def models():
    rng, task = np.random.default_rng(0), create_noul_task(3)
    task.questions["side"] = fr.Choice(criteria={"left": None, MARKUP: None, "both": None})
    task.questions["size"] = fr.Score(criteria=["small", "medium", "large"])
    cases, logits = simulate_predictions(rng, 400, 3, prevalence=0.1)
    cases.labels["q2"][:] = 0
    for name in ("side", "size"):
        cases.labels[name] = rng.integers(3, size=400)
        logits[name] = create_case_logits(
            4 * np.eye(3)[cases.labels[name]] + rng.normal(size=(400, 3))
        )
    cases = replace(
        cases,
        states=[f"{state} {MARKUP}" for state in cases.states],
        strata={"site": ["north", MARKUP] * 200},
    )
    calibration = fit_calibration(
        task, cases, logits, SIMULATED_FINGERPRINT, CalibrationTargets(max_error=0.05)
    ).calibration
    worse = {
        n: create_case_logits(r.logits + rng.normal(size=r.logits.shape)) for n, r in logits.items()
    }
    worse["side"].logits[:, 2] -= 100
    for case_logits in worse.values():
        case_logits.answered[0] = False
    cost = InferenceCost(0, None, None, None)
    return [
        EvaluatedModel(
            SIMULATED_FINGERPRINT, "CPU", calibration, task, cases, CaseOutputs(logits, {}, cost)
        ),
        EvaluatedModel(
            replace(SIMULATED_FINGERPRINT, name="worse"),
            "CPU",
            None,
            task,
            cases,
            CaseOutputs(worse, {0: "The record has no text."}, cost),
        ),
    ]


def test_the_verdicts_say_how_many_questions_have_no_labels(models, tmp_path, monkeypatch):
    monkeypatch.setattr("firstread.evaluation.intervals.RESAMPLE_COUNT", 0)
    task = models[1].task
    task = task.model_copy(update={"questions": task.questions | {"other": task.questions["q0"]}})
    write_report(tmp_path, [replace(models[1], task=task)], SOURCE, 0.02, error_count=0)
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "no labels for 1 of the task's 6 questions" in page


def test_the_advice_suits_a_model_whose_answers_are_all_flagged(models, tmp_path, monkeypatch):
    monkeypatch.setattr("firstread.evaluation.intervals.RESAMPLE_COUNT", 0)
    write_report(tmp_path, [replace(models[1], calibration=None)], SOURCE, 0.02, error_count=0)
    page = (tmp_path / "report.html").read_text("utf-8")
    assert "Every answer already goes to review." in page
    assert "<strong>Needs review</strong> Check every answer." in page


def test_the_terminal_names_the_option_and_bounds_no_empty_rate(models, monkeypatch):
    monkeypatch.setattr("firstread.evaluation.intervals.RESAMPLE_COUNT", 0)
    rows = []
    monkeypatch.setattr("firstread.cli.terminal.print_table", lambda _, table: rows.extend(table))
    (entry,) = compute_metrics(models[:1], 0.02, VerdictOptions())["models"]
    _show_verdicts(entry["name"], entry["verdicts"])
    missed = {row[0]: row[2] for row in rows}
    assert missed["q2"] == "no cases"
    assert re.fullmatch(r"\d+/\d+ level \d cases \([\d.]+%\)", missed["size"])


def test_metrics_warn_and_compare_and_hold_no_case_text(models, tmp_path):
    metrics = write_report(tmp_path, models, SOURCE, 0.02, error_count=0)
    better, worse = metrics["models"]
    assert "400 of the 400 cases have a text that was used for fitting" in better["warnings"][0]
    assert "Never chosen, though it occurs: side = both." in worse["warnings"]
    assert worse["failed"] == 1
    assert metrics["differences"][0]["macro"]["intervals"]["auroc"][1] < 0
    by_site = [site["macro"]["accuracy"] for site in better["by"]["site"].values()]
    assert np.mean(by_site) == pytest.approx(better["macro"]["accuracy"])
    assert not any("text 1" in file.read_text(encoding="utf-8") for file in tmp_path.glob("*.*"))


@pytest.mark.skipif(not CHROMIUM_PATH, reason="needs chromium on the PATH")
def test_the_page_in_a_browser(models, tmp_path, check_accessibility):
    metrics = write_report(tmp_path, models, SOURCE, 0.02, error_count=3)
    requests = []
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=CHROMIUM_PATH).new_page()
        page.on("request", lambda request: requests.append(request.url))
        page.goto((tmp_path / "report.html").as_uri())
        assert page.title() == "Validation of simulated"
        assert page.locator("script, img").count() == 0
        assert page.locator("blockquote").count() == 6
        assert MARKUP in page.locator("blockquote").first.inner_text()
        assert page.locator("svg.forest circle").count() == 5
        assert page.locator("#question-1 svg polyline").count() == 6
        assert page.locator("table.confusion").count() == 10
        text = page.inner_text("body")
        assert "undefined" in text
        assert "not measured" in text
        assert "have no labels" not in text
        assert "nan" not in page.content().lower().replace("provenance", "")
        assert not re.search(r"([-+]?\d\.\d{3}) to \1", text)
        assert page.locator("h2").first.inner_text() == "Verdicts"
        rows = page.locator("table.verdicts").first.locator("tbody tr")
        verdicts = metrics["models"][0]["verdicts"]["questions"]
        assert rows.locator("a").all_inner_texts() == list(verdicts)
        assert rows.locator(".badge").all_inner_texts() == [
            entry["verdict"].capitalize() for entry in verdicts.values()
        ]
        for width, scheme in ((1200, "light"), (380, "dark")):
            page.set_viewport_size({"width": width, "height": 800})
            assert page.evaluate("document.documentElement.scrollWidth") <= width
            page.emulate_media(color_scheme=scheme)
            check_accessibility(page)
            rows.first.scroll_into_view_if_needed()
            for cell in rows.first.locator("th, td").all():
                expect(cell).to_be_in_viewport(ratio=0.99)
        for index, activate in enumerate((Locator.click, lambda link: link.press("Enter"))):
            activate(rows.locator("a").nth(index))
            expect(page.locator(":target h3")).to_have_text(list(verdicts)[index])
        page.locator(".stacked td").last.scroll_into_view_if_needed()
        expect(page.locator(".stacked tbody th").last).to_be_in_viewport(ratio=0.9)
        assert page.pdf().startswith(b"%PDF")
    assert len(requests) == 1
