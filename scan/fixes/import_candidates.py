"""The imports that could supply a name, judged by how the file uses it."""

import ast
import importlib
import itertools
import re
import sys
from collections.abc import Callable, Iterator
from functools import partial, reduce

from vibebot.scan.fixes.fix import File, files_with
from vibebot.scan.fixes.import_names import import_of, stem
from vibebot.scan.index.exports import join
from vibebot.scan.index.module import Imported, read_module
from vibebot.scan.index.nodes import Definition
from vibebot.scan.index.resolver import attribute, follow
from vibebot.scan.index.symbols import Symbol, defining
from vibebot.scan.source.codebase import Codebase, is_test_code

# Names that people import from one place only, and that are seldom anything else's.
_STANDARD = {
    "abc": "ABC ABCMeta abstractmethod",
    "argparse": "ArgumentParser",
    "collections": "ChainMap Counter OrderedDict defaultdict deque namedtuple",
    "collections.abc": "AsyncGenerator AsyncIterable AsyncIterator Awaitable Callable Collection "
    "Generator Hashable Iterable Iterator Mapping MutableMapping MutableSequence Sequence",
    "concurrent.futures": "ProcessPoolExecutor ThreadPoolExecutor as_completed",
    "contextlib": "ExitStack asynccontextmanager closing contextmanager nullcontext suppress",
    "copy": "copy deepcopy",
    "dataclasses": "asdict astuple dataclass field",
    "datetime": "UTC date datetime timedelta timezone",
    "decimal": "Decimal InvalidOperation ROUND_HALF_EVEN ROUND_HALF_UP",
    "enum": "Enum IntEnum IntFlag StrEnum auto",
    "fractions": "Fraction",
    "functools": "cache cached_property lru_cache partial reduce total_ordering wraps",
    "glob": "glob",
    "heapq": "heapify heappop heappush nlargest nsmallest",
    "http": "HTTPStatus",
    "io": "BytesIO StringIO",
    "itertools": "accumulate chain combinations groupby islice pairwise permutations zip_longest",
    "math": "ceil floor fsum isclose sqrt",
    "operator": "attrgetter itemgetter",
    "os": "environ getenv",
    "pathlib": "Path PurePath PurePosixPath",
    "pprint": "pformat pprint",
    "random": "randint shuffle",
    "statistics": "mean median stdev",
    "tempfile": "NamedTemporaryFile TemporaryDirectory",
    "textwrap": "dedent",
    "time": "monotonic perf_counter sleep time",
    "types": "MappingProxyType ModuleType SimpleNamespace",
    "typing": "TYPE_CHECKING Annotated Any ClassVar Dict Final Generic List Literal NamedTuple "
    "NoReturn Optional Protocol Set Tuple Type TypeVar TypedDict Union cast overload",
    "unittest": "TestCase mock",
    "unittest.mock": "AsyncMock MagicMock Mock patch",
    "urllib.parse": "urlencode urljoin urlparse urlsplit",
    "uuid": "UUID uuid4",
    "zoneinfo": "ZoneInfo",
}
# Importing these does something besides defining names.
_ACTIVE = re.compile(r"\b(antigravity|idlelib|this|turtledemo|tests?|__main__)\b")


def homes(file: File, name: str) -> list[Imported]:
    """One import for each distinct thing that `name` could be. The project's habits come first."""
    found: dict[object, Imported] = {}
    for new in dict.fromkeys((*_habits(file, name), *_definitions(file, name))):
        if fits(file, new):
            found.setdefault(follow(file.codebase, file.path, new) or new, new)
    # What the project imports from outside shows which of the usual meanings it has in mind.
    if any(isinstance(target, Imported) for target in found):
        return list(found.values())
    return [*found.values(), *(new for new in _standard(file, name) if fits(file, new))]


def with_submodules(file: File, new: Imported) -> list[Imported]:
    """The imports that the file's uses of `new` need: a package does not load its own modules."""
    plain = not new.module and not new.alias
    package = new.bound if plain else join(new.module, new.name)
    if package.partition(".")[0] in sys.stdlib_module_names:
        submodule: Callable[[str, list[str]], str] = _standard_submodule
    else:
        submodule = partial(_own_submodule, file)
    uses = file.module.uses(new.bound, file.module.tree)
    needed = {submodule(package, _attributes(file, use)[0]) for use in uses} - {package}
    deepest = sorted(n for n in needed if not any(other.startswith(f"{n}.") for other in needed))
    if package[0] == ".":
        deepest = [
            file.codebase.module_name(file.codebase.resolve(n, file.path) or "") for n in deepest
        ]
    return [new] * (not (plain and deepest)) + [Imported("", name) for name in deepest]


def translate(file: File, other: File, alias: ast.alias) -> Imported:
    """An import that the file `other` has, rewritten so that it works in `file`."""
    new = other.module.imported(alias)
    source = other.codebase.resolve(new.module, other.path) if new.module else None
    if source and source != file.codebase.resolve(new.module, file.path):
        return import_of(file, Symbol(source, new.name))._replace(alias=new.alias)
    return new


def fits(file: File, new: Imported) -> bool:
    """Whether what `new` loads, as far as that is known, allows every use of its name."""
    uses = [_chain(file, use) for use in file.module.uses(new.bound, file.module.tree)]
    if place := follow(file.codebase, file.path, new):
        if place.name:
            return place.path != file.path
        return all(names and attribute(file.codebase, place, names[0]) for names, _ in uses)
    top = (new.module or new.name).partition(".")[0]
    if top not in sys.stdlib_module_names:
        # `import scipy.stats` does nothing for `scipy.linalg`.
        inside = [] if new.module or new.alias else new.name.split(".")[1:3]
        reached = all(names[: len(inside)] == inside for names, _ in uses)
        return bool(top) and reached and not file.codebase.resolve(top, file.path)
    # `datetime.date(...)` is meant for the module, though the class has a `date` too.
    if new.module == new.name and fits(file, Imported("", new.name, new.alias)):
        return False
    if _ACTIVE.search(str(new)):
        return False
    # Loading the submodules makes them attributes of their package.
    return _standard_fits(with_submodules(file, new)[0], uses)


def _standard_fits(new: Imported, uses: list[tuple[list[str], bool]]) -> bool:
    try:
        loaded = _load(new)
        values = [(reduce(getattr, names, loaded), names, called) for names, called in uses]
    except (ImportError, AttributeError):
        return False
    # Used bare, a module or a function is more likely a forgotten variable that shares its name.
    bare_is_fine = not new.bound.islower() or (isinstance(loaded, type) and new.bound != "date")
    return all(
        callable(value) if called else names or bare_is_fine for value, names, called in values
    )


def _load(new: Imported) -> object:
    if new.module:
        return getattr(__import__(new.module, fromlist=[new.name]), new.name)
    module = importlib.import_module(new.name)
    return module if new.alias else sys.modules[new.bound]


def _chain(file: File, node: ast.AST) -> tuple[list[str], bool]:
    """The first two attributes taken from a name, and whether the result is called."""
    names, node = _attributes(file, node)
    outer = file.module.parent(node)
    called = node is getattr(outer, "func", None) or node in getattr(outer, "decorator_list", [])
    return names[:2], called and len(names) < 3


def _attributes(file: File, node: ast.AST) -> tuple[list[str], ast.AST]:
    """Given the `a` of `a.b.c`, the names `b` and `c` and the whole expression."""
    names: list[str] = []
    while isinstance(outer := file.module.parent(node), ast.Attribute):
        names, node = [*names, outer.attr], outer
    return names, node


def _habits(file: File, name: str) -> Iterator[Imported]:
    """How the project's other files import `name`."""
    codebase = file.codebase
    for path, old in _imports_of(codebase, name):
        source = codebase.resolve(old.module or old.name, path)
        if not may_use(file, path) or (source and not old.module and not old.alias):
            continue
        if source is None or not old.module:
            # Which submodule of `urllib` is needed depends on this file's own use.
            if old.module or old.alias or name not in sys.stdlib_module_names:
                yield old
        # Our own package is still loading, and may not have its re-exports yet.
        elif not file.path.startswith(f"{stem(source)}/"):
            yield import_of(file, Symbol(source, old.name))._replace(alias=old.alias)


def _imports_of(codebase: Codebase, name: str) -> Iterator[tuple[str, Imported]]:
    """Each file and import that binds `name`. Only files that use an alias are parsed."""
    for file in files_with(codebase, [name]):
        listed = codebase.imports(file.path)
        imports = [Imported(i.module, i.name) if i.name else Imported("", i.module) for i in listed]
        mentions = file.module.mentions[name] if f"as {name}" in codebase.text(file.path) else ()
        imports += (file.module.imported(node) for node in mentions if isinstance(node, ast.alias))
        yield from ((file.path, old) for old in imports if old.bound == name)


def _definitions(file: File, name: str) -> Iterator[Imported]:
    codebase = file.codebase
    for place in defining(codebase, name):
        # A lower-case variable, such as `logger` or `args`, belongs to its own module.
        shared = isinstance(place.node(codebase), Definition) or not name.islower()
        if shared and not place.owner.name and may_use(file, place.path):
            yield import_of(file, place)
    for path in codebase.modules:
        if stem(path).rpartition("/")[2] == name and may_use(file, path) and path != file.path:
            yield import_of(file, Symbol(path))


def may_use(file: File, path: str) -> bool:
    return is_test_code(file.path) or not is_test_code(path)


def _standard(file: File, name: str) -> Iterator[Imported]:
    if name in sys.stdlib_module_names and not _ACTIVE.search(name):
        yield Imported("", name)
    if f"await {name}" not in file.module.text:
        yield from (
            Imported(home, name) for home, names in _STANDARD.items() if name in names.split()
        )


def _standard_submodule(package: str, names: list[str]) -> str:
    """The deepest standard module on a chain: `urllib.parse` for `urllib.parse.quote`."""
    for name in itertools.takewhile(lambda name: not _ACTIVE.search(name), names):
        try:
            # `os.path` imports too, but is no submodule: its own name is another.
            if importlib.import_module(f"{package}.{name}").__name__ != f"{package}.{name}":
                break
        except ImportError:
            break
        package = f"{package}.{name}"
    return package


def _own_submodule(file: File, package: str, names: list[str]) -> str:
    """The deepest module of the project on a chain that its package does not bind."""
    codebase, needed = file.codebase, package
    for name in names:
        outer, package = codebase.resolve(package, file.path), f"{package}.{name}"
        if codebase.resolve(package, file.path):
            is_bound = outer and read_module(codebase, outer).bindings(name)
            needed = needed if is_bound else package
    return needed
