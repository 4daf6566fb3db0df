"""What a diff took away from, or changed in, that which other code can rely on."""

import ast
import re
from collections.abc import Iterator
from enum import Flag, auto
from typing import NamedTuple

from vibebot.scan.finding import Cause, Subject
from vibebot.scan.index.exports import exports
from vibebot.scan.index.module import Module, read_module
from vibebot.scan.index.nodes import (
    Binding,
    Function,
    bindings,
    children,
    class_members,
    decorators,
    dotted,
    extent,
    is_frozen,
    last_name,
    slots,
)
from vibebot.scan.index.resolver import lineage
from vibebot.scan.index.results import is_abstract, result_kinds
from vibebot.scan.index.signatures import arity, is_widened
from vibebot.scan.index.symbols import Class
from vibebot.scan.source.change import Change
from vibebot.scan.source.codebase import Codebase
from vibebot.scan.source.memo import remembered

_CLASS_MAKERS = ("namedtuple", "NamedTuple", "TypedDict", "Enum", "IntEnum", "StrEnum", "Flag")


class Changed(Flag):
    """What happened to a symbol. `SHAPE` covers all that decides whether a use of it fits:
    parameters, decorators, bases, fields, and what an alias stands for.
    """

    GONE = auto()
    SHAPE = auto()
    ASYNC = auto()
    # Any edit to the text of a function.
    TEXT = auto()
    # It returns another kind of thing, such as None for a list, or a tuple of another length.
    RESULT = auto()
    # Its annotations.
    TYPES = auto()
    # It takes further optional parameters, so that every old call still fits.
    OPTIONS = auto()


class SymbolChange(NamedTuple):
    """What happened to one symbol. `old` and `new` are its first binding on each side."""

    cause: Cause
    changed: Changed
    old: Binding | None = None
    new: Binding | None = None

    @property
    def gone(self) -> bool:
        return Changed.GONE in self.changed


class _Entry(NamedTuple):
    """A symbol in one version. `lines` declare it, and `mark` is a part of its shape."""

    module: Module
    bindings: list[Binding]
    lines: range
    mark: str = ""


def interface_changes(change: Change) -> dict[Subject, SymbolChange]:
    """The symbol changes that can break a use whatever values it is given."""
    every = symbol_changes(change).items()
    return {key: found for key, found in every if found.changed & ~(Changed.TEXT | Changed.OPTIONS)}


@remembered
def symbol_changes(change: Change) -> dict[Subject, SymbolChange]:
    """What the diff did, by file and name: `f`, `Class.member`, or "" for a module."""
    found: dict[Subject, SymbolChange] = {}
    edited = {path: old for path, old in change.changed.items() if old and path.endswith(".py")}
    change.base.load(edited.values())
    for path, old in edited.items():
        found |= {(path, name): each for name, each in _differences(change, path, old)}
    for old in (*change.deleted, *change.renamed):
        if old.endswith(".py") and old not in change.head.snapshot.files:
            new = change.renamed.get(old)
            fate = f"was renamed to {new}" if new else "was deleted"
            cause = Cause(new or old, 1, f"{old} {fate}", removed=not new)
            found[old, ""] = SymbolChange(cause, Changed.GONE)
            # A package may take a plain module's place, or the reverse.
            stem, is_package, _ = old.partition("/__init__.py")
            heir = f"{stem}.py" if is_package else f"{old[:-3]}/__init__.py"
            for name, each in _differences(change, heir, old):
                found[heir, name] = each._replace(cause=cause)
    return found


def _differences(change: Change, path: str, old: str) -> Iterator[tuple[str, SymbolChange]]:
    now = read_module(change.head, path)
    was = read_module(change.base, old) if now.parses else now
    if was is now or not was.parses:
        return
    hunks = change.line_map(path)
    names = _touched(was, hunks.removed) | _touched(now, hunks.added)
    names |= was.names.keys() if change.changed.get(path) != old else set()
    before, after = _entries(change.base, old, names), _entries(change.head, path, names)
    for name in before.keys() & after.keys():
        match before[name].bindings[0], after[name].bindings[0]:
            case ast.ClassDef() as first, ast.ClassDef() as second:
                is_alike = class_members(first).keys() == class_members(second).keys()
                if not is_alike or _shape(before[name]) != _shape(after[name]):
                    before = _inherited(change.base, Class(old, first)) | before
                    after = _inherited(change.head, Class(path, second)) | after
    for name, entry in before.items():
        if name not in after and name in now.names:
            continue  # It came through a star import or `__getattr__`, and is defined as well.
        node, new = entry.bindings[0], after[name].bindings[0] if name in after else None
        if changed := _compare(entry, after[name]) if new else Changed.GONE:
            fate = "was changed" if new else "was removed or renamed"
            lines = extent(node) if changed in Changed.TEXT | Changed.RESULT else entry.lines
            cause = _cause(change, path, lines, f"`{name}` {fate}")
            yield name, SymbolChange(cause, changed, node, new)
    if now.exported is not None and "__all__" in names:
        lines = before["__all__"].lines if "__all__" in before else range(1, 2)
        for name in (exports(change.base, old) - exports(change.head, path)) & now.names.keys():
            cause = _cause(change, path, lines, f"`{name}` was left out of `__all__`")
            yield name, SymbolChange(cause, Changed.SHAPE)


def _touched(module: Module, lines: set[int]) -> set[str]:
    """The names that the top-level statements with any of these lines bind."""
    return set(bindings(node for node in module.tree.body if not lines.isdisjoint(extent(node))))


def _compare(old: _Entry, new: _Entry) -> Changed:
    was, now = old.bindings[0], new.bindings[0]
    changed = Changed.SHAPE if _shape(old) != _shape(new) else Changed(0)
    if changed and _takes_more(was, now):
        changed = Changed.OPTIONS
    if isinstance(was, ast.ClassDef) and isinstance(now, ast.ClassDef):
        # No use spells `__len__` or `__enter__`, so their loss is a change to the class itself.
        lost = class_members(was).keys() - class_members(now).keys()
        changed |= Changed.SHAPE if any(name.endswith("__") for name in lost) else changed
    if _annotations(old) != _annotations(new):
        changed |= Changed.TYPES
    is_edited = old.module.code(was) != new.module.code(now)
    if is_edited and isinstance(was, Function) and isinstance(now, Function):
        changed |= Changed.TEXT
        if type(was) is not type(now):
            changed |= Changed.ASYNC
        if result_kinds(was) != result_kinds(now):
            changed |= Changed.RESULT
    return changed


def _takes_more(old: Binding | None, new: Binding | None) -> bool:
    if isinstance(old, ast.ClassDef) and isinstance(new, ast.ClassDef):
        was, now = (class_members(node).get("__init__", [None])[0] for node in (old, new))
        return _class_shape(old) == _class_shape(new) and _takes_more(was, now)
    if not (isinstance(old, Function) and isinstance(new, Function)) or arity(old) == arity(new):
        return False
    return decorators(old) == decorators(new) and is_widened(old, new)


def _entries(codebase: Codebase, path: str, names: set[str]) -> dict[str, _Entry]:
    """These top-level names, the members of those that are classes, and the names they serve."""
    module, entries, served = read_module(codebase, path), {}, dict[str, _Entry]()
    classes = []
    for name in sorted(names & module.names.keys()):
        found = module.names[name]
        classes += [node for node in found if isinstance(node, ast.ClassDef)]
        is_variable = isinstance(found[0], ast.Name)
        value = getattr(module.parent(found[0]), "value", None) if is_variable else None
        entry = entries[name] = _entry(module, found, dotted(value) if value else "")
        if isinstance(value, ast.Call) and last_name(value) in _CLASS_MAKERS:
            words = re.findall(r"\w+", ast.unparse(ast.Tuple(value.args[1:])))
            entries[name] = entry._replace(mark=ast.unparse(value))
            entries |= {f"{name}.{word}": entry for word in words}
        elif name == "__getattr__":  # The names that it serves are strings in its file.
            served |= dict.fromkeys(re.findall(r"""["'](\w+)["']""", module.text), entry)
        elif name == "*":
            for star, origin in zip(found, module.stars, strict=True):
                source = codebase.resolve(origin, path)
                brought = exports(codebase, source) if source else ()
                served |= dict.fromkeys(brought, _entry(module, [star]))
    for node in classes:
        classes += [inner for inner in node.body if isinstance(inner, ast.ClassDef)]
        entries.setdefault(node.name, _entry(module, [node]))
        for name, found in class_members(node).items():
            is_field = is_frozen(node) and not isinstance(found[0], Function)
            entries[f"{node.name}.{name}"] = _entry(module, found, "frozen" * is_field)
    entries.pop("*", None)
    return served | entries


def _inherited(codebase: Codebase, cls: Class) -> dict[str, _Entry]:
    return {
        f"{cls.name}.{name}": _Entry(read_module(codebase, kin.path), found, extent(cls.node))
        for kin in reversed(lineage(codebase, [cls])[1:])
        for name, found in kin.members.items()
    }


def _entry(module: Module, found: list[Binding], mark: str = "") -> _Entry:
    first, lines = found[0], extent(found[0])
    if isinstance(first, Function):
        lines = range(lines.start, max(first.body[0].lineno, first.lineno + 1))
    return _Entry(module, found, lines, mark)


def _annotations(entry: _Entry) -> str:
    module, node = entry.module, entry.bindings[0]
    if isinstance(node, ast.Name):
        declared = re.match(rf"\s*{node.id} *:([^=#]*)", module.source.line(node.lineno))
        return declared[1].strip() if declared else ""
    holders = children(node.args) if isinstance(node, Function) else [node]
    hints = (getattr(node, "returns", None), *(getattr(n, "annotation", None) for n in holders))
    return " ".join(module.text[slice(*module.span(hint))] for hint in hints if hint)


def _shape(entry: _Entry) -> list[object]:
    shapes: list[object] = [entry.mark]
    for node in entry.bindings:
        if isinstance(node, ast.alias):
            imported = entry.module.imported(node)
            shapes.append(imported[:2] if imported.module or imported.alias else imported.bound)
        elif isinstance(node, Function):
            shapes.append((arity(node), *decorators(node)))
        elif isinstance(node, ast.ClassDef):
            makers = (n for n in node.body if getattr(n, "name", "") in ("__init__", "__new__"))
            shapes.append((_class_shape(node), *((arity(n), *decorators(n)) for n in makers)))
    return list(dict.fromkeys(shapes))


def _class_shape(node: ast.ClassDef) -> str:
    header = map(ast.unparse, (*node.decorator_list, *node.bases, *node.keywords))
    fields = [
        (dotted(n.target), not n.value, [k.arg for k in getattr(n.value, "keywords", ())])
        for n in node.body
        if isinstance(n, ast.AnnAssign)
    ]
    abstract = sorted(n.name for n in node.body if isinstance(n, Function) and is_abstract(n))
    return str(([*header], fields, abstract, slots(node)))


def _cause(change: Change, path: str, lines: range, message: str) -> Cause:
    """The first place where the diff touches these lines of the old file."""
    hunks = change.hunks(path)
    touching = change.line_map(path).touching(lines, "old")
    inside = (h for h in touching if h.old.start <= lines[-1] and h.old.stop > lines[0])
    hunk = next(inside, None) or next(iter(touching), None)
    if hunk is None:
        return Cause(path, hunks[0].new.start if hunks else 1, message)
    offset = max(lines[0] - hunk.old.start, 0)
    if hunk.new:
        return Cause(path, hunk.new[min(offset, len(hunk.new) - 1)], message)
    return Cause(path, hunk.old.start + offset, message, removed=True)
