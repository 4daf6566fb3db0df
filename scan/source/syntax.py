"""A syntax tree with true positions, even for syntax newer than the running Python."""

import ast
import re
import warnings
from itertools import accumulate
from typing import Any

# libcst's parser overflows its stack, and so ends the process, on what is far past these.
_MAX_BRACKETS = 200
_MAX_LINE = 5000
# `[*row for row in rows]`, which libcst does not know, reads as `[+row for row in rows]`.
_UNPACKING = r"[\[({]\s*\*\*?(?=(?:[^][(){},]|\([^()]*\)|\[[^][]*\])+?\sfor\s)"
_ALIAS = r"type[ \t]+\w+[ \t]*[=\[]"


def parse(text: str) -> ast.Module | None:
    """The text's tree, or None if no version of Python would read it."""
    return parse_natively(text) or parse_as_newer(text)


def parse_as_newer(text: str) -> ast.Module | None:
    """The tree of older syntax that is written over the text, which loses some of its meaning."""
    if _is_too_deep(text):
        return None
    if re.search(_UNPACKING, text):
        text = re.sub(_UNPACKING, lambda stars: stars[0].replace("*", "+"), text)
        if tree := parse_natively(text):
            return tree
    from vibebot.scan.source.newer_syntax import parse_newer  # libcst is slow to import

    return parse_newer(text)


def parse_natively(text: str) -> ast.Module | None:
    """The text's tree, or None if the running Python cannot read it."""
    with warnings.catch_warnings(action="ignore"):
        try:
            tree = ast.parse(text)
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            return None
    if hasattr(ast, "TypeAlias") and re.search(_ALIAS, text):
        for node in ast.walk(tree):
            for _, body in ast.iter_fields(node):
                if isinstance(body, list):
                    body[:] = map(_as_assignment, body)
    return tree


def _as_assignment(node: Any) -> Any:
    """`type X = int` as `X = int`, as it reads on Python 3.11, so that rules meet one form."""
    if type(node).__name__ != "TypeAlias":
        return node
    plain = ast.copy_location(ast.Assign([node.name], node.value), node)
    vars(plain).update(type_params=node.type_params, _fields=(*plain._fields, "type_params"))
    return plain


def meaning(text: str) -> str:
    """A key that is equal for two texts that differ only in comments and layout."""
    if (tree := parse(text)) is None:
        return text
    # A string in newer syntax reads as a list of its expressions, so its text is added.
    lists = (node for node in ast.walk(tree) if isinstance(node, ast.List))
    written = () if parse_natively(text) else (ast.get_source_segment(text, n) or "" for n in lists)
    return ast.dump(tree) + "".join(each for each in written if not each.startswith("["))


def _is_too_deep(text: str) -> bool:
    depths = accumulate(1 if sign in "([{" else -1 for sign in re.findall(r"[][(){}]", text))
    longest = max(map(len, text.split("\n")))
    return max(depths, default=0) > _MAX_BRACKETS or longest > _MAX_LINE
