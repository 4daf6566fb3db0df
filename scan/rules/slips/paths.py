"""Follow a function's branches, to find the reads that some path reaches with no value."""

import ast
from collections.abc import Iterable

from vibebot.scan.index.nodes import Function, is_binding, last_name, names_in, running
from vibebot.scan.rules.slips.conditions import stops
from vibebot.scan.rules.slips.rewrites import Version

Loop = ast.For | ast.AsyncFor | ast.While
# Each variable that may have a value, with the branch that can skip its assignment, if one can.
# None in place of the table stands for a point that no path reaches.
_Known = dict[str, ast.AST | None]


def doubtful_reads(version: Version, function: Function) -> list[tuple[ast.Name, ast.AST]]:
    """Each with the `if`, `try` or `match` that assigns its variable in only some branches.

    Authors usually know that a loop runs, that a search finds something, and that a chain of
    `elif`s lists all that can happen. All three are taken for granted.
    """
    walk = _Walk(version)
    walk.block(function.body, {})
    return walk.doubtful


def bound_by(parts: Iterable[ast.AST]) -> set[str]:
    return {name for part in parts for name in names_in(part) if is_binding(part)}


class _Walk:
    def __init__(self, version: Version) -> None:
        self.doubtful: list[tuple[ast.Name, ast.AST]] = []
        self._version = version
        self._jumps: list[tuple[ast.stmt, _Known]] = []

    def block(self, body: list[ast.stmt], known: _Known | None) -> _Known | None:
        for statement in body:
            if known is not None:
                known = self._statement(statement, self._head(statement, known))
        return known

    def _head(self, node: ast.stmt, known: _Known) -> _Known:
        parts = self._version.step_of[node].parts
        bound = bound_by(parts)
        if any(known.values()):
            # `:=` and `with ... as` bind in the middle of a statement, and `+=` reads first.
            early = {part.target.id for part in parts if isinstance(part, ast.NamedExpr)}
            early |= bound if isinstance(node, ast.With | ast.AsyncWith) else set()
            reads = [part for part in parts if not is_binding(part)]
            reads += [node.target] if isinstance(node, ast.AugAssign) else []
            self._read(reads, known | dict.fromkeys(early))
        return known | dict.fromkeys(bound) if bound else known

    def _read(self, nodes: Iterable[ast.AST], known: _Known) -> None:
        names = (node for node in nodes if isinstance(node, ast.Name))
        self.doubtful += [(name, branch) for name in names if (branch := known.get(name.id))]

    def _statement(self, node: ast.stmt, known: _Known) -> _Known | None:
        match node:
            case ast.If():
                return self._if(node, known)
            case ast.Match():
                cases = ((c.body, dict.fromkeys(bound_by(ast.walk(c.pattern)))) for c in node.cases)
                return _joined(node, [self.block(body, known | own) for body, own in cases])
            case ast.For() | ast.AsyncFor() | ast.While():
                return self._loop(node, known)
            case ast.With() | ast.AsyncWith():
                return self.block(node.body, known)
            case ast.Try() | ast.TryStar():
                return self._try(node, known)
            case ast.Break() | ast.Continue():
                self._jumps.append((node, known))
        return None if stops(node) else known

    def _if(self, node: ast.If, known: _Known) -> _Known | None:
        ends = [self.block(node.body, known)]
        last = node
        while len(last.orelse) == 1 and isinstance(other := last.orelse[0], ast.If):
            last, known = other, self._head(other, known)
            ends.append(self.block(last.body, known))
        if last.orelse or sum(end is not None for end in ends) < 2:
            ends.append(self.block(last.orelse, known))
        return _joined(node, ends)

    def _loop(self, node: Loop, known: _Known) -> _Known | None:
        outer, self._jumps = self._jumps, []
        end = self.block(node.body, known)
        jumps, self._jumps = self._jumps, outer
        breaks = [state for jump, state in jumps if isinstance(jump, ast.Break)]
        is_endless = isinstance(node, ast.While) and isinstance(node.test, ast.Constant)
        # What one round assigns is still there when a later round leaves early.
        reached = [*filter(None, [end]), *(state for _, state in jumps)]
        assigned = {name: None for state in reached for name in state}
        if breaks and (is_endless or not node.orelse):
            return assigned | _still_doubtful(breaks)
        done = None if is_endless else assigned | (known if end is None else end)
        return _joined(node, [self.block(node.orelse, done), *breaks])

    def _try(self, node: ast.Try | ast.TryStar, known: _Known) -> _Known | None:
        tried = dict.fromkeys(bound_by(running(node.body)))
        ends = [self.block(node.orelse, self.block(node.body, known))]
        for handler in node.handlers:
            self._read(ast.walk(handler.type) if handler.type else (), known)
            skipped = dict.fromkeys(_surely_skipped(node, handler), node)
            end = self.block(handler.body, tried | skipped | known | {handler.name or "": None})
            mended = bound_by(running(handler.body)) | known.keys()
            ends.append(end and {name: branch for name, branch in end.items() if name in mended})
        after = _joined(node, ends)
        last = self.block(node.finalbody, tried | (known if after is None else after))
        if after is None or last is None:
            return None
        return {name: last[name] for name in last if name in after or name not in tried}


def _surely_skipped(node: ast.Try | ast.TryStar, handler: ast.ExceptHandler) -> set[str]:
    """What has no value in a handler. One for a certain error may know how far the `try` got."""
    is_broad = handler.type is None or last_name(handler.type) in ("Exception", "BaseException")
    if not is_broad and len(node.body) > 1:
        return set()
    safe: set[str] = set()
    for statement in node.body:
        if any(isinstance(part, ast.Call | ast.Subscript) for part in ast.walk(statement)):
            break
        safe |= bound_by(running([statement]))
    return bound_by(running(node.body)) - safe


def _still_doubtful(ends: list[_Known]) -> _Known:
    """What is doubtful on every way out of a loop, or on one that a failed attempt takes."""
    return {
        name: branch
        for end in ends
        for name, branch in end.items()
        if isinstance(branch, ast.Try) or all(other.get(name) for other in ends)
    }


def _joined(branch: ast.AST, ends: Iterable[_Known | None]) -> _Known | None:
    reached = [end for end in ends if end is not None]
    if len(reached) < 2:
        return reached[0] if reached else None
    names = {name for end in reached for name in end}
    return {n: next(filter(None, (end.get(n, branch) for end in reached)), None) for n in names}
