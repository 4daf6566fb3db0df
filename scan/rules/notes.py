"""Notes on added lines: paths that work on one machine only, and tests in the wrong place."""

import ast
import re
from collections.abc import Iterator

from vibebot.scan.finding import Finding
from vibebot.scan.index.module import Module, read_module
from vibebot.scan.index.site import Site
from vibebot.scan.rule import Rule
from vibebot.scan.source.change import Change
from vibebot.scan.source.codebase import is_test_code

# vibebot: noqa: hard-coded-path
# Most files have none of these, and are never parsed.
_HINTS = ("/home/", "Users", "/root/", "/tmp", "env/bin", '"bin', "'bin", "def test")
_START = r"(?:^|(?<=[\s=:'\"])|(?<=:///))"
_HOME = rf"{_START}(?:/home/|/Users/|/root/|[A-Za-z]:[\\/]+Users[\\/]+)\w[\w.-]*"
_TMP = rf"{_START}(?:/var)?/tmp(?![\w.-])"
_VENV = r"(?<![\w-])\.?(?:v|virtual)?env/bin\b"
_VENV_JOINED = r"""(?i)venv\w*["')]*\s*[/,]\s*["']bin["'/]"""


def note_findings(change: Change, *_: object) -> list[Finding]:
    """The notes on added lines, leaving out lines that the diff only moved."""
    head = change.head
    paths = [p for p in sorted(change.changed) if not is_test_code(p) and head.is_python(p)]
    head.load(paths)
    notes = []
    for path in (path for path in paths if any(hint in head.text(path) for hint in _HINTS)):
        lines = enumerate(head.text(path).split("\n"), 1)
        hinted = {number for number, text in lines if any(hint in text for hint in _HINTS)}
        if added := hinted & change.added_lines(path):
            module = read_module(head, path)
            added = {n for n in added if module.source.line(n).strip() not in change.removed_code}
            sites = (site for site in module.on_lines(added) if site.line in added)
            notes += [note for site in sites for note in _notes(path, module, site)]
    return notes


def _notes(path: str, module: Module, site: Site) -> Iterator[Finding]:
    """The notes for one node. Docstrings and texts of several lines are prose, and get none."""
    outer = site.parents[0]
    match node := site.node:
        case ast.Constant(str(text)) if type(outer) is not ast.Expr and "\n" not in text.strip():
            is_joined = re.search(_VENV_JOINED, module.source.line(site.line))
            venv = re.search(_VENV, text) or (is_joined and re.match(r"bin\b", text))
            if found := re.search(_HOME, text):
                message = f"{found[0]} exists on one machine only; start from Path.home()."
                yield HARD_CODED_PATH.at(path, *module.start(node), message, found[0])
            elif found := re.search(_TMP, text):
                message = f"{found[0]} is shared by all users and missing on Windows; use tempfile."
                yield HARD_CODED_PATH.at(path, *module.start(node), message, found[0])
            elif venv and "Scripts" not in module.text:
                message = "On Windows an environment has Scripts, not bin; use sys.executable."
                yield POSIX_VENV_PATH.at(path, *module.start(node), message, venv[0])
        case ast.FunctionDef(name) | ast.AsyncFunctionDef(name) if name.startswith("test_"):
            if (outer is module.tree or _is_test_class(outer)) and _only_asserts(node):
                message = f"{name} is a test, but test runners do not look in this file."
                yield TEST_IN_IMPLEMENTATION.at(path, *module.name_start(name, node), message, name)


def _is_test_class(node: ast.AST) -> bool:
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
