"""Whether two names, lines or definitions are versions of one another."""

import ast
import re
from collections.abc import Iterable, Iterator, Sequence
from difflib import SequenceMatcher
from enum import IntEnum
from typing import NamedTuple

from vibebot.scan.index.nodes import Definition, Function, decorators
from vibebot.scan.index.signatures import parameters, slot_names

_TOKEN = re.compile(r"""'[^'\n]*'|"[^"\n]*"|\w+|[^\w\s]""")
_FILLER = frozenset([*"()[]{},.:", "return", "self", "pass", "raise", "NotImplementedError"])
# A name that gains or loses one of these words says the opposite, or counts in another unit.
_NEGATIONS = {"no", "not", "non", "skip", "ignore", "without", "disable", "exclude", "hide"}
_UNITS = re.compile(
    r"[mnu]s|(milli|micro|nano)\w*|sec(ond)?s|minutes|hours|days|cents|[kmg]b|percent"
)
_OPPOSITES = """
    min:max first:last start:end start:stop lower:upper left:right before:after asc:desc next:prev
    enable:disable enabled:disabled include:exclude allow:deny show:hide visible:hidden open:closed
"""


class Likeness(IntEnum):
    UNRELATED = 0
    EDITED = 1
    SAME = 2


class Signs(NamedTuple):
    """What the diff says about a removed name and an added one, apart from their bodies."""

    old: str
    new: str
    nearby: bool  # both are in one file or class
    in_place: bool  # the one stands where the other stood
    followed: bool  # the author has already changed a use of the one to the other
    member: bool


def replaced(old: Sequence[str], new: Sequence[str]) -> Iterator[tuple[str, str]]:
    """The items that took each other's place, one for one."""
    for tag, a, b, c, d in SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
        if tag == "replace" and b - a == d - c:
            yield from zip(old[a:b], new[c:d], strict=True)


def substitutions(old: Iterable[str], new: Iterable[str]) -> Iterator[tuple[str, str, bool]]:
    """For lines that differ in one name alone: both names, and whether the line defines it."""
    shapes: dict[tuple[str, ...], list[str]] = {}
    for line in old:
        for name, shape in _shapes(line):
            shapes.setdefault(shape, []).append(name)
    for line in new:
        for name, shape in _shapes(line):
            defines = re.search(rf"(def|class) +{name}\b|^\s*(self\.)?{name}\s*[:=]", line)
            yield from ((was, name, bool(defines)) for was in shapes.get(shape, []) if was != name)


def related(old: str, new: str) -> bool:
    """Whether two names speak of the same thing: `calc_total` and `order_total`, for one."""
    a, b = _words(old), _words(new)
    alike = SequenceMatcher(None, "".join(a), "".join(b)).ratio() > 0.85
    return alike or a[-1:] == b[-1:] or set(a) <= set(b) or set(b) <= set(a)


def _are_opposites(old: str, new: str) -> bool:
    """Whether names are opposites: `verify` and `skip_verify`, or `min_x` and `max_x`."""
    differing = {*_words(old)} ^ {*_words(new)}
    pairs = [pair.split(":") for pair in _OPPOSITES.split()]
    pairs += [[word, prefix + word] for word in differing for prefix in ("un", "in", "dis", "no")]
    return any(map(differing.issuperset, pairs)) or len(differing & _NEGATIONS) == 1


def _may_mean_otherwise(old: str, new: str) -> bool:
    """Whether the names are opposites, or differ in a unit as `timeout` and `timeout_ms` do."""
    return _are_opposites(old, new) or any(map(_UNITS.fullmatch, {*_words(old)} ^ {*_words(new)}))


def _words(name: str) -> list[str]:
    return re.findall(r"[a-z\d]+", re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower())


def _moves_parameters(old: ast.stmt, new: ast.stmt) -> bool:
    """Whether an argument that is passed by position would now reach another parameter."""
    before, after = (
        [name for name in slot_names(node) if name not in ("self", "cls")]
        if isinstance(node, Function)
        else []
        for node in (old, new)
    )
    return any(name in after and after.index(name) != n for n, name in enumerate(before))


def likeness(old: ast.stmt, new: ast.stmt, clues: Signs) -> Likeness:
    """How surely `new` is `old` under another name, so that the old uses can simply follow."""
    if _kind(old) != _kind(new) or _moves_parameters(old, new):
        return Likeness.UNRELATED
    # Two fields are equal in all but their names, so there the names have the last word.
    is_other = _may_mean_otherwise(clues.old, clues.new)
    if is_other and not isinstance(old, Definition):
        is_vouched = clues.followed or (isinstance(old, ast.Assign) and not clues.member)
        if not is_vouched or _are_opposites(clues.old, clues.new):
            return Likeness.UNRELATED
    before, after = _body(old, clues), _body(new, clues)
    # Such a value is another one in every file.
    if "__name__" in before and not isinstance(old, Definition) and not clues.nearby:
        return Likeness.UNRELATED
    if before == after:
        return Likeness.SAME if _no_coincidence(old, new, before, clues) else Likeness.UNRELATED
    if is_other:
        return Likeness.UNRELATED
    if not isinstance(old, Definition) or not isinstance(new, Definition):
        return Likeness(clues.old == clues.new or (clues.followed and clues.in_place))
    described = ast.get_docstring(old) and ast.get_docstring(old) == ast.get_docstring(new)
    vouched = clues.followed or described or clues.old == clues.new
    methods = set(_interface(old)) - {""} if isinstance(old, ast.ClassDef) else set()
    same_kind_of_thing = related(clues.old, clues.new) or (
        len(methods) > 1 and methods <= set(_interface(new))
    )
    return Likeness(
        bool(vouched and (_kept(before, after) >= 0.5 or _interface(old) == _interface(new)))
        or (same_kind_of_thing and _kept(before, after) >= 0.75)
        or (len(before) >= 12 and min(_kept(before, after), _kept(after, before)) >= 0.8)
    )


def binds_alike(old: ast.stmt, new: ast.stmt, old_name: str, new_name: str) -> bool:
    """Whether two statements differ only in the names, or have related names and values."""
    was, now = (re.sub(rf"\b{old_name}\b", new_name, ast.unparse(node)) for node in (old, new))
    if was == now or not isinstance(new, ast.Assign):
        return was == now
    clues = Signs(old_name, new_name, nearby=True, in_place=False, followed=False, member=False)
    return related(old_name, new_name) and _kept(_body(old, clues), _body(new, clues)) >= 0.75


def _no_coincidence(old: ast.stmt, new: ast.stmt, body: list[str], clues: Signs) -> bool:
    """Whether equal bodies prove a rename. Many things are 0, or just `pass`."""
    if clues.followed or clues.old == clues.new:
        return True
    if len(body) > (1 if isinstance(old, Definition) else 4):
        return True
    hints = [ast.unparse(node.annotation) for node in (old, new) if isinstance(node, ast.AnnAssign)]
    return (clues.in_place and len(set(hints)) < 2) or (
        clues.nearby and related(clues.old, clues.new)
    )


def _kept(before: list[str], after: list[str]) -> float:
    blocks = SequenceMatcher(None, before, after).get_matching_blocks()
    return sum(block.size for block in blocks) / max(len(before), 1)


def renamed_parameter(old: Function, new: Function, name: str) -> list[str]:
    """The new parameters that may be `name`: used as it was, or in its place with its default."""
    before, after = parameters(old), parameters(new)
    added = [word for word in after if word not in before and name in before and name not in after]
    was, now = ([ln for s in f.body for ln in ast.unparse(s).split("\n")] for f in (old, new))
    for word in [word for word in added if _may_mean_otherwise(name, word)]:
        if [re.sub(rf"\b{name}\b", word, line) for line in was] != now:
            added.remove(word)
    swaps = {swap[:2] for swap in substitutions(was, now)}
    if used_alike := [word for word in added if (name, word) in swaps]:
        return used_alike
    in_place = set(replaced(list(before), list(after)))
    return [
        word
        for word in added
        if before[name] == after[word]
        and (
            related(name, word) or ((name, word) in in_place and _no_new_use(word, name, was, now))
        )
    ]


def _no_new_use(word: str, name: str, was: list[str], now: list[str]) -> bool:
    """Whether `word` is unused, or has the same neighbours somewhere as `name` had."""
    before, after = _neighbours(name, was), _neighbours(word, now)
    return bool(before & after) or not (after or before) or bool(_neighbours(name, now))


def _neighbours(name: str, lines: list[str]) -> set[tuple[str, str]]:
    words = ["", *_TOKEN.findall(" ".join(lines)), ""]
    return {(words[n - 1], words[n + 1]) for n, word in enumerate(words) if word == name}


def _shapes(line: str) -> Iterator[tuple[str, tuple[str, ...]]]:
    words = _TOKEN.findall(line[:500].partition("  #")[0])
    for name in {word for word in words if word.isidentifier() and len(words) > 1}:
        yield name, tuple("" if word == name else word for word in words)


def _kind(node: ast.stmt) -> str:
    if not isinstance(node, Definition):
        return "value"
    computed = any(name.endswith("property") for name in decorators(node))
    return "value" if computed else type(node).__name__


def _interface(node: Definition) -> list[str]:
    if isinstance(node, ast.ClassDef):
        return [getattr(member, "name", "") for member in node.body]
    return list(parameters(node))


def _body(node: ast.stmt, clues: Signs) -> list[str]:
    """The tokens that carry meaning, without the definition's own name or its parameters'."""
    parts: list[ast.AST]
    if isinstance(node, Definition):
        parts = [*getattr(node, "bases", ()), *node.body[bool(ast.get_docstring(node)) :]]
    else:
        parts = [getattr(node, "value", None) or getattr(node, "annotation", node)]
    own = parameters(node) if isinstance(node, Function) else {}
    masks = {name: f"${n}" for n, name in enumerate(own) if name != "self"}
    if isinstance(node, Definition) or clues.member:
        masks |= {clues.old: "$", clues.new: "$"}
    words = (word for part in parts for word in _TOKEN.findall(ast.unparse(part)))
    return [masks.get(word, word) for word in words if word not in _FILLER]
