"""Find the breaks of the head, and keep those that are new and certain."""

from collections.abc import Sequence
from pathlib import Path

from vibebot.scan.checker.diagnostic import Diagnostic
from vibebot.scan.checker.focus import Focus, in_focus
from vibebot.scan.checker.ty import NEWEST_MINOR, OLDEST_MINOR
from vibebot.scan.filters.novelty import introduced
from vibebot.scan.finding import Finding
from vibebot.scan.gather import gather
from vibebot.scan.hidden_uses import hidden_uses
from vibebot.scan.index.affected import affected
from vibebot.scan.index.symbol_changes import interface_changes
from vibebot.scan.rules.imports import unmet_imports
from vibebot.scan.settings import ScanSettings
from vibebot.scan.source.change import Change
from vibebot.scan.source.project import is_manifest
from vibebot.scan.suspect import Suspect
from vibebot.scan.weighing import Weigher, may_concern


class CodeScan:
    """The errors in Python code that one change introduces. `paths` are the files it looks at."""

    def __init__(self, change: Change, settings: ScanSettings, workdir: Path) -> None:
        self.unchecked: dict[str, str] = {}
        self._change = change
        self._workdir = workdir
        changed = [path for path in change.changed if change.head.is_python(path)]
        change.head.load(changed)
        altered = interface_changes(change)
        self._weigher = Weigher(change, altered)
        self._focus = Focus({}, {}) if altered else in_focus(change)
        users, importers = affected(change, altered)
        files = change.head.snapshot.files if altered else change.changed
        paths = {*changed, *users, *filter(self._may_name_code, files)}
        self.paths = sorted(path for path in paths if not settings.excluded(path))
        self._importers = {path: found for path, found in importers.items() if path not in paths}

    def findings(self) -> list[Finding]:
        """Raises CheckerError."""
        suspects = self._after()
        proven: list[Suspect] = []
        rest: list[Suspect] = []
        for suspect in filter(None, map(self._weigher.weigh, suspects)):
            # What the diff took away was there before, so the base need not be asked about it.
            alteration = self._weigher.alteration(suspect)
            (proven if alteration and alteration.gone else rest).append(suspect)
        new = introduced(self._change, rest, self._before(rest)) if rest else []
        new = self._on_every_python(new)
        kept = [s.finding for s in (*proven, *new) if not self._weigher.was_unparseable(s)]
        seen = {_place(suspect.finding) for suspect in suspects}
        for found in hidden_uses(self._weigher, self.paths, self._workdir):
            if _place(found) not in seen:
                seen.add(_place(found))
                kept.append(found)
        return kept

    def _may_name_code(self, path: str) -> bool:
        """A manifest, but no `setup.py` without entry points: that would cost a run of ty."""
        is_script = path.endswith(".py")
        return is_manifest(path) and (
            not is_script or "entry_points" in self._change.head.text(path)
        )

    def _after(self) -> list[Suspect]:
        head, weigher = self._change.head, self._weigher
        unmet = (s for path, i in self._importers.items() for s in unmet_imports(head, path, i))
        suspects, self.unchecked = gather(
            head, self.paths, self._workdir, weigher.may_be_new, shown=self._focus.head
        )
        return [*suspects, *unmet]

    def _before(self, suspects: Sequence[Suspect]) -> list[Suspect]:
        """The breaks of the base in the same files, and in those that code may have moved from."""
        change, base = self._change, self._change.base
        paths = {change.old_path(suspect.finding.path) or "" for suspect in suspects}
        words = {suspect.finding.name.rpartition(".")[2] for suspect in suspects}
        if any(suspect.finding.path in change.changed for suspect in suspects):
            edited = (
                p for p in (*change.changed.values(), *change.deleted) if p and base.is_python(p)
            )
            paths.update(p for p in edited if any(word in base.text(p) for word in words))

        def may_match(found: Diagnostic) -> bool:
            return may_concern(base, found, words)

        return gather(base, paths, self._workdir, may_match, shown=self._focus.base).suspects

    def _on_every_python(self, suspects: list[Suspect]) -> list[Suspect]:
        """ty knows one version's standard library at a time, so the oldest and newest are asked."""
        head = self._change.head
        for is_oldest in (False, True):
            if paths := {s.finding.path for s in suspects if s.varies_by_version}:
                oldest = min(head.project_of(path).oldest_python or 0 for path in paths)
                minor = max(oldest, OLDEST_MINOR) if is_oldest else NEWEST_MINOR
                there = gather(head, paths, self._workdir, lambda _: True, minor).suspects
                places = {_place(s.finding) for s in there}
                suspects = [
                    s for s in suspects if not s.varies_by_version or _place(s.finding) in places
                ]
        return suspects


def _place(found: Finding) -> tuple[str, int, str, str]:
    return found.path, found.line, found.rule, found.name
