"""Find groups of definitions that belong together and could stand alone."""

import ast
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from vibebot.repair.split.block_graph import BlockGraph
from vibebot.repair.split.blocks import BANNER, Block, Declined, size
from vibebot.repair.split.topics import keywords, plural, topic_of, words
from vibebot.scan.index.nodes import last_name

# As shares of the module's definitions, in lines. Less is no help; more is a rename.
MIN_SHARE, MAX_SHARE = 0.07, 0.7
ENOUGH_LINES = 120
# The least share of a group that is there for its own sake, and of a seed that can move.
MIN_COHESION = 0.7


@dataclass(frozen=True)
class Group:
    """`topic` is a snake_case phrase for what the definitions have in common."""

    blocks: frozenset[Block]
    topic: str

    @property
    def size(self) -> int:
        return size(self.blocks)

    def summary(self, shown: int = 3) -> str:
        """Names, the most telling first: public before private, long before short."""
        order = sorted(self.blocks, key=lambda b: (b.name[0] == "_", -len(b.lines), b.lines[0]))
        names = list(dict.fromkeys(block.name for block in order))
        if len(names) > shown:
            names[shown:] = [f"{len(names) - shown} more"]
        return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


class _Seed(NamedTuple):
    """Definitions that may belong together; `weight` is how good a sign of that we have."""

    blocks: list[Block]
    weight: float
    topic: str = ""


def find_groups(module: BlockGraph, max_lines: int) -> list[Group]:
    """The groups that could move, the best first. No two of them are mostly the same."""
    grower = _Grower(module, max_lines)
    scored = [found for seed in _seeds(module) if (found := grower.grow(seed))]
    groups: list[Group] = []
    for _, group in sorted(scored, key=lambda pair: -pair[0]):
        if all(2 * size(group.blocks & better.blocks) < group.size for better in groups):
            groups.append(group)
    if not groups:
        raise Declined(_why_none(module))
    return groups


class _Grower:
    def __init__(self, module: BlockGraph, max_lines: int) -> None:
        self._module, self._max_lines = module, max_lines
        self._users: dict[Block, set[Block]] = defaultdict(set)
        for block in module.blocks:
            for used in module.owners(block.uses - block.names.binds):
                self._users[used].add(block)
        own = "".join(words(module.name))
        namesakes = {b for b in module.definitions if b.is_code and "".join(words(b.name)) == own}
        free = (block for block in module.definitions if not module.obstacle([block]))
        self._takes = {b: takes for b in free if not (takes := module.moved_with([b])) & namesakes}

    def grow(self, seed: _Seed) -> tuple[float, Group] | None:
        """The seed with all that it needs, and a score; None if that makes a poor module."""
        core = {block for block in seed.blocks if block in self._takes}
        complete = size(core) / max(1, size(seed.blocks))
        if complete < MIN_COHESION or not any(block.is_code for block in core):
            return None
        blocks = self._module.moved_with(core)
        while extra := self._companions(blocks):
            blocks |= extra
        # What the rest needs too, or what only came along to keep its order.
        shared = {b for b in blocks - core if self._users[b] - blocks or not self._users[b]}
        strays = self._module.moved_with(shared) - core
        cohesion = 1 - size(strays) / size(blocks)
        share = size(blocks) / size(self._module.definitions)
        if cohesion < MIN_COHESION or share > MAX_SHARE:
            return None
        if share < MIN_SHARE and size(blocks) < ENOUGH_LINES:
            return None
        hinted = self._module.owners(name for block in blocks for name in block.names.hints)
        ties = len(shared) + sum(block.kind == "definition" for block in hinted - blocks)
        score = seed.weight * min(share, 0.5) ** 0.5 * cohesion**2 * complete / (1 + ties / 10)
        halves = (size(blocks), len(self._module.source.lines) - size(blocks))
        score *= 0.7 ** sum(lines > self._max_lines for lines in halves)
        return score, Group(
            frozenset(blocks), seed.topic or topic_of(blocks - strays, self._module.path)
        )

    def _companions(self, blocks: set[Block]) -> set[Block]:
        """More blocks for the group: small ones that only it uses, and its classes' instances."""
        names = {block.name for block in blocks}
        ready = [block for block, takes in self._takes.items() if takes - blocks == {block}]
        small = (b for b in ready if self._users[b] and 5 * len(b.lines) < size(blocks))
        instances = {block for block in ready if _class_of(block) in names}
        return instances | {block for block in small if self._users[block] <= blocks}


def _seeds(module: BlockGraph) -> Iterator[_Seed]:
    yield from _families(module)
    yield from _sections(module)
    yield from _by_name(module)
    yield from _clusters(module)
    for block in module.definitions:
        family = module.family([block.name])
        yield _Seed([block], 1 if family else 0.7, "base" if len(family) > 2 else "")


def _families(module: BlockGraph) -> Iterator[_Seed]:
    """Each class with its descendants."""
    for root in module.definitions:
        family = module.family([root.name])
        if len(family) > 2:
            about = [word for word in words(root.name) if word not in ("abstract", "base")]
            # A family that the module is named after is the last thing to leave it.
            weight = 1.2 if keywords("_".join(about), module.name) or len(about) > 1 else 0.5
            yield _Seed(family, weight, plural("_".join(about)))


def _sections(module: BlockGraph) -> Iterator[_Seed]:
    """What stands between two banner comments."""
    sections: list[_Seed] = []
    for block in module.blocks:
        if BANNER.match(block.text):
            title = words("".join(re.findall(r"\A(?:#.*\n?)+", block.text)))
            sections.append(_Seed([], 1.2, "_".join(title) if len(title) <= 3 else ""))
        if sections and block.kind == "definition":
            sections[-1].blocks.append(block)
    yield from sections


def _by_name(module: BlockGraph) -> Iterator[_Seed]:
    """Names that start or end with the same word."""
    by_word: dict[tuple[str, int], list[Block]] = defaultdict(list)
    for block in module.definitions:
        own = keywords(block.name, module.path)
        for end in (0, -1) if own else ():
            by_word[own[end], end].append(block)
    for blocks in by_word.values():
        if (count := len({block.name for block in blocks if block.is_code})) > 1:
            yield _Seed(blocks, 1 if count > 2 else 0.8)


def _clusters(module: BlockGraph) -> Iterator[_Seed]:
    """Functions and classes that use one another, or the same data, whatever they are called."""
    for linking in (module.definitions, [b for b in module.definitions if b.is_code]):
        cluster = {block: {block} for block in linking}
        for block in linking:
            for used in module.owners(block.names.needs) & cluster.keys():
                if cluster[used] is not cluster[block]:
                    merged = cluster[used] | cluster[block]
                    cluster.update(dict.fromkeys(merged, merged))
        distinct = {id(blocks): blocks for blocks in cluster.values()}
        for blocks in distinct.values():
            if len(blocks) > 1 and not module.obstacle(blocks):
                yield _Seed(list(blocks), 0.7)


def _class_of(block: Block) -> str:
    return last_name(block.node.value) if isinstance(block.node, ast.Assign) else ""


def _why_none(module: BlockGraph) -> str:
    largest = max(module.definitions, key=lambda block: len(block.lines), default=None)
    if largest and len(largest.lines) > MAX_SHARE * size(module.definitions):
        return f"most of it is {largest.name}, and only whole definitions are moved"
    held: Counter[str] = Counter()
    for block in module.definitions:
        held[module.obstacle([block])] += len(block.lines)
    free = held.pop("", 0)
    if 2 * held.total() > free:
        return f"much of it cannot move, as {held.most_common(1)[0][0]}"
    return "no group of its definitions stands apart from the rest"
