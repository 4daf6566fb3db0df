"""Take single tests out of a later commit's test file, so that they can run on earlier code."""

import ast
from collections.abc import Collection


def tests_in(data: bytes) -> dict[str, str]:
    """The code of each test, by its name as pytest spells it after the path."""
    found: dict[str, str] = {}
    for node in ast.parse(data).body:
        prefix, body = (
            (f"{node.name}::", node.body) if isinstance(node, ast.ClassDef) else ("", [node])
        )
        found |= {prefix + _test_name(each): ast.dump(each) for each in body if _test_name(each)}
    return found


def only_tests(data: bytes, names: Collection[str]) -> str:
    """A module with these tests and what they use. Its other imports may not exist yet."""
    tree = ast.parse(data)
    owners = {name.partition("::")[0] for name in names}
    for node in tree.body:
        if isinstance(node, ast.ClassDef):
            others = (n for n in node.body if _test_name(n))
            gone = [n for n in others if f"{node.name}::{_test_name(n)}" not in names]
            node.body = [n for n in node.body if n not in gone] or [ast.Pass()]
    used = owners | {"pytestmark", "*"}
    kept: list[ast.stmt] = []
    while new := [node for node in tree.body if node not in kept and _is_needed(node, used)]:
        kept += new
        inner = [each for node in new for each in ast.walk(node)]
        used |= {each.id for each in inner if isinstance(each, ast.Name)}
        used |= {each.arg for each in inner if isinstance(each, ast.arg)}
    tree.body = [node for node in tree.body if node in kept]
    for node in tree.body:
        if isinstance(node, ast.ImportFrom) and node.module != "__future__":
            node.names = [alias for alias in node.names if _bound(alias) in used]
    return ast.unparse(tree) + "\n"


def _test_name(node: ast.stmt) -> str:
    is_function = isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)
    name: str = getattr(node, "name", "")
    return name if is_function and name.startswith("test") else ""


def _is_needed(node: ast.stmt, used: set[str]) -> bool:
    match node:
        case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
            return node.name in used or any("autouse" in ast.dump(d) for d in node.decorator_list)
        case ast.ImportFrom(module="__future__"):
            return True
    return any(_bound(each) in used for each in ast.walk(node))


def _bound(node: ast.AST) -> str:
    match node:
        case ast.alias(name, asname):
            return asname or name.partition(".")[0]
        case ast.Name(name, ast.Store()):
            return name
    return ""
