"""abstract-class: a class is instantiated, or meant to be, with an abstract method left open."""

import ast
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from vibebot.scan.checker.diagnostic import Diagnostic, Kind
from vibebot.scan.checker.sites import site_of
from vibebot.scan.filters import expected
from vibebot.scan.finding import Finding
from vibebot.scan.fixes.removed_names import follow_abstract
from vibebot.scan.index.classes import descendants, remakers
from vibebot.scan.index.module import Module, read_module
from vibebot.scan.index.nodes import Function, bindings, last_name
from vibebot.scan.index.resolver import bases, define, lineage
from vibebot.scan.index.results import is_abstract
from vibebot.scan.index.symbol_changes import Changed, SymbolChange, symbol_changes
from vibebot.scan.index.symbols import Class, as_class, named
from vibebot.scan.rule import Rule
from vibebot.scan.settings import ScanSettings
from vibebot.scan.source.change import Change
from vibebot.scan.source.codebase import Codebase
from vibebot.scan.suspect import Suspect

_ENFORCES = re.compile(r"abc\.ABC|typing(_extensions)?\.Protocol")
_NEUTRAL = re.compile(r"builtins\.object|typing\.Generic")
_COLLECTION = re.compile(
    r"(collections\.abc|typing)\.(Mutable)?(Mapping|Sequence|Set|Iter\w+|Sized)"
)
_FOR_SUBCLASSING = re.compile(r"Mix[iI]n|Base|Abstract|Interface")


def instantiated(codebase: Codebase, module: Module, found: Diagnostic) -> Suspect | None:
    """ty also objects where Python does not: with no ABCMeta, or to a protocol's empty method."""
    site = site_of(module, found)
    if site is None or not isinstance(call := site.node, ast.Call):
        return None
    cls = as_class(codebase, define(codebase, found.path, call.func))
    if cls is None or not expected.is_meant_to_work(module, site, ("TypeError",)):
        return None
    missing = _unimplemented(codebase, cls, found.names)
    if not missing or "__abstractmethods__" in module.text:
        return None
    place = module.last_name_start(call.func)
    finding = ABSTRACT_CLASS.at(found.path, *place, _message(cls, missing), last_name(call))
    family = lineage(codebase, [cls])
    members = [(kin.path, f"{kin.name}.{name}") for kin in family for name in missing]
    finding = replace(finding, owner=f"{cls.path}::{cls.name}")
    return Suspect(finding, (*members, *((kin.path, kin.name) for kin in family)))


def left_abstract(change: Change, _: Sequence[str], __: ScanSettings) -> Iterator[Finding]:
    """A class that no longer can be instantiated, for which no call shows: a plugin, say."""
    head = change.head
    for (path, name), found in symbol_changes(change).items():
        for cls in _reopened(head, path, name, found):
            if (missing := _unimplemented(head, cls)) and _was_complete_leaf(change, cls):
                place = read_module(head, cls.path).name_start(cls.name, cls.node)
                at = ABSTRACT_CLASS.at(cls.path, *place, _message(cls, missing), cls.name)
                at = replace(at, cause=found.cause, owner=f"{cls.path}::{cls.name}")
                yield at if _is_registered(head, cls) else replace(at, severity="warning")


def _is_registered(codebase: Codebase, cls: Class) -> bool:
    """Whether a table of the project holds the class. Otherwise it may be only for subclassing."""
    word = re.compile(rf"\b{cls.name}\b")
    for path in codebase.mentioning([cls.name]):
        for site in read_module(codebase, path).matching(word):
            match site.node:
                case ast.Assign(value=ast.Dict(values=items) | ast.List(items)):
                    held = (item for item in items if isinstance(item, ast.Name | ast.Attribute))
                    if any(as_class(codebase, define(codebase, path, n)) == cls for n in held):
                        return True
    return False


def _reopened(codebase: Codebase, path: str, name: str, found: SymbolChange) -> list[Class]:
    """A class that lost a member or has another header, with its heirs, if it is abstract now."""
    owner, _, member = name.rpartition(".")
    is_reshaped = isinstance(found.new, ast.ClassDef) and Changed.SHAPE in found.changed
    changed = (
        named(codebase, [path], owner or member) if is_reshaped or (found.gone and owner) else []
    )
    abstract = [cls for cls in changed if _unimplemented(codebase, cls)]
    return [*abstract, *descendants(codebase, abstract)]


def _was_complete_leaf(change: Change, cls: Class) -> bool:
    """And one that ty cannot report, since nothing calls it by name."""
    head, old = change.head, named(change.base, [change.old_path(cls.path) or ""], cls.name)
    call = re.compile(rf"(?<!class )\b{cls.name}\(")
    return (
        len(old) == 1
        and not _unimplemented(change.base, old[0])
        and not _FOR_SUBCLASSING.search(cls.name)
        and not any(map(is_abstract, cls.node.body))
        and "ABC" not in " ".join(map(ast.unparse, (*cls.node.bases, *cls.node.keywords)))
        and not descendants(head, [cls])
        and not any(call.search(head.text(path)) for path in head.mentioning([cls.name]))
    )


def _unimplemented(codebase: Codebase, cls: Class, inherited: Sequence[str] = ()) -> list[str]:
    """`inherited` are the names that ty holds open, which count if the base is a collection."""
    family = lineage(codebase, [cls])
    outside = [
        base for kin in family for base in bases(codebase, kin) if not as_class(codebase, base)
    ]
    names = [base if isinstance(base, str) else "" for base in outside]
    has_meta = any(last_name(k.value) == "ABCMeta" for kin in family for k in kin.node.keywords)
    is_collection = any(map(_COLLECTION.fullmatch, names))
    if (
        not (has_meta or is_collection or any(map(_ENFORCES.fullmatch, names)))
        or not all(
            any(known.fullmatch(n) for known in (_ENFORCES, _NEUTRAL, _COLLECTION)) for n in names
        )
        or any(
            any(remakers(kin)) or kin.members.keys() & {"__new__", "__init_subclass__"}
            for kin in family
        )
    ):
        return []
    nearest: dict[str, ast.AST] = {}
    for kin in reversed(family):
        body = kin.node.body
        declared = {n.target for n in body if isinstance(n, ast.AnnAssign) and not n.value}
        nearest |= {
            n: found[-1] for n, found in bindings(body).items() if found[-1] not in declared
        }
    own = [
        name for name, node in nearest.items() if isinstance(node, Function) and is_abstract(node)
    ]
    special = [n for n in inherited if is_collection and n.startswith("__") and n not in nearest]
    return sorted({*own, *special})


def _message(cls: Class, missing: list[str]) -> str:
    names = ", ".join(f"`{name}`" for name in missing)
    return f"`{cls.name}` cannot be instantiated, because it does not implement {names}."


ABSTRACT_CLASS = Rule(
    "abstract-class",
    from_checker={Kind.ABSTRACT_INSTANCE: instantiated},
    in_change=left_abstract,
    fix=follow_abstract,
    rank=5,
)
