"""undefined-name, use-before-assignment, and hidden-name for an import that is bound again."""

import ast
import posixpath
import re
import sys
from dataclasses import replace

from vibebot.scan.case import Case
from vibebot.scan.filters import expected
from vibebot.scan.filters.declared_builtins import declared_builtins
from vibebot.scan.filters.dynamic_names import is_injected_builtin
from vibebot.scan.finding import Finding
from vibebot.scan.index.exports import may_bind, star_sources
from vibebot.scan.index.module import Module
from vibebot.scan.index.nodes import Binding, bindings, last_name, running
from vibebot.scan.index.site import Site
from vibebot.scan.question import about_module
from vibebot.scan.rule import Rule, fixer
from vibebot.scan.source.codebase import Codebase
from vibebot.scan.source.memo import remembered
from vibebot.scan.source.notebook import is_ipython_builtin

# Built into later Pythons, or into the programs that run these files.
_BUILTINS = ("PythonFinalizationError", "ImportCycleError", "frozendict", "sentinel", "get_ipython")
# How other code can put a name into a module. Without one, there is no need to import it and see.
_WAYS_IN = ("sys.modules", "__globals__", "f_globals")
_HOSTED = {"conf.py": ("tags",), "config.py": ("c", "get_config")}


def own_bindings(case: Case) -> list[Binding]:
    """The name's bindings in the scope that reads it."""
    outer = [] if _is_in_function(case) else case.module.names.get(case.found.name, [])
    return _bound_in(case.site.scope).get(case.found.name) or outer


def _is_in_function(case: Case) -> bool:
    return not all(isinstance(scope, ast.ClassDef) for scope in case.site.scopes())


def too_early(case: Case, at: Finding) -> Finding | None:
    module, name, own = case.module, at.name, own_bindings(case)
    is_open = module.dynamic or module.stars or ast.Global in map(type, module.names.get(name, ()))
    if (
        _is_supplied(case)
        or _is_conditional(module, own)
        or (is_open and not _is_in_function(case))
    ):
        return None
    first = min(binding.lineno for binding in own)
    if first >= at.line:
        return replace(at, message=f"`{name}` is used before line {first} assigns it.")
    reason = "it was cleared, or is assigned only on other paths"
    return replace(at, message=f"`{name}` has no value here: {reason}.")


def undefined(case: Case, at: Finding) -> Finding | None:
    head, path, module, name = case.head, case.path, case.module, at.name
    if (
        _is_supplied(case)
        or _may_be_global(head, path, module, name)
        or case.site.is_local(name)
        or is_injected_builtin(head, name)
        or name in declared_builtins(head, posixpath.dirname(path))
    ):
        return None
    is_open = module.stars or head.mentioning(_WAYS_IN)
    return replace(
        at,
        message=f"`{name}` is not defined.",
        question=about_module(head, path, name) if is_open else None,
        subjects=tuple((file, name) for file in star_sources(head, path)),
    )


def rebinding(case: Case) -> Binding | None:
    """The top-level binding that a use sees, if it took the name over from an import."""
    name = case.call.func if case.call else next(iter(case.operands), None)
    every = case.module.names.get(name.id, []) if isinstance(name, ast.Name) else []
    if len(every) < 2 or name is None or case.site.is_local(last_name(name)):
        return None
    module, (*earlier, last) = case.module, every
    if not all(module.parent(module.statement(each)) is module.tree for each in every):
        return None
    imports = {module.imported(each) for each in earlier if isinstance(each, ast.alias)}
    if isinstance(last, ast.alias):  # `import os` and `import os.path` bind the same thing
        now = module.imported(last)
        imports = {old for old in imports if old != now and (old.module or now.module)}
    return last if imports and _runs_after(module, case.site, last) else None


def rebound(case: Case, at: Finding) -> Finding | None:
    last, name = rebinding(case), case.call.func if case.call else case.operands[0]
    is_crash = "type" not in case.found.code and case.found.fails_on_last
    if not (last and is_crash) or getattr(last, "decorator_list", None):
        return None
    word = last_name(name)
    if re.search(rf"\b{word}\.\w+ *= ", case.module.text):
        return None
    message = f"Line {last.lineno} rebinds the imported `{word}`. {at.message}"
    return replace(case.at(HIDDEN_NAME, name), message=message, subjects=((case.path, word),))


def _runs_after(module: Module, use: Site, binding: Binding) -> bool:
    """Whether a use runs after the binding, and is not called while the import has the name."""
    names = {getattr(scope, "name", None) for scope in use.scopes()}
    above = (node for node in module.tree.body if node.lineno <= binding.lineno)
    is_called = any(isinstance(n, ast.Call) and last_name(n) in names for n in running(above))
    return not is_called if names else use.line > binding.lineno


@remembered
def _bound_in(scope: ast.AST) -> dict[str, list[Binding]]:
    return {} if isinstance(scope, ast.Lambda) else bindings(getattr(scope, "body", []))


def _is_supplied(case: Case) -> bool:
    """Whether a host or a later Python has the name, or it is only in a string annotation."""
    name = case.found.name
    hosted = _HOSTED.get(posixpath.basename(case.path).rpartition("_")[2], ())
    return (
        not isinstance(case.node, ast.Name)
        or case.found.is_on_other_versions
        or name in (*_BUILTINS, *hosted)
        or is_ipython_builtin(case.module.source, name)
    )


def _is_conditional(module: Module, own: list[Binding]) -> bool:
    """Whether a binding is under a version test or `TYPE_CHECKING`, which ty decides."""
    sites = (list(module.on_line(binding.lineno))[-1] for binding in own)
    return any(
        expected.depends_on_environment(site)
        or any("TYPE_CHECKING" in ast.unparse(p.test) for p in site.parents if type(p) is ast.If)
        for site in sites
    )


def _may_be_global(codebase: Codebase, path: str, module: Module, name: str) -> bool:
    if found := module.names.get(name):  # `except ... as name` unbinds it when the handler ends
        return not all(isinstance(binding, ast.ExceptHandler) for binding in found)
    ty_sees_all = all(star.partition(".")[0] in sys.stdlib_module_names for star in module.stars)
    return module.dynamic or (not ty_sees_all and may_bind(codebase, path, name))


_ERRORS = ("NameError", "UnboundLocalError")
UNDEFINED_NAME = Rule(
    "undefined-name",
    noqa=("F821", "F405"),
    raises=_ERRORS,
    fix=fixer("names.undefined_name"),
    rank=1,
)
USE_BEFORE_ASSIGNMENT = Rule(
    "use-before-assignment",
    noqa=("F821", "F823"),
    raises=_ERRORS,
    fix=fixer("names.use_before_assignment"),
    rank=2,
)
HIDDEN_NAME = Rule(
    "hidden-name",
    noqa=("F811", "F823"),
    raises=(*_ERRORS, "AttributeError", "TypeError"),
    fix=fixer("hidden_names.drop_local_import"),
    rank=2,
)
