"""Which blocks of a module can move, and what each has to take along."""

import ast
import builtins
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property

from vibebot.repair.split.blocks import Block, Declined, read_blocks
from vibebot.repair.split.effects import at_load, handed_over, has_effects
from vibebot.repair.split.outside import read_outside
from vibebot.scan.index.import_graph import import_graph
from vibebot.scan.index.load_time_imports import eager_imports, loaded_files
from vibebot.scan.index.module import read_module
from vibebot.scan.index.nodes import Definition, last_name
from vibebot.scan.source.codebase import Codebase

_OWN_MODULE = frozenset(
    {"__doc__", "__file__", "__loader__", "__name__", "__package__", "__path__", "__spec__"}
    | {"globals"}
)
_WATCHES = re.compile(r"__init_subclass__|__subclasses__|\A.*(\(type\)|metaclass=(?!(abc.)?ABC))")
_OWN_SCOPE = re.compile(r"(?<![\w.])(eval|exec)\([^,\n]*\)")


class BlockGraph:
    """The new module may not import the old one, so a block takes everything that it needs."""

    def __init__(self, codebase: Codebase, path: str) -> None:
        source = codebase.source(path)
        if source is None:
            raise Declined(codebase.unreadable(path) or "there is no such file")
        self.codebase, self.path, self.source = codebase, path, source
        self.name = codebase.module_name(path).rpartition(".")[2]
        self.blocks = read_blocks(source)
        self.definitions = [block for block in self.blocks if block.kind == "definition"]
        self.outside = read_outside(codebase, path)
        self._owners: dict[str, list[Block]] = defaultdict(list)
        for block in self.blocks:
            for name in block.names.binds:
                # A demo under a main guard often repeats imports, and is no part of a split.
                if not (self._owners[name] and block.text.startswith("if __name__ ==")):
                    self._owners[name].append(block)
        self._requires = {b: self.owners(b.names.needs | b.names.binds) for b in self.blocks}
        for block in self.blocks:
            self._requires[block] |= {
                b for b in self.owners(block.names.hints) if b.kind == "setup"
            }
            if block.uses - self._owners.keys():
                self._requires[block] |= self.owners("*")
        local = {block.name: block.node for block in self.definitions}
        self._handed_over = {n for block in self.blocks for n in handed_over(block.node, local)}
        self._keep_order(local)
        self.pins = {block: reason for block in self.blocks if (reason := self._pin(block))}

    def owners(self, names: Iterable[str]) -> set[Block]:
        return {block for name in names for block in self._owners.get(name, ())}

    def closure(self, blocks: Iterable[Block]) -> set[Block]:
        """`blocks` and all that they need, the imports included."""
        found = layer = set(blocks)
        while layer:
            layer = {needed for block in layer for needed in self._requires[block]} - found
            found = found | layer
        return found

    def obstacle(self, blocks: Iterable[Block]) -> str:
        """Why these blocks cannot move, or "" if they can."""
        pinned = self.closure(blocks) & self.pins.keys()
        return self.pins[min(pinned, key=lambda block: block.lines[0])] if pinned else ""

    def moved_with(self, blocks: Iterable[Block]) -> set[Block]:
        return {block for block in self.closure(blocks) if not block.copied}

    def family(self, roots: Iterable[str]) -> list[Block]:
        """The classes here that have one of these names, or descend from one that has."""
        names, found = set(roots), []
        for block in self.definitions:
            node = block.node
            if isinstance(node, ast.ClassDef):
                parents = (*node.bases, *(keyword.value for keyword in node.keywords))
                if names.intersection([node.name, *map(last_name, parents)]):
                    names.add(node.name)
                    found.append(block)
        return found

    def _keep_order(self, local: dict[str, ast.stmt]) -> None:
        """Make a block need each earlier side effect that may affect it: moved code runs first."""
        watched = self._watched_classes()
        previous: set[Block] = set()
        touched: set[str] = set()
        for block in self.blocks:
            quiet = block.copied or (not block.is_code and block.name.startswith("__"))
            acts = not quiet and (block in watched or has_effects(block.node, local))
            if previous and (acts or block.kind == "import" or touched & self._state(block)):
                self._requires[block] |= previous
            if acts:
                previous = {block}
                touched |= self._state(block, alters=True)

    def _state(self, block: Block, alters: bool = False) -> set[str]:
        """The names whose values a block may read, or alter, as it loads."""
        loads = _loads(block) & self._owners.keys()
        calls = any(isinstance(node, ast.Call) for node in at_load(block.node))
        reached = self.closure(self.owners(loads)) if alters or calls else self.owners(loads)
        data = {b.name for b in reached if not b.copied and not b.is_code}
        return data if alters and block.kind != "statement" else data | loads

    def _watched_classes(self) -> list[Block]:
        """The classes whose base, here or one import away, may keep a register of subclasses."""
        watchers: set[str] = set()
        for path in (self.path, *self.codebase.dependencies(self.path)):
            module = read_module(self.codebase, path)
            watchers.update(re.findall(r"(\w+)\.__subclasses__", module.text))
            texts = ((cls.name, module.text[slice(*module.span(cls))]) for cls in module.classes)
            watchers.update(name for name, text in texts if _WATCHES.search(text))
        return [block for block in self.family(watchers) if block.name not in watchers]

    def _pin(self, block: Block) -> str:
        if block.kind == "statement":
            return f"the code on line {block.lines[0]} has to run in its place"
        for name in sorted(block.uses | (set() if block.copied else block.names.binds)):
            if file := self.outside.patched.get(name) if name in self._patchable else None:
                return f"{file} patches {name}"
        if block.lines[0] in self._circular:
            return f"the import of {block.name} leads back to this module"
        return next(self._ties(block), "") if block.kind not in ("comment", "typing") else ""

    def _ties(self, block: Block) -> Iterator[str]:
        """The ways in which a block depends on being in this very module."""
        binds, needs = block.names.binds, block.names.needs
        for name in sorted(self._rebound & (binds | needs)):
            yield f"{name} is reassigned through `global`"
        if block.copied:
            return
        for name in sorted(needs & _OWN_MODULE - self._owners.keys()):
            yield f"{block.name} uses {name}"
        for name in sorted(needs.intersection(_OWN_SCOPE.findall(block.text))):
            yield f"{block.name} uses {name}"
        hook = block.name in ("__dir__", "__getattr__")
        if hook or (re.fullmatch(r"__\w+__", block.name) and not block.is_code):
            yield f"{block.name} describes this module"
        if any(isinstance(node, ast.Global) for node in ast.walk(block.node)):
            yield f"{block.name} uses `global`"
        if not self._bound_once(block):
            yield f"{block.name} means different things as the module loads"
        is_code = any(isinstance(node, Definition) for node in at_load(block.node))
        if is_code and block.name in self._handed_over:
            yield f"{block.name} may be registered under this module's name"
        if block.is_code and self._sorts_by_module:
            yield "the module picks out its own definitions by `__module__`"
        if "globals" in self._needed:
            for name in sorted(needs - self._owners.keys() - set(dir(builtins)) - _OWN_MODULE):
                yield f"{block.name} uses {name}, which is created at run time"

    def _bound_once(self, block: Block) -> bool:
        """Whether its name has one definition, overloads aside, and is not used above that."""
        *earlier, last = self._owners[block.name]
        overloads = all(
            "overload" in map(last_name, getattr(other.node, "decorator_list", []))
            for other in earlier
        )
        used_above = self._first_load.get(block.name, last.lines[0]) < last.lines[0]
        return overloads and last.kind == "definition" and not used_above

    @cached_property
    def _first_load(self) -> dict[str, int]:
        blocks = reversed([block for block in self.blocks if block.kind != "typing"])
        return {name: b.lines[0] for b in blocks for name in _loads(b) & b.names.needs}

    @cached_property
    def _needed(self) -> set[str]:
        return {name for block in self.blocks for name in block.names.needs}

    @cached_property
    def _patchable(self) -> set[str]:
        return self._needed | self._owners.keys()

    @cached_property
    def _sorts_by_module(self) -> bool:
        return bool(re.search(r"__module__.*[=!]= *__name__", self.source.text))

    @cached_property
    def _rebound(self) -> set[str]:
        nodes = (node for block in self.blocks for node in ast.walk(block.node))
        return {name for node in nodes if isinstance(node, ast.Global) for name in node.names}

    @cached_property
    def _circular(self) -> set[int]:
        """The first lines of the imports that would put the new module on a cycle."""
        graph = import_graph(self.codebase)
        lines = {
            found.line
            for found in eager_imports(self.codebase, self.path)
            for file in loaded_files(self.codebase, self.path, found)
            if graph.tangled(file, self.path)
        }
        return {b.lines[0] for b in self.blocks if b.copied and lines.intersection(b.lines)}


def _loads(block: Block) -> set[str]:
    return {node.id for node in at_load(block.node) if isinstance(node, ast.Name)}
