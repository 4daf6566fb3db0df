"""missing-attribute and read-only-attribute, for the project's own modules and classes."""

import ast
import re
from dataclasses import replace

from vibebot.scan.callers import exact_class
from vibebot.scan.case import Case
from vibebot.scan.checker.diagnostic import class_name, members
from vibebot.scan.filters.dynamic_names import is_in_use, stores
from vibebot.scan.finding import Certainty, Finding, Subject
from vibebot.scan.fixes.typos import near_names
from vibebot.scan.index.classes import descendants, has_foreign_base, is_remade, outside_bases
from vibebot.scan.index.import_graph import reached
from vibebot.scan.index.module import read_module
from vibebot.scan.index.nodes import bindings, dotted, extent, last_name, slots
from vibebot.scan.index.resolver import define, lineage
from vibebot.scan.index.results import is_abstract
from vibebot.scan.index.symbols import Class, named
from vibebot.scan.question import about_class
from vibebot.scan.rule import Rule, fixer
from vibebot.scan.rules.imports import missing_member
from vibebot.scan.source.codebase import Codebase
from vibebot.scan.source.memo import remembered

_ABSTRACT = re.compile(r"Mix[iI]n|Base|Abstract|Protocol")
# Special and mangled names come from Python itself.
_IMPLICIT = re.compile(r"__\w+__|_[A-Z]\w*__\w+")
_FILLS = re.compile(r"setattr_*\(|__dict__|\b(vars|locals)\(")
_REMAKES = re.compile(rf"{_FILLS.pattern}|metaclass|__init_subclass__|__getattr|^\s*class .*\(")
_WITHOUT_DICT = {"builtins.object", "abc.ABC", "typing.Generic"}


def is_read(case: Case) -> bool:
    is_added_to = isinstance(case.site.parents[0], ast.AugAssign)
    return isinstance(case.node, ast.Attribute) and (type(case.node.ctx) is ast.Load or is_added_to)


def project_module(case: Case) -> str | None:
    return case.head.resolve(case.found.module, case.path) if case.found.module else None


def of_module(case: Case, _: Finding) -> Finding | None:
    at, file = case.at(MISSING_ATTRIBUTE, case.node), project_module(case)
    found = missing_member(case.head, at, file, at.name) if file and is_read(case) else None
    return found.rated("doubtful") if found and case.found.union else found


def project_classes(case: Case) -> list[Class]:
    """Those that lack the attribute; none if one of them is not the project's."""
    around = [Class(case.path, s) for s in case.site.scopes() if isinstance(s, ast.ClassDef)][:1]
    names = [class_name(text) for text in case.found.lacking if text != "None"]
    meant = [around if name == "self" else _in_reach(case.head, case.path, name) for name in names]
    return [cls for classes in meant for cls in classes] if all(meant) else []


def of_class(case: Case, _: Finding) -> Finding | None:
    head, classes, at = case.head, project_classes(case), case.at(MISSING_ATTRIBUTE, case.node)
    if not is_read(case):
        return None
    receiver, own = case.operands[0], lineage(head, classes)
    is_exact = exact_class(head, case.path, receiver) is not None
    heirs = [] if is_exact else descendants(head, classes)
    family = lineage(head, [*classes, *heirs])
    if dotted(receiver) == "super":
        family = [kin for kin in family if kin not in (*classes, *heirs)]
    # A mixin counts on its fellow bases.
    if any(has_foreign_base(head, kin) for kin in family if kin not in own):
        return None
    if (found := _missing_from(at, classes[0], family)) is None:
        # It still runs on those subclasses that have the name, which a rename may have missed.
        found = _missing_from(at, classes[0], own) if dotted(receiver) != "super" else None
        return found.rated("inferred") if found and case.scan.alteration(found.subjects) else None
    if dotted(receiver) != "super":
        found = replace(found, question=about_class(head, classes[0], at.name))
    setters = stores(head, at.name)
    others = set(case.found.union) - {*case.found.lacking, "Unknown"}
    if (alteration := case.scan.alteration(found.subjects)) and alteration.gone:
        if not all(case.scan.is_old(path, line) for path, line, _ in setters):
            return None
        if not (others or _is_remade_anew(case, own)):
            return found
        # Importing does not show what an instance is given by computed names.
        return None if is_filled(head, own) else _unproven(found, "likely")
    if setters or (not heirs and _is_for_subclassing(head, own, receiver)):
        return None
    # A subclass that a call makes may bring data of its own, but hardly a method.
    is_own = dotted(receiver) in ("self", "cls", "super")
    is_called = getattr(case.site.parents[0], "func", None) is case.node
    if case.found.union:
        return None if case.found.is_partly_unknown else found.rated("inferred")
    return _never_there(case, found, own, is_exact or (is_own and (is_called or not heirs)))


def lost_field(case: Case) -> tuple[Subject, ...]:
    """That of a class which a call makes, such as `namedtuple`, if the diff took it away."""
    names = {f"{class_name(text)}.{case.found.name}" for text in case.found.lacking}
    return tuple(key for key, found in case.scan.altered.items() if found.gone and key[1] in names)


def of_made_class(case: Case, _: Finding) -> Finding:
    at, subjects = case.at(MISSING_ATTRIBUTE, case.node), lost_field(case)
    message = f"`{subjects[0][1].partition('.')[0]}` has no attribute `{at.name}`."
    return replace(at, message=message, subjects=subjects)


def missing_from_class(codebase: Codebase, at: Finding, cls: Class) -> Finding | None:
    """For a name in a string, of which ty says nothing: any outside base might have it."""
    family = lineage(codebase, [cls])
    is_closed = not any(has_foreign_base(codebase, kin) for kin in family)
    found = _missing_from(at, cls, family) if is_closed else None
    is_open = family[-1].node.bases or is_remade(family) or is_filled(codebase, family)
    return found.rated("doubtful") if found and (is_open or stores(codebase, at.name)) else found


def is_assignment(case: Case) -> bool:
    """Whether ty objects to assigning this attribute at all, and not to the value's type."""
    is_store = isinstance(case.node, ast.Attribute) and isinstance(case.node.ctx, ast.Store)
    if case.found.code == "missing-attribute":
        return is_store and not is_read(case)
    return is_store and not case.found.says(" is not assignable to ")


def read_only(case: Case, _: Finding) -> Finding | None:
    assert isinstance(case.node, ast.Attribute)
    head, at, receiver = case.head, case.at(READ_ONLY, case.node), case.node.value
    classes = _classes_of(case, receiver) if last_name(receiver) != "cls" else []
    if len(classes) != 1:
        return None
    own = lineage(head, classes)
    heirs = [] if exact_class(head, case.path, receiver) else descendants(head, classes)
    if is_remade(own) or any("__setattr__" in kin.members for kin in (*own, *heirs)):
        return None
    at = replace(at, owner=f"{classes[0].path}::{classes[0].name}")
    at = replace(at, subjects=tuple((c.path, c.name + e) for e in (f".{at.name}", "") for c in own))
    if case.found.says("read-only"):
        getters = [node for kin in own for node in bindings(kin.node.body).get(at.name, ())]
        is_promise = any(map(is_abstract, getters)) or "typing.Protocol" in outside_bases(head, own)
        if is_promise or any(at.name in bindings(heir.node.body) for heir in heirs):
            return None
        reason = "it is read-only"
    elif all(_lacks_slot(head, lineage(head, [cls]), at.name) for cls in (*classes, *heirs)):
        at, reason = replace(at, details=("__slots__",)), "it is not in `__slots__`"
    else:
        return None
    return replace(at, message=f"`{classes[0].name}.{at.name}` cannot be assigned: {reason}.")


def _never_there(case: Case, found: Finding, own: list[Class], is_known: bool) -> Finding | None:
    """A name that the class did not have before the diff either."""
    head, name = case.head, found.name
    is_called = getattr(case.site.parents[0], "func", None) is case.node
    if not any(kin.members for kin in own) and not any(kin.node.bases for kin in own):
        return None  # a bag, for others to fill
    if not is_called and (is_filled(head, own) or _is_handed_out(case, own)):
        is_typo = dotted(case.operands[0]) == "self" and near_names(name, own[0].members)
        return found.rated("likely") if is_typo else None
    is_open = is_remade(own) or any(has_foreign_base(head, kin) for kin in own)
    if is_open and outside_bases(head, own) != {"pydantic.BaseModel"}:
        # A library's base class or a decorator may supply the name, and only running can tell.
        if "__" in name or is_familiar(case, rf"\.{name}\b"):
            return None
        return found.rated("inferred") if is_in_use(head, name) else _unproven(found, "doubtful")
    around = [Class(case.path, s) for s in case.site.scopes() if isinstance(s, ast.ClassDef)]
    if not is_known and dotted(case.operands[0]).startswith("self.") and is_remade(around):
        return None  # The maker of a class can swap its fields.
    # An annotation can be wrong, and a fake can stand in.
    is_others = any(hasattr(kind, name) for kind in (str, int, list, dict, set))
    is_sure = (
        is_known or case.is_evident(case.operands[0]) or not (is_others or is_in_use(head, name))
    )
    return found if is_sure else found.rated("inferred")


def is_familiar(case: Case, use: str) -> bool:
    """Whether the base has this use somewhere too, as with all that a framework adds."""
    base, pattern = case.scan.base, re.compile(use)
    if pattern.search(base.text(case.scan.change.old_path(case.path) or "")):
        return True
    return any(pattern.search(base.text(path)) for path in base.mentioning([f".{case.found.name}"]))


def _unproven(found: Finding, certainty: Certainty) -> Finding:
    """It becomes an error if running shows that it is right."""
    question = found.question and found.question._replace(proves="crash")
    return replace(found, certainty=certainty, question=question)


def _missing_from(at: Finding, cls: Class, family: list[Class]) -> Finding | None:
    suppliers = {at.name, "__getattr__", "__getattribute__"}
    if _IMPLICIT.fullmatch(at.name) or any(not suppliers.isdisjoint(k.members) for k in family):
        return None
    if any(at.name in (slots(kin.node) or ()) for kin in family):
        return None
    return replace(
        at,
        message=f"`{cls.name}` has no attribute `{at.name}`.",
        owner=f"{cls.path}::{cls.name}",
        subjects=tuple((kin.path, f"{kin.name}.{at.name}") for kin in family),
    )


@remembered
def _in_reach(codebase: Codebase, path: str, name: str) -> list[Class]:
    return named(codebase, reached(codebase, [path]), name) if name else []


def _classes_of(case: Case, value: ast.expr) -> list[Class]:
    if cls := exact_class(case.head, case.path, value):
        return [cls]
    if not isinstance(value, ast.Name | ast.Attribute):
        return []
    at = case.module.last_name_start(value)
    if own := case.module.site(value).own_class():
        return [Class(case.path, own)]
    types = members(case.scan.checker.type_text(case.head, case.path, at))
    return _in_reach(case.head, case.path, class_name(types[0])) if len(types) == 1 else []


def is_filled(codebase: Codebase, family: list[Class]) -> bool:
    """Whether the classes set attributes by computed names."""
    lines = ((read_module(codebase, kin.path).source.lines, extent(kin.node)) for kin in family)
    return any(_FILLS.search("\n".join(text[at.start - 1 : at.stop - 1])) for text, at in lines)


def _is_remade_anew(case: Case, family: list[Class]) -> bool:
    """Whether the diff added code that may make what it took out of the class's text."""
    change = case.scan.change
    for kin in (kin for kin in family if kin.path in change.changed):
        source, added = read_module(case.head, kin.path).source, change.added_lines(kin.path)
        if any(mark.lineno in added for mark in kin.node.decorator_list):
            return True
        if any(_REMAKES.search(source.line(number)) for number in added):
            return True
    return False


def _is_handed_out(case: Case, family: list[Class]) -> bool:
    """Whether other code gets the object and could fill it, as argparse does a namespace."""
    name, scopes = ast.unparse(case.operands[0]), case.site.scopes()
    around = scopes[-1] if name.startswith("self") and scopes else case.site.scope
    for call in _calls_given(around).get(name, ()):
        meaning = define(case.head, case.path, call)
        is_harmless = str(meaning).startswith("builtins.") and not _FILLS.match(f"{dotted(call)}(")
        if isinstance(meaning, str) and not (is_harmless or dotted(call).startswith("self.")):
            return True
    users = case.head.mentioning([family[0].name])
    homes = (path for path in users if "setattr(" in case.head.text(path))
    fills = (s for p in homes for s in read_module(case.head, p).matching(_FILLS) if s.scopes())
    return any(
        family[0].name in ast.unparse(site.scope) for site in fills if type(site.node) is ast.Call
    )


@remembered
def _calls_given(scope: ast.AST) -> dict[str, list[ast.Call]]:
    """By each argument that is a dotted name."""
    found: dict[str, list[ast.Call]] = {}
    for call in (node for node in ast.walk(scope) if isinstance(node, ast.Call)):
        for argument in (*call.args, *(keyword.value for keyword in call.keywords)):
            found.setdefault(dotted(argument), []).append(call)
    return found


def _is_for_subclassing(codebase: Codebase, own: list[Class], receiver: ast.expr) -> bool:
    """Such a class may count on a subclass, or a fellow base, that the project does not have."""
    cls = own[0]
    header = " ".join(map(ast.unparse, (*cls.node.bases, *cls.node.keywords)))
    if _ABSTRACT.search(cls.name) or "ABC" in header or "Protocol" in header:
        return True
    if dotted(receiver) == "super":
        return not cls.node.bases
    is_bare = not any(
        "__init__" in k.members or k.node.decorator_list or k.node.bases for k in own[-1:]
    )
    is_built = any(f"{cls.name}(" in codebase.text(p) for p in codebase.mentioning([cls.name]))
    return (
        dotted(receiver) in ("self", "cls")
        and is_bare
        and "__init__" not in cls.members
        and not is_built
    )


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
    raises=("AttributeError", "FrozenInstanceError", "TypeError"),
    fix=fixer("slots.mend_slots"),
    rank=4,
)
