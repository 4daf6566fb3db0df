"""Mend a bug with the model, which is shown one function and the test that fails."""

from vibebot.repair.llm.attempt import repair_by_model

__all__ = ["repair_by_model"]
