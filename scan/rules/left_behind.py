"""stale-attribute: the diff removed a member, and an old use is left of which ty says nothing.

ty lets a class have any attribute if it has `__getattr__` or a base that ty cannot read. So it is
asked where the use led in the base. An object of no known type is judged by its resemblance.
"""

import ast
import re
from collections.abc import Iterator
from dataclasses import replace

from vibebot.scan.callers import definitions
from vibebot.scan.checker.diagnostic import ATTRIBUTE
from vibebot.scan.context import Scan
from vibebot.scan.filters import expected
from vibebot.scan.filters.dynamic_names import is_in_use, stores
from vibebot.scan.finding import Finding
from vibebot.scan.index.classes import descendants, has_foreign_base, is_remade
from vibebot.scan.index.module import read_module
from vibebot.scan.index.nodes import Function, extent
from vibebot.scan.index.receivers import BY_RESEMBLANCE, from_fixture, resemblance
from vibebot.scan.index.resolver import lineage
from vibebot.scan.index.symbol_changes import SymbolChange
from vibebot.scan.index.symbols import Class, Symbol, named
from vibebot.scan.question import about_class
from vibebot.scan.rule import Rule
from vibebot.scan.rules.attributes import MISSING_ATTRIBUTE, is_filled
from vibebot.scan.source.codebase import is_test_code

Use = tuple[str, ast.Attribute]


def left_behind(scan: Scan) -> Iterator[Finding]:
    gone = [(*key, found) for key, found in scan.altered.items() if found.gone and "." in key[1]]
    scan.head.mentioning(name.rpartition(".")[2] for _, name, _ in gone)
    said = scan.checker.diagnostics(scan.head, scan.code) if gone else []
    seen = {(found.path, found.end) for found in said if found.code in ATTRIBUTE}
    for path, name, alteration in gone:
        owner, _, word = name.rpartition(".")
        for cls in named(scan.head, [path], owner)[:1] if not word.startswith("__") else ():
            family = lineage(scan.head, [cls, *descendants(scan.head, [cls])])
            is_stored = not all(scan.is_old(p, line) for p, line, _ in stores(scan.head, word))
            if not is_stored and not any(word in kin.members for kin in family):
                uses = [
                    (p, node)
                    for p, node in _uses(scan, cls, word)
                    if (p, _end(scan, p, node)) not in seen
                ]
                yield from _judged(scan, cls, alteration, uses)


def _judged(scan: Scan, cls: Class, alteration: SymbolChange, uses: list[Use]) -> Iterator[Finding]:
    head, own = scan.head, lineage(scan.head, [cls])
    scan.checker.show(head, {path for path, _ in uses})
    uses = [(path, node) for path, node in uses if not definitions(scan, path, node)]
    hooks = [(kin.path, hook) for kin in own for hook in kin.members.get("__getattr__", ())]
    is_foreign = any(has_foreign_base(head, kin) for kin in own)
    if any(scan.is_touched(path, hook.lineno) for path, hook in hooks):
        return  # It may have been taught the old name.
    if is_filled(head, own) and not isinstance(alteration.old, Function):
        return  # It may now be set by a computed name.
    known = [use for use in uses if _led_to(scan, cls, *use)] if hooks or is_foreign else []
    for path, node in uses:
        certainty = "likely" if (path, node) in known else resemblance(head, path, node, cls)
        is_override = is_foreign and isinstance(alteration.old, Function)
        if certainty is None or (is_override and (path, node) not in known):
            continue
        place = read_module(head, path).last_name_start(node)
        message = f"`{cls.name}` no longer has `{node.attr}`."
        found = MISSING_ATTRIBUTE.at(path, *place, message, node.attr)
        question = about_class(head, cls, node.attr)
        found = replace(found, cause=alteration.cause, question=question)
        if (path, node) in known or (certainty == "certain" and not is_foreign):
            is_field = not hooks and _was_renamed(scan, cls, node.attr)
            is_sure = is_field or not (hooks or is_foreign or is_remade(own))
            found = replace(found, question=question._replace(proves="crash"))
            is_known = (path, node) in known or from_fixture(head, path, node.value)
            details = () if is_known else (BY_RESEMBLANCE,)
            found = replace(found, owner=f"{cls.path}::{cls.name}", details=details)
            found = found.rated("certain" if is_sure else "likely")
        else:
            found = replace(found, rule=STALE_ATTRIBUTE.name, severity="warning")
        yield found


def _uses(scan: Scan, cls: Class, word: str) -> Iterator[Use]:
    """Where the name is common, only those in files that can reach the class, or that name it."""
    head, use, near = scan.head, re.compile(rf"\.{word}\b"), set(scan.paths)
    on_namesake = re.compile(rf"(?i){'_?'.join(cls.name)}\.{word}\b")
    for path in head.mentioning([word]):
        text = head.text(path)
        if "/migrations/" in f"/{path}" or not use.search(text) or scan.settings.excluded(path):
            continue
        is_likely = (
            path in near or on_namesake.search(text) or (is_test_code(path) and "fixture" in text)
        )
        module = read_module(head, path) if is_likely or not is_in_use(head, word) else None
        for site in (
            module.matching(use) if module and not expected.is_asked_for(module, word) else ()
        ):
            match site.node:
                case ast.Attribute(_, name, ast.Load()) as node if name == word and module:
                    if expected.is_meant_to_work(module, site, ("AttributeError",)):
                        yield from [(path, node)] if scan.is_old(path, node.end_lineno or 0) else []


def _end(scan: Scan, path: str, node: ast.Attribute) -> tuple[int, int]:
    return read_module(scan.head, path).end(node)


def _led_to(scan: Scan, cls: Class, path: str, node: ast.Attribute) -> bool:
    """Whether ty resolves the use, as the base has it, to the member of this class."""
    change, (line, column) = scan.change, read_module(scan.head, path).last_name_start(node)
    at = change.old_line(path, line) or line, column
    places = scan.checker.definitions(scan.base, change.old_path(path) or path, at)
    olds = lineage(scan.base, named(scan.base, [change.old_path(cls.path) or ""], cls.name))
    return any(p.path == old.path and p.line in extent(old.node) for p in places for old in olds)


def _was_renamed(scan: Scan, cls: Class, word: str) -> bool:
    """As `size: int` or `size = Column(...)` can be, unlike an override of a library's default."""
    from vibebot.scan.index.renames import DiffMap

    old = Symbol(scan.change.old_path(cls.path) or cls.path, f"{cls.name}.{word}")
    node = old.node(scan.base)
    is_declared = isinstance(node, ast.AnnAssign) or type(getattr(node, "value", None)) is ast.Call
    return is_declared and bool(DiffMap(scan.change).successors(old))


STALE_ATTRIBUTE = Rule("stale-attribute", "warning", in_scan=left_behind, repair="none")
