"""Fit specialists and train decision models."""
