"""stale-dotted-path: a path in settings, a logging dictionary or a loader that leads nowhere."""

import ast
import re
from collections.abc import Iterator
from dataclasses import replace

from vibebot.scan.filters import expected
from vibebot.scan.finding import MAY_BE_MEANT, Finding
from vibebot.scan.index.dotted_paths import PathUse, is_settings_file, use_of
from vibebot.scan.index.module import Module
from vibebot.scan.rule import Rule, fixer
from vibebot.scan.rules.imports import missing_module
from vibebot.scan.rules.references import missing_target
from vibebot.scan.source.codebase import Codebase

_PATH = re.compile(r"""["'](?:ext://)?([^\W\d]\w*(?:[.:]\w+)+)["']""")
_PATH_OR_NAME = re.compile(r"""["'](?:ext://)?([^\W\d]\w*(?:[.:]\w+)*)["']""")


def stale_paths(codebase: Codebase, path: str, module: Module) -> Iterator[Finding]:
    pattern = _PATH_OR_NAME if is_settings_file(path) else _PATH
    for site in module.matching(pattern):
        is_string = isinstance(site.node, ast.Constant)
        quoted = pattern.fullmatch(module.text, *module.span(site.node)) if is_string else None
        if not quoted or not (use := use_of(path, site)):
            continue
        text, column = quoted[1], quoted.start(1) - module.source.offset(site.line, 0)
        at, dotted = STALE_DOTTED_PATH.at(path, site.line, column), text.replace(":", ".")
        found = missing_target(codebase, at, dotted) if "." in dotted else None
        if found is None and not codebase.resolve(dotted.partition(".")[0], path):
            # A bare word is a module only where nothing else will do.
            found = missing_module(codebase, at, dotted) if use is PathUse.CERTAIN else None
        if found is None or expected.is_expected(site, expected.IMPORT_ERRORS):
            continue
        if use is PathUse.CERTAIN and not expected.depends_on_environment(site):
            yield found
        elif use is not PathUse.CONSTANT or text.rpartition(".")[2][:1].isupper() or ":" in text:
            found = replace(found, details=(MAY_BE_MEANT,) * (use is PathUse.CONSTANT))
            yield from [] if _is_alias(codebase, text) else [found.rated("doubtful")]


def _is_alias(codebase: Codebase, text: str) -> bool:
    """Whether something keeps the path as its name, as a renamed Celery task does."""
    if not any(map(codebase.resolve, (text.rpartition(".")[0], text.partition(".")[0]))):
        return False
    named = re.compile(rf"""\bname *= *["']{re.escape(text)}["']""")
    return any(named.search(codebase.text(path)) for path in codebase.mentioning([text]))


STALE_DOTTED_PATH = Rule(
    "stale-dotted-path",
    in_module=stale_paths,
    fix=fixer("attributes.missing_attribute"),
    repair="none",
    rank=5,
)
