"""constant-condition: a test of something that is never false, such as a method with no `()`."""

import ast

from vibebot.scan.checker.diagnostic import Diagnostic, Kind
from vibebot.scan.checker.sites import site_of
from vibebot.scan.index.module import Module
from vibebot.scan.index.variables import assigned
from vibebot.scan.rule import Rule
from vibebot.scan.rules.slips.slip import quoted
from vibebot.scan.source.codebase import Codebase
from vibebot.scan.suspect import Suspect


def constant_condition(_: Codebase, module: Module, found: Diagnostic) -> Suspect | None:
    site = site_of(module, found)
    if site is None or not isinstance(node := site.node, ast.expr):
        return None
    reason = _reason(found, assigned(module, node), site.parents[0])
    if not reason or (isinstance(site.statement, ast.Assert) and isinstance(node, ast.Attribute)):
        return None
    message = f"{quoted(node)} is always true: {reason}."
    at = CONSTANT_CONDITION.at(found.path, *module.start(node), message)
    return Suspect(at, detail=ast.unparse(node))


def _reason(found: Diagnostic, value: ast.expr, outer: ast.AST) -> str:
    """A flag or a hook that ty takes for constant is set elsewhere, so only these forms count."""
    match value, outer:
        case ast.Constant(str() | bytes() | int() as text), ast.BoolOp(ast.Or(), choices):
            is_beside_test = any(isinstance(choice, ast.Compare) for choice in choices)
            is_plain = text and text is not True and value in choices
            return "it is not part of the comparison" if is_beside_test and is_plain else ""
        case ast.Attribute(), _ if found.is_about_method:
            return "it is a method, and is not called"
        case ast.Call() | ast.Tuple(), _ if found.is_about_tuple:
            return "it is a tuple, whatever is in it"
    return ""


CONSTANT_CONDITION = Rule(
    "constant-condition",
    "warning",
    ("F631", "F634", "SIM222"),
    from_checker={Kind.CONSTANT_CONDITION: constant_condition},
    inferred=True,
    repair="none",
)
