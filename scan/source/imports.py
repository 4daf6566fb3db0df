"""Read a file's import statements without parsing it: fast, and safe on any syntax version."""

import re
from collections.abc import Iterator
from typing import NamedTuple

# Groups are atomic and not possessive, which Python before 3.11.5 (Debian 12's too) gets wrong.
_TOKEN = re.compile(
    r'''
      \#[^\n]*
    | """[^"\\]*+(?>(?:(?:\\.|"(?!""))[^"\\]*+)*)"""
    | \'\'\'[^'\\]*+(?>(?:(?:\\.|'(?!\'\'))[^'\\]*+)*)\'\'\'
    | "[^"\\\n]*+(?>(?:\\.[^"\\\n]*+)*)"
    | '[^'\\\n]*+(?>(?:\\.[^'\\\n]*+)*)'
    | [\n;:][ \t]*+(?:lazy[ \t]+)?
      (?P<statement>(?:from\b(?P<origin>(?>(?:(?!import\b)\w++|[. \t]|\\\n)+)))?import\b
        (?P<names>[ \t]*+\((?>(?:[^)\#]++|\#[^\n]*+)*)\)|(?>(?:[^\n;\#\\]++|\\\n)+)))
    ''',
    re.VERBOSE | re.DOTALL,
)
_DEFINITION = re.compile(r"\n(?:def|class|async) .*+(?>(?:\n(?:[ \t)#].*+)?(?=\n|$))*)")
_NOISE = re.compile(r"#[^\n]*|[()\\]")


class Import(NamedTuple):
    """`import module`, or `from module import name`. A relative `module` starts with dots."""

    module: str
    name: str | None
    line: int


def without_definitions(text: str) -> str:
    """The text without its functions and classes, going by indentation alone."""
    return _DEFINITION.sub("", "\n" + text)


def read_imports(text: str) -> Iterator[Import]:
    """Every import in `text`, those inside functions and conditions too."""
    text = "\n" + text
    line = position = 0
    last = text.rfind("import")  # Most files have nothing to find below their first lines.
    for match in _TOKEN.finditer(text):
        if match.start() > last:
            return
        if not match["statement"]:
            continue
        line += text.count("\n", position, match.start("statement"))
        position = match.start("statement")
        for clause in _NOISE.sub(" ", match["names"]).split(","):
            for name in clause.split()[:1]:
                origin = "".join(_NOISE.sub(" ", match["origin"] or "").split())
                yield Import(origin, name, line) if origin else Import(name, None, line)
