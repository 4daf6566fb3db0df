import ast
import re

import pytest

from tests.helpers import ROOT
from vibebot.scan.source.imports import read_imports

SOURCES = [*(ROOT / "scan").rglob("*.py"), *(ROOT / "vibebot").rglob("*.py")]


def parsed_imports(text):
    for node in ast.walk(ast.parse(text)):
        for alias in node.names if isinstance(node, ast.Import | ast.ImportFrom) else ():
            if isinstance(node, ast.Import):
                yield alias.name, None, node.lineno
            else:
                yield "." * node.level + (node.module or ""), alias.name, node.lineno


@pytest.mark.parametrize("folder", ["scan", "tests"])
def test_agrees_with_the_parser(folder):
    for file in (ROOT / folder).rglob("*.py"):
        text = file.read_text(encoding="utf-8")
        assert set(read_imports(text)) == set(parsed_imports(text)), file


def test_no_pattern_has_a_possessive_group_which_early_pythons_mismatch():
    assert [f for f in SOURCES if re.search(r"\)[*+?]\+", f.read_text(encoding="utf-8"))] == []
