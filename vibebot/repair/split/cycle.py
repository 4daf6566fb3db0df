"""Break an import cycle: what one module takes from the next moves to where both can reach it."""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from vibebot.repair.split.block_graph import BlockGraph
from vibebot.repair.split.blocks import Declined, ImportNode
from vibebot.repair.split.groups import Group
from vibebot.repair.split.topics import topic_of
from vibebot.scan.finding import Finding
from vibebot.scan.fixes.fix import File
from vibebot.scan.index.exports import join
from vibebot.scan.index.import_graph import import_graph
from vibebot.scan.index.module import Imported
from vibebot.scan.index.nodes import dotted
from vibebot.scan.source.codebase import Codebase
from vibebot.scan.source.edits import Edit, edited_text
from vibebot.scan.source.text import Source


@dataclass(frozen=True)
class Cut:
    """Once `group` has left `module`, `importer` has no more need of it.

    `mentions` are the places where the importer names the module, each with its text there.
    """

    module: BlockGraph
    group: Group
    importer: str
    source: Source
    mentions: tuple[Edit, ...]

    def repointed(self, stem: str) -> str:
        """The importer's text, using the new module."""

        def renamed(old: str) -> str:
            if self.module.path.endswith("__init__.py"):
                return join(old, stem)
            return re.sub(r"\w+$", stem, old)

        edits = (mention._replace(text=renamed(mention.text)) for mention in self.mentions)
        return edited_text(self.source.text, edits)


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
            cuts.append(_cut(BlockGraph(codebase, path), importer))
        except Declined as reason:
            reasons.append(f"in {path}, {reason}")
    if not cuts:
        raise Declined("; ".join(reasons[:2]))
    return sorted(cuts, key=lambda cut: cut.group.size)


def _cut(module: BlockGraph, importer: str) -> Cut:
    file = File(module.codebase, importer)
    source = module.codebase.source(importer)
    if source is None or source.tree is None:
        raise Declined(f"its importer {importer} cannot be parsed")
    uses = list(_uses(module.path, file))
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
    return Cut(module, group, importer, source, tuple(mention for _, mention in uses))


def _uses(path: str, file: File) -> Iterator[tuple[str, Edit]]:
    """Each place where `file` spells the module at `path`, and what it takes there, if anything."""
    module = file.module
    for alias in (
        a for node in module.tree.body if isinstance(node, ImportNode) for a in node.names
    ):
        old = module.imported(alias)
        if file.codebase.resolve(join(old.module, old.name), file.path) == path:
            if old.module and path.endswith("__init__.py"):
                raise Declined(f"{file.path} imports the package as a whole")
            start = module.span(alias)[0]
            mention = Edit(file.path, start, start + len(old.name), old.name)
            yield "", mention
            for use in _attributes(file, old):
                yield use.attr, mention if old.alias else file.replace(use.value, old.name)
        elif old.module and file.codebase.resolve(old.module, file.path) == path:
            start = module.text.index(old.module, module.span(module.parent(alias))[0] + 4)
            yield old.name, Edit(file.path, start, start + len(old.module), old.module)


def _attributes(file: File, imported: Imported) -> Iterator[ast.Attribute]:
    """Each attribute taken from an imported module. Any other use needs the module itself."""
    module, spelt = file.module, imported.alias or imported.name
    for use in module.uses(imported.bound, module.tree):
        for node in (use, *module.ancestors(use)):
            if isinstance(node, ast.Name | ast.Attribute) and dotted(node) == spelt:
                if not isinstance(outer := module.parent(node), ast.Attribute):
                    raise Declined(f"{file.path} uses {spelt} for more than its attributes")
                yield outer
