"""Evidence that a value can be None, and the places where None would raise an error."""

import ast
from collections.abc import Iterator

from vibebot.scan.filters.expected import is_expected
from vibebot.scan.index import uses
from vibebot.scan.index.module import Module, read_module
from vibebot.scan.index.nodes import Function, last_name, positional, running
from vibebot.scan.rules.slips.conditions import tests_of, variable
from vibebot.scan.rules.slips.rewrites import Version, line_of
from vibebot.scan.rules.slips.slip import quoted
from vibebot.scan.source.codebase import Codebase, is_test_code

_ERRORS = ("TypeError", "AttributeError")
# Calls that answer None for "not found", with the most arguments that leave it so.
_LOOKUPS = {"get": 1, "getenv": 1, "which": 1, "match": 3, "search": 3, "fullmatch": 3}


def is_none(node: ast.AST | None) -> bool:
    return isinstance(node, ast.Constant) and node.value is None


def guards(version: Version) -> Iterator[tuple[str, ast.expr]]:
    """Each test of whether a variable is None or false, with that variable."""
    waiting = [test for node in version.step_of for test in tests_of(node)]
    for test in waiting:
        match test:
            case ast.BoolOp():
                waiting += test.values
            case ast.UnaryOp(ast.Not(), operand) if not variable(operand):
                waiting.append(operand)
            case ast.UnaryOp(ast.Not(), value) | ast.Compare(value, _, [ast.Constant(None)]):
                yield from [(variable(value), test)] if variable(value) else []
            case _ if variable(test):
                yield variable(test), test


def unguarded_use(version: Version, name: str) -> ast.Name | None:
    """The first use that None would break, if no condition anywhere looks at the variable."""
    reads = [node for node in version.step_of if isinstance(node, ast.Name) and node.id == name]
    unsafe = [use for use in reads if needs_value(version, use)]
    for use in set(reads).difference(unsafe):
        if any(child in tests_of(outer) for outer, child in version.site(use).steps()):
            return None
    return min(unsafe, key=line_of, default=None)


def needs_value(module: Module, node: ast.AST) -> bool:
    """Whether None in this place raises an error, which nothing around it expects."""
    site = module.site(node)
    return uses.use(site) is uses.Use.OPERATED_ON and not is_expected(site, _ERRORS)


def why_none(codebase: Codebase, version: Version, use: ast.Name) -> str | None:
    """The reason to think that a local variable can be None, if there is a plain one."""
    earlier = [node for node in version.visible(use.id, use) if line_of(node) < use.lineno]
    match version.statement(earlier[0]) if len(earlier) == 1 else None:
        case ast.FunctionDef() | ast.AsyncFunctionDef() as function:
            return "that is its default" if is_none(defaults(function).get(use.id)) else None
        case ast.Assign([ast.Name()], ast.Call() as call):
            name = last_name(call)
            is_lookup = 0 < len(call.args) + len(call.keywords) <= _LOOKUPS.get(name, 0)
            if is_lookup or ((callee := _only_definition(codebase, name)) and none_result(callee)):
                return f"{quoted(call)} on line {call.lineno} can return None"
    return None


def _only_definition(codebase: Codebase, name: str) -> Function | None:
    """The project's function of this name, if it has exactly one outside its tests."""
    head = f"def {name}("
    paths = [path for path in codebase.mentioning([head]) if not is_test_code(path)]
    if len(paths) != 1 or codebase.text(paths[0]).count(head) != 1:
        return None
    found = read_module(codebase, paths[0]).statements
    return next((node for node in found if isinstance(node, Function) and node.name == name), None)


def none_result(function: Function) -> ast.Return | None:
    """A `return` of None, or of a variable that some branch sets to None."""
    nodes = list(running(function.body))
    if any(isinstance(node, ast.Yield | ast.YieldFrom) for node in nodes):
        return None
    cleared = (node for node in nodes if isinstance(node, ast.Assign) and is_none(node.value))
    nones = {variable(node.targets[0]) for node in cleared if node not in function.body}
    for result in (node for node in nodes if isinstance(node, ast.Return)):
        value = result.value
        for choice in [value.body, value.orelse] if isinstance(value, ast.IfExp) else [value]:
            if choice is None or is_none(choice) or getattr(choice, "id", None) in nones:
                return result
    return None


def defaults(function: Function) -> dict[str, ast.expr]:
    args = function.args
    pairs = [
        *zip(reversed(positional(function)), reversed(args.defaults), strict=False),
        *zip(args.kwonlyargs, args.kw_defaults, strict=True),
    ]
    return {arg.arg: default for arg, default in pairs if default}
