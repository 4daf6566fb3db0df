"""bad-class: a `class` statement that raises as soon as it runs."""

import ast
import re
from collections.abc import Iterator
from dataclasses import replace

from vibebot.scan.case import Case
from vibebot.scan.filters import expected
from vibebot.scan.finding import Finding
from vibebot.scan.index.classes import outside_bases
from vibebot.scan.index.module import Module
from vibebot.scan.index.nodes import (
    bindings,
    dataclass_options,
    decorators,
    dotted,
    last_name,
    slots,
)
from vibebot.scan.index.resolver import define, lineage
from vibebot.scan.index.results import literal_kind
from vibebot.scan.index.symbols import Class, Symbol, as_class
from vibebot.scan.rule import Rule, fixer
from vibebot.scan.source.codebase import Codebase

PROBLEMS = {
    "invalid-dataclass-field-order": "a field with no default follows one that has a default",
    "invalid-named-tuple": "a field with no default follows one that has a default",
    "invalid-frozen-dataclass-subclass": "a dataclass must be frozen if its base is, and only then",
    "duplicate-base": "it lists a base twice",
    "inconsistent-mro": "its bases are in an order that their own bases contradict",
    "instance-layout-conflict": "its bases cannot be combined",
    "conflicting-metaclass": "its bases have metaclasses that conflict",
    "invalid-base": "one of its bases is not a class",
    "subclass-of-final-class": "one of its bases cannot be subclassed",
    "invalid-total-ordering": "`total_ordering` needs `__lt__` or another comparison",
}
_MUTABLE = ("list", "dict", "set")
# ty's picture of other classes comes from stubs, which add bases that are not really there.
_TRUE_TO_STUBS = re.compile(r"builtins\.(object|type|Exception)|abc\.ABC|typing\.NamedTuple")


def is_refused(case: Case) -> bool:
    """Whether Python objects as well as ty."""
    if (cls := _class_of(case)) is None:
        return False
    family = lineage(case.head, [cls])
    outside = outside_bases(case.head, family)
    match case.found.code:
        case "invalid-dataclass-field-order" | "invalid-frozen-dataclass-subclass":
            records = [kin for kin in family if dataclass_options(kin.node) is not None]
            # A helper of the project may return a `field()` that has no default.
            values = (getattr(line, "value", None) for kin in records for line in kin.node.body)
            made = (define(case.head, case.path, v) for v in values if isinstance(v, ast.Call))
            if any(isinstance(m, Symbol) and not as_class(case.head, m) for m in made):
                return False
            return cls in records and all(_is_dataclass(case.head, kin) for kin in records)
        case "invalid-named-tuple":
            return case.found.says("without default value")
        case "invalid-base":
            return case.found.says("type `(<module |def )") and case.is_evident(case.operands[0])
        case "subclass-of-final-class":  # `@final` is only advice, but an enum is closed
            is_advised = any("final" in decorators(kin.node) for kin in family)
            is_enum = any(base.startswith("enum.") for base in outside) and len(family) > 1
            return "builtins.bool" in outside or (is_enum and not is_advised)
        case "instance-layout-conflict":
            return all(base.startswith("builtins.") for base in outside)
        case "duplicate-base":
            return len(set(map(ast.unparse, cls.node.bases))) < len(cls.node.bases)
    return all(map(_TRUE_TO_STUBS.fullmatch, outside))


def refused(case: Case, _: Finding) -> Finding | None:
    cls = _class_of(case)
    return cls and _finding(case.head, case.module, cls, cls.node, PROBLEMS[case.found.code])


def bad_defaults(codebase: Codebase, path: str, module: Module) -> Iterator[Finding]:
    for node in module.classes if "dataclass" in module.text or "__slots__" in module.text else ():
        for statement in node.body:
            if problem := _bad_default(codebase, cls := Class(path, node), statement):
                site = module.site(node)
                is_meant = expected.is_meant_to_work(module, site, BAD_CLASS.raises)
                if is_meant and not expected.depends_on_environment(site):
                    yield _finding(codebase, module, cls, statement, problem)


def _class_of(case: Case) -> Class | None:
    classes = (node for node in (case.node, *case.site.parents) if isinstance(node, ast.ClassDef))
    return next((Class(case.path, node) for node in classes), None)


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


def _finding(codebase: Codebase, module: Module, cls: Class, at: ast.stmt, problem: str) -> Finding:
    name = cls.name if at is cls.node else next(iter(bindings([at])))
    message = f"`{cls.name}` cannot be defined: {problem}."
    found = BAD_CLASS.at(cls.path, *module.name_start(name, at), message, name)
    return replace(found, subjects=tuple((kin.path, kin.name) for kin in lineage(codebase, [cls])))


BAD_CLASS = Rule(
    "bad-class",
    noqa=("RUF008",),
    in_module=bad_defaults,
    raises=("TypeError", "ValueError"),
    fix=fixer("fields.use_factory"),
    rank=8,
)
