"""Notes on added lines: paths that work on one machine only, and tests in the wrong place."""

import ast
import re
from collections.abc import Iterator

from vibebot.scan.finding import Finding
from vibebot.scan.index.nodes import Function
from vibebot.scan.rule import Rule
from vibebot.scan.source.change import Change
from vibebot.scan.source.codebase import is_test_code
from vibebot.scan.source.text import Source

# vibebot: noqa: hard-coded-path
# Most files have none of these, and are never parsed.
_HINTS = ("/home/", "Users", "/root/", "/tmp", "env/bin", '"bin', "'bin", "def test")
_START = r"(?:^|(?<=[\s=:'\"])|(?<=:///))"
_HOME = re.compile(rf"{_START}(?:/home/|/Users/|/root/|[A-Za-z]:[\\/]+Users[\\/]+)\w[\w.-]*")
_TMP = re.compile(rf"{_START}(?:/var)?/tmp(?![\w.-])")
_VENV = re.compile(r"(?<![\w-])\.?(?:v|virtual)?env/bin\b")
_VENV_JOINED = re.compile(r"""venv\w*["')]*\s*[/,]\s*["']bin["'/]""", re.IGNORECASE)


def note_findings(change: Change, *_: object) -> list[Finding]:
    paths = [p for p in sorted(change.changed) if not is_test_code(p) and change.head.is_python(p)]
    change.head.load(paths)
    notes = [note for path in paths for note in _notes(change, path)]
    return _not_moved(notes, change) if notes else []


def _notes(change: Change, path: str) -> Iterator[Finding]:
    source = change.head.source(path)
    if source is None or not any(hint in source.text for hint in _HINTS):
        return
    added = change.added_lines(path)
    if any(hint in source.line(line) for line in added for hint in _HINTS) and source.tree:
        notes = (*_paths(path, source, source.tree), *_tests(path, source, source.tree))
        yield from sorted((note for note in notes if note.line in added), key=lambda n: n.line)


def _not_moved(notes: list[Finding], change: Change) -> list[Finding]:
    """Drop the notes on lines that the base already had, here or in a file they came from."""
    edited = [path for path in change.changed if change.head.is_python(path)]
    deleted = [path for path in change.deleted if path.endswith(".py")]
    change.base.load([*deleted, *filter(None, map(change.old_path, edited))])
    removed = {
        old.line(line).strip()
        for path in (*edited, *deleted)
        if (old := change.base.source(change.old_path(path) or ""))
        for hunk in change.hunks(path)
        for line in hunk.old
    }
    return [
        note
        for note in notes
        if (source := change.head.source(note.path))
        and source.line(note.line).strip() not in removed
    ]


def _paths(path: str, source: Source, tree: ast.Module) -> Iterator[Finding]:
    knows_windows = "Scripts" in source.text
    for line, column, text in _strings(source, tree):
        rule = HARD_CODED_PATH
        if found := _HOME.search(text):
            message = f"{found[0]} exists on one machine only; start from Path.home()."
        elif found := _TMP.search(text):
            message = f"{found[0]} is shared between users and missing on Windows; use tempfile."
        elif not knows_windows and (found := _venv(text, source.line(line))):
            rule = POSIX_VENV_PATH
            message = "On Windows a virtual environment has Scripts, not bin; use sys.executable."
        else:
            continue
        yield rule.at(path, line, column, message, found[0])


def _venv(text: str, line: str) -> re.Match[str] | None:
    """In one string, or joined from parts."""
    joined = _VENV_JOINED.search(line) and re.match(r"bin\b", text)
    return _VENV.search(text) or joined


def _strings(source: Source, tree: ast.Module) -> Iterator[tuple[int, int, str]]:
    """The one-line strings that the code uses. Docstrings and longer texts are prose."""
    prose = {node.value for node in ast.walk(tree) if isinstance(node, ast.Expr)}
    for node in ast.walk(tree):
        match node:
            case ast.Constant(str(text)) if node not in prose and "\n" not in text.strip():
                yield node.lineno, source.column(node.lineno, node.col_offset), text


def _tests(path: str, source: Source, tree: ast.Module) -> Iterator[Finding]:
    """A name alone proves nothing: `test_connection` may well be part of the product."""
    for owner in (tree, *(node for node in tree.body if _is_test_class(node))):
        for node in ast.iter_child_nodes(owner):
            if not isinstance(node, Function):
                continue
            if node.name.startswith("test_") and _only_asserts(node):
                column = source.line(node.lineno).find(node.name) + 1
                message = f"{node.name} is a test, but test runners do not look in this file."
                yield TEST_IN_IMPLEMENTATION.at(path, node.lineno, column, message, node.name)


def _is_test_class(node: ast.stmt) -> bool:
    return isinstance(node, ast.ClassDef) and (
        node.name.startswith("Test") or any("TestCase" in ast.unparse(b) for b in node.bases)
    )


def _only_asserts(function: ast.AST) -> bool:
    nodes = list(ast.walk(function))
    calls = (node.attr for node in nodes if isinstance(node, ast.Attribute))
    checks = any(isinstance(node, ast.Assert) for node in nodes) or any(
        name.startswith("assert") or name == "raises" for name in calls
    )
    return checks and not any(isinstance(node, ast.Return) and node.value for node in nodes)


HARD_CODED_PATH = Rule("hard-coded-path", "note", in_change=note_findings, repair="none")
POSIX_VENV_PATH = Rule("posix-venv-path", "note", in_change=note_findings, repair="none")
TEST_IN_IMPLEMENTATION = Rule(
    "test-in-implementation", "note", in_change=note_findings, repair="none"
)
