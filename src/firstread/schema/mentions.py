"""A report's mentions, which the mention model emits without seeing a question."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

ATTRIBUTES = {
    "status": ("present", "uncertain", "negated", "resolved", "history", "prior", "hypothetical"),
    "side": (None, "left", "right", "bilateral"),
    "change": (None, "new", "worse", "stable", "better"),
    "severity": (None, "mild", "moderate", "severe"),
}
"""The values of each attribute, in the order of its probabilities. None is "not stated"."""
VECTOR_WIDTH = 128
TOP_CONCEPT_COUNT = 8

MENTION_DTYPE = np.dtype(
    [
        ("start", "<u4"),
        ("end", "<u4"),
        # The probability that the span is a mention at all.
        ("probability", "<f2"),
        # The probability that it has two concepts, as "old rib fracture" does.
        ("is_compound", "<f2"),
        # The probability that the text states its size.
        ("has_size", "<f2"),
        ("concepts", "<u2", TOP_CONCEPT_COUNT),
        ("concept_probabilities", "<f2", TOP_CONCEPT_COUNT),
        *((name, "<f2", len(values)) for name, values in ATTRIBUTES.items()),
        # A unit vector for what the span names, times 127.
        ("vector", "i1", VECTOR_WIDTH),
    ]
)
WORD_DTYPE = np.dtype([("start", "<u4"), ("status", "u1", len(ATTRIBUTES["status"]))])
"""A word's status probabilities times 255, for a name that occurs outside any mention."""


@dataclass(frozen=True)
class Mentions:
    """The mentions and the words of one report, ordered by offset into its normalized text."""

    spans: NDArray[np.void]
    """Rows of `MENTION_DTYPE`."""
    words: NDArray[np.void]
    """Rows of `WORD_DTYPE`."""
