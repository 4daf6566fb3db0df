"""Annotate, for ty's eyes only, the parameters that are handed an instance of an altered class.

ty takes a parameter with no annotation for unknown, and so overlooks a pytest fixture or an
object passed to a constructor. Only one step is followed: from the fixture, or from a call.
"""

import ast
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import TypeGuard

from vibebot.scan.callers import calls_named
from vibebot.scan.finding import Finding
from vibebot.scan.index.callees import conftests, instance_of
from vibebot.scan.index.classes import descendants
from vibebot.scan.index.module import Module, read_module
from vibebot.scan.index.nodes import (
    Function,
    decorators,
    positional,
    running,
    scope_names,
)
from vibebot.scan.index.resolver import define
from vibebot.scan.index.results import returned, yielded
from vibebot.scan.index.site import Site
from vibebot.scan.index.symbols import Class, Symbol, as_class
from vibebot.scan.source.codebase import Codebase, is_test_code

Parameter = tuple[str, ast.arg]


def annotated(codebase: Codebase, classes: list[Class], members: set[str]) -> dict[str, bytes]:
    """New contents, with every line where it was, for the files that use one of `members`."""
    family = {*classes, *descendants(codebase, classes)}
    use = re.compile(rf"\.(?:{'|'.join(members)})\b")
    users = [path for path in codebase.mentioning(members) if use.search(codebase.text(path))]
    given: dict[str, dict[ast.arg, Class]] = {}
    for (path, parameter), cls in _handed(codebase, family, users, use) if users else ():
        if parameter.annotation is None:
            given.setdefault(path, {})[parameter] = cls
    return {path: _rewritten(codebase, path, parameters) for path, parameters in given.items()}


def as_written(typed: Codebase, found: Finding) -> Finding:
    """Move a finding in an annotated file back to its column in the real one."""
    before = typed.text(found.path).split("\n")[found.line - 1][: found.column - 1]
    return replace(found, column=len(re.sub(r": '_handed\d+'", "", before)) + 1)


def made_class(codebase: Codebase, path: str, site: Site, value: ast.expr) -> Class | None:
    """The class that `value` names or calls, directly or through a variable assigned once."""
    return as_class(codebase, _meaning(codebase, path, assigned_value(site, value)))


def is_declared(site: Site, value: ast.expr) -> bool:
    """Whether `value` is a parameter that has an annotation and is never assigned."""
    found = scope_names(site.home(value.id)).get(value.id) if isinstance(value, ast.Name) else None
    match found:
        case [ast.arg(annotation=ast.expr())]:
            return True
    return False


def assigned_value(site: Site, value: ast.expr) -> ast.expr:
    """What a variable holds if it is assigned once and is no parameter; or else `value`."""
    found = scope_names(site.scope).get(value.id) if isinstance(value, ast.Name) else None
    assignments = (node for node in running(site.body) if found and isinstance(node, ast.Assign))
    return next((node.value for node in assignments if node.targets == found), value)


def _meaning(codebase: Codebase, path: str, value: ast.expr) -> Symbol | str:
    return "" if isinstance(value, ast.Subscript) else define(codebase, path, value)


def _handed(
    codebase: Codebase, family: set[Class], users: list[str], use: re.Pattern[str]
) -> Iterator[tuple[Parameter, Class]]:
    def class_of(path: str, value: ast.expr) -> Class | None:
        found = instance_of(codebase, path, value)
        return found.cls if found and found.cls in family else None

    names = {cls.name for cls in family}
    built = re.compile(rf"\b(?:{'|'.join(names)})[(:]")
    builders = {path for path in codebase.mentioning(names) if built.search(codebase.text(path))}
    near_users = {file for path in users for file in (path, *conftests(codebase, path))}
    with_fixtures = {p for p in builders | near_users if "fixture" in codebase.text(p)}
    takers = {name for path in users for name in _takers(read_module(codebase, path), use)}
    for path, _, call in calls_named(codebase, sorted(builders | with_fixtures), takers):
        callee = define(codebase, path, call.func)
        if isinstance(callee, Symbol) and callee.path in users:
            for parameter, value in _bound(codebase, callee, call):
                if parameter.annotation is None and (cls := class_of(path, value)):
                    yield (callee.path, parameter), cls
    for path in sorted(with_fixtures):
        for fixture in filter(_is_fixture, read_module(codebase, path).statements):
            for value in (*returned(fixture), *yielded(fixture)):
                if cls := class_of(path, value):
                    yield from ((p, cls) for p in _requesting(codebase, path, fixture.name, users))


def _takers(module: Module, use: re.Pattern[str]) -> Iterator[str]:
    """The functions around a use, and the classes, which may store what they are given."""
    yield from (cls.name for cls in module.classes)
    yield from (site.node.name for site in module.matching(use) if isinstance(site.node, Function))


def _bound(
    codebase: Codebase, callee: Symbol, call: ast.Call
) -> Iterator[tuple[ast.arg, ast.expr]]:
    cls = as_class(codebase, callee)
    function = cls.members.get("__init__", [None])[0] if cls else callee.node(codebase)
    if isinstance(function, Function) and not function.decorator_list:
        in_order = positional(function)[bool(cls) :]
        if not any(isinstance(argument, ast.Starred) for argument in call.args):
            yield from zip(in_order, call.args, strict=False)
        by_name = {arg.arg: arg for arg in (*in_order, *function.args.kwonlyargs)}
        yield from ((by_name[k.arg], k.value) for k in call.keywords if k.arg in by_name)


def _requesting(codebase: Codebase, home: str, name: str, users: list[str]) -> Iterator[Parameter]:
    """The parameters that pytest fills from a fixture, where nothing nearer has that name."""
    given = re.compile(rf"""def {name}\(|["'][\w, ]*\b{name}\b[\w, ]*["']\s*,\s*[\[(]""")
    for path in (path for path in users if is_test_code(path) and name in codebase.text(path)):
        places = (p for p in (path, *conftests(codebase, path)) if given.search(codebase.text(p)))
        is_ours = next(places, None) == home and len(given.findall(codebase.text(home))) == 1
        for node in read_module(codebase, path).statements if is_ours else ():
            if _is_fixture(node) or (isinstance(node, Function) and node.name.startswith("test")):
                yield from ((path, arg) for arg in node.args.args if arg.arg == name)


def _is_fixture(node: ast.AST) -> TypeGuard[Function]:
    return isinstance(node, Function) and "fixture" in decorators(node)


def _rewritten(codebase: Codebase, path: str, parameters: dict[ast.arg, Class]) -> bytes:
    module = read_module(codebase, path)
    text = module.source.text
    in_order = sorted(parameters, key=module.source.span, reverse=True)
    for n, parameter in enumerate(in_order):
        cls, end = parameters[parameter], module.source.span(parameter)[1]
        text = f"{text[:end]}: '_handed{n}'{text[end:]}"
        text += f"\nfrom {codebase.module_name(cls.path)} import {cls.name} as _handed{n}\n"
    return text.encode(module.source.encoding)
