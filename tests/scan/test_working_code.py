"""Python runs each of these programs, so the scan may find no error in it."""

from textwrap import dedent

import pytest

from tests.helpers import change
from tests.scan.programs import diff, errors, output, run

NEW_PROGRAMS = {
    "fallbacks for names that an older Python has": """
        import inspect
        try:
            text = str
        except NameError:
            text = unicode
        try:
            spec = inspect.getfullargspec
        except AttributeError:
            spec = inspect.getargspec
    """,
    "methods that setattr gives an instance": """
        class Client:
            def __init__(self):
                for verb in "get post".split():
                    setattr(self, verb, lambda: 1)
            def ping(self):
                return self.get()
        Client().ping()
        Client().post()
    """,
    "a callback that comes through __dict__": """
        class Job:
            def __init__(self, **hooks):
                self.__dict__.update(hooks)
            def run(self):
                return self.on_done()
        Job(on_done=print).run()
    """,
    "a decorator's wrapper stores on self": """
        def counted(f):
            def wrapper(self):
                self.calls = 1
                return f(self)
            return wrapper
        class B:
            def __init__(self): self.a = 1
            @counted
            def run(self):
                return self.calls
        B().run()
    """,
    "methods that a loop gives the class afterwards": """
        class Log:
            def __init__(self): self.a = 1
            def all(self):
                return self.log_info()
        for level in ("info", "warn"):
            setattr(Log, "log_" + level, lambda self: 1)
        Log().all()
        print(Log().log_warn)
    """,
    "operators that a loop gives the class afterwards": """
        import operator
        class V:
            def __init__(self): self.x = 1
        for op in ("add", "sub"):
            setattr(V, f"__{op}__", lambda a, b: 1)
        V() + V()
    """,
    "a local from the previous round has a global namesake": """
        last = 0
        def gaps(items):
            for n, item in enumerate(items):
                if n:
                    print(item - last)
                last = item
        gaps([1, 2])
    """,
    "a loop assigns a local that has a global namesake": """
        def final(items):
            for item in items:
                result = item
            return result
        result = final([1])
    """,
    "a branch assigns a local that the script also uses": """
        def pick(kind):
            if kind == "a":
                value = 1
            return value
        value = pick("a")
    """,
    "a protocol declares an async generator": """
        import asyncio
        from typing import Protocol, AsyncIterator
        class Source(Protocol):
            async def rows(self) -> AsyncIterator[int]: ...
        class Db:
            async def rows(self):
                yield 1
        async def show(source: Source):
            async for row in source.rows():
                print(row)
        asyncio.run(show(Db()))
    """,
    "an instance replaces its own method": """
        class A:
            def __init__(self):
                self.send = lambda a, b: 1
            def send(self): ...
        A().send(1, 2)
    """,
    "a function is replaced through global": """
        def log(): ...
        def setup():
            global log
            log = lambda x: 1
        def go():
            log(1)
        setup(); go()
    """,
    "a base's hook only returns": '''
        class Base:
            def items(self):
                """Subclasses give them."""
                return
            def run(self):
                return [x for x in self.items()]
        Sub = type("Sub", (Base,), {"items": lambda s: []})
        Sub().run()
    ''',
    "a method fills an attribute that was None": """
        class A:
            def __init__(self):
                self.conn = None
                self.open()
                self.conn.upper()
                print(self.conn + "a", len(self.conn))
            def open(self):
                self.conn = "a"
        A()
    """,
    "an enum gives its members attributes": """
        import enum
        class S(enum.Enum):
            def __new__(cls, v, label):
                obj = object.__new__(cls)
                obj._value_ = v
                obj.label = label
                return obj
            A = 1, "a"
        S.A.label.upper()
        S.A.value + 1
        S(1)
    """,
    "a frozen dataclass sets an attribute the long way": """
        from dataclasses import dataclass
        @dataclass(frozen=True)
        class A:
            a: int
            def __post_init__(self):
                object.__setattr__(self, "b", 2)
        A(1).b
    """,
    "a subclass adds the setter": """
        class A:
            @property
            def x(self): return 1
        class B(A):
            @A.x.setter
            def x(self, v): pass
        B().x = 1
    """,
    "an abstract class makes one of its subclasses": """
        import abc
        class A(abc.ABC):
            def __new__(cls, *a):
                return object.__new__(B)
            @abc.abstractmethod
            def go(self): ...
        class B(A):
            def __init__(self, x): ...
            def go(self): ...
        A(1)
    """,
    "coroutines that are looked at, and awaited later": """
        import asyncio
        async def f(): return 1
        async def main():
            jobs = []
            jobs += f(),
            c = f()
            print("starting", c)
            await asyncio.gather(*jobs, c)
            d = f()
            for _ in range(1):
                await d
            e = f() if jobs else None
            if e: await e
            if (g := f()) is not None:
                await g
            h = f()
            print(h.__qualname__)
            await h
        asyncio.run(main())
    """,
}
EDITS = {
    "an attribute moves to a helper that takes self": """
        --- main.py
        +def _setup(self):
        +    self.db = 1
        class App:
            def __init__(self):
        -        self.db = 1
        +        _setup(self)
            def run(self):
                return self.db
        print(App().run(), App().db)
    """,
    "a function becomes async behind a wrapper of the same name": """
        --- lib.py
        +import asyncio
        -def get(): return [1]
        +async def get(): return [1]
        +_get = get
        +get = lambda: asyncio.run(_get())
        --- main.py
        from lib import get
        print(get()[0])
    """,
    "a namespace package has a module named after a standard one": """
        --- app/core/logging.py
        +import logging
        +LOG = logging.getLogger("app")
        --- app/core/config.py
        +from logging import INFO
        --- main.py
        +from app.core import config, logging
    """,
    "such a module is loaded only by a string": """
        --- app/commands/json.py
        +import json
        +json.dumps(1)
        --- main.py
        +import importlib
        +importlib.import_module("app.commands.json")
    """,
    "a test replaces the method that it calls": """
        --- main.py
        +from unittest import mock
        +class Mailer:
        +    def send(self): ...
        +def test_patched():
        +    with mock.patch.object(Mailer, "send"):
        +        Mailer().send(1, urgent=True)
        +def test_stored():
        +    mailer = Mailer()
        +    mailer.send = print
        +    mailer.send(1, end="")
        +test_patched(), test_stored()
    """,
    "a mock stands in for the annotated class": """
        --- main.py
        +from unittest import mock
        +class Real:
        +    def __init__(self): self.a = 1
        +def t(r: Real):
        +    r.assert_not_called()
        +    r.reset_mock()
        +t(mock.Mock())
    """,
    "an object changes its class": """
        --- main.py
        +class Open:
        +    def close(self):
        +        self.__class__ = Closed
        +        self.reopen()
        +class Closed:
        +    def reopen(self): ...
        +o = Open(); o.close()
    """,
    "a standard base takes a method over": """
        --- main.py
        -class Bag:
        -    def __init__(self): self.d = {}
        -    def keys(self): return self.d.keys()
        +import collections
        +class Bag(collections.UserDict):
        +    pass
        def show(bag):
            return list(bag.keys())
        print(show(Bag()), list(Bag().keys()))
    """,
    "methods become class methods": """
        --- lib.py
        class A:
        -    @staticmethod
        -    def make(a, b): return a - b
        +    @classmethod
        +    def make(cls, a, b): return a - b
        -    def two(self, a, b): return a - b
        +    @classmethod
        +    def two(cls, a, b): return a - b
        --- main.py
        from lib import A
        print(A.make(2, 1), A().make(2, 1), A().two(3, 1))
    """,
    "plain functions still return something to await": """
        --- lib.py
        import asyncio
        -async def get(): return await asyncio.sleep(0, 1)
        +def get(): return asyncio.sleep(0, 1)
        -async def nap(): await asyncio.sleep(0)
        +def nap():
        +    task = asyncio.ensure_future(asyncio.sleep(0))
        +    return task
        --- main.py
        import asyncio, lib
        async def main():
            await lib.nap()
            print(await lib.get())
        asyncio.run(main())
    """,
    "a list becomes a generator": """
        --- lib.py
        def rows():
        -    return [(1, 2)]
        +    yield 1, 2
        --- main.py
        from lib import rows
        for a, b in rows(): print(a)
        print(dict(rows()), sorted(rows()))
    """,
    "a module sets its constants by name": """
        --- lib.py
        -A = 1
        +import sys
        +this = sys.modules[__name__]
        +for k in "A": setattr(this, k, 1)
        --- main.py
        import lib
        print(lib.A)
    """,
    "a fallback that never runs names a module that is gone": """
        --- main.py
        +try:
        +    import json
        +except ImportError:
        +    from shop import json
    """,
    "a test of the version comes first": """
        --- pyproject.toml
        project.requires-python = ">=3.9"
        --- main.py
        +import asyncio, sys, typing
        +def a():
        +    if sys.version_info < (3, 11):
        +        sys.exit(1)
        +    return asyncio.TaskGroup
        +def b():
        +    assert sys.hexversion >= 0x30B0000
        +    return typing.Self
        +PY311 = sys.version_info[1] > 10
        +def c():
        +    return PY311 and typing.Never
        +a(), b(), c()
    """,
    "a late import makes a cycle work from the side in use": """
        --- a.py
        def first(): return 1
        from b import second
        --- b.py
        +from a import first
        def second(): return 2
        --- main.py
        import a
    """,
    "a class decorator swaps a field": """
        --- main.py
        +def model(cls):
        +    cls.__init__ = lambda self: setattr(self, "size", "a")
        +    return cls
        +class Slot:
        +    def __init__(self): self.n = 1
        +@model
        +class A:
        +    size = Slot()
        +    def get(self): return self.size.upper()
        +A().get()
    """,
    "a caller asks whether there is anything to await": """
        --- lib.py
        -async def get(): return 1
        +def get(): return 1
        --- main.py
        import asyncio, inspect
        from lib import get
        async def main():
            return await get() if inspect.iscoroutinefunction(get) else get()
        print(asyncio.run(main()))
    """,
    "a caller returns the coroutine to its decorator": """
        --- lib.py
        -def get(): return 1
        +async def get(): return 1
        --- main.py
        import asyncio, inspect
        from lib import get
        def settle(f):
            return lambda: asyncio.run(r) if inspect.iscoroutine(r := f()) else r
        @settle
        def load():
            return get()
        print(load())
    """,
    "a subclass replaces the method that makes the new call": """
        --- main.py
        class Base:
        -    def step(self): return 1
        -    def run(self): return self.step()
        +    def step(self, n): return n
        +    def run(self): return self.step(1)
        class Own(Base):
            def step(self): return 2
            def run(self): return self.step()
        print(Own().run())
    """,
    "strings that need not lead into the project": """
        --- main.py
        +from unittest.mock import patch
        +import importlib
        +patch("shop.ghost", create=True).start()
        +importlib.import_module(".path", "os")
    """,
}
BREAKS = {
    "the file asks another object for the removed name": """
        --- lib.py
        -def load(): return 1
        +x = 1
        --- main.py
        import lib
        def other(plugin):
            return hasattr(plugin, "load")
        print(lib.load())
    """,
    "an undefined variable is named like an attribute that is asked for": """
        --- main.py
        def f(o):
        -    name = o
            if hasattr(o, "name"): pass
            return name
        print(f(1))
    """,
    "a name is undefined under a test of the program's own version": """
        --- main.py
        def f(args):
            if args["version"]:
        -        print(1)
        +        print(ghost)
        f({"version": 1})
    """,
    "a class is no longer a context manager": """
        --- lib.py
        class B:
            x = 1
        -    def __enter__(self): return 1
        -    def __exit__(self, *a): ...
        --- main.py
        from lib import B
        with B() as b: print(b)
    """,
    "a property becomes a method": """
        --- lib.py
        class B:
        -    @property
            def size(self): return 1
        --- main.py
        from lib import B
        print(B().size + 1)
    """,
    "a result has no length any more": """
        --- lib.py
        def f():
        -    return [1]
        +    yield 1
        --- main.py
        from lib import f
        print(len(f()), f()[0])
    """,
    "a base's constructor needs another argument": """
        --- lib.py
        class B:
        -    def __init__(self): ...
        +    def __init__(self, a): ...
        --- main.py
        from lib import B
        class C(B):
            def __init__(self):
                super().__init__()
        print(bool(C()))
    """,
    "the program enters a cycle from the side that fails": """
        --- a.py
        def first(): return 1
        from b import second
        --- b.py
        +from a import first
        def second(): return 2
        --- main.py
        import b
        print(1)
    """,
    "a re-export moves under TYPE_CHECKING": """
        --- lib.py
        -from decimal import Decimal
        +from typing import TYPE_CHECKING
        +if TYPE_CHECKING:
        +    from decimal import Decimal
        --- main.py
        from lib import Decimal
        print(Decimal(1))
    """,
    "a script lies in a folder whose name is no identifier": """
        --- main.py
        import runpy
        runpy.run_path("my-tools/run.py")
        print(1)
        --- my-tools/run.py
        class A:
            def __init__(self): self.a = 1
        -A().a
        +A().b
    """,
}


@pytest.mark.parametrize("title", NEW_PROGRAMS)
def test_a_new_program_that_runs_has_no_error(title, checker):
    added = change({}, {"main.py": dedent(NEW_PROGRAMS[title])})
    output(added.head)
    assert not errors(added, checker)


@pytest.mark.parametrize("title", EDITS)
def test_an_edit_after_which_the_program_runs_has_no_error(title, checker):
    edit = diff(EDITS[title])
    output(edit.head)
    assert not errors(edit, checker)


@pytest.mark.parametrize("title", BREAKS)
def test_an_edit_that_makes_the_program_raise_has_an_error_in_the_traceback(title, checker):
    edit = diff(BREAKS[title])
    output(edit.base)
    traceback = run(edit.head).stderr
    places = [f'{found.path}", line {found.line},' for found in errors(edit, checker)]
    assert places
    assert all(place in traceback for place in places)


def test_a_helper_may_make_a_field_that_has_no_default(checker):
    code = """
        from dataclasses import dataclass, field
        def required(): return field(repr=False)
        @dataclass
        class Login:
            password: str = required()
            user: str
    """
    added = change({}, {"main.py": code})
    output(added.head)
    assert not errors(added, checker)


def test_a_module_among_the_tests_hides_nothing_that_their_runner_has_loaded(checker):
    before = {"tests/test_a.py": "from types import SimpleNamespace\n"}
    assert not errors(change(before, {"tests/types.py": "Id = int\n"}), checker)


def test_yaml_may_hold_the_escapes_that_json_writes(checker):
    assert not errors(change({}, {"a.yaml": r'smile: "\ud83d\ude00"'}), checker)
