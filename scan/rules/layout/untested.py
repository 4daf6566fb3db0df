"""untested-module: a new module that no test imports, directly or through others."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from vibebot.scan.finding import Finding
from vibebot.scan.index.import_graph import walk
from vibebot.scan.rules.layout import UNTESTED_MODULE
from vibebot.scan.rules.layout.sizes import is_generated
from vibebot.scan.settings import ScanSettings
from vibebot.scan.source.change import Change
from vibebot.scan.source.codebase import Codebase, is_test_code, is_test_file

# Past either bound the module is widely used, and the search ends with nothing to say.
MAX_HOPS = 6
MAX_FILES_READ = 200

_NOT_LIBRARY = re.compile(
    r"(^|/)(docs?|examples?|samples?|scripts?|tools|bench\w*|migrations|commands|\.\w+)/"
    r"|(^|/)(__\w+__|setup|noxfile|fabfile|tasks|manage|conf)\.py$"
)
_DEFINITION = re.compile(r"^(async def|def|class) ", re.MULTILINE)
_QUOTED = re.compile(r"""['"]\.?([\w.]+?)(?:\.py)?['":]""")
_SCRIPT = re.compile(r"\A#!|^if __name__ ==", re.MULTILINE)


def untested_modules(change: Change, paths: Sequence[str], _: ScanSettings) -> Iterator[Finding]:
    head = change.head
    new = {path for path in paths if change.old_path(path) is None and _wants_tests(head, path)}
    if new and any(map(is_test_file, head.modules)):
        for path in sorted(_unreached(head, new, set(paths))):
            name = head.module_name(path)
            message = f"No test imports {name}, directly or through another module."
            yield UNTESTED_MODULE.at(path, 1, 1, message, name)


def _wants_tests(codebase: Codebase, path: str) -> bool:
    source = codebase.source(path)
    if source is None or is_test_code(path) or _NOT_LIBRARY.search(path) or is_generated(source):
        return False
    importable = codebase.module_name(path).replace(".", "").isidentifier()
    return importable and bool(_DEFINITION.search(source.text)) and not _SCRIPT.search(source.text)


def _unreached(codebase: Codebase, modules: set[str], known: set[str]) -> set[str]:
    """The `modules` that no test imports. `known` widens towards their importers."""
    frontier, searched = set(modules), set[str]()
    for _ in range(MAX_HOPS):
        reached = _reached(codebase, set(filter(is_test_code, known)), known)
        modules, frontier = modules - reached, frontier - reached
        if not modules:
            break
        if not frontier:
            loaded = _loaded_by_name(codebase, searched, known) | _discovered(codebase, searched)
            return modules - _reached(codebase, loaded, known)
        mentions = codebase.snapshot.search({_name(codebase, p).split(".")[-1] for p in frontier})
        if len(mentions - known) > MAX_FILES_READ:
            break
        codebase.load(mentions)
        known = known | mentions
        searched |= frontier
        frontier = {path for path in known - searched if codebase.dependencies(path) & frontier}
    return set()


def _reached(codebase: Codebase, starts: set[str], known: set[str]) -> set[str]:
    return set(walk(codebase, starts, lambda path: codebase.dependencies(path) & known))


def _loaded_by_name(codebase: Codebase, paths: set[str], known: set[str]) -> set[str]:
    """The `paths` that another file names in a string, as plugins and settings do."""
    quoting = defaultdict(set)
    for file in known:
        source = codebase.source(file)
        for text in set(_QUOTED.findall(source.text if source else "")):
            for name in (text, text.rpartition(".")[0]):
                quoting[name].add(file)
    names = {path: _name(codebase, path) for path in paths}
    return {p for p, name in names.items() if (quoting[name] | quoting[name.split(".")[-1]]) - {p}}


def _discovered(codebase: Codebase, paths: set[str]) -> set[str]:
    """The `paths` in a package that some registry goes through with `pkgutil`."""
    markers = set()
    for file in codebase.mentioning(["walk_packages", "iter_modules"]):
        named = set(re.findall(r"(\w+)\.__path__", codebase.text(file)))
        inits = (p for p in codebase.dependencies(file) if p.endswith("/__init__.py"))
        markers |= {p for p in inits if p.split("/")[-2] in named}
        if re.search(
            r"(?:walk_packages|iter_modules)\(.*(?<!\.)__(?:path|file)__", codebase.text(file)
        ):
            markers.add(file)
    below = tuple(f"{file.rpartition('/')[0]}/" for file in markers)
    return {path for path in paths if path.startswith(below)}


def _name(codebase: Codebase, path: str) -> str:
    return codebase.module_name(path).removesuffix(".__main__")
