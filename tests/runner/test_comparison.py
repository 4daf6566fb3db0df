"""Two versions of a function, on the inputs that a real test gives it."""

import pytest

from tests.helpers import as_bytes
from vibebot.runner.comparison import compare
from vibebot.scan.index.symbols import Symbol

pytestmark = pytest.mark.slow


@pytest.fixture
def compared(workspace_of):
    def run(code, old, new, *steps, name="f", **settings):
        body = "".join(f"        {step}\n" for step in steps)
        test = "import unittest\nfrom m import *\n"
        test += f"class T(unittest.TestCase):\n    def test(self):\n{body}"
        workspace = workspace_of({}, {"m.py": code, "test_m.py": test}, **settings)
        other = as_bytes({"m.py": code.replace(old, new)})
        head, watched = workspace.change.head, [Symbol("m.py", name)]
        comparison = compare(workspace.runner, head, ["test_m.py"], watched, [other], seconds=20)
        assert comparison.passed
        return comparison

    return run


def differences(comparison):
    return {
        call.shown: tuple(each and (each.shown or each.kind) for each in call.behaviours)
        for call in comparison.calls
        if len(set(call.behaviours)) > 1
    }


def test_a_variation_tells_two_versions_apart(compared, either_python):
    code = "def f(items, size):\n    return items // size + 1\n"
    steps = ("assert f(45, 20) == f(45, size=20) == 3",)
    found = compared(code, "items // size + 1", "-(-items // size)", *steps, python=either_python)
    assert found.examples == 1
    assert differences(found)["f(20, 20)"] == ("2", "1")
    assert "f(45, 20)" not in differences(found)


CART = """\
class Base:
    def f(self, *more, **named): return 0
class Cart(Base):
    def __init__(self): self.prices, self.__fee = [3], 1
    def f(self, *more, rate=2, **named):
        self.prices.append(super().f())
        return self.__fee + rate * self.prices[0]
"""
CASES = {
    "recursion": ("def f(n):\n    return n and 1 + f(n - 1)\n", "1 +", "2 +", "f(3)", ("3", "6")),
    "constant": ("A = 1\ndef f(n):\n    return A\n", "A = 1", "A = 2", "f(3)", ("1", "2")),
    "new import": (
        "def f(n):\n    return n\n",
        "def f(n):\n    return n",
        "import math\ndef f(m):\n    return math.factorial(m)",
        "f(3)",
        ("3", "6"),
    ),
    "generator": ("def f(n):\n    yield n\n    yield 1\n", "1", "2", "f(3)", ("[3, 1]", "[3, 2]")),
    "printing": (
        "def f(n):\n    print(1)\n",
        "1",
        "2",
        "f(3)",
        tuple(f"the output '{n}\\n'" for n in "12"),
    ),
    "crash": (
        "def f(n):\n    return n\n",
        "n n",
        "n 3 // n * n",
        "f(0)",
        ("0", "ZeroDivisionError"),
    ),
    "hang": (
        "def f(n):\n    while n > 3: n -= 1\n",
        "-=",
        "+=",
        "f(4)",
        ("None", "hung"),
    ),
}


@pytest.mark.parametrize(("code", "old", "new", "call", "shown"), CASES.values(), ids=CASES)
def test_difference(compared, code, old, new, call, shown):
    found = compared(code, old, new, "result = f(3)", "hasattr(result, 'send') and list(result)")
    assert (differences(found)[call], found.examples) == (shown, 1)


def test_objects_are_varied_in_forks_only(compared):
    steps = ("cart = Cart()", "assert (cart.f(1, a=2), cart.prices) == (7, [3, 0])")
    found = compared(CART, "prices[0]", "prices[-2]", *steps, name="Cart.f")
    assert [shown.partition(" with ")[2] for shown in differences(found)] == ["self.prices = []"]


def test_a_raise_statement_is_no_crash(compared):
    code = "def f(n):\n    if not n: raise ValueError\n    return 1 / n\n"
    found = compared(code, "not n", "n < 0", "f(1)")
    (call,) = (call for call in found.calls if call.shown == "f(0)")
    assert [each.kind for each in call.behaviours] == ["raised", "crashed"]


@pytest.mark.parametrize(
    "body", ["return time.time_ns() + 1", "return open('log', 'a').write('x') + 1"]
)
def test_what_is_unstable_or_has_effects_is_left_out(compared, body):
    steps = ("f(3)", "assert not os.path.exists('log') or open('log').read() == 'x'")
    found = compared(f"import os, time\ndef f(n):\n    {body}\n", "+ 1", "+ 2", *steps)
    assert (found.calls, found.examples) == ((), 1)
