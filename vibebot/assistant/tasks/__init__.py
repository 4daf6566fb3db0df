"""Typed tasks. Each kind has a module with a `run`, and `do` is the way in."""
