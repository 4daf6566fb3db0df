"""The order of repair, cheapest first: rules, then a search over single edits, then the model."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from vibebot.gate.gate import Gate
from vibebot.gate.patch import Patch
from vibebot.repair.culprit import Problem, blame, failure_finding
from vibebot.repair.probe import Probe, files_of
from vibebot.repair.settings import RepairSettings
from vibebot.runner.failure import Failure
from vibebot.scan.finding import Finding
from vibebot.scan.registry import RULES
from vibebot.scan.source.change import Change
from vibebot.scan.source.line_map import LineMap

if TYPE_CHECKING:
    from vibebot.model.client import Model

MAX_TEST_FINDINGS = 10


class Ladder:
    """Submits patches to the gate. `findings` grows by the failing tests that no scan explains."""

    def __init__(self, gate: Gate, findings: Iterable[Finding], settings: RepairSettings) -> None:
        self.findings = list(findings)
        self.notices: list[str] = []
        self._gate = gate
        self._settings = settings
        self._reviewed = gate.change.head
        self._withheld: tuple[Patch, ...] = ()
        self._explained: set[str] = set()
        self._attempts = 0

    def mend_by_rule(self) -> None:
        if not self._open_errors():
            return
        from vibebot.repair.rules import repair_by_rule

        outcome = repair_by_rule(self._gate)
        self._withheld = tuple(outcome.withheld)
        self.findings = [
            replace(found, message=_joined(found.message, outcome.hints.get(found.id)))
            for found in self.findings
        ]

    def mend_bugs(self, model: "Model | None", guidance: str) -> None:
        """Work on top of the withheld rule fixes first: a second bug may hide behind the first."""
        if self._withheld:
            failures = self._gate.check(*self._withheld).failures
            self._mend_failures(failures, self._withheld, model, guidance)
        self._mend_scan_errors(model, guidance)
        self._mend_failures(self._gate.failures, (), model, guidance)

    def split_once(self, model: "Model | None") -> None:
        still_there = {found.id for found in self._gate.findings}
        wanted = (
            f for f in self.findings if RULES[f.rule].repair == "split" and f.id in still_there
        )
        if finding := next(wanted, None):
            from vibebot.repair.split import suggest_split

            current = next(found for found in self._gate.findings if found.id == finding.id)
            if reason := suggest_split(self._gate, current, model):
                self.notices.append(f"No split for {finding.path}: {reason}")

    def explain_withheld(self) -> None:
        accepted = [proven.patch for proven in self._gate.accepted]
        for patch in self._withheld:
            if patch not in accepted:
                self.notices.append(f"Not suggested, as tests still fail with it: {patch.title}")

    def _open_errors(self) -> list[Finding]:
        reported = {found.id for found in self.findings if found.severity == "error"}
        return [found for found in self._gate.findings if found.id in reported]

    def _mend_scan_errors(self, model: "Model | None", guidance: str) -> None:
        """One attempt for each cause; a rule's withheld fix has had its own."""
        tried: set[object] = set()
        withheld = {finding for patch in self._withheld for finding in patch.fixes}
        for wanted in [finding.id for finding in self._open_errors()]:
            finding = next((f for f in self._gate.findings if f.id == wanted), None)
            if finding is None:
                continue
            failures = tuple(f for f in self._gate.failures if _shows_in(finding, f))
            self._explained.update(failure.test for failure in failures)
            cause = finding.cause or (finding.path, finding.name)
            if cause in tried or wanted in withheld or RULES[finding.rule].repair != "edit":
                continue
            tried.add(cause)
            problem = Problem(finding, failures, ((finding.path, finding.line),), self._gate.change)
            with Probe(self._gate, failures, ()) as probe:
                self._climb(problem, probe, model, guidance)

    def _mend_failures(
        self,
        failures: Sequence[Failure],
        pending: Sequence[Patch],
        model: "Model | None",
        guidance: str,
    ) -> None:
        gate = self._gate
        while failures := [failure for failure in failures if failure.test not in self._explained]:
            change = gate.change.patched(files_of(pending)) if pending else gate.change
            if sum(found.rule == "test-failure" for found in self.findings) >= MAX_TEST_FINDINGS:
                self._report(failure_finding(change, failures, None), change)
                return
            gate.progress(f"Looking for what broke {failures[0].test}")
            with Probe(gate, failures, pending) as probe:
                problem = blame(gate, change, failures, pending, probe)
                mended = self._climb(problem, probe, model, guidance)
            self._report(self._on_the_mended_line(problem) if mended else problem.finding, change)
            if not mended:
                self._explained.update(failure.test for failure in problem.failures)
            elif pending:
                return
            else:
                failures = gate.failures

    def _climb(self, problem: Problem, probe: Probe, model: "Model | None", guidance: str) -> bool:
        finding, settings = problem.finding, self._settings
        searchable = problem.failures and finding.rule in ("test-failure", "undefined-name")
        searchable = bool(searchable and settings.search_seconds)
        if not problem.suspects or not (searchable or model):
            return False
        self._attempts += 1
        if self._attempts > settings.max_bugs:
            self.notices.append(f"Stopped looking for fixes at max-bugs = {settings.max_bugs}.")
            return False
        reasons = []
        if searchable:
            from vibebot.repair.search import repair_by_search

            reasons.append(repair_by_search(self._gate, problem, probe, settings.search_seconds))
        if model and all(reasons):
            from vibebot.repair.llm import repair_by_model

            reasons.append(repair_by_model(self._gate, problem, model, guidance, settings))
        if all(reasons):
            line = self._reviewed_line(finding, problem.change)
            self.notices.append(f"No fix for {finding.path}:{line}: {'; '.join(reasons)}")
        return not all(reasons)

    def _on_the_mended_line(self, problem: Problem) -> Finding:
        """A fix that works is the best evidence of where the fault was."""
        for path in self._gate.accepted[-1].patch.files:
            before, after = problem.change.head.source(path), self._gate.change.head.source(path)
            if edited := LineMap.between(before, after).removed & problem.change.added_lines(path):
                moved = failure_finding(problem.change, problem.failures, (path, min(edited)))
                return replace(moved, id=problem.finding.id)
        return problem.finding

    def _report(self, finding: Finding, change: Change) -> None:
        self.findings.append(replace(finding, line=self._reviewed_line(finding, change)))

    def _reviewed_line(self, finding: Finding, change: Change) -> int:
        """Earlier patches may have moved the line since the tree that the user sees."""
        old, new = self._reviewed.source(finding.path), change.head.source(finding.path)
        return LineMap.between(old, new).nearest_old_line(finding.line)


def _shows_in(finding: Finding, failure: Failure) -> bool:
    """Whether the scan's error is what the test runs into."""
    if (finding.path, finding.line) in failure.frames:
        return True
    if finding.rule in ("syntax-error", "conflict-marker"):
        return finding.path.rpartition("/")[2] in failure.summary + failure.output
    word = finding.name.rpartition(".")[2]
    return bool(word) and f"{word}'" in failure.summary and "AssertionError" not in failure.summary


def _joined(message: str, hint: str | None) -> str:
    return f"{message.rstrip('.')}. {hint}" if hint else message
