"""overwritten-variable: new code reuses a name whose value the old code after it still needs."""

import ast
from collections.abc import Iterator

from vibebot.scan.index.nodes import is_binding, scope_names
from vibebot.scan.rules.slips.conditions import can_follow
from vibebot.scan.rules.slips.rewrites import Rewrite, line_of
from vibebot.scan.rules.slips.slip import Slip, quoted, slip_rule
from vibebot.scan.source.change import Change


def overwritten_variable(_: Change, touched: list[Rewrite]) -> Iterator[Slip]:
    for rewrite in touched:
        old, new = rewrite.old.definer, rewrite.new.definer
        if not old or not new:
            continue
        before = scope_names(old)
        for name, bindings in scope_names(new).items():
            if name == "_" or name not in before or len(bindings) != len(before[name]) + 1:
                continue
            added = [n for n in bindings if not isinstance(n, ast.arg) and not rewrite.is_kept(n)]
            if len(added) == 1 and isinstance(target := added[0], ast.Name):
                yield from _robbed_use(rewrite, target)


def _robbed_use(rewrite: Rewrite, target: ast.Name) -> Iterator[Slip]:
    version, name = rewrite.new, target.id
    step, uses = version.step_of[target], version.uses(name, version.home(name, target))
    statement = step.node
    # A value that is made from the old one is meant to take its place.
    is_fresh = step.words.count(name) == 1 and rewrite.origin(target) is None
    if not is_fresh or not isinstance(statement, ast.Assign | ast.For | ast.With):
        return
    earlier, later = uses[: uses.index(target)], uses[uses.index(target) + 1 :]
    first = next(filter(is_binding, reversed(earlier)), None)
    # So is one that the new code has no use for itself.
    if first is None or not later or rewrite.is_kept(later[0]):
        return
    if version.parent(version.statement(first)) not in version.ancestors(target):
        return
    use = next((node for node in later if is_binding(node) or rewrite.is_kept(node)), None)
    if use is None or is_binding(use) or statement in version.ancestors(use):
        return
    # An assignment under a condition is a deliberate exception to the old value.
    is_sure = version.parent(statement) in version.ancestors(use)
    if (is_sure or not isinstance(statement, ast.Assign)) and can_follow(version, target, use):
        message = (
            f"`{name}` here had the value from line {line_of(first)}, "
            f"and now has the one from line {target.lineno}."
        )
        cause = rewrite.added(target, f"The diff added {quoted(statement)}.")
        yield Slip(version.path, use, name, message, cause)


OVERWRITTEN_VARIABLE = slip_rule("overwritten-variable", overwritten_variable)
