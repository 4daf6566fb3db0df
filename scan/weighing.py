"""Weigh what looks broken against the diff: could the diff have done it, and is it certain?"""

import re
from collections import Counter
from collections.abc import Mapping, Set
from dataclasses import replace

from vibebot.scan.checker.diagnostic import Diagnostic, Kind
from vibebot.scan.filters.dynamic_names import is_in_use
from vibebot.scan.filters.silence import is_excused, may_be_sample
from vibebot.scan.finding import Finding
from vibebot.scan.index.module import read_module
from vibebot.scan.index.nodes import Function, extent
from vibebot.scan.index.symbol_changes import Changed, SymbolChange
from vibebot.scan.registry import RULES
from vibebot.scan.rules.imports import is_replaced
from vibebot.scan.source.change import Change
from vibebot.scan.source.codebase import Codebase
from vibebot.scan.suspect import Subject, Suspect

# An attribute that the project knows, and that ty misses in more places than this, is made at run
# time, as Django makes `objects`. Judging every use of one would take most of a large scan.
_MOST_ASKED = 30
# With no interface altered, these can be the diff's doing only in code that it touches.
_INFERRED = (
    {*Kind}
    - {Kind.SYNTAX}
    - {kind for r in RULES.values() if not r.inferred for kind in r.from_checker}
)


class Weigher:
    """`altered` is what the change did to the interfaces that other code relies on."""

    def __init__(self, change: Change, altered: Mapping[Subject, SymbolChange]) -> None:
        self.change, self.altered = change, altered
        self._by_name = {name.rpartition(".")[2]: a for (_, name), a in altered.items()}
        self._asked: Counter[str] = Counter()

    def may_be_new(self, found: Diagnostic) -> bool:
        """A quick test of whether a diagnostic of the head is worth a rule's time."""
        head = self.change.head
        if (
            found.kind in _INFERRED
            and not self.altered
            and not self._is_touched(found.path, found.line)
        ):
            return False
        if found.has_coroutine or may_concern(head, found, self._by_name.keys()):
            return True
        if not self._is_touched(found.path, found.line) or self._is_as_before(found):
            return False
        self._asked[found.attribute] += 1
        return self._asked[found.attribute] <= _MOST_ASKED or not is_in_use(head, found.attribute)

    def weigh(self, suspect: Suspect) -> Suspect | None:
        """With its cause, if the evidence is enough to report it."""
        change, found = self.change, suspect.finding
        if any(change.old_line(path, line) is None for path, line in suspect.openings):
            return None
        alteration = self.alteration(suspect)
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
        base, use = self.change.base, re.compile(rf"\.{re.escape(found.name)}\b")
        if not RULES[found.rule].inferred or (found.question and found.question.arguments):
            return False
        if use.search(base.text(self.change.old_path(found.path) or "")):
            return True
        return any(use.search(base.text(path)) for path in base.mentioning([f".{found.name}"]))

    def alteration(self, suspect: Suspect) -> SymbolChange | None:
        """That of a subject or, for a sure break, of a namesake: the definition may have moved."""
        if exact := next(filter(None, map(self.altered.get, suspect.subjects)), None):
            return exact
        if suspect.doubtful or suspect.finding.is_doubt or not RULES[suspect.finding.rule].inferred:
            return None
        names = (name.rpartition(".")[2] for _, name in suspect.subjects)
        namesakes = (self._by_name.get(name) for name in names if name and name[-2:] != "__")
        return next((found._replace(changed=Changed.SHAPE) for found in namesakes if found), None)

    def _is_touched(self, path: str, line: int) -> bool:
        """Whether the diff edits the function around this line or, outside one, its file."""
        module = read_module(self.change.head, path) if path in self.change.changed else None
        if module is None or not module.parses:
            return False
        functions = (s.node for s in module.on_line(line) if isinstance(s.node, Function))
        function = next(functions, None)
        return function is None or any(
            hunk.new.start <= (function.end_lineno or line) and hunk.new.stop > function.lineno
            for hunk in self.change.line_map(path).touching(extent(function), "new")
        )

    def was_unparseable(self, suspect: Suspect) -> bool:
        """Mending a file's syntax uncovers its old breaks, and is not to blame for them."""
        found, change = suspect.finding, self.change
        old = change.old_path(found.path) if found.path in change.changed else None
        if old is None or found.cause or read_module(change.base, old).parses:
            return False
        return change.old_line(found.path, found.line) is not None

    def _is_as_before(self, found: Diagnostic) -> bool:
        """Whether the base read this attribute in the same way, from what is still the same."""
        change, path = self.change, found.path
        module = read_module(change.head, path)
        written = module.source.line(found.line)[found.column - 1 : found.end[1] - 1]
        if not re.fullmatch(r"[\w.]+", written):
            return False
        if found.is_about_class:
            was_there = bool(
                re.search(rf"\b{written}\b", change.base.text(change.old_path(path) or ""))
            )
        else:
            was_there = change.old_line(path, found.line) is not None
        words = "|".join(set(written.split(".")[:-1]) - {"self"}) or "self"
        binds = re.compile(rf"\b({words})\b(?![.(]).*[=:]|\b(as|for|import|class) .*\b({words})\b")
        added = map(module.source.line, change.added_lines(path))
        return was_there and not any(map(binds.search, added))


def may_concern(codebase: Codebase, found: Diagnostic, names: Set[str]) -> bool:
    """Complaints about attributes are many, so only those that spell one of `names` are judged."""
    if not found.is_about_attribute:
        return True
    source = codebase.source(found.path)
    written = source.line(found.line)[max(found.column - 1, 0) :] if source else ""
    return not names.isdisjoint([*found.names, *re.findall(r"^\w+", written)])
