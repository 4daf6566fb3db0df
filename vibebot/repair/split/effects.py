"""Whether loading a statement may do more than define a name."""

import ast
from collections.abc import Iterator, Mapping

from vibebot.repair.split.names import PLAIN_DECORATORS
from vibebot.scan.index.nodes import Function, bindings, last_name

_HARMLESS = PLAIN_DECORATORS | frozenset(
    {"Decimal", "Enum", "Field", "Fraction", "Lock", "NamedTuple", "NewType", "OrderedDict"}
    | {"ParamSpec", "RLock", "TypeVar", "TypeVarTuple", "TypedDict", "MappingProxyType", "attrib"}
    | {"attrgetter", "auto", "bytes", "cast", "chr", "compile", "dataclass", "defaultdict"}
    | {"define", "dict", "encode", "escape", "field", "float", "format", "frozen", "frozenset"}
    | {"getLogger", "int", "itemgetter", "items", "join", "len", "list", "max", "min", "object"}
    | {"namedtuple", "ord", "partial", "range", "runtime_checkable", "set", "sorted", "split"}
    | {"str", "timedelta", "tuple", "unique", "update_wrapper", "zip"}
    | {"computed_field", "field_serializer", "field_validator", "model_validator", "validator"}
)
_PLAIN_BASES = ("ABC", "Enum", "Generic", "NamedTuple", "Protocol")


def at_load(node: ast.AST) -> Iterator[ast.AST]:
    """The nodes that run when `node` does: no function bodies, and no annotations."""
    yield node
    skipped = {"annotation", "returns"} | (
        {"body"} if isinstance(node, Function | ast.Lambda) else set()
    )
    for field, value in ast.iter_fields(node):
        for child in value if isinstance(value, list) else [value]:
            if isinstance(child, ast.AST) and field not in skipped:
                yield from at_load(child)


def has_effects(statement: ast.stmt, local: Mapping[str, ast.stmt]) -> bool:
    """Whether loading it alters an object or makes an unknown call. `local` has the definitions."""
    for node in at_load(statement):
        called = [(decorator, 1) for decorator in getattr(node, "decorator_list", [])]
        called += [(node, 0)] if isinstance(node, ast.Call) else []
        if _stores_elsewhere(node) or not all(_harmless(*call, local) for call in called):
            return True
    return False


def handed_over(statement: ast.stmt, local: Mapping[str, ast.stmt]) -> Iterator[str]:
    """The names given to a decorator or a call that may register them under their module's name."""
    for node in at_load(statement):
        if not all(_harmless(each, 1, local) for each in getattr(node, "decorator_list", [])):
            yield from bindings([statement])
        if isinstance(node, ast.Call) and not _harmless(node, 0, local):
            yield from (each.id for each in node.args if isinstance(each, ast.Name))


def _stores_elsewhere(node: ast.AST) -> bool:
    """Whether `node` alters an existing object. `self` and a wrapper's `__name__` are new ones."""
    if not isinstance(node, ast.Attribute | ast.Subscript) or isinstance(node.ctx, ast.Load):
        return isinstance(node, ast.Global | ast.AugAssign)
    if isinstance(node.value, ast.Name) and node.value.id == "self":
        return False
    return last_name(node) not in ("__name__", "__doc__", "__wrapped__")


def _harmless(callee: ast.AST, calls: int, local: Mapping[str, ast.stmt]) -> bool:
    """Whether calling it has no effect. `calls` is how many in a row: `@f(x)` makes two."""
    if isinstance(callee, ast.Call):
        return _harmless(callee.func, calls + 1, local)
    if not isinstance(callee, ast.Name) or callee.id not in local:
        return last_name(callee) in _HARMLESS
    found = local[callee.id]
    others = {name: node for name, node in local.items() if name != callee.id}
    if isinstance(found, ast.ClassDef):
        makers = (n for n in found.body if getattr(n, "name", "") in ("__init__", "__new__"))
        bases = (base for base in found.bases if last_name(base) not in _PLAIN_BASES)
        return (
            calls == 1
            and all(isinstance(n, Function) and _harmless_body(n, 1, others) for n in makers)
            and all(_harmless(getattr(base, "value", base), 1, others) for base in bases)
        )
    return isinstance(found, Function) and _harmless_body(found, calls, others)


def _harmless_body(function: Function, calls: int, local: Mapping[str, ast.stmt]) -> bool:
    if any(has_effects(statement, local) for statement in function.body):
        return False
    inner = [node for node in function.body if isinstance(node, Function)]
    return calls == 1 or (bool(inner) and all(_harmless_body(f, calls - 1, local) for f in inner))
