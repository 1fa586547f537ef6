"""Derive results from raw model outputs: answers, decisions, review flags, annotations, rules."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from firstread.calibration.decisions import (
    ABSENT,
    FOUND,
    MIN_LABEL_MASS,
    Calibration,
    apply_calibration,
    stack_logits,
)
from firstread.schema.outputs import (
    REVIEW_REASON_MESSAGES,
    Candidate,
    Comparator,
    ExtractedAnswer,
    Failure,
    ModelOutput,
    NoulAnswer,
    Result,
    ReviewReason,
    Usage,
    Value,
    build_answer,
    get_value_key,
    join_names,
)
from firstread.schema.questions import Choice, Duration, Extraction, Number, Question
from firstread.schema.task import Condition, Operand, Rule, Task, make_operand
from firstread.text.document import parse_document

if TYPE_CHECKING:
    # `review` and `export` finalize results, and must not wait for the model loader's imports.
    from firstread.pipeline.inference import Batch


def build_results(
    batch: "Batch",
    outputs: Sequence[ModelOutput | Failure],
    calibration: Calibration | None,
    model_names: Mapping[str, str],
) -> list[Result | Failure]:
    """Return the calibrated result of each state of `batch`, before escalation and rules.

    `model_names` has the name of the model that answers each question.
    """
    model_name = join_names(sorted(model_names.values()))
    answered_by = model_names if len(set(model_names.values())) > 1 else {}
    results = [
        output
        if isinstance(output, Failure)
        else _create_result(output, batch.task, model_name, answered_by)
        for output in outputs
    ]
    answered = [(i, result) for i, result in enumerate(results) if isinstance(result, Result)]
    for name, question in batch.task.questions.items() if answered else ():
        logits = stack_logits(outputs, name, question)
        predictions = apply_calibration(batch.task, name, logits, calibration)
        decisions, needs_review = predictions.decisions.tolist(), predictions.review.tolist()
        probabilities = predictions.probabilities.tolist()
        if isinstance(question, Extraction):
            for index, result in answered:
                candidate = logits.get_best_candidate(index) if decisions[index] == FOUND else None
                state = batch.states[index]
                _add_extracted_answer(
                    result, name, question, state, candidate, probabilities[index]
                )
        else:
            values = (
                question.options if isinstance(question, Choice) else range(len(question.options))
            )
            for index, result in answered:
                result.answers[name] = build_answer(question, probabilities[index])
                result.decisions[name] = values[decisions[index]]
        for index, result in answered:
            if needs_review[index]:
                result.review.append(name)
    return results


def _create_result(
    output: ModelOutput, task: Task, model_name: str, answered_by: Mapping[str, str]
) -> Result:
    """Return a result that has no answers yet."""
    outputs = output.by_question.items()
    return Result(
        model=model_name,
        answers={},
        usage=Usage(input_tokens=output.input_tokens),
        decisions={},
        review=[],
        label_mass={name: o.effective_label_mass for name, o in outputs},
        evidence={name: o.evidence for name, o in outputs if o.evidence},
        answered_by=dict(answered_by),
        notice=task.notice or None,
        caveats={name: list(o.caveats) for name, o in outputs if o.caveats},
        details={name: o.details for name, o in outputs if o.details},
        evidence_spans={name: o.evidence_span for name, o in outputs if o.evidence_span},
    )


def _add_extracted_answer(
    result: Result,
    name: str,
    question: Extraction,
    state: object,
    candidate: Candidate | None,
    probabilities: Sequence[float],
) -> None:
    """Add the answer to an extraction question. `candidate` is None if the value is absent."""
    text = span = None
    if candidate:
        document = parse_document(state)
        span = document.to_source_span(candidate.start, candidate.end)
        text = document.get_source_text(candidate.start, candidate.end)
        result.evidence[name] = document.get_evidence(candidate.start, candidate.end)
        sentence_span = document.expand_span(candidate.start, candidate.end)
        result.evidence_spans[name] = document.to_source_span(*sentence_span)
    answer = ExtractedAnswer(
        type=question.type,
        value=candidate.value if candidate else None,
        comparator=candidate.comparator if candidate else None,
        unit=question.unit if isinstance(question, Number | Duration) else None,
        text=text,
        span=span,
        confidence=probabilities[FOUND if candidate else ABSENT],
        p_absent=probabilities[ABSENT],
    )
    result.answers[name], result.decisions[name] = answer, answer.value


def list_review_reasons(result: Result, name: str) -> Sequence[ReviewReason]:
    """Return the reasons to review the answer to `name` whatever its probability."""
    if caveats := result.caveats.get(name):
        return caveats
    return ("low_label_mass",) if result.label_mass.get(name, 1) < MIN_LABEL_MASS else ()


def explain_review(
    result: Result, name: str, task: Task, calibration: Calibration | None
) -> list[str]:
    """Return a sentence for each reason that `name`, a question or a rule, is in review."""
    if name in task.rules:
        return ["The rule depends on an answer that needs review or has no exact value."]
    if reasons := list_review_reasons(result, name):
        return [REVIEW_REASON_MESSAGES[reason] for reason in reasons]
    if calibration is None or name not in calibration.questions:
        return ["The model is not calibrated for this question, so its probability is unverified."]
    entry, answer = calibration.questions[name], result.answers[name]
    if isinstance(answer, ExtractedAnswer):
        option, probability = "found" if answer.span else "absent", answer.confidence
    elif isinstance(answer, NoulAnswer):
        option = "yes" if result.decisions[name] else "no"
        probability = answer.noul if result.decisions[name] else 1 - answer.noul
    else:
        option = str(result.decisions[name])
        probability = answer.probabilities[option]
    if option in (*entry.always_review, *task.always_review.get(name, ())):
        return [f"The task sends every answer of '{option}' to review."]
    if (accept_from := calibration.get_accept_from(name)) is None:
        return ["The calibration accepts no answer without review, whatever its probability."]
    if probability < accept_from:
        return [f"The answer's probability is below {accept_from:.1%}, the threshold to accept it."]
    if option == "no" and (limit := entry.review_no_from) is not None and 1 - probability >= limit:
        return [f"The probability of yes is at least {limit:.1%}, so it may be a missed positive."]
    if option == "found":
        return ["The value is ambiguous, or cannot be computed from the text."]
    return ["The calibration had no labeled case of the model's likeliest answer."]


def merge_escalated_result(result: Result, escalated: Result) -> None:
    """Replace the answers of `result` with those that the escalation model gave, in place.

    An answer leaves review only if that model's calibration accepts it. One with no label mass
    stays in review, because that calibration was not fitted on such a text either.
    """
    result.review = [n for n in result.review if n in escalated.review or not result.label_mass[n]]
    for name, answer in escalated.answers.items():
        result.answered_by[name] = escalated.model
        if isinstance(answer, ExtractedAnswer):
            # The sentence of the first value is no evidence for the value that replaces it.
            _remove_evidence(result, name)
        if name in escalated.evidence or name in escalated.details:
            _remove_evidence(result, name)
    result.answers |= escalated.answers
    result.decisions |= escalated.decisions
    result.label_mass |= escalated.label_mass
    result.evidence |= escalated.evidence
    result.evidence_spans |= escalated.evidence_spans
    result.details |= escalated.details
    result.caveats = escalated.caveats | result.caveats
    result.usage.input_tokens += escalated.usage.input_tokens


def _remove_evidence(result: Result, name: str) -> None:
    result.evidence.pop(name, None)
    result.evidence_spans.pop(name, None)


@dataclass(frozen=True)
class AnnotatedValue:
    """The answer on which a record's reviewers agree."""

    value: Value | None
    comparator: Comparator | None
    span: tuple[int, int] | None


@dataclass(frozen=True)
class RecordAnnotations:
    values: Mapping[str, AnnotatedValue | None]
    """By question id. None means that the reviewers disagree or cannot tell."""
    stale_questions: Collection[str]
    """The questions that return to review, because their annotations no longer apply."""


def finalize_result(
    task: Task, result: Result, annotations: RecordAnnotations | None = None
) -> None:
    """Apply `annotations` and then the task's rules, in place.

    With `annotations`, `result` must already be finalized: a rule keeps its answer unless one of
    its inputs is annotated, and then has a probability only if the annotations alone decide it.
    """
    unknown = _apply_annotations(task, result, annotations) if annotations else ()
    # A threshold, an escalation or an annotation may have reversed the model's own decision.
    result.details = {
        name: details
        for name, details in result.details.items()
        if result.decisions[name] == (details.status in ("present", "uncertain"))
    }
    if not task.rules:
        return
    questions, review = task.questions, list(result.review)
    operands: dict[str, Operand] = dict(result.decisions)
    for name, answer in result.answers.items():
        if isinstance(answer, ExtractedAnswer):
            operands[name] = make_operand(answer.value, answer.status, answer.comparator)
    for name, rule in task.rules.items():
        is_satisfied, needs_review = rule.evaluate_rule(questions, operands, review)
        if needs_review:
            result.review.append(name)
        if not annotations:
            result.answers[name] = NoulAnswer(noul=_compute_rule_probability(rule, task, result))
        elif any(condition.of in annotations.values for condition in rule.conditions):
            uncertain = [n for n in questions if not annotations.values.get(n)]
            _, is_uncertain = rule.evaluate_rule(questions, operands, uncertain)
            result.answers[name] = NoulAnswer(noul=float(is_satisfied))
            if is_uncertain:
                del result.answers[name]
        else:
            continue
        _, is_unknown = rule.evaluate_rule(questions, operands, unknown)
        result.decisions[name] = None if is_unknown else int(is_satisfied)


def _apply_annotations(task: Task, result: Result, annotations: RecordAnnotations) -> set[str]:
    """Update the answers and review flags. Return the questions that now have no usable value."""
    for name, value in annotations.values.items():
        _replace_answer(result, name, task.questions[name], value)
    unknown = (task.questions.keys() - result.answers.keys()) | {
        name
        for name, answer in result.answers.items()
        if isinstance(answer, ExtractedAnswer) and answer.status == "unresolved"
    }
    flagged = {*result.review, *annotations.stale_questions, *unknown}
    result.review = [n for n in task.questions if n in flagged and not annotations.values.get(n)]
    return unknown


def _replace_answer(
    result: Result, name: str, question: Question, annotated: AnnotatedValue | None
) -> None:
    """Replace the model's answer by one of probability 1, or remove it if `annotated` is None."""
    predicted, decision = result.answers.pop(name, None), result.decisions[name]
    value = result.decisions[name] = annotated.value if annotated else None
    result.answered_by.pop(name, None)
    # The model's evidence and span are kept only if they support the annotated value.
    is_confirmed = value is not None and get_value_key(value) == get_value_key(decision)
    if not is_confirmed:
        _remove_evidence(result, name)
    if annotated is None:
        return
    if isinstance(question, Extraction):
        span = predicted.span if is_confirmed and isinstance(predicted, ExtractedAnswer) else None
        result.answers[name] = ExtractedAnswer(
            type=question.type,
            value=value,
            comparator=annotated.comparator,
            text=None,
            span=annotated.span or span,
            confidence=1.0,
            p_absent=float(value is None),
        )
    else:
        options = question.options if isinstance(question, Choice) else range(len(question.options))
        result.answers[name] = build_answer(question, [float(o == value) for o in options])


def _compute_rule_probability(rule: Rule, task: Task, result: Result) -> float:
    """Return the probability that `rule` holds, treating its conditions as independent."""
    probabilities = [
        _compute_condition_probability(c, task.questions[c.of], result) for c in rule.conditions
    ]
    if rule.needs == "all":
        return math.prod(probabilities)
    return 1 - math.prod(1 - probability for probability in probabilities)


def _compute_condition_probability(
    condition: Condition, question: Question, result: Result
) -> float:
    answer = result.answers[condition.of]
    if isinstance(answer, ExtractedAnswer):
        if condition.equals:
            return answer.p_absent if condition.equals == "absent" else 1 - answer.p_absent
        p_found = answer.confidence if answer.value is not None else 0
        operand = make_operand(answer.value, answer.status, answer.comparator)
        is_satisfied = condition.evaluate_condition(question, operand)
        # Nothing is known about any other value, so it meets the condition with probability 0.5.
        p_other = max(1 - answer.p_absent - p_found, 0)
        return p_found * (0.5 if is_satisfied is None else is_satisfied) + p_other / 2
    if isinstance(answer, NoulAnswer):
        return answer.noul if condition.equals == "yes" else 1 - answer.noul
    return sum(
        probability
        for level, (option, probability) in enumerate(answer.probabilities.items())
        if condition.evaluate_condition(question, option if isinstance(question, Choice) else level)
    )
