"""Score a model on findings, with no local labels.

    python -m scripts.score_findings development --data DATA --cases CASES --openi train.csv
    python -m scripts.score_findings test --data DATA --openi test.csv

`development` uses the corpus's development passages and the even rows of mtsamples.jsonl, and can
print its errors. `test` uses the blind passages and the odd rows. A set whose file is not given is
omitted, and so is one that the model cannot answer.
"""

import argparse
import csv
import json
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

import numpy as np
from sklearn.metrics import balanced_accuracy_score, f1_score, roc_auc_score

import firstread as fr
from corpus import examples, markup
from firstread import tasks
from firstread.pipeline.inference import Batch
from firstread.pipeline.predictor import predict_batches
from firstread.schema.errors import QuestionError
from firstread.schema.task import Task

load_task = cache(tasks.load_task)

ASSERTED = ("present", "uncertain")
DETAILS = ("status", "side", "change")


@dataclass
class Case:
    text: str
    questions: dict
    expected: dict
    """By question id, whether the finding is present, or its details."""
    allow_review: bool = False
    result: fr.Result | None = field(default=None, init=False)


def read_rows(path):
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]


def create_task_case(text, task, expected, allow_review=False):
    questions = load_task(task).questions
    expected = {name: bool(value) for name, value in expected.items()}
    return Case(text, {name: questions[name] for name in expected}, expected, allow_review)


def create_name_case(text, yes_names, no_names):
    expected = dict.fromkeys(yes_names, True) | dict.fromkeys(no_names, False)
    return Case(text, {name: fr.Finding(name=name) for name in expected}, expected)


def derive_task_case(passage, task, is_mentioned_only):
    """Return the answers that the labels imply. An addendum can contradict them, so omit those."""
    catalogue, expected = markup.load_catalogue(), {}
    for name, concept_filter in markup.load_task_filters()[task].items():
        labels = markup.iterate_labels(passage)
        statuses = {
            x.status for x in labels if concept_filter.matches_concept(x.concept, catalogue)
        }
        is_present = not statuses.isdisjoint(ASSERTED)
        is_amended = is_present and "negated" in statuses and "addendum" in passage.text.lower()
        if (statuses or not is_mentioned_only) and not is_amended:
            expected[name] = is_present
    return create_task_case(passage.text, task, expected)


def derive_details_case(passage):
    """Return the details of each concept that has one label in the passage, relatives included."""
    catalogue, labels = markup.load_catalogue(), list(markup.iterate_labels(passage))
    expected = {}
    for label in labels:
        related = [x for x in labels if label.concept in catalogue.ancestors[x.concept]]
        if len(related) == 1 and (concept := catalogue.concepts[label.concept]).anatomy:
            status = {"resolved": "negated"}.get(label.status, label.status)
            status = status if status in (*ASSERTED, "negated") else "unmentioned"
            side, change = (label.side, label.change) if status in ASSERTED else (None, None)
            expected[concept.name] = {"status": status, "side": side, "change": change}
    return Case(passage.text, {name: fr.Finding(name=name) for name in expected}, expected)


def derive_span_case(passage):
    """Ask for each span by its own words, where the passage asserts or negates it consistently."""
    statuses = defaultdict(set)
    for mention in passage.mentions:
        statuses[passage.text[mention.start : mention.end].lower()].add(mention.labels[0].status)
    spans = {s: found for s, found in statuses.items() if not s.startswith(("no ", "not "))}
    yes_names = [span for span, found in spans.items() if found == {"present"}]
    return create_name_case(passage.text, yes_names, [s for s in spans if spans[s] == {"negated"}])


def load_corpus_sets(split) -> Iterator[tuple[str, Case]]:
    concepts = markup.load_catalogue().concepts
    for passage in examples.load_split(split):
        text, is_short = passage.text, len(passage.text) < 400
        is_chest, is_ct = passage.region == "chest", passage.modality == "CT"
        if passage.language == "es":
            if is_chest:
                yield "corpus cxr-es", derive_task_case(passage, "cxr-es", False)
            continue
        if passage.modality == "NOTE":
            yield "corpus clinical sentences", derive_span_case(passage)
        elif is_chest and is_short:
            yield "corpus wordings", derive_task_case(passage, "ct-chest" if is_ct else "cxr", True)
        elif is_chest and is_ct:
            yield "corpus ct-chest", derive_task_case(passage, "ct-chest", False)
        elif not is_chest:
            yield "corpus whole-body", derive_task_case(passage, "whole-body", False)
        yield "corpus names", create_name_case(text, passage.yes_names, passage.no_names)
        if is_short:
            yield "corpus details", derive_details_case(passage)
        held_out = defaultdict(bool)
        for label in markup.iterate_labels(passage):
            if concepts[label.concept].held_out:
                held_out[concepts[label.concept].name] |= label.status in ASSERTED
        yes_names = [name for name, is_present in held_out.items() if is_present]
        yield (
            "corpus held-out concepts",
            create_name_case(text, yes_names, {*held_out} - {*yes_names}),
        )


def load_mtsamples(data, split) -> Iterator[tuple[str, Case]]:
    for row in read_rows(data / "whole-body/mtsamples.jsonl")[split == "test" :: 2]:
        names = [name for name in load_task("whole-body").questions if name not in row["unclear"]]
        expected = {name: name in row["present"] for name in names}
        yield "mtsamples whole-body", create_task_case(row["text"], "whole-body", expected)
        yield "mtsamples names", create_name_case(row["text"], row["yes"], row["no"])


def load_openi(path) -> Iterator[tuple[str, Case]]:
    with path.open(encoding="utf-8", newline="") as file:
        for row in csv.DictReader(file):
            expected = {name: int(row[name]) for name in load_task("cxr").questions}
            yield "Open-i", create_task_case(row["report"], "cxr", expected)


def load_shared_cases(directory) -> Iterator[tuple[str, Case]]:
    for row in read_rows(directory / "everyday.jsonl"):
        if row["task"] != "follow-up":
            fields = (row["text"], row["task"], row["expected"], row.get("allow_review", False))
            yield "everyday", create_task_case(*fields)
    for row in read_rows(directory / "hard_findings.jsonl"):
        yield "hard_findings", create_task_case(row["text"], row["task"], row["expect"])
    for row in read_rows(directory / "ct_reports.jsonl"):
        yield "ct_reports", create_task_case(row["text"], "ct-chest", row["expect"])
    for row in read_rows(directory / "cxr_es.jsonl"):
        expected = {name: name in row["expect"] for name in load_task("cxr-es").questions}
        yield "cxr_es", create_task_case(row["text"], "cxr-es", expected)
    for row in read_rows(directory / "details.jsonl"):
        name = row["name"]
        yield "details", Case(row["text"], {name: fr.Finding(name=name)}, {name: row})


def answer_cases(labeller, cases):
    case_tasks = [Task(name="cases", questions=case.questions) for case in cases]
    for task in case_tasks:
        labeller.check_task(task)
    requests = [
        (labeller, Batch([c.text], task, None)) for c, task in zip(cases, case_tasks, strict=True)
    ]
    for case, (result,) in zip(cases, predict_batches(requests), strict=True):
        case.result = result if isinstance(result, fr.Result) else None


def score_decisions(cases, errors):
    """A failed record counts as a wrong answer that is flagged."""
    rows, by_question = [], defaultdict(list)
    for case in cases:
        for name, expected in case.expected.items():
            result = case.result
            probability = result.answers[name].noul if result else float(not expected)
            is_flagged = not result or name in result.review
            is_right = (probability >= 0.5) == expected or (case.allow_review and is_flagged)
            rows.append((expected, probability >= 0.5, is_right, is_flagged))
            by_question[name].append((expected, probability))
            if not is_right:
                evidence = result.evidence.get(name) if result else None
                summary = f"{name}: expected {expected:d}, {probability:.2f}{'?' * is_flagged}"
                errors.append((summary, evidence, case.text))
    expected, decided, is_right, is_flagged = np.array(rows).T
    scores = {
        "right": is_right.mean(),
        "wrong and unflagged": (~is_right & ~is_flagged).mean(),
        "flagged": is_flagged.mean(),
        "balanced accuracy": balanced_accuracy_score(expected, decided),
    }
    if len(rows) > 10 * len(cases):
        columns = [np.array(pairs).T for pairs in by_question.values()]
        columns = [(labels, p) for labels, p in columns if 0 < labels.sum() < len(labels)]
        scores = {
            "AUROC": np.mean([roc_auc_score(labels, p) for labels, p in columns]),
            "F1": np.mean([f1_score(labels, p >= 0.5) for labels, p in columns]),
            "reports to review": np.mean([not c.result or bool(c.result.review) for c in cases]),
        }
    return len(rows), scores


def score_details(cases, errors):
    rows = []
    for case in cases:
        for name, expected in case.expected.items():
            found = case.result.details[name] if case.result else None
            rows.append([bool(found) and getattr(found, key) == expected[key] for key in DETAILS])
            if not all(rows[-1]):
                errors.append(
                    (f"{name}: expected {[expected[k] for k in DETAILS]}", found, case.text)
                )
    return len(rows), dict(zip(DETAILS, np.mean(rows, axis=0), strict=True))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("split", choices=["development", "test"])
    parser.add_argument("--model", default="mentions")
    parser.add_argument("--data", type=Path, help="the directory that contains whole-body/")
    parser.add_argument("--cases", type=Path, help="the directory of the fictional cases")
    parser.add_argument("--openi", type=Path, help="a table of Open-i reports and cxr labels")
    parser.add_argument("--only", default="", help="score only the sets whose name contains this")
    parser.add_argument("--errors", type=Path, help="write the wrong answers to this file")
    options = parser.parse_args()
    if options.errors and options.split == "test":
        parser.error("--errors would reveal the blind set; use it with development")
    sets = defaultdict(list)
    for name, case in [
        *load_corpus_sets(options.split),
        *(load_mtsamples(options.data, options.split) if options.data else ()),
        *(load_openi(options.openi) if options.openi else ()),
        *(load_shared_cases(options.cases) if options.cases else ()),
    ]:
        if case.expected and options.only in name:
            sets[name].append(case)
    labeller, lines = fr.load(options.model), []
    for name, cases in sorted(sets.items()):
        try:
            answer_cases(labeller, cases)
        except QuestionError as error:
            print(f"{name}: omitted. {str(error)[:100]}")
            continue
        errors = []
        count, scores = (score_details if "details" in name else score_decisions)(cases, errors)
        figures = ", ".join(f"{metric} {value:.3f}" for metric, value in scores.items())
        print(f"{name} ({len(cases)} texts, {count} answers): {figures}", flush=True)
        lines += [
            f"{name} | {summary} | {detail!r} | {text!r}\n" for summary, detail, text in errors
        ]
    if options.errors:
        options.errors.write_text("".join(lines), encoding="utf-8")


if __name__ == "__main__":
    main()
