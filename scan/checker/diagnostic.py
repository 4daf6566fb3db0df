"""What ty or ruff said about a place. The types in it are read from ty's words here."""

import re
from typing import NamedTuple

SYNTAX = "invalid-syntax"
ATTRIBUTE = ("missing-attribute", "missing-union-attribute", "possibly-missing-submodule")
_NAMING = (*ATTRIBUTE, "unresolved-reference", "possibly-unresolved-reference", "unknown-argument")
_IMPORTS = ("import-not-found", "missing-module-member")
_LITERALS = {'"': "str", 'b"': "bytes", "True": "bool", "False": "bool", "": "int"}
_WRAPPER = re.compile(r"<class '(.*)'>|type\[(.*)\]|Literal\[(.*)\.\w+\]|\((.*)\)")
_NEWER_SYNTAX = re.compile(r"(on|before|until|in) Python 3\.\d+")
_NAME = re.compile(r"(?:[aA]ttribute|member|[mM]odule|Name|Argument) `([\w.]+)`(?! has no member)")
_TYPE = re.compile(
    r"(?:(?:[oO]bject of|on) type|Class|in union|found|for tuple|Inferred type) `([^`]*)`"
    r"|^`([^`]*)`"
)


class Home(NamedTuple):
    """A definition's place. Outside the project `path` is ""; `standard` is its stdlib module."""

    path: str
    line: int
    column: int
    standard: str = ""


class Diagnostic(NamedTuple):
    """One complaint. `related` has the other places that it points at, each with a remark."""

    code: str
    path: str
    line: int
    column: int
    end: tuple[int, int]
    message: str
    notes: str = ""
    related: tuple[tuple[str, Home], ...] = ()

    @property
    def start(self) -> tuple[int, int]:
        return self.line, self.column

    @property
    def key(self) -> tuple[object, ...]:
        """Equal for the same fault, wherever its code has moved."""
        is_rebound = any(each.startswith("<") for each in self.union) and self.fails_on_last
        if self.code in ATTRIBUTE:
            return "attribute", self.name, self.lacking == ["None"], is_rebound
        return self.code, self.name.rpartition(".")[2], is_rebound

    @property
    def name(self) -> str:
        """The name, attribute, module or keyword that is not there."""
        found = _NAME.search(self.message) if self.code in (*_NAMING, *_IMPORTS) else None
        return found[1] if found else ""

    @property
    def quoted(self) -> list[str]:
        return self.message.split("`")[1::2]

    @property
    def is_on_other_versions(self) -> bool:
        """Whether another version of Python has the module or name that this one lacks."""
        return re.search("available on (other )?Python|added as a builtin", self.notes) is not None

    def says(self, pattern: str) -> bool:
        return re.search(pattern, self.message) is not None

    @property
    def types(self) -> list[str]:
        """The types of the values at fault. For an index or a call, only the member that fails."""
        if self.code == "unsupported-operator":
            labels = (re.search("type `(.*)`", text) for text, _ in self.related)
            return [label[1] for label in labels if label] or self.quoted[1:]
        found = _TYPE.search(self.message)
        return [found[1] or found[2]] if found else []

    @property
    def lacking(self) -> list[str]:
        """The types that do not have an attribute."""
        if self.code == "missing-union-attribute":
            return self.quoted[1:-1]
        return [member for text in self.types for member in members(text)]

    @property
    def union(self) -> list[str]:
        """The types that the value may have, if ty objects to only some of them."""
        if called := re.search("call union type `(.*)`", self.notes):
            return members(called[1])
        return members(self.types[0]) if self.code == "missing-union-attribute" else []

    @property
    def is_partly_unknown(self) -> bool:
        """Whether a type includes `Unknown` or `Any`, as do those that ty only guesses."""
        every = {*self.union, *(member for text in self.types for member in members(text))}
        return not every.isdisjoint(("Unknown", "Any"))

    @property
    def expected(self) -> list[str]:
        """The types that would have done, if ty names them."""
        found = re.search(r"(?:[eE]xpected|assignable to(?: .* of type)?) `([^`]*)`", self.message)
        return members(found[1]) if found else []

    @property
    def names_one_member(self) -> bool:
        """Whether ty words this about a member of a union as if it were the whole type."""
        is_index = self.code in ("not-subscriptable", "index-out-of-bounds")
        return is_index or self.says("values to unpack|`__[gs]etitem__`|to a subscript")

    @property
    def fails_on_last(self) -> bool:
        """Whether the fault is with the last type of `union`, which is the latest binding's."""
        variant = re.search("Union variant `(.*)`", self.notes)
        failing = [variant[1]] if variant else self.lacking
        return not self.union or self.union[-1].strip("()") in failing

    @property
    def module(self) -> str:
        """The dotted name of the module that lacks an attribute, if it is a module that does."""
        found = re.match(
            r"Module `([\w.]+)` has no|.*? `(?:None \| )?<module '([\w.]+)'>", self.message
        )
        return found[1] or found[2] if found else ""

    @property
    def callee(self) -> Home | None:
        """Where the function at fault, or the overridden one, is defined."""
        return next(
            (at for text, at in self.related if re.search("(signature|ed) here", text)), None
        )

    @property
    def method(self) -> tuple[str, ...]:
        """The bare names of the class and the method that are called, if it is a method."""
        found = re.search(r"(?:bound method|constructor) `(\w+)\.(\w+)`", self.message)
        return found.groups() if found else ()

    @property
    def parameters(self) -> list[str]:
        """The parameters that a call leaves out, repeats or makes up."""
        return re.findall(r"`(\w+)`", re.split(r" (?:of|to) ", self.message)[0])

    @property
    def keywords(self) -> set[str] | None:
        """The keywords that some overload takes. None if one takes any, or ty's list is cut."""
        overloads = re.findall(r"info:   (?:\[.*?\])?(\(.*)", self.notes)
        if not overloads or "**" in self.notes or re.search(r"omitted \d+ overload", self.notes):
            return None
        by_keyword = (text.rpartition(", /")[2] for text in overloads)
        return {word for text in by_keyword for word in re.findall(r"(\w+)(?:: |=)", text)}

    @property
    def newer_syntax(self) -> str:
        """What the syntax is called, such as "`match` statement", if a later Python accepts it."""
        before, *rest = _NEWER_SYNTAX.split(self.message)
        words = before.removeprefix("Cannot ").removeprefix("use ").strip() if rest else ""
        return words.replace("reuse ", "reusing the ").replace("cannot be used", "").strip()


def members(union: str) -> list[str]:
    """>>> members("list[int | str] | None")
    ['list[int | str]', 'None']
    """
    found, depth = [""], 0
    for piece in re.findall(r'"[^"]*"| \| |.', union):
        depth += (piece in "[(") - (piece in "])")
        if piece == " | " and not depth:
            found.append("")
        else:
            found[-1] += piece
    return found


def class_name(text: str) -> str:
    """The bare name of a type's class; "self" for the enclosing one; "" if it has none.

    >>> class_name('Literal["a"]'), class_name("list[int] & ~AlwaysFalsy"), class_name("Self@total")
    ('str', 'list', 'self')
    """
    if literal := re.match(r'Literal(?:\[(b?"|True|False|(?=-?\d))|String)', text):
        return _LITERALS.get(literal[1], "str")
    while match := _WRAPPER.fullmatch(text):
        text = match[match.lastindex or 0]
    first, *narrowed = text.split(" & ")
    if not all(part.startswith("~") for part in narrowed):
        return ""
    if first.startswith(("Self@", "<super: ")):
        return "self"
    name = first.partition("[")[0].rpartition(".")[2].rstrip("*")
    return name if name.isidentifier() and name not in ("Unknown", "Any", "Divergent") else ""
