import pytest

from tests.repair.split.projects import NEW, PATH, family, orders, project, run, split
from vibebot.repair.split.block_graph import BlockGraph
from vibebot.repair.split.blocks import Declined
from vibebot.repair.split.groups import find_groups

PACKAGE = {"shop/__init__.py": ""}
CALL = "from shop import orders; print(orders.invoice_0())"
WRAPPER = """
    from functools import wraps


    def doubled(function):
        @wraps(function)
        def wrapper():
            return 2 * function()

        return wrapper
"""
REGISTER = "SEEN = []\n\n\ndef register(f):\n    SEEN.append(f.__name__)\n    return f\n"

# The module, other files, and a probe that has to print the same before and after.
MOVES = {
    "constant shared with the rest": (orders("RATE = 3\n", "RATE", "TAX = RATE * 2"), {}, CALL),
    "local decorator": (orders(WRAPPER, above="@doubled\n"), {}, CALL),
    "optional import": (
        orders("try:\n    import absent\nexcept ImportError:\n    absent = None\n", "absent"),
        {},
        CALL,
    ),
    "star import": (orders("from math import *\n", "pow(pi, 0)"), {}, CALL),
    "dotted imports": (orders("import os.path\nimport os, sys\n", "os.path.sep"), {}, CALL),
    "logger keeps its name": (
        orders("import logging\n\nlog = logging.getLogger(__name__)\n", "log.name"),
        {},
        CALL,
    ),
    "__all__": (
        orders("from math import pi\n\n__all__ = ['invoice_0', 'pi']\n", "pi"),
        {},
        "from shop.orders import *; print(invoice_0(), pi)",
    ),
    "star importer uses an import": (
        orders("import math\n", "math.pi"),
        {"app.py": "from shop.orders import *\nprint(math.e, invoice_1())"},
        "import app",
    ),
    "import reached through the module": (
        orders("from math import e, pi, tau\n", "e + pi + tau"),
        {"app.py": "import shop.orders as o\nfrom shop.orders import e\nprint(o.pi)"},
        "import app",
    ),
    "name is taken": (orders(), {NEW: "x = 1"}, f"{CALL}; from shop.orders_invoice import x"),
    "name is an attribute of the package": (
        orders(),
        {"shop/__init__.py": "orders_invoice = 1"},
        "import shop.orders; print(shop.orders_invoice)",
    ),
    "latin-1": (
        ("# coding: latin-1\n" + orders("import os\n", "ord('é')")).encode("latin-1"),
        {},
        CALL,
    ),
}


@pytest.mark.parametrize(("text", "others", "probe"), MOVES.values(), ids=MOVES)
def test_behaviour_survives(text, others, probe, tmp_path):
    files = PACKAGE | {PATH: text} | others
    written = split(files, tmp_path)
    assert b"def invoice_0" not in written[PATH]
    assert len(written.keys() - files.keys()) == 1
    assert run(files, tmp_path, "-c", probe) == run(written, tmp_path, "-c", probe)


PATCHED = orders("from time import time\n", "time()")
HOLDS = {
    "global": (orders("n = 0\n", "n", "def bump():\n    global n\n    n += 1"), "", "`global`"),
    "__file__": (orders(result="__file__"), "", "uses __file__"),
    "__name__": (orders(result="__name__"), "", "uses __name__"),
    "globals()": (orders(result="globals()['orders']"), "", "uses globals"),
    "eval": (orders(result="eval('orders')"), "", "uses eval"),
    "patched by string": (PATCHED, "patch('shop.orders.time')", "test_a.py patches time"),
    "patched by f-string": (PATCHED, "M = 'shop.orders'\npatch(f'{M}.time')", "patches time"),
    "patched as object": (
        PATCHED,
        "from shop import orders as o\npatch.object(o, 'time')",
        "patches time",
    ),
    "assigned": (PATCHED, "import shop.orders\nshop.orders.time = int", "patches time"),
    "task": (orders("from app import app\n", above="@app.task(bind=True)\n"), "", "registered"),
    "registered by a call": (
        orders("from app import task\n", "send", "def send(): ...\n\n\ntask(send)"),
        "",
        "send may be registered",
    ),
    "registered method": (
        orders("import app\n\n\nclass Job:\n    @app.task\n    def run(): ...\n", "Job"),
        "",
        "Job may be registered",
    ),
    "reads what a statement altered": (
        orders("RATES = []\nRATES.append(1)\nFIRST = RATES[0]\n", "FIRST"),
        "",
        "line 2 has to run in its place",
    ),
    "imported after a path change": (
        orders("import sys\nsys.path.append('x')\nimport late\n", "late"),
        "",
        "line 2 has to run in its place",
    ),
    "rebound": (orders("RATE = 1\n", "RATE", "RATE = 2"), "", "RATE means different things"),
    "script in a package": (orders(bottom="if __name__ == '__main__':\n    pass"), "", "script"),
    "shared line": (orders("a = 1; b = 2\n"), "", "more than one statement"),
    "broken": ("def f(:", "", "cannot parse"),
    "empty": ("", "", "no group"),
}


@pytest.mark.parametrize(("text", "test", "reason"), HOLDS.values(), ids=HOLDS)
def test_declines(text, test, reason, tmp_path):
    with pytest.raises(Declined, match=reason):
        split(PACKAGE | {PATH: text, "test_a.py": test}, tmp_path)


TYPES = [
    "seen = []  # type: list[Decimal]",
    "for seen in []:  # type: Decimal\n        pass",
    "def inner(x):\n        # type: (Decimal) -> None\n        pass",
    "seen: 'Decimal'",
    "Seen: typing.TypeAlias = 'Decimal | None'",
    "typing.NewType('Seen', 'Decimal')",
    "typing.NamedTuple('Seen', [('cost', 'Decimal')])",
    "typing.TypedDict('Seen', {'cost': 'Decimal'})",
]


@pytest.mark.parametrize("line", TYPES)
def test_each_module_keeps_the_imports_that_its_types_need(line, tmp_path):
    top, body = "import typing\nfrom decimal import Decimal\n", f"1\n    {line}"
    moves = orders(top, body)
    stays = orders(top, "Decimal", f"def orders_last():\n    {line}")
    assert b"import Decimal" in split(PACKAGE | {PATH: moves}, tmp_path)[NEW]
    assert b"import Decimal" in split(PACKAGE | {PATH: stays}, tmp_path)[PATH]


def test_what_a_decorator_of_the_same_module_registers_stays():
    module = BlockGraph(project({PATH: orders(REGISTER, above="@register\n")}), PATH)
    assert "invoice_0 may be registered" in module.obstacle(module.owners(["invoice_0"]))


def test_subclasses_of_a_register_keep_their_order():
    base = "class Plugin:\n    def __init_subclass__(cls): ..."
    text = "from .base import Plugin\nclass A(Plugin): ...\nclass B(Plugin): ...\nclass C: ..."
    module = BlockGraph(project(PACKAGE | {PATH: text, "shop/base.py": base}), PATH)
    taken = [{b.name for b in module.moved_with(module.owners(name))} for name in "BC"]
    assert taken == [{"A", "B"}, {"C"}]


PLACES = {
    "src layout": ("src/shop/orders.py", {"src/shop/__init__.py": ""}, "src/" + NEW, "."),
    "package itself": ("shop/__init__.py", {}, "shop/invoice.py", "."),
    "private": ("shop/_orders.py", PACKAGE, "shop/_orders_invoice.py", "."),
    "vague name": ("shop/utils.py", PACKAGE, "shop/invoice.py", "."),
    "top level": ("orders.py", {}, "orders_invoice.py", ""),
    "folder of scripts": ("tools/orders.py", {}, "tools/orders_invoice.py", ""),
    "namespace package": (PATH, {"app.py": "from shop import orders"}, NEW, "shop."),
    "absolute style": (PATH, PACKAGE | {"app.py": "import shop.orders"}, NEW, "shop."),
}


@pytest.mark.parametrize(("path", "others", "new", "prefix"), PLACES.values(), ids=PLACES)
def test_place_and_import_style(path, others, new, prefix, tmp_path):
    written = split({path: orders().replace("def orders", "def rest"), **others}, tmp_path, path)
    assert list(written) == [path, new]
    assert f"from {prefix}{new.split('/')[-1][:-3]} import".encode() in written[path]


def test_module_shipped_on_its_own_is_not_split(tmp_path):
    files = {"orders.py": orders(), "pyproject.toml": "[tool.setuptools]\npy-modules = ['orders']"}
    with pytest.raises(Declined, match="single module"):
        split(files, tmp_path, "orders.py")


@pytest.mark.parametrize("wish", ["orders", "../x", "os", "class", "test_x", "utils", "A b", ""])
def test_unfit_wish_is_passed_over(wish, tmp_path):
    assert list(split(PACKAGE | {PATH: orders()}, tmp_path, wish=wish)) == [PATH, NEW]


BEFORE = '''\
#!/usr/bin/env python
# Copyright the authors.
"""Orders."""

from __future__ import annotations

import math
import os
from dataclasses import dataclass, replace  # why
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from decimal import Decimal


class Orders:
    home = os.sep

    def copy(self):
        return replace(self)

    def clear(self):
        self.home = None
        self.size = 0
        return self


# --- Invoices ---

STEP = 1
"""What one invoice adds."""


# Frozen, as it is hashed.
@dataclass(frozen=True)
class Invoice:
    total: int


def invoice_total(orders: Orders, rate: Decimal) -> int:
    return math.floor(rate) + STEP  # é
    # Never reached.
'''
OLD = '''\
#!/usr/bin/env python
# Copyright the authors.
"""Orders."""

from __future__ import annotations

import os
from dataclasses import replace  # why

from .invoices import (
    STEP as STEP,
    Invoice as Invoice,
    invoice_total as invoice_total,
)


''' + BEFORE[BEFORE.index("class Orders") : BEFORE.index("\n\n# ---")]
MOVED = '''\
# Copyright the authors.

"""The invoices part of shop.orders."""

from __future__ import annotations

import math
from dataclasses import dataclass  # why
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from decimal import Decimal
    from .orders import Orders


''' + BEFORE[BEFORE.index("# ---") :]


@pytest.mark.parametrize(("start", "end"), [("", "\n"), ("\ufeff", "\r\n")], ids=["LF", "CRLF"])
def test_text_of_both_files(start, end, tmp_path):
    before, old, moved = ((start + t.replace("\n", end)).encode() for t in (BEFORE, OLD, MOVED))
    written = split(PACKAGE | {PATH: before}, tmp_path, wish="invoices")
    assert written == {PATH: old, "shop/invoices.py": moved}


@pytest.mark.parametrize("isort", ["", "force-single-line = true", "combine-as-imports = true"])
def test_result_passes_the_projects_ruff(isort, tmp_path):
    config = f"[lint]\nselect = ['E', 'F', 'I', 'PLC', 'RUF100']\n[lint.isort]\n{isort}"
    text = orders("import math\nimport os\n", "math.pi + len(os.sep)")
    files = PACKAGE | {
        PATH: text,
        "ruff.toml": config,
        "app.py": "from shop.orders import os\n\nos",
    }
    files |= split(files, tmp_path)
    assert "passed" in run(files, tmp_path, "-m", "ruff", "check", "--no-cache", "shop")
    assert "already" in run(files, tmp_path, "-m", "ruff", "format", "--check", "shop")


def test_tidying_goes_on_where_the_project_pins_another_ruff(tmp_path):
    files = PACKAGE | {
        PATH: orders("import math\nimport os\n", "math.pi + len(os.sep)"),
        "app.py": "from shop.orders import os\n\nos",
    }
    rules = "[lint]\nselect = ['F', 'I', 'PLC']\n"
    pinned = {"ruff.toml": "required-version = '==0.0.1'\nextend = 'ci/a.toml'", "ci/a.toml": rules}
    tidied = split(files | {"ruff.toml": rules}, tmp_path)
    assert split(files | pinned, tmp_path) == tidied != split(files, tmp_path)


@pytest.mark.parametrize(("base", "taken"), [("ABC", {"Line"}), ("Model", {"Line", "Cart"})])
def test_fields_need_their_types_where_a_base_may_read_them(base, taken):
    text = f"class Line({base}):\n    cart: 'Cart'\nclass Cart: ..."
    module = BlockGraph(project({PATH: text}), PATH)
    assert {block.name for block in module.moved_with(module.owners(["Line"]))} == taken


def classes(*headers):
    return "".join(f"class {header}:\n    a = 1\n    b = 2\n" for header in headers)


GROUPS = {
    "family of classes": (
        classes("BaseCell", "Text(BaseCell)", "Bar(Text)", "Sheet", "Page", "Book"),
        "cells: BaseCell, Text and Bar",
    ),
    "same last word": (
        classes("LateError", "LostError", "VoidError", "Cart", "Till"),
        "errors: LateError, LostError and VoidError",
    ),
    "calls, whatever the names": (
        "def ship(): pack()\ndef track(): pack()\ndef pack():\n    pass\n" + classes("Orders"),
        "pack: pack, ship and track",
    ),
    "own constant over a shared helper": (
        "A = 1\ndef helper(): ...\n" + family("tax", "helper()") + family("fee", "A") + "helper\n",
        "fee: fee_0, fee_1, fee_2 and 2 more",
    ),
}


@pytest.mark.parametrize(("text", "best"), GROUPS.values(), ids=GROUPS)
def test_best_group(text, best):
    group = find_groups(BlockGraph(project({PATH: text}), PATH), 1000)[0]
    assert f"{group.topic}: {group.summary()}" == best
