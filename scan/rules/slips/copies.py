"""unadapted-copy: code that was copied from nearby, and kept a part that had to change."""

import ast
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import pairwise

from vibebot.scan.rules.slips.conditions import variable
from vibebot.scan.rules.slips.rewrites import Rewrite, Version
from vibebot.scan.rules.slips.slip import Slip, introduced, quoted, slip_rule
from vibebot.scan.rules.slips.steps import Step, words_of
from vibebot.scan.source.change import Change

_FARTHEST_NEIGHBOUR = 8
_NEW_EACH_TIME = re.compile(r"next|pop|read|rand|recv|time|uuid|accept|object")


def unadapted_copy(change: Change, touched: list[Rewrite]) -> Iterator[Slip]:
    for find in (_old_variables, _repeats):
        yield from introduced(change, touched, find)


def _old_variables(version: Version) -> Iterator[Slip]:
    """Two runs of statements differ in one variable, but for a line that is the same in both."""
    steps = version.steps
    places: dict[tuple[str, ...], list[int]] = defaultdict(list)
    for at, step in enumerate(steps):
        places[step.words].append(at)
    for first, second in (pair for same in places.values() for pair in pairwise(same)):
        copy, facing = steps[second], _facing(steps, first, second)
        for (old, new), count in facing.items():
            left = [part for part in copy.parts if isinstance(part, ast.Name) and part.id == old]
            is_clear = [pair for pair in facing if old in pair or new in pair] == [(old, new)]
            if left and count >= 2 and is_clear and not _needs_both(steps, copy, old, new):
                message = (
                    f"This is a copy of line {steps[first].node.lineno} and still has `{old}`, "
                    f"where the lines around it have `{new}`."
                )
                yield Slip(version.path, left[0], old, message, key=(copy.words, new))


def _needs_both(steps: list[Step], copy: Step, old: str, new: str) -> bool:
    """Whether the copy has both variables, or one is made from the other: `key = hash(item)`."""
    makers = (step for step in steps if step.words[:2] == ("<Assign>", new))
    return new in copy.words or any(old in step.words for step in makers)


def _facing(steps: list[Step], first: int, second: int) -> Counter[tuple[str, str]]:
    """How often a variable near one step stands where another stands near its copy."""
    pairs: Counter[tuple[str, str]] = Counter()
    apart = second - first
    for direction, reach in ((-1, apart), (1, (apart + 1) // 2)):
        for distance in range(1, min(reach, _FARTHEST_NEIGHBOUR)):
            one, other = first + direction * distance, second + direction * distance
            if one < 0 or other >= len(steps) or steps[one].shape != steps[other].shape:
                break
            parts = zip(steps[one].parts, steps[other].parts, strict=True)
            pairs.update({(a.id, variable(b)) for a, b in parts if isinstance(a, ast.Name)})
    return pairs


def _repeats(version: Version) -> Iterator[Slip]:
    """The same expression twice, where only two different ones make sense."""
    for node in version.step_of:
        seen: set[tuple[str, ...]] = set()
        for part in _alternatives(node):
            if (words := words_of(part)) in seen and not _may_differ(part):
                message = f"{quoted(part)} is here twice: one was probably meant to differ."
                yield Slip(version.path, part, "", message, key=words)
                break
            seen.add(words)


def _alternatives(node: ast.AST) -> list[ast.expr]:
    """`x != x` is left out, as it tests for NaN."""
    match node:
        case ast.BoolOp():
            return node.values
        case ast.IfExp():
            return [node.body, node.orelse]
        case ast.Compare(left, [ast.Lt() | ast.Gt() | ast.LtE() | ast.GtE() | ast.Is()], [right]):
            return [left, right]
        case ast.Dict():
            return [key or value for key, value in zip(node.keys, node.values, strict=True)]
        case ast.If(test, _, [ast.If(other)]):
            return [test, other]
    return []


def _may_differ(part: ast.expr) -> bool:
    calls = (node for node in ast.walk(part) if isinstance(node, ast.Call))
    return any(_NEW_EACH_TIME.search(ast.unparse(call.func)) for call in calls)


UNADAPTED_COPY = slip_rule("unadapted-copy", unadapted_copy, "F601", "RUF034")
