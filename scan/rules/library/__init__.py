"""Use of the standard library and of installed libraries."""
