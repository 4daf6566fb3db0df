"""Put some files of one version to ty and to the rules, and gather what looks broken."""

import ast
from collections.abc import Callable, Collection, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from vibebot.scan.checker.diagnostic import MISUSES, Diagnostic, Kind
from vibebot.scan.checker.ty import diagnose
from vibebot.scan.failures import contained
from vibebot.scan.index.module import Module, read_module
from vibebot.scan.index.variables import reaching
from vibebot.scan.registry import RULES
from vibebot.scan.rules.conflicts import conflicts_in_code
from vibebot.scan.rules.syntax import syntax_error
from vibebot.scan.source.codebase import Codebase
from vibebot.scan.source.project import is_manifest
from vibebot.scan.suspect import Suspect

# Two rules may share a judge, which then runs once.
_JUDGES = {
    kind: [*dict.fromkeys(r.from_checker[kind] for r in RULES.values() if kind in r.from_checker)]
    for kind in Kind
}


class Gathered(NamedTuple):
    """`unchecked` has the reason for each file that could not be looked at."""

    suspects: list[Suspect]
    unchecked: dict[str, str]


def gather(
    codebase: Codebase,
    paths: Collection[str],
    workdir: Path,
    is_wanted: Callable[[Diagnostic], bool],
    minor: int | None = None,
    shown: Mapping[str, str] = {},
) -> Gathered:
    """`paths` are Python files and manifests. Raises CheckerError."""
    codebase.load(paths)
    by_path: dict[str, list[Diagnostic]] = {p: [] for p in sorted(paths) if codebase.source(p)}
    code = [path for path in by_path if not path.endswith((".toml", ".cfg"))]
    diagnostics, crashing = diagnose(codebase, code, workdir, minor, shown)
    for found in filter(is_wanted, diagnostics):
        by_path[found.path].append(found)
    suspects: list[Suspect] = []
    unchecked = dict.fromkeys(crashing, "not checked, because it crashes ty")
    for path, own in by_path.items():
        with contained(unchecked, path):
            suspects += _in_file(codebase, path, own)
    return Gathered(list(dict.fromkeys(suspects)), unchecked)


def _in_file(codebase: Codebase, path: str, diagnostics: list[Diagnostic]) -> Iterator[Suspect]:
    source = codebase.source(path)
    assert source is not None
    if is_manifest(path):
        for rule in RULES.values():
            yield from rule.in_manifest(codebase, path, source) if rule.in_manifest else ()
        if not path.endswith(".py"):
            return
    refused = [found for found in diagnostics if found.kind is Kind.SYNTAX]
    if broken := syntax_error(path, source, refused):
        lines = {found.line for found in refused}
        yield from map(Suspect, conflicts_in_code(path, source, lines) or [broken])
        return
    module = read_module(codebase, path)
    if path.endswith(".pyi") or not module.parses:
        return
    mistyped = {read for found in diagnostics for read in _mistyped_reads(module, found)}
    for found in diagnostics:
        if found.kind in MISUSES and any(found.start <= read < found.end for read in mistyped):
            continue
        yield from filter(None, (judge(codebase, module, found) for judge in _JUDGES[found.kind]))
    for rule in RULES.values():
        yield from rule.in_module(codebase, path, module) if rule.in_module else ()


def _mistyped_reads(module: Module, found: Diagnostic) -> Iterator[tuple[int, int]]:
    """After `url = urlparse(url)`, ty still takes `url` for the `str` that it is declared as."""
    for site in module.on_line(found.line) if found.defies_annotation else ():
        for target in site.node.targets if isinstance(site.node, ast.Assign) else ():
            for name in (node for node in ast.walk(target) if isinstance(node, ast.Name)):
                uses = module.uses(name.id, module.home(name.id, name))
                reads = (n for n in uses if isinstance(n, ast.Name) and n.lineno > found.line)
                yield from (module.start(n) for n in reads if reaching(module, n) in (name, None))
