"""The only code that runs ty and ruff, or reads their words."""

import os

# No variable may configure ty or ruff. A program on Windows needs this one to start.
BARE_ENVIRONMENT = {name: os.environ[name] for name in ["SYSTEMROOT"] if name in os.environ}
