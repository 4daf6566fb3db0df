"""regex-groups: a pattern's groups changed, and old code still takes out the former ones."""

import ast
import re
import warnings
from collections.abc import Iterator

from vibebot.scan.index.module import Module, read_module
from vibebot.scan.index.nodes import last_name
from vibebot.scan.index.variables import assigned
from vibebot.scan.rules.slips.conditions import variable
from vibebot.scan.rules.slips.rewrites import Rewrite, line_of
from vibebot.scan.rules.slips.slip import Slip, slip_rule
from vibebot.scan.rules.slips.steps import Step
from vibebot.scan.source.change import Change

_MATCHING = ("match", "fullmatch", "search", "finditer")
_PATTERN_NAME = re.compile(r"(?i)(^|_)(re|rx|regexp?|pattern)($|_)")


def regex_groups(change: Change, touched: list[Rewrite]) -> Iterator[Slip]:
    for rewrite in touched:
        for was, now in rewrite.edited:
            before, after = _pattern_in(was), _pattern_in(now)
            if not before or not after:
                continue
            base = read_module(change.base, change.old_path(rewrite.file.path) or "")
            head = read_module(change.head, rewrite.file.path)
            old, new = _compiled(base, before), _compiled(head, after)
            if old and new and (old.groups, old.groupindex) != (new.groups, new.groupindex):
                yield from _misfits(rewrite, head, after, old, new)


def _misfits(
    rewrite: Rewrite, module: Module, pattern: ast.expr, old: re.Pattern[str], new: re.Pattern[str]
) -> Iterator[Slip]:
    for use in _results(module, pattern):
        wanted = _wanted(module, use)
        if line_of(use) in rewrite.file.lines.added or not _fits(wanted, old) or _fits(wanted, new):
            continue
        message = (
            f"This unpacks {len(wanted)} groups, but the pattern now has {new.groups}."
            if isinstance(wanted, list)
            else f"The pattern no longer has a group {wanted!r}."
        )
        cause = rewrite.added(pattern, "The diff changed the groups of this pattern.")
        yield Slip(rewrite.file.path, use, "", message, cause)


def _pattern_in(step: Step) -> ast.expr | None:
    for part in step.parts:
        match part:
            case ast.Call(func, [first, *_]) if variable(func).startswith("re."):
                return first
    match step.node:
        case ast.Assign([ast.Name(name)], value) if _PATTERN_NAME.search(name):
            return value
    return None


def _compiled(module: Module, node: ast.expr) -> re.Pattern[str] | None:
    text = _text(module, node, depth=5)
    is_verbose = re.search(r"\bre\.(X|VERBOSE)\b", ast.unparse(module.parent(node)))
    with warnings.catch_warnings(action="ignore"):
        try:
            return None if text is None else re.compile(text, re.VERBOSE if is_verbose else 0)
        except (re.error, OverflowError):
            return None


def _text(module: Module, node: ast.AST, depth: int) -> str | None:
    """The value of literals and of the file's constants, added together."""
    match node:
        case ast.Constant(str(text)):
            return text
        case ast.FormattedValue(value):
            return _text(module, value, depth)
        case ast.Name() if depth:
            return _text(module, assigned(module, node), depth - 1)
        case ast.BinOp(op=ast.Add()) | ast.JoinedStr():
            children = (n for n in ast.iter_child_nodes(node) if isinstance(n, ast.expr))
            pieces = [_text(module, child, depth) for child in children]
            return None if None in pieces else "".join(filter(None, pieces))
    return None


def _results(module: Module, pattern: ast.expr) -> Iterator[ast.AST]:
    """The expressions that hold a match of the pattern."""
    outer = module.parent(pattern)
    if last_name(outer) in _MATCHING:
        yield from _holders(module, outer)
        return
    statement = module.statement(pattern)
    name = last_name(statement.targets[0]) if isinstance(statement, ast.Assign) else ""
    scope = module.site(statement).scope
    # A name that the file assigns only once means this pattern everywhere.
    is_unique = len(re.findall(rf"\b{name} *=", module.text)) == 1
    nodes = list(ast.walk(module.tree if is_unique else scope)) if name else []
    calls = (n for n in nodes if isinstance(n, ast.Call) and last_name(n) in _MATCHING)
    own = [c for c in calls if name in map(last_name, [getattr(c.func, "value", c), *c.args[:1]])]
    for call in own:
        yield from _holders(module, call)
    if isinstance(scope, ast.ClassDef) and name and not own:
        yield from _handed_over(scope)


def _handed_over(cls: ast.ClassDef) -> list[ast.expr]:
    """A class with a pattern that matches nothing itself gets the match from its framework."""
    parts = [node for node in ast.walk(cls) if isinstance(node, ast.Attribute)]
    for part in parts:
        if variable(part.value) == "re" and part.attr != "compile":
            return []
        if part.attr in _MATCHING and _PATTERN_NAME.search(last_name(part.value)):
            return []
    return [part.value for part in parts if part.attr in ("group", "groups")]


def _holders(module: Module, call: ast.AST) -> Iterator[ast.AST]:
    """A call that matches, and the reads of the variable it goes to, up to its next assignment."""
    yield call
    match module.parent(call):
        case (
            ast.Assign([ast.Name() as target])
            | ast.NamedExpr(target)
            | ast.For(ast.Name() as target)
        ):
            uses = module.uses(target.id, module.home(target.id, target))
            for use in uses[uses.index(target) + 1 :]:
                if not isinstance(getattr(use, "ctx", None), ast.Load):
                    break
                yield use


def _wanted(module: Module, result: ast.AST) -> list[ast.expr] | int | str | None:
    """The group that is taken from a match, or the targets that all its groups are unpacked to."""
    match module.ancestors(result):
        case ast.Subscript(_, ast.Constant(int(group) | str(group))), *_:
            return group
        case ast.Attribute(_, "group"), ast.Call(_, [ast.Constant(int(group) | str(group))]), *_:
            return group
        case (ast.Attribute(_, "groups"), ast.Call(), ast.Assign([ast.Tuple(targets)]), *_) | (
            ast.Attribute(_, "groups"),
            ast.Assign([ast.Tuple(targets)]),
            *_,
        ):
            return None if any(isinstance(t, ast.Starred) for t in targets) else targets
    return None


def _fits(wanted: list[ast.expr] | int | str | None, pattern: re.Pattern[str]) -> bool:
    if isinstance(wanted, list):
        return len(wanted) == pattern.groups
    return wanted <= pattern.groups if isinstance(wanted, int) else wanted in pattern.groupindex


REGEX_GROUPS = slip_rule("regex-groups", regex_groups)
