"""Fit a calibration, and certify its review band by cross-validation.

Scaling for the least error moves a finding's threshold towards "no", and a limit on error alone
accepts nearly every "no" of a rare finding. So a model that comes with thresholds keeps them
unless held-out cases show better ones, and the band always limits missed positives too.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from firstread.calibration import estimators
from firstread.calibration.decisions import (
    ABSENT,
    FOUND,
    OTHER,
    Calibration,
    CalibrationTargets,
    QuestionCalibration,
    Scaling,
    apply_scaling,
    flag_mandatory_review,
    grade_labels,
    select_probabilities,
)
from firstread.calibration.estimators import HeldOutAnswers
from firstread.schema.cases import NO_LABEL, CaseLogits, Cases, Flags, Floats, Labels
from firstread.schema.errors import CalibrationError
from firstread.schema.outputs import Fingerprint
from firstread.schema.task import Task

MIN_CASES = 20
_FINAL_FIT = -1
"""The fold index of the fit that holds no case out."""


@dataclass(frozen=True)
class ReviewCounts:
    """One question's counts, over its labeled cases. `metrics.json` uses these field names."""

    labelled: int
    accepted: int
    accepted_errors: int
    positives: int | None = None
    missed: int | None = None
    """Positives that were accepted as "no" or absent. The last three fields are set together."""
    missed_bound: float | None = None


@dataclass(frozen=True)
class ReviewWorkload:
    """The effect of reviewing only the flagged answers. `metrics.json` uses these field names."""

    questions: dict[str, ReviewCounts]
    accepted_share: float
    accepted_error: float | None
    cases_to_review: float
    """The fraction of cases with at least one flagged answer."""


@dataclass(frozen=True)
class CalibrationFit:
    calibration: Calibration
    workload: ReviewWorkload
    """Measured on held-out answers."""
    notes: list[str]
    """The targets that the cases could not support, and how many cases would."""
    is_correct: dict[str, Flags]
    """For each calibrated question, whether each case's held-out decision matches its label."""
    kept_questions: list[str]
    """The questions whose decisions remain those of the starting calibration."""


def fit_calibration(
    task: Task,
    cases: Cases,
    logits: Mapping[str, CaseLogits],
    model: Fingerprint,
    targets: CalibrationTargets,
    starting_calibration: Calibration | None = None,
) -> CalibrationFit:
    """Fit scalings, thresholds and a review band to `logits`, which no label has influenced.

    `starting_calibration` is bundled with the model, if any. Raises `CalibrationError` if no
    question has `MIN_CASES` answered cases with two different labels.
    """
    cases = replace(cases, labels={n: grade_labels(cases, n, logits[n]) for n in cases.labels})
    fitters = [
        _QuestionFitter(n, task, cases, logits[n], targets, starting_calibration)
        for n in cases.labels
    ]
    fitters = [fitter for fitter in fitters if fitter.can_calibrate]
    if not any(fitter.can_scale for fitter in fitters):
        raise CalibrationError(
            f"Calibration needs at least {MIN_CASES} labelled cases with a valid prediction,"
            " with examples of two different answers."
        )
    rng = np.random.default_rng(0)
    folds = estimators.assign_folds(cases, rng)
    for fold in range(_FINAL_FIT, folds.max() + 1):
        _fit_fold(fitters, fold, folds != fold, targets)
    kept_questions = []
    for fitter in fitters:
        fitter.predict_held_out(folds)
        if fitter.should_keep_starting_decisions():
            kept_questions.append(fitter.name)
            fitter.restore_starting_decisions()
            fitter.predict_held_out(folds)
        fitter.fit_review_rules()
    findings = [fitter for fitter in fitters if fitter.is_finding]
    uses_default_limit = bool(findings) and targets.max_missed is None
    if uses_default_limit:
        _apply_pooled_miss_threshold(findings)

    columns = zip(*(fitter.get_held_out_columns() for fitter in fitters), strict=True)
    held_out = HeldOutAnswers(*map(np.column_stack, columns))
    trials = held_out.select_cases(estimators.sample_independent_cases(cases, rng))
    # A kept threshold can give an answer that the new probabilities find more likely wrong than
    # right. Such an answer goes to review, even if the error limit would allow it.
    min_threshold = 0.5 if kept_questions else 0.0
    accept_from = estimators.certify_accept_threshold(
        trials, held_out, targets.max_error, min_threshold
    )
    calibration = Calibration(
        task=task.name,
        model=model,
        aims=targets,
        accept_from=accept_from,
        estimated_max_missed=estimators.DEFAULT_MAX_MISSED if uses_default_limit else None,
        questions={fitter.name: fitter.calibration for fitter in fitters},
        images=task.images,
        data_sha256=cases.digest,
        case_digests=sorted(set(filter(None, cases.text_digests))),
    )
    is_correct = {fitter.name: fitter.flag_correct(fitter.decisions) for fitter in fitters}
    is_accepted = dict(zip(is_correct, held_out.flag_accepted(accept_from).T, strict=True))
    decisions = {f.name: f.decisions for f in fitters if f.is_finding or f.name in cases.values}
    workload = measure_workload(task, cases, is_correct, is_accepted, decisions)
    notes = list(_describe_limitations(task, cases, calibration, trials))
    return CalibrationFit(calibration, workload, notes, is_correct, kept_questions)


class _QuestionFitter:
    """One question's data, scalings and held-out predictions, as `fit_calibration` fills them."""

    calibration: QuestionCalibration
    is_eligible: Flags
    is_possible_miss: Flags

    def __init__(
        self,
        name: str,
        task: Task,
        cases: Cases,
        case_logits: CaseLogits,
        targets: CalibrationTargets,
        starting_calibration: Calibration | None,
    ) -> None:
        self.name, self.case_logits, self.labels = name, case_logits, cases.labels[name]
        self._task, self._cases, self._targets = task, cases, targets
        self.is_finding, self._is_extraction = name in task.findings, name in cases.values
        self.is_usable: Flags = (self.labels != NO_LABEL) & case_logits.answered
        self.is_independent_positive = cases.select_one_per_group(
            self.is_usable & (self.labels == 1)
        )

        previous = starting_calibration.questions.get(name) if starting_calibration else None
        if previous and previous.question.meaning_hash != task.questions[name].meaning_hash:
            previous = None
        self.starting_scaling = previous.scaling if previous else None
        self._shipped_accept_from = (
            starting_calibration.get_accept_from(name)
            if starting_calibration and not starting_calibration.is_local
            else None
        )

        labels = self.labels[self.is_usable]
        # Fitted to one class alone, a question would never predict another answer. A value
        # that is always found correctly is safe: absence is then unseen, and goes to review.
        self.can_scale = len(labels) >= MIN_CASES and bool(
            np.ptp(labels) or (self._is_extraction and labels[0] == FOUND)
        )
        self.can_calibrate = self.can_scale or (len(labels) >= MIN_CASES and bool(previous))

        self.scalings: dict[int, Scaling] = {}
        """By held-out fold. A fold is missing if the other folds have no usable label."""
        self.probabilities = np.zeros(case_logits.logits.shape)
        self.decisions: Labels = np.zeros_like(self.labels)
        self._is_predicted = np.zeros_like(self.is_usable)

    def predict_held_out(self, folds: Labels) -> None:
        """Predict each case with the scaling of the fold that holds it out."""
        for fold, scaling in self.scalings.items():
            rows = np.flatnonzero(folds == fold)
            predicted = apply_scaling(self.case_logits.select_cases(rows), scaling)
            self.probabilities[rows], self.decisions[rows] = predicted
            self._is_predicted[rows] = self.is_usable[rows]

    def flag_correct(self, decisions: Labels) -> Flags:
        is_correct: Flags = (decisions == self.labels) & self._is_predicted
        return is_correct

    def should_keep_starting_decisions(self) -> bool:
        """Return True if `starting_scaling` exists and the fitted scalings are no more accurate."""
        # Another objective is a request for other thresholds. None applies to an extraction.
        has_other_objective = self._targets.decisions == "balanced" or (
            self._targets.sensitivity is not None and self.is_finding
        )
        if self.starting_scaling is None or (has_other_objective and not self._is_extraction):
            return False
        was_correct = self.flag_correct(apply_scaling(self.case_logits, self.starting_scaling)[1])
        is_correct = self.flag_correct(self.decisions)
        # An extraction has no decision bias, so keeping its decisions would also keep its
        # probabilities uncalibrated. It accepts any scaling that loses no correct answer.
        if self._is_extraction and self.can_scale and is_correct[was_correct].all():
            return False
        is_positive = get_positives(self._task, self._cases, self.name) & self._is_predicted
        return not estimators.is_improvement(self._cases, was_correct, is_correct, is_positive)

    def restore_starting_decisions(self) -> None:
        starting_scaling = self.starting_scaling
        assert starting_scaling is not None
        for fold, scaling in self.scalings.items():
            preserved = estimators.preserve_decisions(scaling, starting_scaling)
            self.scalings[fold] = starting_scaling if self._is_extraction else preserved

    def fit_review_rules(self) -> None:
        """Set `calibration`, and flag the held-out answers that its rules send to review."""
        question, scaling = self._task.questions[self.name], self.scalings[_FINAL_FIT]
        observed_labels = {*self.labels[self.is_usable], *[OTHER] * self._is_extraction}
        review_no_from, self.is_possible_miss = None, np.zeros_like(self.is_usable)
        if self.is_finding:
            yes_probabilities = apply_scaling(self.case_logits, scaling)[0][:, 1]
            review_no_from = self._find_miss_threshold(scaling, yes_probabilities)
            if review_no_from is not None:
                self.flag_possible_misses(yes_probabilities, review_no_from)
        self.calibration = QuestionCalibration(
            question=question,
            scaling=scaling,
            review_no_from=review_no_from,
            always_review=self._task.always_review.get(self.name, []),
            unseen=[
                option
                for index, option in enumerate(question.options)
                if index not in observed_labels
            ],
        )
        is_mandatory = flag_mandatory_review(self.calibration, self.case_logits, self.decisions)
        self.is_eligible = self._is_predicted & ~is_mandatory

    def _find_miss_threshold(self, scaling: Scaling, yes_probabilities: Floats) -> float | None:
        if max_missed := self._targets.max_missed:
            positive_probabilities = yes_probabilities[self.is_independent_positive]
            return estimators.certify_miss_threshold(positive_probabilities, max_missed)
        if self._shipped_accept_from is None or self.starting_scaling is None:
            return None
        # A "no" that the shipped band sent to review, or that was a "yes", is never accepted.
        shipped_threshold = 1 - self._shipped_accept_from
        return estimators.rescale_probability(shipped_threshold, self.starting_scaling, scaling)

    def flag_possible_misses(self, yes_probabilities: Floats, threshold: float) -> None:
        self.is_possible_miss |= (self.decisions == 0) & (yes_probabilities >= threshold)

    def get_held_out_columns(self) -> tuple[Floats, Flags, Flags, Flags]:
        """Return this question's column of each field of `HeldOutAnswers`."""
        confidence = select_probabilities(self.probabilities, self.decisions)
        return confidence, self.decisions != self.labels, self.is_eligible, self.is_possible_miss


def _fit_fold(
    fitters: Sequence[_QuestionFitter], fold: int, is_training: Flags, targets: CalibrationTargets
) -> None:
    """Set each fitter's scaling for `fold`. One that cannot scale keeps its starting scaling."""
    data = {
        fitter.name: (fitter.case_logits.logits[rows], fitter.labels[rows])
        for fitter in fitters
        if fitter.can_scale and (rows := fitter.is_usable & is_training).any()
    }
    fits = estimators.fit_scalings(data, {fitter.name for fitter in fitters if fitter.is_finding})
    for fitter in fitters:
        if fitter.name in fits:
            (logits, labels), (temperature, bias) = data[fitter.name], fits[fitter.name]
            scaled = logits / temperature + bias
            shift = estimators.compute_decision_bias(scaled, labels, targets, fitter.is_finding)
            fitter.scalings[fold] = Scaling(
                temperature=temperature, bias=bias.tolist(), decision_bias=shift.tolist()
            )
        elif fitter.starting_scaling and not fitter.can_scale:
            fitter.scalings[fold] = fitter.starting_scaling


def _apply_pooled_miss_threshold(findings: Sequence[_QuestionFitter]) -> None:
    """Limit the missed positives of all findings together, with one probability threshold."""
    yes_probabilities = np.column_stack([finding.probabilities[:, 1] for finding in findings])
    is_usable = np.column_stack([finding.is_usable for finding in findings])
    is_positive = np.column_stack([finding.is_independent_positive for finding in findings])
    is_accepted_no = np.column_stack(
        [(f.decisions == 0) & f.is_eligible & ~f.is_possible_miss for f in findings]
    )
    threshold = estimators.estimate_pooled_miss_threshold(
        yes_probabilities[is_accepted_no],
        is_positive[is_accepted_no],
        positive_count=int(is_positive.sum()),
        expected_positives=yes_probabilities[is_usable].sum(),
    )
    for finding in findings:
        finding.flag_possible_misses(finding.probabilities[:, 1], threshold)
        previous = finding.calibration.review_no_from
        if previous is None or threshold < previous:
            update = {"review_no_from": threshold}
            finding.calibration = finding.calibration.model_copy(update=update)


def get_positives(task: Task, cases: Cases, name: str) -> Flags:
    """Flag the cases that have the finding or the value. A choice or a score has none."""
    has_positives = name in task.findings or name in cases.values
    positives: Flags = (cases.labels[name] > ABSENT) & has_positives
    return positives


def measure_workload(
    task: Task,
    cases: Cases,
    is_correct: Mapping[str, Flags],
    is_accepted: Mapping[str, Flags],
    decisions: Mapping[str, Labels],
) -> ReviewWorkload:
    """Count the accepted answers, and the errors among them, from each question's case flags.

    Missed positives are counted for the findings and extractions that are in `decisions`.
    """
    questions, needs_review = {}, np.zeros(len(cases.ids), bool)
    for name in is_accepted:
        is_labeled, is_positive = cases.labels[name] != NO_LABEL, get_positives(task, cases, name)
        accepted = is_accepted[name] & is_labeled
        errors = accepted & ~is_correct[name]
        needs_review |= is_labeled & ~accepted
        questions[name] = ReviewCounts(
            int(is_labeled.sum()), int(accepted.sum()), int(errors.sum())
        )
        if name in decisions:
            misses = errors & (decisions[name] == ABSENT)
            trials = cases.select_one_per_group(is_positive)
            questions[name] = replace(
                questions[name],
                positives=int(is_positive.sum()),
                missed=int(misses[is_positive].sum()),
                missed_bound=estimators.compute_upper_bound(misses[trials].sum(), trials.sum()),
            )
    accepted_count = sum(entry.accepted for entry in questions.values())
    error_count = sum(entry.accepted_errors for entry in questions.values())
    return ReviewWorkload(
        questions,
        accepted_share=accepted_count / sum(entry.labelled for entry in questions.values()),
        accepted_error=error_count / accepted_count if accepted_count else None,
        cases_to_review=float(needs_review.mean()),
    )


def format_limit(fraction: float) -> str:
    """Format a target as a percentage without rounding it."""
    return f"{fraction * 100:g}%"


def _describe_limitations(
    task: Task, cases: Cases, calibration: Calibration, trials: HeldOutAnswers
) -> Iterator[str]:
    fitted, targets = calibration.questions, calibration.aims
    if omitted := [name for name in task.questions if name not in fitted]:
        yield f"Too few labels, or only one class, so always reviewed: {', '.join(omitted)}."
    if calibration.accept_from is None:
        yield _explain_missing_band(trials, targets.max_error, cases)
    min_slope = 5 * estimators.MIN_SLOPE
    if uninformative := [
        name for name, q in fitted.items() if 1 / q.scaling.temperature < min_slope
    ]:
        yield f"The model's ranking is little better than chance on: {', '.join(uninformative)}."
    if unseen := [f"{name} = {option}" for name, q in fitted.items() for option in q.unseen]:
        yield f"No case has these labels, so such an answer goes to review: {', '.join(unseen)}."
    if cases.groups:
        yield "With groups, each bound applies to one case from a new group, whatever its size."

    positive_counts = {
        name: int(cases.select_one_per_group(cases.labels[name] == 1).sum())
        for name in fitted
        if name in task.findings
    }

    def describe_shortfall(target: str, required: int, effect: str) -> Iterator[str]:
        if names := [f"{name} ({n})" for name, n in positive_counts.items() if n < required]:
            yield (
                f"{target} requires {required} positives. These findings have fewer, so {effect}:"
                f" {', '.join(names)}."
            )

    if targets.sensitivity:
        yield from describe_shortfall(
            f"A target of {format_limit(targets.sensitivity)} sensitivity",
            estimators.count_required_positives(targets.sensitivity),
            "their thresholds cover the labelled positives with no guarantee",
        )
    if targets.max_missed:
        yield from describe_shortfall(
            f"Bounding misses at {format_limit(targets.max_missed)}",
            estimators.estimate_sample_size(targets.max_missed) or 0,
            'every "no" goes to review',
        )
    if (targets.sensitivity or targets.max_missed) and (others := fitted.keys() - task.findings):
        yield f"Sensitivity and misses apply to yes/no questions, not {', '.join(sorted(others))}."


def _explain_missing_band(trials: HeldOutAnswers, max_error: float, cases: Cases) -> str:
    count, unit = len(trials.is_wrong), "groups" if cases.groups else "cases"
    message = (
        f"Every answer goes to review: {count} {unit} do not show {format_limit(max_error)} error."
        f" That requires at least {estimators.estimate_sample_size(max_error)} {unit}, and"
    )
    is_accepted = trials.flag_accepted(estimators.select_initial_threshold(trials, max_error))
    observed_rate = float(trials.is_wrong[is_accepted].mean()) if is_accepted.any() else 1.0
    required = estimators.estimate_sample_size(max_error, observed_rate)
    if required is None:
        return f"{message} a more accurate model. Raise --max-error, or use a better model."
    required = max(round(required / is_accepted.mean()), count + 1)
    case_note = f" (about {round(required * len(cases.ids) / count):,} cases)" * bool(cases.groups)
    return f"{message} about {required:,} like these{case_note}."
