"""type-checking-only: a name imported under `TYPE_CHECKING`, and used when the code runs."""

import ast
import builtins
import re
from collections.abc import Iterator

from vibebot.scan.checker.ty import newest_minor
from vibebot.scan.filters import expected
from vibebot.scan.filters.dynamic_names import is_injected_builtin
from vibebot.scan.finding import Finding
from vibebot.scan.index.exports import may_bind
from vibebot.scan.index.load_time_imports import eager_imports
from vibebot.scan.index.module import Module
from vibebot.scan.rule import Rule, fixer
from vibebot.scan.rules.imports import unmet_imports
from vibebot.scan.source.codebase import Codebase
from vibebot.scan.source.imports import Import

_LAZY_ANNOTATIONS_SINCE = 14


def typing_only(codebase: Codebase, path: str, module: Module) -> list[Finding]:
    return [*_imports(codebase, path), *_uses(codebase, path, module)]


def _imports(codebase: Codebase, path: str) -> Iterator[Finding]:
    """ty takes a name for present if its module imports it only for type checkers."""
    source = codebase.source(path)
    always = (
        i for i in codebase.imports(path) if source and source.line(i.line).startswith("from")
    )
    imports = (found for found in always if _is_guarded(codebase, path, found))
    unmet = unmet_imports(codebase, path, imports)
    return (found for found in unmet if found.rule == TYPE_CHECKING_ONLY.name)


def _is_guarded(codebase: Codebase, path: str, wanted: Import) -> bool:
    file = codebase.resolve(wanted.module, path) if wanted.name else None
    if not file or "TYPE_CHECKING" not in codebase.text(file):
        return False
    namesakes = {found for found in codebase.imports(file) if found.name == wanted.name}
    return bool(namesakes) and namesakes.isdisjoint(eager_imports(codebase, file))


def _uses(codebase: Codebase, path: str, module: Module) -> Iterator[Finding]:
    imported = (
        name for name, found in module.typing_only.items() if isinstance(found[0], ast.alias)
    )
    names = {name for name in imported if name != "*" and not hasattr(builtins, name)}
    if not names:
        return
    is_lazy = newest_minor(codebase, path) >= _LAZY_ANNOTATIONS_SINCE
    for site in module.matching(re.compile(rf"\b(?:{'|'.join(names)})\b")):
        match site.node:
            case ast.Name(name, ast.Load()) if name in names and not (
                expected.is_for_type_checkers(module, site, lazy_annotations=is_lazy)
                or site.is_local(name)
                or expected.depends_on_environment(site)
                or expected.is_expected(site, ("NameError",))
                or may_bind(codebase, path, name)
                or is_injected_builtin(codebase, name)
            ):
                message = (
                    f"`{name}` is imported only under `TYPE_CHECKING`, but is used at run time."
                )
                place = module.start(site.node)
                finding = TYPE_CHECKING_ONLY.at(path, *place, message, name)
                yield finding


TYPE_CHECKING_ONLY = Rule(
    "type-checking-only",
    noqa=("TC004", "TCH004"),
    in_module=typing_only,
    fix=fixer("names.type_checking_only"),
    rank=6,
)
