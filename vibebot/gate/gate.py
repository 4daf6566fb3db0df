"""The one gate: every patch passes the guards, a rescan and the scoped tests, in that order."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise

from vibebot.checks import SCANS, Checked, run_checks
from vibebot.gate.controls import Controls
from vibebot.gate.guards import objection
from vibebot.gate.losses import loss, restorations
from vibebot.gate.patch import Patch, Proof, Proven, Refused, Verdict
from vibebot.gate.patched_lines import PatchedLines
from vibebot.gate.proof import Evidence, prove
from vibebot.gate.rescan import rescan
from vibebot.reducer import Undo, reduce
from vibebot.reducer.statement_map import StatementMap
from vibebot.runner.selection import ALONGSIDE, select_tests
from vibebot.runner.tally import Tally
from vibebot.scan.finding import Failure, Finding
from vibebot.scan.rules.run_time import LOADING_RULES
from vibebot.scan.source.change import Change
from vibebot.scan.source.codebase import Codebase, is_test_code
from vibebot.scan.source.text import Source
from vibebot.workspace import Workspace

_MOST_RESTORATIONS = 30
_MOST_CONTROL_TESTS = 500
# A control may make a loop endless, so it gets a few times what the patch's own tests took.
_SLOWDOWN, _LEAST_SECONDS = 3, 2.0


@dataclass(frozen=True)
class _Passed:
    """Patches that passed, and the gate's state if they are accepted."""

    patches: tuple[Patch, ...]
    proofs: list[Proof]
    change: Change
    findings: tuple[Finding, ...]
    failures: tuple[Failure, ...]
    evidence: Evidence
    seconds: float


@dataclass(frozen=True)
class _Provisional:
    """The tests that a patch waits for, and the gate's state before it was accepted."""

    awaited: set[str]
    accepted: int
    state: tuple[Change, tuple[Finding, ...], tuple[Failure, ...]]


class Gate:
    """`change`, `findings` and `failures` describe the diff with the `accepted` patches on top.

    `findings` are those of the scans. `failures` are the tests that are known to be broken.
    A patch need not mend the `excused` ones, but then stands only if they pass by `settle`.
    """

    def __init__(self, workspace: Workspace, checked: Checked) -> None:
        self.workspace, self.change = workspace, checked.change
        self.findings = tuple(
            f for f in checked.findings if not f.evidence and f.rule not in LOADING_RULES
        )
        self.failures = checked.tests.failures if checked.tests else ()
        self.accepted: list[Proven] = []
        self.scope = () if "" in workspace.scope else tuple(workspace.scope)
        self.scan_settings, self.workdir = workspace.settings, workspace.workdir
        self.progress = workspace.progress
        self._unrun = checked.tests.unrun if checked.tests else ()
        self._checked: _Passed | None = None
        self.excused: frozenset[str] = frozenset()
        self._provisional: list[_Provisional] = []

    def check(self, *patches: Patch) -> Verdict:
        """Judge patches that are laid in order on `change`, all together."""
        if not (self._checked and self._checked.patches == patches):
            try:
                self._checked = self._judge(patches)
            except Refused as refusal:
                return Verdict(None, str(refusal), refusal.failures)
        return Verdict(self._checked.proofs[-1])

    def submit(self, *patches: Patch) -> Verdict:
        """Like `check`, then judge what a bugfix takes away, and accept the patches if they pass.

        What is accepted has the statements back that the last patch had no need to drop.
        """
        if not (verdict := self.check(*patches)).proof:
            return verdict
        *earlier, last = patches
        verdict = self.check(*earlier, self._restored(earlier, last))
        if not (verdict.proof and (passed := self._checked)):
            return verdict
        if doubt := next(self._doubts(passed), ""):
            return Verdict(None, doubt, is_hint=True)
        if awaited := passed.evidence.awaited:
            state = self.change, self.findings, self.failures
            self._provisional.append(_Provisional(awaited, len(self.accepted), state))
        self.change, self.findings = passed.change, passed.findings
        self.failures, self._checked = passed.failures, None
        self.accepted += map(Proven, passed.patches, passed.proofs)
        return verdict

    def settle(self) -> list[Patch]:
        """Withdraw the patches from the first one on that waits in vain, and return them.

        Those that waited and stay were proven only together with the later ones.
        """
        waiting, failing = self._provisional, {failure.test for failure in self.failures}
        self._provisional, self.excused, withdrawn = [], frozenset(), list[Patch]()
        for each in reversed(waiting):
            if each.awaited & failing:
                withdrawn[:0] = (proven.patch for proven in self.accepted[each.accepted :])
                del self.accepted[each.accepted :]
                self.change, self.findings, self.failures = each.state
                failing, self._checked = {failure.test for failure in self.failures}, None
        first = waiting[0].accepted if waiting else len(self.accepted)
        self.accepted[first:] = (
            Proven(each.patch, replace(each.proof, stack=len(self.accepted)))
            for each in self.accepted[first:]
        )
        return withdrawn

    def _steps(self, patches: Sequence[Patch]) -> list[Change]:
        """The change before each patch, and after the last."""
        return list(accumulate((p.files for p in patches), Change.patched, initial=self.change))

    def _restored(self, earlier: Sequence[Patch], patch: Patch) -> Patch:
        for path, edit in _edits(self._steps(earlier)[-1], patch):
            patch = self._restored_in(path, edit, earlier, patch)
        return patch

    def _restored_in(
        self, path: str, edit: StatementMap, earlier: Sequence[Patch], patch: Patch
    ) -> Patch:
        old = edit.before.source

        def saved(text: str) -> Patch:
            return replace(patch, files={**patch.files, path: old.encode(text)})

        def undos(text: str) -> Iterator[Undo]:
            return restorations(StatementMap(old, Source.of(text)))

        def holds(text: str) -> bool:
            return bool(self.check(*earlier, saved(text)).proof)

        texts = list(reduce(edit.after.text, undos, holds, _MOST_RESTORATIONS))
        return saved(texts[-1]) if texts else patch

    def _doubts(self, passed: _Passed) -> Iterator[str]:
        """A rule's fix rests on the code and not on the tests, so it needs no controls."""
        evidence, steps = passed.evidence, self._steps(passed.patches)
        for patch, step in zip(passed.patches, steps, strict=False):
            for _, edit in _edits(step, patch):
                if lost := loss(edit):
                    yield f"only by removing {lost}; either that or the test has to change"
        if (patch := passed.patches[-1]).kind == "bugfix" and patch.source != "rule":
            self.progress("Checking that the fix switches nothing off")
            runner, mended = self.workspace.open_runner(), evidence.mended[evidence.witnesses[-1]]
            seconds = max(_LEAST_SECONDS, _SLOWDOWN * passed.seconds)
            nearest = (*mended, *evidence.passing(evidence.witnesses[-1]), *evidence.passing())
            passing = list(dict.fromkeys(nearest))[:_MOST_CONTROL_TESTS]
            controls = Controls(runner, steps[-2], patch.files, mended, passing, seconds)
            yield from filter(None, [controls.doubt()])

    def _judge(self, patches: tuple[Patch, ...]) -> _Passed:
        steps = self._steps(patches)
        patched = steps[-1]
        for patch, step in zip(patches, steps, strict=False):
            if reason := objection(patch, step, self.scope, self.findings, self.failures):
                raise Refused(reason)
            if self._adds_secret(step, patch):
                raise Refused("the patch would write a secret, or the mask that hides one")
        findings = rescan(run_checks(self.workspace, patched, SCANS), patches, self.findings)
        fixed = [[f for f in self.findings if f.id in patch.fixes] for patch in patches]
        witnesses = [
            PatchedLines(
                patch.files, (before.head, after.head, patched.head), self.change.head, found
            )
            for patch, (before, after), found in zip(patches, pairwise(steps), fixed, strict=True)
        ]
        started = time.monotonic()
        evidence = self._test(patches, patched, witnesses)
        seconds = time.monotonic() - started
        mends_scan = [bool(found) for found in fixed]
        stack = len(self.accepted) + len(patches)
        proofs = prove(evidence, patches, mends_scan, stack, self.workspace)
        failures = self.failures if evidence.doubt else evidence.tally.failures()
        # If the base failed one of the diff's own tests too, undoing the feature makes it "old".
        for lost in (each for each in self.failures if each.path in self.change.changed):
            result = evidence.tally.results.get(lost.test)
            if result and result.status == "failed" and lost.test not in {f.test for f in failures}:
                raise Refused(f"{lost.test} is part of the change, and still fails", (lost,))
        return _Passed(patches, proofs, patched, findings, failures, evidence, seconds)

    def _adds_secret(self, change: Change, patch: Patch) -> bool:
        """A patch is published as it is, so it cannot be masked. It may move or restore a key."""
        edit = Change.of(change.head, patch.files)
        texts = {path: edit.head.text(path).split("\n") for path in patch.files}
        lines = (texts[path][n - 1] for path in texts for n in sorted(edit.added_lines(path)))
        known = (side.text(path) for side in (change.base, change.head) for path in patch.files)
        return self.workspace.secrets.is_in("\n".join(lines), "\n".join(known))

    def _test(
        self, patches: Sequence[Patch], patched: Change, witnesses: list[PatchedLines]
    ) -> Evidence:
        """The broken tests first, then those that the patches reach, then any not yet run."""
        paths = {path for patch in patches for path in patch.files}
        hurry = not self.workspace.options.does.whole_tests
        selected = select_tests(patched, paths, self.workspace.settings.tests, hurry)
        reaching = {file for file, why in selected.items() if why != ALONGSIDE}
        unrun = () if self.accepted else self._unrun
        files = list(dict.fromkeys([*(f.path for f in self.failures), *selected, *unrun]))
        evidence = Evidence(self._without(patches), patched, witnesses, reaching, self.excused)
        evidence.tally = Tally(selected.keys() - reaching)
        if files:
            self.progress(f"Testing: {patches[-1].title}")
            evidence.gather(self.workspace.open_runner(), files)
        return evidence

    def _without(self, patches: Sequence[Patch]) -> Codebase:
        """The tree that a test has to fail on: it has a feature's tests, but not its code."""
        if not any(patch.kind == "feature" for patch in patches):
            return self.change.head
        tests = {p: data for patch in patches for p, data in patch.files.items() if is_test_code(p)}
        return self.change.patched(tests).head


def _edits(change: Change, patch: Patch) -> Iterator[tuple[str, StatementMap]]:
    """What a bugfix does to each module. Other kinds move code, or remove it on request."""
    patched = change.patched(patch.files).head
    for path in patch.files if patch.kind == "bugfix" else ():
        old, new = change.head.source(path), patched.source(path)
        if old and new and patched.is_python(path) and old.tree and new.tree:
            yield path, StatementMap(old, new)
