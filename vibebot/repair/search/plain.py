"""Write an edit as a person would: `x` for `1 * x`, `n` for `(n - 1) + 1`. Or drop it as absurd."""

import ast
import re
from itertools import pairwise

from vibebot.reducer.brackets import with_expression
from vibebot.scan.index.module import Module
from vibebot.scan.index.nodes import Function, last_name
from vibebot.scan.source.syntax import meaning
from vibebot.scan.source.text import Source

_SIGNS = {ast.Add: 1, ast.Sub: -1}
_LOOSER = ast.BoolOp | ast.Compare | ast.IfExp
_BRACKETS = re.compile(r"(?=\(\s*([\w.]+|\(.*?\))\s*\))")


def plainest(old: Source, text: str, line: int) -> str | None:
    """`text` is `old` with an edit on `line`. What the author wrote there stays as it is."""
    written = {ast.dump(site.node) for site in Module(old).on_line(line)}
    while True:
        module = Module(Source.of(text))
        nodes = (site.node for site in module.on_line(line) if isinstance(site.node, ast.expr))
        new = [node for node in nodes if ast.dump(node) not in written]
        if any(_is_absurd(node) or _is_empty_range(module, node) for node in new):
            return None
        simpler = ((node, _simpler(module, node)) for node in new)
        node, code = next((pair for pair in simpler if pair[1]), (None, ""))
        if node is None:
            return _without_spare_brackets(module.source, line, old.line(line))
        text = with_expression(text, *module.span(node), code)


def _is_absurd(node: ast.AST) -> bool:
    """Whether the result is the same whatever the operands are."""
    match node:
        case ast.BinOp(_, ast.Mult() | ast.Pow(), ast.Constant(0)):
            return True
        case ast.BinOp(ast.Constant(0), ast.Mult() | ast.Div() | ast.FloorDiv() | ast.Mod()):
            return True
        case ast.BinOp(ast.Constant(1), ast.Pow()):
            return True
        case ast.BinOp(_, ast.Add() | ast.Mult() | ast.Pow() | ast.LShift()):
            return False
        case ast.Compare(ast.Constant(), _, [ast.Constant()]):
            return True
        case (
            ast.BinOp(a, _, b)
            | ast.Compare(a, _, [b])
            | ast.BoolOp(_, [a, b])
            | ast.IfExp(_, a, b)
            | ast.Call(ast.Name("min" | "max"), [a, b])
        ):
            return ast.dump(a) == ast.dump(b)
    return False


def _is_empty_range(module: Module, node: ast.AST) -> bool:
    """`range(a, a)`, `xs[a:a]`, or a recursive call such as `search(mid, mid)`."""
    ends: list[ast.expr | None] = []
    if isinstance(node, ast.Slice) and node.lower:
        ends = [node.lower, node.upper]
    elif isinstance(node, ast.Call):
        around = (scope.name for scope in module.scopes(node) if isinstance(scope, Function))
        ends = [*node.args] if last_name(node) in ("range", *around) else []
    variables = [ast.dump(end) for end in ends if end and not isinstance(end, ast.Constant)]
    return any(first == second for first, second in pairwise(variables))


def _simpler(module: Module, node: ast.AST) -> str:
    """The same value in less code, or ""."""

    def code(kept: ast.expr) -> str:
        return module.text[slice(*module.span(kept))]

    match node:
        case (
            ast.BinOp(kept, ast.Mult() | ast.Pow(), ast.Constant(1))
            | ast.BinOp(ast.Constant(1), ast.Mult(), kept)
            | ast.BinOp(kept, ast.Add() | ast.Sub(), ast.Constant(0))
            | ast.BinOp(ast.Constant(0), ast.Add(), kept)
            | ast.UnaryOp(ast.USub(), ast.UnaryOp(ast.USub(), kept))
        ) if not any(
            type(getattr(part, "value", 0)) is float for part in ast.iter_child_nodes(node)
        ):
            return code(kept)
        case ast.BinOp(ast.BinOp(kept, inner, ast.Constant(int(a))), outer, ast.Constant(int(b))):
            if {type(inner), type(outer)} <= _SIGNS.keys() and not isinstance(kept, _LOOSER):
                step = _SIGNS[type(inner)] * a + _SIGNS[type(outer)] * b
                return code(kept) + f" {'+-'[step < 0]} {abs(step)}" * bool(step)
    return ""


def _without_spare_brackets(source: Source, line: int, written: str) -> str:
    """Those around one name, or around other brackets, unless the author had them."""
    text, offset = source.text, source.offset(line, 1)
    for match in _BRACKETS.finditer(source.line(line)):
        start, end = offset + match.start(), offset + source.line(line).index(")", match.end(1)) + 1
        if text[start:end] not in written:
            plainer = with_expression(text, start, end, match[1])
            if len(plainer) < len(text) and meaning(plainer) == meaning(text):
                return _without_spare_brackets(Source.of(plainer), line, written)
    return text
