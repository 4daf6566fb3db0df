"""When to believe what ty says of types.

A value of a wholly wrong class is nearly always a mistake. Finer complaints, about one member of
a union or the items of a list, are so only in code that was written to pass a type checker. And in
dynamic code ty makes the same mistakes over and over. So what it said of the base tells how far to
believe it now.
"""

import ast
import re

from vibebot.scan.case import Case
from vibebot.scan.checker.diagnostic import ATTRIBUTE, Diagnostic, class_name, members
from vibebot.scan.context import Scan
from vibebot.scan.index.import_graph import reached
from vibebot.scan.index.module import read_module
from vibebot.scan.index.nodes import Function, bare
from vibebot.scan.index.standard_library import VALUE_TYPES
from vibebot.scan.index.symbol_changes import Changed
from vibebot.scan.index.uses import bindings_of
from vibebot.scan.rules import attributes, calls
from vibebot.scan.source.codebase import Codebase, is_test_code, is_tooling
from vibebot.scan.source.memo import remembered

_SAMPLED_LINES, _SAMPLED_FILES = 3000, 15
# The lines of the base for each complaint that is put up with: of one kind, and of all kinds.
_LINES_FOR_ONE_KIND, _LINES_FOR_ALL = 1000, 100
_LINES_WITH_A_TYPE_CHECKER = 250
_NOT_OF_TYPES = ("import-not-found", "possibly-unresolved-reference", "redundant-condition")
# An attribute that is typed by its first value, what a descriptor takes, and `n: int = None`.
_GUESSES = "to attribute .* type `(Literal|None`)|data descriptor|^Default .*`None` is"
_FIELD = re.compile(r"\w+Field|ForeignKey|Column")


def is_misled(case: Case) -> bool:
    """Whether ty has the type wrong, so that nothing that follows from it holds.

    A model's metaclass swaps its fields for their values. And after `url = urlparse(url)`, ty
    still takes `url` for the `str` of its annotation.
    """
    found = case.found
    classes = (class_name(each) for text in found.types for each in members(text))
    is_field = any(map(_FIELD.fullmatch, (*classes, *map(class_name, found.expected))))
    if is_field and found.code not in calls.PROBLEMS and not found.says("^Class "):
        return not (found.code in ATTRIBUTE and attributes.project_classes(case))
    names = (name for name in map(bare, case.operands) if isinstance(name, ast.Name))
    given = (binding for name in names for binding in bindings_of(case.module, name))
    lines = {binding.lineno for binding in given if binding.lineno < found.line}
    said = case.scan.checker.diagnostics(case.head, [case.path]) if lines else []
    return any(other.line in lines and other.says("is not assignable to `") for other in said)


def is_trusted(case: Case) -> bool:
    """Whether a complaint that holds only if the types are right is worth a warning."""
    scan, found = case.scan, case.found
    is_checked = scan.head.project_of(found.path).is_type_checked
    if _is_aside(scan.head, found.path) or _is_guess(case, is_checked):
        return False
    paths = {*_sample(scan), *filter(None, [scan.change.old_path(found.path)])}
    complaints = [old for path in sorted(paths) for old in _complaints(scan, path)]
    alike = [old for old in complaints if old.code == found.code]
    if any(_gist(old) == _gist(found) for old in alike):
        return False
    if _is_plain(case):
        return True
    if _FIELD.search(found.message):
        return False
    lines = sum(scan.base.text(path).count("\n") for path in paths)
    if is_checked:
        return len(alike) <= 2 + lines / _LINES_WITH_A_TYPE_CHECKER
    is_quiet = len(complaints) <= 1 + lines / _LINES_FOR_ALL
    return is_quiet and len(alike) <= 1 + lines / _LINES_FOR_ONE_KIND


def _is_guess(case: Case, is_checked: bool) -> bool:
    """Whether ty only guesses the type, or no checker holds the variable to its annotation."""
    found = case.found
    is_unpacked = isinstance(case.node, ast.keyword) and case.node.arg is None
    # A mixin may count on a fellow base, though hardly on `str` or `int`.
    is_mixed_in = found.says("found `Self@") and VALUE_TYPES.isdisjoint(found.expected)
    if is_unpacked or is_mixed_in or found.is_partly_unknown or found.says(_GUESSES):
        return True
    is_rebound = found.says("is not assignable to `") and type(case.site.statement) is ast.Assign
    return is_rebound and not is_checked


def _is_plain(case: Case) -> bool:
    """Whether the value's class is at fault: not its items, nor one member of a union."""
    if isinstance(case.node, Function):  # an override
        found = case.scan.namesake(case.node.name)
        return found is not None and bool(found.changed & (Changed.SHAPE | Changed.ASYNC))
    wanted = {class_name(text) for text in case.found.expected}
    return case.is_whole and wanted.isdisjoint(map(class_name, case.found.types))


def _is_aside(codebase: Codebase, path: str) -> bool:
    """Whether this is a test, example, script or migration, seldom held to its types."""
    is_named = re.search(r"(^|/)(migrations|alembic|tests?_\w+|\w+_tests?)/", path)
    return bool(is_named) or is_test_code(path) or is_tooling(codebase, path)


@remembered
def _sample(scan: Scan) -> list[str]:
    """The changed files and what they import, as far as the base has them."""
    sample: list[str] = []
    lines, changed = 0, [path for path in scan.edited if not is_test_code(path)]
    for path in filter(None, map(scan.change.old_path, reached(scan.head, changed))):
        if lines < _SAMPLED_LINES and not _is_aside(scan.base, path):
            sample.append(path)
            lines += scan.base.text(path).count("\n")
    scan.checker.diagnostics(scan.base, sample[:_SAMPLED_FILES])
    return sample[:_SAMPLED_FILES]


@remembered
def _complaints(scan: Scan, path: str) -> list[Diagnostic]:
    """What ty says of a file of the base, one to a line, less what is never reported."""
    source = read_module(scan.base, path).source
    every = scan.checker.diagnostics(scan.base, [path])
    kept = (old for old in every if old.code not in _NOT_OF_TYPES and not old.is_partly_unknown)
    return [*{old.line: old for old in kept if "ignore" not in source.line(old.line)}.values()]


def _gist(found: Diagnostic) -> object:
    """A key that is equal for two complaints about the same attribute, types or overloads."""
    types = (member for text in (*found.types, *found.expected) for member in members(text))
    return found.name or {class_name(member) or member for member in types} or found.message
