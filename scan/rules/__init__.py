"""The rules, a file to each. See `scan/rule.py` for what a file declares."""
