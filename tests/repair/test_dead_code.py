import pytest

from tests.helpers import as_bytes, change
from vibebot.repair.dead_code import newly_dead

PRICE = """\
def price(net, cap):
    fee = 2
    total = net + 5
    total += fee
    for step in range(3):
        last = total
        total = min(total, cap)
    log(last)
    return total
"""


@pytest.mark.parametrize(
    ("old", "new", "dead"),
    [
        ("total += fee", "net += fee", "a value of `net`"),
        ("total += fee", "total = fee", "a value of `total`"),
        ("total += fee", "total += net", "a value of `fee`"),
        ("min(total, cap)", "min(total, 9)", "`cap` is never used"),
        ("log(last)", "return log(last)", "can never run"),
        ("fee = 2", "fee = 0", "`fee = 0` has no effect"),
        ("total = net + 5", "total = net + 5\n    total *= 1", "has no effect"),
        ("fee = 2", "fee = 1", ""),
        ("total = net + 5", "total = 0\n    total += net", ""),
        ("total += fee", "total -= fee", ""),
        ("return total", "return last", ""),
        ("fee = 2", "fee = 2\n    later = lambda: rate\n    rate = 3\n    log(later)", ""),
    ],
)
def test_patch_that_leaves_new_lines_without_effect(old, new, dead):
    found = newly_dead(change({}, {"m.py": PRICE}), as_bytes({"m.py": PRICE.replace(old, new)}))
    assert dead in found and bool(found) == bool(dead)


COPY = """\
def copy(orig):
    new = Box(orig.size)
    new.tags["of"] = orig.name
    new.items.extend(orig.items)
    return new
"""


@pytest.mark.parametrize(
    ("ending", "dead"),
    [
        ("return orig", "`new` is built and never used in `copy`"),
        ("return new.sealed()", ""),
        ("orig.keep(new)", ""),
        ("log = logger()\n    log.info(orig)\n    return new", ""),
    ],
)
def test_patch_that_abandons_an_object(ending, dead):
    patched = as_bytes({"m.py": COPY.replace("return new", ending)})
    assert newly_dead(change({}, {"m.py": COPY}), patched) == dead


def test_an_old_line_may_lose_its_use():
    diff = change({"m.py": PRICE}, {"m.py": PRICE.replace("+= fee", "*= fee")})
    assert newly_dead(diff, as_bytes({"m.py": PRICE.replace("+= fee", "+= 3")})) == ""


def test_an_old_assignment_that_overwrites_the_new_branches_cancels_them():
    old = "def f(a):\n    wide = check(a)\n    return wide\n"
    new = old.replace(
        "    wide = check(a)\n", "    if a:\n        wide = 1\n    else:\n        wide = 2\n"
    )
    patched = new.replace("    return", "    wide = check(a)\n    return")
    assert "`wide`" in newly_dead(change({"m.py": old}, {"m.py": new}), {"m.py": patched.encode()})
