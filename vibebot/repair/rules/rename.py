"""Rename a function, class, constant, method, field or parameter on request."""

import posixpath
import re
from collections.abc import Iterator

from vibebot.errors import CannotRun
from vibebot.gate.patch import Patch
from vibebot.scan.checker.ty import Checker
from vibebot.scan.fixes.rename_members import MemberCarry
from vibebot.scan.fixes.rename_owners import is_name, spelling
from vibebot.scan.fixes.rename_uses import Carry, clashes
from vibebot.scan.index.exports import star_sources, submodule
from vibebot.scan.index.module import read_module
from vibebot.scan.index.symbols import Symbol
from vibebot.scan.source.codebase import Codebase
from vibebot.scan.source.edits import edited_files

_MOST_LISTED = 20
_TEXTS = ("", ".md", ".rst", ".txt", ".html", ".jinja", ".j2", ".pyx", ".sh")
_SETTINGS = (".toml", ".cfg", ".ini", ".yaml", ".yml")


def rename_symbol(checker: Checker, codebase: Codebase, symbol: Symbol, new: str) -> Patch:
    """A parameter is given as `function.name`. The patch's note lists the mentions that remain."""
    old = symbol.word
    if not is_name(new):
        raise CannotRun(f"{new!r} is not a valid Python name; choose another.")
    if old.startswith("__") and old.endswith("__"):
        raise CannotRun(f"Python itself looks up {old}, so it cannot be renamed.")
    carry: Carry | MemberCarry
    if symbol.owner.name:
        carry = MemberCarry(checker, codebase, symbol, old, new)
        rivals = [f"{rival.name} in {rival.path}" for rival in carry.clashes()]
    else:
        carry = Carry(checker, codebase, symbol, symbol.owner.child(new))
        clashing = carry.clashing if carry.edits else ()
        rivals = [symbol.path] if _is_taken(codebase, symbol, new) else sorted(clashing)
    if rivals:
        raise CannotRun(f"The name {new} is already used by {rivals[0]}; choose another.")
    try:
        files = edited_files(codebase, carry.edits)
    except UnicodeEncodeError as error:
        raise CannotRun(f"A file in {error.encoding} cannot hold {new}; choose another.") from None
    left = list(dict.fromkeys(_mentions_left(codebase, old, carry)))
    more = f" and {len(left) - _MOST_LISTED} more" * (len(left) > _MOST_LISTED)
    note = f"{old} is still mentioned at {', '.join(left[:_MOST_LISTED])}{more}." if left else ""
    return Patch(f"Rename {symbol.name} to {new}", "rule", "rename", files, (), (old,), note)


def _is_taken(codebase: Codebase, old: Symbol, new: str) -> bool:
    module = read_module(codebase, old.path)
    starred = (read_module(codebase, path) for path in star_sources(codebase, old.path))
    return (
        clashes(module, module.tree, old.name, new)
        or any(new in other.names for other in starred)
        or submodule(codebase, old.path, new) is not None
    )


def _mentions_left(codebase: Codebase, old: str, carry: Carry | MemberCarry) -> Iterator[str]:
    """Each `path:line` with the old name in a string, a comment or a doc, or of an unknown type."""
    word = re.compile(rf"\b{old}\b")
    others = {(use.file.path, use.start) for use in carry.uses if use.owners}
    files = spelling(codebase, old)
    for file in files:
        module = file.module
        names = {at for node in module.mentions.get(old, []) for at in module.offsets(old, node)}
        edits = [edit for edit in carry.edits if edit.path == file.path]
        for at in (found.start() for found in word.finditer(module.text)):
            is_edited = any(edit.start <= at < edit.end for edit in edits)
            if not (is_edited or at in names or (file.path, at) in others):
                yield f"{file.path}:{module.source.line_at(at)}"
    texts = {p for p in codebase.snapshot.files if posixpath.splitext(p)[1] in _TEXTS + _SETTINGS}
    edited = {edit[:2] for edit in carry.edits}
    for path, data in sorted(codebase.snapshot.read(texts - {f.path for f in files}).items()):
        if old.encode() in data and b"\0" not in data and (source := codebase.source(path)):
            starts = (found.start() for found in word.finditer(source.text))
            yield from (f"{path}:{source.line_at(at)}" for at in starts if (path, at) not in edited)
