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
from vibebot.scan.index.module import Module, read_module
from vibebot.scan.index.site import Site
from vibebot.scan.rule import Rule, fixer
from vibebot.scan.rules.imports import unmet_imports
from vibebot.scan.source.codebase import Codebase
from vibebot.scan.source.imports import Import

_LAZY_ANNOTATIONS_SINCE = 14
_USED = "`{}` is imported only under `TYPE_CHECKING`, but is used at run time."


def typing_only(codebase: Codebase, path: str, module: Module) -> Iterator[Finding]:
    """Report run-time uses of imports under `TYPE_CHECKING`, which ty takes for present."""
    always = (i for i in codebase.imports(path) if module.source.line(i.line).startswith("from"))
    unmet = unmet_imports(codebase, path, (i for i in always if _is_guarded(codebase, path, i)))
    yield from (found for found in unmet if found.rule == TYPE_CHECKING_ONLY.name)
    imported = (name for name, found in module.typing_only.items() if type(found[0]) is ast.alias)
    names = {name for name in imported if name != "*" and not hasattr(builtins, name)}
    for site in module.matching(re.compile(rf"\b(?:{'|'.join(names)})\b")) if names else ():
        match site.node:
            case ast.Name(name, ast.Load()) if name in names and _is_run(
                codebase, path, site, name
            ):
                message = _USED.format(name)
                yield TYPE_CHECKING_ONLY.at(path, *module.start(site.node), message, name)


def _is_guarded(codebase: Codebase, path: str, wanted: Import) -> bool:
    file = codebase.resolve(wanted.module, path) if wanted.name else None
    if not file or "TYPE_CHECKING" not in codebase.text(file):
        return False
    namesakes = {found for found in codebase.imports(file) if found.name == wanted.name}
    return bool(namesakes) and namesakes.isdisjoint(eager_imports(codebase, file))


def _is_run(codebase: Codebase, path: str, site: Site, name: str) -> bool:
    """Whether the use is evaluated, unguarded, and finds nothing else of that name."""
    is_lazy = newest_minor(codebase, path) >= _LAZY_ANNOTATIONS_SINCE
    return not (
        expected.is_for_type_checkers(read_module(codebase, path), site, lazy_annotations=is_lazy)
        or site.is_local(name)
        or expected.depends_on_environment(site)
        or expected.is_expected(site, ("NameError",))
        or may_bind(codebase, path, name)
        or is_injected_builtin(codebase, name)
    )


TYPE_CHECKING_ONLY = Rule(
    "type-checking-only",
    noqa=("TC004", "TCH004"),
    in_module=typing_only,
    fix=fixer("names.type_checking_only"),
    rank=6,
)
