"""removed-export: what a library's users, who are outside the repository, can no longer do."""

import ast
from collections.abc import Iterator, Sequence

from vibebot.scan.finding import Cause, Finding
from vibebot.scan.index.exports import may_provide
from vibebot.scan.index.module import Module, read_module
from vibebot.scan.index.nodes import Function, decorators
from vibebot.scan.index.resolver import attribute
from vibebot.scan.index.signatures import refuses_old_calls
from vibebot.scan.index.symbol_changes import interface_changes
from vibebot.scan.index.symbols import Symbol
from vibebot.scan.rule import Rule
from vibebot.scan.settings import ScanSettings
from vibebot.scan.source.change import Change
from vibebot.scan.source.codebase import Codebase, is_test_code

_MOST_NAMED = 12
_LEADS = ("no longer has", "has parameters that refuse old calls of")
# A name that is gone, or that refuses old calls; its module and name; the edit behind that.
_Loss = tuple[int, str, str, Cause]


def detect(change: Change, _paths: Sequence[str], settings: ScanSettings) -> Iterator[Finding]:
    """One note for each top package."""
    base, packages = change.base, dict[str, list[_Loss]]()
    edited = {change.old_path(path) or path for path, _ in interface_changes(change)}
    above = {f"{p[:n]}/__init__.py" for p in edited for n, sign in enumerate(p) if sign == "/"}
    for path in sorted(edited | above):
        if path not in base.snapshot.files or settings.excluded(path) or is_test_code(path):
            continue
        module = base.module_name(path)
        if "._" not in f".{module}" and base.project_of(path).manifests:
            losses = packages.setdefault(module.partition(".")[0], [])
            losses += _losses(change, path, module)
    for package, losses in packages.items():
        # A package and its module may both export a name. It is told once.
        once = {(kind, name): module for kind, module, name, _ in reversed(losses)}
        said = []
        for kind, lead in enumerate(_LEADS):
            found = sorted(f"{m}.{name}" for (k, name), m in once.items() if k == kind)
            names = ", ".join(
                f"`{each.removeprefix(f'{package}.')}`" for each in found[:_MOST_NAMED]
            )
            more = f" and {len(found) - _MOST_NAMED} more" * (len(found) > _MOST_NAMED)
            said += [f"{lead} {names}{more}"] * bool(found)
        if losses:
            name, cause = losses[0][2:]
            message = f"`{package}` {', and '.join(said)}, which other projects may use."
            yield REMOVED_EXPORT.at(cause.path, _line(change, cause), 1, message, name)


def _losses(change: Change, path: str, module: str) -> Iterator[_Loss]:
    base, head, changes = change.base, change.head, interface_changes(change)
    old, now = read_module(base, path), read_module(head, path)
    words = {name.partition(".")[0] for _, name in changes}
    listed = None if now.exported is None else {entry.value for entry in now.exported}
    for name in _public(old, module):
        heir = head.resolve(module, path)
        if not (heir and may_provide(head, heir, name)) or (
            listed is not None and old.exported and name not in listed
        ):
            if own := changes.get((path, name)) or changes.get((path, "")):
                yield 0, module, name, own.cause
            continue
        aliases = {name, *(getattr(each, "name", "") for each in old.names.get(name, ()))}
        if not (old.exported and aliases & words):
            continue
        was, new = attribute(base, Symbol(path), name), attribute(head, Symbol(heir), name)
        if was is None or new is None:
            continue
        for (file, changed), found in changes.items():
            owner, _, member = changed.partition(".")
            if (change.old_path(file) or file, owner) != was or member.startswith("_"):
                continue
            before = attribute(base, was, member) if member else was
            after = attribute(head, new, member) if member else new
            functions = _function(base, before), _function(head, after)
            if before and not after:
                yield 0, module, f"{name}.{member}", found.cause
            elif functions[0] and functions[1] and refuses_old_calls(functions[0], functions[1]):
                yield 1, module, f"{name}.{member}".rstrip("."), found.cause


def _public(old: Module, module: str) -> list[str]:
    """What `__all__` lists or, in a top package with none, what it imports only to pass on."""
    if old.exported is not None:
        return [str(item.value) for item in old.exported]
    imports = {name: n for name, (n, *_) in old.names.items() if isinstance(n, ast.alias)}
    return [
        name
        for name, alias in imports.items()
        if "." not in module and old.imported(alias).module.startswith((".", f"{module}."))
        if name[0] not in "_*" and len(old.mentions[name]) == 1
    ]


def _function(codebase: Codebase, symbol: Symbol | None) -> Function | None:
    """A symbol's function after any overloads, or a class's constructor. None for a property."""
    node = next(reversed(symbol.bindings(codebase)), None) if symbol else None
    if symbol and isinstance(node, ast.ClassDef):
        return _function(codebase, attribute(codebase, symbol, "__init__"))
    is_function = isinstance(node, Function) and not {"property", "setter"} & {*decorators(node)}
    return node if is_function and isinstance(node, Function) else None


def _line(change: Change, cause: Cause) -> int:
    source = change.head.source(cause.path)
    line = change.line_map(cause.path).new_lines(cause.line).start if cause.removed else cause.line
    return max(1, min(line, len(source.lines) - 1)) if source else 1


REMOVED_EXPORT = Rule("removed-export", "note", in_change=detect, repair="none")
