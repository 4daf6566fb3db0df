"""Give a dataclass field a factory in place of its mutable default."""

import ast

from vibebot.scan.finding import Finding
from vibebot.scan.fixes.fix import File, Fix
from vibebot.scan.fixes.import_editor import add_import
from vibebot.scan.index.module import Imported
from vibebot.scan.index.nodes import dotted, last_name
from vibebot.scan.index.renames import DiffMap

_EMPTY = {"[]": "list", "{}": "dict", "list()": "list", "dict()": "dict", "set()": "set"}


def use_factory(diff: DiffMap, found: Finding) -> list[Fix]:
    file = File(diff.head, found.path)
    module, node = file.module, file.node_at(found)
    value = getattr(module.parent(node), "value", None)
    if value is None or not getattr(module.site(node).scope, "decorator_list", None):
        return []
    title, answer = f"Give {found.name} a default_factory", "a `default_factory`"
    if isinstance(value, ast.Call) and last_name(value) == "field":
        default = next(keyword for keyword in value.keywords if keyword.arg == "default")
        return [Fix(title, answer, (file.replace(default, _factory(file, default.value)),))]
    cls = module.site(node).scope
    is_qualified = "dataclasses.dataclass" in map(dotted, getattr(cls, "decorator_list", ()))
    wanted = Imported("dataclasses", "field")
    present = [
        module.imported(b) if isinstance(b, ast.alias) else b
        for b in module.visible("field", value)
    ]
    if not is_qualified and present not in ([], [wanted]):
        return []
    edits = [file.replace(value, f"{'dataclasses.' * is_qualified}field({_factory(file, value)})")]
    edits += [] if is_qualified or present else [add_import(file, wanted)]
    return [Fix(title, answer, tuple(edits))]


def _factory(file: File, value: ast.expr) -> str:
    written = file.module.text[slice(*file.module.span(value))]
    return f"default_factory={_EMPTY.get(ast.unparse(value), f'lambda: {written}')}"
