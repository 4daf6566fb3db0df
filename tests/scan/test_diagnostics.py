"""We read types and names out of ty's sentences, so a ty that rewords them has to fail here."""

import pytest

from tests.helpers import change
from vibebot.scan.checker.diagnostic import Home, class_name
from vibebot.scan.checker.ruff import format_faults

CART = """\
import json
class Cart:
    def add(self, item: str, count: int = 1): ...
def f(cart: Cart, maybe: Cart | None, either: int | str):
    """


def project(code):
    return change({}, {"a.py": CART + code}).head


@pytest.mark.parametrize(
    ("code", "fields"),
    [
        ("ghost", {"code": "unresolved-reference", "name": "ghost", "start": (5, 5)}),
        ("'😀', ghost", {"start": (5, 10), "end": (5, 15)}),
        ("cart.size", {"name": "size", "lacking": ["Cart"], "union": [], "module": ""}),
        ("maybe.add", {"name": "add", "lacking": ["None"], "union": ["Cart", "None"]}),
        ("either.upper", {"lacking": ["int"], "is_partly_unknown": False}),
        ("json.parse", {"name": "parse", "module": "json"}),
        ("from json import parse", {"name": "parse", "module": "json"}),
        ("import ghost.town", {"name": "ghost.town", "is_on_other_versions": False}),
        ("cart.add()", {"parameters": ["item"], "method": ("Cart", "add")}),
        ("cart.add('a', size=1)", {"name": "size", "parameters": ["size"]}),
        ("cart.add(cart)", {"types": ["Cart"], "expected": ["str"]}),
        ("cart + either", {"types": ["Cart", "int | str"]}),
        ("maybe or cart[0]", {"types": ["Cart"], "names_one_member": True}),
        ("sorted([], revers=True)", {"keywords": {"key", "reverse"}}),
    ],
)
def test_what_is_read_from_a_diagnostic(code, fields, checker):
    [found] = checker.diagnostics(project(code), ["a.py"])
    assert {name: getattr(found, name) for name in fields} == fields


def test_a_bad_call_leads_to_its_callee(checker):
    own, standard = checker.diagnostics(project("cart.add(), json.loads()"), ["a.py"])
    assert own.callee[:2] == ("a.py", 3)
    assert (standard.callee.path, standard.callee.standard) == ("", "json")


def test_what_an_older_python_lacks_is_told_from_what_none_has(checker):
    code = project("import tomllib\n    type Id = int\n    1 +")
    said = checker.diagnostics(code, ["a.py"], 10)
    assert [found.name for found in said if found.is_on_other_versions] == ["tomllib"]
    assert [found.newer_syntax for found in said if found.code == "invalid-syntax"] == [
        "`type` alias statement",
        "",
    ]


def test_questions_about_a_name(checker):
    code = project("cart.add, maybe")
    assert checker.definitions(code, "a.py", (5, 10)) == [Home("a.py", 3, 9)]
    assert checker.classes(code, "a.py", (5, 5)) == [Home("a.py", 2, 7)]
    assert checker.type_text(code, "a.py", (5, 15)) == "Cart | None"


@pytest.mark.parametrize(
    "comment", ["ty: ignore", "type: ignore", "ty:ignore[unresolved-reference]"]
)
def test_a_comment_does_not_switch_ty_off(comment, checker):
    assert [d.name for d in checker.diagnostics(project(f"ghost  # {comment}"), ["a.py"])] == [
        "ghost"
    ]


def test_a_stub_does_not_stand_in_for_its_module(checker):
    files = {"a.py": "from b import x", "b.py": "", "b.pyi": "x: int"}
    said = checker.diagnostics(change({}, files).head, ["a.py", "b.pyi"])
    assert [(found.path, found.name) for found in said] == [("a.py", "x")]


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("Literal[-1]", "int"),
        ('Literal[b"a"]', "bytes"),
        ("LiteralString", "str"),
        ("Literal[Color.RED]", "Color"),
        ("<class 'Cart'>", "Cart"),
        ("type[shop.Cart]", "Cart"),
        ("dict[str, int] & ~AlwaysFalsy", "dict"),
        ("Cart & Sized", ""),
        ("Unknown", ""),
    ],
)
def test_the_class_of_a_type(text, name):
    assert class_name(text) == name


def test_ruff_finds_format_faults_in_files_that_are_not_on_disk():
    files = {"a b.py": "'%s %s' % (1,)  # noqa\n", "c.py": "x\n'{} {}'.format(1)", "d.py": "def ("}
    said = format_faults(change({}, files).head, files)
    assert [(found.path, found.line, found.code) for found in said] == [
        ("a b.py", 1, "F507"),
        ("c.py", 2, "F524"),
    ]
