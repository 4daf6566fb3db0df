"""stale-attribute: the diff removed a member, and an old use is left of which ty says nothing.

ty lets a class have any attribute if it has `__getattr__` or a base that ty cannot read. So it is
asked where the use led in the base. An object of no known type is judged by its resemblance.
"""

import ast
import re
from collections.abc import Iterator
from dataclasses import replace

from vibebot.scan.callers import calls_named
from vibebot.scan.checker.diagnostic import ATTRIBUTE
from vibebot.scan.context import Scan
from vibebot.scan.filters import expected
from vibebot.scan.filters.dynamic_names import is_in_use, stores
from vibebot.scan.finding import Finding
from vibebot.scan.index.classes import (
    descendants,
    has_foreign_base,
    is_remade,
    members_named,
    outside_bases,
)
from vibebot.scan.index.module import read_module
from vibebot.scan.index.nodes import Function, extent
from vibebot.scan.index.receivers import BY_RESEMBLANCE, from_fixture, resemblance
from vibebot.scan.index.resolver import define, lineage
from vibebot.scan.index.symbol_changes import SymbolChange
from vibebot.scan.index.symbols import Class, Symbol, as_class, named
from vibebot.scan.question import about_class
from vibebot.scan.rule import Rule
from vibebot.scan.rules.attributes import MISSING_ATTRIBUTE, is_filled
from vibebot.scan.rules.calls import BAD_CALL
from vibebot.scan.source.codebase import Codebase, is_test_code

_COLUMN = re.compile(r"\bMapped\[|= (\w+\.)?(Column|mapped_column)\(")
_PLAIN_MODEL_BASE = re.compile(r"((flask_)?sqlalchemy|builtins|typing)\..*|")


def left_behind(scan: Scan) -> Iterator[Finding]:
    head = scan.head
    for (path, name), alteration in scan.altered.items():
        owner, _, word = name.rpartition(".")
        is_member = alteration.gone and owner and not word.startswith("__")
        for cls in named(head, [path], owner)[:1] if is_member else ():
            family = lineage(head, [cls, *descendants(head, cls)])
            is_stored = not all(scan.is_old(p, line) for p, line, _ in stores(head, word))
            if not (is_stored or members_named(family, word)):
                yield from _judged(scan, cls, word, alteration)
                yield from _column_keywords(scan, cls, word, alteration)


def _column_keywords(
    scan: Scan, cls: Class, word: str, alteration: SymbolChange
) -> Iterator[Finding]:
    """Report `Order(word=1)` for a removed SQLAlchemy column. To ty, a model takes any keyword."""
    head, old = scan.head, Symbol(scan.change.old_path(cls.path) or "", f"{cls.name}.{word}")
    column = old.node(scan.base) if "sqlalchemy" in scan.base.text(old.path).lower() else None
    if not (isinstance(column, ast.Assign | ast.AnnAssign) and _COLUMN.search(ast.unparse(column))):
        return
    models = [cls, *descendants(head, cls)]
    for path, _, call in calls_named(scan, {model.name for model in models}):
        model = as_class(head, define(head, path, call.func))
        if model and model in models and not _may_take(head, model, word):
            for keyword in (each for each in call.keywords if each.arg == word):
                place = read_module(head, path).start(keyword)
                found = BAD_CALL.at(path, *place, f"`{model.name}` has no column `{word}`.", word)
                yield replace(found, cause=alteration.cause, subjects=(model.symbol(head),))


def _may_take(head: Codebase, model: Class, word: str) -> bool:
    """Whether a model may accept a keyword that none of its classes defines."""
    family = lineage(head, [model])
    if members_named(family, "__init__") or members_named(family, "__table__"):
        return True
    if not all(map(_PLAIN_MODEL_BASE.fullmatch, outside_bases(head, family))):
        return True  # A library's mixin may have the column.
    elsewhere = re.compile(
        rf"""backref[\s=(]+["']{word}["']|declarative_base\([^)]*(constructor|cls)\s*="""
        r"|automap_base\(|\bDeferredReflection\b"
    )
    words = ["backref", "declarative_base", "automap_base", "DeferredReflection"]
    return any(elsewhere.search(head.text(path)) for path in head.mentioning(words))


def _judged(scan: Scan, cls: Class, word: str, alteration: SymbolChange) -> Iterator[Finding]:
    head, was_method = scan.head, isinstance(alteration.old, Function)
    own = lineage(head, [cls])
    hooks = [(kin.path, hook.lineno) for kin in own for hook in kin.members.get("__getattr__", ())]
    if any(scan.is_touched(*hook) for hook in hooks) or (is_filled(head, own) and not was_method):
        return  # The old name may now be served, or be set by a computed one.
    is_foreign, uses = has_foreign_base(head, own), _unresolved_uses(scan, cls, word)
    known = {use for use in uses if _led_to(scan, cls, *use)} if hooks or is_foreign else set()
    is_open = (is_foreign or is_remade(own)) and not (uses and _was_renamed(scan, cls, word))
    for path, node in uses:
        is_known = (path, node) in known
        certainty = "likely" if is_known else resemblance(scan.change, path, node, cls)
        if certainty is None or (is_foreign and was_method and not is_known):
            continue  # The library's own method may have taken over.
        is_ours = is_known or (certainty == "certain" and not is_foreign)
        rule = MISSING_ATTRIBUTE if is_ours else STALE_ATTRIBUTE
        place = read_module(head, path).last_name_start(node)
        found = rule.at(path, *place, f"`{cls.name}` no longer has `{word}`.", word)
        found = replace(found, cause=alteration.cause, question=about_class(head, cls, word))
        if is_ours:
            details = () if is_known or from_fixture(head, path, node.value) else (BY_RESEMBLANCE,)
            found = replace(found, owner=cls.symbol(head), details=details)
            found = found.unproven("likely" if hooks or is_open else "certain")
        yield found


def _unresolved_uses(scan: Scan, cls: Class, word: str) -> list[tuple[str, ast.Attribute]]:
    """The old reads of `.word` that ty cannot resolve; for a common name, nearby ones."""
    head, use, near, uses = scan.head, re.compile(rf"\.{word}\b"), set(scan.paths), []
    on_namesake = re.compile(rf"(?i){'_?'.join(cls.name)}\.{word}\b")
    for path in head.mentioning([word]):
        text = head.text(path)
        if "/migrations/" in f"/{path}" or not use.search(text) or scan.settings.excluded(path):
            continue
        has_fixtures = is_test_code(path) and "fixture" in text
        if not (path in near or has_fixtures or on_namesake.search(text)) and is_in_use(head, word):
            continue
        module = read_module(head, path)
        said = scan.checker.diagnostics(head, [path]) if path in near else []
        seen = {found.end for found in said if found.code in ATTRIBUTE}
        for site in () if expected.is_asked_for(module, word) else module.matching(use):
            match site.node:
                case ast.Attribute(_, name, ast.Load()) as node if name == word:
                    is_meant = expected.is_meant_to_work(module, site, ("AttributeError",))
                    if is_meant and (end := module.end(node)) not in seen:
                        uses += [(path, node)] * scan.is_old(path, end[0])
    scan.checker.show(head, {path for path, _ in uses})
    return [(path, node) for path, node in uses if not scan.definitions(path, node)]


def _led_to(scan: Scan, cls: Class, path: str, node: ast.Attribute) -> bool:
    """Whether ty resolves the use, as the base has it, to the member of this class."""
    change, (line, column) = scan.change, read_module(scan.head, path).last_name_start(node)
    at = change.old_line(path, line) or line, column
    places = scan.checker.definitions(scan.base, change.old_path(path) or path, at)
    olds = lineage(scan.base, named(scan.base, [change.old_path(cls.path) or ""], cls.name))
    return any(p.path == old.path and p.line in extent(old.node) for p in places for old in olds)


def _was_renamed(scan: Scan, cls: Class, word: str) -> bool:
    """Whether the member was a field, such as `size = Column(...)`, and has a successor."""
    from vibebot.scan.index.renames import DiffMap

    old = Symbol(scan.change.old_path(cls.path) or cls.path, f"{cls.name}.{word}")
    node = old.node(scan.base)
    is_declared = isinstance(node, ast.AnnAssign) or type(getattr(node, "value", None)) is ast.Call
    return is_declared and bool(DiffMap(scan.change).successors(old))


STALE_ATTRIBUTE = Rule("stale-attribute", "warning", in_scan=left_behind, repair="none")
