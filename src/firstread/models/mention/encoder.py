"""Encodes reports into mentions, and names into concepts, with the mention network."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain, islice, pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from firstread.engine.cpu import CPU_LOCK
from firstread.models.base import LRUCache
from firstread.models.mention.lexicon import Lexicon
from firstread.models.mention.reranking import ConceptReranker
from firstread.models.mention.runtime import Outputs
from firstread.models.mention.segment_encoder import (
    SegmentEncoding,
    Stage,
    encode_segments,
    pool_spans,
)
from firstread.models.mention.tokens import FLAGS, get_section_index
from firstread.schema.mentions import (
    ATTRIBUTES,
    MENTION_DTYPE,
    TOP_CONCEPT_COUNT,
    WORD_DTYPE,
    Mentions,
)
from firstread.text.document import split_report
from firstread.text.sections import Sentence
from firstread.text.segments import Segment, split_segments

_SEGMENT_CACHE_SIZE = 20_000
_MIN_MENTION_PROBABILITY = 0.02
# The reports of a group share each NumPy call, whose overhead exceeds the work on one report.
_GROUP_REPORT_COUNT = 16

_Floats = NDArray[np.float32]


class _ReportGroup(NamedTuple):
    """Consecutive reports. The other fields have one row for each span of any of `reports`."""

    reports: list[Mentions]
    """Their spans are views of `spans`."""
    spans: NDArray[np.void]
    span_texts: list[str]
    candidates: NDArray[np.intp]
    features: _Floats


class MentionEncoder:
    def __init__(
        self, stages: Sequence[Stage], lexicon: Lexicon, reranker_weights: Sequence[float]
    ) -> None:
        """`stages` has the draft encoder, if there is one, and then the full network."""
        self._reranker = ConceptReranker(lexicon)
        self._reranker_weights = np.array(reranker_weights, np.float32)
        self.stages, self.runtime, self.lexicon = stages, stages[-1].runtime, lexicon
        self._encode_segments = partial(encode_segments, stages, self._reranker.get_term_ids)
        self.segment_cache: LRUCache[str, SegmentEncoding] = LRUCache(_SEGMENT_CACHE_SIZE)

    def encode_reports(self, texts: Sequence[str]) -> list[Mentions]:
        """Return the mentions of each normalized text."""
        results = []
        for reports, spans, span_texts, candidates, features in self._encode_groups(texts):
            # The odds are against "none of the candidates", whose score is the last weight.
            odds = np.exp(features @ self._reranker_weights[:-1] - self._reranker_weights[-1])
            top = np.argsort(-odds, axis=1)[:, :TOP_CONCEPT_COUNT]
            probabilities = odds / (1 + odds.sum(axis=1, keepdims=True))
            spans["concepts"] = np.take_along_axis(candidates, top, axis=1)
            spans["concept_probabilities"] = np.take_along_axis(probabilities, top, axis=1)
            self._mark_compounds(span_texts, spans)
            results += reports
        return results

    def _mark_compounds(self, span_texts: Sequence[str], spans: NDArray[np.void]) -> None:
        """Give a span each concept that it names in full, if the network chose one of them."""
        is_a = self.lexicon.is_a
        for row, concepts in enumerate(map(self.lexicon.split_compound, span_texts)):
            if named := concepts[:TOP_CONCEPT_COUNT]:
                likeliest = spans["concepts"][row, 0]
                others = [c for c in named if not (is_a[likeliest, c] or is_a[c, likeliest])]
                if 0 < len(others) < len(named):
                    spans["concepts"][row, 1 : len(others) + 1] = others
                    spans["concept_probabilities"][row] = 0
                    spans["concept_probabilities"][row, : len(others) + 1] = 0.5
                    spans["is_compound"][row] = 1

    def find_candidates(
        self, texts: Sequence[str]
    ) -> Iterator[tuple[Mentions, NDArray[np.intp], _Floats]]:
        """Yield each text's mentions without concepts, their candidate concepts and features."""
        for group in self._encode_groups(texts):
            ends = np.cumsum([len(mentions.spans) for mentions in group.reports[:-1]], dtype=int)
            candidates, features = np.split(group.candidates, ends), np.split(group.features, ends)
            yield from zip(group.reports, candidates, features, strict=True)

    def _encode_groups(self, texts: Sequence[str]) -> Iterator[_ReportGroup]:
        reports = [split_segments(text, split_report(text)) for text in texts]
        segment_texts = [segment.text for report in reports for segment in report]
        # Another thread can prepare or score its batch meanwhile.
        with CPU_LOCK:
            cached = self.segment_cache.get_or_compute(segment_texts, self._encode_segments)
        remaining = iter(cached)
        encodings = [list(islice(remaining, len(report))) for report in reports]
        inputs = [
            create_report_inputs(
                [segment.sentence for segment in report],
                [encoding.summary for encoding in own],
                [encoding.span_states for encoding in own],
            )
            for report, own in zip(reports, encodings, strict=True)
        ]
        all_outputs = self.runtime.map_batches(self.runtime.classify_report, inputs)
        rows = zip(texts, reports, encodings, all_outputs, strict=True)
        while group := list(islice(rows, _GROUP_REPORT_COUNT)):
            yield self._create_group(*zip(*group, strict=True))

    def _create_group(
        self,
        texts: Sequence[str],
        reports: Sequence[Sequence[Segment]],
        report_encodings: Sequence[Sequence[SegmentEncoding]],
        report_outputs: Sequence[Outputs],
    ) -> _ReportGroup:
        encodings = list(chain.from_iterable(report_encodings))
        outputs = {k: np.concatenate([o[k] for o in report_outputs]) for k in report_outputs[0]}
        bounds = np.array([(s.start, s.core.start, s.core.stop) for s in chain(*reports)], "u4")
        first_segments = np.cumsum([0, *map(len, reports)])

        spans = _create_spans(encodings, outputs)
        segments = np.arange(len(encodings)).repeat([len(e.span_offsets) for e in encodings])
        # The negated comparison keeps NaN, so that the model reports it as a failure.
        is_kept = ~(spans["probability"] < _MIN_MENTION_PROBABILITY)
        is_kept &= _convert_to_report_offsets(spans, bounds[segments])
        spans, segments = spans.compress(is_kept), segments[is_kept]

        # `np.concatenate` takes ten times as long on small structured arrays.
        words = np.frombuffer(bytearray().join([e.words.tobytes() for e in encodings]), WORD_DTYPE)
        word_segments = np.arange(len(encodings)).repeat([len(e.words) for e in encodings])
        is_word_kept = _convert_to_report_offsets(words, bounds.take(word_segments, axis=0))
        words, word_segments = words.compress(is_word_kept), word_segments[is_word_kept]

        owners = first_segments.searchsorted(segments, "right") - 1
        offsets = zip(owners.tolist(), spans["start"].tolist(), spans["end"].tolist(), strict=True)
        span_texts = [texts[owner][start:end] for owner, start, end in offsets]
        candidates, features = self._reranker.compute_features(
            outputs["concept"][is_kept],
            span_texts,
            [encodings[index].term_ids for index in segments.tolist()],
            [list(chain.from_iterable(e.term_ids for e in own)) for own in report_encodings],
            owners,
        )
        mentions = map(
            Mentions,
            _split_rows(spans, segments.searchsorted(first_segments)),
            _split_rows(words, word_segments.searchsorted(first_segments)),
        )
        return _ReportGroup(list(mentions), spans, span_texts, candidates, features)

    def encode_names(self, names: Sequence[str]) -> list[tuple[_Floats, _Floats]]:
        """Return each name's unit vector, and its probability for each concept."""
        inputs: dict[int, dict[str, NDArray[Any]]] = {}
        with CPU_LOCK:
            batches = list(self.stages[-1].encode_batches(names))
        for indices, tokens, outputs in batches:
            bounds = np.searchsorted(tokens.segment_indices, np.arange(len(indices) + 1))
            weights = np.where(tokens.is_special, 1e-6, 1).astype(np.float32)
            spans = np.column_stack([bounds[:-1], bounds[1:]])
            states = pool_spans(outputs["states"], spans, weights)
            for row, index in enumerate(indices):
                inputs[index] = create_report_inputs(
                    split_report(names[index])[:1],
                    [outputs["summaries"][row]],
                    [states[row : row + 1]],
                )
        results = []
        ordered = (inputs[index] for index in range(len(names)))
        for outputs in self.runtime.map_batches(self.runtime.classify_report, ordered):
            odds = np.exp(outputs["concept"][0] - outputs["concept"].max())
            results.append((outputs["vector"][0], odds / odds.sum()))
        return results


def create_report_inputs(
    sentences: Sequence[Sentence],
    summaries: Sequence[NDArray[np.floating]],
    span_states: Sequence[NDArray[np.floating]],
) -> dict[str, NDArray[Any]]:
    """Return the arguments of `MentionNetwork.classify_report`, from one item for each segment."""
    return {
        "summaries": np.array(summaries),
        "sections": np.array(list(map(get_section_index, sentences))),
        "span_states": np.concatenate(span_states, dtype=np.float32),
        "segment_indices": np.repeat(np.arange(len(span_states)), list(map(len, span_states))),
    }


def _create_spans(encodings: Sequence[SegmentEncoding], outputs: Outputs) -> NDArray[np.void]:
    """Return a row of `MENTION_DTYPE` for each span, with offsets in its segment."""
    spans = np.zeros(len(outputs["vector"]), MENTION_DTYPE)
    spans["start"], spans["end"] = np.concatenate([e.span_offsets for e in encodings]).T
    spans["vector"] = np.rint(127 * np.nan_to_num(outputs["vector"]))
    for name, probabilities in zip(FLAGS, outputs["flags"].T, strict=True):
        spans[name] = probabilities
    for name in ATTRIBUTES:
        spans[name] = outputs[name]
    return spans


def _convert_to_report_offsets(
    rows: NDArray[np.void], bounds: NDArray[np.uint32]
) -> NDArray[np.bool_]:
    """Convert offsets in segments to offsets in the report. Return which rows are in a core.

    `bounds` has the start, the core's start and the core's end of each row's segment.
    """
    starts, core_starts, core_ends = bounds.T
    for name in {"start", "end"}.intersection(rows.dtype.names or ()):
        rows[name] += starts
    return np.asarray((core_starts <= rows["start"]) & (rows["start"] < core_ends))


def _split_rows(rows: NDArray[np.void], bounds: NDArray[np.intp]) -> list[NDArray[np.void]]:
    return [rows[start:end] for start, end in pairwise(bounds.tolist())]
