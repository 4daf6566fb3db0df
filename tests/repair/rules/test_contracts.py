"""Awaits, slots, dataclass defaults, moved parameters and repeated imports."""

import pytest

from tests.repair.rules.shop import BILLING, ORDERS, Case, assert_declined, assert_fixed, orders

FROM_BILLING = "from shop.billing import *"
TOTALS = "def totals(prices):\n    return [sum(prices)]\n"
CHARGE = "def charge(prices, fee=5):\n    return sum(prices) + fee\n"
CART = """\
class Cart:
    __slots__ = ("prices",)

    def __init__(self, prices):
        self.prices = prices
"""
LINE = "from dataclasses import dataclass\n@dataclass\nclass Line:\n    price: int\n"
WRAPPED = (
    "def logged(function):\n"
    "    def wrapper(*args, **kwargs):\n"
    "        return function(*args, **kwargs)\n"
    "    return wrapper\n"
    f"@logged\n{CHARGE}"
)


def edit(text, old, new, user, shows=""):
    return Case({BILLING: text, **user}, {BILLING: text.replace(old, new)}, shows)


def calling(body):
    return orders(FROM_BILLING, body)


def in_coroutine(*lines):
    body = "".join(f"    {line}\n" for line in lines)
    head = f"import asyncio\n{FROM_BILLING}\nasync def run(prices):\n{body}"
    return orders(head, "asyncio.run(run(prices))")


DECLINED = {
    "a plain caller cannot await": edit(TOTALS, "def", "async def", calling("totals(prices)[0]")),
    "nor can a generator expression": edit(
        TOTALS, "def", "async def", in_coroutine("return sum(totals([p])[0] for p in prices)")
    ),
    "time.sleep wants more than no await": Case(
        {BILLING: ""}, in_coroutine("import time", "await time.sleep(0)", "return 3")
    ),
    "an argument whose parameter is gone": edit(
        CHARGE.replace("fee=5", "tax=0, fee=0"), "tax=0, ", "", calling("charge(prices, 1)")
    ),
}
FIXED = {
    "await, with brackets where needed": edit(
        TOTALS,
        "def",
        "async def",
        in_coroutine("totals([])", "none = totals([])", "return totals(prices)[0] + none[0]"),
        "await totals([])\n    none = await totals([])\n    return (await totals(prices))[0]",
    ),
    "no await": edit(
        f"async {TOTALS}",
        "async ",
        "",
        in_coroutine("found = await totals(prices)", "return found[0]"),
        "found = totals(prices)",
    ),
    "a parameter in the middle": edit(
        CHARGE, "fee=5", "tax=0, fee=5", calling("charge(prices, 0)"), "charge(prices, fee=0)"
    ),
    "a keyword renamed behind a decorator": edit(
        WRAPPED, "fee", "extra", calling("charge(prices, fee=0)"), "extra=0"
    ),
    "a renamed attribute's slot": edit(
        CART, "self.prices", "self.amounts", calling("sum(Cart(prices).prices)"), '("amounts",)'
    ),
    "a renamed abstract method": edit(
        "import abc\nclass Till(abc.ABC):\n    @abc.abstractmethod\n    def add(self, p): ...\n"
        "    def total(self, prices):\n        return self.add(prices)\n",
        "add",
        "add_up",
        orders(
            f"{FROM_BILLING}\nclass Cash(Till):\n    def add(self, prices): return sum(prices)",
            "Cash().total(prices)",
        ),
        "def add_up(self, prices): return",
    ),
    "a new slot": edit(
        CART,
        "= prices\n",
        "= prices\n        self.paid = False\n",
        calling("sum(Cart(prices).prices)"),
        '("prices", "paid",)',
    ),
    "a default factory": edit(
        LINE,
        "int\n",
        "int\n    tags: list = []\n",
        calling("Line(3).price"),
        "tags: list = field(default_factory=list)",
    ),
    "a repeated import": Case(
        orders("import math", "math.floor(3.5)"),
        {
            ORDERS: orders(
                "import math", "math.floor(3.5)", "if not prices:", "    import math", "    math.e"
            )[ORDERS]
        },
        "if not prices:\n        math.e",
    ),
}


@pytest.mark.parametrize("name", DECLINED)
def test_declined(name, checker):
    assert_declined(DECLINED[name], checker)


@pytest.mark.parametrize("name", FIXED)
def test_fixed(name, checker):
    assert_fixed(FIXED[name], checker)
