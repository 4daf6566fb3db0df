"""Load the head and, only if it has something to say, the base. Report what is new and fair."""

import posixpath
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, replace
from functools import cached_property
from typing import Literal

from vibebot import schema
from vibebot.checks import first_column
from vibebot.checks.loading.import_time import prepares
from vibebot.checks.loading.plan import LoadPlan, is_loadable, target
from vibebot.errors import CannotRun
from vibebot.runner.runner import NoAnswer, Runner
from vibebot.runner.worker.loads import Flaw, LoadJob, LoadReply, Place, Raised
from vibebot.scan.filters.dynamic_names import is_ignored
from vibebot.scan.filters.expected import is_expected
from vibebot.scan.finding import Cause, Finding, Severity, Skipped
from vibebot.scan.frameworks.django.templates import is_abandoned
from vibebot.scan.index.module import read_module
from vibebot.scan.index.nodes import extent
from vibebot.scan.rules.run_time import IMPORT_FAILURE, MISSING_MIGRATION
from vibebot.scan.source.change import Change
from vibebot.scan.source.codebase import Codebase, is_test_code
from vibebot.scan.source.environment import Environment, contradictions

_MOST_FAILURES = 3
_LOADS_PLUGINS = ("import_module(", "__import__(", "import_string(", "exec_module(", "load_extens")
# What was built from the old version of such a file is still there.
_BUILT = (".c", ".cc", ".cpp", ".h", ".pyx", ".rs", ".proto")
_WORD = re.compile(r"[^\W_]{2,}")


class Difference:
    """Compares the sides. `scanned` are the findings so far, and `findings` fills `skipped`."""

    def __init__(self, runner: Runner, plan: LoadPlan, scanned: Sequence[Finding]) -> None:
        self._runner, self._plan, self._change = runner, plan, plan.change
        self._errors = [found for found in scanned if found.severity == "error"]
        self._decided: tuple[str, ...] = ()
        self.skipped: list[Skipped] = []

    def findings(self) -> Iterator[Finding]:
        try:
            reply = self._ask(self._change.head, self._plan.job)
            self._decided = reply.decided
            # Modules that import a broken one all fail in the same place, which is one fault.
            # A framework's own start-up is the best witness of it.
            faults: dict[object, Raised] = {}
            for raised in sorted(reply.raised, key=lambda each: bool(each.target)):
                faults.setdefault(raised.frames[-1:] or raised.target, raised)
            for count, raised in enumerate(r for r in faults.values() if not self._is_known(r)):
                yield from self._import_failure(raised, count < _MOST_FAILURES)
            # Where a module is already listed as unchecked, that is why.
            for name, why in [*reply.unasked.items()][: 0 if self.skipped else 1]:
                self._skip(self._plan.home, f"{name} could not check itself: {why}")
            for name, flaws in reply.flaws.items():
                found = [each for flaw in flaws for each in self._flaw(name, flaw)]
                yield from {_fault(each): each for each in reversed(found)}.values()
        except NoAnswer as error:
            self._skip(self._plan.home, f"it could not be imported: {error}")

    def loaded_first(self, codebase: Codebase, paths: Iterable[str]) -> set[str]:
        """The `paths` that each import in a new process, where an import cycle would show."""
        jobs = (
            replace(self._plan.job, targets=(target(codebase, p),), companions=()) for p in paths
        )
        replies = ((job.targets[0].path, self._ask(codebase, job)) for job in jobs)
        return {path for path, reply in replies if path in reply.loaded}

    def _import_failure(self, raised: Raised, is_pursued: bool) -> Iterator[Finding]:
        path = raised.target or self._plan.home
        places = [at for at in raised.frames if at.path in self._change.head.snapshot.files]
        is_fair = is_pursued and places and raised.blame != "unfair" and not self._mismatch(places)
        outcome = self._outcome(raised) if is_fair else "unchecked"
        if outcome == "unchecked" and path in self._plan.job.added:
            self._skip(path, f"importing it in the sandbox raised {raised.summary}")
        elif outcome == "broken":
            place = next(filter(self._is_added, reversed(places)), places[-1])
            message, name = f"This raises on import: {raised.summary}", raised.summary.split(":")[0]
            yield self._finding(IMPORT_FAILURE.name, place, name, message, raised.blame != "likely")

    def _outcome(self, raised: Raised) -> Literal["broken", "unchecked", "loads"]:
        head, path = self._change.head, raised.target
        for change, before in self._bases:
            old = ("", change.old_path(path) if path else "")
            if any(each.summary == raised.summary or each.target in old for each in before.raised):
                return "unchecked"
        is_first = [each.path for each in self._plan.job.targets[:1]] == [path]
        if not path or (is_first and raised.blame == "definition"):
            return "broken"
        # Again as the project would reach it, and with no module beside it that it never meets.
        entry = _entry(head, path, (), set())
        first = {entry} if entry and is_loadable(head, entry) else head.dependencies(entry or path)
        ordered = (*(p for p in sorted(first - {path}) if entry not in (None, path)), path)
        targets = tuple(target(head, each) for each in ordered)
        if path in self._ask(head, replace(self._plan.job, targets=targets, companions=())).loaded:
            return "loads"
        # A module that nothing imports may be a plugin, which is loaded once all is set up.
        may_lack_set_up = entry is None or (entry == path and head.mentioning(_LOADS_PLUGINS))
        return "unchecked" if may_lack_set_up and raised.blame != "definition" else "broken"

    def _flaw(self, framework: str, flaw: Flaw) -> Iterator[Finding]:
        head, place, message = self._change.head, flaw.place, flaw.message
        is_wiring = flaw.rule != MISSING_MIGRATION.name
        is_said = is_wiring and any(Place(f.path, f.line) == place for f in self._errors)
        if is_said or place.path not in head.snapshot.files or is_test_code(place.path):
            return
        if any(is_ignored(head, path) for path in flaw.sought) or self._is_expected(flaw):
            return
        for change, before in self._bases:
            failed = {each.target for each in before.raised}
            if framework not in before.flaws or failed & {"", change.old_path(place.path)}:
                return self._skip(place.path, f"{framework} could not be asked about the base")
            old = [each.facts for each in before.flaws[framework] if each.name == flaw.name]
            if flaw.facts in old or (flaw.facts and not old):
                return
            differing = {key for key, _ in flaw.facts.items() ^ old[0].items()} if old else ()
            message = message.replace("{facts}", ", ".join(sorted(differing)))
        certain = flaw.certain and not (is_wiring and self._mismatch([], framework))
        certain = certain and not is_abandoned(self._change, place.path)
        yield self._finding(flaw.rule, place, flaw.name, message, certain)

    @cached_property
    def _bases(self) -> list[tuple[Change, LoadReply]]:
        """The reply from each base. A merge has several, and a first commit none."""
        changes = (c for c in (self._change, *self._change.other_parents) if c.base.snapshot.files)
        return [(each, self._ask(each.base, self._plan.for_base(each))) for each in changes]

    def _ask(self, codebase: Codebase, job: LoadJob) -> LoadReply:
        request = asdict(replace(job, top=self._runner.workers.copy, decided=self._decided))
        limit = job.seconds + 5  # The worker keeps its own time, unless C code holds it up.
        said = self._runner.call(codebase, ".loading", request, path=self._plan.home, timeout=limit)
        try:  # The project's code ran in that process, so the reply may be anything.
            return schema.load(LoadReply, said, "the reply")
        except CannotRun as error:
            raise NoAnswer(str(error)) from None

    def _is_known(self, raised: Raised) -> bool:
        """Whether the scan has reported this: in one of the statements, or by the name at fault."""
        words = set(re.findall(r"['(](\w+)[')]", raised.summary))
        return any(
            found.name.rpartition(".")[2] in words
            or any(
                self._is_one_statement(at, Place(found.path, found.line)) for at in raised.frames
            )
            for found in self._errors
        )

    def _is_one_statement(self, one: Place, other: Place) -> bool:
        source = self._change.head.source(one.path) if one.path == other.path else None
        spans = map(extent, source.tree.body) if source and source.tree else ()
        return any(one.line in span and other.line in span for span in spans)

    def _is_added(self, place: Place) -> bool:
        return place.line in self._plan.job.added.get(place.path, ())

    def _is_expected(self, flaw: Flaw) -> bool:
        path, line = flaw.place.path, flaw.place.line
        if not (flaw.error and path.endswith(".py")):
            return False
        sites = read_module(self._change.head, path).on_line(line)
        return any(is_expected(site, (flaw.error,)) for site in sites)

    def _mismatch(self, places: Sequence[Place], *libraries: str) -> bool:
        """Whether the Python, an extension or a library of these files may be the wrong one."""
        head, home = self._change.head, self._plan.home
        python, project = (
            self._runner.workers.interpreter(posixpath.dirname(home)),
            head.project_of(home),
        )
        installed = Environment(python.path, python.origin)
        if places and any(path.endswith(_BUILT) for path in self._change.changed):
            return True
        minor = installed.python if places else None
        if minor and (
            minor < (project.oldest_python or 0) or project.pinned_python not in (None, minor)
        ):
            return True
        modules = {found.module for at in places for found in head.imports(at.path)}
        used = (each for name in (*modules, *libraries) for each in installed.providers(name))
        return any(any(contradictions(project, each)) for each in used)

    def _finding(self, rule: str, place: Place, name: str, message: str, certain: bool) -> Finding:
        source = self._change.head.source(place.path)
        is_whole_file = rule == MISSING_MIGRATION.name and place.line == 1
        text = source.line(place.line) if source and not is_whole_file else ""
        column = first_column(self._change.head, place.path, place.line)
        severity: Severity = "error" if certain else "warning"
        cause = None if self._is_added(place) else self._cause(place, f"{message} {text}")
        return Finding(rule, severity, place.path, place.line, column, message, name, cause)

    def _cause(self, place: Place, said: str) -> Cause | None:
        """The edit that shares the most words with what went wrong, or else the nearest."""
        change, words = self._change, set(_WORD.findall(said))
        ranked = []
        for path in self._plan.job.added:
            is_old = change.old_path(path) is not None
            old, new = change.base.source(change.old_path(path) or ""), change.head.source(path)
            for hunk in change.hunks(path):
                lines = [*map(old.line, hunk.old)] if old else []
                lines += map(new.line, hunk.new) if new else ()
                shared = words.intersection(_WORD.findall(" ".join([path, *lines])))
                line = (hunk.new or hunk.old).start
                cause = Cause(path, line, "this edit most likely did it", removed=not hunk.new)
                ranked.append(
                    ((is_old, len(shared), path == place.path, -abs(line - place.line)), cause)
                )
        return max(ranked, key=lambda each: each[0])[1] if ranked else None

    def _skip(self, path: str, reason: str) -> None:
        """List `path` as unchecked, unless the scan found an error, which is the likelier cause."""
        if not self._errors:
            self.skipped.append(Skipped(path, reason))


def _fault(found: Finding) -> object:
    """A key for dropping duplicates. All steps of one model's missing migration share it."""
    is_step = found.rule == MISSING_MIGRATION.name
    return found.path, found.message.partition(" (")[0] if is_step else (found.line, found.name)


def _entry(head: Codebase, path: str, below: tuple[str, ...], tried: set[str]) -> str | None:
    """A file that nothing imports, from which plain imports lead to `path`.

    None if on every way there some importer does something first, which may be its set-up.
    """
    tried.add(path)
    importers = [p for p in sorted(head.importers([path])) if not is_test_code(p)]
    inside = (path.removesuffix("__init__.py"),) if path.endswith("__init__.py") else ()
    importers = [p for p in importers if p not in below and not p.startswith(inside)]
    plain = (p for p in importers if p not in tried and not prepares(head, p, path))
    entries = (_entry(head, importer, (*below, path), tried) for importer in plain)
    return next(filter(None, entries), None) if importers else path
