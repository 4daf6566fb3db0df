import pytest

from tests.helpers import change
from vibebot.scan.rules.public_names import detect
from vibebot.scan.settings import ScanSettings

INIT = 'from shop._cart import Cart, price as cost\n\n__all__ = ["Cart", "cost"]\n'
CART = """\
def price(amount, rate=0): ...
def helper(a): ...
class Cart:
    def __init__(self, owner): ...
    def add(self, item): ...
    def _tidy(self): ...
"""
LIBRARY = {"pyproject.toml": '[project]\nname = "shop"\n', "shop/__init__.py": INIT}


def notes(edits, before=LIBRARY):
    diff = change(before | {"shop/_cart.py": CART}, edits)
    return [found.message for found in detect(diff, list(edits), ScanSettings())]


@pytest.mark.parametrize(
    ("old", "new", "named"),
    [
        ("rate=0", "rate=0, tax=0", None),
        ("rate=0", "rate=1, *more, **options", None),
        ("helper(a)", "helper()", None),
        ("_tidy(self)", "_tidy(self, now)", None),
        ("add(self", "add(cart", None),
        ("rate=0", "rate", "cost"),
        ("rate=0", "*, rate=0", "cost"),
        ("rate=0", "tax=0", "cost"),
        ("amount, rate=0", "amount", "cost"),
        ("amount,", "amount, /,", "cost"),
        ("self, owner", "self, owner, *, shop", "Cart"),
        ("self, item", "self, item, count", "Cart.add"),
    ],
)
def test_parameters(old, new, named):
    said = (
        f"`shop` has parameters that refuse old calls of `{named}`, which other projects may use."
    )
    assert notes({"shop/_cart.py": CART.replace(old, new)}) == ([said] if named else [])


def test_one_note_lists_all_that_a_package_lost():
    cart = CART.replace("def add", "def put").replace("self, owner", "self")
    (note,) = notes({"shop/__init__.py": INIT.replace(', "cost"', ""), "shop/_cart.py": cart})
    assert (
        "no longer has `Cart.add`, `cost`, and has parameters that refuse old calls of `Cart`"
        in note
    )


def test_a_deleted_module_is_a_loss_and_a_moved_definition_is_not():
    before = LIBRARY | {"shop/tax.py": '__all__ = ["vat"]\nvat = 1\n'}
    assert "no longer has `tax.vat`" in notes({"shop/tax.py": None}, before)[0]
    init = INIT.replace("_cart", "_basket")
    assert notes({"shop/_cart.py": None, "shop/_basket.py": CART, "shop/__init__.py": init}) == []


def test_a_package_that_declares_nothing_promises_no_parameters():
    before = LIBRARY | {"shop/__init__.py": INIT.partition("\n")[0]}
    assert notes({"shop/_cart.py": CART.replace("rate=0", "rate")}, before) == []
