"""missing-attribute and read-only-attribute, for the project's own modules and classes."""

import ast
import re
from dataclasses import replace

from vibebot.scan.callers import class_of, exact_class
from vibebot.scan.case import Case
from vibebot.scan.checker.diagnostic import ATTRIBUTE, class_name
from vibebot.scan.filters.dynamic_names import is_in_use, stores
from vibebot.scan.finding import Finding, Subject
from vibebot.scan.fixes.typos import near_names
from vibebot.scan.index.classes import (
    descendants,
    has_foreign_base,
    is_remade,
    members_named,
    outside_bases,
)
from vibebot.scan.index.import_graph import reached
from vibebot.scan.index.module import read_module
from vibebot.scan.index.nodes import bindings, dotted, last_name, slots
from vibebot.scan.index.resolver import define, lineage
from vibebot.scan.index.results import is_abstract
from vibebot.scan.index.symbols import Class, Symbol, named
from vibebot.scan.question import about_class
from vibebot.scan.rule import Rule, fixer
from vibebot.scan.rules.imports import missing_member
from vibebot.scan.source.codebase import Codebase
from vibebot.scan.source.memo import remembered

_ABSTRACT = re.compile(r"Mix[iI]n|Base|Abstract|Protocol")
# Special and mangled names come from Python itself, and the others from a mock that stands in.
_IMPLICIT = re.compile(r"__\w+__|_[A-Z]\w*__\w+|assert_\w*(call|await)\w*|reset_mock|mock_calls")
_FILLS = re.compile(r"setattr_*\(|__dict__|\b(vars|locals)\(")
_REMAKES = re.compile(rf"{_FILLS.pattern}|metaclass|__init_subclass__|__getattr|^\s*class .*\(")
_MADE_BY_DJANGO = re.compile(r"get_\w+_display|get_(next|previous)_by_\w+")
_WITHOUT_DICT = {"builtins.object", "abc.ABC", "typing.Generic"}


def is_store(case: Case) -> bool:
    """Whether ty objects to assigning or deleting an attribute, and not to the value's type."""
    if not isinstance(case.node, ast.Attribute) or isinstance(case.node.ctx, ast.Load):
        return False
    is_read = isinstance(case.site.parents[0], ast.AugAssign) and case.found.code in ATTRIBUTE
    return not (is_read or case.found.says(" is not assignable to "))


def project_module(case: Case) -> str | None:
    return case.head.resolve(case.found.module, case.path) if case.found.module else None


def of_module(case: Case, at: Finding) -> Finding | None:
    found = missing_member(case.head, at, project_module(case) or "", at.name)
    return found.rated("doubtful") if found and case.found.union else found


def project_classes(case: Case) -> list[Class]:
    """The classes that lack the attribute; none if one of them is not the project's."""
    names = [class_name(text) for text in case.found.lacking if text != "None"]
    meant = [case.around if n == "self" else _in_reach(case.head, case.path, n) for n in names]
    return [cls for classes in meant for cls in classes] if all(meant) else []


def of_class(case: Case, at: Finding) -> Finding | None:
    head, classes, receiver = case.head, project_classes(case), case.operands[0]
    own, is_super = lineage(head, classes), dotted(receiver) == "super"
    heirs = [] if exact_class(case.scan, case.path, receiver) else descendants(head, *classes)
    family = lineage(head, [*classes, *heirs])
    family = [kin for kin in family if kin not in (*classes, *heirs)] if is_super else family
    found = _missing_from(head, at, classes[0], family)
    found = found if is_super else replace(found, question=about_class(head, classes[0], at.name))
    is_gone = (alteration := case.scan.alteration(found.subjects)) and alteration.gone
    if _IMPLICIT.fullmatch(at.name) and (not is_gone or hasattr(type, at.name)):
        return None
    if has_foreign_base(head, {*family} - {*own}) or _may_supply(family, at.name):
        # A subclass, or a mixin's fellow base, has the name. A rename may have missed just that.
        is_lost = is_gone and not (is_super or _may_supply(own, at.name))
        return found.rated("inferred") if is_lost else None
    if any(not (is_gone and case.scan.is_old(path, n)) for path, n, _ in stores(head, at.name)):
        return None
    if not is_gone:
        return _never_there(case, found, own, bool(heirs))
    if {*case.found.union} - {*case.found.lacking, "Unknown"} or _is_remade_anew(case, own):
        # Importing does not show what an instance is given by computed names.
        return None if is_filled(head, own) else found.unproven("likely")
    return found


def _never_there(case: Case, found: Finding, own: list[Class], has_heirs: bool) -> Finding | None:
    """Rate a finding about a name that the class did not have before the diff either."""
    head, name, receiver = case.head, found.name, dotted(case.operands[0])
    is_near = bool(near_names(name, own[0].members))
    if not case.is_called and (_is_set_by_name(head, own) or _may_be_filled(case, own)):
        return found.rated("likely") if is_near else None
    is_model = outside_bases(head, own) == {"pydantic.BaseModel"}
    if (is_remade(own) or has_foreign_base(head, own)) and not is_model:
        # A library's base class or a decorator may supply the name, and only running can tell.
        if "__" in name or is_familiar(case, rf"\.{name}\b"):
            return None
        if is_in_use(head, name):
            return found.rated("inferred")
        is_method = case.is_called and not (is_remade(own) or _MADE_BY_DJANGO.fullmatch(name))
        return found.unproven("inferred" if is_method else "doubtful")
    if not is_near and _is_set_by_name(head, own):
        return found.rated("inferred")
    if receiver.startswith("self.") and is_remade(case.around):
        return None  # The maker of a class can swap its fields.
    if not has_heirs and _is_for_subclassing(head, own, receiver):
        is_mixin = "mixin" in own[0].name.lower() or receiver not in ("self", "cls")
        return found.rated("inferred") if case.is_called and not is_mixin else None
    # An annotation can be wrong, a fake can stand in, and a subclass can be given data of its own.
    is_own = receiver in ("self", "cls", "super") and (case.is_called or not has_heirs)
    is_known = is_own or case.is_evident(case.operands[0])
    is_sure = is_known or not (is_built_in(name) or is_in_use(head, name))
    return found if is_sure and not case.found.union else found.rated("inferred")


def lost_member(case: Case) -> tuple[Subject, ...]:
    """What the diff took from a class that a call makes, or that bounds a type variable."""
    names = {class_name(text) for text in case.found.lacking if case.found.name[:2] != "__"}
    gone = (key for key, found in case.scan.altered.items() if found.gone)
    ends = ((key, key[1].partition(".")) for key in gone)
    return tuple(key for key, (c, _, word) in ends if word == case.found.name and names & {c, ""})


def of_other_class(case: Case, at: Finding) -> Finding:
    subjects, is_named = lost_member(case), all(map(class_name, case.found.lacking))
    message = f"`{subjects[0][1].partition('.')[0]}` has no attribute `{at.name}`."
    found = replace(at, message=message, subjects=subjects)
    return found if is_named else found.rated("inferred")


def missing_from_class(codebase: Codebase, at: Finding, cls: Class) -> Finding | None:
    """The finding for a name in a string, unless the class or a base may have it."""
    family = lineage(codebase, [cls])
    if at.name[:2] == "__" or has_foreign_base(codebase, family) or _may_supply(family, at.name):
        return None
    is_open = family[-1].node.bases or is_remade(family) or is_filled(codebase, family)
    found = _missing_from(codebase, at, cls, family)
    return found.rated("doubtful") if is_open or stores(codebase, at.name) else found


def read_only(case: Case, at: Finding) -> Finding | None:
    head, receiver = case.head, getattr(case.node, "value", case.operands[0])
    exact = exact_class(case.scan, case.path, receiver)
    cls = exact or class_of(case.scan, case.path, receiver)
    if cls is None or last_name(receiver) == "cls" or type(case.site.statement) is ast.Delete:
        return None
    own, heirs = lineage(head, [cls]), [] if exact else descendants(head, cls)
    if is_remade(own) or members_named([*own, *heirs], "__setattr__"):
        return None
    subjects = tuple((kin.path, kin.name + end) for end in (f".{at.name}", "") for kin in own)
    at = replace(at, owner=cls.symbol(head), subjects=subjects)
    message = f"`{cls.name}.{at.name}` cannot be assigned: it is"
    if case.found.says("read-only"):
        is_promise = any(map(is_abstract, members_named(own, at.name)))
        is_promise |= "typing.Protocol" in outside_bases(head, own)
        is_lifted = is_promise or any(at.name in bindings(heir.node.body) for heir in heirs)
        return None if is_lifted else replace(at, message=f"{message} read-only.")
    if all(_lacks_slot(head, lineage(head, [kin]), at.name) for kin in (cls, *heirs)):
        return replace(at, details=("__slots__",), message=f"{message} not in `__slots__`.")
    return None


def is_familiar(case: Case, use: str) -> bool:
    """Whether the base has this use somewhere too, as with all that a framework adds."""
    base, pattern = case.scan.base, re.compile(use)
    if pattern.search(base.text(case.scan.change.old_path(case.path) or "")):
        return True
    return any(pattern.search(base.text(path)) for path in base.mentioning([f".{case.found.name}"]))


def is_built_in(name: str) -> bool:
    return any(hasattr(kind, name) for kind in (str, bytes, int, list, dict, set))


def is_filled(codebase: Codebase, family: list[Class]) -> bool:
    """Whether the classes set attributes by computed names."""
    return any(_FILLS.search(read_module(codebase, kin.path).code(kin.node)) for kin in family)


def _may_supply(family: list[Class], name: str) -> bool:
    suppliers = {name, "__getattr__", "__getattribute__", "__class__"}
    return any(suppliers & kin.members.keys() or name in (slots(kin.node) or ()) for kin in family)


def _missing_from(codebase: Codebase, at: Finding, cls: Class, family: list[Class]) -> Finding:
    return replace(
        at,
        message=f"`{cls.name}` has no attribute `{at.name}`.",
        owner=cls.symbol(codebase),
        subjects=tuple((kin.path, f"{kin.name}.{at.name}") for kin in family),
    )


@remembered
def _in_reach(codebase: Codebase, path: str, name: str) -> list[Class]:
    return named(codebase, reached(codebase, [path]), name) if name else []


def _is_remade_anew(case: Case, family: list[Class]) -> bool:
    """Whether the diff added code that may make what it took out of the class's text."""
    change = case.scan.change
    for kin in (kin for kin in family if kin.path in change.changed):
        source, added = read_module(case.head, kin.path).source, change.added_lines(kin.path)
        is_marked = any(mark.lineno in added for mark in kin.node.decorator_list)
        if is_marked or any(_REMAKES.search(source.line(number)) for number in added):
            return True
    return False


def _may_be_filled(case: Case, own: list[Class]) -> bool:
    """Whether the class is an empty holder, or the object is handed to a library to fill."""
    head, receiver = case.head, ast.unparse(case.operands[0])
    if not any(kin.members or kin.node.bases for kin in own):
        return True
    scope = case.around[0].node if case.around and receiver.startswith("self") else case.site.scope
    for call in _calls_given(scope).get(receiver, ()):
        meaning, is_setter = define(head, case.path, call), _FILLS.match(f"{dotted(call)}(")
        is_own = isinstance(meaning, Symbol) or dotted(call).startswith("self.")
        if is_setter or not (is_own or str(meaning).startswith("builtins.")):
            return True
    return False


def _is_set_by_name(head: Codebase, own: list[Class]) -> bool:
    """Whether the class, or code that names it, sets attributes as `setattr` does."""
    name = own[0].name
    homes = (read_module(head, p) for p in head.mentioning([name]) if "setattr(" in head.text(p))
    fills = ((m, s) for m in homes for s in m.matching(_FILLS) if type(s.node) is ast.Call)
    around = (m.code(site.scope if site.scopes() else site.statement) for m, site in fills)
    return is_filled(head, own) or any(name in code for code in around)


@remembered
def _calls_given(scope: ast.AST) -> dict[str, list[ast.Call]]:
    """The calls in a scope, by each of their arguments that is a dotted name."""
    found: dict[str, list[ast.Call]] = {}
    for call in (node for node in ast.walk(scope) if isinstance(node, ast.Call)):
        for argument in (*call.args, *(keyword.value for keyword in call.keywords)):
            found.setdefault(dotted(argument), []).append(call)
    return found


def _is_for_subclassing(codebase: Codebase, own: list[Class], receiver: str) -> bool:
    """Whether a class may count on a subclass or fellow base outside the project."""
    cls, root = own[0].node, own[-1].node
    header = " ".join(map(ast.unparse, (*cls.bases, *cls.keywords)))
    if _ABSTRACT.search(cls.name) or "ABC" in header or "Protocol" in header:
        return True
    if receiver not in ("self", "cls"):
        return receiver == "super" and not cls.bases
    is_bare = not (root.bases or root.decorator_list or members_named(own, "__init__"))
    return is_bare and not codebase.mentioning([f"{cls.name}("])


def _lacks_slot(codebase: Codebase, family: list[Class], name: str) -> bool:
    listed = [slots(kin.node) for kin in family]
    room = {slot for each in listed for slot in each or ()}
    return (
        None not in listed
        and outside_bases(codebase, family) <= _WITHOUT_DICT
        and bool(room)  # a mixin with no slots relies on those of its host
        and room.isdisjoint([name, "__dict__"])
        and not name.startswith("__")
    )


MISSING_ATTRIBUTE = Rule(
    "missing-attribute",
    raises=("AttributeError",),
    fix=fixer("attributes.missing_attribute"),
    rank=3,
)
READ_ONLY = Rule(
    "read-only-attribute",
    raises=("AttributeError", "FrozenInstanceError", "TypeError", "ValidationError"),
    fix=fixer("slots.mend_slots"),
    rank=4,
)
