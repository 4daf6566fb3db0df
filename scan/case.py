"""A diagnostic in its place in the code, with the questions that the table's rows ask about it."""

import ast
import re
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property

from vibebot.scan.callers import Callee, callee_of, exact_class
from vibebot.scan.checker.diagnostic import ATTRIBUTE, Diagnostic, members
from vibebot.scan.context import Scan
from vibebot.scan.finding import Finding, Subject
from vibebot.scan.index.classes import is_remade
from vibebot.scan.index.module import Module, read_module
from vibebot.scan.index.nodes import Definition, bare, last_name
from vibebot.scan.index.resolver import define, lineage
from vibebot.scan.index.results import is_stub, literal_kind, result_kinds, returned
from vibebot.scan.index.signatures import is_plain
from vibebot.scan.index.site import Site
from vibebot.scan.index.symbol_changes import Changed, SymbolChange
from vibebot.scan.index.symbols import Class, Symbol, as_class
from vibebot.scan.index.uses import assigned, reaching
from vibebot.scan.rule import Rule

# These hand back what they were given, so their result is no surer than that.
_PASSES_ON = re.compile(r"get|pop\w*|setdefault|max|min|next|(deep)?copy|choice|cast|result|loads?")
_MOST_STEPS = 8


def site_of(module: Module, found: Diagnostic) -> Site | None:
    """The innermost of the smallest nodes that hold all that a diagnostic underlines."""
    spanning = (
        site
        for site in reversed(list(module.on_line(found.line)))
        if isinstance(node := site.node, ast.expr | ast.stmt | ast.keyword | ast.alias)
        if module.start(node) <= found.start or isinstance(node, Definition)
        if found.end <= module.end(node)
    )
    return min(spanning, key=lambda site: len(range(*module.span(site.node))), default=None)


class Case:
    """A diagnostic with its syntax node. `around` lists the innermost class around it, if any."""

    def __init__(self, scan: Scan, found: Diagnostic, site: Site) -> None:
        self.scan, self.found, self.site, self.node = scan, found, site, site.node
        self.head, self.path = scan.head, found.path
        self.module = read_module(scan.head, found.path)
        self.around = [Class(self.path, s) for s in site.scopes() if type(s) is ast.ClassDef][:1]
        self.is_called = getattr(site.parents[0], "func", None) is site.node

    @cached_property
    def operands(self) -> list[ast.expr]:
        """The values whose types ty objects to: `a` in `a[0]`, or both sides of `a + b`."""
        code = self.found.code
        match self.node:
            case ast.Call(function) if code == "not-callable":
                return [function]
            case ast.Call(_, arguments) if code == "no-matching-overload":
                return arguments
            case ast.Attribute(value) if code in ATTRIBUTE:
                return [value]
            case ast.Subscript(value) if code in ("not-subscriptable", "invalid-assignment"):
                return [value]
            case ast.expr() | ast.AugAssign() if code == "unsupported-operator":
                return [n for n in ast.iter_child_nodes(self.node) if isinstance(n, ast.expr)]
            case ast.Tuple(ctx=ast.Store()) | ast.List(ctx=ast.Store()):
                outer = self.site.parents[0]
                given = getattr(outer, "iter", None) or getattr(outer, "value", None)
                return [given] if given else []
            case ast.keyword(_, value) | (ast.expr() as value):
                return [value]
        return []

    def operand(self, is_wanted: Callable[[str], bool]) -> ast.expr:
        """The first operand whose type `is_wanted`, or else the first operand."""
        pairs = zip(self.operands, self.found.types, strict=False)
        return next((value for value, text in pairs if is_wanted(text)), self.operands[0])

    @cached_property
    def call(self) -> ast.Call | None:
        """The call whose arguments are at fault. ty underlines either an argument or the call."""
        is_whole = self.found.code in ("missing-argument", "no-matching-overload", "not-callable")
        is_whole |= self.found.says("to bound method .*expected 0, got 1")
        nodes = [self.node] if is_whole or self.is_called else [self.site.parents[0], self.node]
        return next((node for node in nodes if isinstance(node, ast.Call)), None)

    @cached_property
    def is_whole(self) -> bool:
        """Whether every type that the value may have fails, and not just one member of a union."""
        unions = [self.found.union, *map(members, self.found.types)]
        if self.found.names_one_member:
            unions += map(self._types, self.operands)
        # ty allows for an override of a method that has no annotation, even if there is none.
        makers = map(self.maker, self.operands) if any("Unknown" in u[1:] for u in unions) else ()
        unreal = {"Unknown"} if any(callee and not callee.rivals for callee in makers) else set()
        return all(len({*union} - unreal) < 2 for union in unions)

    def origin(self, value: ast.expr) -> ast.expr:
        """The expression that was assigned to a variable, without its `await`; else the value."""
        made = assigned(self.module, value)
        return made.value if isinstance(made, ast.Await) else made

    def maker(self, value: ast.expr) -> Callee | None:
        """The project's function that returned this value, if one did."""
        made = self.origin(value)
        return callee_of(self.scan, self.path, made) if isinstance(made, ast.Call) else None

    def subjects(self, value: ast.expr) -> tuple[Subject, ...]:
        """The project's definitions that give a value its type."""
        found = []
        for place in self.scan.definitions(self.path, bare(self.origin(value))):
            source = read_module(self.head, place.path).source
            if word := re.match(r"\w+", source.line(place.line)[place.column - 1 :]):
                owners = (re.match(r"class (\w+)", text) for text in source.headers(place.line))
                owner = next((f"{match[1]}." for match in owners if match), "")
                found.append((place.path, owner + word[0]))
        return tuple(found)

    def alteration(self, value: ast.expr) -> SymbolChange | None:
        """What the diff did to the definition that gives this value."""
        return self.scan.alteration(self.subjects(value)) if self.scan.altered else None

    def is_reshaped(self, value: ast.expr) -> bool:
        """Whether the diff changed what makes this value, and more than its annotations."""
        found = self.alteration(value)
        if found and isinstance(found.old, ast.ClassDef) and self._is_added_to(found.old.name):
            return False
        return bool(found and found.changed & (Changed.SHAPE | Changed.ASYNC | Changed.RESULT))

    def _is_added_to(self, cls: str) -> bool:
        """Whether some file gives the class of this name members from outside its body."""
        added = re.compile(rf"setattr\((\w+\.)*{cls}\b|\b{cls}\.__\w+__ = ")
        texts = (self.head.text(path) for path in self.head.mentioning([cls]))
        return any(added.search(text.replace("monkeypatch.setattr", "")) for text in texts)

    def is_evident(self, value: ast.expr, steps: int = _MOST_STEPS) -> bool:
        """Whether a value's type is certain: it rests on no unchecked annotation or stub."""
        match made := self.origin(value):
            case _ if literal_kind(made) or isinstance(made, ast.Compare) or not steps:
                return bool(steps)
            case ast.BinOp(left, _, right):  # What the project's operators give is only inferred.
                is_own = any(exact_class(self.scan, self.path, side) for side in (left, right))
                return not is_own and all(self.is_evident(v, steps - 1) for v in (left, right))
            case ast.Name() if isinstance(given := reaching(self.module, made), ast.arg):
                return bool(given.annotation) and self.head.project_of(self.path).is_type_checked
            case ast.Call() if _PASSES_ON.fullmatch(last_name(made)) and not self.maker(made):
                return False
        name = made.func if isinstance(made, ast.Call) else made
        if not isinstance(name, ast.Name | ast.Attribute):
            return False
        meaning = define(self.head, self.path, name)
        if name is not made and (cls := as_class(self.head, meaning)):
            family = lineage(self.head, [cls])
            is_swapped = any(kin.members.keys() & {"__new__", "__class__"} for kin in family)
            return not (is_remade(family) or is_swapped or self._is_added_to(cls.name))
        if callee := self.maker(made):
            function = callee.function
            is_told = function.returns is None and all(map(literal_kind, returned(function)))
            is_sole = is_plain(function) and not (callee.rivals or is_stub(function))
            return is_sole and (is_told or self.is_reshaped(made))
        if isinstance(meaning, Symbol):  # a module, a function or a class itself, or a constant
            node = meaning.node(self.head)
            is_fixed = not meaning.name or (isinstance(node, Definition) and is_plain(node))
            is_set = isinstance(node, ast.Assign) and literal_kind(node.value) not in ("", "None")
            return name is made and (is_fixed or (is_set and self.is_reshaped(name)))
        places = self.scan.definitions(self.path, name)
        if not places or any(place.standard in ("", "sys") for place in places):
            return False
        receiver = getattr(name, "value", None) if name is not made else None
        return bool(meaning) or (receiver is not None and self.is_evident(receiver, steps - 1))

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

    def _types(self, value: ast.expr) -> list[str]:
        """The types that a value may have. For an unannotated result, its `return`s are read."""
        value = value.value if isinstance(value, ast.Await) else value
        callee = self.maker(value) if isinstance(value, ast.Call) else None
        if callee and not callee.function.returns:
            kinds = result_kinds(callee.function) - ({"None"} - {*self.found.types})
            return ["Unknown", "Any"] if "" in kinds else list(kinds)
        shown = literal_kind(value) or self.scan.type_text(self.path, getattr(value, "func", value))
        return members(shown.rpartition(") -> ")[2] or "Unknown | Any")
