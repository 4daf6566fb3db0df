"""`vibebot demo`."""

import os
import shlex
import sys
from pathlib import Path

import click

from vibebot.cli.options import Output, echo
from vibebot.errors import CannotRun
from vibebot.report.plain import one_line
from vibebot.review import review
from vibebot.sample import create_repository
from vibebot.workdir import private_workdir
from vibebot.workspace import Options

_BEFORE = {
    "shop/__init__.py": "",
    "shop/billing.py": "def calc_total(prices):\n    return sum(prices)\n",
    "shop/orders.py": """\
from shop.billing import calc_total


def checkout(prices):
    return round(calc_total(prices), 2)
""",
    "shop/shipping.py": "def fee(amount):\n    return 0 if amount >= 50 else 5\n",
    "tests/__init__.py": "",
    "tests/test_orders.py": """\
import unittest

from shop.orders import checkout


class Orders(unittest.TestCase):
    def test_checkout(self):
        self.assertEqual(checkout([10, 2.5]), 12.5)
""",
    "tests/test_shipping.py": """\
import unittest

from shop.shipping import fee


class Shipping(unittest.TestCase):
    def test_free_from_50(self):
        self.assertEqual([fee(49), fee(50), fee(51)], [5, 0, 0])
""",
}
_STAGED = {
    "shop/billing.py": "def order_total(prices):\n    return sum(prices)\n",
    "shop/shipping.py": """\
FREE_FROM = 50


def fee(amount):
    return 0 if amount > FREE_FROM else 5
""",
}


@click.command()
@click.argument("folder", required=False, type=click.Path(file_okay=False, path_type=Path))
def demo(folder: Path | None) -> None:
    """Review a small repository with planted problems. No model is needed.

    Name a new FOLDER to keep the repository, and try `vibebot apply` in it.
    """
    if folder and folder.exists() and any(folder.iterdir()):
        raise CannotRun(f"{folder} is not empty; name a new folder")
    echo("The staged change renames a function and names a constant. Both files look fine.\n")
    with private_workdir() as temporary:
        root = (folder or temporary / "shop").resolve()
        create_repository(root, _BEFORE, _STAGED)
        Output().show(review(Options(mode="no-model", cwd=root)))
    command = shlex.quote(sys.argv[0]) if os.access(sys.argv[0], os.X_OK) else "vibebot"
    kept = (
        f"The repository is in {root}."
        if folder
        else f"To try that, keep it: {command} demo FOLDER"
    )
    echo(f"\n{one_line(kept)}")
