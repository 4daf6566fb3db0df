"""What a bugfix takes away: statements that it drops, and safeguards that it has fewer of."""

import ast
import builtins
from collections import Counter
from collections.abc import Iterator, Sequence

from vibebot.reducer import Undo
from vibebot.reducer.conditions import count_clauses
from vibebot.reducer.parts import block_of, old_hunk, put_back
from vibebot.reducer.statement_map import StatementMap, code_of, heading
from vibebot.scan.index.nodes import is_type_checking, last_name, names_in

_SAFEGUARDS = (ast.Raise, ast.Assert, ast.With, ast.AsyncWith, ast.Try)


def restorations(edit: StatementMap) -> Iterator[Undo]:
    """Ways to put back what was dropped: with its whole hunk, or alone."""
    for statement in _lost(edit):
        for hunk in edit.lines.touching(heading(statement), "old"):
            yield old_hunk(edit.before.source, edit.after.source, hunk)
        if edit.before.parent(statement) not in edit.dropped:
            yield from put_back(edit, statement)


def loss(edit: StatementMap) -> str:
    """The code that the edit removes where it should have corrected it, or ""."""
    olds, news = [*edit.dropped, *edit.changed], [*edit.added, *edit.changed.values()]
    if missing := _safeguards(olds) - _safeguards(news):
        gone = next(old for old in olds if _safeguards([old]).keys() & missing.keys())
        part = "" if gone in edit.dropped else "part of "
        return f"{part}`{code_of(edit.before, gone)}`"
    for statement in _lost(edit):
        hunks = edit.lines.touching(heading(statement), "old")
        is_replaced = any(n.lineno in hunk.new for n in news if not _is_idle(n) for hunk in hunks)
        if (_acts(statement) or not is_replaced) and not _is_doubled(edit, statement):
            return f"`{code_of(edit.before, statement)}`"
    return ""


def _safeguards(statements: Sequence[ast.stmt]) -> Counter[str]:
    found = Counter(type(each).__name__ for each in statements if isinstance(each, _SAFEGUARDS))
    found["decorator"] = sum(len(getattr(each, "decorator_list", ())) for each in statements)
    found["clause"] = count_clauses(statements)
    return +found


def _lost(edit: StatementMap) -> list[ast.stmt]:
    """The dropped statements that did something which the new code does not do in another way."""
    return [each for each in edit.dropped if not (_is_idle(each) or _is_rewritten(edit, each))]


def _is_doubled(edit: StatementMap, statement: ast.stmt) -> bool:
    """Whether its block has the same statement again, and that one stays."""
    kept = filter(edit.successor, block_of(edit.before, statement))
    return ast.dump(statement) in map(ast.dump, kept)


def _is_idle(statement: ast.stmt) -> bool:
    """An import counts as idle, since the rescan sees whether it is still needed."""
    match statement:
        case ast.If():
            return is_type_checking(statement)
        case ast.Expr(value):
            return isinstance(value, ast.Constant | ast.Name)
    return isinstance(statement, ast.Pass | ast.Import | ast.ImportFrom)


def _is_rewritten(edit: StatementMap, statement: ast.stmt) -> bool:
    """Whether it only worked on locals that are gone, as a loop that became a comprehension did."""
    old = edit.before.function(statement)
    new = old and edit.successor(old)
    if not (old and new):
        return False
    stored = (n for n in ast.walk(old) if isinstance(getattr(n, "ctx", None), ast.Store))
    left = {name for node in ast.walk(new) for name in names_in(node)}
    gone = {name for node in stored for name in names_in(node)} - left
    called = {last_name(node) for node in ast.walk(new) if isinstance(node, ast.Call)}
    targets = getattr(statement, "targets", None) or [getattr(statement, "target", statement)]
    if isinstance(statement, ast.For):
        return all(_is_rewritten(edit, inner) for inner in statement.body)
    calls = (node for node in ast.walk(statement) if isinstance(node, ast.Call))
    return all(_root(target) in gone for target in targets) and all(
        _root(call) in gone or last_name(call) in called or hasattr(builtins, last_name(call))
        for call in calls
    )


def _acts(statement: ast.stmt) -> bool:
    """Whether it is there for its effect on something other than a local variable."""
    targets = getattr(statement, "targets", None) or [getattr(statement, "target", None)]
    is_store = any(isinstance(target, ast.Attribute | ast.Subscript) for target in targets)
    return is_store or isinstance(statement, ast.Expr)


def _root(node: ast.AST) -> str:
    """`a` for `a`, `a.b[0].c` and the statement `a.b(c)`."""
    while isinstance(node, ast.Expr | ast.Attribute | ast.Subscript | ast.Call):
        node = node.func if isinstance(node, ast.Call) else node.value
    return node.id if isinstance(node, ast.Name) else ""
