"""Walk through an import as Python would, to see whether a half-loaded module is asked too much."""

import ast
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from vibebot.scan.index.exports import join, submodule
from vibebot.scan.index.module import Module, read_module
from vibebot.scan.index.nodes import Function, bindings, dotted, is_type_checking, origin, running
from vibebot.scan.source.codebase import Codebase
from vibebot.scan.source.memo import remembered

_DEEPEST = 100


class ImportStep(NamedTuple):
    """Import `module`, take `name` from it, bind `target`: any may be "".

    With no module, `name` is a dotted name to read. A step that is not `certain` may be skipped,
    or have its failure caught.
    """

    line: int
    certain: bool
    module: str = ""
    name: str = ""
    target: str = ""


class ImportFault(NamedTuple):
    """`chain` has each (file, line) under way, outermost first; `owner` is yet to bind `name`."""

    chain: tuple[tuple[str, int], ...]
    owner: str
    name: str


class _Stop(Exception):
    def __init__(self, failure: ImportFault | None) -> None:
        self.failure = failure


def failure_on_import(codebase: Codebase, path: str) -> ImportFault | None:
    """What certainly goes wrong if `path` is the first module that a program imports."""
    outcome = _import(codebase, path)
    return outcome.failure if isinstance(outcome, _Stop) else None


@remembered
def _import(codebase: Codebase, path: str) -> "_Stop | frozenset[str]":
    """The files that get loaded. Its package is loaded first, and that often settles it."""
    if package := _package(codebase, path):
        outcome = _import(codebase, package)
        if isinstance(outcome, _Stop) or path in outcome:
            return outcome
    interpreter = _Interpreter(codebase)
    try:
        interpreter.load(path)
    except _Stop as stop:
        return stop.with_traceback(None)
    return frozenset(interpreter.names)


def _package(codebase: Codebase, path: str) -> str:
    folder = path.removesuffix("/__init__.py").rpartition("/")[0]
    package = f"{folder}/__init__.py"
    return package if package in codebase.snapshot.files else ""


@remembered
def steps(module: Module) -> list[ImportStep]:
    eager = (node for node in module.tree.body if not module.is_deferred(node))
    return list(_steps(eager, certain=True))


def _steps(body: Iterable[ast.stmt], *, certain: bool) -> Iterator[ImportStep]:
    for node in body:
        match node:
            case ast.Import(aliases):
                for alias in aliases:
                    top = alias.name.partition(".")[0]
                    yield ImportStep(node.lineno, certain, alias.name, target=alias.asname or "")
                    yield ImportStep(node.lineno, certain, top, target="" if alias.asname else top)
            case ast.ImportFrom(_, aliases):
                for alias in aliases:
                    target = alias.asname or alias.name
                    yield ImportStep(node.lineno, certain, origin(node), alias.name, target)
            case ast.If(test) if is_type_checking(node) or "__main__" in ast.unparse(test):
                yield from _steps(node.orelse, certain=certain)
            case ast.If() | ast.Try() | ast.With() | ast.For() | ast.While():
                handlers = (line for h in getattr(node, "handlers", ()) for line in h.body)
                rest = (*getattr(node, "orelse", ()), *getattr(node, "finalbody", ()))
                yield from _steps((*node.body, *handlers, *rest), certain=False)
            case _:
                for read in _reads(node):
                    yield ImportStep(node.lineno, certain, name=read)
                yield from (
                    ImportStep(node.lineno, certain, target=name) for name in bindings([node])
                )


def _reads(node: ast.stmt) -> Iterator[str]:
    """The dotted names that a statement reads whenever it runs."""
    parts: list[ast.expr | None] = [getattr(node, "value", None)]
    if isinstance(node, Function):
        parts = [*node.decorator_list, *node.args.defaults, *node.args.kw_defaults]
    elif isinstance(node, ast.ClassDef):
        parts = [*node.decorator_list, *node.bases]
        yield from (read for inner in node.body for read in _reads(inner))
    nodes = list(running(filter(None, parts)))
    if not any(isinstance(n, ast.IfExp | ast.BoolOp | ast.GeneratorExp) for n in nodes):
        yield from filter(None, (dotted(n) for n in nodes if isinstance(n, ast.Attribute)))


class _Interpreter:
    def __init__(self, codebase: Codebase) -> None:
        self._codebase = codebase
        # For each module begun, the names bound so far, each with its file if it is a module.
        self.names: dict[str, dict[str, str | None]] = {}
        self._stack: dict[str, ImportStep] = {}

    def load(self, path: str) -> None:
        if package := _package(self._codebase, path):
            self.load(package)
        if path in self.names:
            return
        if len(self._stack) > _DEEPEST:
            raise _Stop(None)
        self.names[path] = {}
        for step in steps(read_module(self._codebase, path)):
            self._stack[path] = step
            self._take(path, step)
        self._stack.pop(path, None)
        name = path.removesuffix("/__init__.py").removesuffix(".py").rpartition("/")[2]
        self.names.get(package, {})[name] = path

    def _take(self, path: str, step: ImportStep) -> None:
        names, value = self.names[path], None
        if step.module:
            if value := self._codebase.resolve(step.module, path):
                self.load(value)
            if step.name == "*":
                names.update(self.names[value] if value else {})
            elif step.name:
                value = self._import_from(path, step, value)
        elif step.name:
            first, *rest = step.name.split(".")
            value = names.get(first)
            for part in rest:
                value = value and self._attribute(value, part)
        if step.target:
            names[step.target] = value

    def _import_from(self, path: str, step: ImportStep, source: str | None) -> str | None:
        inner = self._codebase.resolve(join(step.module, step.name), path)
        if inner and not (source and step.name in self.names[source]):
            self.load(inner)
            return inner
        return source and self._attribute(source, step.name)

    def _attribute(self, owner: str, name: str) -> str | None:
        names, module = self.names[owner], read_module(self._codebase, owner)
        if name in names or not module.parses or "__getattr__" in names:
            return names.get(name)
        inner = submodule(self._codebase, owner, name)
        is_late = owner in self._stack and any(step.target == name for step in steps(module))
        is_global = any(isinstance(b, ast.Global) for b in module.names.get(name, ()))
        if (is_late or inner in self._stack) and not (module.dynamic or is_global):
            chain = tuple((file, step.line) for file, step in self._stack.items())
            is_certain = all(step.certain for step in self._stack.values())
            raise _Stop(ImportFault(chain, owner, name) if is_certain else None)
        return None
