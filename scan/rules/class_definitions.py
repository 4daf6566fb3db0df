"""bad-class: a `class` statement that raises as soon as it runs."""

import ast
from collections.abc import Iterator

from vibebot.scan.checker.diagnostic import Diagnostic, Kind
from vibebot.scan.filters import expected
from vibebot.scan.fixes.fields import use_factory
from vibebot.scan.index.kinds import kind_of
from vibebot.scan.index.module import Module
from vibebot.scan.index.nodes import (
    bindings,
    dataclass_options,
    decorators,
    dotted,
    last_name,
    slots,
)
from vibebot.scan.index.resolver import bases, define, lineage
from vibebot.scan.index.results import literal_kind
from vibebot.scan.index.symbols import Class, as_class
from vibebot.scan.rule import Rule
from vibebot.scan.source.codebase import Codebase
from vibebot.scan.suspect import Suspect

_PROBLEMS = {
    Kind.FIELD_ORDER: "a field with no default follows one that has a default",
    Kind.BAD_NAMED_TUPLE: "a field with no default follows one that has a default",
    Kind.FROZEN_MISMATCH: "a dataclass must be frozen if its base is, and only then",
    Kind.DUPLICATE_BASE: "it lists a base twice",
    Kind.NO_MRO: "its bases are in an order that their own bases contradict",
    Kind.LAYOUT_CONFLICT: "its bases cannot be combined",
    Kind.METACLASS_CONFLICT: "its bases have metaclasses that conflict",
    Kind.BAD_BASE: "one of its bases is not a class",
    Kind.FINAL_BASE: "one of its bases cannot be subclassed",
    Kind.NO_ORDERING: "`total_ordering` needs `__lt__` or another comparison",
}
_MUTABLE = ("list", "dict", "set")
# ty's picture of other classes comes from stubs, which add bases that are not really there.
_TRUE_TO_STUBS = ("builtins.object", "abc.ABC", "builtins.Exception", "typing.NamedTuple")


def refused_class(codebase: Codebase, module: Module, found: Diagnostic) -> Suspect | None:
    nodes = [s.node for s in module.on_line(found.line) if isinstance(s.node, ast.ClassDef)]
    if not nodes or not _is_certain(codebase, cls := Class(found.path, nodes[-1]), found):
        return None
    return _suspect(codebase, module, cls, cls.node, _PROBLEMS[found.kind])


def bad_defaults(codebase: Codebase, path: str, module: Module) -> Iterator[Suspect]:
    for node in module.classes if "dataclass" in module.text or "__slots__" in module.text else ():
        cls = Class(path, node)
        for statement in node.body:
            if problem := _bad_default(codebase, cls, statement):
                yield from filter(None, [_suspect(codebase, module, cls, statement, problem)])


def _bad_default(codebase: Codebase, cls: Class, statement: ast.stmt) -> str:
    match statement:
        case ast.AnnAssign(ast.Name(name), hint, ast.expr() as value) if cls.node.decorator_list:
            if isinstance(value, ast.Call) and last_name(value) == "field":
                value = next((k.value for k in value.keywords if k.arg == "default"), value)
            is_field = not any(word in ast.unparse(hint) for word in ("ClassVar", "InitVar"))
            is_made = isinstance(value, ast.Call) and dotted(value) in _MUTABLE
            is_mutable = is_made or literal_kind(value) in _MUTABLE
            if is_field and is_mutable and _is_dataclass(codebase, cls):
                return f"the default of `{name}` is mutable, and needs a `default_factory`"
        case ast.Assign([ast.Name(name)]) | ast.AnnAssign(ast.Name(name), _, ast.expr()):
            is_plain = not (cls.node.decorator_list or cls.node.keywords or cls.node.bases)
            if is_plain and name in (slots(cls.node) or ()):
                return f"`{name}` is in `__slots__`, and so cannot have a value in the class"
    return ""


def _is_dataclass(codebase: Codebase, cls: Class) -> bool:
    meanings = [define(codebase, cls.path, mark) for mark in cls.node.decorator_list]
    return meanings[-1:] == ["dataclasses.dataclass"]


def _is_certain(codebase: Codebase, cls: Class, found: Diagnostic) -> bool:
    family = lineage(codebase, [cls])
    outside = [b for kin in family for b in bases(codebase, kin) if not as_class(codebase, b)]
    match found.kind:
        case Kind.FIELD_ORDER | Kind.FROZEN_MISMATCH:
            records = [kin for kin in family if dataclass_options(kin.node) is not None]
            return cls in records and all(_is_dataclass(codebase, kin) for kin in records)
        case Kind.BAD_NAMED_TUPLE:
            return found.is_about_defaults
        case Kind.BAD_BASE:
            kinds = (kind_of(codebase, cls.path, base) for base in cls.node.bases)
            return any(kind in ("function", "module") for kind in kinds)
        case Kind.FINAL_BASE:  # `@final` is only advice, but an enum with members is closed
            is_enum = any(str(base).startswith("enum.") for base in outside)
            is_advised = any("final" in decorators(kin.node) for kin in family)
            return "builtins.bool" in outside or (
                is_enum and not is_advised and any(bindings(kin.node.body) for kin in family[1:])
            )
        case Kind.LAYOUT_CONFLICT:
            return all(str(base).startswith("builtins.") for base in outside)
        case Kind.DUPLICATE_BASE:
            written = [ast.unparse(base) for base in cls.node.bases]
            return len(set(written)) < len(written)
    return all(base in (*_TRUE_TO_STUBS, "builtins.type") for base in outside)


def _suspect(
    codebase: Codebase, module: Module, cls: Class, at: ast.stmt, problem: str
) -> Suspect | None:
    site = module.site(cls.node)
    if not expected.is_meant_to_work(module, site, ("TypeError", "ValueError")):
        return None
    name = cls.name if at is cls.node else next(iter(bindings([at])))
    message = f"`{cls.name}` cannot be defined: {problem}."
    finding = BAD_CLASS.at(cls.path, *module.name_start(name, at), message, name)
    subjects = tuple((kin.path, kin.name) for kin in lineage(codebase, [cls]))
    return Suspect(finding, subjects, expected.depends_on_environment(site))


BAD_CLASS = Rule(
    "bad-class",
    noqa=("RUF008",),
    from_checker=dict.fromkeys(_PROBLEMS, refused_class),
    in_module=bad_defaults,
    fix=use_factory,
    rank=8,
)
