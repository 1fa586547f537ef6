"""Compute hidden states and next-token log-probabilities at chosen positions of token sequences.

This package does not depend on questions or answers. Start reading at `core.Engine`.
"""
