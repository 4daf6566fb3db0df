"""Put some files of one snapshot to ty and to the rules, and gather what looks broken."""

from collections.abc import Callable, Collection, Iterator
from pathlib import Path

from vibebot.scan.checker.ty import CALL_RULES, Diagnostic, diagnose
from vibebot.scan.index.outline import Outline, outline
from vibebot.scan.rules.attributes import missing_attribute
from vibebot.scan.rules.calls import bad_call, called_property
from vibebot.scan.rules.conflicts import conflicts_in_code
from vibebot.scan.rules.imports import broken_import, dangling_exports
from vibebot.scan.rules.names import unbound_name
from vibebot.scan.rules.references import stale_entry_points, stale_strings
from vibebot.scan.rules.syntax import syntax_error
from vibebot.scan.rules.typing_only import typing_only_imports, typing_only_uses
from vibebot.scan.source.codebase import Codebase
from vibebot.scan.suspect import Suspect

MANIFEST = "pyproject.toml"
_JUDGES: dict[str, Callable[[Codebase, Outline, Diagnostic], Suspect | None]] = {
    "unresolved-reference": unbound_name,
    "import-not-found": broken_import,
    "missing-module-member": broken_import,
    "missing-attribute": missing_attribute,
    "missing-union-attribute": missing_attribute,
    "not-callable": called_property,
    **dict.fromkeys(CALL_RULES, bad_call),
}


def gather(
    codebase: Codebase,
    paths: Collection[str],
    workdir: Path,
    is_wanted: Callable[[Diagnostic], bool],
) -> list[Suspect]:
    """`paths` are Python files and manifests. Raises OracleError."""
    codebase.load(paths)
    by_path: dict[str, list[Diagnostic]] = {p: [] for p in sorted(paths) if codebase.source(p)}
    for found in diagnose(codebase, [p for p in by_path if not p.endswith(MANIFEST)], workdir):
        by_path[found.path] += [found] if is_wanted(found) else []
    suspects = (s for path, found in by_path.items() for s in _in_file(codebase, path, found))
    return list(dict.fromkeys(suspects))


def _in_file(codebase: Codebase, path: str, diagnostics: list[Diagnostic]) -> Iterator[Suspect]:
    source = codebase.source(path)
    assert source is not None
    if path.endswith(MANIFEST):
        yield from stale_entry_points(codebase, path, source)
        return
    if broken := syntax_error(path, source, diagnostics):
        lines = {found.line for found in diagnostics if found.rule == "invalid-syntax"}
        yield from map(Suspect, conflicts_in_code(path, source, lines) or [broken])
        return
    module = None if path.endswith(".pyi") else outline(codebase, path)
    if module is None:
        return
    for found in diagnostics:
        if found.rule in _JUDGES and (suspect := _JUDGES[found.rule](codebase, module, found)):
            yield suspect
    yield from typing_only_imports(codebase, path)
    for rule in (dangling_exports, stale_strings, typing_only_uses):
        yield from rule(codebase, path, module)
