"""Mend a bug with the model: a few independent drafts, then one turn to repair the best."""

from vibebot.repair.llm.attempt import repair_by_model

__all__ = ["repair_by_model"]
