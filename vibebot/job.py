"""What a command works on: the change, the settings, and the gate and model built from them."""

import os
import posixpath
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from vibebot.errors import CannotRun
from vibebot.git.repository import Repository, open_repository
from vibebot.git.target import STAGED, Comparison, Side, Target, resolve
from vibebot.git.tree import Tree
from vibebot.scan.finding import Finding, ScanResult, Skipped
from vibebot.scan.run import scan
from vibebot.scan.source.change import Change
from vibebot.scan.source.codebase import Codebase
from vibebot.settings import UserSettings, project_settings, user_settings

if TYPE_CHECKING:
    from vibebot.gate.gate import Gate
    from vibebot.model.client import Model
    from vibebot.model.skills import Skills

Mode = Literal["scan-only", "quick", "no-model", "full"]

SKILLS_FOLDER = ".vibebot/skills/"


@dataclass(frozen=True)
class Options:
    """`scope` is as typed, so relative to `cwd`."""

    comparison: Comparison = STAGED
    mode: Mode = "full"
    cwd: Path = field(default_factory=Path.cwd)
    scope: tuple[str, ...] = ()
    dry_run: bool = False
    settings_from: Literal["head", "base"] = "head"
    test_timeout: float | None = None
    require_sandbox: bool = False
    model: str | None = None
    model_url: str | None = None
    endpoint: str | None = None
    record: Path | None = None
    progress: Callable[[str], None] = lambda message: None


@contextmanager
def open_job(options: Options) -> Iterator["Job"]:
    with open_repository(options.cwd) as repository, ExitStack() as cleanup:
        yield Job(options, repository, cleanup)


class Job:
    def __init__(self, options: Options, repository: Repository, cleanup: ExitStack) -> None:
        self.options = options
        self.repository = repository
        self.workdir = repository.workdir / "work"
        self.workdir.mkdir()
        self.progress = options.progress
        self._cleanup = cleanup
        self.target: Target = resolve(repository, options.comparison)
        self.change = _change(self.target)
        self.scope = tuple(self.path(typed) for typed in options.scope)
        if self.scope and options.comparison.base is Side.NOTHING:  # every file counts as new
            inside = dict.fromkeys(filter(self.in_scope, self.change.changed))
            self.change = replace(self.change, changed=inside)
        sides = [self.change.head, self.change.base]
        self.settings, self.unread = project_settings(sides[options.settings_from == "base" :])

    def path(self, typed: str) -> str:
        """A file or folder as the user typed it, made relative to the root, which is empty."""
        root = self.repository.root
        if root and os.path.isabs(typed):
            path = os.path.relpath(os.path.realpath(typed), root)
        else:
            path = posixpath.normpath(posixpath.join(self.repository.prefix, typed))
        if path == ".":
            return ""
        for tree in (self.target.head, *self.target.bases):
            if path in tree.entries or any(known.startswith(f"{path}/") for known in tree.entries):
                return path
        raise CannotRun(f"{typed!r} is no file or folder of this project; check the path")

    def in_scope(self, path: str) -> bool:
        parts = path.split("/")
        inside = ("/".join(parts[:depth]) for depth in range(len(parts) + 1))
        return not self.scope or not self._scope_set.isdisjoint(inside)

    @cached_property
    def scanned(self) -> ScanResult:
        """The whole scan, whatever the scope."""
        self.progress("Scanning")
        result = scan(self.change, self.settings, self.workdir)
        left_out = (Skipped(path, why) for path, why in self.target.left_out.items())
        return replace(result, skipped=(*result.skipped, *left_out, *self.unread))

    @property
    def findings(self) -> list[Finding]:
        return [finding for finding in self.scanned.findings if self.in_scope(finding.path)]

    @cached_property
    def user(self) -> UserSettings:
        return with_flags(user_settings(), self.options)

    @cached_property
    def gate(self) -> "Gate":
        from vibebot.gate.gate import Gate

        tests = self.settings.tests
        gate = Gate(
            self.change,
            self.scanned.findings,
            checkout=self.repository.root,
            workdir=self.workdir,
            scope=() if "" in self.scope else self.scope,
            scan_settings=self.settings,
            tests=replace(tests, timeout=self.options.test_timeout or tests.timeout),
            sandbox=self.user.sandbox,
            progress=self.progress,
        )
        return self._cleanup.enter_context(gate)

    @cached_property
    def model(self) -> "Model | None":
        """None unless the mode allows one. It connects on first use."""
        if self.options.mode != "full":
            return None
        from vibebot.model.client import Model

        return self._cleanup.enter_context(Model(self.user.model, self.options.record, self.skills))

    @cached_property
    def skills(self) -> "Skills":
        from vibebot.model.skills import Skills

        paths = (path for path in self.trusted.snapshot.files if path.startswith(SKILLS_FOLDER))
        sources = {
            Path(path).stem: self.trusted.source(path) for path in paths if path[-3:] == ".md"
        }
        return Skills({name: source.text for name, source in sources.items() if source})

    @property
    def guidance(self) -> str:
        """The project's own instructions for a model."""
        source = self.trusted.source("AGENTS.md") or self.trusted.source("CLAUDE.md")
        return source.text if source else ""

    @property
    def trusted(self) -> Codebase:
        """Where a model's instructions come from: a change must not rewrite its reviewer's."""
        has_base = self.target.base_commit is not None
        return self.change.base if has_base else self.change.head

    @property
    def opened_gate(self) -> "Gate | None":
        return self.gate if "gate" in vars(self) else None

    @property
    def model_calls(self) -> int:
        return self.model.calls if "model" in vars(self) and self.model else 0

    @cached_property
    def _scope_set(self) -> frozenset[str]:
        return frozenset(self.scope)


def with_flags(stored: UserSettings, options: Options) -> UserSettings:
    sandbox = replace(stored.sandbox, require=options.require_sandbox or stored.sandbox.require)
    model = stored.model
    try:
        if options.endpoint:
            model = replace(model, endpoint=options.endpoint, model=None, model_url=None)
        url = options.model_url or model.model_url
        model = replace(model, model=options.model or model.model, model_url=url)
    except ValueError as error:
        raise CannotRun(f"check --model-url and --endpoint: {error}") from None
    return UserSettings(sandbox, model)


def _change(target: Target) -> Change:
    head = Codebase(target.head)
    first, *others = (_against(base, target.head, head) for base in target.bases)
    return replace(first, other_parents=tuple(others))


def _against(base: Tree, tree: Tree, head: Codebase) -> Change:
    deltas, renames = base.deltas(tree), base.renames(tree)
    before = {delta.path for delta in deltas if delta.path in base.files}
    after = [delta.path for delta in deltas if delta.path in tree.files]
    changed = {path: path if path in before else renames.get(path) for path in after}
    deleted = before - changed.keys() - set(changed.values())
    return Change(Codebase(base, like=head), head, changed, frozenset(deleted))
