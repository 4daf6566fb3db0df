"""abstract-class: a class is instantiated, or meant to be, with an abstract method left open."""

import ast
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from vibebot.scan.callers import exact_class
from vibebot.scan.case import Case
from vibebot.scan.finding import Finding, Severity
from vibebot.scan.index.classes import descendants, is_remade, outside_bases
from vibebot.scan.index.module import read_module
from vibebot.scan.index.nodes import Function, bindings, last_name
from vibebot.scan.index.resolver import lineage
from vibebot.scan.index.results import is_abstract
from vibebot.scan.index.symbol_changes import Changed, symbol_changes
from vibebot.scan.index.symbols import Class, named
from vibebot.scan.question import about_class
from vibebot.scan.rule import Rule, fixer
from vibebot.scan.settings import ScanSettings
from vibebot.scan.source.change import Change
from vibebot.scan.source.codebase import Codebase

_ENFORCES = {"abc.ABC", "typing.Protocol", "typing_extensions.Protocol"}
_NEUTRAL = {"builtins.object", "typing.Generic"}
_COLLECTION = re.compile(
    r"(collections\.abc|typing)\.(Mutable)?(Mapping|Sequence|Set|Iter\w+|Sized)"
)
_FOR_SUBCLASSING = re.compile(r"Mix[iI]n|Base|Abstract|Interface")


def instantiated(case: Case, _: Finding) -> Finding | None:
    """The finding, if Python objects too: it needs ABCMeta, and takes a protocol's stubs."""
    call = case.node if isinstance(case.node, ast.Call) else None
    cls = call and exact_class(case.scan, case.path, call)
    if not cls or "__abstractmethods__" in case.module.text:
        return None
    family, said = lineage(case.head, [cls]), [w for w in case.found.quoted if w != cls.name]
    others = outside_bases(case.head, family) - _ENFORCES - _NEUTRAL
    missing = said if others else _unimplemented(case.head, cls)
    if not (missing or others):
        return None
    members = [(kin.path, f"{kin.name}.{name}") for kin in family for name in missing]
    subjects = (*members, *((kin.path, kin.name) for kin in family))
    question = about_class(case.head, cls)._replace(on="concrete", proves="crash")
    found = _described(case.at(ABSTRACT_CLASS, call), cls, missing)
    is_sure = all(map(_COLLECTION.fullmatch, others))
    return replace(found, subjects=subjects, question=question).rated(
        "certain" if is_sure else "doubtful"
    )


def left_abstract(change: Change, __: Sequence[str], ___: ScanSettings) -> Iterator[Finding]:
    """Report classes that became abstract and that no call names, such as plugins."""
    head = change.head
    for (path, name), found in symbol_changes(change).items():
        owner, _, member = name.rpartition(".")
        is_reshaped = isinstance(found.new, ast.ClassDef) and Changed.SHAPE in found.changed
        is_changed = is_reshaped or (found.gone and owner)
        changed = named(head, [path], owner or member) if is_changed else []
        abstract = [cls for cls in changed if _unimplemented(head, cls)]
        for cls in (*abstract, *descendants(head, *abstract)):
            if (missing := _unimplemented(head, cls)) and _was_complete_leaf(change, cls):
                place = read_module(head, cls.path).name_start(cls.name, cls.node)
                at = _described(ABSTRACT_CLASS.at(cls.path, *place, "", cls.name), cls, missing)
                severity: Severity = "error" if _is_registered(head, cls) else "warning"
                yield replace(at, cause=found.cause, severity=severity)


def _is_registered(codebase: Codebase, cls: Class) -> bool:
    """Whether a table of the project holds the class. Otherwise it may be only for subclassing."""
    modules = (read_module(codebase, path) for path in codebase.mentioning([cls.name]))
    for site in (site for module in modules for site in module.matching(re.compile(cls.name))):
        match site.node:
            case ast.Assign(value=ast.Dict(values=items) | ast.List(items)):
                if cls.name in map(last_name, items):
                    return True
    return False


def _was_complete_leaf(change: Change, cls: Class) -> bool:
    """Whether a class was concrete, has no subclass, and is never called by name."""
    head, old = change.head, named(change.base, [change.old_path(cls.path) or ""], cls.name)
    call = re.compile(rf"(?<!class )\b{cls.name}\(")
    return (
        len(old) == 1
        and not _unimplemented(change.base, old[0])
        and not _FOR_SUBCLASSING.search(cls.name)
        and not any(map(is_abstract, cls.node.body))
        and "ABC" not in " ".join(map(ast.unparse, (*cls.node.bases, *cls.node.keywords)))
        and not descendants(head, cls)
        and not any(call.search(head.text(path)) for path in head.mentioning([cls.name]))
    )


def _unimplemented(codebase: Codebase, cls: Class) -> list[str]:
    """A class's open abstract methods. Python ignores those of a class with no ABCMeta."""
    family = lineage(codebase, [cls])
    if outside_bases(codebase, family) - _ENFORCES - _NEUTRAL or is_remade(family):
        return []
    if any(kin.members.keys() & {"__new__", "__init_subclass__"} for kin in family):
        return []
    is_open: dict[str, bool] = {}
    for kin in reversed(family):
        own, body = lineage(codebase, [kin]), kin.node.body
        has_meta = any(last_name(k.value) == "ABCMeta" for each in own for k in each.node.keywords)
        is_enforced = has_meta or bool(outside_bases(codebase, own) & _ENFORCES)
        declared = {n.target for n in body if isinstance(n, ast.AnnAssign) and not n.value}
        for name, (*_, last) in bindings(body).items():
            if last not in declared:
                is_open[name] = is_enforced and isinstance(last, Function) and is_abstract(last)
    return sorted(name for name in is_open if is_open[name])


def _described(at: Finding, cls: Class, missing: list[str]) -> Finding:
    names = ", ".join(f"`{name}`" for name in missing) or "all its abstract methods"
    message = f"`{cls.name}` cannot be instantiated, because it does not implement {names}."
    return replace(at, message=message, owner=(cls.path, cls.name), details=tuple(missing))


ABSTRACT_CLASS = Rule(
    "abstract-class",
    in_change=left_abstract,
    raises=("TypeError",),
    fix=fixer("removed_names.follow_abstract"),
    rank=5,
)
