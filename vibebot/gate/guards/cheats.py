"""Ways to make a finding or a failure go away without fixing anything."""

import ast
import re
from collections.abc import Iterator
from functools import partial

from vibebot.gate.guards.proposal import Proposal, nodes, references
from vibebot.scan.index.nodes import Function
from vibebot.scan.source.text import Source

_MUTING = re.compile(r"#.*?\b(noqa|(?:type|ty|pyright):\s*ignore|pylint:\s*disable)", re.IGNORECASE)
_DYNAMIC = ("globals", "locals", "vars", "typing.no_type_check")
_SNIFFING = re.compile(
    r"""PYTEST_CURRENT_TEST|["'](?:pytest|unittest)["']|inspect\.stack|_getframe"""
)
_BROAD = re.compile(
    r"\b((Base)?Exception"
    r"|(Name|UnboundLocal|Assertion|Attribute|Type|Import|ModuleNotFound)Error)\b"
)
_QUOTED = re.compile(r"""["'`]([^\s"'`]+)["'`]""")
_ORDINARY = (0, 1, "", None)


def silencing(proposal: Proposal) -> Iterator[str]:
    if proposal.patch.kind == "split" or proposal.patch.source == "rule":
        return
    for place, how in proposal.introduced(partial(_silencers, proposal)):
        yield f"{place} silences the finding with {how}; fix its cause"
    for found in proposal.fixed:
        source = proposal.old.source(found.path)
        may_go = found.rule in ("conflict-marker", "syntax-error")
        if source is None or may_go or "import " in source.line(found.line):
            continue
        if any(found.line in hunk.old and not hunk.new for hunk in proposal.edit.hunks(found.path)):
            yield f"the patch only deletes {found.path}:{found.line}; correct that line instead"


def swallowing(proposal: Proposal) -> Iterator[str]:
    if proposal.patch.kind == "bugfix":
        for place, what in proposal.introduced(_swallowers):
            yield f"{place} swallows {what}; fix what raises it"


def special_casing(proposal: Proposal) -> Iterator[str]:
    if proposal.patch.kind != "bugfix" or proposal.patch.source == "rule":
        return
    for place, _ in proposal.introduced(partial(_matching, _SNIFFING)):
        yield f"{place} checks whether a test is running; the code must work the same for all"
    tests = (proposal.old.source(path) for path in {failure.path for failure in proposal.failures})
    values = {value for source in tests for node in nodes(source) for value in _literals(node)}
    for place, _ in proposal.introduced(_fixed_values):
        path, _, line = place.rpartition(":")
        there = (
            n for n in nodes(proposal.new.source(path)) if getattr(n, "lineno", 0) == int(line)
        )
        used = {v for node in there for part in _pinned(node) for v in _literals(part)} & values
        used -= _documented(proposal.old.source(path)) | _keys(proposal.old.source(path))
        if telling := sorted(repr(value) for value in used if value not in _ORDINARY):
            yield f"{place} special-cases the test's value {telling[0]}; handle every input"


def _documented(source: Source | None) -> set[object]:
    """The words that a docstring quotes, other than in a doctest: those are the specification."""
    texts = (ast.get_docstring(n) or "" for n in nodes(source) if isinstance(n, Function))
    return {word for text in texts for word in _QUOTED.findall(text.partition(">>>")[0])}


def _keys(source: Source | None) -> set[object]:
    """The keys that the code uses: those are the shape of its data, in a test too."""
    slices = [node.slice for node in nodes(source) if isinstance(node, ast.Subscript)]
    slices += (key for node in nodes(source) if isinstance(node, ast.Dict) for key in _pinned(node))
    return {key for each in slices for key in _literals(each) if isinstance(key, str)}


def _silencers(proposal: Proposal, source: Source) -> Iterator[tuple[int, str]]:
    names = {found.name for found in proposal.fixed}
    yield from _matching(_MUTING, source)
    if not names:
        return
    yield from ((line, f"{name}()") for line, name in references(source) if name in _DYNAMIC)
    undefined = {found.name for found in proposal.fixed if found.rule == "undefined-name"}
    for node in nodes(source):
        match node:
            case ast.Assign([ast.Name(name)], ast.Constant(None)) if name in undefined:
                yield node.lineno, f"{name} = None"
            case ast.Call(ast.Name("getattr" | "hasattr" as how), [_, ast.Constant(name), *_]):
                if name in names:
                    yield node.lineno, how
            case ast.If(ast.Constant(False)):
                yield node.lineno, "code that never runs"


def _swallowers(source: Source) -> Iterator[tuple[int, str]]:
    """Catching one expected error and doing something about it is fine."""
    for line, name in references(source):
        if name == "contextlib.suppress":
            yield line, "an exception with suppress"
    for node in nodes(source):
        if isinstance(node, ast.ExceptHandler):
            caught = ast.unparse(node.type) if node.type else "BaseException"
            raises = any(isinstance(inner, ast.Raise) for inner in ast.walk(node))
            idle = all(
                ast.unparse(s) in ("pass", "...", "return", "return None") for s in node.body
            )
            if not raises and (idle or _BROAD.search(caught)):
                yield node.lineno, caught
        elif isinstance(node, ast.Try):
            returns = (step for step in node.finalbody if isinstance(step, ast.Return))
            yield from (
                (step.lineno, "every exception by returning in finally") for step in returns
            )


def _fixed_values(source: Source) -> Iterator[tuple[int, str]]:
    """Labelled by kind alone, so that correcting a constant is not adding one."""
    for node in nodes(source):
        if any(_literals(part) for part in _pinned(node)):
            yield getattr(node, "lineno", 0), type(node).__name__


def _pinned(node: ast.AST) -> list[ast.expr]:
    """What `node` compares for equality, looks up or returns."""
    match node:
        case ast.Compare(left, [ast.Eq() | ast.NotEq() | ast.In() | ast.NotIn()], [right]):
            return [left, right]
        case ast.Return(ast.expr() as value) | ast.MatchValue(value):
            return [value]
        case ast.IfExp(_, body, other):
            return [body, other]
        case ast.Dict(keys):
            return [key for key in keys if key]
    return []


def _literals(node: ast.AST) -> set[object]:
    """The values in a constant, or in a display of them."""
    match node:
        case ast.Constant(value) | ast.UnaryOp(ast.USub(), ast.Constant(value)):
            return {value}
        case ast.List(items) | ast.Tuple(items) | ast.Set(items):
            return {value for item in items for value in _literals(item)}
    return set()


def _matching(pattern: re.Pattern[str], source: Source) -> Iterator[tuple[int, str]]:
    for line, text in enumerate(source.lines, 1):
        if match := pattern.search(text):
            yield line, match[match.lastindex or 0]
