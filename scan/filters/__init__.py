"""Reasons not to report a break: it is old, expected, mended at run time or silenced."""
