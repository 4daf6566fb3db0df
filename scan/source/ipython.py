"""IPython's additions to Python: magics, shell escapes and builtins.

A magic is masked by a line of Python that carries it in a comment, so that line numbers stay and
the edited code can be unmasked again.
"""

import re
from collections.abc import Iterator

from vibebot.scan.source.text import Source

BUILTINS = r"display|get_ipython|In|Out|_{1,3}|_i{1,3}|_i?\d+|_[iod]h"
# What Databricks, Synapse and their like put into every notebook.
SPARK_BUILTINS = r"spark|sc|sql|sqlContext|table|udf|displayHTML|\w+utils"

_ANY_VALUE = 'eval("")'
_MASKED = re.compile(r"^[ \t]*(.*?)  # IPython:(.*)$", re.MULTILINE)
_CELL_MARK = re.compile(r"(?m)^# ?(%%|In\[[ \d]*\]|<codecell>|COMMAND -----|Databricks notebook)")
_TIMED = re.compile(r"([ \t]*)(%time(?:it)? +(?:-[nrp] ?\d+ +|-[oqct] +)*)(?![- ])(.+)")
_MAGIC = re.compile(
    r"""(?P<indent>[ \t]*)(?:
        (?P<target>[\w.,()\[\]'" ]+=\ *)[%!]
      | [%!?] | [\w.*\[\]]+\?\??[ \t]*$
      | (?:pip|conda|cd|ls|ll|pwd|cat|cp|mv|rm|mkdir|env|run|time|timeit|history|whos?
          |load_ext|autoreload|matplotlib|pylab)(?:[ \t]*$|\ +(?:[\w"'~/$]|\.[./]|\.$|-[\w-]))
    )""",
    re.VERBOSE,
)
_TOKEN = re.compile(
    r"""\#[^\n]*|("{3}|'{3})(?:\\.|.)*?\1|(["'])(?:\\.|[^\n])*?\2|\\\n|[][(){}\n]""", re.DOTALL
)
# These bind names that no Python in the file shows. So may a cell in another language.
_BINDS_UNSEEN = re.compile(
    r"^[ \t]*(%?(run|pylab) +[\w'\".]|%(pylab|load|store|R|sql|aimport)\b|%%capture +\S"
    r"|%%(?!(time|timeit|prun|debug|capture|html|markdown|latex|svg|writefile|js|javascript)\b"
    r"|(bash|sh)[ \t]*$)\w)|^# MAGIC %run",
    re.MULTILINE,
)
UNSEEN_NAMES = 'exec("")  # A magic may have bound any name.\n'


class CellScript(Source):
    """A `.py` file that an editor runs cell by cell in IPython."""

    def __init__(self, data: bytes) -> None:
        super().__init__(data)
        self._file = Source(data)
        self.text = mask(self.text) + f"\n{UNSEEN_NAMES}" * binds_unseen(self.text)

    def encode(self, text: str) -> bytes:
        return self._file.encode(unmask(text.replace(f"\n{UNSEEN_NAMES}", "")))


def has_cells(text: str) -> bool:
    is_likely = any(m in text for m in ("%%", "# In[", "<codecell>", "# COMMAND", "# Databricks"))
    return is_likely and _CELL_MARK.search(text) is not None


def binds_unseen(code: str) -> bool:
    return _BINDS_UNSEEN.search(code) is not None


def mask(code: str) -> str:
    """`!ls` becomes `eval("")  # IPython:!ls`, and `%time f()` becomes `f()  # IPython:%time `."""
    return "".join(_masked_lines(code))


def unmask(code: str) -> str:
    return _MASKED.sub(lambda line: line[2] + line[1] * (not line[1].endswith(_ANY_VALUE)), code)


def _masked_lines(code: str) -> Iterator[str]:
    start = 0
    while start < len(code):
        end = code.find("\n", start)
        line = code[start:end] if end >= 0 else code[start:]
        if timed := _TIMED.match(line):
            rest = code[start + len(line) : _end_of_statement(code, start)]
            yield f"{timed[1]}{timed[3]}  # IPython:{timed[1]}{timed[2]}{rest}"
            start += len(line) + len(rest)
        elif magic := _MAGIC.match(line):
            whole = re.compile(r"(?:.*\\\n)*.*").match(code, start)
            lines = whole[0].split("\n") if whole else [line]
            stand_in = f"{magic['indent']}{magic['target'] or ''}{_ANY_VALUE}"
            yield "\n".join(f"{stand_in}  # IPython:{each}" for each in lines)
            start += len("\n".join(lines))
        else:
            end = _end_of_statement(code, start)
            yield code[start:end]
            start = end


def _end_of_statement(code: str, start: int) -> int:
    """The offset after the statement at `start`. Inside one, `%` and `!` are no magic."""
    depth = 0
    for token in _TOKEN.finditer(code, start):
        depth += (token[0] in "([{") - (token[0] in ")]}")
        if token[0] == "\n" and depth <= 0:
            return token.end()
    return len(code)
