"""How the tests are run, and what they may do."""

import shlex
from dataclasses import dataclass
from typing import Literal

Mechanism = Literal["bubblewrap", "landlock", "sandbox-exec", "audit-hook"]


@dataclass(frozen=True)
class TestSettings:
    """`[tool.vibebot.tests]`. In `command`, the word `{tests}` stands for the selected files."""

    __test__ = False

    command: str = ""
    timeout: float = 120

    def __post_init__(self) -> None:
        if not 0 < self.timeout <= 86_400:
            raise ValueError("timeout must be above 0 and at most 86400 seconds")
        shlex.split(self.command)

    @property
    def runs_everything(self) -> bool:
        return bool(self.command) and "{tests}" not in self.command


@dataclass(frozen=True)
class SandboxSettings:
    """`[sandbox]` in the user's own config: the code under review has no say in these.

    `pass_env` holds names or patterns of variables, and `python` overrides the interpreter.
    `mechanism` picks one kind of isolation instead of the best that works.
    """

    require: bool = False
    network: bool = False
    pass_env: tuple[str, ...] = ()
    python: str = ""
    memory_mb: int = 4096
    mechanism: Mechanism | None = None

    def __post_init__(self) -> None:
        if not 64 <= self.memory_mb < 2**32:
            raise ValueError("memory-mb must be at least 64, and a size that a machine can have")
