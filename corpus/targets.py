"""The draft encoder's training data: varied text, and the full network's outputs for it."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from random import Random
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from corpus.examples import Example
from firstread.models.mention.encoder import create_report_inputs
from firstread.models.mention.runtime import Outputs
from firstread.models.mention.segment_encoder import Stage, pool_spans
from firstread.models.mention.tokens import Indices, decode_spans
from firstread.schema.errors import StateError
from firstread.text.document import parse_document, split_report
from firstread.text.sections import Sentence
from firstread.text.segments import split_segments

_POOL_SIZE = 5000
_WORD = re.compile(r"[^\W\d_]+")
_SENTENCE_BOUNDARY = re.compile(r"(?<=[a-z])\. ([A-Z])(?=[a-z])")

_Floats = NDArray[np.floating]


class SegmentTargets(NamedTuple):
    """The full encoder's outputs by word, which both tokenizers share. Word 0 is `START_TOKEN`."""

    text: str
    states: _Floats
    tags: _Floats
    word_statuses: _Floats
    summary: _Floats
    spans: Indices
    """Each span's (first word, end word)."""
    span_states: _Floats


class ReportTargets(NamedTuple):
    segments: list[SegmentTargets]
    sentences: list[Sentence]
    """The sentence of each segment."""
    outputs: Outputs
    """The outputs of `classify_report`, without the concept logits, which the vectors give."""


def recombine_examples(examples: Iterable[Example], seed: int) -> Iterator[str]:
    """Yield the texts of `examples`, half of them with mentions, words or punctuation replaced.

    The full network labels any text, and the draft must agree with it beyond the corpus too.
    """
    random, spans, words = Random(seed), list[str](), list[str]()

    def replace_word(match: re.Match[str]) -> str:
        draw = random.random()
        if draw < 0.06:
            return random.choice(words[-_POOL_SIZE:]) + ("" if draw < 0.03 else " " + match[0])
        return "" if draw < 0.08 else match[0]

    def join_sentences(match: re.Match[str]) -> str:
        separator = random.choice([", ", ", and ", " and ", "; ", ", but "])
        return separator + match[1].lower() if random.random() < 0.5 else match[0]

    for example in examples:
        text = example.text
        if example.is_name:
            yield text
            continue
        spans += [text[mention.start : mention.end] for mention in example.mentions]
        words += _WORD.findall(text)
        if random.random() < 0.35:
            for mention in reversed(example.mentions):
                if random.random() < 0.5:
                    span = spans[-random.randint(1, min(len(spans), _POOL_SIZE))]
                    text = text[: mention.start] + span + text[mention.end :]
        if random.random() < 0.25:
            text = _WORD.sub(replace_word, text)
        if random.random() < 0.15:
            text = _SENTENCE_BOUNDARY.sub(join_sentences, text)
        yield text


def compute_targets(full: Stage, texts: Iterable[str]) -> list[ReportTargets]:
    """Run the `full` network on each readable text, as inference does."""
    reports = []
    for text in texts:
        with suppress(StateError):
            normalized = parse_document(text).text
            reports.append(split_segments(normalized, split_report(normalized)))
    distinct = list(dict.fromkeys(segment.text for report in reports for segment in report))
    by_text = {targets.text: targets for targets in _encode_segments(full, distinct)}
    results = []
    for report in filter(None, reports):
        segments = [by_text[segment.text] for segment in report]
        sentences = [segment.sentence for segment in report]
        inputs = create_report_inputs(
            sentences, [s.summary for s in segments], [s.span_states for s in segments]
        )
        outputs = full.runtime.classify_report(inputs)
        del outputs["concept"]
        results.append(ReportTargets(segments, sentences, outputs))
    return results


def _encode_segments(full: Stage, texts: Sequence[str]) -> Iterator[SegmentTargets]:
    for indices, _, outputs in full.encode_batches(texts):
        for row, index in enumerate(indices):
            tokens = full.tokenize_segments([texts[index]])
            states, tags = outputs["states"][row], outputs["tags"][row]
            spans, weights = decode_spans(tags, tokens)
            # The last word is the separator token, which the draft omits.
            starts = np.flatnonzero(tokens.is_word_start)
            word_states = np.add.reduceat(states, starts)[:-1] / np.diff(starts)[:, None]
            yield SegmentTargets(
                texts[index],
                word_states.astype(np.float16),
                tags[starts[:-1]],
                outputs["word_statuses"][row, starts[:-1]],
                outputs["summaries"][row].copy(),
                np.searchsorted(starts, spans),
                pool_spans(states, spans, weights).astype(np.float16),
            )
