"""What a call runs, as ty resolves it, and the calls whose meaning a diff can have changed."""

import ast
import re
from collections.abc import Iterator, Set
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

from vibebot.scan.context import Scan
from vibebot.scan.filters.expected import is_meant_to_work
from vibebot.scan.finding import Cause, Certainty, Finding, Subject
from vibebot.scan.index.classes import descendants, members_named
from vibebot.scan.index.import_graph import reached
from vibebot.scan.index.module import Module, read_module
from vibebot.scan.index.nodes import Function, decorators, last_name
from vibebot.scan.index.receivers import resemblance
from vibebot.scan.index.resolver import define, lineage
from vibebot.scan.index.signatures import initializer, is_widened
from vibebot.scan.index.site import Site
from vibebot.scan.index.symbol_changes import symbol_changes
from vibebot.scan.index.symbols import Class, Symbol, as_class
from vibebot.scan.index.uses import assigned
from vibebot.scan.rule import Rule
from vibebot.scan.source.memo import remembered
from vibebot.scan.source.text_search import words_before

_CALLED = re.compile(r"\b(?<!def )(\w++)\(")
_CRASHES = ("TypeError", "AttributeError", "RuntimeWarning")
# Each costs a question to ty, and where every file counts as new there are thousands.
_MOST_WRITTEN = 1000
# The functions whose new calls ty may not judge: those that are async, or behind a decorator.
_ASYNC = re.compile(r"async def (\w+)")
_DECORATED = re.compile(
    r"@(?!property|staticmethod|classmethod|pytest).*\n(?:[ \t]*@.*\n)*[ \t]*(?:async )?def (\w+)"
)

CallSite = tuple[str, Site, ast.Call]


class Callee(NamedTuple):
    """A function that a call runs. `bound`: Python supplies `self`. `rivals`: its overrides."""

    path: str
    function: Function
    bound: bool = False
    owner: Class | None = None
    rivals: tuple[ast.AST, ...] = ()

    @property
    def subject(self) -> Subject:
        name = self.function.name
        return self.path, f"{self.owner.name}.{name}" if self.owner else name


class JudgedCall(NamedTuple):
    """A call with its callee. If the diff changed that, `old` and `cause` say how and where."""

    path: str
    site: Site
    node: ast.Call
    callee: Callee
    old: Function | None = None
    cause: Cause | None = None
    certainty: Certainty = "certain"

    @property
    def was_bound(self) -> bool:
        """Whether Python supplied `old` its first argument. It may have been static, or not."""
        if self.old and "staticmethod" in decorators(self.old):
            return False
        return self.callee.bound or "staticmethod" in decorators(self.callee.function)

    def finding(self, scan: Scan, rule: Rule, message: str) -> Finding:
        """A finding of `rule` that points at the callee's name in this call."""
        line, column = read_module(scan.head, self.path).last_name_start(self.node.func)
        found = rule.at(self.path, line, column, message, last_name(self.node))
        found = replace(found, cause=self.cause, subjects=(self.callee.subject,))
        return found.rated(self.certainty)


def exact_class(scan: Scan, path: str, value: ast.expr) -> Class | None:
    """The class that a value names or was made from on the spot, so that it is no subclass."""
    made = assigned(read_module(scan.head, path), value)
    named = made.func if isinstance(made, ast.Call) else made
    is_name = isinstance(named, ast.Name | ast.Attribute)
    return as_class(scan.head, define(scan.head, path, named)) if is_name else None


def class_of(scan: Scan, path: str, value: ast.expr) -> Class | None:
    """The project's class that ty takes a variable or an attribute for, if it is just one."""
    if own := read_module(scan.head, path).site(value).own_class():
        return Class(path, own)
    places = scan.classes(path, value)
    sites = (scan.defined_at(place) for place in places if len(places) == 1)
    classes = (site.node for site in sites if site and isinstance(site.node, ast.ClassDef))
    return next((Class(places[0].path, node) for node in classes), None)


def callee_of(scan: Scan, path: str, call: ast.Call) -> Callee | None:
    """The project's function, method or `__init__` that a call runs; None if that is unclear."""
    head, is_named = scan.head, isinstance(call.func, ast.Name | ast.Attribute)
    # Following the imports is quicker than asking ty, and enough for a class or a plain function.
    meaning = define(head, path, call.func) if is_named else ""
    for kin in lineage(head, [cls]) if (cls := as_class(head, meaning)) else ():
        written = initializer(kin.node) if kin == cls else None
        if isinstance(maker := written or kin.members.get("__init__", [None])[-1], Function):
            return Callee(kin.path, maker, True, kin)
    plain = meaning.node(head) if isinstance(meaning, Symbol) and not meaning.owner.name else None
    if plain:
        return Callee(meaning[0], plain) if isinstance(plain, Function) else None
    places = scan.definitions(path, call.func)
    found = [(place.path, site) for place in places if (site := scan.defined_at(place))]
    # Beside a decorated function, ty names the wrapper that stands in for it.
    match [(p, s) for p, s in found if not isinstance(s.scope, Function)] or found:
        case [(home, site)] if isinstance(function := site.node, Function):
            module = read_module(head, home)
            is_sole = len(module.defined(module.qualified(function))) == 1
            if is_sole and (len(places) == 1 or function.decorator_list):
                if isinstance(site.scope, ast.ClassDef):
                    return _method(scan, path, call, Class(home, site.scope), function)
                return Callee(home, function)
    return None


def _method(scan: Scan, path: str, call: ast.Call, cls: Class, method: Function) -> Callee:
    head, marks, receiver = scan.head, decorators(method), getattr(call.func, "value", call.func)
    is_exact = exact_class(scan, path, receiver) is not None
    is_on_class = is_exact and type(assigned(read_module(head, path), receiver)) is not ast.Call
    bound = "classmethod" in marks or not (is_on_class or "staticmethod" in marks)
    header, own = f"def {method.name}(", lineage(head, [cls])
    is_settled = is_exact or last_name(receiver) == "super"
    if is_settled or sum(head.text(p).count(header) for p in head.mentioning([header])[:2]) < 2:
        return Callee(cls.path, method, bound, cls)
    others = (kin for kin in lineage(head, descendants(head, cls)) if kin not in own)
    return Callee(cls.path, method, bound, cls, tuple(members_named(others, method.name)))


@remembered
def unjudged_calls(scan: Scan) -> list[JudgedCall]:
    """The calls that can be wrong without a word from ty.

    These are the calls, in any file, of a function that became or stopped being async or whose
    parameters changed, and the new calls of a function that is async or decorated.
    """
    head = scan.head
    changed = {
        new: (home, name, old, found.cause)
        for (home, name), found in symbol_changes(scan.change).items()
        if isinstance(old := initializer(found.old) or found.old, Function)
        if isinstance(new := initializer(found.new) or found.new, Function)
        if type(old) is not type(new) or not is_widened(old, new)
    }
    words = {each[1].removesuffix(".__init__").rpartition(".")[2] for each in changed.values()}
    calls = []
    for path, site, node in calls_named(scan, words):
        callee = callee_of(scan, path, node)
        if callee and callee.function in changed:
            calls.append(JudgedCall(path, site, node, callee, *changed[callee.function][2:]))
        elif not callee and not scan.definitions(path, node.func):
            for new, (home, _, old, cause) in changed.items():
                if guess := _by_resemblance(scan, path, node, home, new):
                    calls.append(JudgedCall(path, site, node, guess[0], old, cause, guess[1]))
    texts = [head.text(path) for path in reached(head, scan.edited)]
    decorated, coroutines = ({n for t in texts for n in p.findall(t)} for p in (_DECORATED, _ASYNC))
    for path, site, node in islice(written_calls(scan, decorated | coroutines), _MOST_WRITTEN):
        is_judged = isinstance(site.parents[0], ast.Await) and last_name(node) not in decorated
        if not is_judged and (callee := callee_of(scan, path, node)):
            calls.append(JudgedCall(path, site, node, callee))
    return calls


def _by_resemblance(
    scan: Scan, path: str, call: ast.Call, home: str, method: Function
) -> tuple[Callee, Certainty] | None:
    """The callee and its certainty, if an untyped receiver looks like the method's class."""
    if not isinstance(call.func, ast.Attribute) or call.func.attr != method.name:
        return None
    owner = read_module(scan.head, home).site(method).scope if method.name[:2] != "__" else None
    cls = Class(home, owner) if isinstance(owner, ast.ClassDef) else None
    certainty = cls and resemblance(scan.change, path, call.func, cls)
    return (_method(scan, path, call, cls, method), certainty) if cls and certainty else None


def written_calls(scan: Scan, names: Set[str]) -> Iterator[CallSite]:
    """The calls of `names` on lines that the diff wrote, and did not only move or indent."""
    change = scan.change
    for path in scan.edited if names else ():
        line = read_module(scan.head, path).source.line
        lines = (n for n in change.added_lines(path) if line(n).strip() not in change.removed_code)
        wanted = {n for n in lines if not names.isdisjoint(_CALLED.findall(line(n)))}
        yield from _calls(scan, path, wanted, names)


def is_old_call(scan: Scan, path: str, call: ast.Call) -> bool:
    """Whether the base has the same call in the same file, however it is laid out."""
    was = read_module(scan.base, scan.change.old_path(path) or "")
    return path not in scan.change.changed or ast.dump(call) in _dumps(was, last_name(call))


@remembered
def _dumps(module: Module, name: str) -> set[str]:
    nodes = (site.node for site in module.matching(re.compile(rf"{name}\(")))
    return {ast.dump(n) for n in nodes if isinstance(n, ast.Call) and last_name(n) == name}


def calls_named(scan: Scan, names: Set[str]) -> list[CallSite]:
    """The calls of `names` in any file, also where one was imported under an alias."""
    found: list[CallSite] = []
    for path in scan.head.mentioning(names):
        text, source = scan.head.text(path), scan.head.source(path)
        renamed = words_before(text, " as ") & names
        aliases = (alias for name in renamed for alias in re.findall(rf"\b{name} as (\w+)", text))
        if source and (wanted := words_before(text, "(") & {*names, *aliases}):
            starts = (call.start() for call in re.finditer(rf"(?:{'|'.join(wanted)})\(", text))
            lines = {source.line_at(start) for start in starts if _CALLED.match(text, start)}
            found += _calls(scan, path, lines, wanted) if lines else ()
    scan.checker.show(scan.head, {path for path, _, _ in found})
    return found


def _calls(scan: Scan, path: str, lines: set[int], names: Set[str]) -> Iterator[CallSite]:
    module = read_module(scan.head, path)
    for site in module.on_lines(lines):
        match site.node:
            case ast.Call(ast.Name(name) | ast.Attribute(_, name)) as call if name in names:
                if call.func.end_lineno in lines and is_meant_to_work(module, site, _CRASHES):
                    yield path, site, call
