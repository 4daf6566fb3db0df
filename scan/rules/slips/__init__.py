"""Warnings about edits that look like accidents. Each rule compares two versions of the code."""
