import pytest

from tests.repair.rules.shop import BILLING, INIT, ORDERS, TOTAL, orders, runs, shop
from vibebot.errors import CannotRun
from vibebot.repair.rules.rename import rename_symbol
from vibebot.scan.index.module import read_module
from vibebot.scan.index.symbols import Symbol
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
    "cached method": {
        BILLING: "import functools\nclass Cart:\n    @staticmethod\n    @functools.cache\n"
        "    def OLD(): return 3\n",
        **orders("from .billing import Cart", "Cart.OLD()"),
    },
    "decorated method": {
        BILLING: "def logged(f):\n    def wrapper(*a): return f(*a)\n    return wrapper\n"
        "class Cart:\n    @logged\n    def OLD(self): return 3\n",
        **orders("from .billing import Cart", "Cart().OLD()"),
    },
    "where ty is silent": {
        BILLING: CART,
        "shop/extra.py": "import absent, sys\nfrom .billing import Cart\n"
        "class Sub(absent.Base, Cart):\n    def due(self): return self.OLD() + super().OLD()\n"
        "if sys.version_info >= (3, 99):\n    Cart().OLD()\n",
    },
    "callable attribute": {
        BILLING: "class Cart:\n    def __init__(self): self.OLD = Sum()\n"
        "class Sum:\n    def __call__(self): return 3\n",
        **orders("from .billing import Cart", "Cart().OLD()"),
    },
    "quoted in an alias": {
        BILLING: "class OLD: ...\nCarts = list['OLD']\nN = {'calc': 1}['calc']\n",
        **orders("from . import billing\nfrom .billing import OLD\nA = dict['OLD', 'billing.OLD']"),
    },
    "attribute": {
        BILLING: "class Cart:\n    __slots__ = ('OLD',)\n    def __init__(self, calc):\n"
        "        self.OLD = calc\nclass Sub(Cart):\n    def clear(self): self.OLD = 0\n",
        **orders("from .billing import Sub", "getattr(Sub(calc=1), 'OLD') + Sub(2).OLD"),
    },
    "stub of a function": {BILLING: FUNCTION, f"{BILLING}i": "def OLD(prices): ...\n", **USER},
    "stub of a method": {BILLING: CART, f"{BILLING}i": "class Cart:\n    def OLD(self): ...\n"},
    "parameter": {
        BILLING: "class Cart:\n    def due(self, OLD=0):\n        return OLD\n"
        "    def tip(self, calc): return calc\n",
        f"{BILLING}i": "class Cart:\n    def due(self, OLD: int = ...) -> int: ...\n",
        **orders(
            "from .billing import Cart\nclass Sub(Cart):\n    def due(self, OLD=0):\n"
            "        return super().due(OLD=OLD)",
            "Cart().due(OLD=calc) + Sub().due(OLD=1) + Cart().tip(calc=1)",
            "calc = 1",
        ),
    },
    "parameter of a constructor": {
        BILLING: "class Cart:\n    def __init__(self, OLD):\n        self.calc = OLD\n",
        **orders(
            "from .billing import Cart\nclass Sub(Cart):\n    def __init__(self, calc):\n"
            "        super().__init__(OLD=calc)",
            "Cart(OLD=1).calc + Sub(calc=2).calc",
        ),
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
    "taken in a base": (
        {BILLING: "class Base:\n    add = 1\n" + CART.replace("(list)", "(Base)")},
        "add",
        "Base",
    ),
    "taken in a library's base": ({BILLING: CART}, "append", "a base of Cart"),
    "parameter hides a name in use": ({BILLING: "def f(OLD): return sum(OLD)\n"}, "sum", "f in"),
    "encoding": ({BILLING: f"# coding: ascii\n{FUNCTION}"}, "größe", "cannot hold"),
}


def spelt(files, name):
    return {path: data.replace(b"OLD", name.encode()) for path, data in shop(files).items()}


def rename(files, new, checker):
    """The first thing that billing.py defines as OLD, or else the first parameter."""
    module = read_module(Codebase(Overlay(shop(files))), BILLING)
    names = [*module.definitions, *(f"{name}.OLD" for name in module.definitions)]
    name = next(name for name in names if name.endswith("OLD") and module.defined(name))
    codebase = Codebase(Overlay(spelt(files, "calc")))
    return rename_symbol(checker, codebase, Symbol(BILLING, name.replace("OLD", "calc")), new)


@pytest.mark.parametrize("name", RENAMED)
def test_renamed(name, checker):
    patch = rename(RENAMED[name], "multiply", checker)
    after = spelt(RENAMED[name], "calc") | dict(patch.files)
    assert after == spelt(RENAMED[name], "multiply")
    assert runs(after).returncode == 0


@pytest.mark.parametrize("name", REFUSED)
def test_refused(name, checker):
    files, new, message = REFUSED[name]
    with pytest.raises(CannotRun, match=message):
        rename(files, new, checker)


def test_the_mentions_that_remain_are_listed(checker):
    user = "class Tip:\n    def calc(self): ...\nTip().calc()\ndef f(x): x.calc()\n# calc\n"
    user += "class Mixin:\n    def due(self): self.calc()\n"
    files = {BILLING: CART, "a.py": user, "README.md": "# Shop\nCall `calc`, not calculate.\n"}
    note = rename(files, "add", checker).note
    assert note == "calc is still mentioned at a.py:4, a.py:7, README.md:2, a.py:2, a.py:5."


def test_a_parameter_is_looked_for_only_near_its_function(checker):
    files = {BILLING: 'def due(OLD):\n    """Adds calc."""\n', "README.md": "A calc.\n`due(calc)`"}
    note = rename(files, "add", checker).note
    assert note == f"calc is still mentioned at README.md:2, {BILLING}:2."


def test_what_a_library_calls_keeps_its_name(checker):
    text = b"import json\nclass A(json.JSONEncoder):\n    def default(self, o): ...\n"
    text += b"class B(A):\n    def default(self, o): ...\n"
    with pytest.raises(CannotRun, match="a library's"):
        rename_symbol(checker, Codebase(Overlay({"a.py": text})), Symbol("a.py", "B.default"), "c")


def test_a_script_with_no_suffix_follows(repo):
    script = "#!/usr/bin/env python3\nfrom billing import calc\nprint(calc(fee=1))\n"
    repo.write({"billing.py": "def calc(fee): return fee\n", "bin/bill": script})
    (repo.path / "bin/bill").chmod(0o755)
    repo.commit({})
    for task in ("rename the parameter fee of calc to tip", "rename calc to add"):
        assert repo.run("do", "--no-model", task).returncode == 0
        assert repo.run("apply").returncode == 0
    assert repo.read("bin/bill") == script.replace("calc", "add").replace("fee", "tip")
