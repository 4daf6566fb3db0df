"""How the tests are run, and what they may do."""

import os
import posixpath
import shlex
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

Mechanism = Literal["bubblewrap", "landlock", "sandbox-exec", "audit-hook"]


@dataclass(frozen=True)
class TestSettings:
    """`[tool.vibebot.tests]`. In `command`, the word `{tests}` stands for the selected files.

    `cache` allows traces and migrated databases to be kept. `quick_seconds` is the time in which a
    `--quick` review tries the likeliest tests. `nested` are the inner projects with a command.
    """

    __test__ = False

    command: str = ""
    timeout: float = 120
    # The folder of the pyproject.toml, where `command` runs.
    home: str = field(default="", metadata={"derived": True})
    cache: bool = True
    quick_seconds: float = 5
    # The time for seeing what the tests notice. By default it is half of their own.
    mutant_seconds: float | None = None
    nested: tuple["TestSettings", ...] = field(default=(), metadata={"derived": True})

    def __post_init__(self) -> None:
        if not 0 < self.timeout <= 86_400:
            raise ValueError("timeout must be above 0 and at most 86400 seconds")
        if not 0 <= self.quick_seconds <= 86_400:
            raise ValueError("quick-seconds must be from 0 to 86400")
        if not 0 <= (self.mutant_seconds or 0) <= 86_400:
            raise ValueError("mutant-seconds must be from 0 to 86400")
        shlex.split(self.command)

    def at(self, path: str) -> "TestSettings":
        """The settings for `path`: the nearest inner project's with a command, or else these."""
        around = (inner for inner in self.nested if path.startswith(f"{inner.home}/"))
        return max(around, key=lambda inner: len(inner.home), default=self)

    @property
    def manifest(self) -> str:
        """The pyproject.toml, which names the one "test file" of a command that runs them all."""
        return posixpath.join(self.home, "pyproject.toml")

    @property
    def runs_everything(self) -> bool:
        return bool(self.command) and "{tests}" not in self.command


@dataclass(frozen=True)
class Allowed:
    """What the tests of one repository may use: `[sandbox.repositories."PATH"]`.

    `ports` are on the loopback address, and `files` are files or folders that git does not track.
    `accept_gaps` names what they may go without, though some then give no verdict.
    """

    ports: tuple[int, ...] = ()
    sockets: tuple[str, ...] = ()
    files: tuple[str, ...] = ()
    pass_env: tuple[str, ...] = ()
    accept_gaps: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if not all(1024 <= port <= 65535 for port in self.ports):
            raise ValueError("ports must be from 1024 to 65535")
        if not all(map(os.path.isabs, self.sockets)):
            raise ValueError("sockets must be absolute paths")
        for path in map(Path, self.files):
            if path.is_absolute() or not path.parts or {"..", ".git"}.intersection(path.parts):
                raise ValueError("files must be paths inside the repository, from its top")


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
    accept_gaps: tuple[str, ...] = ()
    repositories: Mapping[str, Allowed] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if not 64 <= self.memory_mb < 2**32:
            raise ValueError("memory-mb must be at least 64, and a size that a machine can have")
        if not all(os.path.isabs(os.path.expanduser(path)) for path in self.repositories):
            raise ValueError("name each of the repositories by its absolute path, or from ~")

    def allowed_for(self, checkout: Path | None) -> Allowed:
        for path, allowed in self.repositories.items():
            if checkout and os.path.realpath(os.path.expanduser(path)) == str(checkout.resolve()):
                return allowed
        return Allowed()
