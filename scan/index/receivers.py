"""Whether an object to which ty gives no type, such as a bare parameter, is of a certain class."""

import ast
import re

from vibebot.scan.finding import Certainty
from vibebot.scan.index.classes import descendants
from vibebot.scan.index.module import read_module
from vibebot.scan.index.nodes import Function, bare, decorators, dotted, last_name
from vibebot.scan.index.resolver import define, lineage
from vibebot.scan.index.results import returned, yielded
from vibebot.scan.index.symbols import Class, Symbol, as_class, defining, named
from vibebot.scan.index.uses import assigned, reaching
from vibebot.scan.source.change import Change
from vibebot.scan.source.codebase import Codebase, is_test_code
from vibebot.scan.source.memo import remembered

# The detail of a finding that rests on this, which is too little to rewrite its line by.
BY_RESEMBLANCE = "by resemblance"
# A library is likely to share a name of one word, such as `close`.
_DISTINCTIVE = re.compile(r"(?!__)(_|.*[a-z\d][_A-Z])\w+")
_MOST_STEPS = 3


def resemblance(change: Change, path: str, use: ast.Attribute, cls: Class) -> Certainty | None:
    """Each of these is a sign, and two are proof: the object is named after the class, all else
    that the file asks of it is or was in the class, and no other class has the member's name.
    """
    head, receiver = change.head, use.value
    if made := from_fixture(head, path, receiver):
        return "certain" if cls in lineage(head, [made]) else None
    is_defined = bare(receiver) is receiver and define(head, path, receiver)
    if is_defined or dotted(receiver) in ("", "self", "cls", "super"):
        return None
    asked = _asked_of(head, path, ast.unparse(receiver)) - {use.attr}
    family = lineage(head, [cls, *descendants(head, cls)])
    rivals = [owner for owner in _owners(head, use.attr) if owner not in family]
    is_named = last_name(receiver).replace("_", "").lower().endswith(cls.name.strip("_").lower())
    if (asked or not is_named) and any(asked <= _members(lineage(head, [c])) for c in rivals):
        return None
    was = named(change.base, [change.old_path(cls.path) or ""], cls.name)
    fits = bool(asked) and asked <= _members([*family, *was])
    is_unique = not rivals and _DISTINCTIVE.fullmatch(use.attr) is not None
    is_proven = fits + is_named + is_unique >= 2 and (fits or not asked)
    # The result of a call may be a library's object.
    is_given = isinstance(receiver, ast.Attribute) or _is_parameter(head, path, receiver)
    if is_proven and is_given and (is_named or len(asked) > 1):
        return "certain"
    return "likely" if is_unique or (is_named and not asked) else None


def from_fixture(codebase: Codebase, path: str, name: ast.expr) -> Class | None:
    """What pytest passes to a parameter, if the nearest fixture of its name plainly makes that."""
    if not (is_test_code(path) and _is_parameter(codebase, path, name)):
        return None
    folders = ["", *(path[: slash.end()] for slash in re.finditer("/", path))]
    files = (path, *(f"{folder}conftest.py" for folder in reversed(folders)))
    home = next((file for file in files if f"def {dotted(name)}(" in codebase.text(file)), "")
    maker: Symbol | str = Symbol(home, dotted(name))
    for step in range(_MOST_STEPS):
        function = maker.node(codebase) if isinstance(maker, Symbol) else None
        if not isinstance(function, Function) or not (step or "fixture" in decorators(function)):
            break
        given = [*returned(function), *yielded(function)]
        made = assigned(read_module(codebase, maker[0]), given[0]) if len(given) == 1 else None
        maker = define(codebase, maker[0], made.func) if isinstance(made, ast.Call) else ""
    return as_class(codebase, maker)


@remembered
def _owners(codebase: Codebase, member: str) -> list[Class]:
    owners = (as_class(codebase, found.owner) for found in defining(codebase, member))
    return [owner for owner in owners if owner]


@remembered
def _asked_of(codebase: Codebase, path: str, receiver: str) -> set[str]:
    text = re.escape(receiver)
    return set(re.findall(rf"{text}(?<![\w.]{text})\.(\w+)", codebase.text(path)))


def _is_parameter(codebase: Codebase, path: str, name: ast.expr) -> bool:
    return type(name) is ast.Name and type(reaching(read_module(codebase, path), name)) is ast.arg


def _members(family: list[Class]) -> set[str]:
    return {name for kin in family for name in kin.members}
