"""The only code that runs ty and ruff, or reads their words."""
