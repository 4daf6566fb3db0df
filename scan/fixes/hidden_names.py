"""Remove an import from a function when the module already has the same one."""

import ast

from vibebot.scan.finding import Finding
from vibebot.scan.fixes.fix import File, Fix
from vibebot.scan.fixes.import_editor import rewrite
from vibebot.scan.index.renames import DiffMap
from vibebot.scan.index.uses import bindings_of


def drop_local_import(diff: DiffMap, found: Finding) -> list[Fix]:
    file = File(diff.head, found.path)
    module, node = file.module, file.node_at(found)
    if not isinstance(node, ast.Name) or not module.site(node).is_local(node.id):
        return []
    outer = {module.imported(b) for b in module.names.get(node.id, ()) if isinstance(b, ast.alias)}
    local = bindings_of(module, node)
    repeats = [b for b in local if isinstance(b, ast.alias) and module.imported(b) in outer]
    if repeats != local:
        return []
    edits = tuple(rewrite(file, dict.fromkeys(repeats)))
    return [Fix(f"Remove the second import of {node.id}", "to drop the local import", edits)]
