"""missing-comma: two items that became one string, or a tuple that is only a string."""

import ast
import re
from collections.abc import Iterator

from vibebot.scan.rules.slips.literals import pieces
from vibebot.scan.rules.slips.rewrites import Rewrite, Version
from vibebot.scan.rules.slips.slip import Slip, insertion, introduced, slip_rule
from vibebot.scan.source.change import Change

# A name or a flag. What is longer, or ends in a separator, may be half of a wrapped string.
_ITEM = re.compile(r"-{0,2}\w(?:[\w.:=+-]{0,40}[\w+])?")
_TITLE = "Add the missing comma"


def missing_comma(change: Change, touched: list[Rewrite]) -> Iterator[Slip]:
    return introduced(change, touched, _slips)


def _slips(version: Version) -> Iterator[Slip]:
    for node in version.step_of:
        if isinstance(node, ast.List | ast.Tuple | ast.Set):
            yield from (slip for item in node.elts if (slip := _joined(version, node.elts, item)))
        elif isinstance(node, ast.Compare) and isinstance(node.ops[0], ast.In | ast.NotIn):
            yield from _no_tuple(version, node.comparators[0])


def _joined(version: Version, items: list[ast.expr], item: ast.expr) -> Slip | None:
    if not _is_item(item) or len(written := pieces(version, item)) != 2:
        return None
    first, second = (piece["text"] for piece in written)
    is_wrapped = item is not items[0] and _is_in_parentheses(version, item)
    if is_wrapped or not _ITEM.fullmatch(first) or not _ITEM.fullmatch(second):
        return None
    message = f"With no comma between them, '{first}' and '{second}' are one item."
    fix = insertion(version, _TITLE, ",", written[0].end())
    return Slip(version.path, item, first, message, fix=fix, key=(first, second))


def _no_tuple(version: Version, node: ast.expr) -> Iterator[Slip]:
    if _is_item(node) and _is_in_parentheses(version, node) and len(pieces(version, node)) == 1:
        text = str(ast.literal_eval(node))
        if len(text) > 2 and _ITEM.fullmatch(text):
            message = f"With no comma, ('{text}') is a string, so `in` accepts any part of it."
            yield Slip(version.path, node, text, message, key=text)


def _is_item(node: ast.expr) -> bool:
    return isinstance(node, ast.Constant) and isinstance(node.value, str) and " " not in node.value


def _is_in_parentheses(version: Version, node: ast.expr) -> bool:
    start = version.span(node)[0]
    return version.text[max(start - 200, 0) : start].rstrip().endswith("(")


MISSING_COMMA = slip_rule("missing-comma", missing_comma, "ISC001", "ISC004")
