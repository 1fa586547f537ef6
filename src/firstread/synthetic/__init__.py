"""Generate examples whose labels are computed by code."""
