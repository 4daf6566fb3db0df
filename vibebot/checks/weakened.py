"""Find tests that a diff loosens, skips or deletes, although its code would fail them."""

import ast
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from vibebot.checks import Checked, first_column
from vibebot.checks.assertions import assertions, is_looser, only_in, successor
from vibebot.checks.tests import is_wanted
from vibebot.runner.blame import old_id, recall
from vibebot.runner.runner import overlaid
from vibebot.runner.worker.wire import Plan, Result, file_of
from vibebot.scan.filters.silence import has_noqa
from vibebot.scan.finding import Finding, with_ids
from vibebot.scan.index.module import Module, read_module
from vibebot.scan.index.nodes import Function, extent, last_name, origin
from vibebot.scan.rules.run_time import WEAKENED_TEST
from vibebot.scan.source.change import Change
from vibebot.scan.source.codebase import is_test_code
from vibebot.workspace import Workspace

_SKIPPING = re.compile(r"skip(if|If|Unless|Test)?|SkipTest|xfail|expectedFailure|importorskip")
# How a test fails when what it tested was removed.
_SUBJECT_GONE = re.compile(
    r"(Import|ModuleNotFound|Name)Error|AttributeError: (?!'NoneType')|TypeError: .*argument"
    r"|KeyError|.*NoReverseMatch|fixture '"
)
_WORD = re.compile(r"[^\W\d][\w-]{2,}")
_LONGEST_QUOTE = 100


class _EditedTest(NamedTuple):
    """A test of the base that may now demand less. `path` is where its file is, or was."""

    path: str
    name: str
    old: Function
    new: Function | None
    is_skipped: bool

    @property
    def test(self) -> str:
        return f"{self.path}::{self.name.replace('.', '::')}"


def find_weakened_tests(workspace: Workspace, checked: Checked) -> Checked:
    """Run the base's version of each such test against the new code."""
    change = checked.change
    touched = {*change.changed, *change.deleted}
    has_run = checked.tests and checked.tests.status != "skipped"
    if not has_run or change.other_parents or all(map(is_test_code, touched)):
        return checked
    paths = [
        p for p in sorted(touched) if is_test_code(p) and is_wanted(workspace, WEAKENED_TEST, p)
    ]
    edited = list(_edited_tests(change, paths))
    if not edited:
        return checked
    workspace.progress("Running the old version of the tests that changed")
    found: dict[str, Finding] = {}
    for each, failure in _old_failures(workspace, change, edited):
        if each.test not in found and (finding := _judge(change, each, failure)):
            found[each.test] = finding
    kept = (finding for finding in found.values() if not has_noqa(change.head, finding))
    return replace(checked, findings=(*checked.findings, *with_ids(kept, lambda _: None)))


def _edited_tests(change: Change, paths: Sequence[str]) -> Iterator[_EditedTest]:
    paths = [path for path in paths if path.endswith(".py")]
    olds = {path: read_module(change.base, change.old_path(path) or "") for path in paths}
    news = {path: read_module(change.head, path) for path in paths}
    added = [
        (path, name, function)
        for path in paths
        for name, function in _tests(news[path]).items()
        if name not in _tests(olds[path])
    ]
    for path in (path for path in paths if path in change.deleted or news[path].parses):
        now = _tests(news[path])
        for name, old in _tests(olds[path]).items():
            new = now.get(name)
            if new is None and any(_stands_for(other, old) for _, _, other in added):
                continue
            is_skipped = bool(new and _skips(news[path], name) - _skips(olds[path], name))
            if new is None or is_skipped or only_in(old, new) or _has_lost_cases(old, new):
                yield _EditedTest(path, name, old, new, is_skipped)


def _tests(module: Module) -> dict[str, Function]:
    named = module.definitions.items()
    return {n: f for n, f in named if isinstance(f, Function) and f.name.startswith("test")}


def _stands_for(new: Function, old: Function) -> bool:
    """Whether a new test is a deleted one, moved or renamed, and no weaker."""
    pairs = [(lost, successor(lost, old, new)) for lost in only_in(old, new)]
    calls = [{last_name(n) for n in ast.walk(f) if isinstance(n, ast.Call)} for f in (old, new)]
    is_alike = new.name == old.name or 2 * len(calls[0] & calls[1]) > len(calls[0])
    return is_alike and all(after and not is_looser(after, lost) for lost, after in pairs)


def _skips(module: Module, name: str) -> set[str]:
    """Whatever may keep a test from running: on it, in it, on its class or on its file."""
    function = module.definitions[name]
    parts: list[ast.AST] = [function]
    for owner in module.ancestors(function):
        parts += getattr(owner, "decorator_list", ())
        if isinstance(owner, ast.Module | ast.ClassDef):
            parts += (part for part in owner.body if isinstance(part, ast.Assign | ast.Expr))
    nodes = [node for part in parts for node in ast.walk(part)]
    named = (n for n in nodes if isinstance(n, ast.Call | ast.Attribute | ast.Name))
    skips = {ast.unparse(node) for node in named if _SKIPPING.fullmatch(last_name(node))}
    returns = (n for n in getattr(function, "body", [])[:-1] if isinstance(n, ast.Return))
    return skips.union(map(ast.unparse, returns))


def _has_lost_cases(old: Function, new: Function) -> bool:
    """Whether rows of `parametrize` are gone, with none in their place."""
    return _cases(new) < _cases(old) and bool(_cases(new))


def _cases(function: Function) -> set[str]:
    calls = (d for d in function.decorator_list if isinstance(d, ast.Call))
    tables = (call.args[1] for call in calls if last_name(call) == "parametrize" and call.args[1:])
    return {ast.dump(row) for table in tables for row in getattr(table, "elts", ())}


def _old_failures(
    workspace: Workspace, change: Change, edited: Sequence[_EditedTest]
) -> Iterator[tuple[_EditedTest, Result]]:
    """The old versions of tests that pass on the base, and fail twice with the new code."""
    runner, by_test = workspace.open_runner(), {each.test: each for each in edited}
    files = {each.path: _old_file(change, each.path) for each in edited}
    restored = overlaid(change.head, files)
    plan, failed = Plan(tuple(by_test), runner.tests.timeout), list[Result]()
    for _ in range(2):
        failed = [r for r in runner.run(restored, plan).failed if "::" in r.test and not r.hung]
        plan = replace(plan, targets=tuple(result.test for result in failed))
    before = recall(runner, change.base, (old_id(change, result.test) for result in failed))()
    for result, was in zip(failed, before, strict=True):
        each = by_test.get(result.test.partition("[")[0])
        if each and was and was.status == "passed":
            yield each, result


def _old_file(change: Change, path: str) -> bytes:
    """A test file of the base, in which the import of a removed name stops no other test."""
    source = change.base.source(change.old_path(path) or "")
    assert source and source.tree
    lines, kept = list(source.lines), read_module(change.head, path).names
    for node in source.tree.body:
        if isinstance(node, ast.Import | ast.ImportFrom) and not node.col_offset:
            bound = {(alias.asname or alias.name).partition(".")[0] for alias in node.names}
            if bound - kept.keys() - {"*"} and getattr(node, "module", "") != "__future__":
                # On one line, so that the lines below keep their numbers.
                script = "".join(map("try: {}\nexcept ImportError: pass\n".format, _singly(node)))
                rows = extent(node)
                lines[rows.start - 1 : rows.stop - 1] = [f"exec({script!a})", *[""] * len(rows[1:])]
    return source.encode("\n".join(lines))


def _singly(node: ast.Import | ast.ImportFrom) -> Iterator[str]:
    start = f"from {origin(node)} import" if isinstance(node, ast.ImportFrom) else "import"
    return (f"{start} {ast.unparse(alias)}" for alias in node.names)


def _judge(change: Change, edited: _EditedTest, failure: Result) -> Finding | None:
    old, new = edited.old, edited.new
    lines = {frame.line for frame in failure.frames if frame.path == file_of(failure.test)}
    failing = next((a for a in assertions(old)[::-1] if not lines.isdisjoint(a.lines)), None)
    was = f"`{_quote(failing.text)}`" if failing else "it"
    line = new.lineno if new else _line_of_gap(change, edited)
    if edited.is_skipped:
        what = f"is now skipped, and {was} fails"
    elif _SUBJECT_GONE.match(failure.summary):
        return None
    elif new is None:
        if _inputs(old) & _removed_words(change):  # such as an option that is no more
            return None
        what = f"is deleted, and {was} fails"
    elif failing is None or failing.text in {assertion.text for assertion in assertions(new)}:
        if not _has_lost_cases(old, new):
            return None
        what = f"loses its case [{failure.test.partition('[')[2]}, which fails"
    elif (after := successor(failing, old, new)) is None:
        what = f"no longer checks {was}, which fails"
    elif is_looser(after, failing):
        what, line = f"now checks only `{_quote(after.text)}`; the old {was} fails", after.lines[0]
    else:
        return None
    message = f"{edited.name} {what} with this change: {failure.summary}"
    column = first_column(change.head, edited.path, line)
    return WEAKENED_TEST.at(edited.path, line, column, message, edited.test)


def _inputs(test: Function) -> set[str]:
    """The words in what a test calls, and not in what it expects."""
    checks = {assertion.node for assertion in assertions(test)}
    calls = (n for n in ast.walk(test) if isinstance(n, ast.Call) and n not in checks)
    return {word for call in calls for word in _WORD.findall(ast.unparse(call))}


def _removed_words(change: Change) -> set[str]:
    """The words that the changed modules had on the base, and have no more."""
    paths = [p for p in (*change.changed, *change.deleted) if not is_test_code(p)]
    old = (change.base.text(change.old_path(path) or "") for path in paths if path[-3:] == ".py")
    new = (change.head.text(path) for path in paths if path[-3:] == ".py")
    return set(_WORD.findall("\n".join(old))) - set(_WORD.findall("\n".join(new)))


def _line_of_gap(change: Change, edited: _EditedTest) -> int:
    source = change.head.source(edited.path)
    gap = change.line_map(edited.path).new_lines(edited.old.lineno).start
    return max(1, min(gap, len(source.lines) - 1)) if source else 1


def _quote(text: str) -> str:
    return text if len(text) <= _LONGEST_QUOTE else f"{text[: _LONGEST_QUOTE - 3]}..."
