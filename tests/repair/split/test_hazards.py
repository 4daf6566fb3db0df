"""Forms of a module that a split must carry over whole, or else leave alone."""

import pytest

from tests.repair.split.projects import NEW, PATH, orders, project, run, split
from tests.repair.split.test_cycle import FINDING, ORDERS, shop
from tests.repair.split.test_move import CALL, PACKAGE
from vibebot.repair.split.block_graph import BlockGraph
from vibebot.repair.split.blocks import Declined
from vibebot.repair.split.cycle import find_cuts
from vibebot.repair.split.groups import find_groups
from vibebot.repair.split.plan import plan_split

BY_PLATFORM = """
    import sys

    if sys.platform == "win32":
        END = 2
    else:
        END = 1
"""
SHADOWED = "RATE = 3\n\n\nclass Fee:\n    RATE = RATE\n"
LITERAL = "from typing import Literal\n\n\nclass Kind:\n    A = 1\n"
OPTIONAL = "try:\n    import json, math\nexcept ImportError:\n    json = math = None\n"

# The module, and what has to be in the new one.
CARRIED = {
    "a class that reads its namesake": (orders(SHADOWED, "Fee.RATE"), "RATE = 3"),
    "a member in a Literal": (
        orders(LITERAL).replace("(value=1)", "(value: Literal[Kind.A, 'orders'] = 1)"),
        "class Kind",
    ),
    "half of an optional import": (orders(OPTIONAL, "math.pi", "json"), "import json, math"),
    "a linter's pragma": (
        orders("import math\n\n# ruff: noqa: E501\n\n", "math.pi"),
        "# ruff: noqa: E501",
    ),
    "an annotation that names what stays": (
        orders().replace("(value=1)", "(value: 'orders' = 1)"),
        "from typing import TYPE_CHECKING\n\nif TYPE_CHECKING:\n    from .orders import orders\n",
    ),
}


@pytest.mark.parametrize(("text", "carried"), CARRIED.values(), ids=CARRIED)
def test_the_new_module_gets(text, carried, tmp_path):
    files = PACKAGE | {PATH: text}
    written = split(files, tmp_path)
    assert carried in written[NEW].decode()
    assert run(files, tmp_path, "-c", CALL) == run(written, tmp_path, "-c", CALL)


HELD = {
    "a name defined by platform": (orders(BY_PLATFORM, "END"), "line 3 has to run in its place"),
    "sorted by __module__": (
        orders(bottom="def own(f):\n    return f.__module__ == __name__"),
        "picks out its own definitions",
    ),
    "a name made at run time": (
        orders(result="MADE", bottom="globals().update(MADE=1)"),
        "MADE, which is created at run time",
    ),
    "binary": (b"\0\0", "binary"),
}


@pytest.mark.parametrize(("text", "reason"), HELD.values(), ids=HELD)
def test_no_split_if(text, reason, tmp_path):
    with pytest.raises(Declined, match=reason):
        split(PACKAGE | {PATH: text}, tmp_path)


def test_no_split_if_every_name_for_the_new_module_is_taken(tmp_path):
    taken = (NEW, "shop/_orders_invoice.py", "shop/orders_invoice_base.py")
    with pytest.raises(Declined, match="is free for the new module"):
        split(PACKAGE | {PATH: orders()} | dict.fromkeys(taken, ""), tmp_path)


@pytest.mark.parametrize(
    ("heading", "body", "keeps_its_turn"),
    [
        ("Unit", "self.size = 1", False),
        ("Unit", "Unit.last = self", True),
        ("Unit", "print('made')", True),
        ("Unit(library.Model)", "self.size = 1", True),
    ],
)
def test_an_instance_keeps_its_turn_if_making_it_has_an_effect(heading, body, keeps_its_turn):
    text = f"print('first')\nclass {heading}:\n    def __init__(self):\n        {body}\n"
    module = BlockGraph(project({PATH: f"{text}ONE = Unit()\n"}), PATH)
    assert ("has to run in its place" in module.obstacle(module.owners(["ONE"]))) == keeps_its_turn


def test_an_instance_goes_with_its_class():
    text = orders("class Invoice:\n    total = 0\n\n\nEMPTY = Invoice()\n", "Invoice")
    group = find_groups(BlockGraph(project({PATH: text}), PATH), 1000)[0]
    assert {"Invoice", "EMPTY"} <= {block.name for block in group.blocks}


def test_a_rule_of_ruffs_that_newly_fails_is_named(tmp_path):
    rules = "[lint]\nselect = ['D100']\n[lint.per-file-ignores]\n'orders.py' = ['D100']"
    module = BlockGraph(project(PACKAGE | {PATH: orders(), "ruff.toml": rules}), PATH)
    patch = plan_split(module, find_groups(module, 1000)[0], tmp_path)
    assert "ruff now reports D100" in patch.note


@pytest.mark.parametrize(
    ("files", "reason"),
    [
        (shop("import shop.orders", "1"), "uses no definition by name"),
        (shop("from shop.orders import os", "os", f"import os\n{ORDERS}"), "not a definition"),
    ],
)
def test_no_cut_if_nothing_that_is_taken_can_move(files, reason):
    files["shop/tax.py"] += "\n\ndef other():\n    return __file__\n"
    files["shop/tax.py"] = files["shop/tax.py"].replace("return ", "return other(), ", 1)
    with pytest.raises(Declined, match=reason):
        find_cuts(project(files), FINDING)


@pytest.mark.parametrize("package", ["shop.", "."])
def test_the_new_import_joins_those_from_its_package(package, tmp_path):
    first = f"from {package}tax import due\n"
    files = PACKAGE | {"shop/tax.py": "due = 1", PATH: orders(first, bottom="due")}
    assert split(files, tmp_path)[PATH].decode().startswith(f"{first}from {package}orders_invoice")
