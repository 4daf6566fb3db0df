"""What a call runs, as ty resolves it, and the calls whose meaning a diff can have changed."""

import ast
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Set
from typing import NamedTuple

from vibebot.scan.checker.diagnostic import Place
from vibebot.scan.context import Scan
from vibebot.scan.filters.expected import is_meant_to_work
from vibebot.scan.finding import Cause, Certainty, Subject
from vibebot.scan.index.classes import descendants
from vibebot.scan.index.import_graph import reached
from vibebot.scan.index.module import Module, read_module
from vibebot.scan.index.nodes import Definition, Function, decorators, last_name, scope_names
from vibebot.scan.index.receivers import resemblance
from vibebot.scan.index.resolver import define, lineage
from vibebot.scan.index.signatures import initializer
from vibebot.scan.index.site import Site
from vibebot.scan.index.symbol_changes import symbol_changes
from vibebot.scan.index.symbols import Class, Symbol, as_class
from vibebot.scan.index.variables import assigned
from vibebot.scan.source.codebase import Codebase
from vibebot.scan.source.memo import remembered
from vibebot.scan.source.text_search import words_before

_CALLED = re.compile(r"\b(?<!def )(\w++)\(")
_CRASHES = ("TypeError", "AttributeError", "RuntimeWarning")
Found = tuple[str, Site, ast.Call]


class Callee(NamedTuple):
    """Python supplies the first argument if it is `bound`. `rivals` override it in subclasses."""

    path: str
    function: Function
    bound: bool = False
    owner: Class | None = None
    rivals: tuple[ast.AST, ...] = ()

    @property
    def subject(self) -> Subject:
        name = self.function.name
        return self.path, f"{self.owner.name}.{name}" if self.owner else name


class Call(NamedTuple):
    """`old` and `cause` are there if the diff changed the callee. That may be only `likely`."""

    path: str
    site: Site
    node: ast.Call
    callee: Callee
    old: Function | None = None
    cause: Cause | None = None
    certainty: Certainty = "certain"


def definitions(scan: Scan, path: str, name: ast.AST) -> list[Place]:
    """Of a name or an attribute in the head."""
    if not isinstance(name, ast.Name | ast.Attribute):
        return []
    at = read_module(scan.head, path).last_name_start(name)
    return scan.checker.definitions(scan.head, path, at)


def defined_at(codebase: Codebase, place: Place) -> Site | None:
    """The function or class of the project whose name stands there."""
    sites = read_module(codebase, place.path).on_line(place.line) if place.path else ()
    return next((s for s in sites if isinstance(s.node, Definition) and s.line == place.line), None)


def exact_class(codebase: Codebase, path: str, value: ast.expr) -> Class | None:
    """The class that a value names or was made from on the spot, so that it is no subclass."""
    made = assigned(read_module(codebase, path), value)
    named = made.func if isinstance(made, ast.Call) else made
    is_name = isinstance(named, ast.Name | ast.Attribute)
    return as_class(codebase, define(codebase, path, named)) if is_name else None


def callee_of(scan: Scan, path: str, call: ast.Call) -> Callee | None:
    """The project's function, method or `__init__`, if there is just one that it can be."""
    head = scan.head
    is_named = isinstance(call.func, ast.Name | ast.Attribute)
    meaning = define(head, path, call.func) if is_named else ""
    if cls := as_class(head, meaning):
        return _constructor(head, cls)
    # Following the imports is quicker than asking ty, and enough for a plain function.
    plain = meaning.node(head) if isinstance(meaning, Symbol) and not meaning.owner.name else None
    if isinstance(plain, Function):
        return Callee(meaning[0], plain)
    places = definitions(scan, path, call.func)
    found = [(place.path, site) for place in places if (site := defined_at(head, place))]
    # Beside a decorated function, ty names the wrapper that stands in for it.
    named = [(p, s) for p, s in found if not isinstance(s.scope, Function)] or found
    if len(named) != 1 or not isinstance(named[0][1].node, Function):
        return None
    if len(places) > 1 and not named[0][1].node.decorator_list:
        return None
    (home, site), function = named[0], named[0][1].node
    if len(scope_names(site.scope).get(function.name, ())) != 1:
        return None
    if not isinstance(site.scope, ast.ClassDef):
        return Callee(home, function)
    return _method(head, path, call, Class(home, site.scope), function)


def _constructor(codebase: Codebase, cls: Class) -> Callee | None:
    if written := initializer(cls.node):
        return Callee(cls.path, written, True, cls)
    for kin in lineage(codebase, [cls]):
        match kin.members.get("__init__"):
            case [ast.FunctionDef() as function]:
                return Callee(kin.path, function, True, kin)
    return None


def _method(codebase: Codebase, path: str, call: ast.Call, cls: Class, method: Function) -> Callee:
    receiver, marks = getattr(call.func, "value", call.func), decorators(method)
    is_exact = exact_class(codebase, path, receiver) is not None
    is_on_class = is_exact and not isinstance(
        assigned(read_module(codebase, path), receiver), ast.Call
    )
    bound = "classmethod" in marks or not (is_on_class or "staticmethod" in marks)
    is_settled = is_exact or last_name(receiver) == "super"
    is_common = len(codebase.mentioning([f"def {method.name}("])) > 1 or (
        codebase.text(cls.path).count(f"def {method.name}(") > 1
    )
    family = lineage(codebase, descendants(codebase, [cls])) if is_common and not is_settled else ()
    others = (kin for kin in family if kin not in lineage(codebase, [cls]))
    rivals = tuple(member for kin in others for member in kin.members.get(method.name, ()))
    return Callee(cls.path, method, bound, cls, rivals)


def calls_of_changed(scan: Scan, matters: Callable[[Function, Function], bool]) -> Iterator[Call]:
    """Every call, in any file, of a function whose change from old to new `matters`."""
    head = scan.head
    changed = {
        new: (path, name, old, found.cause)
        for (path, name), found in symbol_changes(scan.change).items()
        if isinstance(old := initializer(found.old) or found.old, Function)
        if isinstance(new := initializer(found.new) or found.new, Function)
        if matters(old, new)
    }
    words = {
        name.removesuffix(".__init__").rpartition(".")[2] for _, name, _, _ in changed.values()
    }
    calls = list(calls_named(head, head.mentioning(words), words))
    scan.checker.show(head, {path for path, _, _ in calls})
    for path, site, node in calls:
        if not is_meant_to_work(read_module(head, path), site, _CRASHES):
            continue
        if callee := callee_of(scan, path, node):
            if callee.function in changed:
                yield Call(path, site, node, callee, *changed[callee.function][2:])
        elif isinstance(node.func, ast.Attribute) and node.func.attr != "__init__":
            if definitions(scan, path, node.func):
                continue
            for new, (home, _, old, cause) in changed.items():
                owner = (
                    read_module(head, home).site(new).scope if new.name == node.func.attr else None
                )
                if isinstance(owner, ast.ClassDef):
                    cls = Class(home, owner)
                    if certainty := resemblance(head, path, node.func, cls):
                        callee = _method(head, path, node, cls, new)
                        yield Call(path, site, node, callee, old, cause, certainty)


def new_calls(
    scan: Scan, definition: re.Pattern[str], is_suspect: Callable[[Found, Function], object]
) -> Iterator[Call]:
    """The calls that the diff wrote, of the functions whose names `definition` captures.

    ty is asked only about a call that `is_suspect` if it runs one of those.
    """
    head, homes = scan.head, defaultdict(set)
    for path in reached(head, [path for path in scan.code if path in scan.change.changed]):
        for name in definition.findall(head.text(path)):
            homes[name].add(path)
    for path, site, node in written_calls(scan, homes.keys()):
        name = last_name(node)
        functions = (f for home in homes[name] for f in _functions(read_module(head, home))[name])
        suspects = [each for each in functions if is_suspect((path, site, node), each)]
        if suspects and is_meant_to_work(read_module(head, path), site, _CRASHES):
            callee = callee_of(scan, path, node)
            yield from [Call(path, site, node, callee)] if callee and callee[1] in suspects else []


@remembered
def _functions(module: Module) -> dict[str, list[Function]]:
    found = defaultdict(list)
    for node in (node for node in module.statements if isinstance(node, Function)):
        found[node.name].append(node)
    return found


def written_calls(scan: Scan, names: Set[str]) -> Iterator[Found]:
    """Those of these names, on lines that the diff wrote and did not only move or indent."""
    moved = _removed_lines(scan)
    for path in (path for path in scan.code if path in scan.change.changed):
        line = read_module(scan.head, path).source.line
        written = (n for n in scan.change.added_lines(path) if line(n).strip() not in moved)
        lines = {n for n in written if not names.isdisjoint(_CALLED.findall(line(n)))}
        yield from (c for c in _calls_on(scan.head, path, lines) if last_name(c[2]) in names)


@remembered
def _removed_lines(scan: Scan) -> set[str]:
    change, lines = scan.change, set[str]()
    for path in (path for path in change.deleted if path.endswith(".py")):
        lines.update(scan.base.text(path).split("\n"))
    for path in (path for path in scan.code if change.changed.get(path)):
        old = read_module(scan.base, change.old_path(path) or "").source
        lines.update(map(old.line, change.line_map(path).removed))
    return set(map(str.strip, lines))


def calls_named(
    codebase: Codebase, paths: Collection[str], names: Collection[str]
) -> Iterator[Found]:
    """The calls of anything with one of these names, or that was imported under another."""
    for path in paths:
        text, source = codebase.text(path), codebase.source(path)
        renamed = words_before(text, " as ").intersection(names)
        aliases = (alias for name in renamed for alias in re.findall(rf"\b{name} as (\w+)", text))
        if source and (wanted := words_before(text, "(") & {*names, *aliases}):
            call = re.compile(rf"(?:{'|'.join(wanted)})\(")
            starts = (m.start() for m in call.finditer(text) if _CALLED.match(text, m.start()))
            found = _calls_on(codebase, path, set(map(source.line_at, starts)))
            yield from (each for each in found if last_name(each[2].func) in wanted)


def _calls_on(codebase: Codebase, path: str, lines: set[int]) -> Iterator[Found]:
    for site in read_module(codebase, path).on_lines(lines) if lines else ():
        match site.node:
            case ast.Call(ast.Name() | ast.Attribute() as function) if function.end_lineno in lines:
                yield path, site, site.node
