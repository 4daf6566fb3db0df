"""missing-attribute: read from a module, class or instance of the project that has none."""

import ast
import builtins
import re
from collections.abc import Collection, Iterator
from dataclasses import replace

from vibebot.scan.checker.annotations import is_declared, made_class
from vibebot.scan.checker.diagnostic import Diagnostic, Kind
from vibebot.scan.checker.export import reached
from vibebot.scan.checker.sites import attribute_site
from vibebot.scan.filters import expected
from vibebot.scan.filters.dynamic_names import Store, is_defined, is_in_use, stores
from vibebot.scan.finding import Finding
from vibebot.scan.fixes import attributes as fixes
from vibebot.scan.fixes.typos import near_names
from vibebot.scan.index.classes import (
    MANY_CLASSES,
    descendants,
    has_foreign_base,
    is_pydantic_model,
    is_rebuilt,
    remakers,
)
from vibebot.scan.index.module import Module
from vibebot.scan.index.nodes import dotted, unparsed
from vibebot.scan.index.resolver import define, lineage
from vibebot.scan.index.site import Site
from vibebot.scan.index.symbols import Class, named
from vibebot.scan.rule import Rule
from vibebot.scan.rules.imports import missing_member
from vibebot.scan.source.codebase import Codebase
from vibebot.scan.source.memo import remembered
from vibebot.scan.suspect import Suspect, about_class, unconfirmed

_ABSTRACT = re.compile(r"Mix[iI]n|Base|Abstract|Protocol")


def missing_attribute(codebase: Codebase, module: Module, found: Diagnostic) -> Suspect | None:
    site = attribute_site(module, found)
    if site is None or not isinstance(node := site.node, ast.Attribute):
        return None
    is_read = isinstance(node.ctx, ast.Load) or isinstance(site.parents[0], ast.AugAssign)
    if (
        not is_read
        or expected.is_for_type_checkers(module, site)
        or expected.is_expected(site, ("AttributeError",))
        or expected.is_asked_for(module, node.attr)
    ):
        return None
    line, column = module.last_name_start(node)
    at = MISSING_ATTRIBUTE.at(found.path, line, column, "", node.attr)
    if found.module:
        file = codebase.resolve(found.module, found.path)
        suspect = missing_member(codebase, at, file, node.attr) if file else None
    else:
        suspect = _on_receiver(codebase, at, site, _receivers(codebase, found, site))
    is_partial = found.kind is Kind.NO_ATTRIBUTE_ON_SOME or expected.depends_on_environment(site)
    return suspect and replace(suspect, doubtful=suspect.doubtful or is_partial)


def missing_from_class(codebase: Codebase, at: Finding, cls: Class) -> Suspect | None:
    """For a name in a string, of which ty says nothing: any outside base might have it."""
    family = lineage(codebase, [cls])
    if _is_implicit(at.name) or any(has_foreign_base(codebase, kin) for kin in family):
        return None
    suspect = _missing_from(codebase, at, cls, family)
    return suspect and replace(suspect, doubtful=suspect.doubtful or bool(family[-1].node.bases))


def _receivers(codebase: Codebase, found: Diagnostic, site: Site) -> list[Class]:
    """The classes that the receiver can be of; none if one of them is not the project's."""
    around = [Class(found.path, s) for s in site.scopes() if isinstance(s, ast.ClassDef)][:1]
    meant = [
        around if name == "self" else _in_reach(codebase, found.path, name)
        for name in found.receivers
    ]
    return [cls for classes in meant for cls in classes] if all(meant) else []


@remembered
def _in_reach(codebase: Codebase, path: str, name: str) -> list[Class]:
    return named(codebase, reached(codebase, [path]), name)


def _on_receiver(
    codebase: Codebase, at: Finding, site: Site, classes: list[Class]
) -> Suspect | None:
    assert isinstance(site.node, ast.Attribute)
    receiver = site.node.value
    if not classes or _is_implicit(at.name):
        return None
    is_exact = made_class(codebase, at.path, site, receiver) is not None
    heirs = [] if is_exact else descendants(codebase, classes)
    own, family = lineage(codebase, classes), lineage(codebase, [*classes, *heirs])
    if any(has_foreign_base(codebase, cls) for cls in family if cls not in own):
        return None
    is_super = dotted(receiver) == "super"
    suppliers = [cls for cls in family if not is_super or cls not in (*classes, *heirs)]
    suspect = _missing_from(codebase, at, classes[0], suppliers)
    is_called = getattr(site.parents[0], "func", None) is site.node
    if suspect is None:
        return None
    if not is_called and _is_filled_blindly(codebase, at, suppliers):
        is_typo = dotted(receiver) == "self" and _is_misspelt(codebase, at.name, classes[0])
        return Suspect(replace(suspect.finding, severity="warning")) if is_typo else None
    is_trusted = codebase.project_of(at.path).is_type_checked and is_declared(site, receiver)
    doubtful = (
        (not heirs and _is_for_subclassing(codebase, own, receiver))
        or not any(cls.members for cls in own)
        or (not is_called and _is_handed_out(codebase, at.path, site, receiver))
        or not (is_exact or is_trusted or not _may_be_mistyped(codebase, at, site, receiver))
    )
    found = replace(
        suspect.finding, question=None if is_super else about_class(codebase, classes[0], at.name)
    )
    is_plain = is_pydantic_model(codebase, family) and not suspect.openings
    if any(map(is_rebuilt, own)):
        found = unconfirmed(found)
    if doubtful or not suspect.doubtful or is_plain:
        return replace(suspect, finding=found, doubtful=doubtful)
    # A library's base class or a decorator may supply the name, and only running can tell.
    if found.question is None or is_in_use(codebase, at.name) or "__" in at.name:
        return replace(suspect, finding=found)
    question = found.question._replace(proves="crash", needed=True)
    return replace(suspect, finding=replace(found, question=question), doubtful=False)


def _is_misspelt(codebase: Codebase, name: str, cls: Class) -> bool:
    """Whether the class has a name much like this one, which nothing stores and no slot has."""
    store = re.compile(rf"\.{name} *=(?!=)")
    return (
        bool(near_names(name, cls.members))
        and not any("__slots__" in kin.members for kin in lineage(codebase, [cls]))
        and not any(store.search(codebase.text(path)) for path in codebase.mentioning([name]))
    )


def _is_handed_out(codebase: Codebase, path: str, site: Site, receiver: ast.expr) -> bool:
    """Whether outside code gets the object and could fill it, as argparse does a namespace."""
    name = ast.unparse(receiver)
    around = site.scopes()[-1] if name.startswith("self") and site.scopes() else site.scope
    for call in (node for node in ast.walk(around) if isinstance(node, ast.Call)):
        callee = dotted(call.func)
        if name in map(dotted, (*call.args, *(keyword.value for keyword in call.keywords))):
            is_ours = callee.startswith("self.") or type(define(codebase, path, call)) is not str
            if not (is_ours or hasattr(builtins, callee)):
                return True
    return False


def _may_be_mistyped(codebase: Codebase, at: Finding, site: Site, receiver: ast.expr) -> bool:
    """An annotation can be wrong, a mock can stand in, and a class's maker can swap its fields."""
    if dotted(receiver) in ("self", "cls", "super"):
        return False
    around = [Class(at.path, scope) for scope in site.scopes() if isinstance(scope, ast.ClassDef)]
    is_remade = any(any(remakers(cls)) for cls in lineage(codebase, around))
    if is_remade and dotted(receiver).startswith("self."):
        return True
    is_builtin = any(hasattr(kind, at.name) for kind in (str, int, list, dict, set))
    return is_builtin or is_defined(codebase, at.name)


def _missing_from(
    codebase: Codebase, at: Finding, cls: Class, family: list[Class]
) -> Suspect | None:
    name = at.name
    if any(kin.members.keys() & {name, "__getattr__", "__getattribute__"} for kin in family):
        return None
    openings = tuple(_openings(codebase, at, family))
    doubtful = bool(openings) or any(has_foreign_base(codebase, kin) for kin in family)
    message = f"`{cls.name}` has no attribute `{name}`."
    finding = replace(at, message=message, owner=f"{cls.path}::{cls.name}")
    subjects = tuple((kin.path, f"{kin.name}.{name}") for kin in family)
    return Suspect(finding, subjects, doubtful, openings)


def _is_implicit(name: str) -> bool:
    """Special and mangled names come from Python itself."""
    return re.fullmatch(r"__\w+__|_[A-Z]\w*__\w+", name) is not None


def _is_for_subclassing(codebase: Codebase, own: list[Class], receiver: ast.expr) -> bool:
    """Such a class may count on a subclass, or a fellow base, that the project does not have."""
    cls = own[0]
    header = " ".join(map(ast.unparse, (*cls.node.bases, *cls.node.keywords)))
    if _ABSTRACT.search(cls.name) or "ABC" in header or "Protocol" in header:
        return True
    if dotted(receiver) == "super":
        return not cls.node.bases
    is_bare = not any("__init__" in kin.members or kin.node.decorator_list for kin in own)
    is_built = any(f"{cls.name}(" in codebase.text(p) for p in codebase.mentioning([cls.name]))
    return dotted(receiver) in ("self", "cls") and is_bare and not is_built


def _openings(codebase: Codebase, at: Finding, family: list[Class]) -> Iterator[tuple[str, int]]:
    """Code that may give the family this attribute without defining it."""
    for cls in family:
        yield from ((cls.path, line) for line in remakers(cls))
        slots = cls.members.get("__slots__", ())
        if slots and re.search(rf"['\"]{at.name}['\"]", ast.unparse(cls.node)):
            yield cls.path, slots[0].lineno
    yield from _own_stores(codebase, family, at.name)
    names = {cls.name for cls in family}
    by_name = _stores_near(codebase, at.name, at.name)
    for path, site, owner in (*by_name, *_stores_on_others(codebase, names)):
        if owner.rpartition(".")[2] in names or at.name in unparsed(site.node):
            yield path, site.line


def _is_filled_blindly(codebase: Codebase, at: Finding, family: list[Class]) -> bool:
    """Whether attributes are set by computed names, in the family or within sight of it."""
    names, near = {cls.name for cls in family}, {at.path, *(cls.path for cls in family)}
    further = (site.scope for _, site, _ in _stores_on_others(codebase, names))
    return (
        any(_own_stores(codebase, family, ""))
        or any(not _is_own(site, owner) for _, site, owner in stores(codebase, near, ""))
        or any(name in around for around in map(unparsed, further) for name in names)
    )


def _own_stores(codebase: Codebase, family: list[Class], name: str) -> Iterator[tuple[str, int]]:
    nodes = {cls.node for cls in family}
    for path, site, owner in stores(codebase, sorted({cls.path for cls in family}), name):
        if _is_own(site, owner) and not nodes.isdisjoint(site.parents):
            yield path, site.line


def _stores_on_others(codebase: Codebase, words: Collection[str]) -> Iterator[Store]:
    """By computed names, in the files that have one of `words`."""
    words = ("setattr", "__dict__", "vars(") if len(words) > MANY_CLASSES else words
    codebase.mentioning(words)
    return (store for word in sorted(words) for store in _stores_near(codebase, word, ""))


@remembered
def _stores_near(codebase: Codebase, word: str, name: str) -> list[Store]:
    found = stores(codebase, codebase.mentioning([word]), name)
    return [(path, site, owner) for path, site, owner in found if not _is_own(site, owner)]


def _is_own(site: Site, owner: str) -> bool:
    """Whether a class stores on itself here. A metaclass stores on others."""
    around = next((p for p in site.parents if isinstance(p, ast.ClassDef)), None)
    return owner in ("self", "cls") and around is not None and "Meta" not in around.name


MISSING_ATTRIBUTE = Rule(
    "missing-attribute",
    from_checker={
        Kind.NO_ATTRIBUTE: missing_attribute,
        Kind.NO_ATTRIBUTE_ON_SOME: missing_attribute,
    },
    inferred=True,
    fix=fixes.missing_attribute,
    rank=3,
)
