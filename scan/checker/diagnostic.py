"""What ty said about a place, in our own terms. No other file reads ty's wording."""

import re
from enum import Enum
from typing import NamedTuple

_MODULE = re.compile(r"Module `([\w.]+)` has no member|.*? `(?:None \| )?<module '([\w.]+)'>")
_METHOD = re.compile(r"(?:bound method|constructor) `(\w+)\.(\w+)`")
_OVERLOAD = re.compile(r"info:   (?:\[.*?\])?(\(.*)")
_OTHER_VERSIONS = re.compile(r"available on (other )?Python")
_LITERALS = {'"': "str", 'b"': "bytes", "True": "bool", "False": "bool", "": "int"}
_RECEIVER = re.compile(r"(?:Object of type|Class) `(.*)` has no|Attribute .* in union `(.*)`")
_WRAPPER = re.compile(r"<class '(.*)'>|type\[(.*)\]|Literal\[(.*)\.\w+\]|\((.*)\)")
_NEWER_SYNTAX = re.compile(r"(on|before|until|in) Python 3\.\d+")


class Kind(Enum):
    """The diagnostics that we ask ty for, each with ty's name for it."""

    SYNTAX = "invalid-syntax"
    UNBOUND_NAME = "unresolved-reference"
    NO_MODULE = "import-not-found"
    NO_IMPORTED_NAME = "missing-module-member"
    NO_ATTRIBUTE = "missing-attribute"
    NO_ATTRIBUTE_ON_SOME = "missing-union-attribute"
    UNIMPORTED_SUBMODULE = "possibly-missing-submodule"
    NO_OVERLOAD = "no-matching-overload"
    NOT_CALLABLE = "not-callable"
    MISSING_ARGUMENT = "missing-argument"
    UNKNOWN_KEYWORD = "unknown-argument"
    TOO_MANY_ARGUMENTS = "too-many-positional-arguments"
    ARGUMENT_TWICE = "parameter-already-assigned"
    POSITIONAL_AS_KEYWORD = "positional-only-parameter-as-kwarg"
    WRONG_ARGUMENT = "invalid-argument-type"
    NOT_ITERABLE = "not-iterable"
    NOT_SUBSCRIPTABLE = "not-subscriptable"
    NOT_AWAITABLE = "invalid-await"
    BAD_CONTEXT_MANAGER = "invalid-context-manager"
    BAD_OPERATOR = "unsupported-operator"
    BAD_RAISE = "invalid-raise"
    BAD_EXCEPT = "invalid-exception-caught"
    BAD_ASSIGNMENT = "invalid-assignment"
    BAD_INDEX = "index-out-of-bounds"
    UNUSED_COROUTINE = "unused-coroutine"
    CONSTANT_CONDITION = "redundant-condition"
    UNBOUND_ON_SOME_PATH = "possibly-unresolved-reference"
    NO_SLOT = "missing-slot"
    ABSTRACT_INSTANCE = "abstract-class-instantiation"
    FIELD_ORDER = "invalid-dataclass-field-order"
    BAD_NAMED_TUPLE = "invalid-named-tuple"
    FROZEN_MISMATCH = "invalid-frozen-dataclass-subclass"
    DUPLICATE_BASE = "duplicate-base"
    NO_MRO = "inconsistent-mro"
    LAYOUT_CONFLICT = "instance-layout-conflict"
    METACLASS_CONFLICT = "conflicting-metaclass"
    BAD_BASE = "invalid-base"
    FINAL_BASE = "subclass-of-final-class"
    NO_ORDERING = "invalid-total-ordering"


# What ty can say when a value is used as what it is not.
MISUSES = (
    Kind.NO_ATTRIBUTE,
    Kind.NO_ATTRIBUTE_ON_SOME,
    Kind.NOT_CALLABLE,
    Kind.NOT_ITERABLE,
    Kind.NOT_SUBSCRIPTABLE,
    Kind.BAD_CONTEXT_MANAGER,
    Kind.BAD_OPERATOR,
    Kind.WRONG_ARGUMENT,
    Kind.NO_OVERLOAD,
)


class Diagnostic(NamedTuple):
    """`column` is 0 if ty gives none. `signature` is the (path, line) of a callee's definition."""

    kind: Kind
    path: str
    line: int
    column: int
    end: tuple[int, int]
    message: str
    signature: tuple[str, int] | None
    notes: str = ""

    @property
    def start(self) -> tuple[int, int]:
        return self.line, self.column

    @property
    def is_on_other_versions(self) -> bool:
        """Whether another version of Python has the module or name that this one lacks."""
        return _OTHER_VERSIONS.search(self.notes) is not None

    @property
    def is_standard(self) -> bool:
        """Whether the callee is the standard library's."""
        return self.signature is not None and self.signature[0].startswith("stdlib/")

    @property
    def is_about_class(self) -> bool:
        return self.message.startswith("Class ")

    @property
    def is_about_method(self) -> bool:
        return self.message.startswith("Method ")

    @property
    def is_about_tuple(self) -> bool:
        return "(has type `tuple[" in self.message

    @property
    def defies_annotation(self) -> bool:
        """Whether a variable gets a value of another type. ty then keeps to the declared one."""
        return self.kind is Kind.BAD_ASSIGNMENT and " is not assignable to `" in self.message

    @property
    def method(self) -> tuple[str, ...]:
        """The bare names of the class and the method that are called, if it is a method."""
        match = _METHOD.search(self.message)
        return match.groups() if match else ()

    @property
    def keywords(self) -> set[str] | None:
        """Those that some overload takes. None if one takes any, or not all are listed."""
        overloads = _OVERLOAD.findall(self.notes)
        if not overloads or "**" in self.notes or "omitted" in self.notes:
            return None
        by_keyword = (text.rpartition(", /")[2] for text in overloads)
        return {word for text in by_keyword for word in re.findall(r"(\w+)(?:: |=)", text)}

    @property
    def names(self) -> list[str]:
        """The last word of each thing that the message quotes."""
        return re.findall(r"(\w+)`", self.message)

    @property
    def attribute(self) -> str:
        """The one that is missing."""
        return next(iter(re.findall(r"(?:[aA]ttribute|member) `(\w+)`", self.message)), "")

    @property
    def is_about_attribute(self) -> bool:
        return self.kind in (Kind.NO_ATTRIBUTE, Kind.NO_ATTRIBUTE_ON_SOME)

    @property
    def has_coroutine(self) -> bool:
        return "`CoroutineType[" in self.message

    @property
    def wants_awaitable(self) -> bool:
        return re.search(r"Expected `[^`]*(Coroutine|Awaitable|Future)", self.message) is not None

    @property
    def is_about_none(self) -> bool:
        return re.search(r"(?:type|on|found|and) `None(?: \| Unknown)?`", self.message) is not None

    @property
    def may_be_about_none(self) -> bool:
        """ty names no type when no overload matches."""
        return self.is_about_none or self.kind is Kind.NO_OVERLOAD

    @property
    def is_about_union(self) -> bool:
        """Whether the value may have one of several known types, of which some may be fine."""
        text, count = self.message.replace(" | Unknown", "").replace("Unknown | ", ""), 1
        while count:
            text, count = re.subn(r"\[[^][]*\]", "", text)
        return " may not " in text or " | " in re.sub(
            r"(Expected|Method \S+ of type) `[^`]*`", "", text
        )

    @property
    def is_about_unpacking(self) -> bool:
        return "values to unpack" in self.message

    @property
    def is_about_defaults(self) -> bool:
        return "without default value" in self.message

    @property
    def is_about_indexing(self) -> bool:
        return self.message.startswith("Method `__getitem__`")

    @property
    def is_about_item_assignment(self) -> bool:
        return self.message.startswith("Cannot assign to a subscript")

    @property
    def owner(self) -> str:
        """The bare name of the class whose attribute cannot be set, or "self"."""
        if " is not assignable to " in self.message:  # It can be, to a value of another type.
            return ""
        match = re.search(r"(?:of type|on type|defined in|`:) `([^`]*)`", self.message)
        return _class_name(match[1].removesuffix(" | Unknown")) if match else ""

    @property
    def first_operand(self) -> str:
        """The bare name of its class, where an operator is not supported."""
        return _class_name(next(iter(self.message.split("`")[3:]), ""))

    @property
    def lacks_on_last(self) -> bool:
        """Whether the type that lacks an attribute is the only one, or the last of a union."""
        quoted = self.message.split("`")[3::2]
        is_union = self.kind is Kind.NO_ATTRIBUTE_ON_SOME
        return not is_union or any(quoted[-1].endswith(f" | {each}") for each in quoted[:-1])

    @property
    def is_newer_syntax(self) -> bool:
        """Whether a later Python would accept this syntax."""
        return _NEWER_SYNTAX.search(self.message) is not None

    @property
    def newer_syntax(self) -> str:
        """What the syntax is called, such as "`match` statement", if a later Python accepts it."""
        before = _NEWER_SYNTAX.split(self.message)[0] if self.is_newer_syntax else ""
        words = before.removeprefix("Cannot ").removeprefix("use ").strip()
        return words.replace("reuse ", "reusing the ").replace("cannot be used", "").strip()

    @property
    def module(self) -> str:
        """The dotted name of the module that lacks an attribute, if it is a module that does."""
        match = _MODULE.match(self.message)
        return match[1] or match[2] if match else ""

    @property
    def receivers(self) -> list[str]:
        """The classes that lack an attribute, by bare name; "self" for the enclosing class.

        Empty if the object may also be of a type that has the attribute, or that has no name.
        """
        match = _RECEIVER.match(self.message)
        if match is None:
            return []
        members = [m for m in (match[1] or match[2]).split(" | ") if m not in ("None", "Unknown")]
        # "Attribute `x` is not defined on `A`, `B` in union `A | B | Unknown`"
        lacking = self.message.split("`")[3::2][:-1] if match[2] else members
        names = [_class_name(member) if member in lacking else "" for member in members]
        return names if all(names) else []

    @property
    def parameters(self) -> list[str]:
        """Those that a call leaves out, repeats or makes up."""
        return re.findall(r"`(\w+)`", re.split(r" (?:of|to) ", self.message)[0])

    @property
    def spans_call(self) -> bool:
        """Whether the position is that of a whole call, and not of the argument at fault."""
        lacks_self = self.message.endswith("expected 0, got 1") and "bound method" in self.message
        return lacks_self or self.kind in (
            Kind.MISSING_ARGUMENT,
            Kind.NOT_CALLABLE,
            Kind.NO_OVERLOAD,
        )


def _class_name(text: str) -> str:
    if literal := re.match(r'Literal(?:\[(b?"|True|False|(?=-?\d))|String)', text):
        return _LITERALS.get(literal[1], "str")
    while match := _WRAPPER.fullmatch(text):
        text = match[match.lastindex or 0]
    first, *narrowed = text.split(" & ")
    if not all(part.startswith("~") for part in narrowed):
        return ""
    if first.startswith(("Self@", "<super: ")):
        return "self"
    name = first.partition("[")[0].rpartition(".")[2]
    return name if name.isidentifier() else ""
