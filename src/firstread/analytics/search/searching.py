"""Search an output for a finding, by streaming its stored mentions through the scoring code."""

from array import array
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import asdict, dataclass, field, fields
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, Literal, NamedTuple, TypeVar

import numpy as np

from firstread.analytics.search.deciding import Decider, apply_exclusions
from firstread.analytics.search.hits import Answers, Hits
from firstread.analytics.worker import map_with_worker
from firstread.calibration.decisions import Calibration
from firstread.engine import cpu
from firstread.models.base import Model
from firstread.models.checkpoint import MENTION_MANIFEST, get_model_directory
from firstread.models.loader import load_model
from firstread.models.mention.batch import ReportBatch
from firstread.models.mention.model import MentionModel
from firstread.pipeline.inference import get_mention_key
from firstread.runs.annotations import resolve_annotations
from firstread.schema.errors import CalibrationError, InputError, ModelError
from firstread.schema.options import ModelOptions
from firstread.schema.outputs import Fingerprint
from firstread.schema.plurals import format_count
from firstread.schema.questions import Finding
from firstread.storage.annotations import AnnotationStore
from firstread.storage.scanning import Omission, RecordFilter, ScannedRecord, Scanner
from firstread.storage.store import RunMetadata, Store, open_finished_store
from firstread.tasks import MENTION_MODEL

_LABEL_AGAIN = "run the `firstread label` command again"
# A worker takes about a second to start, in which one process searches a dozen ranges.
_MIN_RANGES_FOR_WORKER = 24
_LISTED_EXAM_COUNT = 5

_Summary = TypeVar("_Summary")


@dataclass(frozen=True)
class SearchRequest:
    finding: Finding
    excluded: Sequence[Finding] = ()
    """A report that has any of these does not match."""
    record_filter: RecordFilter = field(default_factory=RecordFilter)
    includes_review: bool = False
    """Whether a doubtful "no" and a record that cannot be searched are hits too."""
    calibration: Calibration | None = None
    by_lesion: bool = False
    """Whether each lesion of a match is a hit of its own."""


class SearchedBatch(NamedTuple):
    searched: list[ScannedRecord]
    doubtful: list[ScannedRecord]
    """Those of `searched` whose answer, "yes" or "no", needs review."""
    omitted: list[ScannedRecord]
    hits: Hits | None
    """None if no record was searched."""


@dataclass
class SearchCounts:
    searched: int = 0
    matches: int = 0
    doubtful_matches: int = 0
    doubtful_others: int = 0
    annotated: int = 0
    """The reports with an annotation as the answer for the finding or for an excluded one."""
    conflicting_annotations: int = 0
    omissions: Counter[Omission] = field(default_factory=Counter)

    def add_counts(self, other: "SearchCounts") -> None:
        for name in (each.name for each in fields(self)):
            setattr(self, name, getattr(self, name) + getattr(other, name))

    @property
    def is_partial(self) -> bool:
        """Whether a record has no answer, other than by a withdrawal or a filter's empty field."""
        return bool(self.omissions["failed"] or self.omissions["no_mentions"])


@contextmanager
def open_search(
    output_path: Path, request: SearchRequest, model: Model | str | None = None
) -> Iterator["Search"]:
    """Open a snapshot of the output. By default, `model` is the one that labelled it."""
    with open_finished_store(output_path) as store:
        if not isinstance(model, Model):
            model = load_mention_model(store.get_metadata(), model)
        if not isinstance(model, MentionModel):
            raise ModelError(f"A search needs a mention model, not {model.fingerprint.name}.")
        with closing(Search(store, output_path, request, model)) as search:
            yield search


@contextmanager
def _open_range_search(
    output_path: Path,
    request: SearchRequest,
    fingerprint: Fingerprint,
    summarize: Callable[[SearchedBatch], object],
) -> Iterator[Callable[[range], Any]]:
    """Open the same search in a worker. The first process's read lock keeps the store unchanged."""
    precision: Any = fingerprint.precision
    model = load_model(ModelOptions(fingerprint.name, precision, device="cpu"))
    if model.fingerprint != fingerprint:
        raise ModelError(f"The model at {fingerprint.name} differs from the loaded one.")
    with open_search(output_path, request, model) as search:
        yield partial(search.search_range, summarize)


def load_mention_model(metadata: RunMetadata, name: str | None) -> Model:
    source = metadata.mention_source
    name = name or (source.model if source else MENTION_MODEL)
    if not (get_model_directory(name) / MENTION_MANIFEST).is_file():
        raise ModelError(
            f"There is no mention model at {name}. Pass --model {MENTION_MODEL}, or the directory"
            " of a model that `firstread fit` adapted from it."
        )
    dtype: Any = source.precision if source else "auto"
    return load_model(ModelOptions(name, dtype))


class Search:
    """Use it inside `open_search`. `counts` covers the batches that have been consumed."""

    def __init__(
        self, store: Store, output_path: Path, request: SearchRequest, model: MentionModel
    ) -> None:
        self._store, self._request, self.counts = store, request, SearchCounts()
        self._id_hashes, self._cleanup = array("q"), ExitStack()
        self._open_in_worker = partial(
            _open_range_search, output_path.absolute(), request, model.fingerprint
        )
        self._may_use_worker = model.device == "cpu" and cpu.get_thread_count() > 1
        self._scanner = Scanner(store, get_mention_key(model))
        record_filter, calibration = request.record_filter, request.calibration
        if record_filter.since or record_filter.until:
            self.require_field("date")
        if record_filter.exam:
            self.require_field("exam")
        entries = calibration.questions.values() if calibration else ()
        if calibration and request.finding.meaning_hash not in (
            entry.question.meaning_hash for entry in entries
        ):
            raise _create_calibration_error(request.finding, calibration)
        resolver = resolve_annotations(store, AnnotationStore(output_path))
        self._decider, *self._exclusion_deciders = (
            Decider(finding, model, store, resolver, calibration)
            for finding in (request.finding, *request.excluded)
        )
        self.is_calibrated = self._decider.is_calibrated

    def require_field(self, name: Literal["patient", "date", "exam"]) -> None:
        if not self._scanner.has_field(name):
            date_advice = "--date-order if the dates are ambiguous, as 03/04/2025 is, or else with "
            raise InputError(
                f"No record has a value for `{name}`. To store it, {_LABEL_AGAIN} with"
                f" {date_advice * (name == 'date')}--{name}-column COLUMN."
            )

    def close(self) -> None:
        self._cleanup.close()

    def map_batches(self, summarize: Callable[[SearchedBatch], _Summary]) -> Iterator[_Summary]:
        """Search the records, and yield `summarize` of each batch, in order.

        In a large store a worker searches some of them, so `summarize` and its results are pickled.
        Raises `InputError` if no record has mentions.
        """
        ranges, search_range = self._scanner.list_ranges(), partial(self.search_range, summarize)
        results: Iterator[Any] = map(search_range, ranges)
        if self._may_use_worker and len(ranges) >= _MIN_RANGES_FOR_WORKER:
            open_in_worker = partial(self._open_in_worker, summarize)
            shared = map_with_worker(search_range, ranges[1:], open_in_worker)
            self._cleanup.callback(shared.close)
            # A caller that needs only the first rows starts no worker.
            results = chain(map(search_range, ranges[:1]), shared)
        for counts, ids, summary in chain.from_iterable(results):
            self.counts.add_counts(counts)
            self._id_hashes.extend(map(hash, ids))
            yield summary
        if self.counts.omissions["no_mentions"] and not self.counts.searched:
            raise InputError(" ".join(["Nothing was searched.", *self.describe_omissions()]))

    def search_range(
        self, summarize: Callable[[SearchedBatch], _Summary], positions: range
    ) -> list[tuple[SearchCounts, list[str], _Summary]]:
        """Return the counts, the record ids and the summary of each batch at `positions`."""
        results = []
        for records in self._scanner.iterate_batches(self._request.record_filter, positions):
            searched = [record for record in records if not record.omission]
            omitted = [record for record in records if record.omission]
            counts = SearchCounts(omissions=Counter(filter(None, (r.omission for r in omitted))))
            doubtful, hits = self._search_records(searched, counts) if searched else ([], None)
            summary = summarize(SearchedBatch(searched, doubtful, omitted, hits))
            results.append((counts, [record.id for record in records if record.id], summary))
        return results

    def _search_records(
        self, records: list[ScannedRecord], counts: SearchCounts
    ) -> tuple[list[ScannedRecord], Hits]:
        """Return the doubtful records and the hits, and add to `counts`."""
        batch = ReportBatch(self._scanner.verify_mentions(records))
        decisions = self._decider.decide_batch(batch, records)
        exclusions = [decider.decide_batch(batch, records) for decider in self._exclusion_deciders]
        matches, is_exclusion_doubtful, needs_review = apply_exclusions(decisions, exclusions)
        is_match = matches == 1
        counts.searched += len(records)
        counts.matches += int(is_match.sum())
        counts.doubtful_matches += int((is_match & needs_review).sum())
        counts.doubtful_others += int((~is_match & needs_review).sum())
        annotated_flags = [each.is_annotated for each in (decisions, *exclusions)]
        counts.annotated += int(np.any(annotated_flags, axis=0).sum())
        counts.conflicting_annotations += int(
            (is_match & decisions.has_conflicting_annotation).sum()
        )
        answers = Answers(
            records, decisions, matches, needs_review, is_exclusion_doubtful, batch, self._scanner
        )
        is_listed = is_match | needs_review & self._request.includes_review
        hits = Hits(answers, is_listed, self._request.by_lesion)
        return [records[index] for index in np.flatnonzero(needs_review).tolist()], hits

    def describe_repeated_ids(self) -> list[str]:
        """Return a warning if the consumed records repeat an id, and otherwise an empty list."""
        hashes = np.sort(self._id_hashes)
        if not (repeat_count := int((hashes[1:] == hashes[:-1]).sum())):
            return []
        repeats = format_count(repeat_count, "record repeats", "records repeat")
        return [f"{repeats} an earlier id. Each is counted as a separate report."]

    def describe_empty_filter(self) -> list[str]:
        """Return a warning that names the filters if they left no record to search."""
        record_filter = self._request.record_filter
        if self.counts.searched or self.counts.is_partial or record_filter == RecordFilter():
            return []
        filters = [f"--{name} '{value}'" for name, value in asdict(record_filter).items() if value]
        message = f"No record passes {' and '.join(filters)}."
        if record_filter.exam:
            names = ", ".join(self._scanner.list_common_exams(_LISTED_EXAM_COUNT))
            message += f" The most common examinations are: {names}."
        return [message]

    def describe_omissions(self) -> list[str]:
        """Return a message for each reason that records were not searched, with its remedy."""
        is_archive = self._store.get_metadata().is_archive
        descriptions: dict[Omission, str] = {
            "withdrawn": "had a withdrawn report.",
            "failed": "failed in `firstread label`. The output's `error` column gives each cause.",
            "no_mentions": (
                "had no mentions from this model and this version of firstread. To store them,"
                f" {_LABEL_AGAIN}{' with --append' * is_archive}. If that command names another"
                " kind of model or has no built-in report task, remove --model and add --finding"
                " NAME."
            ),
            "no_date": (
                f"had no date to filter by. If dates are ambiguous, {_LABEL_AGAIN} with"
                " --date-order."
            ),
            "no_exam": "had no examination to filter by.",
        }
        return [
            f"Not searched: {format_count(count, 'record')} {description}"
            for omission, description in descriptions.items()
            if (count := self.counts.omissions[omission])
        ]


def _create_calibration_error(finding: Finding, calibration: Calibration) -> CalibrationError:
    questions = (entry.question for entry in calibration.questions.values())
    findings = [_describe_finding(each) for each in questions if isinstance(each, Finding)]
    content = f"Its findings are: {'; '.join(findings)}." if findings else "It has no findings."
    return CalibrationError(f"The calibration is not for {_describe_finding(finding)}. {content}")


def _describe_finding(finding: Finding) -> str:
    """Return the name with each other field that a calibration must match."""
    values = {
        "side": finding.side,
        "change": " or ".join(finding.change),
        "synonyms": ", ".join(map(repr, finding.synonyms)),
        "exclusions": ", ".join(map(repr, finding.exclusions)),
    }
    stated = " and ".join(f"{name} {value}" for name, value in values.items() if value)
    return f"'{finding.name}' with {stated}" if stated else f"'{finding.name}'"
