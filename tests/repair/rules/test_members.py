"""Methods, fields, enum members and the arguments of calls."""

import pytest

from tests.repair.rules.shop import (
    BILLING,
    Case,
    assert_declined,
    assert_fixed,
    orders,
    propose,
)

CART = """\
class Cart:
    def __init__(self, prices):
        self.prices = prices

    def total(self, fee=0):
        return sum(self.prices) + fee
"""
CHARGE = "def charge(amount, currency='EUR'):\n    return amount if currency else 0\n"
LINE = "import dataclasses\n@dataclasses.dataclass\nclass Line:\n    price: int\n    qty: int = 1\n"
STATUS = "import enum\nclass Status(enum.Enum):\n    OPEN = 1\n    HELD = 3\n"
TOTAL = "Cart(prices).total()"


def case(text, swaps, body, shows="", head=""):
    """`swaps` alternates old and new text for billing.py; with none, the diff writes `body`."""
    user = orders(f"from shop.billing import *\n{head}", body)
    edited = text
    for old, new in zip(swaps[::2], swaps[1::2], strict=True):
        edited = edited.replace(old, new)
    if not swaps:
        return Case({BILLING: text}, user, shows)
    return Case({BILLING: text, **user}, {BILLING: edited}, shows)


DECLINED = {
    "method replaced": case(CART, ["total", "count", "sum(", "len("], TOTAL),
    "method became a property": case(
        CART, ["def total(self, fee=0)", "@property\n    def amount(self)", " + fee", ""], TOTAL
    ),
    "enum member replaced": case(STATUS, ["HELD = 3", "SENT = 4"], "Status.HELD.value"),
    "enum member removed beside a near name": case(
        f"{STATUS}    HOLD = 4\n", ["    HELD = 3\n", ""], "Status.HELD.value"
    ),
    "two near attributes": case(
        f"{CART}    totals = totalz = 0\n", [], "Cart(prices).totalx", "totals or totalz"
    ),
    "parameter removed": case(
        CHARGE, [", currency='EUR'", "", "currency", "1"], "charge(3, currency='USD')"
    ),
    "parameter replaced": case(
        CHARGE,
        ["currency='EUR'", "digits=2", "amount if currency else 0", "round(amount, digits)"],
        "charge(3, currency='USD')",
    ),
    "parameter required": case(CHARGE, ["amount,", "amount, customer,"], "charge(3)"),
    "field replaced": case(LINE, ["qty: int = 1", "note: str = ''"], "Line(3, qty=1).price"),
    "bare field replaced": case(LINE, ["price: int", "label: str"], "Line(price=3).qty"),
    "keyword-only and reordered away": case(
        CHARGE, ["amount, currency='EUR'", "*, currency='EUR'", "amount", "3"], "charge(3, 'USD')"
    ),
}

FIXED = {
    "method": case(CART, ["total", "amount"], TOTAL, ".amount()"),
    "method with an edited body": case(
        CART, ["total", "grand_total", "+ fee", "+ abs(fee)"], TOTAL
    ),
    "method and its class": case(
        CART, ["total", "amount", "Cart", "Basket"], TOTAL, "Basket(prices).amount"
    ),
    "class with a new method": case(
        CART, ["Cart", "Basket", "+ fee\n", "+ fee\n    def clear(self): self.prices = []\n"], TOTAL
    ),
    "keyword-only and renamed": case(
        CHARGE, ["currency", "unit", "amount,", "amount, *,"], "charge(3, 'USD')", "unit='USD'"
    ),
    "inherited method": case(
        CART,
        ["total", "amount"],
        "Order(prices).due()",
        "super().amount()",
        "class Order(Cart):\n    def due(self):\n        return super().total()",
    ),
    "override": case(
        CART,
        ["total", "amount"],
        "Order([]).total() + Cart([]).total()",
        "def amount",
        "class Order(Cart):\n    def total(self, fee=0):\n        return 3",
    ),
    "namesake on another class": case(
        CART,
        ["total", "amount"],
        f"{TOTAL} + of(Tip())",
        "tip.total()",
        "class Tip:\n    def total(self): return 0\ndef of(tip): return tip.total()",
    ),
    "parameter named after the class": case(
        CART.replace("total", "net_total"),
        ["net_total", "amount"],
        "Cart([]).net_total() + of(Cart(prices))",
        "cart.amount()",
        "def of(cart):\n    return cart.net_total()",
    ),
    "two classes, two new names": case(
        CART + CART.replace("Cart", "Tip").replace("sum(", "min("),
        [
            "total(self, fee=0):\n        return sum",
            "amount(self, fee=0):\n        return sum",
            "total",
            "least",
        ],
        f"{TOTAL} + Tip([0]).total()",
    ),
    "factory's result": case(
        f"{CART}def make(prices) -> Cart:\n    return Cart(prices)\n",
        ["total", "amount"],
        "make(prices).total()",
    ),
    "instance attribute": case(CART, ["self.prices", "self.items"], "sum(Cart(prices).prices)"),
    "attribute renamed in __init__ only": case(
        CART, ["self.prices =", "self.items ="], TOTAL, "sum(self.items)"
    ),
    "class constant": case(f"{CART}    LIMIT = 3\n", ["LIMIT", "MOST"], "Cart.LIMIT"),
    "enum member": case(STATUS, ["HELD", "PAUSED"], "Status.HELD.value", "Status.PAUSED"),
    "field": case(LINE, ["qty", "count"], "Line(1, qty=3).qty", "Line(1, count=3).count"),
    "field of a base": case(
        f"{LINE}@dataclasses.dataclass\nclass Gift(Line):\n    note: str = ''\n",
        ["qty", "count"],
        "Gift(3, qty=1).price",
    ),
    "misspelt method": case(CART, [], "Cart(prices).totl()"),
    "misspelt enum member": case(STATUS, [], "Status.HLED.value"),
    "misspelt keyword": case(CHARGE, [], "charge(3, curency='USD')"),
    "misspelt field": case(LINE, [], "Line(prise=3).price"),
    "misspelt keyword of a method": case(CART, [], "Cart(prices).total(feee=0)"),
    "keyword": case(CHARGE, ["currency", "unit"], "charge(3, currency='USD')", "unit='USD'"),
    "keyword for the one missing argument": case(CHARGE, [], "charge(net_amount=3)"),
    "keyword passed to super": case(
        CART,
        ["fee", "extra"],
        "Order(prices).total()",
        "total(extra=0)",
        "class Order(Cart):\n    def total(self):\n        return super().total(fee=0)",
    ),
    "required keyword": case(CHARGE, ["amount", "value"], "charge(amount=3)"),
    "two keywords": case(
        CHARGE, ["amount", "value", "currency", "unit"], "charge(amount=3, currency='USD')"
    ),
    "keyword beside a new one": case(
        CHARGE, ["currency", "unit", "'EUR'", "'EUR', fee=0"], "charge(3, currency='USD')"
    ),
    "keyword of a method": case(CART, ["fee", "extra"], "Cart(prices).total(fee=0)"),
    "keyword of a constructor": case(
        CART,
        ["prices)", "items)", "= prices", "= items", "self.items)", "self.prices)"],
        "Cart(prices=prices).total()",
    ),
    "keyword and function": case(
        CHARGE, ["currency", "unit", "charge", "bill"], "charge(3, currency='USD')"
    ),
    "keyword-only": case(
        CHARGE, ["amount,", "*, amount,"], "charge((3), ('USD'))", "(amount=(3), currency=('USD'))"
    ),
    "keyword-only in a method": case(
        CART, ["self, fee", "self, *, fee"], "Cart(prices).total(0)", "(fee=0)"
    ),
    "keyword-only in a constructor": case(
        CART, ["self, prices", "self, *, prices"], TOTAL, "(prices=prices)"
    ),
    "keyword-only fields": case(
        LINE, ["dataclass\n", "dataclass(kw_only=True)\n"], "Line(3).price"
    ),
    "positional-only": case(CHARGE, ["amount,", "amount, /,"], "charge(amount=3)", "charge(3)"),
}


@pytest.mark.parametrize("name", DECLINED)
def test_declined(name, checker):
    assert_declined(DECLINED[name], checker)


@pytest.mark.parametrize("name", FIXED)
def test_fixed(name, checker):
    assert_fixed(FIXED[name], checker)


def test_a_use_that_may_be_another_class_is_pointed_out(checker):
    [patch], _ = propose(FIXED["namesake on another class"], checker)
    assert "Check .total at shop/orders.py:4" in patch.note


@pytest.mark.parametrize("receiver", ["response", "cart"])
def test_what_a_library_may_have_returned_keeps_its_attribute(receiver, checker):
    client = f"def is_up(session):\n    {receiver} = session.get()\n    return {receiver}.net_total"
    renamed = case(
        CART.replace("total", "net_total"),
        ["net_total", "amount"],
        "Cart([]).net_total()",
        "",
        client,
    )
    [patch], _ = propose(renamed, checker)
    assert f"return {receiver}.net_total" in patch.files["shop/orders.py"].decode()
    assert "Check .net_total at shop/orders.py:4" in patch.note
