"""Whether a project has earned ty's trust, so that a complaint about its types is worth a warning.

In dynamic code ty makes the same mistakes over and over. So what it said of the base tells how far
to believe it now.
"""

from vibebot.scan.checker.diagnostic import Diagnostic, class_name, members
from vibebot.scan.context import Scan
from vibebot.scan.index.import_graph import reached
from vibebot.scan.index.module import read_module
from vibebot.scan.source.codebase import Codebase, is_test_code, is_tooling
from vibebot.scan.source.memo import remembered

_SAMPLED_LINES, _SAMPLED_FILES = 3000, 15
# The lines of the base for each complaint that is put up with: of one kind, and of all kinds.
_LINES_FOR_ONE_KIND, _LINES_FOR_ALL = 1000, 100
_LINES_WITH_A_TYPE_CHECKER = 250
_NOT_OF_TYPES = ("import-not-found", "possibly-unresolved-reference", "redundant-condition")


def is_trusted(scan: Scan, found: Diagnostic) -> bool:
    if _is_aside(scan.head, found.path):
        return False
    sample = _sample(scan)
    paths = {*sample, *filter(None, [scan.change.old_path(found.path)])}
    complaints = [old for path in sorted(paths) for old in _complaints(scan, path)]
    lines = sum(scan.base.text(path).count("\n") for path in paths)
    alike = [old for old in complaints if old.code == found.code]
    if sum(_gist(old) == _gist(found) for old in alike) > (found.name == ""):
        return False
    if scan.head.project_of(found.path).is_type_checked:
        return len(alike) <= 2 + lines / _LINES_WITH_A_TYPE_CHECKER
    # With no checker, nobody has promised to keep a variable's type, or to rule out each None.
    is_optional = found.code == "invalid-argument-type" and any(
        " | " in text for text in found.types
    )
    if is_optional or (found.code == "invalid-assignment" and not found.says("values to unpack")):
        return False
    is_quiet = len(complaints) <= 1 + lines / _LINES_FOR_ALL
    return is_quiet and len(alike) <= 1 + lines / _LINES_FOR_ONE_KIND


def _is_aside(codebase: Codebase, path: str) -> bool:
    """Tests, examples, scripts and migrations are seldom held to their types."""
    is_migration = not {"migrations", "alembic"}.isdisjoint(path.split("/"))
    return is_migration or is_test_code(path) or is_tooling(codebase, path)


@remembered
def _sample(scan: Scan) -> list[str]:
    """The changed files and what they import, as far as the base has them."""
    sample: list[str] = []
    lines = 0
    changed = [path for path in scan.code if path in scan.change.changed and not is_test_code(path)]
    for path in filter(None, map(scan.change.old_path, reached(scan.head, changed))):
        if (
            lines < _SAMPLED_LINES
            and len(sample) < _SAMPLED_FILES
            and not _is_aside(scan.base, path)
        ):
            sample.append(path)
            lines += scan.base.text(path).count("\n")
    scan.checker.diagnostics(scan.base, sample)
    return sample


@remembered
def _complaints(scan: Scan, path: str) -> list[Diagnostic]:
    """One to a line, leaving out those that would never be reported."""
    source = read_module(scan.base, path).source
    every = (old for old in scan.checker.diagnostics(scan.base, [path]) if old.types)
    kept = (old for old in every if old.code not in _NOT_OF_TYPES and not old.is_partly_unknown)
    return [*{old.line: old for old in kept if "ignore" not in source.line(old.line)}.values()]


def _gist(found: Diagnostic) -> tuple[object, ...]:
    """Equal for two complaints about the same types."""
    types = {class_name(member) or member for text in found.types for member in members(text)}
    return found.name if "self" in types else "", types
