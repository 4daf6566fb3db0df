"""Take one draft to the gate, without the edits that it does not need."""

import ast
import builtins
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import islice

from vibebot.gate.gate import Gate
from vibebot.gate.guards import objection
from vibebot.gate.losses import loss
from vibebot.gate.patch import Patch, Verdict
from vibebot.reducer import Undo, reduce
from vibebot.reducer.parts import all_parts
from vibebot.reducer.statement_map import StatementMap, code_of
from vibebot.repair.challenge import Challenge
from vibebot.repair.defect import Defect
from vibebot.repair.llm.reductions import parts, simplifications
from vibebot.repair.llm.region import Region, Unusable
from vibebot.repair.llm.snippets import shape
from vibebot.scan.index.module import Module
from vibebot.scan.index.nodes import Function
from vibebot.scan.source.change import Change
from vibebot.scan.source.text import Source

# A try costs a run of the failing test, and a check a run of all the scoped tests.
_MAX_TRIES = 40
_MAX_CHECKS = 4
_MAX_PARTS = 12
_SECONDS_FOR_A_TRY = 1.0


class Unsettled(Exception):
    """The model's fix passes the tests, but is no more than a hint, so asking on is no use."""


def submit_draft(
    gate: Gate, defect: Defect, region: Region, text: str, notes: Sequence[str]
) -> Verdict:
    """`text` is the region's whole file, as the draft would have it."""

    def patch(text: str) -> Patch:
        title = f"Fix `{region.name}`" if region.name else f"Fix {region.path}"
        note = "\n".join(f"{note[0].upper()}{note[1:]}." for note in notes)
        files = _files(defect, region, text.split("\n"))
        return Patch(title, "model", "bugfix", files, (defect.finding.id,), note=note)

    verdict = gate.check(*defect.pending, patch(text))
    if not verdict.proof:
        if not (part := _passing_part(gate, defect, region.source, text, patch)):
            return verdict
        text = part
    if defect.rivals:
        return _settle(gate, defect, patch(text))
    gate.progress("Reducing the model's draft")
    texts = [text, *_ever_smaller(gate, defect, region.source, text, patch)]
    # The nearest tests led the way, so the others may refuse the last steps.
    for smallest in dict.fromkeys([*texts[::-1][:_MAX_CHECKS], text]):
        challenge = Challenge(gate.workspace.open_runner(), defect, [fix := patch(smallest)])
        if flaw := challenge.flaw(fix):
            verdict = Verdict(None, f"the tests pass, but {flaw}")
        elif (verdict := gate.submit(*defect.pending, challenge.annotated(fix))).proof:
            break
        elif verdict.is_hint:
            raise Unsettled(f"{_shown(region.source, smallest)} passes, but {verdict.reason}")
    return verdict


def _shown(old: Source, text: str) -> str:
    edit = StatementMap(old, Source.of(text))
    new = [*edit.changed.values(), *edit.added]
    return f"`{code_of(edit.after, new[0])}`" if len(new) == 1 else "the model's fix"


def _passing_part(
    gate: Gate, defect: Defect, old: Source, text: str, patch: Callable[[str], Patch]
) -> str:
    """A refused draft may hold the fix, beside a needless change that spoils it."""
    for part in islice(parts(old, Source.of(text)), _MAX_PARTS if defect.failures else 0):
        if _unbound(part) - _unbound(old.text):
            continue
        try:
            smaller = patch(part)
        except Unusable:
            continue
        if (
            not objection(smaller, defect.change, gate.scope, gate.findings, defect.failures)
            and gate.workspace.open_runner().mends(
                defect.change.head, smaller.files, defect.failures[0]
            )
            and gate.check(*defect.pending, smaller).proof
        ):
            return part
    return ""


def _settle(gate: Gate, defect: Defect, draft: Patch) -> Verdict:
    """Submit the search's edit that behaves as the model's own fix does."""
    challenge = Challenge(gate.workspace.open_runner(), defect, [draft, *defect.rivals])
    agreeing = [rival for rival in defect.rivals if not challenge.difference(rival, draft)]
    if (
        not agreeing
        or not challenge.has_inputs
        or any(challenge.difference(agreeing[0], other) for other in agreeing)
    ):
        raise Unsettled("the model's own fix agrees with neither")
    note = "Another edit passes the tests too, but the model's own fix behaves as this one does."
    patch = challenge.annotated(agreeing[0])
    return gate.submit(*defect.pending, replace(patch, note=f"{patch.note}\n{note}".strip()))


def _ever_smaller(
    gate: Gate, defect: Defect, old: Source, text: str, patch: Callable[[str], Patch]
) -> Iterator[str]:
    """Take each reduction that still mends the defect, until none does."""
    simplified: set[str] = set()
    current = text

    def undos(text: str) -> Iterator[Undo]:
        edit = StatementMap(old, Source.of(text))
        simpler = list(simplifications(edit))
        simplified.update(undo.applied(text) for undo in simpler)
        for undo in (*all_parts(edit), *simpler):
            smaller = undo.applied(text)
            # Cutting a fix down must not turn it into the removal of what it corrects.
            takes_more = loss(StatementMap(old, Source.of(smaller))) and not loss(edit)
            if not (takes_more or _unbound(smaller) - _unbound(text)):
                yield undo

    def holds(smaller: str) -> bool:
        try:
            exactly = smaller in simplified
            return _still_mends(gate, defect, patch(smaller), patch(current), exactly)
        except Unusable:
            return False

    for smaller in reduce(text, undos, holds, _MAX_TRIES if defect.failures else _MAX_CHECKS):
        yield (current := smaller)


def _still_mends(gate: Gate, defect: Defect, smaller: Patch, draft: Patch, exactly: bool) -> bool:
    if not defect.failures:
        return not exactly and bool(gate.check(*defect.pending, smaller).proof)
    runner = gate.workspace.open_runner()
    if not runner.mends(defect.change.head, smaller.files, defect.failures[0]):
        return False
    challenge = Challenge(runner, defect, [smaller, draft], _SECONDS_FOR_A_TRY)
    return challenge.passed and challenge.stands_for(smaller, draft, exactly)


def _unbound(text: str) -> set[str]:
    """The names that the file reads and does not define. For broken code, one that no file has."""
    module = Module(Source.of(text))
    reads = (node for node in module.nodes if isinstance(node, ast.Name))
    free = {n.id for n in reads if module.home(n.id, n) is module.tree} - module.names.keys()
    return free - set(dir(builtins)) if module.parses else {""}


def _files(defect: Defect, region: Region, lines: list[str]) -> dict[str, bytes]:
    if shape(lines) == shape(region.source.lines):
        raise Unusable("the code is unchanged")
    files = region.saved("\n".join(lines))
    if defect.finding.rule == "test-failure" and _undoes(defect.change, region, files):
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
