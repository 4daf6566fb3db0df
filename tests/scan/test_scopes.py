"""Within one file: where a name lives, which value it has, and what is done with that."""

import ast
import symtable
from pathlib import Path

import pytest

from vibebot.scan.filters import expected
from vibebot.scan.index import uses
from vibebot.scan.index.dotted_paths import PathUse, use_of
from vibebot.scan.index.module import Module
from vibebot.scan.index.nodes import Function
from vibebot.scan.index.uses import Use
from vibebot.scan.source.text import Source


def last(text, name="x"):
    """The module, and the site of the last mention of `name` in it."""
    module = Module(Source.of(text))
    return module, module.site(module.mentions[name][-1])


def tables(table):
    yield table
    for child in table.get_children():
        yield from tables(child)


@pytest.mark.parametrize("library", [ast, symtable, uses], ids=lambda library: library.__name__)
def test_a_name_is_local_exactly_when_the_compiler_says_so(library):
    text = Path(library.__file__).read_text(encoding="utf-8")
    module = Module(Source.of(text))
    by_line = {
        (t.get_name(), t.get_lineno()): t for t in tables(symtable.symtable(text, "", "exec"))
    }
    compared = 0
    for name, nodes in module.mentions.items():
        for site in (module.site(node) for node in nodes if isinstance(node, ast.Name)):
            if isinstance(scope := site.visible_scopes()[0], Function):
                symbol = by_line[scope.name, scope.lineno].lookup(name)
                assert site.is_local(name) != symbol.is_global(), (name, site.line)
                compared += 1
    assert compared > 100


@pytest.mark.parametrize(
    ("body", "value"),
    [
        ("x = 1\n x", "1"),
        ("x: int = 1\n x = 2\n x", "2"),
        ("x = 1\n if c:\n  x = 2\n  x", "2"),
        ("x = 1\n if c:\n  x = 2\n x", None),
        ("x = 1\n for _ in c:\n  x.f()\n  x = 2\n x", None),
        ("x = 1\n while c:\n  y = x; x = 2\n  break\n else:\n  x", None),
        ("x = 1\n x += 1\n x", None),
        ("x, y = 1, 2\n x", None),
        ("x = 1\n print(c and (x := 2))\n x", None),
        ("x = 1\n def g():\n  nonlocal x\n  x = 2\n x", None),
        ("x = 1\n x = 2\n lambda: x", None),
    ],
)
def test_the_value_that_a_variable_has(body, value):
    module, site = last(f"def f(c):\n {body}")
    assert ast.unparse(uses.assigned(module, site.node)) == (value or "x")


USES = {
    Use.DROPPED: "x",
    Use.AWAITED: "await x",
    Use.RETURNED: "return x",
    Use.OPERATED_ON: "x.a; x[0]; x(); -x; x < 1; 1 in x; len(x); f(**x); a, b = x; ''.join(x)",
    Use.LOOKED_AT: "not x; x == 1; x in a; print(x); f'{x}'; x or a; assert a and x",
    Use.HANDED_ON: "f(x); a[x]; [x]; '%s' % x; b = a or x; x.close(); max(1, x); yield x",
}


@pytest.mark.parametrize(
    ("code", "use"), [(code, use) for use, codes in USES.items() for code in codes.split("; ")]
)
def test_what_is_done_with_a_value(code, use):
    assert uses.use(last(f"async def f():\n {code}")[1]) is use


def test_a_function_that_is_named_like_a_builtin_may_do_anything():
    assert uses.use(last("def len(a): ...\nlen(x)")[1]) is Use.HANDED_ON


@pytest.mark.parametrize(
    ("code", "is_excused"),
    [
        ("try:\n a\n x()\nexcept (KeyError, TypeError): ...", True),
        ("try:\n x()\nexcept Exception: ...", True),
        ("try:\n x()\nexcept Exception as error: log(error)", False),
        ("try:\n x()\nexcept Exception: raise", False),
        ("try:\n a\n x()\nexcept Exception: ...", False),
        ("try:\n a\nexcept TypeError: x()", False),
        ("@unittest.skip('later')\nclass T:\n def test(self): x()", True),
        ("try:\n def f(): x()\nexcept TypeError: ...", False),
        ("with suppress(TypeError): x()", True),
        ("with pytest.raises(KeyError): x()", False),
        ("with pytest.raises(error): x()", True),
        ("self.assertRaises(TypeError, lambda: x())", True),
        ("@pytest.mark.xfail\ndef test(): x()", True),
        ("def test():\n def f(): x()\n pytest.raises(TypeError, f)", True),
        ("if False: x()", True),
        ("if TYPE_CHECKING: x()", True),
        ("if not TYPE_CHECKING: x()", False),
        ("def f():\n a: x() = 1", True),
        ("def f(a: x()): ...", False),
        ("from __future__ import annotations\ndef f(a: x()): ...", True),
    ],
)
def test_code_that_need_not_work(code, is_excused):
    assert expected.is_meant_to_work(*last(code), ("TypeError",)) != is_excused


@pytest.mark.parametrize(
    ("code", "is_guarded"),
    [
        ("HAS = hasattr(os, 'load')\ndef f(): os.load", True),
        ("def ok(a): return hasattr(a, 'load')\nif ok(os): os.load", True),
        ("def f(a):\n if not getattr(a, 'load', None): return\n os.load", True),
        ("def ok(a): return hasattr(a, 'load')\nos.load", False),
        ("getattr(os, 'load')\nos.load", False),
        ("if 'load' in globals(): load", True),
        ("if hasattr(builtins, 'load'): load", True),
        ("if hasattr(os, 'load'): load", False),
    ],
)
def test_a_question_guards_only_what_it_may_be_about(code, is_guarded):
    module = Module(Source.of(code))
    site = module.site(module.node_at(len(module.source.lines), len(module.source.lines[-1])))
    assert expected.follows_question(module, site, "load") == is_guarded


@pytest.mark.parametrize(
    ("path", "code", "use"),
    [
        ("settings.py", "MIDDLEWARE += ['a.B']", PathUse.CERTAIN),
        ("settings.py", "MIDDLEWARE.insert(0, 'a.B')", PathUse.CERTAIN),
        ("settings.py", "PIPELINES = {'a.B': 300}", PathUse.LIKELY),
        ("settings.py", "LOGGING['handlers']['file'] = {'class': 'a.B'}", PathUse.LIKELY),
        ("settings.py", "LOGGING = {'loggers': {'a.B': {}}}", None),
        ("settings.py", "OLD_NAMES = ['a.B']", None),
        ("settings.py", "BACKEND = 'a.B' + suffix", None),
        ("tests/settings.py", "MIDDLEWARE = ['a.B']", PathUse.LIKELY),
        ("wsgi.py", "os.environ.setdefault('DJANGO_SETTINGS_MODULE', 'a.B')", PathUse.LIKELY),
        ("shop.py", "import_string('a.B')", PathUse.CERTAIN),
        ("shop.py", "PLUGINS = ['a.B']", PathUse.CONSTANT),
        ("shop.py", "print('a.B')", None),
        ("migrations/0001.py", "import_string('a.B')", None),
    ],
)
def test_how_surely_a_string_is_imported(path, code, use):
    [site] = [s for s in Module(Source.of(code)).walk() if getattr(s.node, "value", 0) == "a.B"]
    assert use_of(path, site) is use
