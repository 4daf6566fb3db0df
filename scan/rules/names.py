"""undefined-name and use-before-assignment."""

import ast
import posixpath
import sys
from dataclasses import replace
from itertools import chain, islice

from vibebot.scan.checker.diagnostic import Diagnostic, Kind
from vibebot.scan.filters import expected
from vibebot.scan.filters.declared_builtins import declared_builtins
from vibebot.scan.filters.dynamic_names import is_injected_builtin
from vibebot.scan.fixes import names as fixes
from vibebot.scan.fixes.typos import near_names
from vibebot.scan.index.exports import may_bind, star_sources
from vibebot.scan.index.module import Module
from vibebot.scan.index.nodes import Binding, bindings, scope_names
from vibebot.scan.index.site import Site
from vibebot.scan.rule import Rule
from vibebot.scan.source.codebase import Codebase
from vibebot.scan.source.notebook import is_ipython_builtin
from vibebot.scan.suspect import Suspect, about_module

# Built into later Pythons, or into the programs that run these files.
_BUILTINS = ("PythonFinalizationError", "ImportCycleError", "frozendict", "sentinel", "get_ipython")
# How other code can put a name into a module. Without one, there is no need to import it and see.
_WAYS_IN = ("sys.modules", "__globals__", "f_globals")
_NAMES_COMPARED = 40
_HOW_TO_DECLARE = " If a host program supplies it, list it under `builtins` in [tool.vibebot]."
_HOSTED = {"conf.py": ("tags",), "config.py": ("c", "get_config")}


def unbound_name(codebase: Codebase, module: Module, found: Diagnostic) -> Suspect | None:
    path = found.path
    for site in module.on_line(found.line):
        if isinstance(site.node, ast.Name) and module.start(site.node) == (
            found.line,
            found.column,
        ):
            name = site.node.id
            break
    else:
        return None  # inside a string annotation
    hosted = _HOSTED.get(posixpath.basename(path).rpartition("_")[2], ())
    if (
        name in (*_BUILTINS, *hosted)
        or is_ipython_builtin(module.source, name)
        or expected.is_for_type_checkers(module, site)
        or expected.is_expected(site, ("NameError", "UnboundLocalError"))
        or expected.is_asked_for(module, name)
    ):
        return None
    own = bindings(site.body).get(name)
    is_local = not all(isinstance(around, ast.ClassDef) for around in site.scopes())
    own = own or (None if is_local else module.names.get(name))
    if own:
        if _is_conditional(module, own) or (not is_local and _may_come_unseen(module, name)):
            return None
        rule, message = USE_BEFORE_ASSIGNMENT, _too_early(name, site, own)
    elif (
        _may_be_global(codebase, path, module, name)
        or site.is_local(name)
        or is_injected_builtin(codebase, name)
        or name in declared_builtins(codebase, posixpath.dirname(path))
    ):
        return None
    else:
        rule, message = UNDEFINED_NAME, _undefined(module, site, name)
    at = rule.at(path, found.line, found.column, message, name)
    if rule is UNDEFINED_NAME and (module.stars or codebase.mentioning(_WAYS_IN)):
        at = replace(at, question=about_module(codebase, path, name))
    return Suspect(
        at,
        tuple((file, name) for file in star_sources(codebase, path)),
        doubtful=expected.depends_on_environment(site),
    )


def _undefined(module: Module, site: Site, name: str) -> str:
    """A slip or a forgotten import needs no word on builtins."""
    nearby = islice(chain(scope_names(site.scope), module.names), _NAMES_COMPARED)
    is_explained = name in sys.stdlib_module_names or near_names(name, nearby)
    return f"`{name}` is not defined.{'' if is_explained else _HOW_TO_DECLARE}"


def _too_early(name: str, site: Site, own: list[Binding]) -> str:
    first = min(binding.lineno for binding in own)
    if first >= site.line:
        return f"`{name}` is used before line {first} assigns it."
    return f"`{name}` has no value here: it was cleared, or is assigned only on other paths."


def _is_conditional(module: Module, own: list[Binding]) -> bool:
    """ty takes one version and one value of `TYPE_CHECKING`, and overlooks the other branches."""
    sites = (list(module.on_line(binding.lineno))[-1] for binding in own)
    return any(
        expected.depends_on_environment(site)
        or any("TYPE_CHECKING" in ast.unparse(p.test) for p in site.parents if type(p) is ast.If)
        for site in sites
    )


def _may_come_unseen(module: Module, name: str) -> bool:
    declared = any(isinstance(binding, ast.Global) for binding in module.names.get(name, ()))
    return module.dynamic or declared or bool(module.stars)


def _may_be_global(codebase: Codebase, path: str, module: Module, name: str) -> bool:
    if found := module.names.get(name):  # `except ... as name` unbinds it when the handler ends
        return not all(isinstance(binding, ast.ExceptHandler) for binding in found)
    ty_sees_all = all(star.partition(".")[0] in sys.stdlib_module_names for star in module.stars)
    return module.dynamic or (not ty_sees_all and may_bind(codebase, path, name))


UNDEFINED_NAME = Rule(
    "undefined-name",
    noqa=("F821", "F405"),
    from_checker={Kind.UNBOUND_NAME: unbound_name},
    fix=fixes.undefined_name,
    rank=1,
)
USE_BEFORE_ASSIGNMENT = Rule(
    "use-before-assignment",
    noqa=("F821", "F823"),
    from_checker={Kind.UNBOUND_NAME: unbound_name},
    fix=fixes.use_before_assignment,
    rank=2,
)
