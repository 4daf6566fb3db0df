"""unguarded-none: the diff dropped a test for None, or let None into code that has no test."""

import ast
from collections import deque
from collections.abc import Iterable, Iterator
from typing import get_args

from vibebot.scan.filters.expected import is_expected
from vibebot.scan.finding import Cause, Finding
from vibebot.scan.index import uses
from vibebot.scan.index.module import Module, read_module
from vibebot.scan.index.nodes import (
    Comprehension,
    Function,
    children,
    decorators,
    extent,
    is_binding,
    last_name,
    own_statements,
    running,
    scope_names,
)
from vibebot.scan.index.signatures import defaults
from vibebot.scan.rules.slips import UNGUARDED_NONE
from vibebot.scan.rules.slips.code import Code, Revision
from vibebot.scan.rules.slips.conditions import line_of, quoted, stops, tests_of, variable
from vibebot.scan.source.codebase import Codebase, is_test_code

_BLOCK = ast.If | ast.For | ast.AsyncFor | ast.While | ast.With | ast.AsyncWith | ast.Try
_CONDITIONAL = ast.stmt | ast.ExceptHandler | ast.BoolOp | ast.IfExp | Comprehension | ast.Lambda
_OF_COLLECTIONS = {name for kind in (str, bytes, list, set, dict, deque) for name in dir(kind)}
# Calls that answer None for "not found", with the most arguments that leave it so.
_LOOKUPS = {"get": 1, "getenv": 1, "which": 1, "match": 3, "search": 3, "fullmatch": 3}


def beside_guards(code: Code) -> Iterator[Finding]:
    """Report a use of a value beside a test for None that does not protect it."""
    outers = code.nodes(*get_args(Function | _BLOCK))
    for block in (getattr(node, part, []) for node in outers for part in ("body", "orelse")):
        ifs = [(at, each.test) for at, each in enumerate(block) if isinstance(each, ast.If)]
        guards = {name: (at, test) for at, whole in ifs[::-1] for name, test in _guards([whole])}
        reads = ((at, use) for at, each in enumerate(block) for use in _unconditional(each))
        for index, use in reads if guards else ():
            at, test = guards.get(name := variable(use), (index, use))
            if at != index and _is_exposed(code.module, block, index, use, at, test):
                del guards[name]
                why = f"to judge by the test on line {test.lineno}"
                yield code.at(UNGUARDED_NONE, use, f"`{name}` may be None here, {why}.", name)


def lost_protection(head: Codebase, file: Revision) -> Iterator[Finding]:
    """Report uses that lost their test or default, in functions that lost a line."""
    for new in file.new.nodes(*get_args(Function)):
        for old in file.old.defined(file.new.module.qualified(new)):
            cut = file.lines.removed.intersection(extent(old))
            if cut and isinstance(old, Function) and _role(old) == _role(new):
                tests = (test for site in file.old.on_lines(cut) for test in tests_of(site.node))
                lost = {n: t for n, t in _guards(tests) if t.lineno in cut and n.isidentifier()}
                yield from _lost_guards(head, file.new, old, new, lost) if lost else ()
                yield from _new_defaults(file, old, new)


def _role(function: Function) -> set[str]:
    """What tells apart functions of one name."""
    return {"overload", "setter", "deleter", "register"}.intersection(decorators(function))


def _is_none(node: ast.AST | None) -> bool:
    return isinstance(node, ast.Constant) and node.value is None


def _guards(tests: Iterable[ast.expr]) -> Iterator[tuple[str, ast.expr]]:
    """Each test of whether a variable is None or false, with that variable."""
    for test in tests:
        match test:
            case ast.BoolOp():
                yield from _guards(test.values)
            case ast.UnaryOp(ast.Not(), operand) if not variable(operand):
                yield from _guards([operand])
            case ast.UnaryOp(ast.Not(), value) | ast.Compare(value, _, [ast.Constant(None)]):
                yield from [(variable(value), test)] if variable(value) else []
            case _ if variable(test):
                yield variable(test), test


def _guards_in(function: Function) -> Iterator[tuple[str, ast.expr]]:
    return _guards(test for node in ast.walk(function) for test in tests_of(node))


def _needs_value(module: Module, node: ast.AST) -> bool:
    """Whether None in this place raises an error, which nothing around it expects."""
    site = module.site(node)
    return uses.use(site) is uses.Use.OPERATED_ON and not is_expected(site, UNGUARDED_NONE.raises)


def _is_exposed(
    module: Module, block: list[ast.stmt], index: int, use: ast.expr, at: int, test: ast.expr
) -> bool:
    """Whether a `use` in `block[index]` meets the value that the `test` in `block[at]` does."""
    # A bare `if items:` may be asking whether a text or a collection is empty.
    attribute = getattr(module.parent(use), "attr", "count")
    is_about_none = isinstance(test, ast.Compare) or attribute not in _OF_COLLECTIONS
    if not (is_about_none and _needs_value(module, use)):
        return False
    words = variable(use).split(".")
    for node in running(block[min(at, index) : max(at, index)]):
        # A call may fill an attribute in, or clear it.
        is_call = len(words) > 1 and isinstance(node, ast.Call) and node.lineno != use.lineno
        is_exit = index > at and (stops(node) or isinstance(node, ast.Assert))
        if is_call or is_exit or (is_binding(node) and last_name(node) in words):
            return False
    return True


def _unconditional(statement: ast.stmt) -> Iterator[ast.expr]:
    """The variables in a statement, but for those in its blocks or under a condition of its own."""
    waiting = children(statement)
    for node in waiting:
        if isinstance(node, ast.Name | ast.Attribute):
            yield node
        if not isinstance(node, _CONDITIONAL):
            waiting += children(node)


def _unguarded_use(module: Module, function: Function, name: str) -> ast.Name | None:
    """The first use that None would break, if no condition anywhere looks at the variable."""
    nodes = (node for statement in function.body for node in ast.walk(statement))
    reads = [node for node in nodes if isinstance(node, ast.Name) and node.id == name]
    unsafe = [use for use in reads if _needs_value(module, use)]
    for use in set(reads).difference(unsafe):
        if any(child in tests_of(outer) for outer, child in module.site(use).steps()):
            return None
    return min(unsafe, key=line_of, default=None)


def _lost_guards(
    head: Codebase, code: Code, old: Function, new: Function, lost: dict[str, ast.expr]
) -> Iterator[Finding]:
    """Report a use whose test was removed, if there is a sign that None can still come."""
    kept = dict(_guards_in(new))
    for name, guard in lost.items():
        use = None if name in kept else _unguarded_use(code.module, new, name)
        is_old = use and ast.unparse(code.module.parent(use)) in ast.unparse(old)
        if use and is_old and (reason := _why_none(head, code.module, new, use)):
            message, why = f"`{name}` may be None here: {reason}.", quoted(guard)
            cause = Cause(code.path, guard.lineno, f"The diff removed the test {why}.", True)
            yield code.at(UNGUARDED_NONE, use, message, name, cause)


def _why_none(head: Codebase, module: Module, function: Function, use: ast.Name) -> str | None:
    """The reason to think that a local variable can be None, if there is a plain one."""
    earlier = [node for node in scope_names(function).get(use.id, ()) if node.lineno < use.lineno]
    match module.statement(earlier[0]) if len(earlier) == 1 else None:
        case ast.FunctionDef() | ast.AsyncFunctionDef():
            return "that is its default" if _is_none(defaults(function).get(use.id)) else None
        case ast.Assign([ast.Name()], ast.Call() as call):
            name = last_name(call)
            is_lookup = 0 < len(call.args) + len(call.keywords) <= _LOOKUPS.get(name, 0)
            if is_lookup or _may_return_none(head, name):
                return f"{quoted(call)} on line {call.lineno} can return None"
    return None


def _may_return_none(codebase: Codebase, name: str) -> bool:
    """Whether the project has one function of this name, and that has a `return` of None."""
    paths = [path for path in codebase.mentioning([f"def {name}("]) if not is_test_code(path)]
    statements = read_module(codebase, paths[0]).statements if len(paths) == 1 else []
    found = [node for node in statements if isinstance(node, Function) and node.name == name]
    if len(found) != 1 or any(type(node) is ast.Yield for node in running(found[0].body)):
        return False
    body = own_statements(found[0])
    cleared = (node for node in body if isinstance(node, ast.Assign) and _is_none(node.value))
    nones = {variable(node.targets[0]) for node in cleared if node not in found[0].body}
    results = [node.value for node in body if isinstance(node, ast.Return)]
    results += [side for r in results if isinstance(r, ast.IfExp) for side in (r.body, r.orelse)]
    return any(r is None or _is_none(r) or getattr(r, "id", None) in nones for r in results)


def _new_defaults(file: Revision, old: Function, new: Function) -> Iterator[Finding]:
    code, before = file.new, defaults(old)
    for name, default in defaults(new).items():
        if not (default and _is_none(default) and (was := before.get(name))) or _is_none(was):
            continue
        why = f"The diff changed its default from {quoted(was)} to None."
        cause = Cause(code.path, default.lineno, why)
        _, *assignments = scope_names(new)[name]
        tests = sorted((test for guarded, test in _guards_in(new) if guarded == name), key=line_of)
        if not assignments and (use := _unguarded_use(code.module, new, name)):
            message = f"`{name}` is now None by default, and is used here with no test."
            yield code.at(UNGUARDED_NONE, use, message, name, cause)
        elif tests and isinstance(was, ast.Constant) and was.value:
            is_replaced = any(node.lineno < tests[0].lineno for node in assignments)
            are_old = file.lines.added.isdisjoint(map(line_of, tests))
            if are_old and not is_replaced and ast.Compare not in map(type, tests):
                message = f"`{name}` was true by default and is now None, which reverses this test."
                yield code.at(UNGUARDED_NONE, tests[0], message, name, cause)
