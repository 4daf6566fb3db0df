"""Add the imports that a drafted function needs: small models forget them, or put them outside."""

import ast
import builtins

from vibebot.repair.llm.region import Region
from vibebot.scan.fixes.fix import File
from vibebot.scan.fixes.import_candidates import homes
from vibebot.scan.fixes.names import importing
from vibebot.scan.index.module import Imported
from vibebot.scan.source.codebase import Codebase
from vibebot.scan.source.edits import edited_text
from vibebot.scan.source.snapshot import Overlay


def with_imports(codebase: Codebase, region: Region, text: str, reply: ast.Module) -> str:
    """Import each name of `reply` that `text` lacks: as the reply does, or from its one home."""
    statements = (node for node in ast.walk(reply) if isinstance(node, ast.Import | ast.ImportFrom))
    offered = {new.bound: new for statement in statements for new in Imported.all_in(statement)}
    names = {node.id for node in ast.walk(reply) if isinstance(node, ast.Name)}
    for name in sorted(names - set(dir(builtins))):
        drafted = Overlay(region.saved(text), codebase.snapshot)
        file = File(Codebase(drafted, like=codebase), region.path)
        module = file.module
        if not module.uses(name, module.tree) or module.bindings(name) or "*" in module.mentions:
            continue
        found = [offered[name]] if name in offered else homes(file, name)
        if len(found) == 1:
            use = module.uses(name, module.tree)[0]
            text = edited_text(text, importing(file, use, found[0]).edits)
    return text
