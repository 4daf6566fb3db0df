import pytest

from tests.repair.split.projects import project, run
from vibebot.repair.split.blocks import Declined
from vibebot.repair.split.cycle import find_cuts
from vibebot.repair.split.plan import plan_split
from vibebot.scan.finding import Finding
from vibebot.scan.layout import existing_findings
from vibebot.scan.settings import ScanSettings

FINDING = Finding("import-cycle", "warning", "shop/tax.py", 1, 1, "")
ORDERS = "from shop.tax import tax\n\nRATE = 2\n\n\ndef total():\n    return tax() + 1\n"


def shop(statement, use, orders=ORDERS):
    tax = f"{statement}\n\n\ndef tax():\n    return {use}\n"
    return {"shop/__init__.py": "", "shop/orders.py": orders, "shop/tax.py": tax}


CASES = {
    "from-import that raises": shop("from shop.orders import RATE", "RATE"),
    "relative, renamed": shop("from .orders import RATE as R", "R"),
    "module from its package": shop("from . import orders", "orders.RATE"),
    "dotted": shop("import shop.orders", "shop.orders.RATE"),
    "module with an alias": shop("import shop.orders as o", "o.RATE"),
    "through a third module": shop("from shop.view import RATE", "RATE")
    | {
        "shop/view.py": "from shop import orders\n\nRATE = 2\n\n\ndef show():\n    orders.total()\n"
    },
    "through the package": shop("from . import RATE", "RATE", "from shop import RATE, total")
    | {"shop/__init__.py": ORDERS},
}


@pytest.mark.parametrize("files", CASES.values(), ids=CASES)
def test_cycle_is_cut(files, tmp_path):
    cut = find_cuts(project(files), FINDING)[0]
    after = files | plan_split(cut.module, cut.group, tmp_path, cut=cut).files
    assert cut.group.summary() == "RATE"
    assert existing_findings(project(after), after, ScanSettings()) == []
    for first in ("tax", "orders"):
        probe = f"import shop.{first}; from shop.orders import RATE, total; print(RATE, total())"
        assert run(after, tmp_path, "-c", probe) == "2 3\n"


HOLDS = {
    "each needs the other": (shop("from shop.orders import total", "total()"), "leads back"),
    "module passed around": (shop("from shop import orders", "vars(orders)"), "attributes"),
    "no cycle": (shop("import os", "os"), "not on an import cycle"),
}


@pytest.mark.parametrize(("files", "reason"), HOLDS.values(), ids=HOLDS)
def test_declines(files, reason):
    with pytest.raises(Declined, match=reason):
        find_cuts(project(files), FINDING)
