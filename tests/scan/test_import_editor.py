"""Imports are added, changed and removed in the style of the file, with nothing else touched."""

import ast

import pytest

from tests.helpers import change
from vibebot.scan.fixes.fix import File
from vibebot.scan.fixes.import_editor import add_import, place_import, rewrite
from vibebot.scan.fixes.import_names import import_of
from vibebot.scan.index.module import Imported
from vibebot.scan.index.symbols import Symbol
from vibebot.scan.source.edits import edited_text

SHOP = {
    "shop/__init__.py": "",
    "shop/tax.py": "",
    "shop/pay/__init__.py": "",
    "shop/pay/card.py": "",
}
JSON, RATE = Imported("", "json"), Imported("shop.tax", "rate")


def file_of(text, beside=None):
    return File(change({}, SHOP | (beside or {}) | {"shop/a.py": text.encode()}).head, "shop/a.py")


@pytest.mark.parametrize(
    ("new", "text"),
    [
        (JSON, "«import json\n»"),
        (JSON, "# only a comment«\nimport json\n»"),
        (JSON, '"""Doc."""«\n\nimport json»\nx = 1\n'),
        (JSON, "#!/bin/python\n«import json\n\n\n»@mark\ndef f(): ...\n"),
        (JSON, "# Licence.\n\n«import json\n\n»# About x.\nx = 1\n"),
        (JSON, "from __future__ import annotations«\n\nimport json»\n"),
        (JSON, "import io  # why«\nimport json»\nimport os\n"),
        (JSON, "«import json\n\n»import requests\n"),
        (JSON, "import io«\nimport json»\njson.dumps(1)\nimport ast\n"),
        (RATE, "import os«\n\nfrom shop.tax import rate»\n"),
        (RATE, "from shop.tax import VAT, «rate, »total\n"),
        (RATE, "from shop.tax import (\n    VAT,  # why«\n    rate,»\n)\n"),
        (RATE, "from shop.tax import (\n    «rate,\n    »total,\n)\n"),
        (RATE, "from shop.tax import *«\nfrom shop.tax import rate»\n"),
        (RATE, "import sys\nsys.path.append('.')«\n\nfrom shop.tax import rate»\nrate()\n"),
    ],
)
def test_an_import_is_added(new, text):
    """The marks enclose what is inserted."""
    before, _, rest = text.partition("«")
    added, _, after = rest.partition("»")
    file = file_of(before + after)
    assert edited_text(before + after, [add_import(file, new)]) == before + added + after


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("def f():\n    'Doc.'\n    rate()\n", "def f():\n    'Doc.'\n    {}\n\n    rate()\n"),
        ("def f(): rate()\n", "def f(): {}; rate()\n"),
    ],
)
def test_an_import_that_would_close_a_cycle_goes_into_the_function(text, expected):
    file = file_of(text, {"shop/tax.py": "from shop.a import f"})
    edit = place_import(file, file.module.mentions["rate"][0], RATE)
    assert edited_text(text, [edit]) == expected.format(RATE)


@pytest.mark.parametrize(
    ("text", "new", "expected"),
    [
        ("from m import a, x, b\n", None, "from m import a, b\n"),
        ("from m import a, x  # why\n", None, "from m import a  # why\n"),
        ("from m import (\n    a,\n    x,  # why\n)\n", None, "from m import (\n    a,\n)\n"),
        ("from m import a, \\\n    x\n", None, "from m import a\n"),
        ("import x\n\n\ny = 1\n", None, "y = 1\n"),
        ("if y:\n    import x\n", None, "if y:\n    pass\n"),
        ("import x; y = 1\n", None, "pass; y = 1\n"),
        ("from m import a, x\n", Imported("m", "y", "x"), "from m import a, y as x\n"),
        ("from .m import x\n", Imported("..n", "x"), "from ..n import x\n"),
        (
            "from m import a, x  # c\n",
            Imported("n", "x"),
            "from m import a  # c\nfrom n import x\n",
        ),
        (
            "if y: from m import a, x\n",
            Imported("n", "x"),
            "if y: from m import a; from n import x\n",
        ),
        ("import a, x\n", Imported("n", "x"), "import a\nfrom n import x\n"),
        ("import x\n", Imported("n", "x"), "from n import x\n"),
    ],
)
def test_the_import_of_x_is_changed_or_removed(text, new, expected):
    file = file_of(text)
    edited = edited_text(text, rewrite(file, {file.module.mentions["x"][0]: new}))
    assert ast.parse(edited)
    assert edited == expected


@pytest.mark.parametrize(
    ("text", "place", "expected"),
    [
        ("", Symbol("shop/tax.py", "rate"), "from shop.tax import rate"),
        ("from . import b", Symbol("shop/tax.py", "rate"), "from .tax import rate"),
        ("from . import b", Symbol("shop/tax.py"), "from . import tax"),
        ("from . import b", Symbol("shop/pay/card.py"), "from .pay import card"),
        ("from . import b\nimport shop.pay", Symbol("shop/tax.py"), "from shop import tax"),
        ("from . import b", Symbol("shop/__init__.py"), "import shop"),
    ],
)
def test_an_import_is_relative_only_if_the_others_are(text, place, expected):
    assert str(import_of(file_of(text), place)) == expected
