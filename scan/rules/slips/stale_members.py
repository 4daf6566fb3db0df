"""stale-call and stale-attribute: a member changed, and a use that has no known type was left.

Where ty knows the receiver, such a use is an error. These rules go by the member's name.
"""

import ast
import re
from collections.abc import Iterator

from vibebot.scan.callers import calls_named, is_meant_to_work
from vibebot.scan.filters.dynamic_names import is_in_use
from vibebot.scan.filters.expected import is_asked_for, is_expected
from vibebot.scan.frameworks.django.models import is_migration
from vibebot.scan.index.callees import instance_of
from vibebot.scan.index.classes import has_foreign_base
from vibebot.scan.index.module import read_module
from vibebot.scan.index.nodes import Function, decorators, dotted, last_name, own_name
from vibebot.scan.index.resolver import define, lineage
from vibebot.scan.index.signatures import arity, call_problem
from vibebot.scan.index.symbol_changes import symbol_changes
from vibebot.scan.index.symbols import Class, named
from vibebot.scan.rules.slips.rewrites import Rewrite
from vibebot.scan.rules.slips.slip import Slip, slip_rule
from vibebot.scan.source.change import Change
from vibebot.scan.source.codebase import Codebase, is_test_code

# A library is likely to share a name of one word, such as `close`.
_DISTINCTIVE = re.compile(r"(?!__)(_|.*[a-z\d][_A-Z])\w+")


def stale_call(change: Change, touched: list[Rewrite]) -> Iterator[Slip]:
    seen = set()
    for rewrite in touched:
        old, new = rewrite.old.definer, rewrite.new.definer
        is_reshaped = old and new and old.name == new.name and arity(old) != arity(new)
        if old and new and is_reshaped and _is_method(old) and _is_method(new):
            for slip in _misfits(change.head, old, new):
                cause = rewrite.added(new, f"The diff changed the parameters of `{rewrite.name}`.")
                yield from [] if slip.node in seen else [slip._replace(cause=cause)]
                seen.add(slip.node)


def _misfits(codebase: Codebase, old: Function, new: Function) -> Iterator[Slip]:
    """A call that fits only the old method, or an old twin that a new call does not fit."""
    name, paths = new.name, _code_with(codebase, new.name)
    owners = {
        method: Class(path, node)
        for path in paths
        if f"def {name}(" in codebase.text(path)
        for node in read_module(codebase, path).classes
        for method in node.body
        if isinstance(method, Function) and method.name == name
    }
    for path, site, call in calls_named(codebase, paths, [name]):
        was, now = (call_problem(function, call, bound=True) for function in (old, new))
        if bool(was) == bool(now) or not isinstance(call.func, ast.Attribute):
            continue
        is_exact = dotted(call.func.value) == "super" or define(codebase, path, call.func)
        if is_exact or not is_meant_to_work(codebase, path, site):
            continue
        receiver = instance_of(codebase, path, call.func.value)
        family = lineage(codebase, receiver.classes(codebase)) if receiver else owners.values()
        methods = [method for method, owner in owners.items() if owner in family]
        if new not in methods or not (receiver or _DISTINCTIVE.fullmatch(name)):
            continue
        if all(call_problem(method, call, _is_method(method)) for method in methods):
            yield Slip(path, call, name, f"`{name}` {now}.")
        base = receiver.cls if receiver else owners[new]
        for twin in (method for method in methods if was and arity(method) == arity(old)):
            if base in lineage(codebase, [owners[twin]]):
                message = f"`{owners[twin].name}.{name}` {was} if {path}:{call.lineno} calls it."
                yield Slip(owners[twin].path, twin, name, message)


def _is_method(function: Function) -> bool:
    is_called = not {"property", "setter"} & {*decorators(function)}
    return own_name(function) in ("self", "cls") and function.name[:2] != "__" and is_called


def stale_attribute(change: Change, _: list[Rewrite]) -> Iterator[Slip]:
    base, head = change.base, change.head
    gone = {
        name.rpartition(".")[2]: (path, name, found)
        for (path, name), found in symbol_changes(change).items()
        if found.gone and "." in name and not is_test_code(path)
    }
    words = [word for word in gone if _DISTINCTIVE.fullmatch(word)]
    head.mentioning(words)
    for word in (word for word in words if not is_in_use(head, word)):
        home, name, found = gone[word]
        family = lineage(base, named(base, [change.old_path(home) or home], name.partition(".")[0]))
        # What overrode a library's method is still there.
        if isinstance(found.old, Function) and any(has_foreign_base(base, c) for c in family):
            continue
        for path, node in _reads(head, word):
            if path not in change.changed or change.old_line(path, node.lineno):
                message = f"`{name}` is gone, and nothing else in the project has that name."
                yield Slip(path, node, word, message, found.cause)


def _reads(codebase: Codebase, word: str) -> Iterator[tuple[str, ast.Attribute]]:
    use = re.compile(rf"\.{word}\b")
    for path in (path for path in _code_with(codebase, word) if use.search(codebase.text(path))):
        module = read_module(codebase, path)
        for site in () if is_asked_for(module, word) else module.matching(use):
            if isinstance(node := site.node, ast.Attribute) and last_name(node) == word:
                is_probe = is_expected(site, ("AttributeError",))
                yield from [] if is_probe or define(codebase, path, node.value) else [(path, node)]


def _code_with(codebase: Codebase, word: str) -> list[str]:
    paths = codebase.mentioning([word])
    return [path for path in paths if not is_test_code(path) and not is_migration(path)]


STALE_CALL = slip_rule("stale-call", stale_call)
STALE_ATTRIBUTE = slip_rule("stale-attribute", stale_attribute)
