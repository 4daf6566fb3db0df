"""What a repair is tried for, and how much effort it may take."""

from dataclasses import dataclass, fields


@dataclass(frozen=True)
class RepairSettings:
    """`[tool.vibebot.repair]`. The budgets are for one bug; `max_bugs` is for one review."""

    max_bugs: int = 5
    search_seconds: float = 20
    drafts: int = 4
    model_seconds: float = 300

    def __post_init__(self) -> None:
        for field in fields(self):
            if not 0 <= getattr(self, field.name) <= 86_400:
                raise ValueError(f"{field.name.replace('_', '-')} must be from 0 to 86400")
