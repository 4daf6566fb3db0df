import ast

import pytest

from vibebot.scan.index.exports import may_bind
from vibebot.scan.index.module import read_module
from vibebot.scan.index.resolver import define, lineage
from vibebot.scan.index.symbol_changes import Changed, symbol_changes
from vibebot.scan.index.symbols import Symbol, named
from vibebot.scan.source.change import Change

LIBRARY = "class Cart:\n    def total(self): ...\n\n\nclass Box(Cart): ...\n"


def codebase(files):
    return Change.between({path: text.encode() for path, text in files.items()}, {}).head


def asked(text):
    """The project, and the argument of `ask(...)` in `text`."""
    project = codebase({"shop/cart.py": LIBRARY, "use.py": text})
    calls = (n for n in read_module(project, "use.py").nodes if isinstance(n, ast.Call))
    return project, "use.py", next(n.args[0] for n in calls if ast.unparse(n.func) == "ask")


@pytest.mark.parametrize(
    ("text", "meaning"),
    [
        ("from shop.cart import Cart as C\nask(C)", Symbol("shop/cart.py", "Cart")),
        ("import shop.cart\nask(shop.cart.Box.total)", Symbol("shop/cart.py", "Cart.total")),
        ("from shop.cart import *\nask(Box())", Symbol("shop/cart.py", "Box")),
        ("def f():\n    from shop import cart\n    ask(cart)", Symbol("shop/cart.py")),
        ("from os import path\nask(path.join)", "os.path.join"),
        ("ask(len)", "builtins.len"),
        ("from shop.cart import Cart\ndef f(Cart): ask(Cart)", ""),
        ("from shop.cart import Cart\n[ask(Cart) for Cart in ()]", ""),
        ("from shop.cart import Cart\ndef f[Cart](): ask(Cart)", ""),
        ("x = 1\nclass A:\n    x = ask(x)", Symbol("use.py", "x")),
        ("x = 1\nclass A:\n    x = 2\n    def f(self): ask(x)", Symbol("use.py", "x")),
        ("type Id = int\nask(Id)", Symbol("use.py", "Id")),
        ("class A(A.B): ...\nask(A.missing)", ""),
    ],
)
def test_what_a_name_certainly_means(text, meaning):
    assert define(*asked(text)) == meaning


def test_a_name_bound_twice_has_no_certain_meaning():
    question = asked(
        "try:\n    from shop import cart\nexcept OSError:\n    cart = 0\nask(cart.Box)"
    )
    assert define(*question) == ""


def test_a_shared_base_comes_after_all_its_heirs():
    project = codebase({"m.py": "class A: ...\nclass B(A): ...\nclass C(A): ...\nclass D(B, C): 0"})
    assert [cls.name for cls in lineage(project, named(project, ["m.py"], "D"))] == [*"DBCA"]


def test_a_mesh_of_star_imports_is_followed_once():
    files = {f"s{n}.py": "".join(f"from s{m} import *\n" for m in range(n)) for n in range(60)}
    project = codebase(files | {"s0.py": "here = 1\n"})
    assert may_bind(project, "s59.py", "here")
    assert not may_bind(project, "s59.py", "nowhere")


@pytest.mark.parametrize(
    ("old", "new", "changed"),
    [
        ("def f(a): return 1", "# One.\ndef f(a): return 1", None),
        ("def f(a): return 1", "def f(a: int): return 2", Changed.TEXT | Changed.TYPES),
        ("def f(a): return 1", "async def f(a): return 1", Changed.TEXT | Changed.ASYNC),
        ("def f(a): return 1", "def f(a, b): return 1", Changed.TEXT | Changed.SHAPE),
        ("def f(a): return 1", "def f(a): return 1, 2", Changed.TEXT | Changed.RESULT),
        ("class f(int): ...", "class f(str): ...", Changed.SHAPE),
        ("def f(a): return 1", "g = 1", Changed.GONE),
    ],
)
def test_what_a_diff_did_to_a_symbol(old, new, changed):
    found = symbol_changes(Change.between({"m.py": old.encode()}, {"m.py": new.encode()}))
    assert {key: each.changed for key, each in found.items()} == (
        {("m.py", "f"): changed} if changed else {}
    )
