"""What a diff took away from, or changed in, that which other code can rely on."""

import ast
import re
from collections.abc import Iterator, Sequence
from enum import Flag, auto
from typing import NamedTuple

from vibebot.scan.finding import Cause, Subject
from vibebot.scan.index.exports import exports
from vibebot.scan.index.module import Module, read_module
from vibebot.scan.index.nodes import (
    Binding,
    Function,
    children,
    class_members,
    dotted,
    extent,
    is_frozen,
    last_name,
    slots,
)
from vibebot.scan.index.resolver import lineage
from vibebot.scan.index.results import is_abstract, result_summary
from vibebot.scan.index.symbols import Class
from vibebot.scan.source.change import Change
from vibebot.scan.source.codebase import Codebase
from vibebot.scan.source.memo import remembered

_CLASS_MAKERS = ("namedtuple", "NamedTuple", "TypedDict", "Enum", "IntEnum", "StrEnum", "Flag")
_GONE = "was removed or renamed"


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


class SymbolChange(NamedTuple):
    """`old` and `new` are the symbol's first binding in the base and in the head."""

    cause: Cause
    changed: Changed
    old: Binding | None = None
    new: Binding | None = None

    @property
    def gone(self) -> bool:
        return Changed.GONE in self.changed


class _Entry(NamedTuple):
    """`lines` declare the name. `text` is that of a function, to pass over an equal one quickly."""

    shape: str
    lines: range
    node: Binding | None = None
    text: Sequence[str] = ()
    types: str = ""


def interface_changes(change: Change) -> dict[Subject, SymbolChange]:
    """Those that can break a use of the symbol whatever values it is given."""
    every = symbol_changes(change).items()
    return {key: found for key, found in every if found.changed != Changed.TEXT}


@remembered
def symbol_changes(change: Change) -> dict[Subject, SymbolChange]:
    """By file and name: `f`, `Class`, `Class.member`, or "" for a module that left its path."""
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
            heir = _same_module(old)
            for name, each in _differences(change, heir, old):
                found[heir, name] = each._replace(cause=cause)
    return found


def _same_module(path: str) -> str:
    """The package for a plain module, and the reverse: either answers to the same import."""
    if path.endswith("/__init__.py"):
        return path.removesuffix("/__init__.py") + ".py"
    return path.removesuffix(".py") + "/__init__.py"


def _differences(change: Change, path: str, old: str) -> Iterator[tuple[str, SymbolChange]]:
    now = read_module(change.head, path)
    was = read_module(change.base, old) if now.parses else now
    if was is now or not was.parses:
        return
    before, after = _entries(was), _entries(now)
    if was.stars != now.stars:
        _add_starred(change.base, old, was, before)
        _add_starred(change.head, path, now, after)
    old_shapes, new_shapes = ({(n, e.shape) for n, e in side.items()} for side in (before, after))
    reshaped = {name.partition(".")[0] for name, _ in old_shapes ^ new_shapes}
    old_classes, new_classes = _classes(was), _classes(now)
    for name in sorted(reshaped & old_classes.keys() & new_classes.keys()):
        _add_inherited(change.base, Class(old, old_classes[name]), before)
        _add_inherited(change.head, Class(path, new_classes[name]), after)
    for name, entry in before.items():
        if changed := _compare(entry, after[name]) if name in after else Changed.GONE:
            fate = "was changed" if name in after else _GONE
            lines = (
                extent(entry.node)
                if entry.node and changed in Changed.TEXT | Changed.RESULT
                else entry.lines
            )
            cause = _cause(change, path, lines, f"`{name}` {fate}")
            new = after[name].node if name in after else None
            yield name, SymbolChange(cause, changed, entry.node, new)
    if now.exported is not None:
        lines = before["__all__"].lines if "__all__" in before else range(1, 2)
        for name in (exports(change.base, old) - exports(change.head, path)) & after.keys():
            cause = _cause(change, path, lines, f"`{name}` was left out of `__all__`")
            yield name, SymbolChange(cause, Changed.SHAPE)


def _compare(old: _Entry, new: _Entry) -> Changed:
    changed = Changed.SHAPE if old.shape != new.shape else Changed(0)
    if old.types != new.types:
        changed |= Changed.TYPES
    if old.text != new.text and isinstance(old.node, Function) and isinstance(new.node, Function):
        changed |= Changed.TEXT
        if type(old.node) is not type(new.node):
            changed |= Changed.ASYNC
        if result_summary(old.node) != result_summary(new.node):
            changed |= Changed.RESULT
    return changed


def _entries(module: Module) -> dict[str, _Entry]:
    values = {
        target: node.value
        for node in module.tree.body
        if isinstance(node, ast.Assign)
        for target in node.targets
    }
    entries = {}
    for name, found in module.names.items():
        entry = _entry(module, found)
        value = values.get(found[0]) if isinstance(found[0], ast.Name) else None
        entries[name] = entry._replace(shape=dotted(value)) if value else entry
        if isinstance(value, ast.Call) and last_name(value) in _CLASS_MAKERS:
            words = re.findall(r"\w+", ast.unparse(ast.Tuple(value.args[1:])))
            entries[name] = entry._replace(shape=ast.unparse(value))
            entries |= {f"{name}.{word}": entry for word in words}
    entries.pop("*", None)
    if served := entries.get("__getattr__"):  # the names that it serves are strings in its file
        entries = (
            dict.fromkeys(re.findall(r"""["'](\w+)["']""", module.source.text), served) | entries
        )
    for node in _classes(module).values():
        members = class_members(node)
        entries.setdefault(node.name, _entry(module, [node]))
        for name, found in members.items():
            entry = _entry(module, found)
            entries[f"{node.name}.{name}"] = entry._replace(
                shape=entry.shape or "frozen" * is_frozen(node)
            )
    return entries


def _entry(module: Module, found: list[Binding]) -> _Entry:
    first, lines = found[0], extent(found[0])
    text = module.source.lines[lines[0] - 1 : lines[-1]] if isinstance(first, Function) else []
    if isinstance(first, Function):
        lines = range(lines.start, max(first.body[0].lineno, first.lineno + 1))
    shapes = dict.fromkeys(_shape(module, node) for node in found)
    return _Entry(" ".join(shapes).strip(), lines, first, text, _annotations(module, first))


def _annotations(module: Module, node: Binding) -> str:
    if isinstance(node, Function):
        hints = [node.returns, *(getattr(arg, "annotation", None) for arg in children(node.args))]
    else:
        is_declared = isinstance(node, ast.Name) and ":" in module.source.line(node.lineno)
        hints = [getattr(module.parent(node) if is_declared else node, "annotation", None)]
    return " ".join(module.text[slice(*module.span(hint))] for hint in hints if hint)


def _shape(module: Module, node: Binding) -> str:
    if isinstance(node, ast.alias):
        imported = module.imported(node)
        return (
            f"{imported.module} {node.name if imported.module or node.asname else imported.bound}"
        )
    if isinstance(node, Function):
        args = node.args
        groups = (args.posonlyargs, args.args, [args.vararg], args.kwonlyargs, [args.kwarg])
        names = [[arg.arg for arg in group if arg] for group in groups]
        optional = len(args.defaults), [*map(bool, args.kw_defaults)]
        return str((names, optional, [*map(dotted, node.decorator_list)]))
    if isinstance(node, ast.ClassDef):
        header = map(ast.unparse, (*node.decorator_list, *node.bases, *node.keywords))
        fields = [_field(inner) for inner in node.body if isinstance(inner, ast.AnnAssign)]
        makers = [n for n in node.body if getattr(n, "name", "") in ("__init__", "__new__")]
        abstract = sorted(n.name for n in node.body if isinstance(n, Function) and is_abstract(n))
        return str(
            ([*header], fields, abstract, slots(node), [_shape(module, maker) for maker in makers])
        )
    return ""


def _field(node: ast.AnnAssign) -> tuple[object, ...]:
    options = [keyword.arg for keyword in getattr(node.value, "keywords", ())]
    return dotted(node.target), type(node.value) is ast.Call and options, node.value is None


def _classes(module: Module) -> dict[str, ast.ClassDef]:
    """Those that another file can reach: at the top, or nested in one that is."""
    found = [n for nodes in module.names.values() for n in nodes if isinstance(n, ast.ClassDef)]
    for node in found:
        found += [inner for inner in node.body if isinstance(inner, ast.ClassDef)]
    return {node.name: node for node in found}


def _add_inherited(codebase: Codebase, cls: Class, entries: dict[str, _Entry]) -> None:
    header = range(cls.node.lineno, extent(cls.node).stop)
    for ancestor in lineage(codebase, [cls])[1:]:
        module = read_module(codebase, ancestor.path)
        for name, found in ancestor.members.items():
            entries.setdefault(f"{cls.name}.{name}", _entry(module, found)._replace(lines=header))


def _add_starred(codebase: Codebase, path: str, module: Module, entries: dict[str, _Entry]) -> None:
    for star in module.names.get("*", ()):
        source = isinstance(star, ast.alias) and codebase.resolve(
            module.imported(star).module, path
        )
        for name in exports(codebase, source) if source else ():
            entries.setdefault(name, _Entry("*", range(star.lineno, star.lineno + 1)))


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
