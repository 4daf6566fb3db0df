"""Break an import cycle: what one module takes from the next moves to where both can reach it."""

import ast
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from vibebot.repair.split.blocks import Declined, Import
from vibebot.repair.split.groups import Group
from vibebot.repair.split.module import Module
from vibebot.repair.split.topics import topic_of
from vibebot.scan.finding import Finding
from vibebot.scan.index.import_graph import import_graph
from vibebot.scan.source.codebase import Codebase
from vibebot.scan.source.text import Source


@dataclass(frozen=True)
class Cut:
    """Once `group` has left `module`, `importer` has no more need of it.

    `mentions` are the spans of the importer's text that name the module.
    """

    module: Module
    group: Group
    importer: str
    source: Source
    mentions: tuple[tuple[int, int], ...]

    def repointed(self, stem: str) -> str:
        """The importer's text, using the new module."""
        text = self.source.text
        for start, end in sorted(self.mentions, reverse=True):
            old = text[start:end]
            if self.module.path.endswith("__init__.py"):
                new = old + stem if old.endswith(".") else f"{old}.{stem}"
            else:
                new = re.sub(r"\w+$", stem, old)
            text = text[:start] + new + text[end:]
        return text


def find_cuts(codebase: Codebase, finding: Finding) -> list[Cut]:
    """The ways to break the cycle through a finding's line, the smallest move first."""
    graph = import_graph(codebase)
    edges = graph.edges(finding.path)
    routes = [graph.route(f, finding.path) for f in edges if graph.tangled(f, finding.path)]
    if not routes:
        raise Declined("it is not on an import cycle")
    cycle = min(routes, key=lambda route: (edges[route[0]] != finding.line, len(route)))
    cuts, reasons = [], []
    for importer, path in pairwise([finding.path, *cycle]):
        try:
            cuts.append(_cut(Module(codebase, path), importer))
        except Declined as reason:
            reasons.append(f"in {path}, {reason}")
    if not cuts:
        raise Declined("; ".join(reasons[:2]))
    return sorted(cuts, key=lambda cut: cut.group.size)


def _cut(module: Module, importer: str) -> Cut:
    source = module.codebase.source(importer)
    if source is None or source.tree is None:
        raise Declined(f"its importer {importer} cannot be parsed")
    uses = list(_uses(module, importer, source, source.tree))
    names = {name for name, _ in uses if name}
    if not names:
        raise Declined(f"{importer} uses no definition by name")
    for name in sorted(names):
        if not module.owners([name]).intersection(module.definitions):
            raise Declined(f"{importer} takes {name}, which is not a definition")
        if obstacle := module.obstacle(module.owners([name])):
            raise Declined(f"{name} cannot move, as {obstacle}")
    blocks = frozenset(module.moved_with(module.owners(names)))
    group = Group(blocks, topic_of(module.owners(names), module.path))
    return Cut(module, group, importer, source, tuple({span for _, span in uses}))


def _uses(
    module: Module, importer: str, source: Source, tree: ast.Module
) -> Iterator[tuple[str, tuple[int, int]]]:
    """Each place where the importer names the module, with what it takes there, if anything."""

    def is_module(dotted: str) -> bool:
        return module.codebase.resolve(dotted, importer) == module.path

    for node in (node for node in tree.body if isinstance(node, Import)):
        origin = "." * node.level + (node.module or "") if isinstance(node, ast.ImportFrom) else ""
        for alias in node.names:
            joint = "." if origin.strip(".") else ""
            if is_module(origin + joint + alias.name):
                if origin and module.path.endswith("__init__.py"):
                    raise Declined(f"{importer} imports the package as a whole")
                start, _ = source.span(alias)
                span = (start, start + len(alias.name))
                yield "", span
                for name, receiver in _attributes(tree, alias.asname or alias.name, importer):
                    yield name, span if alias.asname else source.span(receiver)
            elif origin and is_module(origin):
                start = source.text.index(origin, source.span(node)[0] + len("from"))
                yield alias.name, (start, start + len(origin))


def _attributes(tree: ast.Module, dotted: str, importer: str) -> Sequence[tuple[str, ast.expr]]:
    """Each `dotted.name`. Any other use of `dotted` needs the module itself, or shadows it."""
    nodes = list(ast.walk(tree))
    named = {
        n for n in nodes if isinstance(n, ast.Name | ast.Attribute) and ast.unparse(n) == dotted
    }
    found = [(n.attr, n.value) for n in nodes if isinstance(n, ast.Attribute) and n.value in named]
    if len(found) < len(named) or any(isinstance(n, ast.arg) and n.arg == dotted for n in nodes):
        raise Declined(f"{importer} uses the name {dotted} for more than its attributes")
    return found
