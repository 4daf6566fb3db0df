"""What a command works on: the change, the settings, and the processes that it has started."""

import gc
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from vibebot.errors import CannotRun
from vibebot.git.repository import Repository, open_repository
from vibebot.git.target import (
    STAGED,
    UNCHANGED_DISK,
    Comparison,
    Side,
    Target,
    resolve,
    tracked_words,
)
from vibebot.git.tree import Tree
from vibebot.masking import Secrets
from vibebot.mode import MODES, Mode, ModeName
from vibebot.report.types import ReportedFinding
from vibebot.scan.checker.ty import Checker
from vibebot.scan.finding import Failure, Skipped
from vibebot.scan.source.change import Change
from vibebot.scan.source.checkout import Checkout
from vibebot.scan.source.codebase import Codebase
from vibebot.settings import (
    ProjectSettings,
    UserSettings,
    named_python,
    project_settings,
    user_settings,
)

if TYPE_CHECKING:
    from vibebot.model.client import Model
    from vibebot.model.skills import Skills
    from vibebot.runner.runner import Runner

SKILLS_FOLDER = ".vibebot/skills/"
_OPENED = count()


@dataclass(frozen=True)
class Options:
    """What the user asked for. `scope` is as typed, so relative to `cwd`.

    `left_out` narrows it. It is given a path from the root, and whether the change touches it.
    `found` is told the findings that are certain so far, and `tested` how many tests are done.
    In a conversation, the commit `start` stands in for the files on disk, and `history` gives
    what a model is to know of the earlier turns.
    """

    comparison: Comparison = STAGED
    mode: ModeName = "full"
    cwd: Path = field(default_factory=Path.cwd)
    scope: tuple[str, ...] = ()
    left_out: Callable[[str, bool], bool] = lambda path, changed: False
    dry_run: bool = False
    settings_from: Literal["head", "base"] = "head"
    test_timeout: float | None = None
    require_sandbox: bool = False
    accept_gap: tuple[str, ...] = ()
    model: str | None = None
    model_url: str | None = None
    endpoint: str | None = None
    record: Path | None = None
    progress: Callable[[str], None] = lambda message: None
    found: Callable[[Sequence[ReportedFinding]], None] | None = None
    tested: Callable[[int, int], None] = lambda done, planned: None
    start: str | None = None
    history: Callable[["Model"], str] = lambda model: ""

    @property
    def does(self) -> Mode:
        return MODES[self.mode]


@dataclass
class Workspace:
    """`scope` holds paths from the root, and `unread` the settings files that were passed over.

    The runner and the model are slow to import, so each is None until its `open_` method is called.
    """

    options: Options
    repository: Repository
    target: Target
    change: Change
    scope: frozenset[str]
    settings: ProjectSettings
    unread: list[Skipped]
    workdir: Path
    cleanup: ExitStack
    runner: "Runner | None" = None
    model: "Model | None" = None
    # Told of a test as soon as it fails, before anything says whose fault that is.
    test_failed: Callable[[Failure], None] = lambda failure: None

    @property
    def checkout(self) -> Path | None:
        return self.runner.workers.top if self.runner else self.repository.root

    @cached_property
    def secrets(self) -> Secrets:
        return Secrets(tracked=lambda words: tracked_words(self.repository, self.target, words))

    @cached_property
    def checker(self) -> Checker:
        """One ty serves the scan of the change, and that of every patch."""
        return self.cleanup.enter_context(closing(Checker(self.workdir)))

    def progress(self, message: str) -> None:
        self.options.progress(self.secrets.mask(message))

    def path(self, typed: str) -> str:
        return _from_root(typed, self.repository, self.target)

    def in_scope(self, path: str) -> bool:
        if self.options.left_out(path, path in self.change.changed):
            return False
        parts = path.split("/")
        inside = ("/".join(parts[:depth]) for depth in range(len(parts) + 1))
        return not self.scope or not self.scope.isdisjoint(inside)

    def open_runner(self) -> "Runner":
        """The one runner. It copies nothing and starts no Python until it is given a request."""
        from vibebot.runner.runner import Runner

        if self.runner is None:
            sandbox = with_flags(user_settings(), self.options).sandbox
            checkout, tests = self.repository.root, self.settings.tests
            runner = Runner(self.change, checkout, self.workdir, tests, sandbox)
            runner.progress = self.options.tested
            runner.budget = self.options.does.proof_seconds
            self.secrets.watch(runner.workers.private_strings)
            self.runner = self.cleanup.enter_context(closing(runner))
        return self.runner

    def open_model(self) -> "Model | None":
        """The model, or None if the mode allows none. It connects when it is first asked."""
        if self.model is None and self.options.does.uses_model:
            from vibebot.model.client import Model

            settings = with_flags(user_settings(), self.options).model
            model = Model(settings, self.options.record, self.skills(), self.secrets)
            self.model = self.cleanup.enter_context(model)
        return self.model

    def skills(self) -> "Skills":
        from vibebot.model.skills import Skills

        trusted = self._trusted()
        paths = (path for path in trusted.snapshot.files if path.startswith(SKILLS_FOLDER))
        sources = {Path(path).stem: trusted.source(path) for path in paths if path[-3:] == ".md"}
        return Skills({name: source.text for name, source in sources.items() if source})

    def guidance(self) -> str:
        """The project's own instructions for a model."""
        source = self._trusted().source("AGENTS.md") or self._trusted().source("CLAUDE.md")
        return source.text if source else ""

    def _trusted(self) -> Codebase:
        """Where a model's instructions come from: a change must not rewrite its reviewer's."""
        return self.change.head if self.target.base_commit is None else self.change.base


@contextmanager
def open_workspace(options: Options, repository: Repository | None = None) -> Iterator[Workspace]:
    """Pass the `repository` if the commits are among its private objects."""
    if next(_OPENED):
        gc.collect()  # The syntax trees of the last one are large, and full of cycles.
    with ExitStack() as cleanup:
        repository = repository or cleanup.enter_context(open_repository(options.cwd))
        target = resolve(repository, options.comparison, options.start)
        change = _change(target, Checkout(repository.root, named_python(), repository.is_untracked))
        scope = frozenset(_from_root(typed, repository, target) for typed in options.scope)
        sides = [change.base] if options.settings_from == "base" else [change.head, change.base]
        if options.does.whole_tests:  # A bad option is refused on a clean diff too.
            with_flags(user_settings(), options)
        settings, unread = project_settings(sides, change.changed)
        if timeout := options.test_timeout:
            settings = replace(settings, tests=replace(settings.tests, timeout=timeout))
        workdir = repository.workdir / "work"
        workdir.mkdir()
        workspace = Workspace(
            options, repository, target, change, scope, settings, unread, workdir, cleanup
        )
        if scope and options.comparison.base is Side.NOTHING:  # every file counts as new
            inside = dict.fromkeys(filter(workspace.in_scope, change.changed))
            workspace.change = replace(change, changed=inside)
        yield workspace


def open_disk(options: Options) -> AbstractContextManager[Workspace]:
    """The files on disk as they are, with no change to review."""
    return open_workspace(replace(options, comparison=UNCHANGED_DISK))


def with_flags(stored: UserSettings, options: Options) -> UserSettings:
    sandbox = replace(
        stored.sandbox,
        require=options.require_sandbox or stored.sandbox.require,
        accept_gaps=(*stored.sandbox.accept_gaps, *options.accept_gap),
    )
    model = stored.model
    try:
        if options.endpoint:
            model = replace(model, endpoint=options.endpoint, model=None, model_url=None)
        url = options.model_url or model.model_url
        model = replace(model, model=options.model or model.model, model_url=url)
    except ValueError as error:
        raise CannotRun(f"check --model-url and --endpoint: {error}") from None
    return UserSettings(sandbox, model)


def _from_root(typed: str, repository: Repository, target: Target) -> str:
    """A file or folder as the user typed it, made relative to the root, which is empty."""
    if repository.root and os.path.isabs(typed):
        native = os.path.relpath(os.path.realpath(typed), repository.root)
    else:
        native = os.path.normpath(os.path.join(repository.prefix, typed))
    path = native.replace(os.sep, "/")
    if path == ".":
        return ""
    for tree in (target.head, *target.bases):
        if path in tree.entries or any(known.startswith(f"{path}/") for known in tree.entries):
            return path
    raise CannotRun(f"{typed!r} is no file or folder of this project; check the path")


def _change(target: Target, checkout: Checkout) -> Change:
    head = Codebase(target.head, checkout=checkout)
    first, *others = (_against(base, target.head, head) for base in target.bases)
    return replace(first, other_parents=tuple(others))


def _against(base: Tree, tree: Tree, head: Codebase) -> Change:
    deltas, renames = base.deltas(tree), base.renames(tree)
    before = {delta.path for delta in deltas if delta.path in base.files}
    after = [delta.path for delta in deltas if delta.path in tree.files]
    changed = {path: path if path in before else renames.get(path) for path in after}
    deleted = before - changed.keys() - set(changed.values())
    return Change(Codebase(base, like=head), head, changed, frozenset(deleted))
