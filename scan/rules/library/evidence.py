"""How far ty's word on a library can be trusted, and what to ask where it cannot."""

import ast
import re
import sys
from collections.abc import Iterable
from dataclasses import replace

from vibebot.scan.finding import Finding
from vibebot.scan.index.module import read_module
from vibebot.scan.index.resolver import define
from vibebot.scan.index.site import Site
from vibebot.scan.index.variables import assigned
from vibebot.scan.question import Question
from vibebot.scan.source.codebase import Codebase
from vibebot.scan.suspect import Suspect

# Types that stand for themselves: code is seldom handed a subclass that has more to offer.
VALUE_TYPES = frozenset(
    [
        "str",
        "bytes",
        "bytearray",
        "int",
        "float",
        "bool",
        "list",
        "tuple",
        "dict",
        "set",
        "frozenset",
        "range",
        "deque",
        "defaultdict",
        "OrderedDict",
        "Counter",
        "date",
        "datetime",
        "time",
        "timedelta",
        "Decimal",
        "Fraction",
        "UUID",
        "Path",
        "PurePath",
        "Match",
        "Pattern",
        "dict_keys",
        "dict_values",
        "dict_items",
        "CompletedProcess",
        "TextIOWrapper",
    ]
)
_LITERAL = ast.Constant | ast.JoinedStr | ast.List | ast.Tuple | ast.Dict | ast.Set
_COMPREHENSION = ast.ListComp | ast.SetComp | ast.DictComp


def outside_name(codebase: Codebase, path: str, node: ast.AST) -> list[str]:
    """The parts of the dotted name that `node` has outside the project, if it has one for sure."""
    meaning = define(codebase, path, node)
    if not isinstance(meaning, str) or not meaning or not is_library(codebase, path, meaning):
        return []
    return meaning.split(".")


def is_library(codebase: Codebase, path: str, module: str) -> bool:
    """Whether a dotted name starts in the standard library or in an installed one."""
    top = module.partition(".")[0]
    if not _is_outside(codebase, path, top):
        return False
    if top in sys.stdlib_module_names:
        return True
    environment = codebase.environment_of(path)
    return environment is not None and environment.has(top)


def unread_libraries(head: Codebase, changed: Iterable[str]) -> str:
    """A remark if a changed file imports libraries, and no environment was found to check them."""
    paths = (p for p in changed if head.is_python(p) and not head.environment_of(p))
    tops = {
        (path, found.module.partition(".")[0]) for path in paths for found in head.imports(path)
    }
    names = sorted(
        {top for path, top in tops if _is_outside(head, path, top)} - sys.stdlib_module_names
    )
    return (
        f"libraries were not read ({', '.join(names[:3])}{', ...' * (len(names) > 3)}), as no "
        "environment was found; make a .venv beside the project, or set VIBEBOT_PYTHON"
        if names
        else ""
    )


def _is_outside(codebase: Codebase, path: str, top: str) -> bool:
    is_ours = (
        not top or codebase.resolve(top, path) or codebase.folders & {*codebase.stems(top, path)}
    )
    return not is_ours


def about_kind(codebase: Codebase, path: str, cls: str, name: str) -> Question:
    """ty gives a class's bare name, so it is looked for among the libraries that a file imports."""
    modules = {i.module for i in codebase.imports(path) if is_library(codebase, path, i.module)}
    if cls in VALUE_TYPES:
        modules = {module for module in modules if Question((module,)).is_standard}
    return Question(("builtins", *sorted(modules)), (cls, name), "kind")


def is_made_here(codebase: Codebase, path: str, value: ast.expr) -> bool:
    """Whether a value comes from literals and the standard library alone, and no annotation."""
    for _ in range(20):
        value = assigned(read_module(codebase, path), value)
        if isinstance(value, _LITERAL | _COMPREHENSION):
            return True
        if isinstance(value, ast.Call) and (name := outside_name(codebase, path, value.func)):
            # These hand back what they were given.
            is_generic = name[0] in ("copy", "random", "typing") or name[-1] in (
                "max",
                "min",
                "next",
            )
            return name[0] in sys.stdlib_module_names and not is_generic
        match value:
            case ast.Call(ast.Attribute(inner, method)) if method not in (
                "get",
                "pop",
                "setdefault",
            ):
                value = inner
            case ast.BinOp(inner):
                value = inner
            case _:
                break
    return False


def is_probed(codebase: Codebase, path: str, site: Site) -> bool:
    """Whether the code around tests a library's version or features, in a way that ty cannot."""
    choices = (p.test for p in site.parents if isinstance(p, ast.If | ast.IfExp))
    text = " ".join(map(ast.unparse, choices))
    flags = re.findall(r"\b_*[A-Z][A-Z\d_]*\d[A-Z\d_]*\b|\b_*(?:HAS|IS|has|is)_\w+", text)
    return any(flag in read_module(codebase, path).names for flag in flags)


def suspect(codebase: Codebase, at: Finding, question: Question, *, sure: bool) -> Suspect:
    """An error by itself only if `sure`. A library at the wrong version proves nothing."""
    environment = codebase.environment_of(at.path)
    modules = question.imports if environment and not question.is_standard else ()
    project = codebase.project_of(at.path)
    reasons = (environment and environment.contradiction(project, module) for module in modules)
    if reason := next(filter(None, reasons), None):
        at, sure = replace(at, message=f"{at.message} But {reason}."), False
        question = question._replace(proves="nothing")
    return Suspect(replace(at, severity="error" if sure else "warning", question=question))
