"""hidden-name: a second binding hides the import or global that a use of the name relies on."""

import ast
import re

from vibebot.scan.checker.diagnostic import Diagnostic, Kind
from vibebot.scan.checker.sites import call_site, site_of
from vibebot.scan.filters import expected
from vibebot.scan.fixes.hidden_names import drop_local_import
from vibebot.scan.index.kinds import BUILT_IN, is_plain_class, kind_of
from vibebot.scan.index.module import Module
from vibebot.scan.index.nodes import Binding, Function, last_name, running
from vibebot.scan.index.resolver import follow
from vibebot.scan.index.signatures import call_problem
from vibebot.scan.index.site import Site
from vibebot.scan.index.symbols import Class
from vibebot.scan.index.variables import bindings_of
from vibebot.scan.rule import Rule
from vibebot.scan.rules.calls import PROBLEMS
from vibebot.scan.source.codebase import Codebase
from vibebot.scan.suspect import Suspect

_MAY_NOT_RETURN = re.compile(r"exit|fail|skip|abort|error|raise|die|fatal|throw|never", re.I)
_BRANCHES = ast.If | ast.IfExp | ast.While | ast.BoolOp


def hidden_on_some_path(codebase: Codebase, module: Module, found: Diagnostic) -> Suspect | None:
    """Binding a name anywhere in a function makes it local everywhere in that function."""
    site = site_of(module, found)
    if site is None or not isinstance(node := site.node, ast.Name):
        return None
    name, local = node.id, [module.site(binding) for binding in bindings_of(module, node)]
    outer = [b for b in module.names.get(name, ()) if _is_unconditional(module, b)]
    is_import = all(isinstance(each.node, ast.alias) for each in local)
    if (
        not outer
        or not isinstance(site.scope, Function)
        or site.home(name) is not site.scope
        or not (is_import or (len(local) == 1 and isinstance(local[0].parents[0], ast.Assign)))
        or not all(_can_be_skipped(binding, site) for binding in local)
        or not expected.is_meant_to_work(module, site, ("NameError", "UnboundLocalError"))
    ):
        return None
    message = (
        f"Line {local[0].line} makes `{name}` local, which hides the module's `{name}`; "
        "on other paths it has no value here."
    )
    finding = HIDDEN_NAME.at(found.path, *module.start(node), message, name)
    return Suspect(finding, doubtful=any(map(expected.depends_on_environment, local)))


def lacks_attribute(codebase: Codebase, module: Module, found: Diagnostic) -> Suspect | None:
    site = site_of(module, found) if found.lacks_on_last else None
    match site and site.node:
        case ast.Attribute(ast.Name() as name, attribute, ast.Load()) if last := _rebinding(
            module, name
        ):
            is_sure = _is_transparent(codebase, module, found.path, last)
            if is_sure and not expected.is_asked_for(module, attribute):
                return _rebound(module, found.path, name, last, f"has no `{attribute}`")
    return None


def refuses_call(codebase: Codebase, module: Module, found: Diagnostic) -> Suspect | None:
    site = call_site(module, found)
    match site and site.node:
        case ast.Call(ast.Name() as name) as call if last := _rebinding(module, name):
            problem = ""
            if isinstance(last, ast.Name):
                kind = kind_of(codebase, found.path, getattr(module.parent(last), "value", last))
                problem = "cannot be called" * (kind in BUILT_IN)
            elif isinstance(last, ast.alias):
                imported = module.imported(last)
                target = follow(codebase, found.path, imported)
                function = target and target.node(codebase)
                problem = _misfit(function, call) if imported.module else "cannot be called"
            if problem := problem or _misfit(last, call):
                return _rebound(module, found.path, name, last, problem)
    return None


def _misfit(node: ast.AST | None, call: ast.Call) -> str:
    is_bare = isinstance(node, Function) and not node.decorator_list
    return call_problem(node, call, bound=False) if isinstance(node, Function) and is_bare else ""


def _rebinding(module: Module, name: ast.Name) -> Binding | None:
    """The top-level binding that this use sees, if it took the name over from an import."""
    site, every = module.site(name), module.names.get(name.id, [])
    if (
        len(every) < 2
        or site.is_local(name.id)
        or not all(_is_unconditional(module, b) for b in every)
    ):
        return None
    *earlier, last = every
    imports = {module.imported(b) for b in earlier if isinstance(b, ast.alias)}
    if isinstance(last, ast.alias):  # `import os` and `import os.path` bind the same thing
        now = module.imported(last)
        imports = {old for old in imports if old != now and (old.module or now.module)}
    is_later = not _may_run_before(module, site, last) if site.scopes() else site.line > last.lineno
    return last if imports and is_later else None


def _may_run_before(module: Module, use: Site, binding: Binding) -> bool:
    """Whether the module calls the function around `use` while the import still has the name."""
    names = {getattr(scope, "name", None) for scope in use.scopes()}
    above = (node for node in module.tree.body if node.lineno <= binding.lineno)
    return any(isinstance(n, ast.Call) and last_name(n) in names for n in running(above))


def _rebound(
    module: Module, path: str, name: ast.Name, last: Binding, problem: str
) -> Suspect | None:
    if not expected.is_meant_to_work(module, module.site(name), ("AttributeError", "TypeError")):
        return None
    message = f"Line {last.lineno} rebinds the imported `{name.id}` to something that {problem}."
    finding = HIDDEN_NAME.at(path, *module.start(name), message, name.id)
    return Suspect(finding, ((path, name.id),), detail=f"{name.id} {problem}")


def _is_unconditional(module: Module, binding: Binding) -> bool:
    return module.parent(module.statement(binding)) is module.tree


def _is_transparent(codebase: Codebase, module: Module, path: str, binding: Binding) -> bool:
    """Whether ty can list the attributes of what it binds."""
    match binding:
        case ast.ClassDef():
            return is_plain_class(codebase, Class(path, binding))
        case ast.FunctionDef() | ast.AsyncFunctionDef():
            return not binding.decorator_list and not re.search(
                rf"\b{binding.name}\.\w+ *= ", module.text
            )
        case ast.Name():
            return bool(kind_of(codebase, path, getattr(module.parent(binding), "value", binding)))
    return isinstance(binding, ast.alias)


def _can_be_skipped(binding: Site, use: Site) -> bool:
    """Whether some run certainly gets to the use without the binding.

    Not if related conditions guard both, or if the other branch may end the program.
    """
    apart = [node for node in binding.parents if node not in use.parents]
    for node in apart:
        ends = [
            block[-1] for block in (getattr(node, "body", []), getattr(node, "orelse", [])) if block
        ]
        if isinstance(node, ast.Try) and not any(isinstance(n, ast.ExceptHandler) for n in apart):
            return False
        if any(
            isinstance(end, ast.Expr) and _MAY_NOT_RETURN.search(last_name(end.value))
            for end in ends
        ):
            return False
    guards = [n for n in use.parents if isinstance(n, _BRANCHES) and n not in binding.parents]
    exits = (n for n in ast.walk(use.scope) if isinstance(n, ast.If) and n not in binding.parents)
    guards += [
        n for n in exits if n.lineno < use.line and _leaves(n) and _asked(n) & _asked(*apart)
    ]
    return (
        binding.line > use.line
        or not guards
        or not (_asked(*guards) & (_asked(*apart) | _set_in(apart)))
    )


def _leaves(choice: ast.If) -> bool:
    return isinstance(choice.body[-1], ast.Return | ast.Raise | ast.Continue | ast.Break)


def _asked(*choices: ast.AST) -> set[str]:
    """The names that these conditions and loops depend on."""
    tests = (
        getattr(n, "test", None)
        or getattr(n, "iter", None)
        or (n if isinstance(n, ast.BoolOp) else None)
        for n in choices
    )
    return {last_name(node) for test in tests if test for node in ast.walk(test)} - {"", "self"}


def _set_in(blocks: list[ast.AST]) -> set[str]:
    """What is assigned beside the binding, and so may record that it ran."""
    nodes = (node for block in blocks for node in ast.walk(block))
    return {last_name(n) for n in nodes if isinstance(getattr(n, "ctx", None), ast.Store)}


HIDDEN_NAME = Rule(
    "hidden-name",
    noqa=("F811", "F823"),
    from_checker={
        Kind.UNBOUND_ON_SOME_PATH: hidden_on_some_path,
        Kind.NO_ATTRIBUTE: lacks_attribute,
        Kind.NO_ATTRIBUTE_ON_SOME: lacks_attribute,
        **dict.fromkeys((Kind.NOT_CALLABLE, *PROBLEMS), refuses_call),
    },
    fix=drop_local_import,
    rank=2,
)
