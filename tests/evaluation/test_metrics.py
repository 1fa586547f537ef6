import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest
from sklearn import metrics as sk

import firstread as fr
from firstread.calibration.decisions import CalibratedPredictions
from firstread.evaluation.intervals import format_interval, summarize_estimates
from firstread.evaluation.metrics import Predictions, Scorer, bootstrap_metrics

pytestmark = pytest.mark.filterwarnings("ignore:::sklearn")
NOUL = fr.Noul(instructions="?")


def create_predictions(question, labels, probabilities, answered=None):
    probabilities, labels = np.asarray(probabilities, float), np.asarray(labels)
    if probabilities.ndim == 1:
        probabilities = np.column_stack([1 - probabilities, probabilities])
    calibrated = CalibratedPredictions(
        probabilities, probabilities.argmax(axis=1), np.ones(len(labels), bool)
    )
    answered = np.ones(len(labels), bool) if answered is None else np.array(answered, bool)
    return Predictions.from_labels(question, labels, calibrated, answered)


def compute_metrics(predictions, weights=None, budget=0.25):
    weights = np.ones(len(predictions.labels)) if weights is None else np.array(weights, float)
    return {name: v[0] for name, v in Scorer(predictions, budget)(weights[:, None]).items()}


@st.composite
def generate_resamples(draw, options):
    """Labels (some blank), probabilities full of ties, and how often each case was drawn."""
    case = st.tuples(
        st.integers(-1, options - 1),
        st.lists(st.integers(1, 5), min_size=options, max_size=options),
        st.integers(0, 3),
    )
    drawn = draw(st.lists(case, min_size=1, max_size=30))
    drawn += [(label, [1] * options, 1) for label in range(options)]
    labels, votes, weights = map(np.array, zip(*drawn, strict=True))
    return labels, votes / votes.sum(axis=1, keepdims=True), weights


def expand_weights(labels, probabilities, weights):
    rows = np.repeat(np.arange(len(labels)), weights * (labels >= 0))
    return labels[rows], probabilities[rows], probabilities[rows].argmax(axis=1)


def compute_common_metrics(y, p, decisions):
    return {
        "accuracy": sk.accuracy_score(y, decisions),
        "balanced_accuracy": sk.balanced_accuracy_score(y, decisions),
        "log_loss": sk.log_loss(y, p),
    }


def assert_metrics_equal(actual, expected):
    assert {name: actual[name] for name in expected} == pytest.approx(expected, nan_ok=True)


@given(generate_resamples(2))
def test_a_noul_agrees_with_scikit_learn(sample):
    y, p, decisions = expand_weights(*sample)
    bins = np.minimum((p[:, 1] * 10).astype(int), 9)
    confidence = p.max(axis=1)
    accepted = [confidence >= level for level in set(confidence)]
    expected = {
        **compute_common_metrics(y, p, decisions),
        "auroc": sk.roc_auc_score(y, p[:, 1]),
        "average_precision": sk.average_precision_score(y, p[:, 1]),
        "sensitivity": sk.recall_score(y, decisions),
        "specificity": sk.recall_score(y, decisions, pos_label=0),
        "ppv": sk.precision_score(y, decisions, zero_division=np.nan),
        "f1": sk.f1_score(y, decisions),
        "brier": sk.brier_score_loss(y, p[:, 1]),
        "ece": sum(abs((p[:, 1] - y)[bins == index].sum()) for index in range(10)) / len(y),
        "coverage": max(
            [t.mean() for t in accepted if (decisions != y)[t].mean() <= 0.25], default=0
        ),
    }
    assert_metrics_equal(
        compute_metrics(create_predictions(NOUL, *sample[:2]), sample[2]), expected
    )


@given(st.integers(3, 5).flatmap(generate_resamples))
def test_a_score_agrees_with_scikit_learn(sample):
    y, p, decisions = expand_weights(*sample)
    question = fr.Score(criteria=list("abcde")[: p.shape[1]])
    tables = sk.multilabel_confusion_matrix(y, decisions)
    expected = {
        **compute_common_metrics(y, p, decisions),
        "auroc": sk.roc_auc_score(y, p, multi_class="ovr"),
        "average_precision": sk.average_precision_score(np.eye(p.shape[1])[y], p),
        "sensitivity": sk.recall_score(y, decisions, average="macro"),
        "specificity": np.mean(tables[:, 0, 0] / tables[:, 0].sum(axis=1)),
        "ppv": sk.precision_score(y, decisions, average="macro", zero_division=np.nan),
        "f1": sk.f1_score(y, decisions, average="macro"),
        "brier": sk.brier_score_loss(y, p),
        "mae": sk.mean_absolute_error(y, decisions),
        "weighted_kappa": sk.cohen_kappa_score(y, decisions, weights="quadratic"),
    }
    assert_metrics_equal(
        compute_metrics(create_predictions(question, *sample[:2]), sample[2]), expected
    )


@pytest.mark.parametrize(
    ("probabilities", "expected"), [([0.99, 0.9, 0.8, 0.7], 0.5), ([0.99, 0.8, 0.8, 0.7], 0.75)]
)
def test_the_confident_half_interpolates_within_ties(probabilities, expected):
    scored = compute_metrics(create_predictions(NOUL, [1, 0, 1, 0], probabilities))
    assert scored["confident_half_accuracy"] == pytest.approx(expected)


def test_a_failed_answer_counts_as_wrong_for_either_label():
    predictions = create_predictions(
        NOUL, [1, 0, 1, 0], [0.9, 0.1, 0.9, 0.1], answered=[1, 1, 0, 0]
    )
    expected = {"accuracy": 0.5, "sensitivity": 0.5, "specificity": 0.5, "auroc": 0.25}
    assert_metrics_equal(compute_metrics(predictions), {**expected, "coverage": 0.5})
    assert predictions.compute_confusion_matrix().tolist() == [[1, 0, 1], [0, 1, 1]]


def test_undefined_metrics_are_none_and_excluded_from_the_macro():
    scores = bootstrap_metrics(
        {
            "never": create_predictions(NOUL, [0] * 6, [0.1] * 6),
            "few": create_predictions(NOUL, [0, 1, -1, -1, -1, -1], [0.6, 0.7, 0, 0, 0, 0]),
        },
        np.arange(6),
        0.02,
    )
    never, macro = summarize_estimates(scores.questions["never"]), summarize_estimates(scores.macro)
    assert [never[m] for m in ("auroc", "sensitivity", "ppv", "balanced_accuracy")] == [None] * 4
    assert never["intervals"]["auroc"] is None
    assert macro["auroc"] == 1
    # Pooling the eight answers would give 7/8.
    assert macro["accuracy"] == 0.75


def test_the_headline_ece_pools_the_findings():
    high, low = (create_predictions(NOUL, [1] * n + [0] * (10 - n), [0.55] * 10) for n in (4, 7))
    macro = summarize_estimates(bootstrap_metrics({"a": high, "b": low}, np.arange(10), 0.02).macro)
    assert (macro["ece"], macro["ece_per_question"]) == pytest.approx((0, 0.15))


def test_intervals_have_the_binomial_width_and_widen_with_groups():
    labels = np.repeat(np.arange(100) < 30, 9).astype(int)
    predictions = {"q": create_predictions(NOUL, labels, [0.1] * 900)}
    for units, count in ((np.arange(900), 900), (np.arange(900) // 9, 100)):
        scores = bootstrap_metrics(predictions, units, 0.02)
        assert len(scores.macro["accuracy"].samples) == 2001
        low, high = summarize_estimates(scores.macro)["intervals"]["accuracy"]
        assert high - low == pytest.approx(2 * 1.96 * (0.21 / count) ** 0.5, rel=0.1)


def test_differences_are_paired():
    rng = np.random.default_rng(0)
    labels = rng.integers(2, size=200)
    noisy = np.clip(0.3 + 0.2 * labels + 0.15 * rng.normal(size=200), 0.01, 0.99)
    first, second = (
        bootstrap_metrics({"q": create_predictions(NOUL, labels, p)}, np.arange(200), 0.02)
        for p in (noisy, noisy**2)
    )
    # Squaring keeps the ranking, so only resamples that are shared give equal AUROCs.
    assert not second.subtract_baseline(first).macro["auroc"].samples.any()


def compute_intervals(predictions, units=None):
    units = np.arange(len(predictions.labels)) if units is None else np.array(units)
    macro = bootstrap_metrics({"q": predictions}, units, 0.02).macro
    return summarize_estimates(macro)["intervals"]


@pytest.mark.parametrize(("found", "positives"), [(2, 2), (0, 5), (4, 5), (1, 1), (29, 30)])
def test_a_small_proportion_covers_its_exact_interval(found, positives):
    probabilities = [0.9] * found + [0.1] * (positives - found + 50)
    predictions = create_predictions(NOUL, [1] * positives + [0] * 50, probabilities)
    intervals, exact = compute_intervals(predictions), binomtest(found, positives).proportion_ci()
    assert intervals["sensitivity"][0] == pytest.approx(exact.low)
    assert exact.high - 1e-9 <= intervals["sensitivity"][1] <= 1
    assert intervals["specificity"] == pytest.approx(list(binomtest(50, 50).proportion_ci()))


def test_perfect_separation_is_bounded_by_the_independent_positives():
    predictions = create_predictions(NOUL, [1, 1] + [0] * 50, [0.9, 0.8] + [0.1] * 50)
    assert compute_intervals(predictions)["auroc"] == pytest.approx([0.025**0.5, 1])
    one_patient = compute_intervals(predictions, [0, *range(51)])
    for metric in ("auroc", "sensitivity", "ppv"):
        assert one_patient[metric] == pytest.approx([0.025, 1])


@pytest.mark.parametrize("is_correct", [True, False])
@pytest.mark.parametrize(
    "question", [NOUL, fr.Choice(criteria=dict.fromkeys("abc")), fr.Score(criteria=list("abc"))]
)
def test_no_interval_is_a_point_when_every_resample_agrees(question, is_correct):
    count = len(question.options)
    labels = np.arange(4 * count) % count
    probabilities = np.eye(count)[labels if is_correct else (labels + 1) % count]
    predictions = dict.fromkeys("ab", create_predictions(question, labels, probabilities))
    scores = bootstrap_metrics(predictions, np.arange(len(labels)), 0.02)
    for summary in (scores.to_summary(), scores.subtract_baseline(scores).to_summary()):
        for entry in (summary["macro"], summary["questions"]["a"]):
            for metric, bounds in entry["intervals"].items():
                assert bounds[0] <= entry[metric] <= bounds[1]
                assert bounds[1] - bounds[0] > 0.02


@pytest.mark.parametrize(("case_count", "expected"), [(60, 0), (400, 0.025 ** (1 / 400))])
def test_full_coverage_needs_enough_cases_to_show_the_error_budget(case_count, expected):
    labels = np.arange(case_count) % 2
    intervals = compute_intervals(create_predictions(NOUL, labels, labels))
    assert intervals["coverage"] == pytest.approx([expected, 1])


def create_rare_findings(miss_counts, positive_count):
    """Return findings with disjoint positives, of which `miss_counts` rank below every negative."""
    indices = np.arange(len(miss_counts) * positive_count)
    findings = {}
    for index, miss_count in enumerate(miss_counts):
        is_positive = indices // positive_count == index
        scores = np.where(is_positive, 0.9 * (indices % positive_count >= miss_count), 0.1)
        findings[f"q{index}"] = create_predictions(NOUL, is_positive.astype(int), scores)
    return bootstrap_metrics(findings, indices, 0.02)


@pytest.mark.parametrize("miss_count", [0, 1, 5])
def test_a_macro_interval_of_equal_findings_is_near_the_exact_pooled_one(miss_count):
    scores = create_rare_findings([1] * miss_count + [0] * (10 - miss_count), positive_count=10)
    exact = binomtest(100 - miss_count, 100).proportion_ci()
    for metric in ("auroc", "sensitivity"):
        assert exact.low - 0.015 < scores.macro[metric].compute_interval()[0] <= exact.low


def test_an_interval_is_rounded_outwards():
    assert format_interval([0.99996, 1.0]) == "0.999 to 1.000"
    assert format_interval([0.0, 0.0002]) == "0.000 to 0.001"
    assert format_interval([-0.25, 0.3], "+") == "-0.250 to +0.300"
