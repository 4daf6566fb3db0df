"""Proposes patches, cheapest first: rules, a search over single edits, the model."""

from typing import Literal

Repairer = Literal["rules", "search", "model", "split"]
