"""removed-export: a library dropped a public name, whose users are outside the repository."""

import ast
from collections.abc import Iterator

from vibebot.scan.finding import Cause
from vibebot.scan.index.exports import may_provide
from vibebot.scan.index.module import Module, read_module
from vibebot.scan.rules.slips.rewrites import Rewrite, line_of
from vibebot.scan.rules.slips.slip import Slip, slip_rule
from vibebot.scan.source.change import Change


def removed_export(change: Change, touched: list[Rewrite]) -> Iterator[Slip]:
    base, head = change.base, change.head
    for file in dict.fromkeys(rewrite.file for rewrite in touched):
        path = file.path
        is_listed = "__all__" in file.old.text or path.endswith("/__init__.py")
        if not file.lines.removed or not is_listed or change.old_path(path) != path:
            continue
        module = head.module_name(path)
        if any(part.startswith("_") for part in module.split(".")):
            continue
        public = _public(read_module(base, path), module)
        gone = [name for name in public if not may_provide(head, path, name)]
        if gone and head.project_of(path).manifests:
            was = line_of(public[gone[0]])
            names = ", ".join(f"`{name}`" for name in gone[:5])
            names += f" and {len(gone) - 5} more" if len(gone) > 5 else ""
            message = f"`{module}` no longer has {names}, which other projects may import."
            line = max(1, min(file.lines.new_lines(was).start, len(file.new.lines) - 1))
            cause = Cause(path, was, f"`{gone[0]}` was exported here.", removed=True)
            yield Slip(path, ast.Pass(lineno=line, col_offset=0), gone[0], message, cause)


def _public(old: Module, module: str) -> dict[str, ast.AST]:
    """What `__all__` lists or, in a top package with none, what it imports only to pass on."""
    if old.exported is not None:
        return {str(item.value): item for item in old.exported}
    if "." in module:
        return {}
    imports = {name: n for name, (n, *_) in old.names.items() if isinstance(n, ast.alias)}
    return {
        name: alias
        for name, alias in imports.items()
        if old.imported(alias).module.startswith((".", f"{module}."))
        if name[0] not in "_*" and len(old.mentions[name]) == 1
    }


REMOVED_EXPORT = slip_rule("removed-export", removed_export, severity="note")
