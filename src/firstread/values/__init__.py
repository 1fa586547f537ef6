"""Keeps the documented import path `firstread.values.finding`. The code is in `firstread.text`."""
