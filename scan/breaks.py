"""Weigh the breaks of the head against the diff, and keep those that are new and certain."""

import ast
import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence, Set
from dataclasses import replace
from pathlib import Path

from vibebot.scan.checker.annotations import annotated, as_written
from vibebot.scan.checker.diagnostic import Diagnostic
from vibebot.scan.checker.foreign_bases import without_foreign_bases
from vibebot.scan.checker.ty import NEWEST_MINOR, OLDEST_MINOR
from vibebot.scan.filters.dynamic_names import is_in_use
from vibebot.scan.filters.novelty import introduced
from vibebot.scan.filters.silence import is_excused, may_be_sample
from vibebot.scan.finding import Finding
from vibebot.scan.gather import gather
from vibebot.scan.index.affected import affected, altered_classes, altered_members
from vibebot.scan.index.module import read_module
from vibebot.scan.index.nodes import Function
from vibebot.scan.index.renames import DiffMap
from vibebot.scan.index.symbol_changes import Changed, SymbolChange, interface_changes
from vibebot.scan.index.symbols import Symbol
from vibebot.scan.registry import RULES
from vibebot.scan.rules.imports import is_replaced, unmet_imports
from vibebot.scan.settings import ScanSettings
from vibebot.scan.source.change import Change
from vibebot.scan.source.codebase import Codebase
from vibebot.scan.source.project import is_manifest
from vibebot.scan.source.snapshot import Overlay
from vibebot.scan.suspect import Suspect

# A suspect's file, line and key.
Seen = tuple[str, int, tuple[str, str]]

# An attribute that the project knows, and that ty misses in more places than this, is made at run
# time, as Django makes `objects`. Judging every use of one would take most of a large scan.
_MOST_ASKED = 30


class CodeScan:
    """The errors in Python code that one change introduces. `paths` are the files it looks at."""

    def __init__(self, change: Change, settings: ScanSettings, workdir: Path) -> None:
        self.unchecked: dict[str, str] = {}
        self._change = change
        self._workdir = workdir
        changed = [path for path in change.changed if change.head.is_python(path)]
        change.head.load(changed)
        self._altered = interface_changes(change)
        self._by_name = {name.rpartition(".")[2]: a for (_, name), a in self._altered.items()}
        self._members = {name for _, name in altered_members(self._altered)}
        users, importers = affected(change, self._altered)
        files = change.head.snapshot.files if self._altered else change.changed
        paths = {*changed, *users, *filter(self._may_name_code, files)}
        self.paths = sorted(path for path in paths if not settings.excluded(path))
        self._importers = {path: found for path, found in importers.items() if path not in paths}

    def findings(self) -> list[Finding]:
        """Raises CheckerError."""
        suspects = self._after()
        proven: list[Suspect] = []
        rest: list[Suspect] = []
        for suspect in filter(None, map(self._weigh, suspects)):
            # What the diff took away was there before, so the base need not be asked about it.
            alteration = self._alteration(suspect)
            (proven if alteration and alteration.gone else rest).append(suspect)
        new = introduced(self._change, rest, self._before(rest)) if rest else []
        new = self._on_every_python(new)
        kept = [s.finding for s in (*proven, *new) if not self._was_unparseable(s)]
        seen = {(s.finding.path, s.finding.line, s.key) for s in suspects}
        return [*kept, *self._through_parameters(self._change.head, seen), *self._past_bases(seen)]

    def _may_name_code(self, path: str) -> bool:
        """A manifest, but no `setup.py` without entry points: that would cost a run of ty."""
        is_script = path.endswith(".py")
        return is_manifest(path) and (
            not is_script or "entry_points" in self._change.head.text(path)
        )

    def _after(self) -> list[Suspect]:
        head = self._change.head

        asked: Counter[str] = Counter()

        def may_be_new(found: Diagnostic) -> bool:
            if found.has_coroutine or _may_concern(head, found, self._by_name.keys()):
                return True
            if not self._is_touched(found.path, found.line):
                return False
            asked[found.attribute] += 1
            return asked[found.attribute] <= _MOST_ASKED or not is_in_use(head, found.attribute)

        unmet = (s for path, i in self._importers.items() for s in unmet_imports(head, path, i))
        suspects, self.unchecked = gather(head, self.paths, self._workdir, may_be_new)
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
            return _may_concern(base, found, words)

        return gather(base, paths, self._workdir, may_match).suspects

    def _on_every_python(self, suspects: list[Suspect]) -> list[Suspect]:
        """ty knows one version's standard library at a time, so the oldest and newest are asked."""
        head = self._change.head
        for is_oldest in (False, True):
            if paths := {s.finding.path for s in suspects if s.varies_by_version}:
                oldest = min(head.project_of(path).oldest_python or 0 for path in paths)
                minor = max(oldest, OLDEST_MINOR) if is_oldest else NEWEST_MINOR
                there = gather(head, paths, self._workdir, lambda _: True, minor).suspects
                places = {(s.finding.path, s.finding.line, s.key) for s in there}
                suspects = [
                    s
                    for s in suspects
                    if not s.varies_by_version or (s.finding.path, s.finding.line, s.key) in places
                ]
        return suspects

    def _through_parameters(
        self, head: Codebase, seen: set[Seen], also: Collection[str] = ()
    ) -> Iterator[Finding]:
        """Uses of an altered member that ty sees only once a parameter has been given a type."""
        members = self._members
        files = annotated(head, altered_classes(head, self._altered), members) if members else {}
        if not (files or also):
            return
        typed = Codebase(Overlay(files, head.snapshot), like=head)
        paths = {*files, *also}

        def is_about_member(found: Diagnostic) -> bool:
            return not (found.is_about_attribute and members.isdisjoint(found.names))

        suspects, _ = gather(typed, paths, self._workdir, is_about_member)
        for suspect in filter(None, map(self._weigh, suspects)):
            found = suspect.finding
            if found.cause and (found.path, found.line, suspect.key) not in seen:
                seen.add((found.path, found.line, suspect.key))
                yield as_written(typed, found)

    def _past_bases(self, seen: set[Seen]) -> Iterator[Finding]:
        """Uses of a member that left a class with a library's base, which might have it too."""
        head, diff = self._change.head, DiffMap(self._change)
        gone = {key: found for key, found in self._altered.items() if found.gone and "." in key[1]}
        files = without_foreign_bases(head, altered_classes(head, gone))
        if not files:
            return
        use = re.compile(rf"\.(?:{'|'.join(name.rpartition('.')[2] for _, name in gone)})\b")
        users = [path for path in self.paths if use.search(head.text(path))]
        bare = Codebase(Overlay(files, head.snapshot), like=head)
        causes = {
            (found.cause, name.rpartition(".")[2]): Symbol(diff.origin(path), name)
            for (path, name), found in gone.items()
        }
        for found in self._through_parameters(bare, seen, users) if users else ():
            old = found.cause and causes.get((found.cause, found.name))
            if old and found.question and found.rule == "missing-attribute":
                signs = _is_field(old.node(self._change.base)), bool(diff.successors(old))
                question = found.question._replace(proves="crash", needed=not any(signs))
                yield found if all(signs) else replace(found, severity="warning", question=question)

    def _weigh(self, suspect: Suspect) -> Suspect | None:
        """With its cause, if the evidence is enough to report it."""
        change, found = self._change, suspect.finding
        if any(change.old_line(path, line) is None for path, line in suspect.openings):
            return None
        alteration = self._alteration(suspect)
        if alteration is None:
            is_unsure = (
                suspect.doubtful
                or found.path not in change.changed
                or (RULES[found.rule].inferred and not self._is_touched(found.path, found.line))
                or (found.is_doubt and self._is_familiar(found))
                or is_excused(change.head, found)
                or may_be_sample(change.head, found.path)
            )
            return None if is_unsure else suspect
        if is_excused(change.head, found) and change.old_line(found.path, found.line) is None:
            return None
        if is_replaced(change.head, suspect):
            return None
        if found.question and found.is_doubt and RULES[found.rule].severity == "error":
            # The diff itself took the name away, which is the proof that was wanting.
            found = replace(found, question=found.question._replace(needed=False, proves="nothing"))
        return replace(suspect, finding=replace(found, cause=alteration.cause))

    def _is_familiar(self, found: Finding) -> bool:
        """Whether the base has this attribute somewhere too, as with all that a framework adds.

        Such a doubt is not worth the time that importing takes.
        """
        base, use = self._change.base, re.compile(rf"\.{re.escape(found.name)}\b")
        if not RULES[found.rule].inferred:
            return False
        if use.search(base.text(self._change.old_path(found.path) or "")):
            return True
        return any(use.search(base.text(path)) for path in base.mentioning([f".{found.name}"]))

    def _alteration(self, suspect: Suspect) -> SymbolChange | None:
        """That of a subject or, for a sure break, of a namesake: the definition may have moved."""
        if exact := next(filter(None, map(self._altered.get, suspect.subjects)), None):
            return exact
        if suspect.doubtful or suspect.finding.is_doubt or not RULES[suspect.finding.rule].inferred:
            return None
        names = (name.rpartition(".")[2] for _, name in suspect.subjects)
        namesakes = (self._by_name.get(name) for name in names if name and name[-2:] != "__")
        return next((found._replace(changed=Changed.SHAPE) for found in namesakes if found), None)

    def _is_touched(self, path: str, line: int) -> bool:
        """Whether the diff edits the function around this line or, outside one, its file."""
        module = read_module(self._change.head, path) if path in self._change.changed else None
        if module is None or not module.parses:
            return False
        functions = (s.node for s in module.on_line(line) if isinstance(s.node, Function))
        function = next(functions, None)
        return function is None or any(
            hunk.new.start <= (function.end_lineno or line) and hunk.new.stop > function.lineno
            for hunk in self._change.hunks(path)
        )

    def _was_unparseable(self, suspect: Suspect) -> bool:
        """Mending a file's syntax uncovers its old breaks, and is not to blame for them."""
        found, change = suspect.finding, self._change
        old = change.old_path(found.path) if found.path in change.changed else None
        if old is None or found.cause or read_module(change.base, old).parses:
            return False
        return change.old_line(found.path, found.line) is not None


def _may_concern(codebase: Codebase, found: Diagnostic, names: Set[str]) -> bool:
    """Complaints about attributes are many, so only those that spell one of `names` are judged."""
    if not found.is_about_attribute:
        return True
    source = codebase.source(found.path)
    written = source.line(found.line)[max(found.column - 1, 0) :] if source else ""
    return not names.isdisjoint([*found.names, *re.findall(r"^\w+", written)])


def _is_field(node: ast.stmt | None) -> bool:
    """As in `size: int` or `size = Column(...)`, and unlike an override of a library's default."""
    return isinstance(node, ast.AnnAssign) or isinstance(getattr(node, "value", None), ast.Call)
