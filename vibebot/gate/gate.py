"""The one gate: every patch passes the guards, a rescan and the scoped tests, in that order."""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, pairwise
from pathlib import Path
from tempfile import mkdtemp
from typing import Self

from vibebot.errors import CannotRun
from vibebot.gate.guards import objection
from vibebot.gate.guards.places import in_scope
from vibebot.gate.patch import Patch, Proof, Proven, Refused, Verdict
from vibebot.gate.patched_lines import PatchedLines
from vibebot.gate.proof import Evidence, prove
from vibebot.gate.rescan import rescan
from vibebot.runner.failure import Failure
from vibebot.runner.outcome import Outcome, examine
from vibebot.runner.reruns import Examiner
from vibebot.runner.selection import changed_paths, select_tests
from vibebot.runner.settings import SandboxSettings, TestSettings
from vibebot.runner.testbed import Testbed
from vibebot.runner.trial import Trials
from vibebot.runner.worker.wire import Result
from vibebot.scan.finding import Finding
from vibebot.scan.settings import ScanSettings
from vibebot.scan.source.change import Change
from vibebot.scan.source.codebase import Codebase, is_test_code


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

    `checkout` is the user's working tree. It supplies the interpreter, ignored modules and
    submodules, and is never written to. An empty `scope` allows every path.
    """

    def __init__(
        self,
        change: Change,
        findings: Sequence[Finding],
        *,
        checkout: Path | None,
        workdir: Path,
        scope: Sequence[str],
        scan_settings: ScanSettings,
        tests: TestSettings,
        sandbox: SandboxSettings,
        progress: Callable[[str], None],
    ) -> None:
        self.change, self.findings = change, tuple(findings)
        self.scope, self.scan_settings = scope, scan_settings
        self.workdir, self.progress = workdir, progress
        self.outcome: Outcome | None = None
        self.failures: tuple[Failure, ...] = ()
        self.accepted: list[Proven] = []
        self._diff, self._checkout, self._tests, self._sandbox = change, checkout, tests, sandbox
        self._checked: _Passed | None = None
        self._traced: dict[tuple[Codebase, tuple[str, ...]], list[Result]] = {}
        self._cleanup = ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    @property
    def isolation(self) -> str:
        """Empty while no test has been started."""
        return str(self._examiner.testbed.isolation) if "_examiner" in vars(self) else ""

    def run_tests(self) -> Outcome:
        """The scoped tests on the diff itself."""
        if self.outcome is None:
            paths = [path for path in changed_paths(self._diff) if in_scope(path, self.scope)]
            if selected := self._select(self._diff, paths):
                self.progress(f"Running the tests that reach the change ({_files(selected)})")
                self.outcome = examine(self._examiner, self._diff, selected)
            else:
                self.outcome = Outcome("none", 0, "no test reaches this change")
            if not self.accepted:
                self.failures = self.outcome.failures
        return self.outcome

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

    @contextmanager
    def trial(self, tests: Sequence[str]) -> Iterator[Trials]:
        yield Trials(self._examiner.testbed, self.change.head, tests)

    def tests_reaching(self, path: str, lines: Collection[int], among: Sequence[str]) -> list[str]:
        """The passing tests in the files `among` that execute one of these lines of `change`."""
        key = (self.change.head, tuple(among))
        if key not in self._traced:
            self._traced[key] = self._examiner.traced(*key)
        wanted = set(lines)
        return [r.test for r in self._traced[key] if wanted.intersection(r.executed.get(path, ()))]

    @cached_property
    def _examiner(self) -> Examiner:
        try:
            folder = Path(mkdtemp(prefix="gate", dir=self.workdir))
            testbed = Testbed(self._diff, self._checkout, folder, self._tests, self._sandbox)
        except OSError as error:
            raise CannotRun(f"cannot prepare the tests: {error}; check TMPDIR") from None
        return Examiner(self._cleanup.enter_context(closing(testbed)))

    def _select(self, change: Change, paths: Collection[str]) -> dict[str, str]:
        if paths and self._tests.command and "{tests}" not in self._tests.command:
            return {"pyproject.toml": "sets the test command"}
        return select_tests(change, paths) if paths else {}

    def _judge(self, patches: tuple[Patch, ...]) -> _Passed:
        steps = list(accumulate((p.files for p in patches), Change.patched, initial=self.change))
        patched = steps[-1]
        for patch, step in zip(patches, steps, strict=False):
            if reason := objection(patch, step, self.scope, self.findings, self.failures):
                raise Refused(reason)
        findings = rescan(patched, patches, self.findings, self.scan_settings, self.workdir)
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
        failures = self.failures if evidence.doubt else evidence.failures()
        return _Passed(patches, proofs, patched, findings, failures)

    def _test(
        self, patches: Sequence[Patch], patched: Change, witnesses: list[PatchedLines]
    ) -> Evidence:
        """The broken tests first, then those that the patches reach, then any not yet run."""
        reaching = self._select(patched, {path for patch in patches for path in patch.files})
        unrun = self.outcome.unrun if self.outcome and not self.accepted else ()
        files = list(dict.fromkeys([*(f.path for f in self.failures), *reaching, *unrun]))
        evidence = Evidence(self._without(patches), patched, witnesses, reaching)
        if files:
            self.progress(f"Testing: {patches[-1].title} ({_files(files)})")
            evidence.gather(self._examiner, files)
        return evidence

    def _without(self, patches: Sequence[Patch]) -> Codebase:
        """The tree that a test has to fail on: it has a feature's tests, but not its code."""
        if not any(patch.kind == "feature" for patch in patches):
            return self.change.head
        tests = {p: data for patch in patches for p, data in patch.files.items() if is_test_code(p)}
        return self.change.patched(tests).head


def _files(files: Collection[str]) -> str:
    return f"{len(files)} test file{'s' * (len(files) != 1)}"
