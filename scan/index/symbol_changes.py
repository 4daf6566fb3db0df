"""What a diff took away from, or changed in, that which other code can rely on."""

import ast
import re
from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from enum import Flag, auto
from typing import NamedTuple

from vibebot.scan.finding import Cause, Subject
from vibebot.scan.index.exports import exports
from vibebot.scan.index.module import Imported, Module, read_module
from vibebot.scan.index.nodes import (
    Binding,
    Definition,
    Function,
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
from vibebot.scan.index.results import is_abstract, result_summary
from vibebot.scan.index.signatures import arity, is_widened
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
    # It takes further optional parameters, so that every old call still fits.
    OPTIONS = auto()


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
    return {key: found for key, found in every if found.changed & ~(Changed.TEXT | Changed.OPTIONS)}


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
    lines_of, is_open = change.line_map(path), "__getattr__" in was.names or was.stars != now.stars
    touched = {*_touched(was, lines_of.removed), *_touched(now, lines_of.added)}

    def is_wanted(name: str) -> bool:
        is_moved = change.changed.get(path) != old
        return is_open or is_moved or name in touched or f"{name.partition('.')[0]}.*" in touched

    before, after = _entries(was, is_wanted), _entries(now, is_wanted)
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
        for name in (exports(change.base, old) - exports(change.head, path)) & now.names.keys():
            cause = _cause(change, path, lines, f"`{name}` was left out of `__all__`")
            yield name, SymbolChange(cause, Changed.SHAPE)


def _compare(old: _Entry, new: _Entry) -> Changed:
    changed = Changed.SHAPE if old.shape != new.shape else Changed(0)
    if changed and _takes_more(old.node, new.node):
        changed = Changed.OPTIONS
    if old.types != new.types:
        changed |= Changed.TYPES
    if old.text != new.text and isinstance(old.node, Function) and isinstance(new.node, Function):
        changed |= Changed.TEXT
        if type(old.node) is not type(new.node):
            changed |= Changed.ASYNC
        if result_summary(old.node) != result_summary(new.node):
            changed |= Changed.RESULT
    return changed


def _takes_more(old: Binding | None, new: Binding | None) -> bool:
    if isinstance(old, ast.ClassDef) and isinstance(new, ast.ClassDef):
        was, now = (class_members(node).get("__init__", [None])[0] for node in (old, new))
        return _class_shape(old) == _class_shape(new) and _takes_more(was, now)
    if not (isinstance(old, Function) and isinstance(new, Function)) or arity(old) == arity(new):
        return False
    return decorators(old) == decorators(new) and is_widened(old, new)


def _touched(module: Module, lines: set[int]) -> Iterator[str]:
    """All but the definitions that have none of these lines, and `Class.*` if its header has."""
    edited = sorted(lines)

    def is_on(span: range) -> bool:
        return bisect_left(edited, span.start) < bisect_left(edited, span.stop)

    for name, found in module.names.items():
        yield from [name] * any(not isinstance(n, Definition) or is_on(extent(n)) for n in found)
    for node in (node for node in _classes(module).values() if is_on(extent(node))):
        yield node.name
        yield from [f"{node.name}.*"] * is_on(range(extent(node).start, node.body[0].lineno + 1))
        for name, found in class_members(node).items():
            is_touched = any(isinstance(n, ast.Name) or is_on(extent(n)) for n in found)
            yield from [f"{node.name}.{name}"] * is_touched


def _entries(module: Module, is_wanted: Callable[[str], bool]) -> dict[str, _Entry]:
    values = {
        target: node.value
        for node in module.tree.body
        if isinstance(node, ast.Assign)
        for target in node.targets
    }
    entries = {}
    for name, found in (item for item in module.names.items() if is_wanted(item[0])):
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
    for node in (node for node in _classes(module).values() if is_wanted(node.name)):
        entries[node.name] = entries.get(node.name) or _entry(module, [node])
        for name, found in class_members(node).items():
            if not is_wanted(f"{node.name}.{name}"):
                continue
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
    elif isinstance(node, ast.Name):
        declared = re.match(rf"\s*{node.id} *:([^=#]*)", module.source.line(node.lineno))
        return declared[1].strip() if declared else ""
    else:
        hints = [getattr(node, "annotation", None)]
    return " ".join(module.text[slice(*module.span(hint))] for hint in hints if hint)


def _shape(module: Module, node: Binding) -> str:
    if isinstance(node, ast.alias):
        imported = _imports(module).get(node) or module.imported(node)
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
        makers = [n for n in node.body if getattr(n, "name", "") in ("__init__", "__new__")]
        return str((_class_shape(node), [_shape(module, maker) for maker in makers]))
    return ""


@remembered
def _imports(module: Module) -> dict[ast.alias, Imported]:
    """Those at the margin, which are most."""
    plain = (node for node in module.tree.body if isinstance(node, ast.Import | ast.ImportFrom))
    return {a: i for node in plain for a, i in zip(node.names, Imported.all_in(node), strict=True)}


def _class_shape(node: ast.ClassDef) -> tuple[object, ...]:
    header = map(ast.unparse, (*node.decorator_list, *node.bases, *node.keywords))
    fields = [_field(inner) for inner in node.body if isinstance(inner, ast.AnnAssign)]
    abstract = sorted(n.name for n in node.body if isinstance(n, Function) and is_abstract(n))
    return [*header], fields, abstract, slots(node)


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
