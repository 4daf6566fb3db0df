"""Write import statements the way that the file around them does."""

import ast
import re
import sys
from collections.abc import Iterable, Iterator, Mapping
from itertools import pairwise, takewhile

from vibebot.scan.fixes.fix import File
from vibebot.scan.fixes.setup_lines import is_setup, runs_own_code
from vibebot.scan.index.exports import join
from vibebot.scan.index.import_graph import import_graph, walk
from vibebot.scan.index.load_time_imports import loaded_files
from vibebot.scan.index.module import Imported, Module
from vibebot.scan.index.nodes import Function
from vibebot.scan.source.edits import Edit
from vibebot.scan.source.imports import Import

_ORIGIN = re.compile(r"(?:lazy\s+)?from\s*(.+?)[\s\\]*\bimport\b", re.DOTALL)


def add_import(file: File, new: Imported) -> Edit:
    """Insert a top-level import: below set-up lines, above the first use, in isort's order."""
    module = file.module
    above = _above_first_use(file, new)
    setup = _last_setup(file, above, new)
    present = [
        (_order(file, module.imported(node.names[0])), node)
        for node in above[above.index(setup) + 1 if setup else 0 :]
        if isinstance(node, ast.Import | ast.ImportFrom)
    ]
    key = _order(file, new)
    for other, node in present:
        plain = not new.alias and all(a.name != "*" and not a.asname for a in node.names)
        if other == key and new.module and plain:
            return _add_clause(file, node.names, new)
    present = [pair for pair in present if pair[0][0] == key[0]] or present
    if not present:
        return _add_below(file, setup, new) if setup else _add_first(file, new)
    earlier = [pair for pair in present if pair[0] <= key]
    other, node = earlier[-1] if earlier else present[0]
    gap = "\n" * (other[0] != key[0])
    start, end = _lines(module, node)
    if earlier:
        return file.insert(end, f"\n{gap}{new}")
    return file.insert(_above_comments(module, start), f"{new}\n{gap}")


def place_import(file: File, use: ast.AST, new: Imported) -> Edit:
    """Insert an import for `use`: locally if the top would close a cycle or precede set-up."""
    codebase, module = file.codebase, file.module
    for inner, outer in pairwise([use, *module.ancestors(use)][:-1]):
        for _, block in ast.iter_fields(outer):
            is_block = isinstance(inner, ast.stmt) and isinstance(block, list) and inner in block
            if is_block and (setup := _last_setup(file, block[: block.index(inner)], new)):
                return _add_below(file, setup, new)
    wanted = Import(new.module, new.name, 0) if new.module else Import(new.name, None, 0)
    loading = walk(
        codebase, loaded_files(codebase, file.path, wanted), import_graph(codebase).edges
    )
    below = module.tree.body[len(_above_first_use(file, new)) :]
    function = module.function(use)
    if function and (file.path in loading or _last_setup(file, below, new)):
        return _add_local(file, function, new)
    return add_import(file, new)


def _above_first_use(file: File, new: Imported) -> list[ast.stmt]:
    """The top-level statements that an import may follow.

    A use inside a function can wait for a set-up line further down, if nothing calls it before.
    """
    module, body = file.module, file.module.tree.body
    uses = [n for n in module.mentions.get(new.bound, []) if not isinstance(n, ast.alias)]

    def above(nodes: Iterable[ast.AST]) -> list[ast.stmt]:
        limit = next((module.span(node)[0] for node in nodes), len(module.text))
        return [node for node in body if module.span(node)[1] <= limit]

    before_any = above(uses)
    further = above(use for use in uses if not module.function(use))[len(before_any) :]
    quiet = list(takewhile(lambda node: not runs_own_code(module, node), further))
    return before_any + quiet if _last_setup(file, quiet, new) else before_any


def _last_setup(file: File, statements: list[ast.stmt], new: Imported) -> ast.stmt | None:
    """The set-up line that `new` must follow. None for a standard or already loaded module."""
    module = file.module
    if (new.module or new.name).partition(".")[0] in sys.stdlib_module_names:
        return None
    setup = next((node for node in reversed(statements) if is_setup(file, node)), None)
    if setup and new.module and not file.codebase.resolve(join(*new[:2]), file.path):
        earlier = (n for n in module.tree.body if n.lineno < setup.lineno)
        loaded = (module.imported(n.names[0]) for n in earlier if isinstance(n, ast.ImportFrom))
        return None if any(other.module == new.module for other in loaded) else setup
    return setup


def _add_below(file: File, statement: ast.stmt, new: Imported) -> Edit:
    module = file.module
    indent = "" if statement in module.tree.body else _indent(module, statement)
    if indent is None:
        return file.insert(module.span(statement)[1], f"; {new}")
    gap = "\n" * (not indent and not isinstance(statement, ast.Import | ast.ImportFrom))
    return file.insert(_lines(module, statement)[1], f"\n{gap}{indent}{new}")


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
    starts_line = not text[first:start].strip() and not text.endswith("\\\n", 0, first)
    if starts_line and re.fullmatch(r"\s*,?\s*(#.*)?", text[end:last]):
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
    """A sort key as isort has it: constants, classes, functions, and `x2` before `x10`."""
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
    """The offsets of the start of a node's first line and the end of its last."""
    start = module.span((getattr(node, "decorator_list", None) or [node])[0])[0]
    return module.text.rfind("\n", 0, start) + 1, f"{module.text}\n".index(
        "\n", module.span(node)[1]
    )


def _indent(module: Module, node: ast.AST) -> str | None:
    """The white space before a node, or None if other code comes first on its line."""
    start = module.span(node)[0]
    before = module.text[module.text.rfind("\n", 0, start) + 1 : start]
    return None if before.strip() else before
