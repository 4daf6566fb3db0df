"""missing-library-name: a module, name or attribute that a library does not have."""

import ast
from dataclasses import replace

from vibebot.scan.checker.annotations import is_declared
from vibebot.scan.checker.diagnostic import Diagnostic, Kind
from vibebot.scan.checker.sites import attribute_site, import_site
from vibebot.scan.filters import expected
from vibebot.scan.filters.dynamic_names import is_in_use, stores
from vibebot.scan.finding import Finding
from vibebot.scan.fixes.libraries import nearest_name
from vibebot.scan.index.import_graph import reached
from vibebot.scan.index.module import Module, read_module
from vibebot.scan.index.nodes import origin
from vibebot.scan.index.site import Site
from vibebot.scan.index.symbols import named
from vibebot.scan.index.variables import assigned
from vibebot.scan.question import Proves, Question
from vibebot.scan.rule import Rule
from vibebot.scan.rules.library import evidence
from vibebot.scan.source.codebase import Codebase
from vibebot.scan.suspect import Suspect

# Programs and hosts put names of their own into these.
_OPEN_MODULES = ("sys", "builtins", "__main__", "site")


def missing_import(codebase: Codebase, module: Module, found: Diagnostic) -> Suspect | None:
    site = import_site(module, found)
    if site is None or found.is_on_other_versions:
        return None
    statement = site.node
    assert isinstance(statement, ast.Import | ast.ImportFrom)
    alias = next((a.name for a in statement.names if module.start(a) == found.start), "")
    source = origin(statement) if isinstance(statement, ast.ImportFrom) else ""
    package, _, name = ".".join(filter(None, (source, alias))).rpartition(".")
    if not evidence.is_library(codebase, found.path, package) or name == "*":
        return None
    if _is_guarded(codebase, module, found.path, site, name, expected.IMPORT_ERRORS):
        return None
    is_member = bool(source and alias)
    message = (
        f"`{package}` has no `{name}`." if is_member else f"There is no module `{package}.{name}`."
    )
    column = found.column + (0 if is_member else len(package) + 1)
    at = MISSING_LIBRARY_NAME.at(found.path, found.line, column, message, name)
    return _on_module(codebase, at, Question((package,), (name,), "import", proves="crash"))


def missing_attribute(codebase: Codebase, module: Module, found: Diagnostic) -> Suspect | None:
    site = attribute_site(module, found)
    if site is None or not isinstance(node := site.node, ast.Attribute):
        return None
    name = node.attr
    if not isinstance(node.ctx, ast.Load) or name.startswith("_") or found.is_on_other_versions:
        return None
    if _is_guarded(codebase, module, found.path, site, name, ("AttributeError",)):
        return None
    at = MISSING_LIBRARY_NAME.at(found.path, *module.last_name_start(node), "", name)
    is_plain = isinstance(node.value, ast.Name | ast.Attribute)
    owner = evidence.outside_name(codebase, found.path, node.value) if is_plain else []
    if owner and (found.module or found.is_about_class):
        at = replace(at, message=f"`{'.'.join(owner).removeprefix('builtins.')}` has no `{name}`.")
        return _on_module(codebase, at, Question((owner[0],), (*owner[1:], name), proves="crash"))
    kinds = found.receivers
    files = reached(codebase, [found.path])
    if not kinds or any(kind == "self" or named(codebase, files, kind) for kind in kinds):
        return None
    at = replace(at, message=f"`{kinds[0]}` has no attribute `{name}`.")
    return _on_instance(codebase, at, site, found)


def _on_module(codebase: Codebase, at: Finding, question: Question) -> Suspect | None:
    """Or on a class. What a library builds as it loads, ty cannot see, so only running is sure."""
    word = ".".join([*question.imports, *question.names]).split(".")[-2]
    setters = stores(codebase, codebase.mentioning([at.name]), at.name)
    if any(owner.rpartition(".")[2] == word for _, _, owner in setters):
        return None
    is_open = question.imports[0] in _OPEN_MODULES and len(question.names) == 1
    if is_open:
        question = question._replace(proves="typo", needed=True)
    found = evidence.suspect(codebase, at, question, sure=question.is_standard and not is_open)
    return replace(found, varies_by_version=question.is_standard and len(question.names) > 1)


def _on_instance(codebase: Codebase, at: Finding, site: Site, found: Diagnostic) -> Suspect | None:
    """The object may be of a subclass, or have been given the attribute, or be mistyped."""
    assert isinstance(site.node, ast.Attribute)
    receiver, kinds = site.node.value, found.receivers
    is_value = evidence.VALUE_TYPES.issuperset(kinds)
    if len(kinds) > 1 and not is_value:
        return None  # Stubs give a union of classes where the true type is hard to spell.
    is_whole = found.kind is Kind.NO_ATTRIBUTE
    question = evidence.about_kind(codebase, at.path, kinds[0], at.name)
    is_trusted = codebase.project_of(at.path).is_type_checked and is_declared(site, receiver)
    is_called = getattr(site.parents[0], "func", None) is site.node
    if is_value and is_whole and (is_trusted or evidence.is_made_here(codebase, at.path, receiver)):
        suspect = evidence.suspect(codebase, at, question._replace(proves="crash"), sure=True)
    elif is_in_use(codebase, at.name):
        return None
    elif is_value and any(hasattr(kind, at.name) for kind in (str, bytes, list, dict, set)):
        if not (is_whole and is_declared(site, receiver)):
            return None
        suspect = evidence.suspect(codebase, at, question, sure=False)
    else:
        made = assigned(read_module(codebase, at.path), receiver)
        is_exact = isinstance(made, ast.Call) and (
            evidence.outside_name(codebase, at.path, made.func)[-1:] == kinds
        )
        is_certain = is_whole and (is_exact or is_trusted or (is_called and not is_value))
        proves: Proves = "crash" if is_certain or at.name in _OTHER_LANGUAGES else "typo"
        question = question._replace(proves=proves, needed=True)
        suspect = evidence.suspect(codebase, at, question, sure=False)
    return replace(suspect, varies_by_version=True)


def _is_guarded(
    codebase: Codebase, module: Module, path: str, site: Site, name: str, errors: tuple[str, ...]
) -> bool:
    return (
        expected.is_for_type_checkers(module, site)
        or expected.is_expected(site, errors)
        or expected.is_asked_for(module, name)
        or expected.depends_on_environment(site)
        or evidence.is_probed(codebase, path, site)
    )


# What people who come from JavaScript, Java or Python 2 call on Python's strings, lists and dicts.
_OTHER_LANGUAGES = frozenset(
    [
        "push",
        "length",
        "forEach",
        "includes",
        "indexOf",
        "toString",
        "toUpperCase",
        "toLowerCase",
        "trim",
        "isEmpty",
        "equals",
        "charAt",
        "substring",
        "concat",
        "has_key",
        "iteritems",
        "itervalues",
        "iterkeys",
    ]
)

MISSING_LIBRARY_NAME = Rule(
    "missing-library-name",
    from_checker={
        Kind.NO_MODULE: missing_import,
        Kind.NO_IMPORTED_NAME: missing_import,
        Kind.NO_ATTRIBUTE: missing_attribute,
        Kind.NO_ATTRIBUTE_ON_SOME: missing_attribute,
    },
    inferred=True,
    fix=nearest_name,
)
