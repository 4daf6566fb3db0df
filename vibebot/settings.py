"""Settings come from two places: the project under review, and the user who runs the review."""

import os
import posixpath
import tomllib
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from vibebot import schema
from vibebot.errors import CannotRun
from vibebot.runner.settings import SandboxSettings, TestSettings
from vibebot.scan.finding import Skipped
from vibebot.scan.registry import RULES
from vibebot.scan.settings import ScanSettings
from vibebot.scan.source.codebase import Codebase, is_test_code
from vibebot.scan.source.config import lookup, read_toml, toml_fault
from vibebot.scan.source.managers import setting_in

if TYPE_CHECKING:
    from vibebot.model.settings import ModelSettings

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

    @property
    def unknown_rules(self) -> list[str]:
        """A notice for each unknown rule. It is no error, as another release may have it."""
        tables = (self, *self.nested.values())
        names = {name for each in tables for name in (*(each.select or ()), *each.ignore)}
        return [
            f"[tool.vibebot] names the unknown rule {name!r}; {schema.did_you_mean(name, RULES)}"
            for name in sorted(names - RULES.keys())
        ]


@dataclass(frozen=True)
class UserSettings:
    """The user's config file: a `[sandbox]` table, and the model's keys beside it."""

    sandbox: SandboxSettings
    model: "ModelSettings"


def project_settings(
    sides: Sequence[Codebase], changed: Collection[str] = ()
) -> tuple[ProjectSettings, list[Skipped]]:
    """Read every `[tool.vibebot]`. `tests` and `repair` come from the nearest above `changed`."""
    skipped: list[Skipped] = []
    settings = _table(sides, "", skipped) or ProjectSettings()
    roots = {root for side in sides for root in side.projects if root}
    roots = {r for r in roots if not is_test_code(f"{r}/") and not settings.excluded(r)}
    nested = {root: found for root in sorted(roots) if (found := _table(sides, root, skipped))}
    commands = (replace(each.tests, home=r) for r, each in nested.items() if each.tests.command)
    settings = replace(settings, tests=replace(settings.tests, nested=tuple(commands)))
    for root, inner in nested.items():
        if changed and all(path.startswith(f"{root}/") for path in changed):
            settings = replace(settings, tests=replace(inner.tests, home=root), repair=inner.repair)
    return replace(settings, nested=nested), skipped


def _table(sides: Sequence[Codebase], root: str, skipped: list[Skipped]) -> ProjectSettings | None:
    """The table in `root`, from the first of `sides` on which its pyproject.toml parses."""
    path = posixpath.join(root, "pyproject.toml")
    for codebase in sides:
        source = codebase.source(path)
        fault = codebase.unreadable(path) or toml_fault(source)
        if not fault:
            table = lookup(read_toml(source), "tool.vibebot")
            return None if table is None else _load(table, f"{path}: tool.vibebot")
        if codebase is sides[0] and (not root or "vibebot" in codebase.text(path)):
            skipped.append(Skipped(path, f"its settings were not read ({fault})"))
    return None


def _load(table: object, where: str) -> ProjectSettings:
    for key in _USER_ONLY:
        if isinstance(table, dict) and key in table:
            raise CannotRun(f"{where}: a project cannot set {key!r}; move it to {user_file()}")
    return schema.load(ProjectSettings, table, where)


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
