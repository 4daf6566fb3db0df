"""possibly-unbound and hidden-name: a variable that has no value on some path to its use.

ty reports every such path, though most cannot happen: one condition decides both the assignment
and the use. These rules are silent wherever the two conditions may be related.
"""

import ast
from collections.abc import Iterator
from dataclasses import replace

from vibebot.scan.case import Case
from vibebot.scan.context import Scan
from vibebot.scan.filters import expected
from vibebot.scan.finding import Cause, Finding
from vibebot.scan.index.module import Module
from vibebot.scan.index.nodes import BLOCKS, Function, extent, is_binding, own_statements
from vibebot.scan.index.uses import bindings_of
from vibebot.scan.rules.slips.conditions import (
    bound_by,
    line_of,
    quoted,
    stops,
    subjects,
    tests_of,
    variable,
)
from vibebot.scan.source.codebase import is_test_code
from vibebot.scan.source.memo import remembered

Loop = ast.For | ast.AsyncFor | ast.While
_CHOICES = ast.If | ast.IfExp | ast.BoolOp | ast.Try | ast.TryStar | ast.Match | Loop


def hides_a_global(case: Case) -> bool:
    """Whether a function's import or lone assignment makes a global's name local."""
    module, local = case.module, _bindings(case)
    outer = module.names.get(case.found.name, [])
    is_assigned = len(local) == 1 and isinstance(module.parent(local[0]), ast.Assign)
    is_plain = is_assigned or all(isinstance(binding, ast.alias) for binding in local)
    # A variable that a script assigns further down shares its name by chance.
    if is_assigned and not case.scan.is_old(case.path, case.found.line):
        outer = [binding for binding in outer if binding.lineno < line_of(case.site.scope)]
    is_there = any(module.parent(module.statement(binding)) is module.tree for binding in outer)
    return bool(local) and is_plain and is_there


def hidden(case: Case, at: Finding) -> Finding | None:
    local = _bindings(case)
    if any(expected.depends_on_environment(case.module.site(binding)) for binding in local):
        return None
    if line_of(local[0]) < at.line and _skipping(case, local, trusts_loops=False) is None:
        return None
    # A loop that assigns the variable may always have run, or have done so in an earlier round.
    is_in_loop = any(isinstance(node, Loop) for node in case.module.ancestors(local[0]))
    if is_in_loop and type(local[0]) is ast.Name and not case.scan.is_old(case.path, at.line):
        at = at.rated("likely")
    message = (
        f"Line {line_of(local[0])} makes `{at.name}` local, which hides the module's `{at.name}`; "
        "on other paths it has no value here."
    )
    return replace(at, message=message)


def possibly_unbound(case: Case, at: Finding) -> Finding | None:
    earlier = [binding for binding in _bindings(case) if line_of(binding) <= at.line]
    branch = _skipping(case, earlier) if earlier and not is_test_code(case.path) else None
    if branch is None or (variable_key := (case.site.scope, at.name)) in _reported(case.scan):
        return None
    _reported(case.scan).add(variable_key)
    what = "the `try`" if isinstance(branch, ast.Try) else quoted(branch)
    message = (
        f"`{at.name}` may have no value here: line {line_of(earlier[-1])} assigns it, "
        f"but not on every path through {what} on line {line_of(branch)}."
    )
    return replace(at, message=message, cause=_lost_assignment(case))


@remembered
def _reported(_: Scan) -> set[tuple[ast.AST, str]]:
    """The variables that have had a warning in this scan: one for each function is enough."""
    return set()


def _bindings(case: Case) -> list[ast.AST]:
    """The bindings of the name, if it is a plain local variable."""
    read, scope = case.node, case.site.scope
    if not (isinstance(read, ast.Name) and isinstance(scope, Function)):
        return []
    every: list[ast.AST] = (
        [*bindings_of(case.module, read)] if case.site.home(read.id) is scope else []
    )
    return [] if any(isinstance(each, ast.arg | ast.Nonlocal) for each in every) else every


def _skipping(case: Case, bindings: list[ast.AST], *, trusts_loops: bool = True) -> ast.AST | None:
    """The choice through which some run gets to the read with no value.

    Authors usually know that a loop runs, that a search finds something, and that a chain of
    `elif`s lists all that can happen. All three are taken for granted.
    """
    module, around = case.module, set(case.site.parents)
    choices: list[ast.AST] = []
    for binding in bindings:
        apart = [
            n for n in module.ancestors(binding) if n not in around and isinstance(n, _CHOICES)
        ]
        shared = next(node for node in module.ancestors(binding) if node in around)
        apart += [shared] if isinstance(shared, ast.Try | ast.BoolOp) and not apart else []
        loops = [
            node
            for node in apart
            if isinstance(node, Loop) and not _is_in_test(module, node, binding)
        ]
        is_retried = any(isinstance(n, ast.Try) for n in apart) and all(
            type(n) is ast.While for n in loops
        )
        if not apart or (loops and trusts_loops and not is_retried):
            return None
        choices += apart
    branch = max(
        (n for n in choices if not isinstance(n, Loop)),
        key=lambda n: len(extent(n)),
        default=choices[0],
    )
    if any(_is_complete(choice, case.found.name, around) for choice in choices) or _runs_first(
        module, branch
    ):
        return None
    clues = {name for choice in choices for name in _decided_by(choice)} - {case.found.name}
    guards = {name for test in _tests_between(case, branch) for name in subjects(test)}
    for node in own_statements(case.site.scope):  # A flag stands for what it was computed from.
        if isinstance(node, ast.Assign) and isinstance(node.value, ast.BoolOp | ast.Compare):
            for names in (clues, guards):
                names.update(subjects(node.value) if variable(node.targets[0]) in names else ())
    return branch if clues.isdisjoint(guards) else None


def _is_in_test(module: Module, loop: ast.AST, binding: ast.AST) -> bool:
    return getattr(loop, "test", None) in module.ancestors(binding)


def _is_complete(choice: ast.AST, name: str, around: set[ast.AST]) -> bool:
    """Whether each branch that is written out assigns the name, or seems never to come back."""
    match choice:
        case ast.Try(body, handlers) if choice in around:
            # A handler for a certain error may know how far the `try` got.
            handler = next((each for each in handlers if each in around), None)
            is_broad = handler is not None and (
                not handler.type or variable(handler.type).endswith("Exception")
            )
            first = next(
                (n for n in body if any(type(p) in (ast.Call, ast.Subscript) for p in ast.walk(n))),
                body[-1],
            )
            is_early = any(name in bound_by(ast.walk(n)) for n in body if n.lineno < first.lineno)
            return handler is None or is_early or (len(body) > 1 and not is_broad)
        case ast.Try(_, handlers):
            is_in_body = any(
                name in bound_by(ast.walk(node)) for node in (*choice.body, *choice.orelse)
            )
            blocks = [handler.body for handler in handlers] if is_in_body else [choice.body]
        case ast.Match(_, cases):
            blocks = [each.body for each in cases]
        case ast.If():
            blocks, last = [choice.body], choice
            while len(last.orelse) == 1 and isinstance(other := last.orelse[0], ast.If):
                blocks, last = [*blocks, other.body], other
            blocks += (
                [last.orelse] if last.orelse or sum(not stops(b[-1]) for b in blocks) < 2 else []
            )
        case _:
            return False
    return all(
        block and (_ends(block) or name in bound_by(n for s in block for n in ast.walk(s)))
        for block in blocks
    )


def _ends(block: list[ast.stmt]) -> bool:
    inner = [getattr(block[-1], field, None) for field in BLOCKS[::3]]
    return any(map(stops, block)) or (
        isinstance(block[-1], ast.If) and all(b and _ends(b) for b in inner)
    )


def _runs_first(module: Module, branch: ast.AST) -> bool:
    """Whether a branch in a loop may be sure to run in the first round, like `if key != last`."""
    if not isinstance(branch, ast.If) or not any(
        isinstance(n, Loop) for n in module.ancestors(branch)
    ):
        return False
    counts = any(isinstance(n, ast.Constant) and n.value == 0 for n in ast.walk(branch.test))
    return counts or not bound_by(ast.walk(branch)).isdisjoint(subjects(branch.test))


@remembered
def _decided_by(choice: ast.AST) -> set[str]:
    """What a branch tests, and whatever it changes that a later test could take for a flag."""
    names: set[str] = set()
    for node in () if isinstance(choice, ast.While) else ast.walk(choice):
        names.update(name for test in tests_of(node) for name in subjects(test))
        match node:
            case ast.Expr(ast.Call(ast.Attribute(owner))) | ast.For(iter=owner):
                names.update(subjects(owner))
            case ast.Name() | ast.Attribute() | ast.Subscript() if is_binding(node):
                names.update(subjects(node))
    return names


def _tests_between(case: Case, branch: ast.AST) -> Iterator[ast.expr]:
    """The tests after `branch` that enclose the read, assign its variable, or can leave."""
    around = case.site.parents
    for node in (node for node in around if line_of(node) > line_of(branch)):
        loops = [node] if isinstance(node, ast.For) else getattr(node, "generators", [])
        tests = [*tests_of(node), *(t for loop in loops for t in (loop.iter, *tests_of(loop)))]
        yield from (test for test in tests if test is not case.node and test not in around)
    for node in own_statements(case.site.scope):
        if not extent(branch).stop <= line_of(node) <= case.found.line or node in around:
            continue
        if isinstance(node, ast.Assert):
            yield node.test
        elif isinstance(node, ast.If):
            inner = list(ast.walk(node))
            if case.found.name in bound_by(inner) or any(map(stops, inner)):
                yield node.test


def _lost_assignment(case: Case) -> Cause | None:
    change, path = case.scan.change, case.path
    old = case.scan.base.source(change.old_path(path) or "")
    hunks = change.line_map(path).touching(range(line_of(case.site.scope), case.found.line), "new")
    for number in (number for hunk in hunks for number in hunk.old if old and not hunk.new):
        if old and (text := old.line(number).strip()).startswith(f"{case.found.name} ="):
            return Cause(path, number, f"The diff removed `{text}`.", removed=True)
    return None
