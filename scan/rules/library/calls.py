"""bad-library-call: arguments that do not fit a function, method or class of a library."""

import ast
from dataclasses import replace

from vibebot.scan.checker.diagnostic import Diagnostic, Kind
from vibebot.scan.filters import expected
from vibebot.scan.fixes.libraries import nearest_name
from vibebot.scan.fixes.typos import near_names
from vibebot.scan.index.module import Module
from vibebot.scan.index.nodes import dotted, last_name
from vibebot.scan.question import Question
from vibebot.scan.rule import Rule
from vibebot.scan.rules.calls import PROBLEMS, arguments_of, misfit
from vibebot.scan.rules.library import evidence
from vibebot.scan.source.codebase import Codebase
from vibebot.scan.suspect import Suspect


def bad_library_call(codebase: Codebase, module: Module, found: Diagnostic) -> Suspect | None:
    if found.signature and found.signature[0] in codebase.snapshot.files:
        return None
    wrong = misfit(BAD_LIBRARY_CALL, module, found)
    if wrong is None:
        return None
    site, call, suspect = wrong
    if expected.depends_on_environment(site) or evidence.is_probed(codebase, found.path, site):
        return None
    name = evidence.outside_name(codebase, found.path, call.func)
    if name:
        question = Question((name[0],), tuple(name[1:]))
        sure = question.is_standard
    elif found.signature and found.method[1:] == (getattr(call.func, "attr", ""),):
        receiver = getattr(call.func, "value", call.func)
        is_exact = found.method[0] in evidence.VALUE_TYPES and evidence.is_made_here(
            codebase, found.path, receiver
        )
        if not is_exact and dotted(receiver) != "super" and _is_defined(codebase, call):
            return None  # The object may be one of the project's, with a method of its own.
        question = evidence.about_kind(codebase, found.path, *found.method)
        # An annotation may name an interface, whose methods are not the ones that get called.
        question, sure = question._replace(needed=not is_exact), is_exact
    else:
        return None
    question = question._replace(arguments=arguments_of(call), proves="crash")
    at = replace(
        suspect.finding, near=tuple(near_names(suspect.finding.name, found.keywords or ()))
    )
    weighed = evidence.suspect(codebase, at, question, sure=sure)
    return replace(
        weighed, detail=suspect.detail, varies_by_version=found.is_standard or question.is_standard
    )


def _is_defined(codebase: Codebase, call: ast.Call) -> bool:
    return bool(codebase.mentioning([f"def {last_name(call.func)}("]))


BAD_LIBRARY_CALL = Rule(
    "bad-library-call",
    from_checker=dict.fromkeys((*PROBLEMS, Kind.NO_OVERLOAD), bad_library_call),
    inferred=True,
    fix=nearest_name,
)
