"""Typos, missing imports and half-finished renames inside one file."""

import pytest

from tests.repair.rules.shop import (
    BILLING,
    INIT,
    ORDERS,
    RENAMED,
    TOTAL,
    Case,
    assert_declined,
    assert_fixed,
    orders,
    propose,
)

FSUM = orders("", "math.fsum(prices)")[ORDERS]
USER = orders("from shop.billing import calc_total", "calc_total(prices)")
SUBTOTAL = orders("", "subtotal", "subtotal = sum(prices)")
CART = "class Cart:\n    def __init__(self, prices):\n        self.total = sum(prices)\n"
GUARD = "from typing import TYPE_CHECKING\n\nif TYPE_CHECKING:\n    from shop.billing import "


def writes(body, shows, *lines, head="", beside=None):
    return Case(beside or {}, orders(head, body, *lines), shows)


DECLINED = {
    "two near names": writes("price_c", "price_a or price_b", "price_a, price_b = prices"),
    "numbered sibling": writes("row2", "", "row1 = 3"),
    "opposite word": writes("min_price", "", "max_price = 3"),
    "another word": writes("net_amount", "", "net_account = 3"),
    "other verb": writes("set_total()", "", "get_total = int"),
    "singular of a name": writes("sum(price)", "Did you mean prices?"),
    "plural of a function": writes("drop_user(3)", "", head="def drop_users(n): return n"),
    "doer of a verb": writes("parse(3)", "", head="def parser(n): return n"),
    "async twin": writes("close(3)", "", head="async def aclose(n): return n"),
    "short name": writes("y", "", "x = 3"),
    "a word near None": writes("note", "Did you mean None?"),
    "a word near True": writes("tree", "Did you mean True?"),
    "a word near a builtin": writes("arange(3)", "Did you mean range?"),
    "a builtin that the file never uses": writes("tier(prices)", "Did you mean iter?"),
    "a word near a constant": writes("limits", "", head="LIMITE = 3"),
    "a short word near another": writes("note", "Did you mean node?", "node = 3"),
    "near name is the target": writes("total", "", "total = totl + 1"),
    "near name is the function": writes("checkouts(prices)", ""),
    "near name is in another function": writes("totl", "", head="def f():\n    total = 3"),
    "variable named like a module": writes("token", ""),
    "a module that acts when imported": writes("this.s", ""),
    "counter named like a module": writes("time", "", "time += 1"),
    "variable named like a function": writes("time + 1", ""),
    "attribute that the module lacks": writes("queue.length", ""),
    "another module's logger": writes("logger", "", beside={BILLING: "logger = 3\n"}),
    "defined only in the tests": writes("calc_total(prices)", "", beside={"tests/a.py": TOTAL}),
    "two homes": writes(
        "calc_total(prices)",
        "`from shop.billing import calc_total` or `from shop.quotes import calc_total`",
        beside={BILLING: TOTAL, "shop/quotes.py": TOTAL},
    ),
    "ours or the standard one": writes(
        "Counter()", "collections", beside={BILLING: "class Counter: ...\n"}
    ),
    "a home and a near name": writes(
        "calc_total(prices)", " or calc_totals", "calc_totals = sum", beside={BILLING: TOTAL}
    ),
    "home takes other arguments": writes("calc_total()", "leaves", beside={BILLING: TOTAL}),
    "deleted local": Case(
        orders("", "total", "totals = [3]", "total = totals[0]"),
        orders("", "total", "totals = [3]"),
    ),
    "local replaced by another thing": Case(
        SUBTOTAL, orders("", "subtotal", "count = len(prices)")
    ),
    "deleted helper with a near name": Case(
        orders("def tax(): ...\ndef taxi(): ...", "tax()"), orders("def taxi(): ...", "tax()")
    ),
}

FIXED = {
    "swapped letters": writes("sum(pirces)", "sum(prices)"),
    "builtin that the file uses": writes("len(prices) + lenn(prices) - 1", "+ len(prices)"),
    "builtin that the old line had": Case(orders(), orders("", "sun(prices)"), "sum(prices)"),
    "keyword constant": writes("sum(prices) if true else 0", "if True"),
    "other case style": writes("netTotal", "return net_total", "net_total = 3"),
    "twice": writes("sum(prics) + 0 * len(prics)", "sum(prices) + 0 * len(prices)"),
    "imported name": writes("mth.fsum(prices)", "math.fsum", head="import math"),
    "comprehension": writes("sum(price for price in prices if prcie)", "if price)"),
    "f-string": writes("int(f'{sum(pricse):d}')", "{sum(prices):d}"),
    "after wide characters": writes("len('é日本') * 0 + sum(pricse)", "'é日本') * 0 + sum(prices)"),
    "not in text": writes("sum(pricse)  # pricse", "sum(prices)  # pricse"),
    "forgotten self": writes(
        "Cart(prices).due()", "self.total", head=f"{CART}    def due(self):\n        return total"
    ),
    "tabs and CRLF": Case(
        {},
        {ORDERS: FSUM.replace("    ", "\t").replace("\n", "\r\n").encode()},
        "import math\r\n\r\n\r\ndef checkout(prices):\r\n\treturn",
    ),
    "os.path": writes("len(os.path.join('a', 'b'))", "import os\n"),
    "submodule": writes("len(urllib.parse.quote(' '))", "import urllib.parse\n"),
    "deep submodule": writes("len(xml.etree.ElementTree.XML('<abc/>').tag)", "ElementTree\n"),
    "two submodules": writes(
        "len(urllib.parse.quote(urllib.error.__name__[6:7] * 3))",
        "import urllib.error\nimport urllib.parse\n\n\ndef",
    ),
    "submodule of the project": writes(
        "shop.billing.calc_total(prices)", "import shop.billing\n", beside={BILLING: TOTAL}
    ),
    "submodule of a subpackage": writes(
        "tax.rates.calc_total(prices)",
        "import shop.tax.rates\n",
        beside={"shop/tax/__init__.py": "", "shop/tax/rates.py": TOTAL},
    ),
    "Path": writes("len(Path('abc').name)", "from pathlib import Path"),
    "defaultdict": writes("defaultdict(int, a=3)['a']", "from collections import defaultdict"),
    "Optional": writes("3", "import Optional", head="def f(a: Optional[int]): ..."),
    "decorator": writes("3", "import dataclass\n\n\n@", head="@dataclass\nclass A: ..."),
    "datetime the module": writes("datetime.date(2020, 3, 1).month", "import datetime\n\n"),
    "datetime the class": writes("datetime(2020, 3, 1).month", "from datetime import datetime"),
    "datetime.timedelta": writes("datetime.timedelta(3).days", "import datetime\n\n"),
    "time the module": writes("3 if time.time() else 0", "import time\n\n"),
    "copy the module": writes("sum(copy.deepcopy(prices))", "import copy\n\n"),
    "module beside a near name": writes("math.fsum(maths)", "import math", "maths = prices"),
    "project module": writes(
        "billing.calc_total(prices)", "from shop import billing", beside={BILLING: TOTAL}
    ),
    "project constant": writes("FEE", "from shop.billing import FEE", beside={BILLING: "FEE = 3"}),
    "alias used elsewhere": writes(
        "st.mean([3])", "import statistics as st", beside={BILLING: "import statistics as st\n"}
    ),
    "re-export is no second home": writes(
        "calc_total(prices)",
        "from shop.billing import calc_total",
        beside={BILLING: TOTAL, INIT: "from .billing import calc_total\n"},
    ),
    "relative like its neighbours": writes(
        "calc_total(prices)",
        "from .billing import calc_total\nfrom .tax import VAT\n",
        head="from .tax import VAT",
        beside={BILLING: TOTAL, "shop/tax.py": "VAT = 0\n"},
    ),
    "joins an import": writes(
        "3", "Any, Optional", head="from typing import Any\nA = Optional[Any]"
    ),
    "joins a wrapped import": writes(
        "3",
        "    Any,  # a\n    Optional,\n)",
        head="from typing import (\n    Any,  # a\n)\nA = Optional[Any]",
    ),
    "sorted among imports": writes(
        "math.fsum(prices)", "import json\nimport math\nimport os\n", head="import json\nimport os"
    ),
    "after the preamble": Case(
        {},
        {ORDERS: f'#!/bin/python\n"""Doc."""\nfrom __future__ import annotations\n{FSUM}'},
        "annotations\n\nimport math\n",
    ),
    "after a docstring": Case({}, {ORDERS: f'"""Doc."""\n\n\n{FSUM}'}, '"""\n\nimport math\n\n\n'),
    "after a shebang": Case(
        {}, {ORDERS: f"#!/bin/python\n# coding: utf-8\n{FSUM}"}, "utf-8\nimport math\n"
    ),
    "above the first use": writes("N", "import math\n", head="N = math.floor(3.5)\nimport json"),
    "would close a cycle": writes(
        "calc_total(prices)",
        "    from shop.billing import calc_total\n",
        beside={BILLING: f"from shop.orders import checkout\n{TOTAL}"},
    ),
    "dropped import": Case(
        {BILLING: TOTAL, "shop/quotes.py": TOTAL, **USER},
        orders("", "calc_total(prices)"),
        "from shop.billing import calc_total",
    ),
    "dropped alias": Case(
        orders("from math import fsum as add", "add(prices)"), orders("", "add(prices)"), "as add"
    ),
    "import given an alias": Case(
        orders("import math", "math.fsum(prices)"),
        orders("import math as m", "math.fsum(prices)"),
        "return m.fsum",
    ),
    "import updated but not its use": Case(
        {BILLING: TOTAL, **USER},
        {BILLING: RENAMED, **orders("from shop.billing import order_total", "calc_total(prices)")},
        "return order_total",
    ),
    "local renamed": Case(SUBTOTAL, orders("", "subtotal", "net = sum(prices)"), "return net"),
    "local renamed and edited": Case(
        orders("", "total", "total = sum(prices)"),
        orders("", "total", "order_total = round(sum(prices), 2)"),
        "return order_total",
    ),
    "accumulator renamed": Case(
        orders("", "3", "n = 0", "n += 1"), orders("", "3", "count = 0", "n += 1"), "count += 1"
    ),
    "augmented assignment": writes("total", "total += 3", "total = 0", "totl += 3"),
    "recursion": writes("prices[0] + chekout(prices[1:]) if prices else 0", "+ checkout("),
    "helper moved out to a module that imports this one": Case(
        orders(TOTAL, "calc_total(prices)"),
        {BILLING: f"from shop.orders import checkout\n{TOTAL}", **orders("", "calc_total(prices)")},
    ),
    "datetime against the project's habit": writes(
        "datetime.date(2020, 3, 1).month",
        "import datetime\n\n",
        beside={BILLING: "from datetime import datetime\n"},
    ),
    "import before a near builtin": writes("sum(islice(prices, 2))", "import islice"),
    "private twin": writes("_totl", "return _total", "total, _total = 0, 3"),
    "letters left out": writes("subttl", "return subtotal", "subtotal = 3"),
    "comprehension variable renamed": Case(
        orders("", "sum(p for p in prices)"), orders("", "sum(p for price in prices)")
    ),
    "loop variable renamed": Case(
        orders("", "n", "n = 0", "for p in prices:", "    n += p"),
        orders("", "n", "n = 0", "for amount in prices:", "    n += p"),
        "n += amount",
    ),
    "parameter renamed": Case({}, {ORDERS: "def checkout(items):\n    return sum(prices)\n"}),
    "helper renamed": Case(
        orders(TOTAL, "calc_total(prices)"), orders(RENAMED, "calc_total(prices)")
    ),
    "helper moved out": Case(
        orders(TOTAL, "calc_total(prices)"),
        {BILLING: TOTAL, **orders("", "calc_total(prices)")},
        "from shop.billing import calc_total",
    ),
    "only for type checkers": Case(
        {BILLING: CART},
        orders(f"{GUARD}Cart", "Cart(prices).total"),
        "from shop.billing import Cart\n\n\ndef",
    ),
    "one of several for type checkers": Case(
        {BILLING: CART + TOTAL},
        orders(f"{GUARD}Cart, calc_total", "Cart(prices).total"),
        "    from shop.billing import calc_total\n",
    ),
    "for type checkers because of a cycle": Case(
        {BILLING: f"from shop.orders import checkout\n{CART}"},
        orders(f"{GUARD}Cart", "Cart(prices).total"),
        "(prices):\n    from shop.billing import Cart\n",
    ),
}

# The billing module can be imported only once the variable is set.
NEEDY = {BILLING: f"import os\nos.environ['STAGE']\n{TOTAL}FEE = 0\n"}
SET = "os.environ['STAGE'] = 'test'"
IMPORT = "from shop.billing import calc_total"


def needs_setup(head, shows, *lines, beside=None):
    return writes("calc_total(prices)", shows, *lines, head=head, beside=NEEDY | (beside or {}))


FIXED |= {
    "below a set-up line": needs_setup(f"import os\n\n{SET}", f"{SET}\n\n{IMPORT}\n\n\ndef"),
    "below a guarded set-up line": needs_setup(f"import os\nif os:\n    {SET}", f"\n\n{IMPORT}"),
    "among the imports below a set-up line": needs_setup(
        f"import os\nfrom shop import tax\n{SET}\nfrom shop.tax import VAT",
        f"{SET}\n{IMPORT}\nfrom shop.tax",
        beside={"shop/tax.py": "VAT = 0\n"},
    ),
    "below a set-up function": needs_setup(
        f"import os\ndef prepare():\n    {SET}\nprepare()", f"prepare()\n\n{IMPORT}"
    ),
    "below a set-up import": needs_setup(
        "from shop import stage", f"stage\n{IMPORT}", beside={"shop/stage.py": f"import os\n{SET}"}
    ),
    "below a set-up line in the function": needs_setup("import os", f"{SET}\n    {IMPORT}", SET),
    "set-up line below the function": Case(
        NEEDY,
        {ORDERS: orders("import os", "calc_total(prices)")[ORDERS] + f"{SET}\n"},
        f"{SET}\n\n{IMPORT}\n",
    ),
    "set-up line in the block that calls": Case(
        NEEDY,
        {ORDERS: orders("import os", "calc_total(prices)")[ORDERS] + f"if os: {SET}; checkout([])"},
        f"(prices):\n    {IMPORT}\n",
    ),
    "standard module stays above a set-up line": writes(
        "math.fsum(prices)", "import math\nimport os\n", head=f"import os\n{SET}"
    ),
}


@pytest.mark.parametrize("name", DECLINED)
def test_declined(name, checker):
    assert_declined(DECLINED[name], checker)


@pytest.mark.parametrize("name", FIXED)
def test_fixed(name, checker):
    assert_fixed(FIXED[name], checker)


def test_third_party_name_is_imported_as_the_project_does(checker):
    case = writes("np.sum(prices)", "", beside={BILLING: "import numpy as np\n"})
    [patch], _ = propose(case, checker)
    assert patch.files[ORDERS].startswith(b"import numpy as np\n")


def test_syntax_newer_than_the_running_python(checker):
    text = 'type A[T] = list[T]\ndef checkout[T](prices: A[T]):\n    return f"{pricse["é"]!r}"\n'
    [patch], _ = propose(Case({}, {ORDERS: text}), checker)
    assert patch.files[ORDERS].decode() == text.replace("pricse", "prices")


def test_separate_causes_make_stacked_patches(checker):
    patches, _ = propose(writes("math.fsum(pricse)", ""), checker)
    assert [patch.title for patch in patches] == ["Import math", "Correct pricse to prices"]
    assert patches[1].files[ORDERS].decode() == f"import math\n\n\n{FSUM}"
