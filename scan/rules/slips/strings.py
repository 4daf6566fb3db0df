"""lost-prefix and missing-comma: strings that lack an `f`, an `r`, or a comma between them."""

import ast
import re
from collections.abc import Iterable, Iterator
from typing import get_args

from vibebot.scan.finding import Cause, Finding
from vibebot.scan.index.module import Module
from vibebot.scan.index.nodes import is_binding, last_name
from vibebot.scan.rules.slips import LOST_PREFIX, MISSING_COMMA
from vibebot.scan.rules.slips.code import Code, Revision, with_insertion

_PIECE = r"""(?s)\#[^\n]*|(?P<prefix>[A-Za-z]{0,2})("{3}|'{3}|"|')(?P<text>(?:\\.|[^\\])*?)\2"""
_ESCAPES = str.maketrans(dict(zip("\a\b\f\n\r\t\v", (rf"\{c}" for c in "abfnrtv"), strict=True)))
_SWALLOWED = r"[\a\b\f\v]|[\n\r\t](?=[a-z]{2})"
_FIELD = r"(?<![{$\\%])\{([^\W\d]\w*)(?:[.\[(][^{}]*)?(?:![rsa])?(?::[^{}\s]*)?\}"
_SHOWS_TEXT = r"(\w*_)?(print|echo|log|debug|info|warn(ing)?|error|exception|critical)"
# A name or a flag. What is longer, or ends in a separator, may be half of a wrapped string.
_ITEM = r"-{0,2}\w(?:[\w.:=+-]{0,40}[\w+])?"


def swallowed_backslashes(file: Revision) -> Iterator[Finding]:
    r"""`"\\right"` became `"\right"`, as happens on the way to a raw string."""
    old, code, lines = file
    if not any("\\" in old.source.line(line) for line in lines.removed):
        return
    before = dict(_strings(site.node for site in old.on_lines(lines.removed)))
    now = dict(_strings(code.nodes(ast.Constant)))
    for text, node in now.items():
        escape, raw = re.search(_SWALLOWED, text), text.translate(_ESCAPES)
        if escape and raw in before and text not in before and raw not in now:
            written = escape[0].translate(_ESCAPES)
            message = f"With no `r` prefix, `{written}` in this string is a control character."
            was = "Before the diff, it was a backslash and a letter."
            cause = Cause(code.path, before[raw].lineno, was, removed=True)
            found = code.at(LOST_PREFIX, node, message, written, cause)
            plain = (p for p in _pieces(code.module, node) if p["text"] == raw and not p["prefix"])
            yield with_insertion(found, "Make the string raw", "r", *(p.start() for p in plain))


def unfilled_fields(code: Code) -> Iterator[Finding]:
    module = code.module
    for text, node in _strings(code.nodes(ast.Constant)):
        fields = list(re.finditer(_FIELD, text)) if "{" in text else []
        if not fields:
            continue
        site = module.site(node)
        whole = site.parents[0] if isinstance(site.parents[0], ast.JoinedStr) else node
        if not all(site.is_local(field[1]) for field in fields):
            continue
        plain = (p for p in _pieces(module, whole) if "f" not in p["prefix"].lower())
        unfilled = [piece for piece in plain if re.search(_FIELD, piece["text"])]
        if unfilled and _is_shown(module, whole):
            message = f"With no `f` prefix, `{fields[0][0]}` in this string is not filled in."
            found = code.at(LOST_PREFIX, whole, message, fields[0][1])
            starts = [piece.start() for piece in unfilled] * all(map(_takes_f, unfilled))
            yield with_insertion(found, "Make the string an f-string", "f", *starts)


def missing_commas(code: Code) -> Iterator[Finding]:
    module = code.module
    for items in (n.elts for n in code.nodes(*get_args(ast.List | ast.Tuple | ast.Set))):
        for item in items:
            words = _words(module, item)
            if len(words) == 2 and (item is items[0] or not _wrapped(module, item)):
                first, second = (word["text"] for word in words)
                message = f"With no comma between them, '{first}' and '{second}' are one item."
                found = code.at(MISSING_COMMA, item, message, first)
                yield with_insertion(found, "Add the missing comma", ",", words[0].end())
    for test in code.nodes(ast.Compare):
        item = test.comparators[0]
        words = _words(module, item) if isinstance(test.ops[0], ast.In | ast.NotIn) else []
        if len(words) == 1 and len(text := words[0]["text"]) > 2 and _wrapped(module, item):
            message = f"With no comma, ('{text}') is a string, so `in` accepts any part of it."
            yield code.at(MISSING_COMMA, item, message, text)


def _strings(nodes: Iterable[ast.AST]) -> Iterator[tuple[str, ast.Constant]]:
    return ((n.value, n) for n in nodes if type(n) is ast.Constant and type(n.value) is str)


def _pieces(module: Module, string: ast.AST) -> list[re.Match[str]]:
    """The literals that a string is joined from, each with the groups `prefix` and `text`."""
    return [p for p in re.compile(_PIECE).finditer(module.text, *module.span(string)) if p[2]]


def _takes_f(piece: re.Match[str]) -> bool:
    return piece["prefix"].lower() != "u" and not {*"{}"} & {*re.sub(_FIELD, "", piece["text"])}


def _is_shown(module: Module, text: ast.AST, *, named: bool = False) -> bool:
    """Whether a text goes to the user as it is, so that nothing can fill it in later."""
    match outer := module.parent(text):
        case ast.BinOp(op=ast.Add()):
            return _is_shown(module, outer, named=named)
        case ast.Assign([ast.Name(name) as target]) if not named:
            mentions = (n for n in ast.walk(module.home(name, target)) if type(n) is ast.Name)
            reads = [use for use in mentions if use.id == name and not is_binding(use)]
            return bool(reads) and all(_is_shown(module, use, named=True) for use in reads)
        case ast.Call(func, _, keywords):
            is_raised = isinstance(module.parent(outer), ast.Raise)
            # Some loggers and exceptions fill their message in from keyword arguments.
            is_plain = not keywords or last_name(func) == "print"
            return is_plain and (is_raised or bool(re.fullmatch(_SHOWS_TEXT, last_name(func))))
    return isinstance(outer, ast.Assert)


def _words(module: Module, node: ast.expr) -> list[re.Match[str]]:
    """The pieces of a string, if each is a short name or flag."""
    is_word = type(node) is ast.Constant and type(node.value) is str and " " not in node.value
    pieces = _pieces(module, node) if is_word else []
    return pieces if all(re.fullmatch(_ITEM, piece["text"]) for piece in pieces) else []


def _wrapped(module: Module, node: ast.expr) -> bool:
    """Whether an expression stands in parentheses."""
    start = module.span(node)[0]
    return module.text[max(start - 200, 0) : start].rstrip().endswith("(")
