"""read-only-attribute: an assignment to a bare property, a frozen object or a missing slot."""

import ast
from dataclasses import replace

from vibebot.scan.checker.diagnostic import Diagnostic, Kind
from vibebot.scan.checker.sites import site_of
from vibebot.scan.filters import expected
from vibebot.scan.fixes.slots import mend_slots
from vibebot.scan.index.callees import Instance, instance_of
from vibebot.scan.index.classes import has_foreign_base, remakers
from vibebot.scan.index.import_graph import reached
from vibebot.scan.index.module import Module
from vibebot.scan.index.nodes import bindings, decorators, is_frozen, last_name, slots
from vibebot.scan.index.resolver import bases, lineage
from vibebot.scan.index.results import is_abstract
from vibebot.scan.index.symbols import Class, named
from vibebot.scan.rule import Rule
from vibebot.scan.source.codebase import Codebase
from vibebot.scan.suspect import Suspect

_WITHOUT_DICT = ("builtins.object", "abc.ABC", "typing.Generic")
_ERRORS = ("AttributeError", "FrozenInstanceError", "TypeError")


def read_only(codebase: Codebase, module: Module, found: Diagnostic) -> Suspect | None:
    site = site_of(module, found) if found.owner else None
    if site is None or not isinstance(node := site.node, ast.Attribute):
        return None
    if not isinstance(node.ctx, ast.Store) or last_name(node.value) == "cls":
        return None
    owner = instance_of(codebase, found.path, node.value) or _named_by_ty(codebase, found)
    if owner is None or not expected.is_meant_to_work(module, site, _ERRORS):
        return None
    cls, name = owner.cls, node.attr
    reason = _why_not(codebase, cls, name)
    is_read_too = isinstance(site.parents[0], ast.AugAssign) and found.kind is Kind.NO_ATTRIBUTE
    if not reason or is_read_too:
        return None
    if not all(_why_not(codebase, heir, name) for heir in owner.classes(codebase)[1:]):
        return None
    message = f"`{cls.name}.{name}` cannot be assigned: {reason}."
    finding = READ_ONLY.at(found.path, *module.last_name_start(node), message, name)
    family = lineage(codebase, [cls])
    subjects = tuple((kin.path, kin.name + end) for end in (f".{name}", "") for kin in family)
    return Suspect(replace(finding, owner=f"{cls.path}::{cls.name}"), subjects)


def _named_by_ty(codebase: Codebase, found: Diagnostic) -> Instance | None:
    classes = named(codebase, reached(codebase, [found.path]), found.owner)
    return Instance(classes[0]) if len(classes) == 1 else None


def _why_not(codebase: Codebase, cls: Class, name: str) -> str:
    """Why an instance of exactly this class refuses the assignment; "" if it may accept it."""
    family = lineage(codebase, [cls])
    if any(any(remakers(kin)) or "__setattr__" in kin.members for kin in family):
        return ""
    if is_frozen(cls.node) or any(is_frozen(kin.node) and name in kin.members for kin in family):
        return "its objects are frozen"
    for kin in family:
        if found := bindings(kin.node.body).get(name):
            marks = [mark for node in found for mark in decorators(node)]
            if "property" in marks and "setter" not in marks and len(found) == len(marks):
                is_promise = is_abstract(found[0]) or "Protocol" in map(last_name, kin.node.bases)
                return "" if is_promise else "it is a property with no setter"
            if marks or not all(isinstance(node, ast.Name) for node in found):
                return ""
            break
        if has_foreign_base(codebase, kin):
            return ""
    return "it is not in `__slots__`" if _lacks_slot(codebase, family, name) else ""


def _lacks_slot(codebase: Codebase, family: list[Class], name: str) -> bool:
    outside = (base for kin in family for base in bases(codebase, kin) if isinstance(base, str))
    listed = [slots(kin.node) for kin in family]
    room = {slot for each in listed for slot in each or ()}
    return (
        None not in listed
        and all(base in _WITHOUT_DICT for base in outside)
        and bool(room)  # a mixin with no slots relies on those of its host
        and room.isdisjoint([name, "__dict__"])
        and not name.startswith("__")
    )


READ_ONLY = Rule(
    "read-only-attribute",
    from_checker=dict.fromkeys((Kind.BAD_ASSIGNMENT, Kind.NO_SLOT, Kind.NO_ATTRIBUTE), read_only),
    inferred=True,
    fix=mend_slots,
    rank=4,
)
