"""After a fix, the program prints what it did before the diff. If it would not, there is no fix."""

import pytest

from tests.repair.rules.shop import propose_for
from tests.scan.programs import diff, output

FIXED = {
    "a field is renamed under a class pattern": """
        --- lib.py
        from dataclasses import dataclass
        @dataclass
        class A:
        -    size: int
        +    length: int
        --- main.py
        from lib import A
        import dataclasses
        a = A(size=1)
        print(a.size)
        match a:
            case A(size=1): print("one")
            case _: print("other")
    """,
    "a field is renamed under dataclasses.replace": """
        --- lib.py
        from dataclasses import dataclass
        @dataclass
        class A:
        -    size: int
        +    length: int
        --- main.py
        from lib import A
        import dataclasses
        a = A(size=1)
        print(dataclasses.replace(a, size=2).size)
    """,
    "a field is renamed under _replace": """
        --- lib.py
        from typing import NamedTuple
        class A(NamedTuple):
        -    size: int
        +    length: int
        --- main.py
        from lib import A
        a = A(size=1)
        print(a._replace(size=2).size, "size".replace("s", "t"))
    """,
    "a parameter's name gains its unit, and nothing else changes": """
        --- lib.py
        -def wait(timeout=0): return timeout * 1000
        +def wait(timeout_seconds=0): return timeout_seconds * 1000
        --- main.py
        from lib import wait
        print(wait(timeout=2))
    """,
    "the new name of a function is taken in one scope": """
        --- lib.py
        -def calc(x): return x + 1
        +def compute(x): return x + 1
        --- main.py
        from lib import calc
        import lib as L
        def f(calc=calc): return calc(1)
        class K:
            calc = staticmethod(calc)
        print(f(), L.calc(2), K.calc(3), (lambda compute: calc(compute))(4))
    """,
    "arguments in brackets and among comments become keywords": """
        --- lib.py
        -def f(a, b, c): return a - b * c
        +def f(a, *, b, c): return a - b * c
        --- main.py
        from lib import f
        print(f((1), (  # x, y
           2), (lambda: 3)()), f(1, (y := 2), 3 if 1 else 0))
    """,
    "keywords become positional": """
        --- lib.py
        -def f(a, b): return a - b
        +def f(a, b, /): return a - b
        --- main.py
        from lib import f
        print(f(a=3, b = 1), f(5, b=1))
    """,
    "await is added inside other expressions": """
        --- lib.py
        -def get(): return 2
        +async def get(): return 2
        --- main.py
        import asyncio
        from lib import get
        async def main():
            print(f"{get()}", -get(), get() ** 2, [get() + 1 for _ in "a"], get().real)
        asyncio.run(main())
    """,
    "a module moves under each form of import": """
        --- p/__init__.py
        --- p/q/__init__.py
        --- p/old.py -> p/q/new.py
        def f(): return 1
        --- main.py
        import p.old
        import p.old as o, os
        from p import old
        from p.old import f as g
        import importlib
        new = 5
        print(p.old.f(), o.f(), old.f(), g(), new, importlib.import_module("p.old").f())
    """,
    "a field() has a mutable default": """
        --- main.py
        from dataclasses import dataclass, field
        @dataclass
        class A:
        -    x: list = field(default_factory=lambda: [1], repr=False)
        +    x: list = field(default=[1], repr=False)
        print(A().x)
    """,
    "__all__ lists a name that is not imported": """
        --- lib.py
        def total(): return 1
        --- api.py
        -__all__ = []
        +__all__ = ["total"]
        --- main.py
        from api import *
        print(1)
    """,
    "a handler's variable is renamed": """
        --- main.py
        def f():
            try: int("x")
        -    except ValueError as error:
        +    except ValueError as problem:
                return type(error)
        print(f())
    """,
    "a restored import has to follow a call that sets the path": """
        --- vendor/helper.py
        def f(): return 1
        --- main.py
        import sys
        def prepare(): sys.path.insert(0, "vendor")
        prepare()
        -import helper
        print(helper.f())
    """,
}
DECLINED = {
    "only the slot is renamed": """
        --- main.py
        class A:
        -    __slots__ = ("size",)
        +    __slots__ = ("length",)
            def __init__(self):
                self.size = 1
            def get(self): return self.size
        print(A().get())
    """,
    "a parameter counts in another unit": """
        --- lib.py
        -def wait(timeout=0): return timeout * 1000
        +def wait(timeout_ms=0): return timeout_ms
        --- main.py
        from lib import wait
        print(wait(timeout=2))
    """,
    "a field counts in another unit": """
        --- lib.py
        from dataclasses import dataclass
        @dataclass
        class A:
        -    price: int
        +    price_cents: int
            def dollars(self):
        -        return self.price
        +        return self.price_cents / 100
        --- main.py
        from lib import A
        print(A(price=3).dollars() == 3)
    """,
    "a parameter says the opposite": """
        --- lib.py
        -def get(verify=False): return "checked" if verify else "unchecked"
        +def get(skip_verify=False): return "unchecked" if skip_verify else "checked"
        --- main.py
        from lib import get
        print(get(verify=True))
    """,
    "a field says the opposite": """
        --- lib.py
        from dataclasses import dataclass
        @dataclass
        class A:
        -    enabled: bool
        +    disabled: bool
        --- main.py
        from lib import A
        print(A(enabled=True))
    """,
    "a function says the opposite": """
        --- lib.py
        -def is_valid(order): return order.count("a") > 0 and order.startswith("a")
        +def is_invalid(order): return not (order.count("a") > 0 and order.startswith("a"))
        --- main.py
        from lib import is_valid
        print(is_valid("a"))
    """,
    "a method gives way to its counterpart": """
        --- lib.py
        class A:
        -    def get_min(self, xs): return sorted(xs, key=abs)[0] if len(xs) > 0 else None
        +    def get_max(self, xs): return sorted(xs, key=abs)[-1] if len(xs) > 0 else None
        --- main.py
        from lib import A
        print(A().get_min([1, 2]))
    """,
    "a function is renamed, and its parameters move": """
        --- lib.py
        -def log(text, level=0):
        +def log_text(text, prefix="", level=0):
            parts = [text, str(level), "end"]
            return " ".join(parts)
        --- main.py
        from lib import log
        print(log("a", 1))
    """,
    "keywords become positional, and are in another order": """
        --- lib.py
        -def f(a, b): return a - b
        +def f(a, b, /): return a - b
        --- main.py
        from lib import f
        print(f(b=3, a=1))
    """,
    "the dropped import was one of two choices": """
        --- main.py
        -try:
        -    import zzz_fast as json
        -except ImportError:
        -    import json
        print(json.dumps(1))
    """,
    "a lambda cannot await": """
        --- lib.py
        -def get(): return 2
        +async def get(): return 2
        --- main.py
        import asyncio
        from lib import get
        async def main():
            print((lambda: get() + 1)())
        asyncio.run(main())
    """,
    "the file has another `field`": """
        --- main.py
        from dataclasses import dataclass
        +def field(): ...
        @dataclass
        class A:
        -    x: tuple = ()
        +    x: list = []
        print(len(A().x))
    """,
    "the name of a function's new module is taken": """
        --- lib.py
        -def total(xs): return sum(xs) + 1
        x = 1
        --- util.py
        +def total(xs): return sum(xs) + 1
        --- main.py
        import lib
        util = 3
        print(lib.total([util]))
    """,
    "a local import is not the module's own": """
        --- main.py
        import json
        def f(a):
        +    if a:
        +        import pickle as json
            return json.dumps(1)
        print(f(0))
    """,
}


@pytest.mark.parametrize("title", FIXED)
def test_fixed(title, checker):
    change = diff(FIXED[title])
    patches, hints = propose_for(change, checker)
    assert patches, hints
    for patch in patches:
        change = change.patched(patch.files)
    assert output(change.head) == output(change.base)


@pytest.mark.parametrize("title", DECLINED)
def test_declined(title, checker):
    assert not propose_for(diff(DECLINED[title]), checker)[0]


def test_code_that_is_too_deep_for_a_fixer_costs_only_the_fix(checker):
    terms = " + ".join("a" * 600)
    text = f"--- lib.py\n-def f(a): return {terms}\n+def g(a): return {terms}\n"
    assert not propose_for(diff(f"{text}--- main.py\nfrom lib import f\nf(1)"), checker)[0]
