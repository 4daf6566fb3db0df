"""bad-unpacking: a tuple is unpacked or indexed as if it had another length."""

import ast
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from vibebot.scan.callers import calls_of_changed
from vibebot.scan.checker.diagnostic import Diagnostic, Kind
from vibebot.scan.checker.sites import site_of
from vibebot.scan.filters import expected
from vibebot.scan.finding import Finding
from vibebot.scan.index.callees import Callee, give_result, result_makers, subjects
from vibebot.scan.index.module import Module, read_module
from vibebot.scan.index.nodes import Function, last_name
from vibebot.scan.index.results import is_generator, length, returned, yielded
from vibebot.scan.index.site import Site
from vibebot.scan.index.uses import uses_of
from vibebot.scan.index.variables import assigned
from vibebot.scan.rule import Rule
from vibebot.scan.settings import ScanSettings
from vibebot.scan.source.change import Change
from vibebot.scan.source.codebase import Codebase
from vibebot.scan.suspect import Suspect

# Methods of strings and functions of the standard library, with the length of what they return.
_KNOWN = {"partition": 3, "rpartition": 3, "divmod": 2, "splitext": 2}
_ERRORS = ("ValueError", "IndexError", "TypeError")


def seen_by_checker(codebase: Codebase, module: Module, found: Diagnostic) -> Suspect | None:
    is_ours = found.kind is Kind.BAD_INDEX or found.is_about_unpacking
    site = site_of(module, found) if is_ours else None
    if site is None:
        return None
    match site.parents[0]:
        case _ if found.kind is Kind.BAD_INDEX and isinstance(site.node, ast.expr):
            value = site.node
        case ast.For(_, value) | ast.comprehension(_, value) | ast.Assign(_, value):
            pass
        case _:
            return None
    made = assigned(module, value)
    call = made.value if isinstance(made, ast.Await) else made
    own = result_makers(codebase, found.path, call) if isinstance(call, ast.Call) else []
    each = _is_looped_over(module, value)
    if own:
        lengths = _lengths(own, each)
    elif isinstance(call, ast.Call):
        lengths = {_KNOWN.get(last_name(call))} if not each else {None}
    else:
        lengths = {*map(length, _items(made) if each else [made])}
    finding = _misfit(module, found.path, value, lengths)
    return Suspect(finding, subjects(codebase, own)) if finding else None


def resized(change: Change, _: Sequence[str], __: ScanSettings) -> Iterator[Finding]:
    head = change.head
    for call in calls_of_changed(change, lambda old, new: _outline(old) != _outline(new)):
        module, outer = read_module(head, call.path), call.site.parents[0]
        is_async = isinstance(call.callees[0].function, ast.AsyncFunctionDef)
        result = outer if isinstance(outer, ast.Await) and is_async else call.node
        is_direct = give_result(head, call.callees)
        for node, _use in uses_of(module, result) if is_direct else ():
            lengths = _lengths(call.callees, _is_looped_over(module, node))
            if found := _misfit(module, call.path, node, lengths):
                yield replace(found, cause=call.cause)


def _outline(function: Function) -> set[int | None]:
    """The lengths of the tuples that it yields or returns, on their own or in a list."""
    values = [*returned(function), *yielded(function)]
    return {length(node) for value in values for node in (value, *_items(value))} - {None}


def _lengths(own: list[Callee], each: bool) -> set[int | None]:
    """Those of all that the callees can return, or of `each` item of that. None is unknown."""
    found: set[int | None] = set()
    for _, function, _ in own:
        if is_generator(function):
            found |= {*map(length, yielded(function))} if each else {None}
        elif each:
            found |= {length(item) for value in returned(function) for item in _items(value)}
        else:
            found |= {length(value) or _promised(function) for value in returned(function)}
    return found


def _promised(function: Function) -> int | None:
    match function.returns:
        case ast.Subscript(head, ast.Tuple(items)) if last_name(head).lower() == "tuple":
            return None if "..." in map(ast.unparse, items) else len(items)
    return None


def _items(value: ast.AST) -> list[ast.AST]:
    """What stands for the items of a list that is written out; else something of no length."""
    match value:
        case ast.List(items):
            return [*items]
        case ast.ListComp(item) | ast.GeneratorExp(item):
            return [item]
    return [ast.Pass()]


def _is_looped_over(module: Module, value: ast.expr) -> bool:
    return getattr(module.parent(value), "iter", None) is value


def _misfit(module: Module, path: str, value: ast.expr, lengths: set[int | None]) -> Finding | None:
    """A finding if no tuple of one of these lengths suits what is done with `value`."""
    known = sorted(n for n in lengths if n is not None)
    if not known or None in lengths:
        return None
    match module.parent(value):
        case (
            ast.Assign([ast.Tuple(targets) | ast.List(targets)])
            | ast.For(ast.Tuple(targets))
            | ast.AsyncFor(ast.Tuple(targets))
            | ast.comprehension(ast.Tuple(targets))
        ):
            wanted = sum(not isinstance(target, ast.Starred) for target in targets)
            fits = wanted in known if wanted == len(targets) else wanted <= known[-1]
            problem = f"is unpacked into {len(targets)}"
        case ast.BinOp(ast.Constant(str(template)), ast.Mod()) if not re.search(
            r"%[(*]|\.\*", template
        ):
            wanted = template.replace("%%", "").count("%")
            fits, problem = wanted in known, f"is formatted into {wanted} places"
        case ast.Subscript(whole, ast.Constant(int(index))) if whole is value:
            fits, problem = index < known[-1], f"is asked for index {index}"
        case _:
            return None
    site = module.site(value)
    if fits or _is_measured(site) or not expected.is_meant_to_work(module, site, _ERRORS):
        return None
    at = value.value if isinstance(value, ast.Await) else value
    at = at.func if isinstance(at, ast.Call) else at
    message = f"A tuple of {' or '.join(map(str, known))} values {problem}."
    return BAD_UNPACKING.at(path, *module.last_name_start(at), message, last_name(at))


def _is_measured(site: Site) -> bool:
    """Whether a condition on its length decides if this runs."""
    around = (n.test for n in site.parents if isinstance(n, ast.If | ast.IfExp))
    tests = (*around, *expected.earlier_tests(site))
    return any(f"len({ast.unparse(site.node)})" in ast.unparse(test) for test in tests)


BAD_UNPACKING = Rule(
    "bad-unpacking",
    from_checker=dict.fromkeys((Kind.BAD_ASSIGNMENT, Kind.BAD_INDEX), seen_by_checker),
    in_change=resized,
    inferred=True,
)
