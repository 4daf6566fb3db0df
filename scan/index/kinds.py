"""The kind of value that an expression has on every path, where its source leaves no doubt.

ty names one member of a union as if it were the whole type. This tells the two cases apart.
"""

import ast
import re
import sys
from collections.abc import Collection, Iterable

from vibebot.scan.index.callees import (
    Callee,
    callees,
    give_result,
    result_makers,
    sources,
    value_of,
)
from vibebot.scan.index.classes import descendants, has_foreign_base, remakers
from vibebot.scan.index.module import read_module
from vibebot.scan.index.nodes import (
    Function,
    bare,
    dataclass_options,
    decorators,
    last_name,
    positional,
    unparsed,
)
from vibebot.scan.index.resolver import define, lineage
from vibebot.scan.index.results import is_generator, is_stub, literal_kind, returned
from vibebot.scan.index.signatures import kept
from vibebot.scan.index.symbols import Class, Symbol, as_class
from vibebot.scan.source.codebase import Codebase
from vibebot.scan.source.memo import remembered

_MAX_STEPS = 8
BUILT_IN = ("str", "bytes", "int", "float", "bool", "list", "dict", "set", "frozenset", "tuple")
_GIVES = {f"builtins.{name}": name for name in (*BUILT_IN, "range", "map", "filter", "zip")} | {
    "builtins.len": "int",
    "builtins.repr": "str",
    "builtins.input": "str",
    "builtins.sorted": "list",
    "builtins.open": "file",
    "builtins.reversed": "iterator",
    "builtins.enumerate": "iterator",
}
_METHODS = (
    ("str", re.compile(r"[lr]?strip|lower|upper|title|replace|format|join"), "str"),
    ("str", re.compile(r"r?split|splitlines"), "list"),
    ("str", re.compile(r"encode"), "bytes"),
    ("bytes", re.compile(r"decode"), "str"),
    ("dict", re.compile(r"keys|values|items"), "dict view"),
)
_LOOKUPS = ("get", "pop", "getattr", "load", "loads")
_MANAGERS = {"contextmanager": "context manager", "asynccontextmanager": "async context manager"}


@remembered
def kind_of(codebase: Codebase, path: str, node: ast.AST, steps: int = 0) -> str:
    """As in `results`, or "function", "class", "module", or the name of an instance's class."""
    if steps > _MAX_STEPS:
        return ""
    match node:
        case ast.Name() | ast.Attribute():
            return _named(codebase, path, node, steps + 1)
        case ast.Call():
            return _called(codebase, path, node, steps + 1)
        case ast.BinOp(left, ast.Div(), right):
            kinds = {kind_of(codebase, path, side, steps + 1) for side in (left, right)}
            return "float" if kinds <= {"int", "float"} else ""
        case ast.BinOp(left, ast.Add() | ast.Sub() | ast.Mult(), right):
            kind = _one({kind_of(codebase, path, side, steps + 1) for side in (left, right)})
            return kind if kind in BUILT_IN else ""
    return literal_kind(node)


def is_never_awaitable(
    codebase: Codebase, callee: Callee, plain: Collection[str] = (), steps: int = 0
) -> bool:
    """`plain` are dumps of expressions that are known not to be."""
    path, function, _ = callee
    if is_generator(function):
        return True
    if isinstance(function, ast.AsyncFunctionDef) or is_stub(function) or steps > _MAX_STEPS:
        return False
    for value in returned(function):
        inner = callees(codebase, path, value) if isinstance(value, ast.Call) else []
        if not (
            ast.dump(value) in plain
            or isinstance(value, ast.Compare | ast.BinOp | ast.UnaryOp)
            or kind_of(codebase, path, value) not in ("", "coroutine")
            or (
                inner
                and give_result(codebase, inner)
                and all(is_never_awaitable(codebase, each, (), steps + 1) for each in inner)
            )
        ):
            is_trusted = codebase.project_of(path).is_type_checked
            return is_trusted and hinted_kind(codebase, path, function.returns) != ""
    return "__await__" not in codebase.text(path)


def is_plain_class(codebase: Codebase, cls: Class) -> bool:
    """Whether its text, and that of its ancestors, shows all that its instances can do."""
    return not any(
        any(remakers(kin)) or has_foreign_base(codebase, kin) or "__new__" in kin.members
        for kin in lineage(codebase, [cls])
    )


def _one(kinds: Iterable[str]) -> str:
    """The kind that all are of. It stops at the first doubt, as each may be a long search."""
    agreed = ""
    for kind in kinds:
        if not kind or agreed not in ("", kind):
            return ""
        agreed = kind
    return agreed


def _named(codebase: Codebase, path: str, node: ast.Name | ast.Attribute, steps: int) -> str:
    meaning = define(codebase, path, node)
    if meaning == "builtins.NotImplemented":
        return "constant"
    if meaning in sys.stdlib_module_names or (isinstance(meaning, Symbol) and not meaning.name):
        is_replaced = isinstance(meaning, Symbol) and "sys.modules" in codebase.text(meaning.path)
        return "" if is_replaced else "module"
    found = [s for s in sources(codebase, path, node) if not isinstance(s[1], ast.AugAssign)]
    return _one(_bound(codebase, file, statement, steps) for file, statement in found)


def _bound(codebase: Codebase, path: str, binding: ast.AST, steps: int) -> str:
    match binding:
        case ast.FunctionDef() if decorators(binding) == ["property"]:
            return _result(codebase, path, binding, steps)
        case ast.FunctionDef() | ast.AsyncFunctionDef():
            return "function" if kept(codebase, path, binding).arguments else ""
        case ast.ClassDef():
            return "class" if is_plain_class(codebase, Class(path, binding)) else ""
        case ast.arg():
            return _parameter(codebase, path, binding)
        case ast.AnnAssign(annotation=hint, value=None):
            return hinted_kind(codebase, path, hint)
    value = value_of(binding)
    return kind_of(codebase, path, value, steps) if value else ""


def _parameter(codebase: Codebase, path: str, parameter: ast.arg) -> str:
    """Its annotation, unless the function itself allows for something else."""
    function = read_module(codebase, path).site(parameter).scope
    if not isinstance(function, Function) or parameter.annotation is None:
        return ""
    is_single = parameter in (*positional(function), *function.args.kwonlyargs)
    asks = re.compile(rf"\b(isinstance|callable|hasattr|type|is_?\w+)\({parameter.arg}\b")
    is_doubted = asks.search(unparsed(function)) is not None
    return hinted_kind(codebase, path, parameter.annotation) if is_single and not is_doubted else ""


def hinted_kind(codebase: Codebase, path: str, hint: ast.expr | None) -> str:
    meaning = define(codebase, path, hint) if hint else ""
    if cls := as_class(codebase, meaning):
        is_record = dataclass_options(cls.node) is not None or "__init__" in cls.members
        is_exact = is_record and is_plain_class(codebase, cls) and not descendants(codebase, [cls])
        return cls.name if is_exact else ""
    name = meaning.partition(".")[2].lower() if isinstance(meaning, str) else ""
    return name if name in BUILT_IN and meaning[:7] in ("builtin", "typing.") else ""


def _called(codebase: Codebase, path: str, call: ast.Call, steps: int) -> str:
    meaning = define(codebase, path, call.func) if bare(call.func) is call.func else ""
    if cls := as_class(codebase, meaning):
        return cls.name if is_plain_class(codebase, cls) else ""
    if isinstance(meaning, str) and meaning:
        return _GIVES.get(meaning, "")
    node = meaning.node(codebase) if isinstance(meaning, Symbol) else None
    if node and (marks := decorators(node)) and marks[0] in _MANAGERS:
        return _MANAGERS[marks[0]]
    if isinstance(call.func, ast.Attribute):
        owner = kind_of(codebase, path, call.func.value, steps)
        if owner in BUILT_IN:
            name = last_name(call)
            return _one(
                {gives for on, names, gives in _METHODS if on == owner and names.fullmatch(name)}
            )
    makers = result_makers(codebase, path, call)
    return _one(_result(codebase, found.path, found.function, steps) for found in makers)


def _result(codebase: Codebase, path: str, function: Function, steps: int) -> str:
    is_async = isinstance(function, ast.AsyncFunctionDef)
    if is_generator(function):
        return "async generator" if is_async else "generator"
    if is_async:
        return "coroutine"
    values = returned(function)
    kinds = (kind_of(codebase, path, value, steps) for value in values)
    # No checker can hold an annotation to what is looked up in loose data, such as parsed JSON.
    is_guess = any(isinstance(v, ast.Subscript) or last_name(v) in _LOOKUPS for v in values)
    hinted = "" if is_guess else hinted_kind(codebase, path, function.returns)
    return _one(kind or hinted for kind in kinds)
