"""The mention model as a model kind."""

import copy
import weakref
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, lru_cache, partial

import numpy as np

from firstread.engine import cpu
from firstread.models.base import (
    NOT_FINITE,
    OUT_OF_MEMORY,
    Capabilities,
    Model,
    ModelInput,
    get_normalized_text,
)
from firstread.models.checkpoint import ModelSource, wrap_loading_errors
from firstread.models.mention.adaptation import AdaptedQuery
from firstread.models.mention.batch import ReportBatch
from firstread.models.mention.encoder import MentionEncoder
from firstread.models.mention.lexicon import Lexicon
from firstread.models.mention.manifest import Adaptation, EncoderShape, MentionManifest
from firstread.models.mention.names import NameParser
from firstread.models.mention.packing import complete_reports, has_state, pack_reports
from firstread.models.mention.query import Query
from firstread.models.mention.report import Floats, Report
from firstread.models.mention.runtime import OnnxRuntime, Runtime
from firstread.models.mention.scoring import Scores
from firstread.models.mention.segment_encoder import load_stages
from firstread.models.mention.weights import Weights
from firstread.models.named_findings import find_named_finding
from firstread.models.statements import find_reader
from firstread.models.statements.reports import read_statements
from firstread.schema.errors import QuestionError
from firstread.schema.mentions import VECTOR_WIDTH, Mentions
from firstread.schema.options import ModelOptions, Precision
from firstread.schema.outputs import Failure, Fingerprint, ModelOutput
from firstread.schema.questions import Finding, Question, Questions
from firstread.schema.states import hash_json
from firstread.text.document import is_report_text, parse_document
from firstread.text.vocabulary import is_known_language

# Increment this if a change alters a clean report's logits. That invalidates calibrations.
_VERSION = 1
# Increment this if a change to the text rules, the encoding or `packing` alters stored mentions.
# Each output then needs `label` again before a search. tests/models/test_stored_mentions.py checks.
_STORED_MENTIONS_VERSION = 3
# These fields of the manifest apply only to scoring, so they leave stored mentions valid.
_SCORING_FIELDS = {"matcher", "findings", "adaptations"}
_QUERY_CACHE_SIZE = 4096

_PackedState = tuple[bytes, Callable[[], bytes]]
"""An item of `pack_reports`, and a function that returns it completed."""


@dataclass
class _QuestionSet:
    """A set of questions, and the reports of one batch that have it."""

    questions: Questions
    queries: dict[str, Query]
    """The compiled findings. A reader of statements answers each other question."""
    packed_reports: dict[int, bytes] = field(default_factory=dict)
    """Each report's mentions, by its index in the batch."""

    @cached_property
    def has_readers(self) -> bool:
        return len(self.queries) < len(self.questions)

    @cached_property
    def needs_terms(self) -> bool:
        return self.has_readers or any(query.has_open_name for query in self.queries.values())


class MentionModel(Model):
    batch_size = 128
    accept_from = 0.85
    capabilities = Capabilities(gives_evidence=True, gives_details=True, scores_candidates=True)

    def __init__(self, source: ModelSource) -> None:
        self._directory = source.directory
        self.manifest = manifest = MentionManifest.from_directory(source.directory)
        self.device, self.hardware, precision = _select_device(source.options)
        self._precision = precision
        self._uses_torch = self.device != "cpu" or precision == "bfloat16"
        self.overlaps_batches = not self._uses_torch
        # The calibration records these hashes, so its file name cannot be a part of them.
        encoding = manifest.model_dump(mode="json", exclude={"calibration_file", *_SCORING_FIELDS})
        self._encoding_hash = hash_json(encoding)
        weights, protocol = self._hash_manifest(manifest), f"mentions v{_VERSION}"
        self.fingerprint = Fingerprint(source.name, manifest.base, weights, precision, protocol)
        self.mention_fingerprint = replace(
            self.fingerprint,
            weights=self._encoding_hash,
            protocol=f"stored mentions v{_STORED_MENTIONS_VERSION}",
        )
        if manifest.calibration_file:
            self.calibration_file = source.directory / manifest.calibration_file
        self.vocabulary = frozenset(manifest.vocabulary)
        self._create_caches()

    def _create_caches(self) -> None:
        # A reference cycle would keep the weights in memory until the next full collection.
        model, cache_queries = weakref.proxy(self), lru_cache(_QUERY_CACHE_SIZE)
        self.compile_finding = cache_queries(partial(MentionModel._compile_finding, model))
        self._check_finding = cache_queries(partial(MentionModel._validate_finding, model))

    @cached_property
    def lexicon(self) -> Lexicon:
        return Lexicon(self.manifest.concepts, self.manifest.term_rules)

    @cached_property
    def parser(self) -> NameParser:
        return NameParser(self.lexicon, self.vocabulary)

    @cached_property
    def encoder(self) -> MentionEncoder:
        with wrap_loading_errors(str(self._directory)), ThreadPoolExecutor(1) as executor:
            # Hashing and preparing the weights release the GIL, so this index is built meanwhile.
            executor.submit(getattr, self.lexicon, "by_terms")
            stages = load_stages(self._directory, self.manifest, self._create_runtime)
        return MentionEncoder(stages, self.lexicon, self.manifest.reranker_weights)

    def _create_runtime(self, shape: EncoderShape, weights: Weights) -> Runtime:
        if self._uses_torch:
            from firstread.models.mention.network import TorchRuntime

            return TorchRuntime.from_weights(shape, weights, self.device, self._precision)
        return OnnxRuntime(shape, weights, self._precision)

    def replace_adaptations(self, adaptations: Mapping[str, Adaptation]) -> "MentionModel":
        """Return a model with other `adaptations`, which shares this model's network."""
        model = copy.copy(self)
        model._create_caches()
        model.manifest = self.manifest.model_copy(update={"adaptations": dict(adaptations)})
        model.fingerprint = replace(self.fingerprint, weights=self._hash_manifest(model.manifest))
        return model

    def _hash_manifest(self, manifest: MentionManifest) -> str:
        scoring = manifest.model_dump(mode="json", include=_SCORING_FIELDS)
        return hash_json([self._encoding_hash, scoring])

    def load_weights(self) -> None:
        self.encoder  # noqa: B018

    def get_sample_question(self) -> Question:
        return Finding(name="pleural effusion")

    def check_questions(self, questions: Questions) -> None:
        for finding in self._get_findings(_omit_statements(questions)).values():
            self._check_finding(finding)

    def predict_batch(self, inputs: Sequence[ModelInput]) -> list[ModelOutput | Failure]:
        # A state with stored mentions is not even parsed.
        states = {
            index: state
            for index, (state, _, stored) in enumerate(inputs)
            if not (stored and has_state(stored, state))
        }
        encoded = self._pack_states(states)
        question_sets: dict[int, _QuestionSet] = {}
        outputs: dict[int, ModelOutput] = {}
        failures: dict[int, Failure] = {}
        for index, (_, questions, packed) in enumerate(inputs):
            if not (question_set := question_sets.get(id(questions))):
                queries = self.compile_questions(_omit_statements(questions))
                question_set = question_sets[id(questions)] = _QuestionSet(questions, queries)
            if isinstance(result := encoded.get(index), Failure):
                failures[index] = result
                continue
            if result:
                packed, pack_mentions = result
                packed = pack_mentions() if question_set.needs_terms else packed
                outputs[index] = ModelOutput({}, pack_mentions=pack_mentions)
            else:
                outputs[index] = ModelOutput({}, has_quoted_evidence=not question_set.has_readers)
            if packed and questions:
                question_set.packed_reports[index] = packed
        for question_set in question_sets.values():
            if question_set.packed_reports:
                failures |= self._add_answers(question_set, inputs, outputs)
        return [failures[i] if i in failures else outputs[i] for i in range(len(inputs))]

    def _add_answers(
        self,
        question_set: _QuestionSet,
        inputs: Sequence[ModelInput],
        outputs: Mapping[int, ModelOutput],
    ) -> dict[int, Failure]:
        """Add each report's answers to its item of `outputs`. Return the failures, by index."""
        indices = list(question_set.packed_reports)
        states = [inputs[index].state for index in indices]
        batch = ReportBatch(list(question_set.packed_reports.values()))
        if question_set.queries:
            _add_findings(question_set.queries, states, batch, [outputs[i] for i in indices])
        failures = {}
        if question_set.has_readers:
            answers = read_statements(self, states, batch, question_set.questions)
            for index, by_question in zip(indices, answers, strict=True):
                if isinstance(by_question, Failure):
                    failures[index] = by_question
                else:
                    outputs[index].by_question.update(by_question)
        return failures

    def _encode_reports(self, texts: list[str]) -> list[Mentions | Failure]:
        if not texts:
            return []
        if self.device == "cpu":
            return list(self.encoder.encode_reports(texts))
        from firstread.engine.hardware import retry_in_halves

        return retry_in_halves(self.encoder.encode_reports, texts, OUT_OF_MEMORY)

    def compile_questions(self, questions: Questions) -> dict[str, Query]:
        queries = {n: self.compile_finding(f) for n, f in self._get_findings(questions).items()}
        for name, question in questions.items() if self.manifest.adaptations else ():
            if adaptation := self.manifest.adaptations.get(question.meaning_hash):
                queries[name] = AdaptedQuery.from_query(queries[name], adaptation)
        return queries

    def _get_findings(self, questions: Questions) -> dict[str, Finding]:
        built_in = self.manifest.findings
        findings = {
            name: question
            if isinstance(question, Finding)
            else built_in.get(question.meaning_hash) or find_named_finding(question)
            for name, question in questions.items()
        }
        if unknown := [name for name, finding in findings.items() if finding is None]:
            raise QuestionError(
                f"{self.fingerprint.name} answers only questions of type finding and those of the"
                f" built-in report tasks, not {', '.join(map(repr, unknown))}. Use a general"
                " model."
            )
        return {name: finding for name, finding in findings.items() if finding is not None}

    def _validate_finding(self, finding: Finding) -> None:
        """Compile `finding` with a constant name encoding, so that no weights are loaded."""
        concept_count = self.manifest.shape.concept_count
        encoding = np.zeros(VECTOR_WIDTH, np.float32), np.zeros(concept_count, np.float32)
        Query.from_finding(finding, self.parser, lambda _: encoding, self.manifest.matcher)

    def _compile_finding(self, finding: Finding) -> Query:
        def encode_name(name: str) -> tuple[Floats, Floats]:
            # Only a name outside the catalogue loads the weights.
            return self.encoder.encode_names([name])[0]

        return Query.from_finding(finding, self.parser, encode_name, self.manifest.matcher)

    def _pack_states(self, states: Mapping[int, object]) -> dict[int, _PackedState | Failure]:
        """Encode and pack each of `states`, under the same index."""
        texts = {index: get_normalized_text(state) for index, state in states.items()}
        distinct = list(dict.fromkeys(text for text in texts.values() if isinstance(text, str)))
        encoded = dict(zip(distinct, self._encode_reports(distinct), strict=True))
        results: dict[int, _PackedState | Failure] = {}
        reports: dict[int, Report] = {}
        for index, text in texts.items():
            mentions = text if isinstance(text, Failure) else encoded[text]
            if isinstance(mentions, Failure):
                results[index] = mentions
            elif not np.isfinite(mentions.spans["probability"]).all():
                results[index] = NOT_FINITE
            else:
                reports[index] = Report(parse_document(states[index]), mentions, self.lexicon)
        is_in_scope = list(map(self._is_in_scope, reports.values()))
        all_packed = pack_reports(list(reports.values()), is_in_scope)
        complete = cache(partial(complete_reports, all_packed, list(reports.values())))
        for position, (index, packed) in enumerate(zip(reports, all_packed, strict=True)):
            results[index] = packed, partial(lambda number: complete()[number], position)
        return results

    def _is_in_scope(self, report: Report) -> bool:
        is_clinical = (report.rows["probability"] > 0.5).any() or is_report_text(report.text)
        return bool(is_clinical) and is_known_language(report.text, self.vocabulary)


def _omit_statements(questions: Questions) -> Questions:
    return {name: question for name, question in questions.items() if not find_reader(question)}


def _add_findings(
    queries: Mapping[str, Query],
    states: Sequence[object],
    batch: ReportBatch,
    outputs: Sequence[ModelOutput],
) -> None:
    """Score each report of `batch`, and add the answers to its output."""
    quoted = {i: states[i] for i, output in enumerate(outputs) if output.has_quoted_evidence}
    answers = Scores(list(queries.values()), batch).list_outputs(quoted)
    for index, output in enumerate(outputs):
        output.by_question.update(zip(queries, answers[index :: len(outputs)], strict=True))


def _select_device(options: ModelOptions) -> tuple[str, str, Precision]:
    """Return the device, its description and the precision. Only a GPU or bfloat16 needs torch."""
    is_auto_cpu = options.device == "auto" and (options.dtype == "int8" or not cpu.may_have_gpu())
    if options.dtype == "bfloat16" or not (is_auto_cpu or options.device == "cpu"):
        from firstread.engine import hardware

        device = hardware.choose_device(options.device)
        if device.type != "cpu" or options.dtype == "bfloat16":
            precision = hardware.resolve_dtype(options.dtype, device)
            return str(device), hardware.describe_device(device), precision
    return "cpu", cpu.describe_cpu(), "int8" if options.dtype == "auto" else options.dtype
