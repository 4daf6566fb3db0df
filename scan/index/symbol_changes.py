"""What a diff took away from, or changed in, that which other code can rely on."""

import ast
import re
from collections.abc import Iterator
from typing import NamedTuple

from vibebot.scan.finding import Cause
from vibebot.scan.index.classes import Class, lineage
from vibebot.scan.index.lookup import exports
from vibebot.scan.index.outline import Alias, Binding, Function, Outline, dotted, outline
from vibebot.scan.source.change import Change
from vibebot.scan.source.codebase import Codebase
from vibebot.scan.suspect import Subject

_GONE = "was removed or renamed"


class Alteration(NamedTuple):
    """`gone` says that the name no longer exists, where otherwise it only has another shape."""

    cause: Cause
    gone: bool


class _Entry(NamedTuple):
    """`shape` holds all that a user of the name depends on, and `lines` declare it."""

    shape: str
    lines: range


def alterations(change: Change) -> dict[Subject, Alteration]:
    """By file and name: `f`, `Class`, `Class.member`, or "" for a module that left its path."""
    found = {}
    edited = {path: old for path, old in change.changed.items() if old and path.endswith(".py")}
    change.base.load(edited.values())
    for path, old in edited.items():
        for name, entry, fate in _differences(change, path, old):
            cause = _cause(change, path, entry.lines, f"`{name}` {fate}")
            found[path, name] = Alteration(cause, gone=fate == _GONE)
    for old in (*change.deleted, *change.renamed):
        if old.endswith(".py") and old not in change.head.snapshot.files:
            new = change.renamed.get(old)
            fate = f"was renamed to {new}" if new else "was deleted"
            cause = Cause(new or old, 1, f"{old} {fate}", removed=not new)
            found[old, ""] = Alteration(cause, gone=True)
            heir = _same_module(old)
            for name, _, fate in _differences(change, heir, old):
                found[heir, name] = Alteration(cause, gone=fate == _GONE)
    return found


def _same_module(path: str) -> str:
    """The package for a plain module, and the reverse: either answers to the same import."""
    if path.endswith("/__init__.py"):
        return path.removesuffix("/__init__.py") + ".py"
    return path.removesuffix(".py") + "/__init__.py"


def _differences(change: Change, path: str, old: str) -> Iterator[tuple[str, _Entry, str]]:
    now = outline(change.head, path)
    was = now and outline(change.base, old)
    if was is None or now is None or was is now:
        return
    before, after = _entries(was), _entries(now)
    if was.stars != now.stars:
        _add_starred(change.base, old, was, before)
        _add_starred(change.head, path, now, after)
    for name, (old_class, new_class) in _common_classes(was, now).items():
        if {n: e.shape for n, e in before.items() if n.partition(".")[0] == name} != {
            n: e.shape for n, e in after.items() if n.partition(".")[0] == name
        }:
            _add_inherited(change.base, Class(old, old_class), before)
            _add_inherited(change.head, Class(path, new_class), after)
    for name, entry in before.items():
        if name not in after:
            yield name, entry, _GONE
        elif after[name].shape != entry.shape:
            yield name, entry, "was changed"
    if now.exported is not None:
        lines = before["__all__"].lines if "__all__" in before else range(1, 2)
        for name in (exports(change.base, old) - exports(change.head, path)) & after.keys():
            yield name, _Entry("", lines), "was left out of `__all__`"


def _entries(module: Outline) -> dict[str, _Entry]:
    values = {
        target: node.value
        for node in module.tree.body
        if isinstance(node, ast.Assign)
        for target in node.targets
    }
    entries = {}
    for name, found in module.names.items():
        entry = _entry(found)
        value = values.get(found[0]) if isinstance(found[0], ast.Name) else None
        entries[name] = entry._replace(shape=dotted(value)) if value else entry
    entries.pop("*", None)
    if served := entries.get("__getattr__"):  # the names that it serves are strings in its file
        entries = (
            dict.fromkeys(re.findall(r"""["'](\w+)["']""", module.source.text), served) | entries
        )
    for node in _classes(module).values():
        members = Class("", node).members
        entries.setdefault(node.name, _entry([node]))
        entries |= {f"{node.name}.{name}": _entry(found) for name, found in members.items()}
    return entries


def _entry(found: list[Binding]) -> _Entry:
    first = found[0]
    start = min(node.lineno for node in (first, *getattr(first, "decorator_list", ())))
    last = getattr(first, "end_lineno", start)
    if isinstance(first, Function):
        last = max(first.body[0].lineno - 1, first.lineno)
    shapes = dict.fromkeys(map(_shape, found))
    return _Entry(" ".join(shapes).strip(), range(start, last + 1))


def _shape(node: Binding) -> str:
    if isinstance(node, Alias):
        return f"{node.module} {node.name}"
    if isinstance(node, Function):
        args = node.args
        groups = (args.posonlyargs, args.args, [args.vararg], args.kwonlyargs, [args.kwarg])
        names = [[arg.arg for arg in group if arg] for group in groups]
        optional = len(args.defaults), [*map(bool, args.kw_defaults)]
        returns = node.returns and ast.unparse(node.returns)
        return str((names, optional, returns, [*map(dotted, node.decorator_list)]))
    if isinstance(node, ast.ClassDef):
        header = map(ast.unparse, (*node.decorator_list, *node.bases, *node.keywords))
        fields = [_field(inner) for inner in node.body if isinstance(inner, ast.AnnAssign)]
        makers = [n for n in node.body if getattr(n, "name", "") in ("__init__", "__new__")]
        return str(([*header], fields, [*map(_shape, makers)]))
    return ""


def _field(node: ast.AnnAssign) -> tuple[object, ...]:
    options = [keyword.arg for keyword in getattr(node.value, "keywords", ())]
    return dotted(node.target), type(node.value) is ast.Call and options, node.value is None


def _classes(module: Outline) -> dict[str, ast.ClassDef]:
    """Those that another file can reach: at the top, or nested in one that is."""
    found = [n for nodes in module.names.values() for n in nodes if isinstance(n, ast.ClassDef)]
    for node in found:
        found += [inner for inner in node.body if isinstance(inner, ast.ClassDef)]
    return {node.name: node for node in found}


def _common_classes(was: Outline, now: Outline) -> dict[str, tuple[ast.ClassDef, ast.ClassDef]]:
    old, new = _classes(was), _classes(now)
    return {name: (old[name], new[name]) for name in old if name in new}


def _add_inherited(codebase: Codebase, cls: Class, entries: dict[str, _Entry]) -> None:
    header = range(cls.node.lineno, (cls.node.end_lineno or 0) + 1)
    for ancestor in lineage(codebase, [cls])[1:]:
        for name, found in ancestor.members.items():
            entries.setdefault(f"{cls.name}.{name}", _Entry(_entry(found).shape, header))


def _add_starred(
    codebase: Codebase, path: str, module: Outline, entries: dict[str, _Entry]
) -> None:
    for star in module.names.get("*", ()):
        source = codebase.resolve(star.module, path) if isinstance(star, Alias) else None
        for name in exports(codebase, source) if source else ():
            entries.setdefault(name, _Entry("*", range(star.lineno, star.lineno + 1)))


def _cause(change: Change, path: str, lines: range, message: str) -> Cause:
    """The first place where the diff touches these lines of the old file."""
    hunks = change.hunks(path)
    touching = (h for h in hunks if h.old.start <= lines[-1] + 1 and h.old.stop >= lines[0])
    inside = (h for h in hunks if h.old.start <= lines[-1] and h.old.stop > lines[0])
    hunk = next(inside, None) or next(touching, None)
    if hunk is None:
        return Cause(path, hunks[0].new.start if hunks else 1, message)
    offset = max(lines[0] - hunk.old.start, 0)
    if hunk.new:
        return Cause(path, hunk.new[min(offset, len(hunk.new) - 1)], message)
    return Cause(path, hunk.old.start + offset, message, removed=True)
