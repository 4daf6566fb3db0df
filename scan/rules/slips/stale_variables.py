"""stale-variable: the diff renamed an assignment and most of its uses, and left one behind.

The old name still has some other value, so nothing is undefined and no checker objects.
"""

import ast
from collections import defaultdict
from collections.abc import Iterator

from vibebot.scan.index.nodes import is_binding
from vibebot.scan.rules.slips.conditions import can_follow
from vibebot.scan.rules.slips.rewrites import Rewrite, line_of
from vibebot.scan.rules.slips.slip import Slip, slip_rule
from vibebot.scan.rules.slips.steps import Step, words_of
from vibebot.scan.source.change import Change


def stale_variable(_: Change, touched: list[Rewrite]) -> Iterator[Slip]:
    for rewrite in (rewrite for rewrite in touched if rewrite.new.definer):
        renames: dict[tuple[str, str], list[ast.Name]] = defaultdict(list)
        for was, now in rewrite.edited:
            for old, new in was.swaps(now):
                if isinstance(old, ast.Name) and isinstance(new, ast.Name):
                    renames[old.id, new.id].append(new)
        for (name, new_name), places in renames.items():
            assignments = sorted(filter(is_binding, places), key=line_of)
            if 0 < len(assignments) < len(places) and new_name not in rewrite.old.mentions:
                yield from _left_behind(rewrite, name, assignments[0], max(map(line_of, places)))


def _left_behind(rewrite: Rewrite, old: str, target: ast.Name, last: int) -> Iterator[Slip]:
    """A use after the `last` renamed one may well want the other value: that was the point."""
    version, new = rewrite.new, target.id
    first = max(map(line_of, version.step_of[target].parts))
    uses = version.uses(old, version.home(new, target))
    # Code that compares the two, as in `if checked != given`, knows that they differ.
    compared = (words_of(node) for node in version.step_of if isinstance(node, ast.Compare))
    if any(old in words and new in words for words in compared):
        return
    for use in uses if any(map(is_binding, uses)) else ():
        if not first < line_of(use) <= last:
            continue
        if is_binding(use):
            return
        was = rewrite.origin(use)
        if was and _had_its_value(rewrite, old, was, target) and can_follow(version, target, use):
            message = f"`{old}` here no longer has the value from line {first}: `{new}` has."
            cause = rewrite.added(target, f"The diff renamed `{old}` to `{new}`.")
            yield Slip(version.path, use, old, message, cause)
            return


def _had_its_value(rewrite: Rewrite, name: str, was: Step, target: ast.Name) -> bool:
    """Whether an old step read `name`, and the assignment that is now renamed came just before."""
    mentions = rewrite.old.mentions.get(name, [])
    earlier = [node for node in mentions if is_binding(node) and line_of(node) < was.node.lineno]
    last = rewrite.old.step_of.get(earlier[-1]) if earlier else None
    return name in was.words and last is rewrite.origin(target)


STALE_VARIABLE = slip_rule("stale-variable", stale_variable)
