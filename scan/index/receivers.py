"""Whether an object to which ty gives no type, such as a bare parameter, is of a certain class."""

import ast
import re

from vibebot.scan.finding import Certainty
from vibebot.scan.index.classes import descendants
from vibebot.scan.index.module import read_module
from vibebot.scan.index.nodes import Function, decorators, dotted, last_name
from vibebot.scan.index.resolver import define, lineage
from vibebot.scan.index.results import returned, yielded
from vibebot.scan.index.symbols import Class, Symbol, as_class, defining
from vibebot.scan.index.variables import assigned, reaching
from vibebot.scan.source.codebase import Codebase, is_test_code
from vibebot.scan.source.memo import remembered

# The detail of a finding that rests on this, which is too little to rewrite its line by.
BY_RESEMBLANCE = "by resemblance"
# A library is likely to share a name of one word, such as `close`.
_DISTINCTIVE = re.compile(r"(?!__)(_|.*[a-z\d][_A-Z])\w+")


def resemblance(codebase: Codebase, path: str, use: ast.Attribute, cls: Class) -> Certainty | None:
    """Each of these is a sign, and two are proof: the object is named after the class, all else
    that the file asks of it is in the class, and the member's name is unlike any other class's.
    """
    receiver = use.value
    if made := from_fixture(codebase, path, receiver):
        return "certain" if cls in lineage(codebase, [made]) else None
    if not dotted(receiver) or dotted(receiver) in ("self", "cls", "super"):
        return None
    if isinstance(receiver, ast.Name | ast.Attribute) and define(codebase, path, receiver):
        return None
    asked = _asked_of(codebase, path, ast.unparse(receiver)) - {use.attr}
    family = lineage(codebase, [cls, *descendants(codebase, [cls])])
    owners = (as_class(codebase, found.owner) for found in _defining(codebase, use.attr))
    rivals = [owner for owner in owners if owner and owner not in family]
    is_named = _plain(last_name(receiver)).endswith(_plain(cls.name))
    fits = bool(asked) and asked <= _members(family)
    if any(
        asked <= _members(lineage(codebase, [rival])) for rival in rivals if asked or not is_named
    ):
        return None
    is_unique = not rivals and _DISTINCTIVE.fullmatch(use.attr) is not None
    is_proven = fits + is_named + is_unique >= 2 and (fits or not asked)
    if is_proven and (is_named or len(asked) > 1) and _was_passed_in(codebase, path, receiver):
        return "certain"
    return "likely" if is_unique or (is_named and not asked) else None


_defining = remembered(defining)


@remembered
def _asked_of(codebase: Codebase, path: str, receiver: str) -> set[str]:
    text = re.escape(receiver)
    return set(re.findall(rf"{text}(?<![\w.]{text})\.(\w+)", codebase.text(path)))


def _was_passed_in(codebase: Codebase, path: str, receiver: ast.expr) -> bool:
    """Unlike the result of a call, which a library may have made."""
    if not isinstance(receiver, ast.Name):
        return isinstance(receiver, ast.Attribute)
    return isinstance(reaching(read_module(codebase, path), receiver), ast.arg)


def _members(family: list[Class]) -> set[str]:
    return {name for kin in family for name in kin.members}


def _plain(name: str) -> str:
    return name.replace("_", "").lower()


def from_fixture(codebase: Codebase, path: str, name: ast.expr) -> Class | None:
    """What pytest passes to a parameter, if the nearest fixture of its name plainly makes that."""
    if not isinstance(name, ast.Name) or not is_test_code(path):
        return None
    if not isinstance(reaching(read_module(codebase, path), name), ast.arg):
        return None
    folders = ["", *(path[: slash.end()] for slash in re.finditer("/", path))]
    for file in (path, *(f"{folder}conftest.py" for folder in reversed(folders))):
        if f"def {name.id}(" in codebase.text(file):
            fixture = Symbol(file, name.id).node(codebase)
            is_fixture = isinstance(fixture, Function) and "fixture" in decorators(fixture)
            return _made_by(codebase, file, fixture) if is_fixture else None
    return None


def _made_by(
    codebase: Codebase, path: str, function: ast.AST | None, steps: int = 3
) -> Class | None:
    given = [*returned(function), *yielded(function)] if isinstance(function, Function) else []
    made = assigned(read_module(codebase, path), given[0]) if len(given) == 1 and steps else None
    maker = define(codebase, path, made.func) if isinstance(made, ast.Call) else ""
    if not isinstance(maker, Symbol):
        return None
    return as_class(codebase, maker) or _made_by(
        codebase, maker.path, maker.node(codebase), steps - 1
    )
