"""Batch runs: staging, resuming, appending, export and the cluster."""
