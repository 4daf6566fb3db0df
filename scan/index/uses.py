"""What the code around a call does with its result."""

import ast
from enum import Enum, auto

from vibebot.scan.index.module import Module
from vibebot.scan.index.nodes import Function, dotted, is_binding, scope_names
from vibebot.scan.index.site import Site
from vibebot.scan.index.variables import reaching
from vibebot.scan.source.memo import remembered

# These raise TypeError for None and for a coroutine alike.
_CONSUMERS = (
    *("len", "sum", "min", "max", "sorted", "reversed", "enumerate", "zip", "iter", "next"),
    *("any", "all", "list", "tuple", "set", "frozenset", "dict", "int", "float", "abs", "round"),
    *("range", "json.loads"),
)
_SHOWS = ("print", "str", "repr", "format", "json.dumps")
_ORDERINGS = ast.Lt | ast.LtE | ast.Gt | ast.GtE


class Use(Enum):
    DROPPED = auto()
    AWAITED = auto()
    # Indexed, iterated, called, added to, or asked for an attribute: None could do none of it.
    OPERATED_ON = auto()
    # Tested, compared or printed, which any object allows.
    LOOKED_AT = auto()
    RETURNED = auto()
    HANDED_ON = auto()


_BY_STATEMENT: dict[type, Use] = {
    ast.Expr: Use.DROPPED,
    ast.Await: Use.AWAITED,
    ast.Return: Use.RETURNED,
}


def uses_of(module: Module, call: ast.expr) -> list[tuple[ast.expr, Use]]:
    """In order: the call's own use or, if a local variable holds the result, those of that."""
    site = module.site(call)
    match site.parents[0]:
        case ast.Assign([ast.Name() as target]) | ast.AnnAssign(ast.Name() as target):
            is_local = isinstance(site.scope, Function) and site.home(target.id) is site.scope
            if reads := _reads(module, target):
                return reads
            if is_local and not target.id.startswith("_"):
                return [(call, Use.DROPPED)]
    return [(call, use(site))]


def _reads(module: Module, target: ast.Name) -> list[tuple[ast.expr, Use]]:
    """A read that may see this assignment or another could do anything with the value."""
    home = module.home(target.id, target)
    reads = [n for n in _names_read(home).get(target.id, ()) if module.home(n.id, n) is home]
    sources = ((read, reaching(module, read)) for read in sorted(reads, key=module.start))
    return [
        (read, use(module.site(read)) if source else Use.HANDED_ON)
        for read, source in sources
        if source in (target, None)
    ]


@remembered
def _names_read(scope: ast.AST) -> dict[str, list[ast.Name]]:
    found: dict[str, list[ast.Name]] = {}
    for node in ast.walk(scope):
        if isinstance(node, ast.Name) and not is_binding(node):
            found.setdefault(node.id, []).append(node)
    return found


def use(site: Site) -> Use:
    """What happens to the value of this very expression."""
    if _is_operand(site):
        return Use.OPERATED_ON
    if _is_looked_at(site):
        return Use.LOOKED_AT
    return _BY_STATEMENT.get(type(site.parents[0]), Use.HANDED_ON)


def _is_operand(site: Site) -> bool:
    match site.parents[0]:
        case ast.Attribute(attr=name):
            return not name.startswith(("__", "cr_")) and name not in ("close", "send", "throw")
        case ast.BinOp(left, ast.Mod() | ast.BitOr()):
            return left is site.node
        case ast.UnaryOp(operator):
            return not isinstance(operator, ast.Not)
        case ast.BinOp() | ast.AugAssign() | ast.Starred() | ast.keyword(arg=None) | ast.For():
            return True
        case ast.Assign([ast.Tuple() | ast.List()]) | ast.withitem() | ast.AsyncFor():
            return True
        case ast.Call(ast.Attribute(ast.Constant(str()), "join"), [only]) if only is site.node:
            return True
        case ast.Call(ast.expr() as function, [first, *_]) if first is site.node:
            return dotted(function) in _CONSUMERS and not _is_redefined(site, function)
        case ast.Subscript(operand) | ast.Call(operand) | ast.comprehension(iter=operand):
            return operand is site.node
        case ast.Compare(_, [operator], [right]):
            is_searched = right is site.node and isinstance(operator, ast.In | ast.NotIn)
            return is_searched or isinstance(operator, _ORDERINGS)
    return False


def _is_looked_at(site: Site) -> bool:
    match site.parents[0]:
        case ast.UnaryOp() | ast.FormattedValue() | ast.Compare() | ast.comprehension():
            return True
        case ast.If(test) | ast.While(test) | ast.IfExp(test) | ast.Assert(test):
            return test is site.node
        case ast.BoolOp(values=values) as choice:
            return site.node is not values[-1] or _is_looked_at(site.outer(choice))
        case ast.Call(function):
            return dotted(function) in _SHOWS and not _is_redefined(site, function)
    return False


def _is_redefined(site: Site, function: ast.expr) -> bool:
    return isinstance(function, ast.Name) and function.id in scope_names(site.home(function.id))
