"""Pass arguments by name, so that each reaches the parameter that it did before."""

import ast

from vibebot.scan.callers import calls_of_changed
from vibebot.scan.finding import Finding
from vibebot.scan.fixes.calls import keyword_edits
from vibebot.scan.fixes.fix import File, Fix
from vibebot.scan.index.nodes import last_name, positional
from vibebot.scan.index.renames import DiffMap
from vibebot.scan.index.signatures import call_problem


def name_arguments(diff: DiffMap, found: Finding) -> list[Fix]:
    file = File(diff.head, found.path)
    node = file.module.parent(file.node_at(found))
    calls = calls_of_changed(diff.change, lambda old, new: ast.dump(old.args) != ast.dump(new.args))
    call = next((call for call in calls if call.node is node), None)
    if call is None or call.old is None:
        return []
    _, new, bound = call.callees[0]
    before, after = ([arg.arg for arg in positional(f)][bound:] for f in (call.old, new))
    keep = next((n for n, was in enumerate(before) if [was] != after[n : n + 1]), 0)
    names = before[keep : len(call.node.args)]
    keywords = [*(ast.keyword(name, call.node) for name in names), *call.node.keywords]
    if new.args.kwarg or call_problem(
        new, ast.Call(call.node.func, call.node.args[:keep], keywords), bound
    ):
        return []
    edits = keyword_edits(file, call.node, names, keep)
    title = f"Pass the arguments of {last_name(node)} that moved by name"
    return [Fix(title, ", ".join(f"{name}=" for name in names), edits)] if edits else []
