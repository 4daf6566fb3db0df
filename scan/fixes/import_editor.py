"""Write import statements the way that the file around them does."""

import ast
import posixpath
import re
import sys
from collections.abc import Iterator, Mapping

from vibebot.scan.fixes.fix import File
from vibebot.scan.index.import_graph import import_graph, walk
from vibebot.scan.index.load_time_imports import loaded_files
from vibebot.scan.index.module import Imported, Module
from vibebot.scan.index.nodes import Function
from vibebot.scan.index.symbols import Symbol
from vibebot.scan.source.edits import Edit
from vibebot.scan.source.imports import Import

_ORIGIN = re.compile(r"(?:lazy\s+)?from\s*(.+?)[\s\\]*\bimport\b", re.DOTALL)


def stem(path: str) -> str:
    return posixpath.splitext(path)[0].removesuffix("/__init__")


def root_behind(dotted: str, path: str) -> str:
    """The folder, with its slash, from which `dotted` leads to `path`."""
    return stem(path).removesuffix(dotted.replace(".", "/"))


def module_name(file: File, path: str, relative: bool = False) -> str:
    """What `file` calls the module at `path`, starting from the root that its other imports use."""
    codebase, here = file.codebase, posixpath.dirname(file.path)
    shared = posixpath.commonpath([here, stem(path)])
    if relative and len(shared) > len(codebase.root_of(path)):
        inside = stem(path).removeprefix(shared).strip("/").replace("/", ".")
        return "." * (1 + here.removeprefix(shared).count("/")) + inside
    roots = _roots(file, path) or {
        root
        for other in (path, *codebase.importers([path]))
        for root in _roots(File(codebase, other), path)
    }
    if not roots and here == posixpath.dirname(path) and "__main__" in file.module.text:
        roots = {root_behind(posixpath.basename(stem(path)), path)}
    names = (stem(path).removeprefix(root).replace("/", ".") for root in roots)
    working = (name for name in names if codebase.resolve(name, file.path) == path)
    return min(working, key=len, default=codebase.module_name(path))


def import_of(file: File, place: Symbol, relative: bool | None = None) -> Imported:
    """The import that gives `file` a definition or a module under its own name."""
    if relative is None:
        has_relative = any(found.module[0] == "." for found in file.codebase.imports(file.path))
        relative = has_relative and not _roots(file, place.path)
    dotted = module_name(file, place.path, relative)
    if place.name:
        return Imported(dotted, place.name)
    name = dotted.rpartition(".")[2]
    if not name:
        return import_of(file, place, relative=False)
    package = dotted.removesuffix(name)
    return Imported(package.rstrip(".") or package, name)


def add_import(file: File, new: Imported) -> Edit:
    """At the top level, above the first use, and in the order that isort keeps."""
    module = file.module
    uses = (n for n in module.mentions.get(new.bound, []) if not isinstance(n, ast.alias))
    limit = next((module.span(node)[0] for node in uses), len(module.text))
    present = [
        (_order(file, module.imported(node.names[0])), node)
        for node in module.tree.body
        if isinstance(node, ast.Import | ast.ImportFrom) and module.span(node)[1] <= limit
    ]
    key = _order(file, new)
    for other, node in present:
        plain = not new.alias and all(a.name != "*" and not a.asname for a in node.names)
        if other == key and new.module and plain:
            return _add_clause(file, node.names, new)
    present = [pair for pair in present if pair[0][0] == key[0]] or present
    if not present:
        return _add_first(file, new)
    earlier = [pair for pair in present if pair[0] <= key]
    other, node = earlier[-1] if earlier else present[0]
    gap = "\n" * (other[0] != key[0])
    start, end = _lines(module, node)
    if earlier:
        return file.insert(end, f"\n{gap}{new}")
    return file.insert(_above_comments(module, start), f"{new}\n{gap}")


def place_import(file: File, use: ast.AST, new: Imported) -> Edit:
    """At the top of the file, or in the function around `use` where that would close a cycle."""
    codebase = file.codebase
    wanted = Import(new.module, new.name, 0) if new.module else Import(new.name, None, 0)
    loading = walk(
        codebase, loaded_files(codebase, file.path, wanted), import_graph(codebase).edges
    )
    function = file.module.function(use)
    if function and file.path in loading:
        return _add_local(file, function, new)
    return add_import(file, new)


def _add_local(file: File, function: Function, new: Imported) -> Edit:
    first = function.body[bool(ast.get_docstring(function)) and len(function.body) > 1]
    indent = _indent(file.module, first)
    if indent is None:
        return file.insert(file.module.span(first)[0], f"{new}; ")
    return file.insert(_lines(file.module, first)[0], f"{indent}{new}\n\n")


def rewrite(file: File, changes: Mapping[ast.alias, Imported | None]) -> Iterator[Edit]:
    """Change what some imports load. None removes one; a statement is split where it must be."""
    module = file.module
    for statement in {module.parent(alias) for alias in changes}:
        assert isinstance(statement, ast.Import | ast.ImportFrom)
        wanted = {a: changes.get(a, module.imported(a)) for a in statement.names}
        yield from _rewrite(file, statement, {a: new for a, new in wanted.items() if new})


def remove_statement(file: File, node: ast.stmt) -> Edit:
    module = file.module
    outer, (start, end) = module.parent(node), _lines(module, node)
    alone = outer is not module.tree and any([node] == part for _, part in ast.iter_fields(outer))
    if alone or _indent(module, node) is None or ";" in module.text[module.span(node)[1] : end]:
        return file.replace(node, "pass")
    gap = re.compile(r"\n+").match(module.text, end) if start == 0 else None
    return Edit(file.path, start, gap.end() if gap else end + 1, "")


def remove_item(file: File, item: ast.AST, previous: ast.AST | None) -> Edit:
    """Remove one of several items between commas. `previous` is given if none follows."""
    text, (start, end) = file.module.text, file.module.span(item)
    first, last = _lines(file.module, item)
    if not text[first:start].strip() and re.fullmatch(r"\s*,?\s*(#.*)?", text[end:last]):
        return Edit(file.path, first, last + 1, "")
    if previous:
        return Edit(file.path, file.module.span(previous)[1], end, "")
    comma = re.compile(r"\s*, *").match(text, end)
    return Edit(file.path, start, comma.end() if comma else end, "")


def _rewrite(
    file: File, statement: ast.Import | ast.ImportFrom, wanted: Mapping[ast.alias, Imported]
) -> Iterator[Edit]:
    module, aliases = file.module, statement.names
    if not wanted:
        yield remove_statement(file, statement)
        return
    was = module.imported(aliases[0]).module
    origins = [new.module for new in wanted.values()]
    origin = was if was in origins else origins[0]
    indent = _indent(module, statement)
    joint = "; " if indent is None else f"\n{indent}"
    if bool(origin) != bool(was):
        yield file.replace(statement, joint.join(map(str, wanted.values())))
        return
    if origin != was and (written := _ORIGIN.match(module.text, module.span(statement)[0])):
        yield Edit(file.path, *written.span(1), origin)
    staying = [alias for alias, new in wanted.items() if new.module == origin]
    for n, alias in enumerate(aliases):
        if alias not in staying:
            yield remove_item(
                file, alias, aliases[n - 1] if n > aliases.index(staying[-1]) else None
            )
        elif wanted[alias].clause != module.imported(alias).clause:
            yield file.replace(alias, wanted[alias].clause)
    end = module.span(statement)[1] if indent is None else _lines(module, statement)[1]
    yield file.insert(
        end, "".join(f"{joint}{new}" for a, new in wanted.items() if a not in staying)
    )


def _roots(file: File, path: str) -> set[str]:
    absolute = (i.module for i in file.codebase.imports(file.path) if i.module[0] != ".")
    loaded = ((name, file.codebase.resolve(name, file.path)) for name in absolute)
    roots = (root_behind(name, target) for name, target in loaded if target)
    return {root for root in roots if path.startswith(root)}


def _order(file: File, imported: Imported) -> tuple[int, bool, str]:
    name = imported.module or imported.name
    top = name.partition(".")[0]
    groups = (
        top == "__future__",
        top in sys.stdlib_module_names,
        top and not file.codebase.resolve(name, file.path),
        top,
        True,
    )
    return [*map(bool, groups)].index(True), bool(imported.module), name


def name_order(name: str) -> tuple[bool, bool, list[str]]:
    """Constants, classes, then functions, with `x2` before `x10`, as isort has them."""
    parts = re.split(r"(\d+)", name.lower())
    return not name.isupper(), not name[0].isupper(), [p.zfill(9 * p.isdigit()) for p in parts]


def _add_clause(file: File, aliases: list[ast.alias], new: Imported) -> Edit:
    later = next((a for a in aliases if name_order(a.name) > name_order(new.name)), None)
    start, end = file.module.span(later or aliases[-1])
    indent = _indent(file.module, later or aliases[-1])
    rest = file.module.text[end : _lines(file.module, later or aliases[-1])[1]]
    if indent is not None and rest.startswith(",") and ")" not in rest and "\\" not in rest:
        line = f"{new.clause},\n{indent}" if later else f"\n{indent}{new.clause},"
        return file.insert(start if later else end + len(rest), line)
    return file.insert(start, f"{new.clause}, ") if later else file.insert(end, f", {new.clause}")


def _add_first(file: File, new: Imported) -> Edit:
    module = file.module
    body = module.tree.body
    if ast.get_docstring(module.tree) is not None:
        return file.insert(_lines(module, body[0])[1], f"\n\n{new}")
    if not body:
        return file.insert(len(module.text), "\n" * (module.text[-1:] not in "\n") + f"{new}\n")
    gap = "\n" * (2 if hasattr(body[0], "decorator_list") else 1)
    return file.insert(_above_comments(module, _lines(module, body[0])[0]), f"{new}\n{gap}")


def _above_comments(module: Module, start: int) -> int:
    """The start of the comments attached to a line, unless they open the file: a shebang, say."""
    attached = re.search(r"\n\n((?:#.*\n)+)\Z", module.text[:start])
    return attached.start(1) if attached else start


def _lines(module: Module, node: ast.AST) -> tuple[int, int]:
    """From the start of the first line of `node` to the end of its last, without the newline."""
    start = module.span((getattr(node, "decorator_list", None) or [node])[0])[0]
    return module.text.rfind("\n", 0, start) + 1, f"{module.text}\n".index(
        "\n", module.span(node)[1]
    )


def _indent(module: Module, node: ast.AST) -> str | None:
    """None if something else comes first on the line."""
    start = module.span(node)[0]
    before = module.text[module.text.rfind("\n", 0, start) + 1 : start]
    return None if before.strip() else before
