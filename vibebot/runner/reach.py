"""Which files use a file: by import, by a name in a string, or by loading it at run time."""

import ast
import posixpath
import re
from collections.abc import Collection, Iterator
from functools import cache, cached_property

from vibebot.runner.pytest_config import folders_above
from vibebot.scan.index.import_graph import walk
from vibebot.scan.source.change import Change
from vibebot.scan.source.codebase import Codebase, is_test_code

_QUOTED = re.compile(r"""(?:["'/]|-m )(\.?[A-Za-z_][\w.-]*)(?=["':])|-m ([\w.]+)""")
_LOADERS = ("import_module", "__import__", "pkgutil", "spec_from_file_location", "runpy")
_OWN_PLACE = re.compile(r"__(name|package|path|file)__")
# Test code with one of these may run or read any module, by a path that it computes.
_RUNNERS = ("subprocess", "sys.executable", "os.system", "runpy", "exec(", "*.py", '".py"', "'.py'")
_STATELESS = "__future__ collections dataclasses enum itertools math pytest re typing unittest"
# Ways to the world outside that need no import, and marks by which a plugin may link tests.
_WAY_OUT = re.compile(
    r"\b(open|exec|eval|globals|vars|setattr|global|request|patch|__\w*(import|builtins|dict)__)\b"
    r"|mark\.(?!parametrize)|\b(?!self\b)\w+\.\w+ *[-+|]?=(?!=)"
)


class Reach:
    def __init__(self, codebase: Codebase) -> None:
        self._codebase = codebase
        self._named_in = cache(self._names)

    def users(self, paths: Collection[str]) -> dict[str, str]:
        """Map each file that imports or names one of `paths` to the one that it uses."""
        wanted = {path for path in paths if path.endswith(".py")}
        aliases = {alias: path for path in sorted(paths) for alias in self._aliases(path)}
        found = {}
        words = {alias.removesuffix(".py").rpartition(".")[2] for alias in aliases}
        for user in sorted(self._mentioning(words)):
            if shared := self._named_in(user) & aliases.keys():
                found[user] = aliases[min(shared)]
        for user in sorted(self._codebase.importers(wanted)):
            found[user] = min(self._codebase.dependencies(user) & wanted)
        return found

    def verb(self, user: str, path: str) -> str:
        return "imports" if path in self._codebase.dependencies(user) else "names"

    def loaders(self, path: str) -> Iterator[str]:
        """The files that may load the module `path` by a name that they compute.

        Outside the tests, that takes a file which names its folder, or looks beside itself.
        """
        folder = posixpath.dirname(path)
        name = re.escape(posixpath.basename(folder))
        named = re.compile(rf"""\b{name}(\.?["'{{%/]|\.__\w+__)|import {name}$""", re.MULTILINE)
        for user, text in self._dynamic.items():
            is_beside = posixpath.dirname(user) == folder and (
                not folder or _OWN_PLACE.search(text)
            )
            if is_beside or (folder and named.search(text)):
                yield user
        yield from () if is_test_code(path) else self._runners

    def readers(self, path: str) -> set[str]:
        """The files that name the data file `path`, a pattern for it, or its folder of data."""
        folder, name = posixpath.split(path)
        suffix = posixpath.splitext(name)[1]
        words = [name, *(f"{c}{suffix}{q}" for c in "*}" for q in "\"'" if suffix)]
        if folder and f"{folder}/__init__.py" not in self._codebase.snapshot.files:
            words += (f"{a}{posixpath.basename(folder)}{b}" for a in "\"'/" for b in "\"'/")
        return self._mentioning(words)

    def neighbours(self, path: str) -> list[str]:
        """The modules nearest above a data file, which may read it by a name that they compute."""
        for folder in folders_above(path)[:-1]:
            if found := [m for m in self._codebase.modules if posixpath.dirname(m) == folder]:
                return found
        return []

    @cached_property
    def _dynamic(self) -> dict[str, str]:
        return {path: self._codebase.text(path) for path in self._mentioning(_LOADERS)}

    @cached_property
    def _runners(self) -> list[str]:
        helpers = list(filter(is_test_code, self._codebase.modules))
        self._codebase.load(helpers)
        return [p for p in helpers if any(word in self._codebase.text(p) for word in _RUNNERS)]

    def _aliases(self, path: str) -> Iterator[str]:
        """The words by which `_names` may refer to `path`: module, command and file names."""
        module = self._codebase.module_name(path)
        yield module.removesuffix(".__main__")
        commands = self._codebase.project_of(path).entry_points
        yield from (command.name for command in commands if command.module == module)
        if not path.endswith("__init__.py"):
            yield posixpath.basename(path)
        yield f"import .{posixpath.basename(path.removesuffix('.py').removesuffix('/__init__'))}"

    def _names(self, path: str) -> set[str]:
        """The dotted names in a file's strings, and "import .x" for each unresolved import."""
        names = set()
        for module, name, _ in self._codebase.imports(path):
            if module[0] != "." and not self._codebase.resolve(module, path):
                names |= {f"import .{module.rpartition('.')[2]}", f"import .{name}"}
        package = self._codebase.module_name(posixpath.join(posixpath.dirname(path), "__init__.py"))
        for text in {a or b for a, b in _QUOTED.findall(self._codebase.text(path))}:
            parts = (package + text if text[0] == "." else text).split(".")
            names.update(".".join(parts[:n]) for n in range(min(2, len(parts)), len(parts) + 1))
        return names

    def _mentioning(self, words: Collection[str]) -> set[str]:
        found = self._codebase.snapshot.search(words)
        self._codebase.load(found)
        return found


def is_self_contained(change: Change, paths: Collection[str], tests: Collection[str]) -> bool:
    """Whether `tests`, which reach the changed `paths`, have nothing in common with any others.

    They and all that they load use no library or file that has state. What they share with other
    tests only defines functions and constants. Both versions count: a clean-up may have gone.
    A changed test never is, as it can also clash with another while it is collected.
    """
    if any(map(is_test_code, paths)):
        return False
    for codebase in (change.head, change.base):
        above = (posixpath.join(f, "conftest.py") for test in tests for f in folders_above(test))
        starts = [path for path in (*paths, *tests, *above) if path in codebase.snapshot.files]
        if any(not path.endswith(".py") or _has_way_out(codebase, path) for path in starts):
            return False
        loaded = walk(codebase, starts, codebase.dependencies)
        shared = walk(codebase, codebase.importers(loaded) - loaded.keys(), codebase.dependencies)
        for path in loaded:
            is_shared = path in shared or path.endswith(("conftest.py", "__init__.py"))
            if _has_way_out(codebase, path) or (is_shared and _has_state(codebase, path)):
                return False
    return True


def _has_way_out(codebase: Codebase, path: str) -> bool:
    modules = (module for module, _, _ in codebase.imports(path) if module[0] != ".")
    libraries = {m.partition(".")[0] for m in modules if not codebase.resolve(m, path)}
    return not libraries <= {*_STATELESS.split()} or bool(_WAY_OUT.search(codebase.text(path)))


def _has_state(codebase: Codebase, path: str) -> bool:
    source = codebase.source(path)
    for node in source.tree.body if source and source.tree else ():
        match node:
            case ast.Import() | ast.ImportFrom() | ast.Expr(ast.Constant()):
                pass
            case ast.Assign([ast.Name()], ast.Constant()):
                pass
            case ast.FunctionDef(args=ast.arguments(defaults=given), decorator_list=[]):
                if not all(isinstance(value, ast.Constant) for value in given):
                    return True
            case _:
                return True
    return False
