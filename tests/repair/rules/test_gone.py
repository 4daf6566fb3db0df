"""Definitions and modules that were renamed, moved or dropped, and their users left behind."""

import pytest

from tests.repair.rules.shop import (
    BILLING,
    INIT,
    RENAMED,
    TOTAL,
    Case,
    assert_declined,
    assert_fixed,
    orders,
    propose,
)

TOTALS, INVOICING, CHECK = "shop/totals.py", "shop/invoicing.py", "checks/check.py"
IMPORT = "from shop.billing import calc_total"
CALL = "calc_total(prices)"
USER = {BILLING: TOTAL, **orders(IMPORT, CALL)}
LONG = """\
def calc_total(prices):
    total = 0
    for price in prices:
        if price is not None and price > 0:
            total += price
    return total
"""
PATCHES = "from unittest import mock\nfrom shop import billing\nmock.patch{}.start()\n"


def becomes(text, shows="", was=TOTAL):
    return Case(USER | {BILLING: was}, {BILLING: text}, shows)


def renamed(head, body, shows="", *lines, beside=None):
    before = {BILLING: TOTAL, **orders(head, body, *lines), **(beside or {})}
    return Case(before, {BILLING: RENAMED}, shows)


def moved(head, body, shows="", text=TOTAL, beside=None):
    before = {BILLING: f"VAT = 0\n{TOTAL}", **orders(head, body), **(beside or {})}
    return Case(before, {BILLING: "VAT = 0\n", TOTALS: text}, shows)


def module(head, body, shows="", to=INVOICING, beside=None):
    before = {BILLING: TOTAL, **orders(head, body), **(beside or {})}
    return Case(before, {BILLING: None, to: TOTAL}, shows)


def package(head, body, shows):
    old = {"shop/pay/__init__.py": "", "shop/pay/cards.py": TOTAL, "shop/pay/fees.py": "FEE = 0"}
    new = {path.replace("/pay/", "/payments/"): text for path, text in old.items()}
    return Case(old | orders(head, body), dict.fromkeys(old) | new, shows)


def constant(old, new, shows=""):
    before = {BILLING: old, **orders("from shop import billing", "3 + billing.FEE * 0")}
    return Case(before, {BILLING: new}, shows)


DECLINED = {
    "deleted": becomes("VAT = 0\n"),
    "unrelated function in its place": becomes("def count(prices):\n    return len(prices)\n"),
    "similar name, other job": becomes("def max_total(prices):\n    return max(prices)\n"),
    "other job on the same sum": becomes("def calc_tax(prices):\n    return sum(prices) * 0.2\n"),
    "an old neighbour with a near name": becomes(
        "def calc_totals(rows): ...\n", was=f"def calc_totals(rows): ...\n{TOTAL}"
    ),
    "two copies": becomes(
        RENAMED + TOTAL.replace("calc_", "cart_"), "Did you mean order_total or cart_total?"
    ),
    "made asynchronous": becomes(f"async {RENAMED}"),
    "renamed, with a new parameter": becomes(
        RENAMED.replace("(prices)", "(prices, a)", 1), "leaves"
    ),
    "the new name is another's": becomes(
        "def net_total(prices):\n    return sum(prices) - 1\n",
        was=f"{TOTAL}def net(prices):\n    return sum(prices) - 1\n",
    ),
    "moved to two modules": Case(
        USER, {BILLING: "", TOTALS: TOTAL, INVOICING: TOTAL}, "shop.invoicing.calc_total or"
    ),
    "an unrelated namesake": Case(
        USER | {TOTALS: "def calc_total(prices):\n    return 0\n"}, {BILLING: ""}
    ),
    "another module's logger": Case(
        {BILLING: "log = str(__name__)\n", **orders("from .billing import log", "log")},
        {BILLING: "", TOTALS: "log = str(__name__)\n"},
    ),
    "module deleted": Case(USER, {BILLING: None, TOTALS: "VAT = 0\n"}),
    "module copied twice": Case(USER, {BILLING: None, TOTALS: TOTAL, INVOICING: TOTAL}, " or "),
    "module renamed without the name": Case(
        USER | {BILLING: f"A = B = 1\n{TOTAL}"}, {BILLING: None, INVOICING: "A = B = 1\n"}, "leaves"
    ),
    "unrelated zero": constant("FEE = 0\nA = 1\n", "A = 1\nRETRIES = 0\n"),
    "other unit": constant("FEE = 2\n", "FEE_CENTS = 200\n"),
    "two constants": constant("FEE = 0\n", "CARD_FEE = 0\nBANK_FEE = 0\n", "CARD_FEE or BANK_FEE"),
}

FIXED = {
    "edited body": becomes("def order_total(prices):\n    return round(sum(prices), 2)\n"),
    "new docstring and hints": becomes(
        'def add_up(items: list) -> int:\n    """Add."""\n    return sum(items)\n'
    ),
    "long body, other name": becomes(
        LONG.replace("calc_total", "add_up").replace("> 0", ">= 0"), was=LONG
    ),
    "beside a new function": becomes(f"def count(prices):\n    return len(prices)\n{RENAMED}"),
    "made private": becomes(TOTAL.replace("calc", "_calc")),
    "rewritten, and one caller updated": Case(
        USER | {TOTALS: f"{IMPORT}\nN = calc_total([])\n"},
        {
            BILLING: "import math\ndef add_up(prices):\n    return math.fsum(p for p in prices)\n",
            TOTALS: "from shop.billing import add_up\nN = add_up([])\n",
        },
    ),
    "class": Case(
        {
            BILLING: "class Cart(list): ...\n",
            **orders("from shop.billing import Cart\ndef f(a: 'Cart'): ...", "sum(Cart(prices))"),
        },
        {BILLING: "class Basket(list): ...\n"},
        "a: 'Basket'",
    ),
    "constant in place": constant("FEE = 7\n", "SURCHARGE = 7\n", "SURCHARGE"),
    "constant beside a new one": constant("FEE = 0\n", "TRIES = 0\nCARD_FEE = 0\n", "CARD_FEE"),
    "constant among equals": constant(
        "FEE = 5\nTAX = 5\n", "SURCHARGE = 5\nDUTY = 5\n", "SURCHARGE"
    ),
    "module attribute": renamed("import shop.billing", f"shop.billing.{CALL}"),
    "aliased module": renamed("import shop.billing as b", f"b.{CALL}"),
    "lazy import": renamed("", CALL, "    from shop.billing import order_total", IMPORT),
    "wrapped import": renamed(
        "from shop.billing import (\n    calc_total,  # keep\n)", CALL, "order_total,  # keep"
    ),
    "alias is the new name": renamed(
        f"{IMPORT} as order_total", "order_total(prices)", "import order_total\n"
    ),
    "text and other bindings stay": renamed(
        f"{IMPORT}\ndef f(calc_total): return calc_total, 'calc_total'  # calc_total",
        CALL,
        "def f(calc_total): return calc_total, 'calc_total'  # calc_total",
    ),
    "new name is a local": renamed(
        IMPORT, "order_total", "order_total as calc_total", f"order_total = {CALL}"
    ),
    "old name was a builtin's": Case(
        {
            BILLING: TOTAL.replace("calc_total", "max"),
            **orders("from .billing import max", "max(prices)"),
        },
        {BILLING: RENAMED},
    ),
    "re-export and __all__": renamed(
        "import shop",
        f"shop.{CALL}",
        "__all__ = ['order_total']",
        beside={INIT: "from .billing import calc_total\n__all__ = ['calc_total']\n"},
    ),
    "star re-export": renamed(
        "from shop import calc_total", CALL, beside={INIT: "from .billing import *\n"}
    ),
    "re-export already updated": Case(
        {BILLING: TOTAL, INIT: f"{IMPORT}\n", **orders("from shop import calc_total", CALL)},
        {BILLING: RENAMED, INIT: "from shop.billing import order_total\n"},
        "from shop import order_total",
    ),
    "own __all__": Case(
        {BILLING: f"__all__ = ['calc_total']\n{TOTAL}", **orders("from .billing import *", CALL)},
        {BILLING: f"__all__ = ['calc_total']\n{RENAMED}"},
    ),
    "__all__ of a deleted name": Case(
        {
            BILLING: f"__all__ = ['A', 'calc_total']\nA = 1\n{TOTAL}",
            **orders("from .billing import *"),
        },
        {BILLING: "__all__ = ['A', 'calc_total']\nA = 1\n"},
        "['A']",
    ),
    "mock target": renamed("", "3", beside={CHECK: PATCHES.format("('shop.billing.calc_total')")}),
    "mock target in the importer": renamed(
        IMPORT, CALL, beside={CHECK: PATCHES.format("('shop.orders.calc_total')")}
    ),
    "mock target stays where the name is used": Case(
        USER | {CHECK: PATCHES.format("('shop.orders.calc_total')")},
        {BILLING: RENAMED, **orders("from shop.billing import order_total", "order_total(prices)")},
        "shop.orders.order_total",
    ),
    "imported by a string": renamed(
        "from importlib import import_module", f"import_module('shop.billing').{CALL}"
    ),
    "patch.object alone": renamed(
        "", "3", beside={CHECK: PATCHES.format(".object(billing, 'calc_total')")}
    ),
    "patch.object": renamed(
        IMPORT, CALL, beside={CHECK: PATCHES.format(".object(billing, 'calc_total')")}
    ),
    "script's sibling": Case(
        {"checks/tools.py": TOTAL, CHECK: "from tools import calc_total\ncalc_total([])\n"},
        {"checks/tools.py": "", "checks/sums.py": TOTAL},
        "from sums import calc_total",
    ),
    "moved from a shared import": moved(
        "from .billing import VAT, calc_total  # keep",
        CALL,
        "from .billing import VAT  # keep\nfrom .totals import calc_total\n",
    ),
    "moved from a wrapped import": moved(
        "from shop.billing import (\n    calc_total as add,\n    VAT,\n)",
        "add(prices)",
        "(\n    VAT,\n)\nfrom shop.totals import calc_total as add\n",
    ),
    "moved and renamed": moved(IMPORT, CALL, "from shop.totals import order_total", RENAMED),
    "moved, used as an attribute": moved("from shop import billing", f"billing.{CALL}", " totals."),
    "moved from behind a star": moved("from shop.billing import *", CALL),
    "moved from behind a re-export": moved(
        "from shop import calc_total", CALL, beside={INIT: "from .billing import calc_total\n"}
    ),
    "moved into its importer": Case(USER, {BILLING: "", **orders(f"{IMPORT}\n{TOTAL}", CALL)}),
    "duplicate removed": Case(USER | {TOTALS: TOTAL}, {BILLING: ""}, "shop.totals"),
    "module split": Case(
        {BILLING: f"VAT = 0.2\n{TOTAL}", **orders(f"{IMPORT}, VAT", f"{CALL} + 0 * VAT")},
        {BILLING: None, TOTALS: TOTAL, "shop/tax.py": "VAT = 0.2\n"},
    ),
    "module merged": Case(
        {
            BILLING: TOTAL,
            TOTALS: "A = 1\n",
            **orders("from shop import billing", f"billing.{CALL}"),
        },
        {BILLING: None, TOTALS: f"A = 1\n{TOTAL}"},
    ),
    "module and function renamed": Case(USER, {BILLING: None, INVOICING: RENAMED}),
    "module: from": module(IMPORT, CALL, "from shop.invoicing import calc_total"),
    "module: odd spacing": Case(
        USER, {BILLING: None, INVOICING: TOTAL, **orders("from . billing import calc_total", CALL)}
    ),
    "module: star": module("from .billing import *", CALL, "from .invoicing import *"),
    "module: from package": module("from shop import billing", f"billing.{CALL}", " invoicing."),
    "module: from dot": module(
        "from . import billing", f"billing.{CALL}", "from . import invoicing"
    ),
    "module: dotted": module("import os, shop.billing", f"shop.billing.{CALL}"),
    "module: aliased": module("import shop.billing as b", f"b.{CALL}", "shop.invoicing as b"),
    "module: into a folder": module(
        "from . import billing",
        f"billing.{CALL}",
        "from .pay import billing",
        "shop/pay/billing.py",
    ),
    "module: through its package": module(
        "import shop", f"shop.billing.{CALL}", beside={INIT: "from . import billing\n"}
    ),
    "module: string": module(
        "import importlib\nLOG = 'shop.billing'",
        f"importlib.import_module('shop.billing').{CALL}",
        "LOG = 'shop.billing'",
    ),
    "module: mock target": module(
        "",
        "3",
        beside={CHECK: "from unittest import mock\nmock.patch('shop.billing.calc_total').start()"},
    ),
    "module: top level into a package": Case(
        {"billing.py": TOTAL, **orders("import billing", f"billing.{CALL}")},
        {"billing.py": None, BILLING: TOTAL},
        "from shop import billing",
    ),
    "module: its own relative imports": Case(
        USER | {BILLING: f"from .tax import VAT\n{TOTAL}", "shop/tax.py": "VAT = 0\n"},
        {BILLING: None, "shop/pay/billing.py": f"from .tax import VAT\n{TOTAL}"},
        "from ..tax import VAT",
    ),
    "package: from": package(
        "from shop.pay.cards import calc_total\nfrom .pay.fees import FEE", CALL, ".payments.fees"
    ),
    "package: modules": package("from shop.pay import cards, fees", f"cards.{CALL}", "cards, fees"),
    "package: dotted": package("import shop.pay.cards", f"shop.pay.cards.{CALL}", "payments"),
    "dropped re-export": Case(
        {
            BILLING: TOTAL,
            INIT: "from .billing import calc_total\n",
            **orders("from shop import calc_total", CALL),
        },
        {INIT: ""},
        "from .billing import calc_total\n",
    ),
    "dropped import that others went through": Case(
        USER | {BILLING: "from shop.totals import calc_total\n", TOTALS: TOTAL},
        {BILLING: ""},
        "from shop.totals import calc_total\n\n\ndef checkout",
    ),
    "unused import of a deleted name": Case(
        {BILLING: f"A = 1\n{TOTAL}", **orders(f"{IMPORT}, A")}, {BILLING: "A = 1\n"}, "import A\n"
    ),
    "misspelt import": Case(
        USER, orders("from shop.billing import calc_totl", "calc_totl(prices)")
    ),
    "misspelt import, right use": Case(USER, orders("from shop.billing import calc_totl", CALL)),
    "misspelt module": Case(USER, orders("from shop.biling import calc_total", CALL)),
    "misspelt module attribute": Case(
        USER, orders("from . import billing", "billing.calc_totl(prices)")
    ),
    "misspelt mock target": Case(USER, {CHECK: PATCHES.format("('shop.billing.calc_totl')")}),
    "misspelt __all__": Case(
        {BILLING: TOTAL, **orders("from .billing import *", CALL)},
        {BILLING: f"__all__ = ['calc_totl']\n{TOTAL}"},
    ),
    "module that never was": Case(USER, orders("from shop.money import calc_total", CALL)),
    "wrong module": Case(USER | {TOTALS: ""}, orders("from shop.totals import calc_total", CALL)),
}

ENTRY_POINTS = {
    "renamed": ({BILLING: RENAMED}, "shop.billing:order_total"),
    "moved": ({BILLING: "", TOTALS: TOTAL}, "shop.totals:calc_total"),
    "module renamed": ({BILLING: None, INVOICING: TOTAL}, "shop.invoicing:calc_total"),
}


@pytest.mark.parametrize("name", DECLINED)
def test_declined(name, checker):
    assert_declined(DECLINED[name], checker)


@pytest.mark.parametrize("name", FIXED)
def test_fixed(name, checker):
    assert_fixed(FIXED[name], checker)


@pytest.mark.parametrize("name", ENTRY_POINTS)
def test_entry_point(name, checker):
    edits, target = ENTRY_POINTS[name]
    manifest = '[project]\nname = "shop"\nversion = "1"\n[project.scripts]\nshop = "{}"  # keep\n'
    before = {BILLING: TOTAL, "pyproject.toml": manifest.format("shop.billing:calc_total")}
    [patch], _ = propose(Case(before, edits), checker)
    assert patch.files == {"pyproject.toml": manifest.format(target).encode()}


def test_one_cause_with_many_effects_is_one_patch(checker):
    users = {f"shop/user{n}.py": f"{IMPORT}\nN = calc_total([])\n" for n in range(30)}
    [patch], _ = propose(Case({BILLING: TOTAL, **users}, {BILLING: RENAMED}), checker)
    assert (patch.files.keys(), len(patch.fixes)) == (users.keys(), 30)
    assert (patch.kind, patch.renamed) == ("rename", ("calc_total",))


def test_a_mock_stays_with_the_module_that_still_uses_what_moved(checker):
    check = PATCHES.format("('shop.billing.calc_total')")
    use = "N = calc_total([])\n"
    case = Case({BILLING: TOTAL + use, CHECK: check}, {BILLING: use, TOTALS: TOTAL})
    [patch], _ = propose(case, checker)
    assert patch.files == {BILLING: f"from shop.totals import calc_total\n\n{use}".encode()}
