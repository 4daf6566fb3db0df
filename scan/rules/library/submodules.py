"""unimported-submodule: `import urllib`, and then `urllib.parse`, which nothing has loaded."""

import ast
from dataclasses import replace

from vibebot.scan.checker.diagnostic import Diagnostic, Kind
from vibebot.scan.checker.sites import attribute_site
from vibebot.scan.filters import expected
from vibebot.scan.fixes.libraries import import_submodule
from vibebot.scan.index.module import Module
from vibebot.scan.index.resolver import define
from vibebot.scan.index.symbols import Symbol
from vibebot.scan.rule import Rule
from vibebot.scan.source.codebase import Codebase
from vibebot.scan.suspect import Suspect, about_module


def unimported_submodule(codebase: Codebase, module: Module, found: Diagnostic) -> Suspect | None:
    """Loading a submodule anywhere binds it in its package for all, so only running can tell."""
    # ty is shown only the files that are imported, so it may not know one of the project's.
    is_known = found.kind is Kind.UNIMPORTED_SUBMODULE or (
        found.module and codebase.resolve(f"{found.module}.{found.names[-1]}", found.path)
    )
    site = attribute_site(module, found) if is_known else None
    if site is None or not isinstance(node := site.node, ast.Attribute):
        return None
    if (
        expected.is_for_type_checkers(module, site)
        or expected.is_expected(site, ("AttributeError",))
        or expected.is_asked_for(module, node.attr)
    ):
        return None
    owner = define(codebase, found.path, node.value)
    package = codebase.module_name(owner.path) if isinstance(owner, Symbol) else owner
    name = f"{package}.{node.attr}"
    if not package or any(_imports(codebase, p, name) for p in codebase.mentioning([node.attr])):
        return None
    question = about_module(codebase, found.path, node.attr)
    question = question._replace(
        imports=(*question.imports, package), on="submodule", proves="crash"
    )
    message = f"`{name}` is used, but nothing imports it; importing `{package}` does not load it."
    at = UNIMPORTED_SUBMODULE.at(found.path, *module.last_name_start(node), message, name)
    subjects = ((owner.path, node.attr),) if isinstance(owner, Symbol) else ()
    # A library may load its submodules in ways that ty does not follow.
    is_ours = isinstance(owner, Symbol)
    return Suspect(replace(at, question=question._replace(needed=not is_ours)), subjects)


def _imports(codebase: Codebase, path: str, name: str) -> bool:
    file = codebase.resolve(name, path)
    if file:
        return file in codebase.dependencies(path)
    wanted = (f"{found.module}.{found.name}." for found in codebase.imports(path))
    return any(each.startswith(f"{name}.") for each in wanted)


UNIMPORTED_SUBMODULE = Rule(
    "unimported-submodule",
    "warning",
    from_checker=dict.fromkeys(
        (Kind.UNIMPORTED_SUBMODULE, Kind.NO_ATTRIBUTE), unimported_submodule
    ),
    fix=import_submodule,
)
