"""Take one draft to the gate, without the edits that it does not need."""

import ast
from collections import Counter
from collections.abc import Sequence

from vibebot.gate.gate import Gate
from vibebot.gate.patch import Patch, Verdict
from vibebot.repair.llm.function import shape
from vibebot.repair.llm.region import Region, Unusable
from vibebot.repair.problem import Problem
from vibebot.scan.index.nodes import Function
from vibebot.scan.source.change import Change
from vibebot.scan.source.line_map import LineMap
from vibebot.scan.source.text import Source

# Each costs a run of the scoped tests.
_MAX_UNDONE = 4


def submit_draft(
    gate: Gate, problem: Problem, region: Region, text: str, notes: Sequence[str]
) -> Verdict:
    """`text` is the region's whole file, as the draft would have it."""

    def patch(lines: list[str]) -> Patch:
        title = f"Fix `{region.name}`" if region.name else f"Fix {region.path}"
        note = "\n".join(f"{note[0].upper()}{note[1:]}." for note in notes)
        files = _files(problem, region, lines)
        return Patch(title, "model", "bugfix", files, (problem.finding.id,), note=note)

    old, lines = region.source.lines, text.split("\n")
    hunks = LineMap(old, lines).hunks
    if len(hunks) > 1:
        verdict = gate.check(*problem.pending, patch(lines))
        if not verdict.proof:
            return verdict
        for was, now in reversed(hunks[:_MAX_UNDONE]):
            smaller = list(lines)
            smaller[now.start - 1 : now.stop - 1] = old[was.start - 1 : was.stop - 1]
            try:
                lines = smaller if gate.check(*problem.pending, patch(smaller)).proof else lines
            except Unusable:
                continue
    return gate.submit(*problem.pending, patch(lines))


def _files(problem: Problem, region: Region, lines: list[str]) -> dict[str, bytes]:
    if shape(lines) == shape(region.source.lines):
        raise Unusable("the code is unchanged")
    files = region.saved("\n".join(lines))
    if problem.finding.rule == "test-failure" and _undoes(problem.change, region, files):
        raise Unusable("it only undoes the author's change")
    return files


def _undoes(change: Change, region: Region, files: dict[str, bytes]) -> bool:
    """Whether the patch only takes hunks out of the diff, or brings the old function back."""
    patched, path = change.patched(files), region.path
    old = _bodies(change.base.source(change.old_path(path) or ""), region.name)
    new = _bodies(patched.head.source(path), region.name) - _bodies(region.source, region.name)
    return bool(old & new) or _edits(patched, path) < _edits(change, path)


def _bodies(source: Source | None, name: str) -> set[str]:
    """What each function of this name does, whatever its docstring says."""
    nodes = ast.walk(source.tree) if source and source.tree else ()
    return {
        "".join(map(ast.dump, [node.args, *node.body[ast.get_docstring(node) is not None :]]))
        for node in nodes
        if isinstance(node, Function) and node.name == name
    }


def _edits(change: Change, path: str) -> Counter[tuple[str, ...]]:
    """The diff's hunks in one file, by their text alone."""
    old, new = change.base.source(change.old_path(path) or ""), change.head.source(path)
    texts = (
        (
            shape([old.line(n) for n in hunk.old] if old else []),
            shape([new.line(n) for n in hunk.new] if new else []),
        )
        for hunk in change.hunks(path)
    )
    return Counter((was, now) for was, now in texts if was != now)
