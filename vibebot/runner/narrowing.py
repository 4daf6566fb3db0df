"""Of the tests that imports lead to, run only those that execute the edit, where that is safe."""

import hashlib
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from functools import cache, reduce
from operator import or_
from pathlib import Path
from posixpath import dirname

from vibebot.runner import trace_cache
from vibebot.runner.outcome import UNREACHED, Outcome, Tally, examine
from vibebot.runner.outline import (
    MODULE,
    Outline,
    differing,
    edited_functions,
    is_outlined,
    outline,
    part_at,
)
from vibebot.runner.runner import Runner
from vibebot.runner.selection import select_tests
from vibebot.runner.trace_cache import ANYTHING, Traces
from vibebot.runner.worker.wire import Request, file_of
from vibebot.scan.index.nodes import extent
from vibebot.scan.source.change import Change
from vibebot.scan.source.environment import Environment
from vibebot.scan.source.snapshot import Snapshot

_NOWHERE = "/"
_OF_ONE_RUN = {"HOME", "TMPDIR", "GIT_CEILING_DIRECTORIES"}


def examine_narrowly(
    runner: Runner, change: Change, paths: Collection[str], selected: Mapping[str, str]
) -> Outcome:
    """`selected` are the test files that imports lead to from `paths`, the changed files."""
    if runner.tests.command:
        return examine(runner, change, selected) if selected else UNREACHED
    functions = edited_functions(change) if change.base.snapshot.files else ()
    edited = {f"{path}:{extent(node).start}" for path, _, node in functions}
    request = Request((), runner.tests.timeout, record=True, edited=tuple(edited))
    checkout = runner.workers.top if runner.tests.cache else None
    history = _History(runner, change, trace_cache.load(checkout) if checkout else Traces())
    everything = {**history.forget_affected(paths), **selected}
    if not everything:
        return UNREACHED
    if _may_share_a_server(runner, everything):
        history.forget(everything)
    outcome, spared = None, history.spared(everything)
    if spared:
        files = {file: why for file, why in everything.items() if history.has_to_run(file)}
        skip = tuple(test for test in spared if file_of(test) in files)
        narrow = replace(
            request, skip=skip, edited=tuple(edited | history.edited_lines()), narrowed=True
        )
        outcome = replace(examine(runner, change, files, narrow), spared=len(spared))
        if outcome.status != "failed" and (doubt := history.doubt(outcome.tally)):
            everything = {file: f"{why}; {doubt}" for file, why in everything.items()}
            history.forget(everything)
            outcome = None
    outcome = outcome or examine(runner, change, everything, request)
    # After a failure the traces stay those of the last good tree, which the next edit is nearer.
    if checkout and outcome.status != "failed" and history.remember(outcome):
        trace_cache.save(checkout, history.traces)
    return outcome


def _may_share_a_server(runner: Runner, files: Iterable[str]) -> bool:
    """No trace shows what a test leaves in a database. Django undoes that after each test."""
    workers, network = runner.workers, runner.workers.isolation.network
    is_open = any((workers.allowed.ports, workers.allowed.sockets, network == "open"))
    return is_open and not all(s.manage for s in runner.suites(runner.change.head, [*files]))


class _History:
    """Brings `traces` up to the head of the change."""

    def __init__(self, runner: Runner, change: Change, traces: Traces) -> None:
        self.traces, self._runner, self._change = traces, runner, change
        self._edited: set[str] = set()
        known = {t: bits for tests in traces.tests.values() for t, bits in tests.items() if bits}
        self._passed, self._entered = set(known), reduce(or_, known.values(), 0)
        self._environment, self._place = cache(self._environment_digest), cache(self._find_place)

    def forget_affected(self, paths: Collection[str]) -> dict[str, str]:
        """Forget the tests that the diff can affect, or whatever else changed since they ran.

        Returns the files in which one is known to touch the diff, even if no import shows it.
        """
        traces, change, now = self.traces, self._change, _versions(self._change.head.snapshot)
        stale = {path for path, _ in traces.versions.items() ^ now.items()}
        vanished = stale - now.keys() - change.base.snapshot.files.keys()
        data = [path for path in {*paths, *stale} if not path.endswith(".py")]
        if vanished or not traces.tests or traces.shared & traces.bits(data):
            self.traces = Traces(now)
            return {}
        unsure: set[str] = set()
        reached = {p: self._bits(p, outline(change.base.source(p)), unsure) for p in sorted(paths)}
        affected = ANYTHING
        for path in stale:
            affected |= self._bits(path, traces.outlines.pop(path, {}), unsure)
        found: dict[str, str] = {}
        for path, bits in reached.items():
            files = self._forget_touching(bits)
            found |= {file: f"uses {path} when it runs" for file in files if file in now}
        self._forget_touching(affected)
        self.forget(select_tests(change, unsure, self._runner.tests))
        self.forget(f for f, was in [*traces.environments.items()] if was != self._digest_for(f))
        self.forget(stale)
        traces.versions = now
        if not traces.tests:
            self.traces = Traces(now)
        return found

    def forget(self, files: Iterable[str]) -> None:
        for file in files:
            self.traces.tests.pop(file, None)
            self.traces.environments.pop(file, None)

    def spared(self, files: Iterable[str]) -> list[str]:
        tests = (item for file in files for item in self.traces.tests.get(file, {}).items())
        return [test for test, bits in tests if bits is not None]

    def has_to_run(self, file: str) -> bool:
        return file not in self.traces.tests or None in self.traces.tests[file].values()

    def edited_lines(self) -> set[str]:
        places = (place.partition("::") for place in self._edited)
        parts = ((path, self._outline(path).get(name)) for path, _, name in places)
        return {f"{path}:{part.first}" for path, part in parts if part}

    def doubt(self, tally: Tally) -> str:
        """Why a test that was spared might have failed, going by what the others did."""
        known, edited = set(self.traces.lasting), self.traces.bits(self._edited)
        for sharing in tally.sharing:
            if sharing is None:
                return "the run of fewer tests did not finish"
            if sharing.reason or edited & self._footprint(sharing.footprint):
                if len(self._edited) == 1:
                    self.traces.shared |= edited
                how = sharing.reason or "runs outside any test, or in one that changes a file"
                return f"the edited code {how}"
            if new := set(sharing.lasting) - known:
                self.traces.lasting += new
                return f"a test leaves {min(new)} changed"
        if unsettled := self._passed & {*tally.old, *tally.unchecked, *tally.flaky}:
            return f"{min(unsettled)} needs the tests before it"
        has_passed = any(result.status == "passed" for result in tally.results.values())
        return "" if has_passed else "none of the tests that execute the edit passed"

    def remember(self, outcome: Outcome) -> bool:
        """False if the run left too little to go by."""
        tally, traces = outcome.tally, self.traces
        for sharing in tally.sharing:
            if sharing is None:
                return False
            traces.shared |= self._footprint(sharing.footprint)
            traces.lasting = sorted({*traces.lasting, *sharing.lasting})
        for file in outcome.selected:
            traces.tests[file] = {
                test: bits for test, bits in traces.tests.get(file, {}).items() if bits is not None
            }
            traces.environments[file] = self._digest_for(file)
        unsettled = {*tally.unchecked, *tally.flaky}
        for test, result in tally.results.items():
            is_good = result.status != "failed" and "::" in test and test not in unsettled
            bits = self._footprint(result.footprint) if result.footprint else ANYTHING
            traces.tests.setdefault(file_of(test), {})[test] = bits if is_good else None
        return True

    def _bits(self, path: str, old: Outline, unsure: set[str]) -> int:
        """The places that an edit to `path` touches. It is `unsure` unless they tell all."""
        traces = self.traces
        names = differing(old, self._new_outline(path)) if is_outlined(path) else {MODULE}
        places = {f"{path}::{name}" for name in names}
        # What no test enters may run in a form that is not traced, as after Numba compiled it.
        is_untraced = traces.bits(f"{path}::{name}" for name in names & old.keys()) & ~self._entered
        is_shared = traces.shared & traces.bits([path, *places])
        if MODULE in names or not names or is_untraced or is_shared:
            unsure.add(path)
            return traces.bits([path]) | traces.bits_in(path)
        self._edited |= places
        return traces.bits([path, *places])

    def _forget_touching(self, bits: int) -> set[str]:
        tests = self.traces.tests
        found = [(f, t) for f in tests for t, own in tests[f].items() if own and own & bits]
        for file, test in found:
            tests[file][test] = None
        return {file for file, _ in found}

    def _footprint(self, text: str) -> int:
        return self.traces.bits(map(self._place, text.split("\n")))

    def _find_place(self, row: str) -> str:
        """Files that are no part of the tree, such as those that tests write, share one place."""
        path, _, line = row.rpartition(":")
        if path not in self.traces.versions:
            return _NOWHERE
        return f"{path}::{part_at(self._outline(path), int(line))}" if line.isdecimal() else path

    def _outline(self, path: str) -> Outline:
        if path not in self.traces.outlines and is_outlined(path):
            self.traces.outlines[path] = self._new_outline(path)
        return self.traces.outlines.get(path, {})

    def _new_outline(self, path: str) -> Outline:
        return outline(self._change.head.source(path))

    def _digest_for(self, file: str) -> str:
        return self._environment(self._runner.workers.interpreter(dirname(file)).path)

    def _environment_digest(self, python: Path) -> str:
        """Of what is installed, and of what the sandbox lets through."""
        workers = self._runner.workers
        installed = Environment(python, "").site_packages
        names = sorted(entry.name for folder in installed for entry in folder.glob("*-info"))
        variables = workers.environment(python)
        steady = sorted((name, variables[name]) for name in variables.keys() - _OF_ONE_RUN)
        facts = (python, python.resolve(), names, steady, workers.allowed, workers.isolation)
        return hashlib.sha256(ascii(facts).encode()).hexdigest()[:16]


def _versions(snapshot: Snapshot) -> dict[str, str]:
    return {**snapshot.files, **snapshot.links, **snapshot.submodules}
