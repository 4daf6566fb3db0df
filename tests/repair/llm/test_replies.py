"""From a reply to the text of the file, with no gate."""

import ast
from textwrap import dedent

import pytest

from tests.helpers import change
from vibebot.repair.defect import Defect
from vibebot.repair.llm.find_replace import with_edits
from vibebot.repair.llm.function import with_function
from vibebot.repair.llm.region import Region, Unusable, suspect_regions
from vibebot.scan.finding import Finding
from vibebot.scan.source.text import Source

CART = '''\
"""Carts."""

import os


class Cart:
    @staticmethod
    def total(prices: list[int], fee: int = 0) -> int:
        """The sum of the prices.

        With the fee.
        """
        label = "total"  # for the log
        # Prices are in cents.
        amount = max(prices)

        return amount + fee
'''
FIXED = CART.replace("max(", "sum(")
BARE = """\
def total(prices, fee=0):
    label = 'total'
    amount = sum(prices)
    return amount + fee
"""


def drafted(text, line, reply, rule="test-failure"):
    diff = change({}, {"cart.py": text.encode()})
    finding = Finding(rule, "error", "cart.py", line, 1, "")
    region = next(suspect_regions(Defect(finding, (), (("cart.py", line),), diff)))
    return with_function(diff.head, region, reply) if region.name else with_edits(region, reply)


def fence(code):
    return f"```python\n{code}```\n"


SAME_FIX = {
    "without docstring, comments or annotations": fence(BARE),
    "the whole file": fence(FIXED),
    "indented as in the class": fence(FIXED.partition("class Cart:\n")[2]),
    "no fence, in prose": f"Sure, it's this:\n{BARE}That's all.",
    "two spaces": fence(BARE.replace("    ", "  ")),
    "tabs": fence(BARE.replace("    ", "\t")),
    "after the old version": fence(BARE.replace("sum", "max")) + "Now:\n" + fence(BARE),
    "before an example": fence(BARE + "\nprint(total([1]))\n") + fence("total([2])\n"),
    "with its own comments": fence(BARE.replace("    amount =", "    # Fixed!\n    amount =")),
    "with a comment on the fix": fence(BARE.replace("sum(prices)", "sum(prices)  # not max")),
    "with other names": fence(BARE.replace("prices", "items").replace("amount", "net")),
    "with its own docstring": fence(BARE.replace(":\n", ':\n    """Fixed."""\n')),
    "docstring out of line": fence(BARE.replace(":\n", ':\n     """Fixed."""\n')),
    "with an unused import": fence(f"import math\n\n{BARE}"),
}


@pytest.mark.parametrize("reply", SAME_FIX.values(), ids=SAME_FIX)
def test_only_the_fix_is_taken(reply):
    assert drafted(CART, 15, reply) == FIXED


@pytest.mark.parametrize("text", [CART, "def f(\n    x,\n) -> int: return x  # as is\n"])
def test_function_that_is_only_restyled_is_unchanged(text):
    assert drafted(text, text.count("\n"), fence(ast.unparse(ast.parse(text)) + "\n")) == text


def test_file_with_tabs_keeps_them():
    tabbed = CART.replace("    ", "\t")
    assert drafted(tabbed, 15, fence(BARE)) == tabbed.replace("max(", "sum(")


def test_text_in_a_long_string_is_not_indented():
    text = 'class A:\n    def f(self):\n        return """a\n b""" * 1\n'
    reply = fence('def f(self):\n    return """a\n b""" * 2\n')
    assert drafted(text, 3, reply) == text.replace("* 1", "* 2")


def test_changed_default_is_taken_and_the_docstring_kept():
    got = drafted(CART, 15, fence(BARE.replace("fee=0", "fee=1")))
    assert got == FIXED.replace("prices: list[int], fee: int = 0) -> int", "prices, fee=1)")


@pytest.mark.parametrize(
    ("offered", "call", "imports"),
    [
        ("", "math.fsum", "import math\nimport os\n"),
        ("", "fsum", "import os\nfrom math import fsum\n"),
        (
            "from statistics import fmean as f\n",
            "f",
            "import os\nfrom statistics import fmean as f\n",
        ),
        ("import os\n", "os.fspath", "import os\n"),
    ],
)
def test_missing_import_is_added(offered, call, imports):
    got = drafted(CART, 15, fence(offered + BARE.replace("sum", call)))
    assert got == CART.replace("max", call).replace("import os\n", imports)


def test_function_in_a_file_that_does_not_parse():
    broken = CART.replace("max(prices)", "sum(prices") + "\n\nLIMIT = 1\n"
    reply = fence(dedent(FIXED.partition("@staticmethod\n")[2]))
    assert drafted(broken, 15, reply, "syntax-error") == FIXED + "\n\nLIMIT = 1\n"


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        ("Fixed. All tests pass.", "no function named total"),
        (fence("def totals():\n    pass\n"), "no function named total"),
        (fence("def total(:\n    pass\n"), "not valid Python"),
        (fence("def total():\n    return '\0'\n"), "not valid Python"),
    ],
)
def test_unusable_function(reply, reason):
    with pytest.raises(Unusable, match=reason):
        drafted(CART, 15, reply)


LONG = "def run(n):\n" + "    n += 1\n" * 70 + "    if n > 5:\n        n = limit(n)\n    return n\n"


def edit(find, replace):
    return f"Find:\n{fence(find)}Replace:\n{fence(replace)}"


EDITS = {
    "exact": edit("    if n > 5:\n        n = limit(n)\n", "    if n > 5:\n        n = cap(n)\n"),
    "dedented": edit("if n > 5:\n    n = limit(n)\n", "if n > 5:\n    n = cap(n)\n"),
    "part of a line": edit("limit(\n", "cap(\n"),
    "no fences": "Find: n = limit(n)\nReplace: n = cap(n)",
    "bold, with a comment after": edit("n = limit(n)\n", "n = cap(n)\n").replace(
        "Find:", "**Find:**"
    )
    + "Done.",
    "two edits": edit("limit\n", "bound\n") + edit("bound\n", "cap\n"),
}


@pytest.mark.parametrize("reply", EDITS.values(), ids=EDITS)
def test_long_function_is_edited(reply):
    assert drafted(LONG, 73, reply) == LONG.replace("limit", "cap")


def test_code_outside_a_function_is_edited():
    assert drafted("A = 1\nB = 2\n", 2, edit("B = 2\n", "")) == "A = 1\n"


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        (edit("n = limits(n)\n", "x\n"), r"closest line is `n = limit\(n\)`"),
        (edit("n += 1\n", "x\n"), r"matches \d+ places"),
        (edit("", "x\n"), "is empty"),
        (fence(LONG), "has no Find:"),
    ],
)
def test_unusable_edit(reply, reason):
    with pytest.raises(Unusable, match=reason):
        drafted(LONG, 73, reply)


def test_a_draft_that_the_files_encoding_cannot_hold_is_unusable():
    region = Region("a.py", Source(b"# coding: latin-1\nA = '\xe9'\n"), range(2, 3))
    assert region.saved(region.replaced(["A = 'è'"]))["a.py"].endswith(b"'\xe8'\n")
    with pytest.raises(Unusable, match="cannot hold"):
        region.saved(region.replaced(["A = '€'"]))
