"""From findings to patches, each checked by a rescan. Nothing here runs the project's code."""

from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Literal

from vibebot.gate.patch import Patch
from vibebot.scan.checker.lsp import CheckerError
from vibebot.scan.checker.ty import Checker
from vibebot.scan.failures import contained
from vibebot.scan.finding import Finding, Severity
from vibebot.scan.fixes.fix import File, Fix
from vibebot.scan.index.renames import DiffMap
from vibebot.scan.registry import RULES
from vibebot.scan.source.change import Change
from vibebot.scan.source.edits import edited_files

MAX_STEPS = 20


@dataclass
class Proposer:
    """`hints` collects, by finding id, what could be said where no one fix is certain.

    It mends the findings of one `severity`, which are called errors here whichever that is.
    """

    scan: Callable[[Change], Sequence[Finding]]
    checker: Checker
    severity: Severity = "error"
    hints: dict[str, str] = field(default_factory=dict)

    def errors(self, change: Change) -> list[Finding]:
        return [found for found in self.scan(change) if found.severity == self.severity]

    def propose(
        self, change: Change, findings: Sequence[Finding], only: Collection[str]
    ) -> list[Patch]:
        """A patch for each cause, each made on top of those before it.

        `findings` is the scan of `change`, and `only` holds the ids of those to fix.
        """
        patches: list[Patch] = []
        errors = [found for found in findings if found.severity == self.severity]
        wanted = set(only)
        diff = DiffMap(change, self.checker)
        while first := next((f for f in _in_order(errors) if f.id in wanted), None):
            effects = [f for f in errors if f is first or _same_cause(first, f)]
            if mended := self._mend(diff, errors, [first, *effects]):
                patch, errors = mended
                patches.append(patch)
                diff = DiffMap(diff.change.patched(patch.files), self.checker)
            wanted -= {found.id for found in effects}
        return patches

    def _mend(
        self, diff: DiffMap, errors: list[Finding], effects: list[Finding]
    ) -> tuple[Patch, list[Finding]] | None:
        """Fix the `effects` of one cause and whatever that uncovers, or nothing at all."""
        before = {found.id for found in errors}
        others = before - {found.id for found in effects}
        pending, files, steps = effects, dict[str, bytes](), list[Fix]()
        while pending:
            fixes = _answers(diff, pending[0])
            edited = _edited(diff, fixes[0], pending[0], errors) if len(fixes) == 1 else {}
            if not edited or len(steps) == MAX_STEPS:
                self._explain(effects, steps[:1] or fixes, pending[0] if steps else None)
                return None
            files |= edited
            steps += fixes
            diff = DiffMap(diff.change.patched(edited), self.checker)
            errors = self.errors(diff.change)
            pending = _in_order([found for found in errors if found.id not in others])
        return _patch(steps, files, before - {found.id for found in errors}), errors

    def _explain(self, effects: list[Finding], fixes: list[Fix], obstacle: Finding | None) -> None:
        if not fixes:
            return
        *first, last = [fix.answer for fix in fixes[:5]]
        hint = f"Did you mean {' or '.join(filter(None, [', '.join(first), last]))}?"
        if obstacle:
            hint += f" That alone leaves an error in {obstacle.path}: {obstacle.message}"
        self.hints |= {found.id: hint for found in effects}


def _answers(diff: DiffMap, found: Finding) -> list[Fix]:
    fix = None if found.remedy else RULES[found.rule].fix
    # A fixer that fails costs only its fix. If ty does not work, the scan has said so.
    with contained({}, found.path), suppress(CheckerError):
        return fix(diff, found) if fix else []
    return []


def _edited(diff: DiffMap, fix: Fix, found: Finding, errors: list[Finding]) -> dict[str, bytes]:
    """The files after `fix`, and after the same fix at the other sites, which saves rescans."""
    edits = list(fix.edits)
    for other in errors:
        if other.name == found.name and not _reached(fix, diff, other):
            same = _answers(diff, other)
            edits += same[0].edits if [each.title for each in same] == [fix.title] else ()
    try:
        return edited_files(diff.head, edits)
    except UnicodeEncodeError:
        return {}


def _patch(steps: list[Fix], files: dict[str, bytes], fixed: set[str]) -> Patch:
    renamed = tuple(dict.fromkeys(step.renamed for step in steps if step.renamed))
    note = " ".join(dict.fromkeys(step.note for step in steps if step.note))
    kind: Literal["rename", "bugfix"] = "rename" if renamed or len(files) > 1 else "bugfix"
    return Patch(steps[0].title, "rule", kind, files, tuple(sorted(fixed)), renamed, note)


def _in_order(errors: list[Finding]) -> list[Finding]:
    return sorted(errors, key=lambda found: RULES[found.rule].rank)


def _same_cause(a: Finding, b: Finding) -> bool:
    if a.cause or b.cause:
        return a.cause == b.cause
    return (a.rule, a.path, a.name) == (b.rule, b.path, b.name)


def _reached(fix: Fix, diff: DiffMap, found: Finding) -> bool:
    at = File(diff.head, found.path).offset(found)
    return any(edit.path == found.path and edit.start <= at <= edit.end for edit in fix.edits)
