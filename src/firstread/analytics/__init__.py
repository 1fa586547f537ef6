"""Analyses of a stored output, which need neither its input nor another pass of the encoder."""
