"""Code as a list of steps, which can be compared whatever their layout and comments."""

import ast
from collections.abc import Iterator
from functools import cached_property

from vibebot.scan.source.line_map import LineMap

_LEFT_OUT = ast.stmt | ast.ExceptHandler | ast.match_case | ast.expr_context
_LEAST_LIKENESS = 0.5
# Pairing is quadratic, and code with more edits than this was written anew.
_MOST_PAIRS = 2500


class Step:
    """A simple statement, or the head of a compound one. `words` has one word for each part."""

    def __init__(self, node: ast.stmt) -> None:
        self.node = node
        self.parts = list(_parts(node))
        self.words = tuple(map(_word, self.parts))

    @cached_property
    def shape(self) -> tuple[type, ...]:
        """Equal for steps that differ only in their names and literals."""
        return tuple(map(type, self.parts))

    def swaps(self, other: "Step") -> Iterator[tuple[ast.AST, ast.AST]]:
        """Each part for which `other` has a different one in the same place, with that one."""
        for mine, its in LineMap(self.words, other.words).hunks:
            if len(mine) == len(its):
                pairs = zip(mine, its, strict=True)
                yield from ((self.parts[a - 1], other.parts[b - 1]) for a, b in pairs)


def words_of(node: ast.AST) -> tuple[str, ...]:
    """Equal for equal expressions."""
    return tuple(map(_word, _parts(node)))


def pair_steps(old: list[Step], new: list[Step]) -> dict[Step, Step]:
    """For each new step that was kept, moved or edited, the old step that it came from."""
    places = LineMap([" ".join(s.words) for s in old], [" ".join(s.words) for s in new])
    origins = {step: old[at - 1] for n, step in enumerate(new, 1) if (at := places.old_line(n))}
    removed = {old[n - 1]: None for n in sorted(places.removed)}
    added = [new[n - 1] for n in sorted(places.added)]
    if len(removed) * len(added) <= _MOST_PAIRS:
        pairs = [(_likeness(was, now), was, now) for was in removed for now in added]
        for likeness, was, now in sorted(pairs, key=lambda pair: -pair[0]):
            if likeness >= _LEAST_LIKENESS and was in removed and now not in origins:
                origins[now] = was
                del removed[was]
    return origins


def _likeness(one: Step, other: Step) -> float:
    """The share of words in common. Two assignments to one variable are always alike."""
    mine, its = set(one.words), set(other.words)
    shared = len(mine & its) / len(mine | its)
    match one.node, other.node:
        case ast.Assign([ast.Name(name)]), ast.Assign([ast.Name(same)]) if name == same:
            return (1 + shared) / 2
    return shared


def _parts(start: ast.AST) -> Iterator[ast.AST]:
    """In the order of the source, without inner blocks and annotations."""
    waiting = [start]
    while waiting:
        yield (node := waiting.pop())
        if not isinstance(node, ast.Name | ast.Constant):
            hints = getattr(node, "annotation", None), getattr(node, "returns", None)
            children = ast.iter_child_nodes(node)
            waiting += [n for n in children if not isinstance(n, _LEFT_OUT) and n not in hints][
                ::-1
            ]


def _word(node: ast.AST) -> str:
    match node:
        case ast.Name(id=name) | ast.arg(arg=name) | ast.alias(name=name):
            return name
        case ast.Attribute():
            return f".{node.attr}"
        case ast.Constant(value):
            return hex(value) if type(value) is int else repr(value)  # `repr` limits digits.
        case ast.keyword():
            return f"{node.arg}="
        case ast.AnnAssign():
            return "<Assign>"
    return f"<{type(node).__name__}>"
