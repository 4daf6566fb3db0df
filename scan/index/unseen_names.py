"""Names that the syntax tree does not show as names: those in strings, and those made by code."""

import ast
import re

from vibebot.scan.index.nodes import last_name
from vibebot.scan.index.site import Site

# Ways to fill or replace a module's namespace that no analysis can follow.
MAYBE_DYNAMIC = re.compile(
    r"globals\(\)|locals\(\)|vars\(\)|\bexec(?:file)?\(|modules\[__name__\]|global_enum|_convert_\("
)
_READS = ("get", "keys", "items", "values", "copy", "format", "format_map", "eval", "sorted")


def holds_names(string: Site) -> bool:
    """Whether a string is a type, or an entry of `__all__`."""
    for outer, child in string.steps():
        match outer:
            case ast.Subscript(value=head) if last_name(head) in ("Literal", "Annotated"):
                return False
            case ast.Call(func=ast.Attribute(value=ast.Name(id="__all__"))):
                return True
            case ast.Call(args=[first, *_]):
                return last_name(outer.func) == "cast" and child is first
            case ast.keyword():
                return outer.arg == "bound"
            case ast.arg() | ast.stmt():
                targets = getattr(outer, "targets", [getattr(outer, "target", outer)])
                hints = (getattr(outer, field, None) for field in ("annotation", "returns"))
                return child in hints or last_name(targets[0]) == "__all__"
    return False


def writes_namespace(site: Site) -> bool:
    """Whether a node may bind global names of its module."""
    match site.node:
        case ast.Call(ast.Name("globals" | "locals" | "vars" as name), []):
            return (name == "globals" or not site.scopes()) and not _only_reads(site)
        case ast.Call(ast.Name("exec" | "execfile"), arguments):
            return len(arguments) == 1 and not site.scopes()
        case ast.Subscript(owner, ast.Name("__name__")) if last_name(owner) == "modules":
            return not _only_reads(site)
    return last_name(site.node) in ("global_enum", "_convert_")


def _only_reads(site: Site) -> bool:
    match site.parents[0]:
        case ast.Subscript(ctx=ast.Load()) | ast.Compare() | ast.BinOp():
            return True
        case ast.For() | ast.comprehension() | ast.keyword(arg=None):
            return True
        case ast.Attribute() | ast.Call() as user:
            return last_name(user) in (*_READS, "getattr", "hasattr", "dir", "list")
    return False
