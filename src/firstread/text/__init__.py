"""Parses reports into sections and sentences, and finds their numbers, durations and dates."""
