"""Names that the standard library or an installed one lacks, and submodules that are not loaded.

ty cannot see what a library builds as it loads, so each finding carries a question for the probe.
"""

import ast
import sys
from collections.abc import Iterable
from dataclasses import replace

from vibebot.scan.case import Case
from vibebot.scan.checker.diagnostic import class_name
from vibebot.scan.filters import expected
from vibebot.scan.filters.dynamic_names import is_in_use, stores
from vibebot.scan.finding import Certainty, Finding
from vibebot.scan.index.exports import is_package
from vibebot.scan.index.module import read_module
from vibebot.scan.index.nodes import last_name, origin
from vibebot.scan.index.resolver import define
from vibebot.scan.index.standard_library import VALUE_TYPES, is_standard
from vibebot.scan.index.symbols import Symbol
from vibebot.scan.question import Proves, Question, about_module
from vibebot.scan.rule import Rule, fixer
from vibebot.scan.rules.attributes import is_built_in, is_familiar
from vibebot.scan.rules.versions.features import other_python
from vibebot.scan.source.codebase import Codebase
from vibebot.scan.source.distributions import may_give

# Programs and hosts put names of their own into these.
_OPEN_MODULES = ("sys", "builtins", "__main__", "site")
# What people who come from JavaScript, Java or Python 2 call on Python's strings, lists and dicts.
_OTHER_LANGUAGES = """
    push length forEach includes indexOf toString toUpperCase toLowerCase trim isEmpty equals
    charAt substring concat has_key iteritems itervalues iterkeys
"""


def is_library_import(case: Case) -> bool:
    return is_library(case.head, case.path, _imported(case)[0])


def missing_import(case: Case, at: Finding) -> Finding | None:
    package, name = _imported(case)
    is_guarded = expected.is_expected(case.site, expected.IMPORT_ERRORS)
    if is_guarded or expected.is_for_type_checkers(case.module, case.site) or name == "*":
        return None
    is_member = case.found.code == "missing-module-member"
    message = (
        f"`{package}` has no `{name}`." if is_member else f"There is no module `{package}.{name}`."
    )
    column = at.column + (0 if is_member else len(package) + 1)
    at = replace(at, column=column, message=message, name=name)
    return _missing(case, at, Question((package,), (name,), "import", proves="crash"))


def is_of_module(case: Case) -> list[str]:
    """The dotted name of the library's module or class that lacks the attribute."""
    is_name = isinstance(case.operands[0], ast.Name | ast.Attribute)
    is_object = case.found.module or case.found.says("^Class ")
    return outside_name(case, case.operands[0]) if is_name and is_object else []


def of_module(case: Case, at: Finding) -> Finding | None:
    top, *inner = owner = is_of_module(case)
    at = replace(at, message=f"`{'.'.join(owner).removeprefix('builtins.')}` has no `{at.name}`.")
    question = Question((top,), (*inner, at.name), proves="crash")
    return None if at.name.startswith("_") else _missing(case, at, question)


def of_value(case: Case, at: Finding) -> Finding | None:
    kinds = [class_name(text) for text in case.found.lacking if text != "None"]
    if at.name.startswith("_") or case.found.is_partly_unknown or stores(case.head, at.name):
        return None
    if not (kinds and all(kinds)) and not case.found.says(r"type `(type\[)?\w+@"):
        return None  # A function or an intersection; a type variable has its bound's attributes.
    receiver, kind = case.operands[0], next(iter(kinds), "")
    at = replace(at, message=f"`{kind}` has no attribute `{at.name}`.") if kind else at
    question = about_kind(case, kind, at.name)
    if kind in VALUE_TYPES and not case.found.union and case.is_evident(receiver):
        return rated(case, at, question._replace(proves="crash"), "certain")
    if is_familiar(case, rf"\b{last_name(receiver)}\.{at.name}\b"):
        return None
    return rated(case, at, question._replace(proves=_proof(case, kind)), "inferred")


def is_submodule(case: Case) -> bool:
    """Whether the missing attribute is a submodule. ty may not have seen one of ours."""
    module, name = case.found.module, case.found.name
    is_own = module and case.head.resolve(f"{module}.{name}", case.path)
    return case.found.code == "possibly-missing-submodule" or bool(is_own)


def unimported(case: Case, at: Finding) -> Finding | None:
    """The finding for a submodule that no file imports. Only running can confirm it."""
    head, owner = case.head, define(case.head, case.path, case.operands[0])
    package = head.module_name(owner.path) if isinstance(owner, Symbol) else owner
    name = f"{package}.{at.name}"
    if not package or any(_imports(head, path, name) for path in head.mentioning([at.name])):
        return None
    question = about_module(head, case.path, at.name)
    question = question._replace(
        imports=(*question.imports, package), on="submodule", proves="crash"
    )
    message = f"`{name}` is used, but nothing imports it; importing `{package}` does not load it."
    found = replace(at, message=message, name=name, question=question)
    if isinstance(owner, Symbol):
        return replace(found, subjects=((owner.path, at.name),))
    return found.rated("doubtful")  # A library may load its submodules in ways that ty misses.


def rated(case: Case, at: Finding, question: Question, certainty: Certainty) -> Finding | None:
    """The finding with its question; None under a feature test, or if another Python has it."""
    if expected.follows_feature_test(case.module, case.site) or case.found.is_on_other_versions:
        return None
    if question.is_standard:
        is_elsewhere = certainty == "certain" and other_python(case.scan, case.head, case.found)
        return None if is_elsewhere else replace(at, question=question, certainty=certainty)
    environment, project = case.head.environment_of(case.path), case.head.project_of(case.path)
    reasons = (environment and environment.contradiction(project, m) for m in question.imports)
    if reason := next(filter(None, reasons), None):
        at = replace(at, message=f"{at.message} But {reason}.")
        question = question._replace(proves="nothing")
    return replace(at, question=question).rated("likely" if certainty == "certain" else certainty)


def outside_name(case: Case, node: ast.AST) -> list[str]:
    """The parts of the dotted name that `node` has outside the project, if it has one for sure."""
    meaning = define(case.head, case.path, node)
    is_outside = isinstance(meaning, str) and is_library(case.head, case.path, meaning)
    return str(meaning).split(".") if is_outside else []


def about_kind(case: Case, cls: str, name: str) -> Question:
    """The question about a class that ty names bare: it is sought in the file's imports."""
    imported = (found.module for found in case.head.imports(case.path))
    modules = {module for module in imported if is_library(case.head, case.path, module)}
    if cls in VALUE_TYPES:
        modules = {module for module in modules if Question((module,)).is_standard}
    return Question(("builtins", *sorted(modules)), (cls, name), "kind")


def is_library(codebase: Codebase, path: str, module: str) -> bool:
    """Whether a dotted name starts in the standard library or in an installed one."""
    top, environment = module.partition(".")[0], codebase.environment_of(path)
    if not _is_outside(codebase, path, top):
        return False
    return top in sys.stdlib_module_names or (environment is not None and environment.has(top))


def unread_libraries(head: Codebase, changed: Iterable[str]) -> str:
    """A remark if a changed file imports libraries that no environment was found to hold."""
    paths = (path for path in changed if head.is_python(path))
    tops = {
        (path, found.module.partition(".")[0]) for path in paths for found in head.imports(path)
    }
    unread = [(path, top) for path, top in tops if _is_unread(head, path, top)]
    names = sorted({top for _, top in unread})
    if not names:
        return ""
    listed = f"libraries were not read ({', '.join(names[:3])}{', ...' * (len(names) > 3)})"
    if all(head.environment_of(path) for path, _ in unread):
        return f"{listed}, as the environment lacks them; install the project's dependencies"
    advice = "make or activate one, and run `vibebot init`"
    return f"{listed}, as no environment was found; {advice}"


def _is_unread(head: Codebase, path: str, top: str) -> bool:
    if is_standard(top) or not _is_outside(head, path, top):
        return False
    environment = head.environment_of(path)
    if environment is None or environment.has(top):
        return environment is None
    declared = (
        found for project in head.project_of(path).lineage for found in project.dependencies
    )
    return any(
        may_give(d.name, top) for d in declared if d.need == "runtime" and not d.is_conditional
    )


def _is_outside(codebase: Codebase, path: str, top: str) -> bool:
    if not top or codebase.resolve(top, path):
        return False
    return codebase.folders.isdisjoint(codebase.stems(top, path))


def _imported(case: Case) -> tuple[str, str]:
    """The package, and the name that is asked of it."""
    statement = case.site.statement
    source = origin(statement) if isinstance(statement, ast.ImportFrom) else ""
    alias = case.node.name if isinstance(case.node, ast.alias) else ""
    package, _, name = ".".join(filter(None, (source, alias))).rpartition(".")
    return package, name


def _missing(case: Case, at: Finding, question: Question) -> Finding | None:
    """The finding for a name that a library's module or class lacks, unless code stores it."""
    parts = ".".join([*question.imports, *question.names]).split(".")
    if any(owner == parts[-2] for _, _, owner in stores(case.head, at.name)):
        return None
    if _is_in_namesake(case.head, case.path, *parts[:2]):
        return None
    if question.imports[0] in _OPEN_MODULES and len(question.names) == 1:
        return rated(case, at, question._replace(proves="typo"), "doubtful")
    return rated(case, at, question, "certain")


def _is_in_namesake(codebase: Codebase, path: str, top: str, name: str) -> bool:
    """Whether a module of the project's, which was only guessed to be off the path, has `name`."""
    stems = [f"{root}/{top}" for root in (*codebase.own_roots(path), *codebase.roots)]
    files = {stem + end for stem in stems for end in (".py", "/__init__.py")} - {path}
    return any(
        name in read_module(codebase, file).names
        or (is_package(file) and codebase.resolve(f".{name}", file))
        for file in files
        if file in codebase.snapshot.files
    )


def _proof(case: Case, kind: str) -> Proves:
    """What a "no" would prove, given that the object may be of a subclass, or be mistyped."""
    name, made = case.found.name, case.origin(case.operands[0])
    is_mistaken = kind in VALUE_TYPES and is_built_in(name)
    if is_mistaken or case.found.union or is_in_use(case.head, name):
        return "nothing"
    # An attribute's owner may hand out something other than what it holds.
    if type(made) is ast.Attribute and (is_built_in(name) or is_familiar(case, rf"\.{name}\b")):
        return "typo"
    is_exact = isinstance(made, ast.Call) and outside_name(case, made.func)[-1:] == [kind]
    is_method = case.is_called and kind not in VALUE_TYPES
    return "crash" if is_exact or is_method or name in _OTHER_LANGUAGES.split() else "typo"


def _imports(codebase: Codebase, path: str, name: str) -> bool:
    if file := codebase.resolve(name, path):
        return file in codebase.dependencies(path)
    wanted = (f"{found.module}.{found.name}." for found in codebase.imports(path))
    return any(each.startswith(f"{name}.") for each in wanted)


_NEAREST = fixer("libraries.nearest_name")
MISSING_NAME = Rule("missing-library-name", raises=("AttributeError",), fix=_NEAREST)
BAD_CALL = Rule("bad-library-call", raises=("TypeError",), fix=_NEAREST)
UNIMPORTED_SUBMODULE = Rule(
    "unimported-submodule",
    "warning",
    raises=("AttributeError",),
    fix=fixer("libraries.import_submodule"),
)
