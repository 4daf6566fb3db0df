"""Note the changed lines that no test executed."""

import ast
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, groupby

from vibebot.checks import Checked, first_column
from vibebot.checks.tests import is_wanted
from vibebot.scan.filters.silence import has_noqa, is_sample
from vibebot.scan.finding import Finding, with_ids
from vibebot.scan.index.nodes import BLOCKS, Definition, Function, decorators, extent
from vibebot.scan.rules.run_time import UNEXECUTED_LINES
from vibebot.scan.source.codebase import Codebase
from vibebot.scan.source.text import Source
from vibebot.workspace import Workspace

_NO_COVER = re.compile(r"#\s*pragma:?\s*no\s*cover", re.IGNORECASE)
_MOST_RANGES = 5


def note_unexecuted_lines(workspace: Workspace, checked: Checked) -> Checked:
    """Add the notes and the counts, unless a test failed: then much is left unexecuted."""
    change, outcome = checked.change, checked.tests
    if not (outcome and outcome.status in ("passed", "none") and change.base.snapshot.files):
        return checked
    from vibebot.runner.edits import edited_functions
    from vibebot.runner.selection import has_tests

    results = outcome.tally.results.values()
    if not (results or has_tests(change.head)):
        return checked
    untraced = any(not result.footprint and result.status == "passed" for result in results)
    if untraced and not any(result.footprint for result in results):  # as under coverage.py
        return checked
    ran = defaultdict[str, set[int]](set)
    for executed in (outcome.tally.loaded, *(result.executed for result in results)):
        for path in executed:
            ran[path].update(executed[path])
    found, total, missed = list[Finding](), 0, 0
    for path, name, function in edited_functions(change):
        source = change.head.source(path)
        is_wanted_here = is_wanted(workspace, UNEXECUTED_LINES, path)
        if source and is_wanted_here and not is_sample(change.head, path):
            steps, added = list(_steps(function, source)), change.added_lines(path)
            unrun = (step for step in steps if ran[path].isdisjoint(step))
            lines = sorted(added.intersection(chain(*unrun)))
            total, missed = total + len(added.intersection(chain(*steps))), missed + len(lines)
            found += [_note(change.head, path, name, lines, untraced)] if lines else []
    notes = with_ids((note for note in found if not has_noqa(change.head, note)), lambda _: None)
    tests = replace(outcome, changed_lines=total, executed_lines=total - missed)
    return replace(checked, findings=(*checked.findings, *notes), tests=tests)


def _steps(function: Function, source: Source) -> Iterator[list[int]]:
    """The lines of each statement in `function` that does something; of a block, its header's."""
    is_stub = {"overload", "abstractmethod"}.intersection(decorators(function))
    waiting: list[ast.AST] = [] if is_stub else [function]
    for node in waiting:
        inner = [child for block in BLOCKS for child in getattr(node, block, ())]
        lines = extent(node.pattern if isinstance(node, ast.match_case) else node)
        if inner and not isinstance(node, ast.match_case):
            below = inner[0].pattern if isinstance(inner[0], ast.match_case) else inner[0]
            lines = range(lines.start, max(extent(below).start, lines.start + 1))
        if any(_NO_COVER.search(source.line(line)) for line in lines):
            continue
        if node is function or not isinstance(node, Definition):
            waiting += inner
        if node is not function and not _does_nothing(node):
            yield [line for line in lines if source.line(line).strip()[:1] not in ("", "#")]


def _does_nothing(node: ast.AST) -> bool:
    """Whether Python may compile `node` to no instruction, and so never report its line."""
    match node:
        case ast.Expr(ast.Constant()) | ast.AnnAssign(value=None):
            return True
        case ast.While(ast.Constant()) | ast.If(ast.Constant()):
            return True
    silent = ast.Pass | ast.Global | ast.Nonlocal | ast.Try | ast.ExceptHandler | ast.match_case
    return isinstance(node, silent)


def _note(head: Codebase, path: str, name: str, lines: list[int], untraced: bool) -> Finding:
    runs = [[n for _, n in run] for _, run in groupby(enumerate(lines), key=lambda p: p[1] - p[0])]
    shown = [f"{run[0]}-{run[-1]}" if run[1:] else str(run[0]) for run in runs]
    listed = ", ".join([*shown[:_MOST_RANGES], *(["..."] if shown[_MOST_RANGES:] else [])])
    message = f"no test executes changed line{'s' if lines[1:] else ''} {listed} of {name}"
    message += ", unless in a child process or a very long test" if untraced else ""
    return UNEXECUTED_LINES.at(path, lines[0], first_column(head, path, lines[0]), message, name)
