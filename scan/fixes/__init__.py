"""Fixes by rule: text edits that follow from the code and the diff alone."""
