"""A diagnostic in its place in the code, with the questions that the table's rows ask about it."""

import ast
import re
from dataclasses import replace
from functools import cached_property

from vibebot.scan.callers import Callee, callee_of, defined_at, definitions, exact_class
from vibebot.scan.checker.diagnostic import ATTRIBUTE, Diagnostic, class_name, members
from vibebot.scan.context import Scan
from vibebot.scan.finding import Finding, Subject
from vibebot.scan.index.classes import is_remade
from vibebot.scan.index.module import Module, read_module
from vibebot.scan.index.nodes import Definition, Function, bare, decorators, last_name
from vibebot.scan.index.resolver import define, lineage
from vibebot.scan.index.results import is_generator, is_stub, literal_kind, returned
from vibebot.scan.index.signatures import is_known_decorator
from vibebot.scan.index.site import Site
from vibebot.scan.index.symbol_changes import Changed
from vibebot.scan.index.symbols import Symbol, as_class
from vibebot.scan.index.variables import assigned, bindings_of, reaching
from vibebot.scan.rule import Rule

# These hand back what they were given, so their result is no surer than that.
_PASSES_ON = re.compile(r"get|pop\w*|setdefault|max|min|next|(deep)?copy|choice|cast|result|loads?")
_MOST_STEPS = 8


def site_of(module: Module, found: Diagnostic) -> Site | None:
    """The smallest node that holds all that is underlined, and of equal ones the innermost."""
    spanning = (
        site
        for site in reversed(list(module.on_line(found.line)))
        if isinstance(node := site.node, ast.expr | ast.stmt | ast.keyword | ast.alias)
        if module.start(node) <= found.start or isinstance(node, Definition)
        if found.end <= module.end(node)
    )
    return min(spanning, key=lambda site: len(range(*module.span(site.node))), default=None)


class Case:
    def __init__(self, scan: Scan, found: Diagnostic, site: Site) -> None:
        self.scan, self.found, self.site, self.node = scan, found, site, site.node
        self.head, self.path = scan.head, found.path
        self.module = read_module(scan.head, found.path)

    @cached_property
    def operands(self) -> list[ast.expr]:
        """The values whose types ty objects to: `a` in `a[0]`, or both sides of `a + b`."""
        code = self.found.code
        match self.node, self.site.parents[0]:
            case ast.Call(function), _ if code == "not-callable":
                return [function]
            case ast.Call(_, arguments), _ if code == "no-matching-overload":
                return arguments
            case ast.Attribute(value), _ if code in ATTRIBUTE:
                return [value]
            case ast.Subscript(value), _ if code in ("not-subscriptable", "invalid-assignment"):
                return [value]
            case ast.BinOp(left, _, right) | ast.AugAssign(left, _, right), _ if "operator" in code:
                return [left, right]
            case ast.Compare(left, _, others), _ if "operator" in code:
                return [left, *others]
            case ast.UnaryOp(_, value), _ if "operator" in code:
                return [value]
            case ast.Tuple(ctx=ast.Store()) | ast.List(ctx=ast.Store()), outer:
                given = getattr(outer, "iter", None) or getattr(outer, "value", None)
                return [given] if given else []
            case (ast.keyword(_, value), _) | (ast.expr() as value, _):
                return [value]
        return []

    @cached_property
    def call(self) -> ast.Call | None:
        """The one whose arguments are at fault. ty underlines an argument, or the call."""
        code, outer = self.found.code, self.site.parents[0]
        is_whole = code in ("missing-argument", "no-matching-overload", "not-callable")
        if is_whole or self.found.says("to bound method .*expected 0, got 1"):
            return self.node if isinstance(self.node, ast.Call) else None
        is_argument = isinstance(outer, ast.Call) and outer.func is not self.node
        return next(
            (n for n in (outer if is_argument else self.node,) if type(n) is ast.Call), None
        )

    @cached_property
    def is_whole(self) -> bool:
        """Whether no type that the value may have would do."""
        unions = (self.found.union, *map(members, self.found.types))
        if any(len(self._known(union)) > 1 for union in unions):
            return False
        is_by_member = self.found.code in ("not-subscriptable", "index-out-of-bounds")
        is_by_member |= self.found.says("values to unpack|`__[gs]etitem__`|to a subscript")
        return not is_by_member or all(map(self._has_one_type, self.operands))

    @property
    def is_overruled(self) -> bool:
        """After `url = urlparse(url)`, ty still takes `url` for the `str` of its annotation."""
        names = (name for name in map(bare, self.operands) if isinstance(name, ast.Name))
        given = (binding for name in names for binding in bindings_of(self.module, name))
        lines = {binding.lineno for binding in given if binding.lineno < self.found.line}
        said = self.scan.checker.diagnostics(self.head, [self.path]) if lines else []
        return any(d.line in lines and d.says("is not assignable to `") for d in said)

    @property
    def class_names(self) -> list[str]:
        return [class_name(text) for text in self.found.types]

    def origin(self, value: ast.expr) -> ast.expr:
        """What gave a variable its value, past an `await`."""
        made = assigned(self.module, value)
        return made.value if isinstance(made, ast.Await) else made

    def maker(self, value: ast.expr) -> Callee | None:
        """The project's function whose result this is."""
        made = self.origin(value)
        return callee_of(self.scan, self.path, made) if isinstance(made, ast.Call) else None

    def subjects(self, value: ast.expr) -> tuple[Subject, ...]:
        """The project's definitions that give a value its type."""
        found = []
        for place in definitions(self.scan, self.path, bare(self.origin(value))):
            module = read_module(self.head, place.path)
            if word := re.match(r"\w+", module.source.line(place.line)[place.column - 1 :]):
                around = (site.node for site in module.on_line(place.line))
                owners = [
                    n.name for n in around if type(n) is ast.ClassDef and n.lineno < place.line
                ]
                found.append((place.path, ".".join([*owners[-1:], word[0]])))
        return tuple(found)

    def is_reshaped(self, value: ast.expr) -> bool:
        """Whether the diff changed what makes this value, and more than its annotations."""
        found = self.scan.alteration(self.subjects(value)) if self.scan.altered else None
        return bool(found and found.changed & (Changed.SHAPE | Changed.ASYNC | Changed.RESULT))

    def is_evident(self, value: ast.expr, steps: int = _MOST_STEPS) -> bool:
        """Whether its type rests on no annotation that nobody checks, nor on a library's stub."""
        made = self.origin(value)
        if literal_kind(made) or isinstance(made, ast.Compare) or not steps:
            return bool(steps)
        match made:
            case ast.BinOp(left, _, right):
                # What an operator of the project's gives is only inferred.
                is_own = any(exact_class(self.head, self.path, side) for side in (left, right))
                return not is_own and all(self.is_evident(v, steps - 1) for v in (left, right))
            case ast.Name() if isinstance(given := reaching(self.module, made), ast.arg):
                return bool(given.annotation) and self.head.project_of(self.path).is_type_checked
            case ast.Name() | ast.Attribute():
                return self._is_constant(made)
            case ast.Call():
                return self._is_made_plainly(made, steps - 1)
        return False

    def at(self, rule: Rule, node: ast.AST | None = None) -> Finding:
        """A finding in ty's words, on the last name of `node` or of the first operand."""
        node = node or next(iter(self.operands), self.node)
        node = node.value if isinstance(node, ast.Await) else node
        node = node.func if isinstance(node, ast.Call) else node
        found = rule.at(self.path, *self.found.start, f"{self.found.message.rstrip('.')}.")
        if not isinstance(node, ast.Name | ast.Attribute):
            return found
        line, column = self.module.last_name_start(node)
        return replace(found, line=line, column=column, name=last_name(node))

    def _known(self, union: list[str]) -> list[str]:
        """ty allows for an override of a method that has no annotation, even if there is none."""
        makers = map(self.maker, self.operands) if "Unknown" in union[1:] else ()
        is_final = any(callee and not callee.rivals for callee in makers)
        return [member for member in union if member != "Unknown"] if is_final else union

    def _is_constant(self, name: ast.Name | ast.Attribute) -> bool:
        meaning = define(self.head, self.path, name)
        if not isinstance(meaning, Symbol):
            places = definitions(self.scan, self.path, name) if meaning else []
            return bool(places) and all(p.standard not in ("", "sys") for p in places)
        node = meaning.node(self.head)
        if isinstance(node, Definition):
            return all(map(is_known_decorator, decorators(node)))
        is_literal = isinstance(node, ast.Assign) and literal_kind(node.value) not in ("", "None")
        return not meaning.name or (
            is_literal and not meaning.owner.name and self.is_reshaped(name)
        )

    def _is_made_plainly(self, call: ast.Call, steps: int) -> bool:
        meaning = define(self.head, self.path, call.func) if bare(call.func) is call.func else ""
        if cls := as_class(self.head, meaning):
            family = lineage(self.head, [cls])
            is_swapped = any(kin.members.keys() & {"__new__", "__class__"} for kin in family)
            return not (is_remade(family) or is_swapped) and cls.name in " ".join(
                self.found.types or [cls.name]
            )
        if callee := callee_of(self.scan, self.path, call):
            function = callee.function
            is_plain = all(map(is_known_decorator, decorators(function))) and not callee.rivals
            is_literal = function.returns is None and all(map(literal_kind, returned(function)))
            is_told = is_literal or self.is_reshaped(call)
            return is_plain and is_told and not is_stub(function)
        places = definitions(self.scan, self.path, call.func)
        if (
            not places
            or not all(p.standard for p in places)
            or _PASSES_ON.fullmatch(last_name(call))
        ):
            return False
        return bool(meaning) or self.is_evident(getattr(call.func, "value", call), steps)

    def _has_one_type(self, value: ast.expr) -> bool:
        """Where ty names one member of a union as if it were the whole type."""
        if isinstance(value, ast.Await):
            value = value.value
        if not isinstance(value, ast.Call):
            return (
                bool(literal_kind(value)) or len(self._known(members(self._type_text(value)))) == 1
            )
        places = definitions(self.scan, self.path, value.func)
        function = getattr(defined_at(self.head, places[0]) if places else None, "node", None)
        if not isinstance(function, Function) or function.returns:
            return len(members(self._type_text(value.func).rpartition(") -> ")[2])) == 1
        kinds = {
            (literal_kind(each), len(getattr(each, "elts", ()))) for each in returned(function)
        }
        is_alike = len(kinds) == 1 and ("", 0) not in kinds and self.found.types != ["None"]
        return is_alike or not kinds or is_generator(function)

    def _type_text(self, name: ast.expr) -> str:
        if not isinstance(name, ast.Name | ast.Attribute):
            return "Any | Any"
        return self.scan.checker.type_text(self.head, self.path, self.module.last_name_start(name))
