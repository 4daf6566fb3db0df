"""lost-prefix: a string that needs an `f` or an `r` in front, and has none."""

import ast
import re
from collections.abc import Iterator

from vibebot.scan.fixes.fix import Fix
from vibebot.scan.index.nodes import is_binding, last_name
from vibebot.scan.rules.slips.literals import pieces, string_literals
from vibebot.scan.rules.slips.rewrites import Rewrite, Version
from vibebot.scan.rules.slips.slip import Slip, insertion, introduced, slip_rule
from vibebot.scan.source.change import Change

_ESCAPES = str.maketrans(dict(zip("\a\b\f\n\r\t\v", (rf"\{c}" for c in "abfnrtv"), strict=True)))
_SWALLOWED = re.compile(r"[\a\b\f\v]|[\n\r\t](?=[a-z]{2})")
_FIELD = re.compile(r"(?<![{$\\%])\{([^\W\d]\w*)(?:[.\[(][^{}]*)?(?:![rsa])?(?::[^{}\s]*)?\}")
_SHOWS_TEXT = re.compile(r"(\w*_)?(print|echo|log|debug|info|warn(ing)?|error|exception|critical)")


def lost_prefix(change: Change, touched: list[Rewrite]) -> Iterator[Slip]:
    yield from introduced(change, touched, _unfilled_fields)
    for rewrite in touched:
        yield from _swallowed_backslashes(rewrite)


def _swallowed_backslashes(rewrite: Rewrite) -> Iterator[Slip]:
    r"""`"\\right"` became `"\right"`, as happens on the way to a raw string."""
    version = rewrite.new
    for text, node in string_literals(version.steps).items():
        if not (escape := _SWALLOWED.search(text)):
            continue
        old, raw = string_literals(rewrite.old.steps), text.translate(_ESCAPES)
        if raw in old and text not in old and raw not in string_literals(version.steps):
            written = escape[0].translate(_ESCAPES)
            message = f"With no `r` prefix, `{written}` in this string is a control character."
            cause = rewrite.removed(old[raw], "Before the diff, it was a backslash and a letter.")
            starts = [
                p.start() for p in pieces(version, node) if p["text"] == raw and not p["prefix"]
            ]
            fix = insertion(version, "Make the string raw", "r", *starts) if starts else None
            yield Slip(version.path, node, written, message, cause, fix)


def _unfilled_fields(version: Version) -> Iterator[Slip]:
    for text, node in string_literals(version.steps).items():
        names = _FIELD.findall(text)
        if not names or not all(version.visible(name, node) for name in names):
            continue
        outer = version.parent(node)
        whole = outer if isinstance(outer, ast.JoinedStr) else node
        plain = [p for p in pieces(version, whole) if "f" not in p["prefix"].lower()]
        unfilled = [piece for piece in plain if _FIELD.search(piece["text"])]
        if unfilled and _is_shown(version, whole):
            field = next(_FIELD.finditer(text))[0]
            message = f"With no `f` prefix, `{field}` in this string is not filled in."
            yield Slip(
                version.path, whole, names[0], message, fix=_fill(version, unfilled), key=text
            )


def _fill(version: Version, unfilled: list[re.Match[str]]) -> Fix | None:
    if any(p["prefix"] in ("u", "U") or {*"{}"} & {*_FIELD.sub("", p["text"])} for p in unfilled):
        return None
    return insertion(version, "Make the string an f-string", "f", *(p.start() for p in unfilled))


def _is_shown(version: Version, text: ast.AST, *, named: bool = False) -> bool:
    """Whether a text goes to the user as it is, so that nothing can fill it in later."""
    match outer := version.parent(text):
        case ast.BinOp(op=ast.Add()):
            return _is_shown(version, outer, named=named)
        case ast.Assign([ast.Name(name) as target]) if not named:
            home = version.home(name, target)
            reads = [use for use in version.uses(name, home) if not is_binding(use)]
            is_local = home is not version.tree
            return (
                is_local and bool(reads) and all(_is_shown(version, r, named=True) for r in reads)
            )
        case ast.Call(func, _, keywords):
            is_raised = isinstance(version.parent(outer), ast.Raise)
            # Some loggers and exceptions fill their message in from keyword arguments.
            is_plain = not keywords or last_name(func) == "print"
            return is_plain and (is_raised or bool(_SHOWS_TEXT.fullmatch(last_name(func))))
    return isinstance(outer, ast.Assert)


LOST_PREFIX = slip_rule("lost-prefix", lost_prefix, "RUF027")
