"""How the diagnostics of ty and ruff become findings. A new kind of finding is a row.

The first row that has a diagnostic's code, and whose condition holds, decides. Its judge is given
the finding in the tool's own words, says how certain it is, and may attach a question for the
probe. A code with no row is never reported.
"""

from collections.abc import Callable
from typing import NamedTuple

from vibebot.scan.case import Case
from vibebot.scan.checker.diagnostic import ATTRIBUTE
from vibebot.scan.checker.ruff import FORMAT_CODES
from vibebot.scan.finding import Finding
from vibebot.scan.rule import Rule
from vibebot.scan.rules import (
    abstract,
    attributes,
    awaits,
    calls,
    imports,
    libraries,
    names,
    values,
)
from vibebot.scan.rules import class_definitions as classes
from vibebot.scan.rules.attributes import MISSING_ATTRIBUTE
from vibebot.scan.rules.slips import POSSIBLY_UNBOUND, UNGUARDED_NONE, unbound


def always(_: Case) -> bool:
    return True


def certain(_: Case, found: Finding) -> Finding:
    return found


def inferred(_: Case, found: Finding) -> Finding:
    """A warning, unless `scan/trust.py` has a reason to doubt ty."""
    return found.rated("inferred")


class Row(NamedTuple):
    codes: tuple[str, ...]
    when: Callable[[Case], object]
    rule: Rule
    judge: Callable[[Case, Finding], Finding | None] = certain


IMPORTS = ("import-not-found", "missing-module-member")
UNBOUND = ("unresolved-reference",)
MAYBE_UNBOUND = ("possibly-unresolved-reference",)
ARGUMENTS = (*calls.PROBLEMS, "no-matching-overload")
ASSIGNMENT = ("invalid-assignment", "missing-slot", *ATTRIBUTE)
CONDITION = ("redundant-condition",)
UNPACKING = ("invalid-assignment", "index-out-of-bounds")
OPERATIONS = (
    *("unsupported-operator", "not-callable", "not-iterable", "not-subscriptable", "invalid-await"),
    *("invalid-context-manager", "invalid-raise", "invalid-exception-caught"),
    *("index-out-of-bounds", "zero-stepsize-in-slice"),
)
TYPES = (
    *("invalid-argument-type", "no-matching-overload", "invalid-assignment", "invalid-yield"),
    *("invalid-explicit-return", "invalid-implicit-return", "invalid-explicit-override"),
    *("invalid-typed-dict-key", "missing-typed-dict-key", "unknown-typed-dict-constructor-key"),
    *("pydantic-discarded-extra-argument", "invalid-parameter-default", "invalid-match-pattern"),
    *("invalid-super-argument", "unavailable-implicit-super-arguments", "final-without-value"),
)
MISUSES = (*ATTRIBUTE, *OPERATIONS, *TYPES)

ROWS = [
    Row(IMPORTS, libraries.is_library_import, libraries.MISSING_NAME, libraries.missing_import),
    Row(IMPORTS, always, imports.BROKEN_IMPORT, imports.broken_import),
    Row(UNBOUND, names.own_bindings, names.USE_BEFORE_ASSIGNMENT, names.too_early),
    Row(UNBOUND, always, names.UNDEFINED_NAME, names.undefined),
    Row(MAYBE_UNBOUND, unbound.hides_a_global, names.HIDDEN_NAME, unbound.hidden),
    Row(MAYBE_UNBOUND, always, POSSIBLY_UNBOUND, unbound.possibly_unbound),
    Row((*MISUSES, *ARGUMENTS), names.rebinding, names.HIDDEN_NAME, names.rebound),
    Row((*MISUSES, *CONDITION), awaits.is_coroutine, awaits.MISSING_AWAIT, awaits.not_awaited),
    Row(("unused-coroutine",), always, awaits.MISSING_AWAIT, awaits.not_awaited),
    Row(MISUSES, awaits.is_waited_for, awaits.BAD_AWAIT, awaits.not_awaitable),
    Row((*MISUSES, *CONDITION), values.none_result, values.NONE_RESULT, values.uses_none),
    Row(MISUSES, values.may_be_none, UNGUARDED_NONE, values.unguarded_none),
    Row(ASSIGNMENT, attributes.is_store, attributes.READ_ONLY, attributes.read_only),
    Row(ATTRIBUTE, libraries.is_submodule, libraries.UNIMPORTED_SUBMODULE, libraries.unimported),
    Row(ATTRIBUTE, attributes.project_module, MISSING_ATTRIBUTE, attributes.of_module),
    Row(ATTRIBUTE, attributes.project_classes, MISSING_ATTRIBUTE, attributes.of_class),
    Row(ATTRIBUTE, attributes.lost_member, MISSING_ATTRIBUTE, attributes.of_other_class),
    Row(ATTRIBUTE, libraries.is_of_module, libraries.MISSING_NAME, libraries.of_module),
    Row(ATTRIBUTE, always, libraries.MISSING_NAME, libraries.of_value),
    Row(ARGUMENTS, calls.is_library_misfit, libraries.BAD_CALL, calls.of_library),
    Row(ARGUMENTS, calls.problem, calls.BAD_CALL, calls.of_project),
    Row(("not-callable",), calls.became_property, calls.BAD_CALL, calls.of_property),
    Row(("abstract-class-instantiation",), always, abstract.ABSTRACT_CLASS, abstract.instantiated),
    Row(tuple(classes.PROBLEMS), classes.is_refused, classes.BAD_CLASS, classes.refused),
    Row(UNPACKING, values.is_about_length, values.BAD_UNPACKING, values.bad_operation),
    Row(OPERATIONS, values.raises, values.BAD_OPERATION, values.bad_operation),
    Row(TYPES, values.is_strict, values.BAD_OPERATION, values.bad_operation),
    Row(TYPES, always, values.WRONG_TYPE, inferred),
    Row(("invalid-type-form",), values.is_cast, values.WRONG_TYPE, inferred),
    Row(("incompatible-method-override",), values.changed_signature, values.WRONG_TYPE, inferred),
    Row(CONDITION, values.why_constant, values.CONSTANT_CONDITION, values.constant_condition),
    Row(FORMAT_CODES, always, values.BAD_FORMAT),
]
CODES = frozenset(code for row in ROWS for code in row.codes)
