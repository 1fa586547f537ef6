"""Metrics with intervals, and the validation report."""
