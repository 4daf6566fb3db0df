"""The statements that have to run before a file's imports can work, such as `sys.path.insert()`."""

import ast
import re
from collections.abc import Iterator

from vibebot.scan.fixes.fix import File
from vibebot.scan.index.module import Module
from vibebot.scan.index.nodes import Definition, Function, dotted
from vibebot.scan.index.resolver import follow

_SETUP_CALL = re.compile(
    r"(sys\.(meta_)?path|(os\.)?environ)\.(append|extend|insert|setdefault|update)"
    r"|(\w+\.)*(addsitedir|chdir|putenv|load_dotenv|patch_all|monkey_patch|importorskip)"
    r"|(?!setuptools|distutils)(\w+\.)+setup|settings\.configure|(matplotlib|mpl)\.use"
)
_SETUP_TARGET = re.compile(r"sys\.(path|modules)|(os\.)?environ")


def is_setup(file: File, statement: ast.stmt) -> bool:
    """Whether a statement sets imports up: itself, by a function, or by an import's effect."""
    if not isinstance(statement, ast.Import | ast.ImportFrom):
        return _sets_up(file.module, statement, set())
    for alias in statement.names:
        imported = file.module.imported(alias)
        unused = file.module.mentions[imported.bound] == [alias]
        if unused and (place := follow(file.codebase, file.path, imported)):
            other = File(file.codebase, place.path).module
            if _sets_up(other, other.tree, set()):
                return True
    return False


def runs_own_code(module: Module, statement: ast.stmt) -> bool:
    """Whether running `statement` may call a function or a class that the file defines."""
    return any(_own_definition(module, node) for node in _executed(statement))


def _sets_up(module: Module, root: ast.AST, seen: set[ast.AST]) -> bool:
    for node in _executed(root):
        if isinstance(node, ast.Call):
            bare_setup = dotted(node) == "setup" and not node.args and not node.keywords
            if bare_setup or _SETUP_CALL.fullmatch(dotted(node)):
                return True
            called = _own_definition(module, node.func)
            if isinstance(called, Function) and called not in seen:
                seen.add(called)
                if any(_sets_up(module, line, seen) for line in called.body):
                    return True
        is_target = isinstance(getattr(node, "ctx", None), ast.Store)
        if is_target and _SETUP_TARGET.fullmatch(dotted(node)):
            return True
    return False


def _own_definition(module: Module, node: ast.AST) -> Definition | None:
    found = module.definitions.get(node.id) if isinstance(node, ast.Name) else None
    return found if isinstance(found, Definition) else None


def _executed(node: ast.AST) -> Iterator[ast.AST]:
    """`node` and all below it, but for the bodies of functions."""
    yield node
    for child in ast.iter_child_nodes(node):
        if not (isinstance(node, Function) and isinstance(child, ast.stmt)):
            yield from _executed(child)
