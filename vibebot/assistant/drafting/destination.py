"""The file that a unit's tests belong in, and the style that they are written in there."""

import ast
import posixpath
import textwrap
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from vibebot.assistant.drafting.drafted_tests import DraftedTest
from vibebot.assistant.drafting.splice import saved, with_block
from vibebot.runner.pytest_config import PytestConfigs
from vibebot.scan.checker.ruff import run_ruff
from vibebot.scan.fixes.fix import File
from vibebot.scan.fixes.import_names import import_of, stem
from vibebot.scan.index.listings import Listing, listings
from vibebot.scan.index.nodes import last_name
from vibebot.scan.index.symbols import Symbol
from vibebot.scan.source.codebase import Codebase, is_test_file
from vibebot.scan.source.snapshot import Overlay
from vibebot.scan.source.text import Source


def file_for_tests(codebase: Codebase, module: str, word: str) -> str:
    """The test file named after the module, or one that tests `word` already, or a new one."""
    name = posixpath.basename(stem(module)).strip("_")
    tests = [path for path in codebase.modules if is_test_file(path)]
    importers = sorted(codebase.importers([module]).intersection(tests))
    own = (f"test_{name}.py", f"{name}_test.py")
    beside = posixpath.join(posixpath.dirname(module), "tests.py")
    named = [path for path in importers if posixpath.basename(path) in own or path == beside]
    users = sorted(codebase.snapshot.search([f"{word}("]).intersection(importers))
    if named or users:
        return (named or users)[0]
    siblings = [p for p in codebase.modules if posixpath.dirname(p) == posixpath.dirname(module)]
    near = importers or sorted(codebase.importers(siblings).intersection(tests)) or tests
    folder = Counter(map(posixpath.dirname, near or ["tests/"])).most_common(1)[0][0]
    suffixed = 2 * sum(path.endswith("_test.py") for path in near) > len(near)
    return posixpath.join(folder, own[suffixed])


class Destination:
    """The test file that takes the new tests of `unit`. It may not exist yet."""

    def __init__(self, codebase: Codebase, path: str, unit: Listing) -> None:
        self._codebase, self.path, self.unit = codebase, path, unit
        self._source = codebase.source(path) or Source(b"")
        self._defined = listings(codebase, path)
        self._host: ast.ClassDef | None = None
        self._class = self._base = ""
        classes = [
            d for d in self._defined if isinstance(d.node, ast.ClassDef) and _is_case(d.node)
        ]
        if classes or not (self._defined or pytest_style(codebase, path)):
            self._choose_class(classes)

    def named(self, case: DraftedTest, others: Sequence[DraftedTest]) -> DraftedTest:
        """`case`, with a number added to its name if the file or `others` have that name."""
        taken = {*(each.word for each in self._defined), *(other.name for other in others)}
        names = (f"{case.name}_{n}" if n > 1 else case.name for n in range(1, len(taken) + 2))
        return replace(case, name=next(name for name in names if name not in taken))

    def id(self, case: DraftedTest) -> str:
        return "::".join(filter(None, (self.path, self._class, case.name)))

    def with_cases(
        self, cases: Sequence[DraftedTest], imports: Sequence[ast.stmt]
    ) -> dict[str, bytes]:
        """The test file with `cases` added. Our import of the unit replaces the draft's guess."""
        texts = [case.text(as_method=bool(self._class)) for case in cases]
        heading = f"class {self._class or 'Tests'}({self._base}):\n" if self._class else ""
        block = self._formatted(
            heading + textwrap.indent("\n\n".join(texts), "    " * bool(heading))
        )
        code = ast.parse(block).body
        if self._host:
            block = block.partition("\n")[2]
        text = with_block(self._source, block, self._host)
        draft = [*imports, *self._own_imports(text), *code]
        return {self.path: saved(self._codebase, self.path, text, draft)}

    def _choose_class(self, classes: Sequence[Listing]) -> None:
        unit = self.unit
        self._class = "Test" + (unit.owner or unit.word.title()).replace("_", "").replace(".", "")
        fitting = [c for c in classes if c.name == self._class or f"{unit.word}(" in c.text]
        host = next(iter(fitting or (classes if len(classes) == 1 else ())), None)
        last = classes[-1].node if classes else None
        self._base = (
            ast.unparse(last.bases[-1]) if isinstance(last, ast.ClassDef) else "unittest.TestCase"
        )
        if host and isinstance(host.node, ast.ClassDef):
            self._host, self._class = host.node, host.name

    def _own_imports(self, text: str) -> list[ast.stmt]:
        drafted = Overlay(
            {self.path: text.encode(self._source.encoding, "replace")}, self._codebase.snapshot
        )
        file = File(Codebase(drafted, like=self._codebase), self.path)
        path = self.unit.path
        names = [d.name for d in listings(self._codebase, path) if not d.owner and d.name in text]
        lines = ["import pytest", *(str(import_of(file, Symbol(path, name))) for name in names)]
        return ast.parse("\n".join(lines)).body

    def _formatted(self, code: str) -> str:
        text = self._source.text or self.unit.source.text
        quotes = "single" if text.count("'") > text.replace('"""', "").count('"') else "double"
        style = f"--config=format.quote-style='{quotes}'"
        return (run_ruff(code, "format", "--isolated", style) or code).rstrip("\n")


def _is_case(node: ast.ClassDef) -> bool:
    return any("Test" in last_name(base) for base in node.bases)


def pytest_style(codebase: Codebase, path: str) -> bool:
    """Whether a test at `path` should be in pytest's style, going by its neighbours."""
    folder = posixpath.dirname(path)
    near = [p for p in codebase.modules if is_test_file(p) and posixpath.dirname(p) == folder][:20]
    codebase.load(near)
    styles = ["TestCase" not in source.text for p in near if (source := codebase.source(p))]
    if styles:
        return 2 * sum(styles) >= len(styles)
    declared = (each.name for each in codebase.project_of(path).dependencies)
    return "pytest" in declared or PytestConfigs(codebase).is_for_pytest(path)
