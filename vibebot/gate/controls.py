"""Controls for a bugfix: the patched code with one part of it switched off.

If the tests pass with a control too, they cannot tell the patch from one that disables that part.
"""

import ast
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, islice

from vibebot.reducer import Undo
from vibebot.reducer.conditions import clauses, conditions, count_clauses
from vibebot.reducer.parts import EXITS, old_expressions, replaced, unwrapped
from vibebot.reducer.renames import with_renames
from vibebot.reducer.statement_map import StatementMap, code_of, heading, own_parts
from vibebot.reducer.tokens import is_accident, old_tokens
from vibebot.runner.runner import Runner
from vibebot.scan.finding import Failure
from vibebot.scan.index.module import Module
from vibebot.scan.index.nodes import Definition, last_name
from vibebot.scan.source.change import Change
from vibebot.scan.source.codebase import Codebase, is_test_code
from vibebot.scan.source.text import Source

_MOST_PARTS = 60
_MOST_MENDED = 5


@dataclass
class Controls:
    """`files` are the patch, on top of `change`. It makes the `mended` tests pass.

    `passing` are tests that pass with it, and `seconds` is long enough to run them.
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
        checks = self._overwrites, self._unseen_conditions, self._lost_calls, self._idle_parts
        return next((doubt for check in checks for doubt in check()), "")

    @cached_property
    def _patched(self) -> Codebase:
        return self.change.patched(self.files).head

    def _patch(self, path: str) -> StatementMap:
        return StatementMap(_source(self.change.head, path), _source(self._patched, path))

    def _diff(self, path: str) -> StatementMap:
        old = _source(self.change.base, self.change.old_path(path) or "")
        return StatementMap(old, _source(self.change.head, path))

    def _restores(self, path: str) -> bool:
        """Whether it only brings back what the diff lost or mistyped, and keeps what it added."""
        diff, patch = self._diff(path), self._patch(path)
        tokens = old_tokens(diff.before.source, diff.after.source, patch.lines.removed)
        undos = [undo for _, undo in tokens]
        for was, now in diff.changed.items():
            parts = old_expressions(diff, was, now) if now in patch.changed else ()
            undos += (u for u in parts if is_accident(diff.after.text[u.start : u.end], u.text))
        if any(undo.applied(diff.after.text) == patch.after.text for undo in undos):
            return True
        base = StatementMap(with_renames(diff, {}), diff.after.source)
        old = {code_of(base.before, each) for each in (*base.dropped, *base.changed)}
        pairs = [
            (code_of(patch.before, a), code_of(patch.after, b)) for a, b in patch.changed.items()
        ]
        pairs += (("", code_of(patch.after, each)) for each in patch.added)
        return bool(pairs) and all(was in old and is_accident(now, was) for now, was in pairs)

    def _overwrites(self) -> Iterator[str]:
        """A new `hits[key] = 0` above a read of `hits[key]` stops a crash by wiping the count."""
        for patch in map(self._patch, self.files):
            for store in (each for each in patch.added if isinstance(each, ast.Assign)):
                target, function = store.targets[0], patch.after.function(store)
                is_guarded = patch.after.parent(store) in patch.added
                if is_guarded or not function or function.name == "__init__":
                    continue
                reads = _reads(function, target)
                if reads and min(reads) > (store.end_lineno or 0):
                    yield f"only by overwriting `{ast.unparse(target)}`, whatever it held before"

    def _unseen_conditions(self) -> Iterator[str]:
        """A condition that the patch changes needs a test of each of its outcomes."""
        for path in self.files:
            patch = self._patch(path)
            for undo in (*_fixed_outcomes(patch), *_skipping_old_code(patch), *_one_turn(patch)):
                if self._is_unnoticed(path, undo):
                    line = patch.after.source.line_at(undo.start)
                    shown = Source.of(undo.applied(patch.after.text)).line(line).strip()
                    yield (
                        f"so does `{shown}`, so it may only switch code off; "
                        "add a test that tells the two apart"
                    )

    def _lost_calls(self) -> Iterator[str]:
        """What replaces a call such as `escape(x)` has to do better than a plain `x`."""
        head = self.change.head
        for path in self.files:
            patch = self._patch(path)
            left = {last_name(call) for call in _calls([*patch.added, *patch.changed.values()])}
            for call in (each for each in _calls(patch.changed) if last_name(each) not in left):
                receiver = [call.func.value] if isinstance(call.func, ast.Attribute) else []
                for operand in (*call.args[:1], *receiver):
                    files = _with(head, path, replaced(patch.before, call, patch.before, operand))
                    if self.runner.trial(head, files, self.passing, self.seconds).passed:
                        yield _taking_out(ast.unparse(call))

    def _idle_parts(self) -> Iterator[str]:
        """A part of the diff, or a guard, that made the tests fail has to matter to some test."""
        head, tests = self.change.head, self.mended[:_MOST_MENDED]
        failed = self.runner.trial(head, {}, tests, self.seconds, trace=True)
        if any(failure.hung for failure in failed.failures):
            return
        additions = islice(self._additions(failed.executed), _MOST_PARTS)
        for path, statement, base in chain(additions, self._guards(failed.failures)):
            patch = self._patch(path)
            successor = patch.successor(statement)
            after = list(_switches(patch.after, successor, base)) if successor else []
            for n, undo in enumerate(_switches(patch.before, statement, base)):
                files = _with(head, path, undo)
                if self.runner.trial(head, files, tests, self.seconds).passed and (
                    n >= len(after) or self._is_unnoticed(path, after[n])
                ):
                    yield _taking_out(code_of(patch.before, statement))

    def _guards(self, failures: Sequence[Failure]) -> Iterator[tuple[str, ast.stmt, None]]:
        """The `if` under which the project's own code raised, whoever wrote it."""
        for path, line in (failure.frames[-1] for failure in failures if failure.frames):
            module = Module(_source(self.change.head, path))
            for site in () if is_test_code(path) else module.on_line(line):
                if isinstance(site.node, ast.Raise) and isinstance(site.parents[0], ast.If):
                    yield path, site.parents[0], None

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


def _one_turn(patch: StatementMap) -> Iterator[Undo]:
    """For a loop that now goes over something else: only its first item."""
    for old, new in patch.changed.items():
        if (
            isinstance(old, ast.For)
            and isinstance(new, ast.For)
            and _lacking([new.iter], [old.iter])
        ):
            yield Undo(*patch.after.span(new.iter), f"list({ast.unparse(new.iter)})[:1]")


def _reads(function: ast.AST, target: ast.expr) -> list[int]:
    """The lines on which `function` reads this attribute or item, as `x.a` or `x.a += 1` do."""
    if not isinstance(target, ast.Attribute | ast.Subscript):
        return []
    nodes = list(ast.walk(function))
    stores = {each for node in nodes for each in getattr(node, "targets", ())}
    same = (node for node in nodes if isinstance(node, type(target)) and node not in stores)
    return [node.lineno for node in same if ast.unparse(node) == ast.unparse(target)]


def _calls(statements: Iterable[ast.stmt]) -> Iterator[ast.Call]:
    nodes = (node for each in statements for part in own_parts(each) for node in ast.walk(part))
    return (node for node in nodes if isinstance(node, ast.Call))


def _taking_out(code: str) -> str:
    return (
        f"so does taking out `{code}`, and no test shows that it still works; "
        "add one, or change the failing test"
    )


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
