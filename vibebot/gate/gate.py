"""The one gate: every patch passes the guards, a rescan and the scoped tests, in that order."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise

from vibebot.checks import SCANS, Checked, run_checks
from vibebot.gate.guards import objection
from vibebot.gate.patch import Patch, Proof, Proven, Refused, Verdict
from vibebot.gate.patched_lines import PatchedLines
from vibebot.gate.proof import Evidence, prove
from vibebot.gate.rescan import rescan
from vibebot.runner.selection import select_tests
from vibebot.scan.finding import Failure, Finding
from vibebot.scan.rules.run_time import MISSING_MIGRATION
from vibebot.scan.source.change import Change
from vibebot.scan.source.codebase import Codebase, is_test_code
from vibebot.workspace import Workspace


@dataclass(frozen=True)
class _Passed:
    """Patches that passed, and the gate's state if they are accepted."""

    patches: tuple[Patch, ...]
    proofs: list[Proof]
    change: Change
    findings: tuple[Finding, ...]
    failures: tuple[Failure, ...]


class Gate:
    """`change`, `findings` and `failures` describe the diff with the `accepted` patches on top.

    `findings` are those of the scans. `failures` are the tests that are known to be broken.
    """

    def __init__(self, workspace: Workspace, checked: Checked) -> None:
        self.workspace, self.change = workspace, checked.change
        self.findings = tuple(
            f for f in checked.findings if not f.evidence and f.rule != MISSING_MIGRATION.name
        )
        self.failures = checked.tests.failures if checked.tests else ()
        self.accepted: list[Proven] = []
        self.scope = () if "" in workspace.scope else tuple(workspace.scope)
        self.scan_settings, self.workdir = workspace.settings, workspace.workdir
        self.progress = workspace.progress
        self._unrun = checked.tests.unrun if checked.tests else ()
        self._checked: _Passed | None = None

    def check(self, *patches: Patch) -> Verdict:
        """Judge patches that are laid in order on `change`, all together."""
        if not (self._checked and self._checked.patches == patches):
            try:
                self._checked = self._judge(patches)
            except Refused as refusal:
                return Verdict(None, str(refusal), refusal.failures)
        return Verdict(self._checked.proofs[-1])

    def submit(self, *patches: Patch) -> Verdict:
        """Like `check`, and accept the patches if they pass."""
        verdict = self.check(*patches)
        if verdict.proof and self._checked:
            passed, self._checked = self._checked, None
            self.change, self.findings = passed.change, passed.findings
            self.failures = passed.failures
            self.accepted += map(Proven, patches, passed.proofs)
        return verdict

    def _judge(self, patches: tuple[Patch, ...]) -> _Passed:
        steps = list(accumulate((p.files for p in patches), Change.patched, initial=self.change))
        patched = steps[-1]
        for patch, step in zip(patches, steps, strict=False):
            if reason := objection(patch, step, self.scope, self.findings, self.failures):
                raise Refused(reason)
        findings = rescan(run_checks(self.workspace, patched, SCANS), patches, self.findings)
        fixed = [[f for f in self.findings if f.id in patch.fixes] for patch in patches]
        witnesses = [
            PatchedLines(
                patch.files, (before.head, after.head, patched.head), self.change.head, found
            )
            for patch, (before, after), found in zip(patches, pairwise(steps), fixed, strict=True)
        ]
        evidence = self._test(patches, patched, witnesses)
        mends_scan = [bool(found) for found in fixed]
        proofs = prove(evidence, patches, mends_scan, stack=len(self.accepted) + len(patches))
        failures = self.failures if evidence.doubt else evidence.tally.failures()
        return _Passed(patches, proofs, patched, findings, failures)

    def _test(
        self, patches: Sequence[Patch], patched: Change, witnesses: list[PatchedLines]
    ) -> Evidence:
        """The broken tests first, then those that the patches reach, then any not yet run."""
        paths = {path for patch in patches for path in patch.files}
        reaching = select_tests(patched, paths, self.workspace.settings.tests)
        unrun = () if self.accepted else self._unrun
        files = list(dict.fromkeys([*(f.path for f in self.failures), *reaching, *unrun]))
        evidence = Evidence(self._without(patches), patched, witnesses, reaching)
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
