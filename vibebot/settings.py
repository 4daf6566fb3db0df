"""Settings come from two places: the project under review, and the user who runs the review."""

import os
import tomllib
from collections.abc import Iterable
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

from vibebot import schema
from vibebot.errors import CannotRun
from vibebot.runner.settings import SandboxSettings, TestSettings
from vibebot.scan.finding import Skipped
from vibebot.scan.registry import RULES
from vibebot.scan.settings import ScanSettings
from vibebot.scan.source.codebase import Codebase
from vibebot.scan.source.config import toml_fault
from vibebot.scan.source.discovery import setting_in

if TYPE_CHECKING:
    from vibebot.model.settings import ModelSettings

_FILE = "pyproject.toml"
_TABLE = f"{_FILE}: tool.vibebot"
_USER_ONLY = ("sandbox", "model", "model-url", "model_url", "endpoint", "endpoints")


@dataclass(frozen=True)
class RepairSettings:
    """`[tool.vibebot.repair]`. The budgets are for one bug; `max_bugs` is for one review."""

    max_bugs: int = 5
    search_seconds: float = 20
    drafts: int = 4
    model_seconds: float = 300

    def __post_init__(self) -> None:
        for key in fields(self):
            if not 0 <= getattr(self, key.name) <= 86_400:
                raise ValueError(f"{key.name.replace('_', '-')} must be from 0 to 86400")


@dataclass(frozen=True)
class ProjectSettings(ScanSettings):
    """`[tool.vibebot]` in pyproject.toml."""

    tests: TestSettings = field(default_factory=TestSettings)
    repair: RepairSettings = field(default_factory=RepairSettings)

    def __post_init__(self) -> None:
        for name in {*(self.select or ()), *self.ignore} - RULES.keys():
            raise ValueError(f"unknown rule {name!r}; {schema.did_you_mean(name, RULES)}")


@dataclass(frozen=True)
class UserSettings:
    """The user's config file: a `[sandbox]` table, and the model's keys beside it."""

    sandbox: SandboxSettings
    model: "ModelSettings"


def project_settings(sides: Iterable[Codebase]) -> tuple[ProjectSettings, list[Skipped]]:
    """From the first side whose pyproject.toml parses. Breaking it is a finding, and no stop."""
    skipped: list[Skipped] = []
    for codebase in sides:
        fault = codebase.unreadable(_FILE) or toml_fault(codebase.source(_FILE))
        if not fault:
            table = codebase.project_of(_FILE).declared("tool.vibebot")
            return _load({} if table is None else table), skipped
        skipped = skipped or [Skipped(_FILE, f"its settings were not read ({fault})")]
    return ProjectSettings(), skipped


def _load(table: object) -> ProjectSettings:
    for key in _USER_ONLY:
        if isinstance(table, dict) and key in table:
            raise CannotRun(f"{_TABLE}: a project cannot set {key!r}; move it to {user_file()}")
    return schema.load(ProjectSettings, table, _TABLE)


def user_file() -> Path:
    if named := os.environ.get("VIBEBOT_CONFIG"):
        return Path(named)
    from platformdirs import user_config_path

    return user_config_path("vibebot") / "config.toml"


def named_python() -> str | None:
    """The interpreter that the user chose. A broken config file does not stop a scan."""
    return os.environ.get("VIBEBOT_PYTHON") or setting_in(user_file(), "sandbox.python") or None


def user_settings() -> UserSettings:
    from vibebot.model.settings import ModelSettings

    file = user_file()
    try:
        table: dict[str, Any] = tomllib.loads(file.read_text("utf-8-sig")) if file.exists() else {}
    except (ValueError, RecursionError) as error:
        raise CannotRun(f"{file} is not TOML in UTF-8 ({error}); correct or remove it") from None
    known = ["sandbox", *(key.name.replace("_", "-") for key in fields(ModelSettings))]
    for key in table:
        if key.replace("_", "-") not in known:
            raise CannotRun(f"{file}: unknown key {key!r}; {schema.did_you_mean(key, known)}")
    sandbox = schema.load(SandboxSettings, table.pop("sandbox", {}), f"{file}: sandbox")
    return UserSettings(sandbox, schema.load(ModelSettings, table, str(file)))
