"""Whether the code around a break expects it, or keeps it from running."""

import ast
import operator
import re
from collections.abc import Iterator
from functools import partial
from itertools import takewhile

from vibebot.scan.index.module import Module
from vibebot.scan.index.nodes import (
    TYPING_FLAGS,
    Comprehension,
    Function,
    decorators,
    dotted,
    last_name,
)
from vibebot.scan.index.site import Site
from vibebot.scan.source.memo import remembered

IMPORT_ERRORS = ("ImportError", "ModuleNotFoundError")
_ANY_ERROR = ("Exception", "BaseException")
_EXPECTS = re.compile(
    r"suppress|raises|warns|assertWarns\w*|assert_?[rR]aises\w*|RaisesGroup|assertFailure"
)
_EXPECTED_TO_FAIL = ("xfail", "expectedFailure", "skip")
_ENVIRONMENT = re.compile(
    r"(?<!con)version|platform|os\.name|implementation|pypy|jython|windows|\b_?(is_?)?py_?[23]",
    re.I,
)
PYTHON_VERSION = re.compile(r"version_info|python_version|hexversion|\b_?(?:IS_)?PY(?:THON)?_?\w*3")
_ASKS_THE_HOST = re.compile(r"\b(sys|os)\.|platform\.(sys|py)|version_+(info)?\b|[A-Z_]{3}|\bis_")
_NAMES_THE_HOST = re.compile(r"python_(version|implementation)|pypy|jython")
_HOST_MODULES = ("sys", "platform")
_CHOICES = ast.If | ast.IfExp | ast.While | Comprehension
_LEAVES = re.compile(r"skip|exit", re.IGNORECASE)
_NAMESPACES = ("", "builtins", "__builtins__", "__builtin__", "__main__", "modules")
_ASKS = re.compile(r"\b(?:hasattr|getattr|find_spec|importorskip|globals|locals|vars|dir)\(")


def is_expected(site: Site, errors: tuple[str, ...]) -> bool:
    """Whether one of `errors`, raised here, is caught or asserted on purpose."""
    for parent, child in site.steps():
        match parent:
            case ast.Try() | ast.TryStar() if child in parent.body:
                is_bare = isinstance(site.node, ast.Name) and isinstance(site.parents[0], ast.Expr)
                is_probe = is_bare or (len(parent.body) == 1 and not hasattr(child, "body"))
                if any(_handles(handler, errors, is_probe) for handler in parent.handlers):
                    return True
            case ast.ExceptHandler(ast.expr() as caught, name, body) if _names(caught) & {*errors}:
                # A fallback, for when the first choice is absent.
                is_choice = not name and [*map(type, body)] in ([ast.Assign], [ast.Return])
                is_lookup = not _names(caught).isdisjoint(("AttributeError", "NameError"))
                if (is_choice and is_lookup) or errors == IMPORT_ERRORS:
                    return True
            case ast.With(items) | ast.AsyncWith(items):
                if any(_expects(item.context_expr, errors) for item in items):
                    return True
            case ast.Call() if _expects(parent, errors):
                return True
            case ast.FunctionDef() | ast.AsyncFunctionDef() if child in parent.body:
                return _is_meant_to_fail(site, errors)
    return False


def is_meant_to_work(module: Module, site: Site, errors: tuple[str, ...]) -> bool:
    """Whether this runs, with no mock in its place and nobody waiting for one of `errors`."""
    is_argument = errors == ("TypeError",) and not isinstance(site.node, ast.Call)
    return not (
        is_for_type_checkers(module, site)
        or _is_switched_off(site)
        or is_expected(site, errors)
        or _is_patched(module, site.outer(site.parents[0]) if is_argument else site)
    )


def _is_switched_off(site: Site) -> bool:
    """Whether this is under `if False:`, or in the `else` of `if True:`."""
    return any(
        child in (outer.orelse if outer.test.value else outer.body)
        for outer, child in site.steps()
        if isinstance(outer, ast.If) and isinstance(outer.test, ast.Constant)
    )


def _is_patched(module: Module, call: Site) -> bool:
    """Whether the test around a call puts a mock in the callee's place."""
    if not isinstance(call.node, ast.Call):
        return False
    name, stored = last_name(call.node), f"{dotted(call.node)} = "
    if not any(word in module.text for word in ("patch", "setattr", stored)):
        return False
    target = rf"""(patch[.\w]*|setattr)\([^)]*[.'"]({name}|__init__)['"]"""
    target += rf"|\b{re.escape(stored)}" * ("." in stored)
    return any(re.search(target, module.code(scope)) for scope in call.scopes()[:1])


def is_asked_for(module: Module, name: str) -> bool:
    """Whether the file tests for `name`, as with `hasattr`, and so knows that it may be absent."""
    return name in _asked_for(module)


def follows_question(module: Module, site: Site, name: str) -> bool:
    """Whether such a test may protect this use: `hasattr(plugin, "load")` is not about `json`."""
    owners = _asked_for(module).get(name, set())
    match site.node:
        case ast.Name():
            bound = (binding for owner in owners for binding in module.names.get(owner, ()))
            aliased = {binding.name for binding in bound if isinstance(binding, ast.alias)}
            return not (owners | aliased).isdisjoint(_NAMESPACES)
        case ast.Attribute(owner) if owners and owners.isdisjoint(["", last_name(owner)]):
            choices = (p for p in site.parents if isinstance(p, _CHOICES))
            return any(choices) or any(earlier_tests(site))
    return bool(owners)


@remembered
def _asked_for(module: Module) -> dict[str, set[str]]:
    """For each name that is tested for, the last names of the objects asked; "" for no object."""
    asked: dict[str, set[str]] = {}
    for site in module.matching(_ASKS):
        match site.node:
            case ast.Call(_, [owner, *_] as given) if _is_question(site.node, len(given)):
                pass
            case ast.Compare(owner, [ast.In() | ast.NotIn()]):
                given = [owner]
            case _:
                continue
        for name in (str(node.value) for node in given if isinstance(node, ast.Constant)):
            asked.setdefault(name.rpartition(".")[2], set()).add(last_name(owner))
    return asked


def depends_on_environment(site: Site, *, surely: bool = False) -> bool:
    """Whether this may run only on some versions or platforms, to judge by words like `version`.

    With `surely`, the test must also ask Python, a library or a constant, and not just data.
    """
    tests = (p.test for p in site.parents if isinstance(p, ast.If | ast.IfExp))
    marks = (d for p in site.parents for d in getattr(p, "decorator_list", ()))
    skips = (mark for mark in marks if last_name(mark).lower().startswith("skip"))
    texts = filter(_ENVIRONMENT.search, map(ast.unparse, (*tests, *skips)))
    return any(not surely or _asks_the_host(site, text) for text in texts)


def _asks_the_host(site: Site, test: str) -> bool:
    """Whether `test` is about Python or the machine, as is `version` if it comes from `sys`."""
    imports = (n for n in getattr(site.parents[-1], "body", ()) if isinstance(n, ast.ImportFrom))
    given = {a.asname or a.name for n in imports if n.module in _HOST_MODULES for a in n.names}
    is_given = any(map(_ENVIRONMENT.search, given & {*re.findall(r"(?<!\.)\b\w+", test)}))
    return is_given or bool(_ASKS_THE_HOST.search(test) or _NAMES_THE_HOST.search(test))


def follows_feature_test(module: Module, site: Site) -> bool:
    """Whether this is under a flag such as `HAS_NUMPY_2`, which ty cannot follow."""
    text = " ".join(ast.unparse(p.test) for p in site.parents if isinstance(p, ast.If | ast.IfExp))
    flags = re.findall(r"\b_*[A-Z][A-Z\d_]*\d[A-Z\d_]*\b|\b_*(?:HAS|IS|has|is)_\w+", text)
    return any(flag in module.names for flag in flags)


def follows_version_test(site: Site) -> bool:
    """Whether an earlier test of Python's version can keep this from running."""
    return any(PYTHON_VERSION.search(ast.unparse(test)) for test in earlier_tests(site))


def earlier_tests(site: Site) -> Iterator[ast.expr]:
    """The conditions before this, and not around it, that can keep it from running."""
    for parent, child in site.steps():
        earlier = takewhile(partial(operator.is_not, child), ast.iter_child_nodes(parent))
        for node in earlier:
            match node:
                case ast.If(test, [*_, ast.Return() | ast.Raise() | ast.Continue()]):
                    yield test
                case ast.If(test, [*_, ast.Expr(call)]) if _LEAVES.search(last_name(call)):
                    yield test
                case ast.Assign([ast.Name("pytestmark")], test) | ast.Assert(test):
                    yield test
                case ast.expr() if isinstance(parent, ast.BoolOp):
                    yield node


def is_for_type_checkers(module: Module, site: Site, *, lazy_annotations: bool = False) -> bool:
    """Whether this is under `TYPE_CHECKING`, or in an annotation that is never evaluated."""
    for parent, child in site.steps():
        if isinstance(parent, ast.If | ast.IfExp | ast.BoolOp) and _is_unrun_branch(parent, child):
            return True
        is_alias = isinstance(parent, ast.stmt) and module.is_deferred(parent)
        if is_alias or type(parent).__name__ == "TypeVar":
            return True
        if child in (getattr(parent, "annotation", None), getattr(parent, "returns", None)):
            is_local = isinstance(parent, ast.AnnAssign) and isinstance(site.scope, Function)
            if is_local or lazy_annotations or "annotations" in module.names:
                return True
    return False


def _is_unrun_branch(choice: ast.If | ast.IfExp | ast.BoolOp, child: ast.AST) -> bool:
    test = choice.values[0] if isinstance(choice, ast.BoolOp) else choice.test
    if child is test or not any(last_name(node) in TYPING_FLAGS for node in ast.walk(test)):
        return False
    if isinstance(choice, ast.If) and isinstance(test, ast.Name | ast.Attribute | ast.UnaryOp):
        return (child in choice.body) != isinstance(test, ast.UnaryOp)
    return True


def _handles(handler: ast.ExceptHandler, errors: tuple[str, ...], is_probe: bool) -> bool:
    """Whether a handler expects the errors. A catch-all does so only around a short probe."""
    caught = _names(handler.type) if handler.type else {*_ANY_ERROR}
    if caught & {*errors}:
        return True
    on_purpose = errors == IMPORT_ERRORS or (is_probe and not handler.name)
    passes_on = isinstance(handler.body[-1], ast.Raise)
    return bool(caught & {*_ANY_ERROR}) and not passes_on and on_purpose


def _expects(node: ast.expr, errors: tuple[str, ...]) -> bool:
    if not (isinstance(node, ast.Call) and _EXPECTS.fullmatch(last_name(node.func))):
        return False
    given = [*node.args, *(keyword.value for keyword in node.keywords)][:8]
    named = {name for argument in given for name in _names(argument)}
    return bool(named & {*errors, *_ANY_ERROR}) or not any(n[:1].isupper() for n in named)


def _is_meant_to_fail(site: Site, errors: tuple[str, ...]) -> bool:
    """Whether this is under an `xfail` mark, or in a local function of a test that expects it."""
    if any(mark in _EXPECTED_TO_FAIL for scope in site.scopes() for mark in decorators(scope)):
        return True
    outer = [scope for scope in site.scopes() if isinstance(scope, Function)][1:]
    calls = (node for scope in outer for node in ast.walk(scope) if isinstance(node, ast.Call))
    return any(_expects(call, errors) for call in calls)


def _names(node: ast.expr) -> set[str]:
    parts = ast.walk(node) if isinstance(node, ast.Tuple | ast.BinOp) else [node]
    return set(map(last_name, parts))


def _is_question(call: ast.Call, arguments: int) -> bool:
    name = last_name(call.func)
    return name in ("hasattr", "find_spec", "importorskip") or (name, arguments) == ("getattr", 3)
