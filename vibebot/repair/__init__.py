"""Proposes patches, cheapest first: rules, a search over single edits, the model."""

from vibebot.scan.finding import Finding
from vibebot.scan.registry import RULES


def is_slip(found: Finding) -> bool:
    """Whether this is a warning that its rule may fix, as opposed to an error that is in doubt."""
    rule = RULES[found.rule]
    return found.severity == rule.severity == "warning" and rule.fix is not None
