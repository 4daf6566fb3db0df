"""possibly-unbound: a variable that the diff left without a value on some path to its use.

A type checker reports every such path, though most cannot happen: one condition decides both the
assignment and the use. This rule is silent wherever the two conditions may be related.
"""

import ast
from collections.abc import Iterator

from vibebot.scan.filters.expected import is_expected
from vibebot.scan.index.nodes import Binding, Function, extent, is_binding
from vibebot.scan.index.variables import bindings_of
from vibebot.scan.rules.slips.conditions import stops, subjects, tests_of, variable
from vibebot.scan.rules.slips.paths import Loop, bound_by, doubtful_reads
from vibebot.scan.rules.slips.rewrites import Rewrite, Version, line_of
from vibebot.scan.rules.slips.slip import Slip, introduced, quoted, slip_rule
from vibebot.scan.source.change import Change
from vibebot.scan.source.memo import remembered

_ERRORS = ("NameError", "UnboundLocalError")


def possibly_unbound(change: Change, touched: list[Rewrite]) -> Iterator[Slip]:
    return introduced(change, touched, _slips)


def _slips(version: Version) -> Iterator[Slip]:
    for function in (node for node in version.statements if isinstance(node, Function)):
        reported: set[str] = set()
        for read, branch in doubtful_reads(version, function):
            name = read.id
            if name in reported or version.site(read).scope is not function:
                continue
            every = bindings_of(version, read) if version.home(name, read) is function else []
            if any(isinstance(node, ast.arg | ast.Nonlocal) for node in every):
                continue
            bindings = [node for node in every if line_of(node) <= read.lineno]
            if bindings and not _may_be_safe(version, read, branch, bindings):
                reported.add(name)
                yield Slip(version.path, read, name, _message(name, branch, bindings[-1]), key=name)


def _message(name: str, branch: ast.AST, binding: ast.AST) -> str:
    what = "the `try`" if isinstance(branch, ast.Try) else quoted(branch)
    return (
        f"`{name}` may have no value here: line {line_of(binding)} assigns it, "
        f"but not on every path through {what} on line {line_of(branch)}."
    )


def _may_be_safe(
    version: Version, read: ast.Name, branch: ast.AST, bindings: list[Binding]
) -> bool:
    if is_expected(version.site(read), _ERRORS) or _runs_first(version, branch):
        return True
    around = {*version.ancestors(read)}
    choices = {n for b in bindings for n in version.ancestors(b) if n not in around} | {branch}
    clues = {name for choice in choices for name in _decided_by(choice)} - {read.id}
    guards = {name for test in _tests_between(version, branch, read) for name in subjects(test)}
    for node in version.statements:  # A flag stands for what it was computed from.
        if isinstance(node, ast.Assign) and isinstance(node.value, ast.BoolOp | ast.Compare):
            for names in (clues, guards):
                names.update(subjects(node.value) if variable(node.targets[0]) in names else ())
    return not clues.isdisjoint(guards)


def _runs_first(version: Version, branch: ast.AST) -> bool:
    """Whether a branch in a loop may be sure to run in the first round, like `if key != last`."""
    if not isinstance(branch, ast.If) or not any(
        isinstance(node, Loop) for node in version.ancestors(branch)
    ):
        return False
    counts = any(isinstance(n, ast.Constant) and n.value == 0 for n in ast.walk(branch.test))
    return counts or not bound_by(ast.walk(branch)).isdisjoint(subjects(branch.test))


@remembered
def _decided_by(choice: ast.AST) -> set[str]:
    """What a branch tests, and whatever it changes that a later test could take for a flag."""
    names: set[str] = set()
    for node in ast.walk(choice) if isinstance(choice, ast.If | ast.Try | ast.Match) else ():
        names.update(name for test in tests_of(node) for name in subjects(test))
        match node:
            case ast.Expr(ast.Call(ast.Attribute(owner))):
                names.update(subjects(owner))
            case ast.Name() | ast.Attribute() | ast.Subscript() if is_binding(node):
                names.update(subjects(node))
    return names


def _tests_between(version: Version, branch: ast.AST, read: ast.Name) -> Iterator[ast.expr]:
    """Those after the branch that enclose the read, assign its variable, or can leave early."""
    around = version.ancestors(read)
    for node in (node for node in around if line_of(node) > line_of(branch)):
        loops = [node] if isinstance(node, ast.For) else getattr(node, "generators", [])
        tests = [*tests_of(node), *(t for loop in loops for t in (loop.iter, *tests_of(loop)))]
        yield from (test for test in tests if test is not read and test not in around)
    for node in version.statements:
        if not extent(branch).stop <= line_of(node) <= read.lineno or node in around:
            continue
        if isinstance(node, ast.Assert):
            yield node.test
        elif isinstance(node, ast.If):
            inner = list(ast.walk(node))
            if read.id in bound_by(inner) or any(map(stops, inner)):
                yield node.test


POSSIBLY_UNBOUND = slip_rule("possibly-unbound", possibly_unbound)
