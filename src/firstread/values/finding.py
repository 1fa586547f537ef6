"""Re-exports `find_candidates` at the import path that release 0.1.0 documents."""

from firstread.text.values import find_candidates

__all__ = ["find_candidates"]
