"""A patch as the guards see it: before, after, and what is really new."""

import ast
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence

from vibebot.gate.patch import Patch
from vibebot.scan.finding import Failure, Finding
from vibebot.scan.index.exports import join
from vibebot.scan.index.module import Module, read_module
from vibebot.scan.index.nodes import Function
from vibebot.scan.source.change import Change
from vibebot.scan.source.codebase import Codebase
from vibebot.scan.source.text import Source

Spotter = Callable[[Source], Iterable[tuple[int, str]]]


class Proposal:
    """`edit` leads from the tree that the patch is laid on to the patched one."""

    def __init__(
        self, patch: Patch, change: Change, findings: Sequence[Finding], failures: Sequence[Failure]
    ) -> None:
        self.patch, self.change, self.failures = patch, change, failures
        self.fixed = [finding for finding in findings if finding.id in patch.fixes]
        self.edit = Change.of(change.head, patch.files)
        self.old, self.new = self.edit.base, self.edit.head
        self.modules = [path for path in patch.files if self.new.is_python(path)]

    def introduced(self, spot: Spotter) -> Iterator[tuple[str, str]]:
        """(place, label) for what `spot` finds on the patch's lines, if there is now more of it.

        Moving code adds nothing, and neither does putting back what the diff removed.
        """
        base_paths = (self.change.old_path(path) or "" for path in self.modules)
        more = now = _count(spot, self.new, self.modules)
        for side, paths in ((self.old, self.modules), (self.change.base, base_paths)):
            more = more and more & (now - _count(spot, side, paths))
        for path in self.modules if more else ():
            source, added = self.new.source(path), self.edit.added_lines(path)
            for line, label in spot(source) if source else ():
                if label in more and line in added:
                    yield f"{path}:{line}", label


def nodes(source: Source | None) -> Iterator[ast.AST]:
    return ast.walk(source.tree) if source and source.tree else iter(())


def functions(codebase: Codebase, path: str) -> dict[str, Function]:
    """By dotted name, but not those inside another. Of two namesakes, the one that takes effect."""
    module = read_module(codebase, path)
    found = (node for node in module.nodes if isinstance(node, Function))
    return {module.qualified(node): node for node in found if not module.function(node)}


def references(source: Source) -> Iterator[tuple[int, str]]:
    """Each name and attribute that is read, spelt in full where it starts with an import."""
    module = Module(source)
    aliases = (module.imported(node) for node in module.nodes if isinstance(node, ast.alias))
    imported = {a.bound: join(a.module, a.name) for a in aliases if a.module or a.alias}

    def spelt(node: ast.expr) -> str:
        if isinstance(node, ast.Attribute):
            return f"{spelt(node.value)}.{node.attr}"
        return imported.get(node.id, node.id) if isinstance(node, ast.Name) else ""

    for node in nodes(source):
        if isinstance(node, ast.Name | ast.Attribute) and isinstance(node.ctx, ast.Load):
            yield node.lineno, spelt(node).removeprefix("builtins.")


def _count(spot: Spotter, codebase: Codebase, paths: Iterable[str]) -> Counter[str]:
    sources = filter(None, map(codebase.source, paths))
    return Counter(label for source in sources for _, label in spot(source))
