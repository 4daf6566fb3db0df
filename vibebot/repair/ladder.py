"""The order of repair, cheapest first: rules, then a search over single edits, then the model."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace

from vibebot.checks import Checked
from vibebot.checks.culprit import failure_finding
from vibebot.checks.tests import explain, failed_tests, runs_into
from vibebot.gate.gate import Gate
from vibebot.gate.patch import Patch
from vibebot.mode import Repairer
from vibebot.repair import is_slip
from vibebot.repair.defect import Defect
from vibebot.scan.finding import Failure, Finding, Severity
from vibebot.scan.index.module import read_module
from vibebot.scan.registry import RULES
from vibebot.scan.source.change import Change
from vibebot.scan.source.line_map import LineMap

# How SQLite, PostgreSQL and MySQL say that the database lacks what the code expects.
_STALE_SCHEMA = re.compile(
    r"(Operational|Programming|Undefined)\w*: .*(no such (column|table)|has no column named"
    r"|(column|relation) .* does not exist|Unknown column|Table .* doesn't exist)"
)
_MIGRATE = (
    "the tests' database lacks a table or column, so a migration is missing; "
    "write one, as with `manage.py makemigrations` or `alembic revision --autogenerate`"
)


class Ladder:
    """Offers each finding to the `repairers`, which submit their patches to the gate."""

    def __init__(self, gate: Gate, checked: Checked, repairers: Collection[Repairer]) -> None:
        self._gate, self._workspace = gate, gate.workspace
        self._checked, self._repairers = checked, repairers
        self._findings = {found.id: found for found in checked.findings}
        self._notices: list[str] = []
        self._withheld: tuple[Patch, ...] = ()
        self._given_up: set[str] = set()
        self._attempts = 0

    def climb(self) -> Checked:
        if "rules" in self._repairers and self._scan_errors():
            self._withheld = self._mend_by_rule("error")
        # Withheld patches are made for the tree as it is now, so nothing may be put under them.
        if "rules" in self._repairers and not self._withheld and any(map(is_slip, self._open())):
            self._mend_by_rule("warning")
        if "search" in self._repairers or "model" in self._repairers:
            try:
                self._mend_bugs()
            finally:  # also on Ctrl-C, after which the accepted patches are reported
                self._withheld += tuple(self._gate.settle())
        accepted = [proven.patch for proven in self._gate.accepted]
        for patch in self._withheld:
            if patch not in accepted:
                self._notices.append(f"Not suggested, as tests still fail with it: {patch.title}")
        if "split" in self._repairers:
            self._split_once()
        findings = tuple(found for found in self._findings.values() if not self._is_echo(found))
        notices = (*self._checked.notices, *self._notices)
        return replace(self._checked, findings=findings, notices=notices)

    def _mend_by_rule(self, severity: Severity) -> tuple[Patch, ...]:
        """Returns the patches that are withheld."""
        from vibebot.repair.rules import repair_by_rule

        outcome = repair_by_rule(self._gate, severity)
        for found in self._checked.findings:
            if hint := outcome.hints.get(found.id):
                message = f"{found.message.rstrip('.')}. {hint}"
                self._findings[found.id] = replace(found, message=message)
        return tuple(outcome.withheld)

    def _mend_bugs(self) -> None:
        """Work on top of the withheld rule fixes first: a second bug may hide behind the first."""
        if self._withheld:
            self._mend_failures(self._gate.check(*self._withheld).failures, self._withheld)
        self._mend_scan_errors()
        self._mend_failures(self._gate.failures, ())

    def _split_once(self) -> None:
        if finding := next(
            (found for found in self._open() if RULES[found.rule].repair == "split"), None
        ):
            from vibebot.repair.split import suggest_split

            if reason := suggest_split(self._gate, finding, self._workspace.open_model()):
                self._notices.append(f"No split for {finding.path}: {reason}")

    def _open(self) -> list[Finding]:
        """The scan's findings that are reported and not yet mended, with their lines as of now."""
        reported = (found for found in self._gate.findings if found.id in self._findings)
        return [found for found in reported if self._workspace.in_scope(found.path)]

    def _scan_errors(self) -> list[Finding]:
        return [found for found in self._open() if found.severity == "error"]

    def _mend_scan_errors(self) -> None:
        """One attempt for each cause; a rule's withheld fix has had its own."""
        tried: set[object] = set()
        withheld = {finding for patch in self._withheld for finding in patch.fixes}
        for wanted in [finding.id for finding in self._scan_errors()]:
            finding = next((f for f in self._gate.findings if f.id == wanted), None)
            if finding is None:
                continue
            failures = tuple(each for each in self._gate.failures if runs_into(each, finding))
            self._given_up.update(failure.test for failure in failures)
            cause = finding.cause or (finding.path, finding.name)
            is_editable = RULES[finding.rule].repair == "edit" and not finding.remedy
            if cause in tried or wanted in withheld or not is_editable:
                continue
            tried.add(cause)
            change = self._gate.change
            self._attempt(Defect(finding, failures, _suspects(change, finding), change))

    def _mend_failures(self, failures: Sequence[Failure], pending: tuple[Patch, ...]) -> None:
        files = {path: data for patch in pending for path, data in patch.files.items()}
        while failures := [failure for failure in failures if failure.test not in self._given_up]:
            change = self._gate.change.patched(files) if pending else self._gate.change
            finding = self._finding_for(failures, change)
            assert finding.evidence
            tests, suspects = finding.evidence.failures, finding.evidence.suspects
            # A test with a cause of its own may run this code too, and gets its turn later.
            others = {failure.test for failure in failures} - {test.test for test in tests}
            self._gate.excused = frozenset(others)
            mended = self._attempt(Defect(finding, tests, suspects, change, pending))
            finding = self._on_the_mended_line(finding, change) if mended else finding
            self._findings[finding.id] = replace(finding, line=self._reviewed_line(finding, change))
            if not mended:
                self._given_up.update(failure.test for failure in tests)
            elif pending:
                return
            else:
                failures = self._gate.failures

    def _finding_for(self, failures: Sequence[Failure], change: Change) -> Finding:
        """After a patch the lines have moved and a hidden bug may show, so blame is laid anew."""
        earlier = [found for found in self._findings.values() if found.evidence]
        known = next((found for found in earlier if found.name == failures[0].test), None)
        if known and change is self._checked.change:
            return known
        rank = earlier.index(known) if known else len(earlier)
        finding = explain(self._workspace, change, failures, rank)
        # Loading may have reported the same fault. The test's finding, which can be mended, wins.
        loaded = (
            f for f in self._findings.values() if f.rule in ("import-failure", "broken-wiring")
        )
        known = known or next((f for f in loaded if runs_into(failures[0], f)), None)
        return replace(finding, id=known.id) if known else finding

    def _is_echo(self, finding: Finding) -> bool:
        """Whether the fix for another finding made these tests pass: they showed the same bug."""
        if not finding.evidence or finding.name in self._given_up:
            return False
        failing = {failure.test for failure in self._gate.failures}
        has_fix = any(finding.id in proven.patch.fixes for proven in self._gate.accepted)
        return not has_fix and failing.isdisjoint(each.test for each in failed_tests(finding))

    def _attempt(self, defect: Defect) -> bool:
        """Whether the search, or else the model, got a patch through the gate."""
        finding, settings = defect.finding, self._workspace.settings.repair
        if any(_STALE_SCHEMA.search(failure.summary) for failure in defect.failures):
            self._give_up(defect, _MIGRATE)
            return False
        searchable = defect.failures and _is_local(defect.change, finding)
        search = bool("search" in self._repairers and searchable and settings.search_seconds)
        model = self._workspace.open_model() if "model" in self._repairers else None
        if not defect.suspects or not (search or model):
            return False
        self._attempts += 1
        if self._attempts > settings.max_bugs:
            self._notices.append(f"Stopped looking for fixes at max-bugs = {settings.max_bugs}.")
            return False
        reasons: list[str] = []
        if search:
            from vibebot.repair.search import repair_by_search

            reason, rivals, undone = repair_by_search(self._gate, defect, settings.search_seconds)
            defect = replace(defect, rivals=rivals, undone=undone)
            reasons.append(reason)
        if model and all(reasons):
            from vibebot.repair.llm import repair_by_model

            guidance = self._workspace.guidance()
            reasons.append(repair_by_model(self._gate, defect, model, guidance, settings))
        if all(reasons):
            self._give_up(defect, "; ".join(reasons))
        return not all(reasons)

    def _give_up(self, defect: Defect, reason: str) -> None:
        line = self._reviewed_line(defect.finding, defect.change)
        self._notices.append(f"No fix for {defect.finding.path}:{line}: {reason}")

    def _on_the_mended_line(self, finding: Finding, change: Change) -> Finding:
        """A fix that works is the best evidence of where the fault was."""
        assert finding.evidence
        for path in self._gate.accepted[-1].patch.files:
            before, after = change.head.source(path), self._gate.change.head.source(path)
            if edited := LineMap.between(before, after).removed & change.added_lines(path):
                moved = failure_finding(change, finding.evidence, (path, min(edited)))
                return replace(moved, id=finding.id)
        return finding

    def _reviewed_line(self, finding: Finding, change: Change) -> int:
        """Earlier patches may have moved the line since the tree that the user sees."""
        old, new = self._checked.change.head.source(finding.path), change.head.source(finding.path)
        return LineMap.between(old, new).nearest_old_line(finding.line)


def _is_local(change: Change, finding: Finding) -> bool:
    """Whether the fault looks like a slip, and not like a use that must follow a wanted change.

    The search would mend the second kind by undoing that change.
    """
    is_wrong_value = finding.rule in ("bad-operation", "bad-format") and not finding.cause
    is_own = finding.rule in ("test-failure", "undefined-name") or is_wrong_value
    return is_own or _is_unset(change, finding)


def _suspects(change: Change, finding: Finding) -> tuple[tuple[str, int], ...]:
    """A scan error's line, then the new lines above it in its function, which may feed it."""
    module, added = read_module(change.head, finding.path), change.added_lines(finding.path)
    functions = (module.function(site.node) for site in module.on_line(finding.line))
    first = min((each.lineno for each in functions if each), default=finding.line)
    above = (line for line in reversed(range(first, finding.line)) if line in added)
    return tuple((finding.path, line) for line in (finding.line, *above))


def _is_unset(change: Change, finding: Finding) -> bool:
    """Whether the diff lost the line that sets an attribute, and removed none of its uses."""
    name = re.escape(finding.name.rpartition(".")[2])
    lines = (line for path in change.changed for line in change.removed_text(path))
    gone = [line for line in lines if re.search(rf"\b{name}\b", line)]
    return len(gone) == 1 and bool(re.match(rf"\s*self\.{name} *[=:]", gone[0]))
