"""An answer: lines read from the files, below the model's words once those are checked."""

import ast
import builtins
import keyword
import re
from collections.abc import Iterable, Sequence

from vibebot.assistant.drafting.excerpt import relevant
from vibebot.model.code import code_blocks
from vibebot.scan.index.listings import Listing
from vibebot.scan.source.text import Source

MAX_QUOTED_LINES = 15
_MAX_WIDTH = 200


def quote(path: str, source: Source, lines: Iterable[int]) -> list[str]:
    return [f"{path}:{n}: {source.line(n)[:_MAX_WIDTH]}" for n in lines if source.line(n).strip()]


def answer_text(definitions: Sequence[Listing], question: str, said: str = "") -> str:
    blocks = [f"The model says: {' '.join(said.split())}"] if said else []
    for found in definitions:
        shown = relevant(found.source, _code_lines(found), f"{question} {said}", MAX_QUOTED_LINES)
        blocks.append("\n".join(quote(found.path, found.source, shown)))
    return "\n\n".join(blocks)


def misquote(said: str, definitions: Sequence[Listing], question: str) -> str:
    """The first code in the model's words that is in neither the files nor the question."""
    known = _squeezed(question + "".join(found.path + found.source.text for found in definitions))
    fences = code_blocks(said) if "```" in said else []
    pieces = [line for block in fences for line in block.splitlines() if line.lstrip()[:1] != "#"]
    for piece in (*pieces, *re.findall(r"(?<!`)`([^`\n]+)`", said)):
        bare = piece.strip().removesuffix("()")
        python = (
            hasattr(builtins, bare) or keyword.iskeyword(bare) or not re.search(r"[^\W\d]", bare)
        )
        if not python and _squeezed(bare) not in known:
            return piece.strip()
    return ""


def _code_lines(found: Listing) -> list[int]:
    """The numbers of a definition's lines, without its docstring, comments and blank lines."""
    prose = range(0)
    match getattr(found.node, "body", []):
        case [ast.Expr(ast.Constant(str())) as docstring, *_]:
            prose = range(docstring.lineno, (docstring.end_lineno or 0) + 1)
    rest = range(found.node.lineno + 1, found.lines.stop)
    code = (n for n in rest if n not in prose and found.source.line(n).strip()[:1] not in "#")
    return [found.node.lineno, *code]


def _squeezed(code: str) -> str:
    return "".join(code.replace("'", '"').split())
