"""unsupported-python: code that a version of Python that the project runs on cannot run."""

from vibebot.scan.rule import Rule
from vibebot.scan.rules import later

UNSUPPORTED_PYTHON = Rule("unsupported-python", in_scan=later("versions.rule.unsupported"), rank=50)
