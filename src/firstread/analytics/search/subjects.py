"""What Explore searches for: a typed finding, or one answer to a question of the output.

A subject gives the model's answers, without annotations, in two forms: arrays for every record,
and the cells and the evidence of the few records that are displayed or downloaded.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from firstread.analytics.search.deciding import Decider, Decisions, VerdictFinder
from firstread.analytics.search.grouping import OMISSION_ERRORS
from firstread.analytics.search.hits import Answers, Hits
from firstread.models.mention.batch import ReportBatch
from firstread.models.mention.model import MentionModel
from firstread.models.mention.report import UNCERTAIN
from firstread.models.mention.scoring import NO_CANDIDATE, VALUE_PRIORITIES
from firstread.pipeline.inference import get_mention_key
from firstread.runs.annotations import AnnotationResolver
from firstread.schema.errors import InputError
from firstread.schema.mentions import ATTRIBUTES
from firstread.schema.outputs import Value
from firstread.schema.questions import Choice, Extraction, Finding, Noul, Question
from firstread.storage.scanning import (
    RecordFilter,
    ScannedRecord,
    Scanner,
    load_outcomes,
    load_rows,
)
from firstread.storage.store import RunMetadata, Store, StoredRecord

NOT_SEARCHED = -2
"""The value of a record for which the model has no answer."""
DETAIL_NAMES = ("status", "side", "change", "severity", "size_mm")
SIDES, CHANGES = ATTRIBUTES["side"], VALUE_PRIORITIES["change"]
"""The values that the indices in `scoring.Details` stand for."""
_ALL_ATTRIBUTES = np.iinfo(np.uint32).max


def get_attribute_bit(side_index: Any, change_index: Any) -> Any:
    """Return the bit of `ModelAnswers.attributes` for indices into `SIDES` and `CHANGES`."""
    return 1 << (side_index * len(CHANGES) + change_index)


class ModelAnswers(NamedTuple):
    """The model's answers, with one item for each record."""

    values: NDArray[np.int8]
    """1, 0 or `NOT_SEARCHED`."""
    needs_review: NDArray[np.bool_]
    attributes: NDArray[np.uint32]
    """A bit for each pair of a side and a change that one supporting mention states."""
    uncertain_attributes: NDArray[np.uint32]
    """The bits that only uncertain mentions state, or every bit if the answer is uncertain."""

    @classmethod
    def create_negative(cls, count: int) -> "ModelAnswers":
        dtypes = (np.int8, bool, np.uint32, np.uint32)
        return cls._make(np.zeros(count, dtype) for dtype in dtypes)

    def select_records(self, positions: slice) -> "ModelAnswers":
        """Return views of the arrays."""
        return ModelAnswers._make(column[positions] for column in self)


class Mention(NamedTuple):
    span: tuple[int, int]
    """Offsets in the normalized text. A word outside any mention has only its sentence's start."""
    details: dict[str, Any]


@dataclass
class Description:
    """The model's answer on one record."""

    cells: dict[str, Any]
    """Those of the columns of `firstread search` that depend on the answer, and `answer`."""
    mentions: list[Mention] = field(default_factory=list)
    """The mention in `evidence` is first, and the other supports of a "yes" follow."""


class Subject(Protocol):
    verdict_finder: VerdictFinder
    has_details: bool
    revealed_hashes: set[str]
    """The wording hashes of the questions whose answers a listed record reveals."""

    def is_match(self, value: Value | None) -> bool:
        """Return whether an annotation with `value` makes a record a match."""

    def scan_records(self, store: Store, positions: range, answers: ModelAnswers) -> None:
        """Fill `answers`, which has a certain "no" for each of `positions`."""

    def describe_records(self, store: Store, positions: Sequence[int]) -> list[Description]: ...


class FindingSubject:
    """Any finding, scored on the stored mentions as `firstread search` does."""

    has_details = True

    def __init__(
        self, finding: Finding, model: MentionModel, store: Store, resolver: AnnotationResolver
    ) -> None:
        self._decider = Decider(finding, model, store, resolver)
        self._mention_key = get_mention_key(model)
        self.verdict_finder = finder = self._decider.verdict_finder
        questions = store.get_metadata().task.questions
        related_ids = finder.coverage.list_related_questions() if finder.coverage else []
        self.revealed_hashes = {
            q.wording_hash for q in (finding, *map(questions.__getitem__, related_ids))
        }

    def is_match(self, value: Value | None) -> bool:
        return value == 1

    def scan_records(self, store: Store, positions: range, answers: ModelAnswers) -> None:
        answers.values[:] = NOT_SEARCHED
        self.answer_records(store, positions, positions.start, answers)

    def answer_records(
        self, store: Store, positions: Sequence[int], first_position: int, answers: ModelAnswers
    ) -> None:
        """Fill the items of `positions` in `answers`, which starts at `first_position`."""
        scanner = Scanner(store, self._mention_key)
        for records in scanner.iterate_batches(RecordFilter(), positions):
            self._fill_answers(scanner, records, first_position, answers)

    def _fill_answers(
        self,
        scanner: Scanner,
        records: Sequence[ScannedRecord],
        first_position: int,
        answers: ModelAnswers,
    ) -> None:
        if not (searched := [record for record in records if not record.omission]):
            return
        _, decisions = self._decide_records(scanner, searched)
        indices = np.array([record.position for record in searched]) - first_position
        scores = decisions.scores
        answers.values[indices] = decisions.values
        answers.needs_review[indices] = decisions.needs_review
        supports, details = scores.describe_supporting_rows()
        bits = get_attribute_bit(details.sides, details.changes).astype(np.uint32)
        owners, is_certain = scores.rows.owners[supports], details.statuses != UNCERTAIN
        attributes, certain_attributes = np.zeros((2, len(searched)), np.uint32)
        np.bitwise_or.at(attributes, owners, bits)
        np.bitwise_or.at(certain_attributes, owners[is_certain], bits[is_certain])
        is_uncertain = scores.describe_answers(np.arange(len(searched))).statuses == UNCERTAIN
        answers.attributes[indices] = attributes
        answers.uncertain_attributes[indices] = np.where(
            is_uncertain, _ALL_ATTRIBUTES, attributes & ~certain_attributes
        )

    def describe_records(self, store: Store, positions: Sequence[int]) -> list[Description]:
        scanner = Scanner(store, self._mention_key)
        records = _load_records(scanner, positions)
        searched = [record for record in records if not record.omission]
        descriptions = iter(self._describe_searched(scanner, searched) if searched else ())
        return [
            Description({"error": record.error or OMISSION_ERRORS[record.omission]})
            if record.omission
            else next(descriptions)
            for record in records
        ]

    def _decide_records(
        self, scanner: Scanner, records: list[ScannedRecord]
    ) -> tuple[ReportBatch, Decisions]:
        batch = ReportBatch(scanner.verify_mentions(records))
        return batch, self._decider.decide_batch(batch)

    def _describe_searched(
        self, scanner: Scanner, records: list[ScannedRecord]
    ) -> list[Description]:
        batch, decisions = self._decide_records(scanner, records)
        is_listed, scores = np.ones(len(records), bool), decisions.scores
        answers = Answers(
            records, decisions, decisions.values, decisions.needs_review, ~is_listed, batch, scanner
        )
        hits, names = Hits(answers, is_listed, False), ("match", "p", *DETAIL_NAMES)
        rows = zip(*hits.list_answers(), hits.load_evidence(), hits.list_reviews(), strict=True)
        all_cells = [dict(zip((*names, "evidence", "review"), row, strict=True)) for row in rows]

        starts = scores.rows.fields["start"]
        spans = list(
            zip(starts.tolist(), (starts + scores.rows.fields["length"]).tolist(), strict=True)
        )
        # A "no" has no support, but it may have a denial or a near miss as its evidence.
        mentions = [
            {} if row == NO_CANDIDATE else {row: Mention(spans[row], {})}
            for row in scores.evidence.tolist()
        ]
        supports, details = scores.describe_supporting_rows()
        for row, *values in zip(supports.tolist(), *details.list_values(), strict=True):
            mention = Mention(spans[row], dict(zip(DETAIL_NAMES, values, strict=True)))
            mentions[scores.rows.owners[row]][row] = mention
        return [
            Description(cells, list(own.values()))
            for cells, own in zip(all_cells, mentions, strict=True)
        ]


def _load_records(scanner: Scanner, positions: Sequence[int]) -> list[ScannedRecord]:
    batches = scanner.iterate_batches(RecordFilter(), positions)
    records = {record.position: record for batch in batches for record in batch}
    return [records[position] for position in positions]


class QuestionSubject:
    """The stored rows with one answer: "yes", an option, or any extracted value.

    These are the output's own answers, whichever model gave them.
    """

    def __init__(
        self,
        question_id: str,
        option: str | None,
        store: Store,
        resolver: AnnotationResolver,
        same_finding: FindingSubject | None,
    ) -> None:
        """`same_finding` supplies the mentions, which a row does not store."""
        self._metadata = metadata = store.get_metadata()
        self._name, self._same_finding = question_id, same_finding
        self._question = question = metadata.task.questions[question_id]
        self.verdict_finder = VerdictFinder(question_id, question, resolver)
        self.has_details = has_stored_details(metadata, question_id)
        self.revealed_hashes = {question.wording_hash}
        if same_finding:
            self.revealed_hashes |= same_finding.revealed_hashes
        self._expected_value = parse_option(question_id, question, option)
        has_options = not isinstance(question, Noul | Extraction)
        self._probability_column = f"{question_id}.p" + f".{option}" * has_options
        outcome = f"{question_id}: {option}" if has_options else question_id
        # A migrated store's rows have no outcomes.
        self._outcome = outcome if metadata.added_columns is None else None

    def is_match(self, value: Value | None) -> bool:
        return value is not None and self._expected_value in (None, value)

    def scan_records(self, store: Store, positions: range, answers: ModelAnswers) -> None:
        """Decompress a row only if its outcomes and its mentions do not give its answer."""
        rows = load_outcomes(store, positions, self._name, self._outcome)
        outcomes, answers.needs_review[:] = np.transpose(rows)
        answers.values[:] = is_certain = outcomes == 1
        scored = ModelAnswers.create_negative(len(positions))
        if self.has_details:
            if self._same_finding:
                candidates = (np.flatnonzero(outcomes) + positions.start).tolist()
                self._same_finding.answer_records(store, candidates, positions.start, scored)
            # If the row or the mentions are in doubt, another model may have given the answer.
            is_certain &= (scored.values == 1) & ~scored.needs_review & ~answers.needs_review
        self._read_answers(store, np.flatnonzero(outcomes * ~is_certain), positions.start, answers)
        # A row merges its mentions: "left, better" and "right, new" become "bilateral, new".
        is_same = (scored.values == 1) & (is_certain | (answers.attributes > 0))
        answers.attributes[is_same] = scored.attributes[is_same]
        answers.uncertain_attributes[is_same] = scored.uncertain_attributes[is_same]

    def _read_answers(
        self, store: Store, indices: NDArray[np.intp], first_position: int, answers: ModelAnswers
    ) -> None:
        records = load_rows(store, (indices + first_position).tolist())
        for index, record in zip(indices, records, strict=True):
            cells = self._read_cells(store, record)
            answers.values[index] = cells.get("match", NOT_SEARCHED)
            answers.needs_review[index] = bool(cells.get("review"))
            if cells.get("status") and cells["match"]:
                if cells["status"] == "uncertain":
                    answers.uncertain_attributes[index] = _ALL_ATTRIBUTES
                details = SIDES.index(cells["side"]), CHANGES.index(cells["change"])
                answers.attributes[index] = get_attribute_bit(*details)

    def describe_records(self, store: Store, positions: Sequence[int]) -> list[Description]:
        descriptions = []
        for position in positions:
            cells = self._read_cells(store, store.get_record(position))
            if cells.get("review"):
                names_by_reason = store.get_review_reasons(position).items()
                reasons = [reason for reason, names in names_by_reason if self._name in names]
                cells["review"] = ";".join(reasons) or cells["review"]
            descriptions.append(Description(cells))
        if self._same_finding:
            located = self._same_finding.describe_records(store, positions)
            for own, other in zip(descriptions, located, strict=True):
                if own.cells.get("evidence") == other.cells.get("evidence"):
                    own.mentions = other.mentions
        return descriptions

    def _read_cells(self, store: Store, record: StoredRecord) -> dict[str, Any]:
        if record.error is not None:
            return {"error": record.error}
        with store.translate_parse_errors():
            row: Any = dict(
                zip(self._metadata.columns, record.build_row(self._metadata), strict=True)
            )
        name = self._name
        cells = {
            "match": int(self.is_match(row[name])),
            "answer": row[name],
            "evidence": row.get(f"{name}.evidence"),
            "review": "doubtful" if name in (row["review"] or "").split(";") else None,
        }
        if isinstance(self._question, Extraction):
            extra_names: Sequence[str] = ("comparator", "start", "end")
            cells["p"] = float(f"{1 - row[f'{name}.p_absent']:.6g}")
        else:
            extra_names = DETAIL_NAMES if self.has_details else ()
            cells["p"] = row[self._probability_column]
        return cells | {extra: row.get(f"{name}.{extra}") for extra in extra_names}


def has_stored_details(metadata: RunMetadata, question_id: str) -> bool:
    return all(f"{question_id}.{name}" in metadata.columns for name in DETAIL_NAMES)


def parse_option(question_id: str, question: Question, option: str | None) -> Value | None:
    """Return the output's value for `option`: 1 for a noul, and None for an extraction."""
    if isinstance(question, Noul | Extraction):
        return 1 if isinstance(question, Noul) else None
    if option not in question.options:
        allowed = ", ".join(question.options)
        raise InputError(f"The answer to '{question_id}' must be one of: {allowed}.")
    return option if isinstance(question, Choice) else question.options.index(option)
