"""Controls for a bugfix: the patched code with one part of it switched off.

If the tests pass with a control too, they cannot tell the patch from one that disables that part.
"""

import ast
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

from vibebot.reducer import Undo
from vibebot.reducer.conditions import clauses, conditions, count_clauses
from vibebot.reducer.parts import EXITS, old_expressions, replaced, unwrapped
from vibebot.reducer.renames import with_renames
from vibebot.reducer.statement_map import StatementMap, code_of, heading
from vibebot.reducer.tokens import old_tokens
from vibebot.runner.runner import Runner
from vibebot.scan.index.module import Module
from vibebot.scan.index.nodes import Definition
from vibebot.scan.source.change import Change
from vibebot.scan.source.codebase import Codebase, is_test_code
from vibebot.scan.source.text import Source

_MOST_PARTS = 60
_MOST_MENDED = 5


@dataclass
class Controls:
    """`files` are the patch, on top of `change`. It makes the `mended` tests pass.

    `passing` are all that pass with it, and `seconds` is long enough to run them.
    """

    runner: Runner
    change: Change
    files: Mapping[str, bytes]
    mended: Sequence[str]
    passing: Sequence[str]
    seconds: float

    def doubt(self) -> str:
        """Why the patch may only switch code off, or "". Putting the base back raises none."""
        if all(map(self._restores, self.files)):
            return ""
        return next(self._unseen_conditions(), "") or next(self._idle_additions(), "")

    @cached_property
    def _patched(self) -> Codebase:
        return self.change.patched(self.files).head

    def _patch(self, path: str) -> StatementMap:
        return StatementMap(_source(self.change.head, path), _source(self._patched, path))

    def _diff(self, path: str) -> StatementMap:
        old = _source(self.change.base, self.change.old_path(path) or "")
        return StatementMap(old, _source(self.change.head, path))

    def _restores(self, path: str) -> bool:
        """Whether it only brings back statements, or one expression or token, of the base."""
        diff, patch = self._diff(path), self._patch(path)
        old = {code_of(diff.before, each) for each in (*diff.dropped, *diff.changed)}
        new = {code_of(patch.after, each) for each in (*patch.added, *patch.changed.values())}
        tokens = old_tokens(diff.before.source, diff.after.source, patch.lines.removed)
        undos = [undo for _, undo in tokens]
        for was, now in diff.changed.items():
            undos += old_expressions(diff, was, now) if now in patch.changed else ()
        renamed = StatementMap(with_renames(diff, {}), diff.after.source)
        old.update(code_of(renamed.before, each) for each in (*renamed.dropped, *renamed.changed))
        return bool(new and new <= old) or any(
            undo.applied(diff.after.text) == patch.after.text for undo in undos
        )

    def _unseen_conditions(self) -> Iterator[str]:
        """A condition that the patch changes needs a test of each of its outcomes."""
        for path in self.files:
            patch = self._patch(path)
            for undo in (*_fixed_outcomes(patch), *_skipping_old_code(patch)):
                if self._is_unnoticed(path, undo):
                    line = patch.after.source.line_at(undo.start)
                    shown = Source.of(undo.applied(patch.after.text)).line(line).strip()
                    yield (
                        f"so does `{shown}`, so it may only switch code off; "
                        "add a test of the condition's other outcome"
                    )

    def _idle_additions(self) -> Iterator[str]:
        """A part of the diff that made the tests fail has to matter to some test still."""
        head, tests = self.change.head, self.mended[:_MOST_MENDED]
        failed = self.runner.trial(head, {}, tests, self.seconds, trace=True)
        if any(failure.hung for failure in failed.failures):
            return
        for path, statement, base in islice(self._additions(failed.executed), _MOST_PARTS):
            patch = self._patch(path)
            successor = patch.successor(statement)
            after = list(_switches(patch.after, successor, base)) if successor else []
            for n, undo in enumerate(_switches(patch.before, statement, base)):
                files = _with(head, path, undo)
                if self.runner.trial(head, files, tests, self.seconds).passed and (
                    n >= len(after) or self._is_unnoticed(path, after[n])
                ):
                    yield (
                        f"so does taking out your `{code_of(patch.before, statement)}`, and no "
                        "test shows that it still works; add one, or change the failing test"
                    )

    def _additions(
        self, executed: Mapping[str, frozenset[int]]
    ) -> Iterator[tuple[str, ast.stmt, tuple[Module, ast.stmt] | None]]:
        """Executed statements that the diff added, or gave a clause, with the base's version."""
        for path in sorted(executed.keys() & self.change.changed.keys()):
            if is_test_code(path):
                continue
            diff = self._diff(path)
            grown = {
                n: o for o, n in diff.changed.items() if count_clauses([n]) > count_clauses([o])
            }
            for each in (*grown, *diff.added):
                if not (isinstance(each, Definition) or executed[path].isdisjoint(heading(each))):
                    yield path, each, (diff.before, grown[each]) if each in grown else None

    def _is_unnoticed(self, path: str, undo: Undo) -> bool:
        files = _with(self._patched, path, undo)
        return not self.runner.trial(self._patched, files, self.passing, self.seconds).failures


def _fixed_outcomes(patch: StatementMap) -> Iterator[Undo]:
    """`True` and `False` for each changed clause, or for its condition if no one clause changed."""
    olds = list(conditions([*patch.dropped, *patch.changed]))
    news = list(conditions([*patch.added, *patch.changed.values()]))
    if not _lacking(olds, news):
        return
    is_replaced = _lacking(list(clauses(olds)), list(clauses(news)))
    for condition in _lacking(news, olds):
        statement = patch.after.statement(condition)
        if isinstance(statement, ast.Return) and _strict(condition) in map(_strict, olds):
            continue  # Only a bound moved, which changes the result for the tested value alone.
        own = list(clauses([condition]))
        changed = _lacking(own, list(clauses(olds))) if is_replaced and own[1:] else []
        for node in changed or [condition]:
            yield Undo(*patch.after.span(node), "False")
            if not isinstance(statement, ast.While):
                yield Undo(*patch.after.span(node), "True")


def _skipping_old_code(patch: StatementMap) -> Iterator[Undo]:
    """For an `if` that the patch adds around old code, or to leave before it: always do so."""
    for statement in (each for each in patch.added if isinstance(each, ast.If)):
        if any(inner not in patch.added for inner in statement.body):
            yield Undo(*patch.after.span(statement.test), "False")
        elif statement.orelse or isinstance(statement.body[-1], EXITS):
            yield Undo(*patch.after.span(statement.test), "True")


def _switches(
    module: Module, statement: ast.stmt, base: tuple[Module, ast.stmt] | None
) -> Iterator[Undo]:
    """Ways to take `statement` out, or to give it the condition that it had in the `base`."""
    if base:
        now, was = (getattr(each, "test", each) for each in (statement, base[1]))
        yield from [] if hasattr(now, "body") else [replaced(module, now, base[0], was)]
    elif isinstance(statement, ast.If):
        yield from (Undo(*module.span(statement.test), value) for value in ("False", "True"))
    else:
        yield Undo(*module.span(statement), "pass")
        yield from unwrapped(module.source, statement)


def _lacking(nodes: list[ast.expr], among: list[ast.expr]) -> list[ast.expr]:
    known = set(map(ast.dump, among))
    return [node for node in nodes if ast.dump(node) not in known]


def _strict(node: ast.expr) -> str:
    """The same for `a < b` and `a <= b`."""
    return ast.dump(node).replace("tE()", "t()")


def _source(codebase: Codebase, path: str) -> Source:
    return codebase.source(path) or Source(b"")


def _with(codebase: Codebase, path: str, undo: Undo) -> dict[str, bytes]:
    source = _source(codebase, path)
    return {path: source.encode(undo.applied(source.text))}
