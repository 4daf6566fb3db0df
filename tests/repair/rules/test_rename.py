import pytest

from tests.repair.rules.shop import BILLING, INIT, ORDERS, TOTAL, orders, runs, shop
from vibebot.errors import CannotRun
from vibebot.repair.rules.rename import rename_symbol
from vibebot.scan.source.codebase import Codebase
from vibebot.scan.source.snapshot import Overlay

USER = orders("from shop.billing import OLD", "OLD(prices)")
FUNCTION = TOTAL.replace("calc_total", "OLD")
CART = "class Cart(list):\n    def OLD(self):\n        return sum(self)\n"
MOCKS = "from unittest import mock\nfrom shop import billing\n"

# OLD marks what must be renamed; `calc` is the same word where it must stay.
RENAMED = {
    "function": {
        BILLING: f"__all__ = ['OLD']\n{FUNCTION}ALIAS = OLD  # calc\n",
        INIT: "from .billing import OLD as OLD\n",
        **orders("from shop import OLD\ndef f(calc): return calc, 'calc'", "OLD(prices)"),
        "shop/other.py": "def calc(): ...\ncalc()\n",
        "checks/a.py": f"{MOCKS}mock.patch('shop.orders.OLD').start()\n"
        "mock.patch.object(billing, 'OLD').start()\n",
        "pyproject.toml": '[project.scripts]\ncalc = "shop.billing:OLD"\n',
    },
    "scopes": {
        BILLING: FUNCTION + "class A:\n    calc = OLD\n    b = calc\n    def f(self, calc=calc):\n"
        "        return lambda: calc\n    def g(self):\n        return [OLD for _ in OLD([])]\n"
        "c = [calc for calc in [OLD]]\n",
        **USER,
    },
    "constant": {
        BILLING: "OLD = 1\ndef bump():\n    global OLD\n    OLD += 2\n",
        **orders("import shop.billing as b", "int(f'{b.OLD}')", "b.bump()"),
    },
    "class": {
        BILLING: "class OLD(list):\n    def copy(self) -> 'OLD':\n        return OLD(self)\n",
        **orders("from .billing import *\nclass Sub(OLD): ...", "sum(Sub(prices))"),
    },
    "guarded import": {
        BILLING: FUNCTION,
        **orders(
            "try:\n    from .billing import OLD\nexcept ImportError:\n    raise", "OLD(prices)"
        ),
    },
    "method": {
        BILLING: f"{CART}def make(prices) -> Cart:\n    return Cart(prices)\n",
        **orders(
            "from .billing import Cart, make\nclass Sub(Cart):\n    def OLD(self):\n"
            "        return super().OLD()\nclass Tip:\n    def calc(self): return 0",
            "make(prices).OLD() + Sub().OLD() + Tip().calc()",
        ),
        "checks/a.py": f"{MOCKS}mock.patch('shop.billing.Cart.OLD').start()\n"
        "mock.patch.object(billing.Cart, 'OLD').start()\n",
    },
    "overrides inside a function": {
        BILLING: f"{CART}    def due(self):\n        return self.OLD()\n",
        **orders(
            "from .billing import Cart",
            "B().due()",
            "class A(Cart[int]): ...",
            "class B(A):",
            "    def OLD(self): return 3",
        ),
    },
    "property": {
        BILLING: "class Cart:\n    @property\n    def OLD(self): return self.n\n"
        "    @OLD.setter\n    def OLD(self, n): self.n = n\n",
        **orders("from .billing import Cart", "c.n", "c = Cart()", "c.OLD = 3"),
    },
    "field": {
        BILLING: "from typing import NamedTuple\nclass Line(NamedTuple):\n    OLD: int\n",
        **orders("from .billing import Line", "Line(OLD=3).OLD"),
    },
}

REFUSED = {
    "taken in the module": ({BILLING: f"{FUNCTION}add = 1\n"}, "add", "already used"),
    "taken by an importer": (
        {BILLING: FUNCTION, ORDERS: f"{USER[ORDERS]}def add(): ...\n"},
        "add",
        ORDERS,
    ),
    "captured by a local": ({BILLING: f"{FUNCTION}def f(add): OLD(add)\n"}, "add", "already used"),
    "hides a builtin in use": ({BILLING: FUNCTION}, "sum", "already used"),
    "taken in a subclass": ({BILLING: f"{CART}class Sub(Cart):\n    add = 1\n"}, "add", "Sub"),
    "the same name": ({BILLING: FUNCTION}, "calc", "already used"),
    "keyword": ({BILLING: FUNCTION}, "class", "not a valid"),
    "not a name": ({BILLING: FUNCTION}, "a-b", "not a valid"),
    "not defined there": ({BILLING: "def f(calc): ...\n"}, "add", "defines no"),
    "two classes": ({BILLING: CART + CART.replace("Cart", "Tip")}, "add", "Cart.calc and Tip.calc"),
    "encoding": ({BILLING: f"# coding: ascii\n{FUNCTION}"}, "größe", "cannot hold"),
}


def spelt(files, name):
    return {path: data.replace(b"OLD", name.encode()) for path, data in shop(files).items()}


@pytest.mark.parametrize("name", RENAMED)
def test_renamed(name, tmp_path):
    before = spelt(RENAMED[name], "calc")
    patch = rename_symbol(Codebase(Overlay(before)), BILLING, "calc", "multiply", tmp_path)
    after = before | dict(patch.files)
    assert after == spelt(RENAMED[name], "multiply")
    assert runs(after, tmp_path / "after").returncode == 0


@pytest.mark.parametrize("name", REFUSED)
def test_refused(name, tmp_path):
    files, new, message = REFUSED[name]
    with pytest.raises(CannotRun, match=message):
        rename_symbol(Codebase(Overlay(spelt(files, "calc"))), BILLING, "calc", new, tmp_path)
