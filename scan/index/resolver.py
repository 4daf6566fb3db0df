"""Follow a name through scopes, imports and base classes to its definition. No type is inferred.

A name can have several meanings, as after `try: import a` and `except ImportError: a = None`.
`define` answers only if there is exactly one, which a finding needs. `follow` and `attribute`
take the first that is in the project, which is enough to propose a fix.
"""

import ast
from collections.abc import Iterable, Sequence

from vibebot.scan.index.exports import join, star_sources, submodule
from vibebot.scan.index.module import Imported, read_module
from vibebot.scan.index.nodes import Definition, bare, scope_names
from vibebot.scan.index.symbols import Class, Symbol, as_class
from vibebot.scan.source.codebase import Codebase
from vibebot.scan.source.memo import remembered

# A symbol of the project, a full name outside it such as "os.path.join", or "" for unknown.
Meaning = Symbol | str


def define(codebase: Codebase, path: str, node: ast.AST) -> Meaning:
    """What a name or a chain of attributes, called or subscripted too, certainly stands for."""
    node, names = bare(node), list[str]()
    while isinstance(node, ast.Attribute):
        names, node = [node.attr, *names], node.value
    return _sole(codebase, _attributes(codebase, path, _name(codebase, path, node), names))


def define_member(codebase: Codebase, owner: Symbol, name: str) -> Meaning:
    """What an attribute of a module or a class certainly is."""
    return _sole(codebase, _attributes(codebase, owner.path, [owner], [name]))


def follow(codebase: Codebase, importer: str, imported: Imported) -> Symbol | None:
    """What an import binds."""
    return _first(_import(codebase, importer, imported))


def attribute(codebase: Codebase, owner: Symbol, name: str) -> Symbol | None:
    """Where an attribute of a module or a class is defined."""
    return _first(_attributes(codebase, owner.path, [owner], [name]))


def bases(codebase: Codebase, cls: Class) -> list[Meaning]:
    known = _known_bases(codebase)
    if cls not in known:
        known[cls] = [""]  # what `class A(A.B)` finds when it comes back to ask about itself
        known[cls] = [
            "" if isinstance(base, ast.Call) else define(codebase, cls.path, base)
            for base in cls.node.bases
        ]
    return known[cls]


def parents(codebase: Codebase, cls: Class) -> list[Class]:
    """The bases that the project defines."""
    return [parent for base in bases(codebase, cls) if (parent := as_class(codebase, base))]


def lineage(codebase: Codebase, classes: Iterable[Class]) -> list[Class]:
    """The classes, then their ancestors in the project: left to right, each before its bases."""
    given, seen = list(classes), set()
    finished: list[Class] = []
    waiting = [(cls, False) for cls in given]
    while waiting:
        cls, is_finished = waiting.pop()
        if is_finished:
            finished.append(cls)
        elif cls not in seen:
            seen.add(cls)
            waiting += [(cls, True), *((parent, False) for parent in parents(codebase, cls))]
    return list(dict.fromkeys([*given, *reversed(finished)]))


@remembered
def _known_bases(_: Codebase) -> dict[Class, list[Meaning]]:
    return {}


def _first(meanings: list[Meaning]) -> Symbol | None:
    return next((found for found in meanings if isinstance(found, Symbol)), None)


def _sole(codebase: Codebase, meanings: list[Meaning]) -> Meaning:
    if len(set(meanings)) != 1:
        return ""
    found = meanings[0]
    return "" if isinstance(found, Symbol) and len(found.bindings(codebase)) > 1 else found


def _name(codebase: Codebase, path: str, node: ast.AST) -> list[Meaning]:
    if not isinstance(node, ast.Name):
        return [""]
    module = read_module(codebase, path)
    home = module.home(node.id, node)
    if home is module.tree:
        return _global(codebase, path, node.id) or [f"builtins.{node.id}"]
    found: list[Meaning] = []
    for binding in scope_names(home).get(node.id, ()):
        if isinstance(binding, ast.alias):
            found += _import(codebase, path, module.imported(binding))
        else:
            is_symbol = isinstance(binding, Definition) or isinstance(home, ast.ClassDef)
            found.append(Symbol(path, module.qualified(home, node.id)) if is_symbol else "")
    return found or [""]


def _import(codebase: Codebase, importer: str, imported: Imported) -> list[Meaning]:
    module = imported.module or (imported.name if imported.alias else imported.bound)
    file = codebase.resolve(module, importer)
    names = [imported.name] if imported.module else []
    return _attributes(codebase, importer, [Symbol(file) if file else module], names)


def _attributes(
    codebase: Codebase, importer: str, owners: Sequence[Meaning], names: Sequence[str]
) -> list[Meaning]:
    found = list(owners)
    for name in names:
        each = (_attribute(codebase, importer, owner, name) for owner in dict.fromkeys(found))
        found = [meaning for meanings in each for meaning in meanings]
    return found


def _attribute(codebase: Codebase, importer: str, owner: Meaning, name: str) -> list[Meaning]:
    if isinstance(owner, str):  # it may be a namespace package, which has no file of its own
        file = owner and codebase.resolve(join(owner, name), importer)
        return [Symbol(file) if file else owner and join(owner, name)]
    if not owner.name:
        file = submodule(codebase, owner.path, name)
        return _global(codebase, owner.path, name) or [Symbol(file) if file else ""]
    cls = as_class(codebase, owner)
    members = (kin.symbol(codebase).child(name) for kin in lineage(codebase, [cls] if cls else []))
    found: Meaning = next((member for member in members if member.node(codebase)), "")
    return [found] if len(owner.bindings(codebase)) == 1 else [found, ""]


def _global(codebase: Codebase, path: str, name: str) -> list[Meaning]:
    """The meanings of a name at the top of a file. Each re-export is followed once."""
    found: list[Meaning] = []
    asked = [(path, name)]
    for home, word in asked:
        sources = star_sources(codebase, home)
        bound = [(file, b) for file in sources for b in Symbol(file, word).bindings(codebase)]
        if not bound and (home, word) != (path, name):
            inner = submodule(codebase, home, word)
            found.append(Symbol(inner) if inner else "")
        found += [Symbol(file, word) for file, node in bound if not isinstance(node, ast.alias)]
        for file, alias in ((file, node) for file, node in bound if isinstance(node, ast.alias)):
            imported = read_module(codebase, file).imported(alias)
            source = imported.module and codebase.resolve(imported.module, file)
            if not source:
                found += _import(codebase, file, imported)
            elif source == file and (inner := submodule(codebase, file, imported.name)):
                found.append(Symbol(inner))
            elif (source, imported.name) not in asked:
                asked.append((source, imported.name))
    return found or ([""] if bound else [])
