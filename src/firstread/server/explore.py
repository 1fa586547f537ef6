"""The Explore view's service and its HTTP routes."""

import io
import json
import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property, partial
from logging.handlers import BufferingHandler
from pathlib import Path

import numpy as np
from starlette.routing import Route

from firstread.analytics.search.api import create_filter, create_finding
from firstread.analytics.search.exploring import Archive, Filters, Scan, Selection
from firstread.analytics.search.grouping import HIT_TYPES
from firstread.analytics.search.searching import load_mention_model
from firstread.analytics.search.subjects import (
    FindingSubject,
    QuestionSubject,
    has_stored_details,
    parse_option,
)
from firstread.formats.writers import write_csv
from firstread.models.mention import names
from firstread.models.mention.model import MentionModel
from firstread.pipeline.inference import get_mention_key
from firstread.runs.annotations import compute_consensus
from firstread.schema.errors import FirstreadError, InputError, ModelError
from firstread.schema.questions import Duration, Extraction, Finding, Noul, Number
from firstread.schema.states import hash_json
from firstread.server.explore_messages import (
    DownloadRequest,
    MatchSerializer,
    Query,
    QueryRequest,
    ReportRequest,
    ResultsRequest,
    UndoVerdictRequest,
    VerdictRequest,
    serialize_precision,
)
from firstread.server.review_messages import RecordReference, serialize_task
from firstread.server.routes import JsonObject, RequestModel, create_route
from firstread.storage.annotations import (
    AnnotatedAnswer,
    Annotation,
    AnnotationEvent,
    AnnotationStore,
)
from firstread.storage.scanning import Scanner
from firstread.storage.store import Store, StoredRecord, open_finished_store

_PAGE_ROW_COUNT = 25
_DOWNLOAD_ROW_COUNT = 1000
# A request that arrives during a scan waits for at most one step of this length.
_SCAN_STEP_SECONDS = 0.03
_SUGGESTED_EXAM_COUNT = 50
_MAX_NOTICE_COUNT = 100
_NEWER_RUN = "A newer run has changed the output. Reload the page."


def create_explore_routes(output_path: Path, seed: int) -> list[Route]:
    service = _ExploreService(output_path, seed)
    return [
        create_route("explore/run", RequestModel, service.describe_run),
        create_route("explore/scan", QueryRequest, service.advance_scan),
        create_route("explore/results", ResultsRequest, service.list_results),
        create_route("explore/report", ReportRequest, service.open_report),
        create_route("explore/verdict", VerdictRequest, service.save_verdict),
        create_route("explore/undo", UndoVerdictRequest, service.undo_verdict),
        create_route("explore/download", DownloadRequest, service.format_download),
    ]


class _Explorer:
    """Resolves queries against one revision of the store."""

    def __init__(self, store: Store, annotations: AnnotationStore, seed: int) -> None:
        self.archive, self.version = Archive(store, annotations, seed), hash_json(store.revision)
        self._last_selection: tuple[object, Selection] | None = None
        self.model: MentionModel | None = None
        self.search_problem: str | None = None
        """Why a finding cannot be typed, if there is no `model`."""
        try:
            self.model = _load_search_model(store)
        except (InputError, ModelError) as error:
            self.search_problem = str(error)

    @cached_property
    def finding_names(self) -> list[str]:
        concepts = self.model.manifest.concepts if self.model else ()
        return sorted({concept.names[0] for concept in concepts}, key=str.casefold)

    def get_scans(self, store: Store, query: Query) -> list[Scan]:
        """Return the scan of the query's subject, and then that of its exclusion."""
        if (query.finding is None) == (query.question is None):
            raise InputError("Set exactly one of finding and question.")
        scans = []
        if query.question is not None:
            create = partial(self._create_question_subject, store, query.question, query.answer)
            scans.append(self.archive.get_scan((query.question, query.answer), create))
        for name in (query.finding, query.exclude):
            if name is not None:
                finding = create_finding(name)
                create_typed = partial(self._create_finding_subject, store, finding)
                scans.append(self.archive.get_scan(finding.meaning_hash, create_typed))
        return scans

    def select_records(self, store: Store, query: Query, position: int = 0) -> Selection:
        """Apply the filters to what has been scanned, after scanning at least to `position`."""
        record_filter = create_filter(query.exam, query.since, query.until)
        filters = Filters(record_filter, query.status, query.side, query.change)
        scans = self.get_scans(store, query)
        if (query.status or query.side or query.change) and not scans[0].subject.has_details:
            raise InputError("This question's answers have no status, side or change to filter by.")
        required_count = min(position + 1, self.archive.record_count)
        while any(scan.scanned_count < required_count for scan in scans):
            self.archive.advance_scans(store, scans, _SCAN_STEP_SECONDS)
        # A page, another list and a report all reuse the selection, until a scan or a verdict.
        last_event_id = self.archive.resolver.annotation_store.last_event_id
        key = filters, last_event_id, [(scan, scan.scanned_count) for scan in scans]
        if not self._last_selection or self._last_selection[0] != key:
            self._last_selection = key, Selection(self.archive, scans, filters)
        return self._last_selection[1]

    def list_notices(self, query: Query) -> list[str]:
        """Return the warnings that parsing the query's names logs, such as a corrected spelling."""
        if not self.model:
            return []
        # The model's own parser has cached the names, and would not warn again.
        parser = names.NameParser(self.model.lexicon, self.model.vocabulary)
        logger, handler = logging.getLogger(names.__name__), BufferingHandler(_MAX_NOTICE_COUNT)
        logger.addHandler(handler)
        try:
            for name in filter(None, (query.finding, query.exclude)):
                parser.parse_name(create_finding(name).name)
        finally:
            logger.removeHandler(handler)
        return [record.getMessage() for record in handler.buffer]

    def _create_finding_subject(self, store: Store, finding: Finding) -> FindingSubject:
        if not self.model:
            raise InputError(str(self.search_problem))
        return FindingSubject(finding, self.model, store, self.archive.resolver)

    def _create_question_subject(
        self, store: Store, name: str, option: str | None
    ) -> QuestionSubject:
        if not (question := self.archive.metadata.task.questions.get(name)):
            raise InputError(f"The output has no question '{name}'.")
        same_finding = None
        if self.model:
            finding = self.model.manifest.findings.get(question.meaning_hash, question)
            # Another model may have answered a finding that the mention model refuses.
            with suppress(FirstreadError):
                if isinstance(finding, Finding):
                    same_finding = self._create_finding_subject(store, finding)
        return QuestionSubject(name, option, store, self.archive.resolver, same_finding)


def _load_search_model(store: Store) -> MentionModel:
    """Return the model whose mentions the store has. Raises `InputError` if it has none."""
    if (metadata := store.get_metadata()).task.images:
        raise InputError("This output is of images, which have no text to search for a finding.")
    if Scanner(store, None).has_mentions():
        model = load_mention_model(metadata, None)
        if (
            isinstance(model, MentionModel)
            and Scanner(store, get_mention_key(model)).has_mentions()
        ):
            return model
    raise InputError(
        "A typed finding is searched in stored mentions, and this output has none, because another"
        " kind of model or another version of firstread labelled it. To store them, run its"
        " `firstread label` command again with --finding NAME and without --model."
    )


class _ExploreService:
    """Handles the view's requests for one output. It is thread-safe, and loads at first use.

    Another process may replace the run or append annotations at any time, so every request starts
    by checking for both.
    """

    def __init__(self, output_path: Path, seed: int) -> None:
        self._output_path, self._seed, self._lock = output_path, seed, threading.Lock()
        self._explorer: _Explorer | None = None

    def describe_run(self, _: RequestModel) -> JsonObject:
        with self._open_explorer() as (store, explorer):
            scanner, metadata = Scanner(store, None), explorer.archive.metadata
            task = serialize_task(metadata.task)
            for question in task["questions"]:
                question["has_details"] = has_stored_details(metadata, question["name"])
            return {
                "version": explorer.version,
                "output_name": self._output_path.name,
                "record_count": explorer.archive.record_count,
                "task": task,
                "fields": [f for f in ("patient", "date", "exam") if scanner.has_field(f)],
                "search_problem": explorer.search_problem,
                "finding_names": explorer.finding_names,
            }

    def advance_scan(self, request: QueryRequest) -> JsonObject:
        with self._open_explorer() as (store, explorer):
            scans = explorer.get_scans(store, request.query)
            explorer.archive.advance_scans(store, scans, _SCAN_STEP_SECONDS)
            scanned_count = min(scan.scanned_count for scan in scans)
            return {"scanned_count": scanned_count, "record_count": explorer.archive.record_count}

    def list_results(self, request: ResultsRequest) -> JsonObject:
        with self._open_explorer() as (store, explorer):
            selection, archive = explorer.select_records(store, request.query), explorer.archive
            listed, subject = selection.list_positions(request.list_name), selection.scan.subject
            is_sample = request.list_name == "sample"
            row_index = len(selection.sample.verdicts) if is_sample else 0
            row_index = next(iter(np.flatnonzero(listed == request.position).tolist()), row_index)
            page_count = max(1, -(-len(listed) // _PAGE_ROW_COUNT))
            page = min(request.page or row_index // _PAGE_ROW_COUNT + 1, page_count)
            first_row = (page - 1) * _PAGE_ROW_COUNT
            positions = listed[first_row : first_row + _PAGE_ROW_COUNT].tolist()
            serializers = self._create_serializers(store, selection, positions, request.reviewer)
            exams = archive.exam_counts.most_common(_SUGGESTED_EXAM_COUNT)
            finder = subject.verdict_finder
            return {
                "version": explorer.version,
                "scanned_count": selection.scanned_count,
                "record_count": archive.record_count,
                "question": finder.question_id if finder.is_in_task else None,
                "notices": explorer.list_notices(request.query),
                "counts": selection.counts._asdict(),
                "months": selection.count_by_month(request.by_patient),
                "exams": [name for name, _ in exams if name],
                "precision": serialize_precision(selection),
                "page": page,
                "page_count": page_count,
                "first_row": first_row,
                "row_count": len(listed),
                "rows": [serializer.serialize_row() for serializer in serializers],
                "last_verdict": self._find_last_verdict(selection, request.reviewer),
            }

    def open_report(self, request: ReportRequest) -> JsonObject:
        with self._open_explorer() as (store, explorer):
            position = request.record.index
            selection = explorer.select_records(store, request.query, position)
            key = self._require_record(store, selection, request.record).annotation_key or b""
            (serializer,) = self._create_serializers(store, selection, [position], request.reviewer)
            finder = selection.scan.subject.verdict_finder
            consensus = compute_consensus(finder.list_annotations(key)).values()
            return serializer.serialize_report() | {
                "reviewers": [a.event.reviewer for each in consensus for a in each.annotations],
                "same_text_count": len(explorer.archive.find_positions({key})) if key else 1,
            }

    def save_verdict(self, request: VerdictRequest) -> JsonObject:
        with self._open_explorer(request.version) as (store, explorer):
            position, archive = request.record.index, explorer.archive
            selection = explorer.select_records(store, request.query, position)
            record = self._require_record(store, selection, request.record)
            key, annotations = record.annotation_key, archive.resolver.annotation_store
            if not (key and record.text_key and record.content):
                raise InputError("This record has no text or image, so it cannot be labelled.")
            question_hash = selection.scan.subject.verdict_finder.question.wording_hash
            if question_hash not in annotations.list_exposed_questions(request.reviewer, key):
                raise InputError("Open the report before giving a verdict on it.")
            # Any match beyond the sample's next one is hand-picked, whichever list showed it.
            sample = selection.sample
            is_sample = (
                request.is_sample and position in sample.positions[: len(sample.verdicts) + 1]
            )
            event = AnnotationEvent(
                request.reviewer,
                "explore_sample" if is_sample else "explore",
                record.id,
                key,
                record.text_key,
                archive.metadata.configuration_key,
            )
            answers = [self._create_answer(store, selection, request)]
            kept_cells = dict(zip(archive.metadata.kept, json.loads(record.kept), strict=True))
            annotations.append_event(
                request.token, event, answers, record.content, kept_cells, record.patient
            )
            return {}

    def undo_verdict(self, request: UndoVerdictRequest) -> JsonObject:
        with self._open_explorer() as (_, explorer):
            annotations = explorer.archive.resolver.annotation_store
            # A retry finds the verdict already undone, which is no error.
            for annotation in annotations:
                if annotation.event_id == request.event_id:
                    if not _is_own_verdict(annotation, request.reviewer):
                        raise InputError(f"Event {request.event_id} is not one of your verdicts.")
                    annotations.undo_event(request.token, annotation)
            return {}

    def format_download(self, request: DownloadRequest) -> JsonObject:
        """Return a part of the list as CSV, so that no request takes long or holds many rows."""
        with self._open_explorer(request.version) as (store, explorer):
            selection = explorer.select_records(store, request.query)
            if selection.scanned_count < explorer.archive.record_count:
                raise InputError("The search has not finished, so the list would be incomplete.")
            listed = np.sort(selection.list_positions(request.list_name, keeps_judged=False))
            remaining = listed[listed >= request.start]
            positions, types = remaining[:_DOWNLOAD_ROW_COUNT].tolist(), dict(HIT_TYPES)
            if not isinstance(question := selection.scan.subject.verdict_finder.question, Noul):
                types["answer"] = str
            if isinstance(question, Number | Duration):
                types["comparator"] = str
            descriptions, file = selection.describe_records(store, positions), io.StringIO()
            write_csv(file, types, (list(map(d.cells.get, types)) for d in descriptions))
            return {
                "content": file.getvalue().partition("\n")[2] if request.start else file.getvalue(),
                "next_start": positions[-1] + 1 if len(remaining) > len(positions) else None,
                "fraction": 1 - (len(remaining) - len(positions)) / max(len(listed), 1),
            }

    @contextmanager
    def _open_explorer(self, version: str | None = None) -> Iterator[tuple[Store, _Explorer]]:
        """Lock the service, bring it up to date, and check that the page has shown `version`."""
        with self._lock, open_finished_store(self._output_path) as store:
            if self._explorer and self._explorer.archive.revision == store.revision:
                self._explorer.archive.load_new_annotations(store)
            else:
                self._explorer = _Explorer(store, AnnotationStore(self._output_path), self._seed)
            if version not in (None, self._explorer.version):
                raise InputError(_NEWER_RUN)
            yield store, self._explorer

    @staticmethod
    def _require_record(
        store: Store, selection: Selection, reference: RecordReference
    ) -> StoredRecord:
        if reference.index < selection.scanned_count:
            record = store.get_record(reference.index)
            key = (record.annotation_key or b"").hex()
            if (record.id, key) == (reference.id, reference.annotation_key):
                return record
        raise InputError(_NEWER_RUN)

    @staticmethod
    def _create_serializers(
        store: Store, selection: Selection, positions: list[int], reviewer: str | None
    ) -> list[MatchSerializer]:
        """Record that `reviewer` is shown these answers. The page shows no row without a name."""
        records = list(map(store.get_record, positions))
        if reviewer:
            selection.archive.resolver.annotation_store.save_question_exposures(
                reviewer,
                [record.annotation_key for record in records],
                {each for scan in selection.scans for each in scan.subject.revealed_hashes},
            )
        descriptions = selection.describe_records(store, positions)
        return list(map(partial(MatchSerializer, selection), positions, records, descriptions))

    @staticmethod
    def _create_answer(
        store: Store, selection: Selection, request: VerdictRequest
    ) -> AnnotatedAnswer:
        finder = selection.scan.subject.verdict_finder
        name, question = finder.question_id, finder.question
        definition_hash = selection.archive.metadata.task.hash_definition(name)
        answer = AnnotatedAnswer(name, question.wording_hash, None, definition_hash=definition_hash)
        is_yes = request.verdict == "yes"
        if request.verdict == "unsure":
            return answer._replace(is_unsure=True)
        if isinstance(question, Noul):
            return answer._replace(value=int(is_yes))
        if not isinstance(question, Extraction):
            option = request.query.answer if is_yes else request.correct_option
            return answer._replace(value=parse_option(name, question, option))
        if not is_yes:
            return answer
        cells = selection.describe_records(store, [request.record.index])[0].cells
        if cells.get("answer") is None:
            raise InputError("There is no value to confirm. Enter it in the Review view.")
        span = None if cells["start"] is None else (cells["start"], cells["end"])
        return answer._replace(value=cells["answer"], span=span, comparator=cells["comparator"])

    @staticmethod
    def _find_last_verdict(selection: Selection, reviewer: str | None) -> JsonObject | None:
        """Return the reviewer's latest verdict on the subject, which the page offers to undo."""
        finder, archive = selection.scan.subject.verdict_finder, selection.archive
        question_hash = finder.question.wording_hash
        verdicts = (
            annotation
            for annotation in (archive.resolver.annotation_store if reviewer else ())
            if annotation.answer.question_hash == question_hash
            and _is_own_verdict(annotation, reviewer or "")
        )
        if not (last := max(verdicts, key=lambda annotation: annotation.event_id, default=None)):
            return None
        position = archive.find_annotated_position(*last.event.case_id)
        return {"event_id": last.event_id, "id": last.event.record_id, "position": position}


def _is_own_verdict(annotation: Annotation, reviewer: str) -> bool:
    is_verdict = annotation.event.mode in ("explore", "explore_sample")
    return is_verdict and annotation.reviewer_key == reviewer.casefold()
