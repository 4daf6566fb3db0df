"""Symbols, scopes, imports and names in strings, and what a diff did to each symbol."""
