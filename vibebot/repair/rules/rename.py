"""Rename a function, class, constant, method, field or parameter on request."""

import ast
import re

from vibebot.errors import CannotRun
from vibebot.gate.patch import Patch
from vibebot.scan.checker.ty import Checker
from vibebot.scan.fixes.rename_members import MemberCarry
from vibebot.scan.fixes.rename_owners import is_inherited_from_outside, is_name, spelling
from vibebot.scan.fixes.rename_uses import Carry, clashes
from vibebot.scan.index.exports import star_sources, submodule
from vibebot.scan.index.module import read_module
from vibebot.scan.index.nodes import Function
from vibebot.scan.index.symbols import Symbol
from vibebot.scan.source.codebase import Codebase
from vibebot.scan.source.edits import edited_files

_MOST_LISTED = 20
# How far after its function's name a parameter counts as mentioned, in characters.
_NEAR = 2000
_TEXT = re.compile(r"(^|/)[^./]+$|\.(md|rst|txt|html|jinja|j2|pyx|sh|toml|cfg|ini|ya?ml)$")


def rename_symbol(checker: Checker, codebase: Codebase, symbol: Symbol, new: str) -> Patch:
    """The patch, whose note lists leftover mentions. A parameter is `function.name`."""
    old = symbol.word
    if not is_name(new):
        raise CannotRun(f"{new!r} is not a valid Python name; choose another.")
    if old.startswith("__") and old.endswith("__"):
        raise CannotRun(f"Python itself looks up {old}, so it cannot be renamed.")
    carry: Carry | MemberCarry
    if symbol.owner.name:
        carry = MemberCarry(checker, codebase, symbol, old, new)
        if is_inherited_from_outside(checker, codebase, symbol):
            raise CannotRun(f"{symbol.name} overrides a library's, which goes on using that name.")
        rivals = [f"{rival.name} in {rival.path}" for rival in carry.clashes()]
        if is_inherited_from_outside(checker, codebase, symbol.owner.child(new)):
            rivals.append(f"a base of {symbol.owner.name}")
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
    left = _mentions_left(codebase, symbol, carry)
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


def _mentions_left(codebase: Codebase, symbol: Symbol, carry: Carry | MemberCarry) -> list[str]:
    """Each `path:line` where the old name's owner is unknown, then those in strings and docs."""
    old, code = symbol.word, spelling(codebase, symbol.word)
    known = {(use.file.path, use.start) for use in carry.uses if use.owners}
    known.update((edit.path, at) for edit in carry.edits for at in range(edit.start, edit.end))
    for file in code:
        # Another class's member of that name may be a mixin's or a protocol's, so it is listed.
        module, kinds = file.module, ast.ClassDef if symbol.owner.name else ()
        names = (n for n in module.mentions[old] if not isinstance(module.home(old, n), kinds))
        known.update(edit[:2] for edit in file.respell(names, old, old))
    texts = codebase.snapshot.read(filter(_TEXT.search, codebase.snapshot.files))
    paths = {file.path for file in code} | {p for p, data in texts.items() if old.encode() in data}
    spelt = {
        (path, found.start())
        for path in paths
        for found in re.finditer(rf"\b{old}\b", codebase.text(path))
    }
    left = spelt - known
    if isinstance(symbol.owner.node(codebase), Function):  # Many a parameter is a common word.
        function = symbol.owner.name.removesuffix(".__init__").rpartition(".")[2]
        left = {(p, at) for p, at in left if function in codebase.text(p)[max(at - _NEAR, 0) : at]}
    unsure = {(use.file.path, use.start) for use in carry.uses}
    ordered = sorted(left, key=lambda place: (place not in unsure, place))
    lines = (f"{path}:{codebase.text(path).count(chr(10), 0, at) + 1}" for path, at in ordered)
    return list(dict.fromkeys(lines))
