"""Run the tests on patches, and say how far they vouch for each."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from functools import partial

from vibebot.gate.patch import Level, Patch, Proof, Refused
from vibebot.gate.patched_lines import PatchedLines
from vibebot.runner.blame import Blame, is_failed, recall
from vibebot.runner.run import Run
from vibebot.runner.runner import Runner
from vibebot.runner.tally import Tally
from vibebot.runner.verdict import proof_runs
from vibebot.runner.worker.wire import Plan, file_of
from vibebot.scan.source.change import Change
from vibebot.scan.source.codebase import Codebase
from vibebot.workspace import Workspace

# Of the passing tests that execute a patch, this many are tried without it.
_TRIED_WITHOUT = 40


@dataclass
class Evidence:
    """What the tests said of `patched`, which is `before` with the patches.

    `reaching` are the test files that can reach them. `doubt` says why no test can vouch.
    The `excused` tests have another cause. Those that still fail and run the patches are `awaited`.
    """

    before: Codebase
    patched: Change
    witnesses: Sequence[PatchedLines]
    reaching: Collection[str]
    excused: Collection[str] = ()
    awaited: set[str] = field(default_factory=set)
    tally: Tally = field(default_factory=Tally)
    mended: dict[PatchedLines, list[str]] = field(default_factory=dict)
    doubt: str = ""

    def gather(self, runner: Runner, files: Sequence[str]) -> None:
        """Raises Refused at the first batch that speaks against the patches."""
        traced = tuple({path for witness in self.witnesses for path in witness.lines})
        plan = Plan((), runner.tests.timeout, trace=traced, alongside=(*self.tally.alongside,))
        with runner.within_budget():
            for run in proof_runs(runner, self.patched.head, files, plan):
                if run.problem:
                    self.doubt = run.problem
                    return
                tally = self.tally if run.plan.whole else Tally()
                tally.add(runner, self.patched, run, partial(self._refuse_failures, runner))
                self._refuse_skips(runner, run)
            self.mended = {witness: self._mended(runner, witness) for witness in self.witnesses}

    def passing(self, witness: PatchedLines | None = None) -> list[str]:
        """The tests that pass, or those of them that execute `witness`."""
        return [
            result.test
            for result in self.tally.results.values()
            if result.status == "passed"
            and (witness is None or witness.ran(result.executed, self.tally.loaded))
        ]

    def _mended(self, runner: Runner, witness: PatchedLines) -> list[str]:
        """Tests that failed without the patches and pass with them, through this one."""
        known, vouching = runner.known(self.before), self.passing(witness)
        reached = [test for test in self.passing() if file_of(test) in self.reaching]
        # No line can be seen to run in a patch to data, or under a custom command.
        observed = witness.lines and not runner.tests.command
        credited = vouching if observed and len(self.witnesses) > 1 else reached
        if mended := [t for t in credited if is_failed(known.get(t) or known.get(file_of(t)))]:
            return mended
        tried = (vouching if observed else reached)[:_TRIED_WITHOUT]
        results = recall(runner, self.before, tried)()
        return [test for test, result in zip(tried, results, strict=True) if is_failed(result)]

    def _refuse_failures(self, runner: Runner, blames: Sequence[Blame]) -> None:
        failing = [each for each in blames if each.kind not in ("flaky", "ours")]
        earlier = recall(runner, self.before, (each.test for each in failing))()
        if new := [each for each, was in zip(failing, earlier, strict=True) if not is_failed(was)]:
            raise _refusal("fails with this patch", new)
        unmended = [each for each in failing if each.kind == "diff" and self._concerns(each)]
        self.awaited.update(each.test for each in unmended)
        if any(each.test not in self.excused for each in unmended):
            raise _refusal("still fails", unmended)

    def _refuse_skips(self, runner: Runner, run: Run) -> None:
        known = runner.known(self.before)
        for test, result in run.results.items():
            was = known.get(test)
            if (
                result.status == "skipped"
                and was
                and was.status != "skipped"
                and result.summary  # A flaky test is set down as skipped for no reason.
            ):
                raise Refused(f"{test} is skipped with this patch; it has to run and pass")

    def _concerns(self, failing: Blame) -> bool:
        """Whether a test that the diff broke runs the patched code, or never got as far."""
        result = failing.result
        if file_of(result.test) not in self.reaching:
            return False
        unobserved = "::" not in result.test or not result.executed
        return unobserved or any(
            not witness.lines or witness.ran(result.executed, failing.loaded or {})
            for witness in self.witnesses
        )


def prove(
    evidence: Evidence,
    patches: Sequence[Patch],
    mends_scan: Sequence[bool],
    stack: int,
    workspace: Workspace,
) -> list[Proof]:
    """One proof for each patch. Raises Refused where the level is not enough for its kind."""
    run, proofs = evidence.tally.count(), []
    for patch, witness, of_scan in zip(patches, evidence.witnesses, mends_scan, strict=True):
        vouching = [] if evidence.doubt else evidence.passing(witness)
        level, summary = _level(evidence.mended.get(witness, []), vouching, evidence, run)
        if level == "scan" and (shown := _untested_split(workspace, evidence, patch)):
            summary = f"{shown}; no test executes the moved code"
        elif level not in _enough_for(patch, of_scan):
            wanted = "makes a failing test pass" if vouching else "is executed by a passing test"
            raise Refused(f"nothing shows that the patch {wanted}: {summary}")
        proofs.append(Proof(level, run, summary + _backing(patch.examples), stack))
    return proofs


def _level(
    mended: list[str], vouching: list[str], evidence: Evidence, run: int
) -> tuple[Level, str]:
    others = f"none of the {run} tests run newly fails" if run > 1 else "no other test was run"
    if mended:
        more = f" and {len(mended) - 1} more" if mended[1:] else ""
        return "fail-to-pass", f"{mended[0]}{more} failed without it and passed with it; {others}"
    if vouching:
        return "tests-pass", f"{vouching[0]} executes the patched code and passes; {others}"
    why = evidence.doubt or next(
        iter(evidence.tally.unchecked.values()), "no passing test executes the patched code"
    )
    return "scan", f"the rescan is clean, but no test vouches for it: {why}"


def _untested_split(workspace: Workspace, evidence: Evidence, patch: Patch) -> str:
    """Imports stand in for tests that are lacking, not for tests that could not be run."""
    if patch.kind != "split" or evidence.doubt or evidence.tally.unchecked:
        return ""
    from vibebot.checks.loading.moved import shown_by_imports

    split = Change.of(evidence.before, patch.files)
    return shown_by_imports(workspace, split, patch.files)


def _backing(examples: int) -> str:
    if examples == 1:
        return "; only one example backs it, which is weak"
    return f"; {examples} distinct examples back it" if examples else ""


def _enough_for(patch: Patch, mends_scan: bool) -> tuple[Level, ...]:
    if patch.source == "rule" and patch.kind != "split":
        return ("fail-to-pass", "tests-pass", "scan")
    if patch.kind in ("split", "tests", "rename") or (patch.source == "model" and mends_scan):
        return ("fail-to-pass", "tests-pass")
    return ("fail-to-pass",)


def _refusal(what: str, failing: Sequence[Blame]) -> Refused:
    failures = tuple(each.failure for each in failing)
    return Refused(f"{failures[0].test} {what}: {failures[0].summary}", failures)
