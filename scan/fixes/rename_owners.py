"""Ask ty which module, class or function each spelling of a name belongs to.

ty's own rename stops at an override, a re-export and a string, so we ask it place by place.
"""

import ast
import keyword
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from vibebot.scan.checker.diagnostic import Home
from vibebot.scan.checker.ty import Checker
from vibebot.scan.fixes.fix import File, files_with
from vibebot.scan.index.module import read_module
from vibebot.scan.index.nodes import Function, bare, last_name
from vibebot.scan.index.references import Reference, references
from vibebot.scan.index.resolver import define, lineage
from vibebot.scan.index.symbols import Symbol, as_class
from vibebot.scan.source.codebase import Codebase
from vibebot.scan.source.edits import Edit, edited_files
from vibebot.scan.source.snapshot import Overlay

OUTSIDE = Symbol("")
_BY_NAME = ("getattr", "setattr", "hasattr", "delattr", "object")
_COPIERS = (
    "dataclasses.replace",
    "copy.replace",
    "attr.evolve",
    "attrs.evolve",
    "msgspec.structs.replace",
)


class Lookup(NamedTuple):
    """One use: `a.word`, `f(word=1)`, `getattr(a, "word")`, `list["word"]` or `"shop.word"`.

    `word` is at `start`, and `within` is `a`, the keyword or the string.
    `owners` is empty if ty cannot tell.
    """

    file: File
    start: int
    within: ast.expr | ast.keyword | Reference
    owners: frozenset[Symbol]

    def respell(self, old: str, new: str) -> Edit:
        return Edit(self.file.path, self.start, self.start + len(old), new)


def spelling(codebase: Codebase, word: str) -> list[File]:
    """The modules, stubs, notebooks and scripts with no suffix that have `word` in them."""
    bare_names = (p for p in codebase.snapshot.files if "." not in posixpath.basename(p))
    scripts = (p for p in bare_names if codebase.is_python(p) and word in codebase.text(p))
    return [*files_with(codebase, [word]), *(File(codebase, path) for path in scripts)]


def lookups(
    checker: Checker, codebase: Codebase, word: str, revived: Iterable[Edit] = ()
) -> list[Lookup]:
    """Every use of `word`, with its owners. `revived` gives a definition its old name back."""
    in_code = [(file, *each) for file in spelling(codebase, word) for each in _in_code(file, word)]
    in_strings = [
        (found, index)
        for found in references(codebase, word)
        for index, name in enumerate(found.names)
        if name == word and all(map(is_name, found.names[:index]))
    ]
    # ty reads no strings, so it is shown each as an attribute.
    edits = [*revived, *(e for file, _, _, as_code in in_code for e in as_code)]
    for found, index in in_strings:
        end = len(codebase.text(found.target))
        edits += [Edit(found.target, end, end, _chain(found, index))] if index else []
    view = _View(checker, codebase, word, edits)
    checker.show(view.shown, {file.path for file, *_ in in_code})
    return [
        *(Lookup(file, at, node, view.in_code(file, at, node)) for file, at, node, _ in in_code),
        *(
            Lookup(File(codebase, found.path), found.offset(n), found, view.in_string(found, n))
            for found, n in in_strings
        ),
    ]


def ancestry(codebase: Codebase, symbol: Symbol) -> list[Symbol]:
    """A class, then its ancestors in the project, nearest first."""
    cls = as_class(codebase, symbol)
    return [kin.symbol(codebase) for kin in lineage(codebase, [cls])] if cls else [symbol]


def is_inherited_from_outside(checker: Checker, codebase: Codebase, member: Symbol) -> bool:
    """Whether a class of a library, which the member's class descends from, has its name."""
    for cls in ancestry(codebase, member.owner) if member.word.isascii() else ():
        for base in getattr(cls.node(codebase), "bases", ()):
            end, line = len(codebase.text(cls.path)), f"\n{ast.unparse(bare(base))}.{member.word}"
            view = _View(checker, codebase, member.word, [Edit(cls.path, end, end, line)])
            if OUTSIDE in view.owners(cls.path, end + len(line) - 1, None):
                return True
    return False


def implemented(codebase: Codebase, symbol: Symbol) -> Symbol:
    """The symbol in the module itself, for one in the `.pyi` stub beside it."""
    module = symbol.path.removesuffix(".pyi") + ".py"
    return Symbol(module, symbol.name) if module in codebase.snapshot.files else symbol


def is_name(text: str) -> bool:
    return text.isidentifier() and not keyword.iskeyword(text)


def _in_code(file: File, word: str) -> Iterator[tuple[int, ast.expr | ast.keyword, list[Edit]]]:
    """The offset of `word`, what it is looked up in, and the edits that turn a string into code."""
    module, pattern = file.module, re.compile(rf"\b{word}\b")
    for site in module.matching(pattern):
        match node := site.node:
            case ast.Attribute() if node.attr == word:
                yield from ((at, node.value, []) for at in module.offsets(word, node))
            case ast.Constant(str()) if any(type(n) is ast.Subscript for n in site.parents):
                spelt = pattern.finditer(module.text, *module.span(node))
                yield from ((found.start(), node, []) for found in spelt)
            case ast.keyword() if node.arg == word:
                yield _keyword(file, node, site.parents[0])
            case ast.MatchClass(cls, _, names, values) if word in names:
                at = names.index(word)
                begin = module.span([cls, *node.patterns, *values][len(node.patterns) + at])[1]
                end = module.span(values[at])[0]
                before = re.sub("#.*", lambda note: " " * len(note[0]), module.text[begin:end])
                yield begin + before.rindex(word), cls, []
            case ast.Call(
                args=[
                    ast.Name() | ast.Attribute() | ast.Call() | ast.Subscript() as receiver,
                    ast.Constant() as string,
                    *_,
                ]
            ) if last_name(node.func) in _BY_NAME:
                start, end = module.span(string)
                if string.value == word == module.text[start + 1 : end - 1]:
                    comma = module.text.index(",", module.span(receiver)[1])
                    marks = {comma: ".", start: " ", end - 1: " "}
                    edits = [Edit(file.path, at, at + 1, text) for at, text in marks.items()]
                    yield start + 1, receiver, edits


def _keyword(
    file: File, node: ast.keyword, call: ast.AST
) -> tuple[int, ast.expr | ast.keyword, list[Edit]]:
    """`replace(a, word=1)` names a field of `a`, so ty is shown `replace(a, a.word==1)`."""
    start = file.module.span(node)[0]
    match call:
        case ast.Call(ast.Attribute(record, "_replace")):
            pass
        case ast.Call(function, [record]) if last_name(function) in ("replace", "evolve"):
            # The project's own `replace` may mean anything by its keywords.
            if define(file.codebase, file.path, function) not in _COPIERS:
                return start, node, []
        case _:
            return start, node, []
    equals = file.module.text.index("=", start)
    return start, record, [file.insert(start, f"{ast.unparse(record)}."), file.insert(equals, "=")]


def _plainly(file: File, receiver: ast.AST) -> Iterator[Symbol]:
    """The class or module that a receiver names, for where ty is silent, as in dead code."""
    if own := file.module.site(receiver).own_class():
        yield implemented(file.codebase, Symbol(file.path, file.module.qualified(own)))
    elif isinstance(receiver, ast.Name | ast.Attribute | ast.Call):
        found = define(file.codebase, file.path, receiver)
        if isinstance(found, Symbol) and (not found.name or as_class(file.codebase, found)):
            yield found


def _chain(found: Reference, index: int) -> str:
    """The line `Cart.total`, for "shop.cart.Cart.total". It goes at the end of shop/cart.py."""
    return f"\n{'.'.join(found.names[: index + 1])}\n"


class _View:
    """The project as ty is shown it: with edits that leave each line where it was."""

    def __init__(self, checker: Checker, codebase: Codebase, word: str, edits: list[Edit]) -> None:
        self._checker, self._codebase, self._word = checker, codebase, word
        files = edited_files(codebase, edits)
        self.shown = Codebase(Overlay(files, codebase.snapshot), codebase) if files else codebase
        self._edits: dict[str, set[Edit]] = defaultdict(set)
        for edit in edits:
            self._edits[edit.path].add(edit)

    def in_code(self, file: File, start: int, within: ast.AST) -> frozenset[Symbol]:
        is_named = isinstance(within, ast.Name | ast.Attribute)
        receiver = self._moved(file.path, file.module.span(within)[1] - 1) if is_named else None
        owners = self.owners(file.path, self._moved(file.path, start), receiver)
        if is_named and isinstance(file.module.parent(within), ast.MatchClass):
            owners = frozenset()  # In `Cart(total=total)`, ty takes the keyword for the variable.
        return owners or frozenset(filter(self._has_it, _plainly(file, within)))

    def in_string(self, found: Reference, index: int) -> frozenset[Symbol]:
        if not index:
            return frozenset([Symbol(found.target)])
        chain = _chain(found, index)
        if (line := self.shown.text(found.target).rfind(chain)) < 0:
            return frozenset()
        dot = line + chain.rindex(".")
        return self.owners(found.target, dot + 1, dot - 1)

    def owners(self, path: str, name: int, receiver: int | None) -> frozenset[Symbol]:
        """What owns the name at an offset. A module counts as owning the names that it imports."""
        places = self._checker.definitions(self.shown, path, self._position(path, name))
        if self.shown.text(path).startswith(f"{self._word}(", name):
            # At a call, ty adds what would run: a decorator's wrapper, or a `__call__`.
            places = list(filter(self._spells_it, places)) or places
        owners = frozenset(_owner(self._codebase, place) for place in places)
        if receiver is None or any(owner.name for owner in owners):
            return owners
        places = self._checker.classes(self.shown, path, self._position(path, receiver))
        modules = (Symbol(place.path) for place in places if place.line == place.column == 1)
        return frozenset(modules) or owners

    def _spells_it(self, place: Home) -> bool:
        line = read_module(self.shown, place.path).source.line(place.line)
        return self._word in re.findall(r"\w+", line)

    def _has_it(self, owner: Symbol) -> bool:
        family = ancestry(self._codebase, owner)
        return not owner.name or any(kin.child(self._word).bindings(self.shown) for kin in family)

    def _moved(self, path: str, offset: int) -> int:
        before = (edit for edit in self._edits[path] if edit.end <= offset)
        return offset + sum(len(edit.text) - (edit.end - edit.start) for edit in before)

    def _position(self, path: str, offset: int) -> tuple[int, int]:
        return read_module(self.shown, path).source.place(offset)


def _owner(codebase: Codebase, place: Home) -> Symbol:
    """The function that has the parameter at `place`, or else the class or module around it."""
    if not place.path:
        return OUTSIDE
    module = read_module(codebase, place.path)
    node = module.node_at(place.line, place.column)
    kinds = Function if isinstance(node, ast.arg) else ast.ClassDef
    scope = next((n for n in module.ancestors(node) if isinstance(n, kinds)), module.tree)
    return implemented(codebase, Symbol(place.path, module.qualified(scope)))
