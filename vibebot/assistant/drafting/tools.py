"""What the loop's actions do. They see the project's Python files, and write only to memory."""

import ast
import re
from collections.abc import Callable, Iterable
from itertools import islice

from vibebot.assistant.drafting.drafted_tests import DraftedTest
from vibebot.assistant.drafting.excerpt import excerpt, in_context
from vibebot.assistant.drafting.quote import quote
from vibebot.assistant.drafting.splice import drafted, saved, with_block, with_replaced
from vibebot.assistant.survey.outline import outline
from vibebot.gate.guards.tests import edited_tests
from vibebot.model.code import fenced
from vibebot.repair.llm.region import Unusable
from vibebot.scan.index.listings import Listing, find_listings, listings, listings_in
from vibebot.scan.index.nodes import Function, own_name
from vibebot.scan.source.codebase import Codebase, is_test_code
from vibebot.scan.source.text import Source
from vibebot.workspace import Workspace

MAX_MATCHES = 30
_MAX_LOCATED = 3
_MAP_LINES = 40


def grep(codebase: Codebase, paths: Iterable[str], text: str, whole: bool = False) -> list[str]:
    edge = r"\b" * whole
    pattern = re.compile(f"{edge}{re.escape(text)}{edge}")
    found = sorted(codebase.snapshot.search([text]).intersection(paths))
    lines = (
        quoted
        for path in found
        if (source := codebase.source(path))
        for quoted in quote(
            path, source, (n for n, line in enumerate(source.lines, 1) if pattern.search(line))
        )
    )
    return [*islice(lines, MAX_MATCHES), *["and more"] * (next(lines, None) is not None)]


class Tools:
    """Each action takes a path and a text, and raises Unusable with words for the model.

    `files` holds the patches so far, and `seen` the definitions that were shown.
    """

    def __init__(self, workspace: Workspace, task: str, may_change: Callable[[str], bool]) -> None:
        self.files: dict[str, bytes] = {}
        self.seen: list[Listing] = []
        self._workspace, self._task, self._may_change = workspace, task, may_change
        self._codebase = workspace.change.head

    def locate(self, path: str, name: str) -> str:
        found = find_listings(self._codebase, [name.strip()], self._modules)[:_MAX_LOCATED]
        if not found:
            raise Unusable(f"nothing is named {name}; try grep or map")
        return self.show(found)

    def show(self, found: list[Listing]) -> str:
        self.seen += found
        return "\n\n".join(f"In {each.path}:\n{in_context(each, self._task)}" for each in found)

    def read(self, path: str, about: str) -> str:
        source = self._codebase.source(path) if path in self._modules else None
        if source is None:
            raise Unusable(f"{path} is not a Python file of this project; map lists them")
        self.seen += listings(self._codebase, path)
        lines = range(1, len(source.lines) + 1)
        return f"In {path}:\n{fenced(excerpt(source, lines, about or self._task))}"

    def grep(self, path: str, text: str) -> str:
        if not text.strip() or "\0" in text:
            raise Unusable("grep needs a text to look for")
        first = text.strip().splitlines()[0]
        return "\n".join(grep(self._codebase, self._modules, first)) or "No line has that text."

    def map(self, path: str, text: str) -> str:
        inside = [module for module in self._modules if module.startswith(path)]
        return "\n".join(outline(self._codebase, inside or self._modules, _MAP_LINES))

    def patch(self, path: str, code: str) -> str:
        """Each definition in `code` replaces its namesake, or is added."""
        if not (path.endswith(".py") and self._may_change(path)):
            raise Unusable(f"{path} may not change in this task")
        source, draft = self._codebase.source(path), drafted(code)
        if reason := self._codebase.unreadable(path):
            raise Unusable(f"{path} is {reason}")
        source = source or Source(b"")
        new = [each for each in listings_in(draft, path) if not each.owner]
        if not new or draft.tree is None:
            raise Unusable("the text must be whole functions or classes")
        for each in new:
            source = Source(saved(self._codebase, path, _merged(source, each), draft.tree.body))
        change = self._workspace.change
        patched = change.patched(self.files | {path: source.data}).head
        # The gate would refuse it later, when the model can no longer put the old test back.
        if is_test_code(path) and (edited := next(edited_tests(change.head, patched, path), "")):
            raise Unusable(f"{edited}, under new names")
        self.files[path], self._codebase = source.data, patched
        return f"{path} now has {', '.join(each.name for each in new)}."

    @property
    def _modules(self) -> list[str]:
        return list(filter(self._workspace.in_scope, self._codebase.modules))


def _merged(source: Source, new: Listing) -> str:
    """The file with `new` replacing its namesake, or added. A bare method goes into a class."""
    if "TestCase" in source.text and re.match(r"def test\w*\(\)", new.text):
        assert isinstance(new.node, Function)
        method = DraftedTest(new.name, (), (tuple(new.node.body),)).text(as_method=True)
        new = listings_in(Source.of(method), new.path)[0]
    old = listings_in(source, new.path)
    same = [each for each in old if each.name == new.name]
    is_method = isinstance(new.node, Function) and own_name(new.node) in ("self", "cls")
    if is_method and not same:
        same = [each for each in old if each.word == new.name]
    if len(same) > 1:
        raise Unusable(f"several classes have a {new.name}; send the whole class")
    if same:
        # Decorators that the draft leaves out are kept.
        bare = new.lines.start == new.node.lineno
        span = range(same[0].node.lineno if bare else same[0].lines.start, same[0].lines.stop)
        return with_replaced(source, span, new.text)
    classes = [each.node for each in old if isinstance(each.node, ast.ClassDef)]
    return with_block(source, new.text, classes[-1] if is_method and classes else None)
