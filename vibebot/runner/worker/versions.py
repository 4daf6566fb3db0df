"""Put another version of a file in the place of the one that this process has imported."""

# vibebot: noqa: untested-module (it runs, and is tested, in a child process)

import ast
import gc
import inspect
import sys
from collections.abc import Iterator
from types import CodeType, FunctionType
from typing import Any

_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_RERUN = (ast.Import, ast.ImportFrom, ast.Assign, ast.AnnAssign)


class CompiledFile:
    """`functions` has the code of functions and methods, by dotted name and in order."""

    def __init__(self, file: str, source: bytes) -> None:
        self.file, self.tree = file, ast.parse(source)
        self.functions: dict[str, list[CodeType]] = {}
        for name, code in _functions(compile(self.tree, file, "exec", dont_inherit=True), ""):
            self.functions.setdefault(name, []).append(code)


class Swap:
    """The way from the `live` version to the `other`, worked out once for many forks.

    Functions get the other's code in place, so every reference and every recursive call follows.
    New imports, assignments and definitions at the top level are run.
    """

    def __init__(self, live: CompiledFile, other: CompiledFile) -> None:
        self._file = live.file
        self._codes = {
            key_of(old): new
            for name, olds in live.functions.items()
            for old, new in zip(olds, other.functions.get(name, ()))
        }
        same = set(map(ast.dump, live.tree.body))
        named = {getattr(node, "name", "") for node in live.tree.body} | {""}
        added = (node for node in other.tree.body if ast.dump(node) not in same)
        body = [n for n in added if isinstance(n, _RERUN) or getattr(n, "name", "") not in named]
        self._top = compile(ast.Module(body, []), live.file, "exec", dont_inherit=True)
        known = {ast.dump(n.args) for n in ast.walk(live.tree) if isinstance(n, _FUNCTIONS)}
        self._parameters = {
            min([node.lineno, *(each.lineno for each in node.decorator_list)]): node.args
            for node in ast.walk(other.tree)
            if isinstance(node, _FUNCTIONS) and ast.dump(node.args) not in known
        }

    def lacks(self, code: CodeType) -> bool:
        """Whether the other version no longer has, or does not yet have, this function."""
        return code.co_filename == self._file and key_of(code) not in self._codes

    def install(self, functions: "list[FunctionType]") -> None:
        """Raises whatever running the other version's top level does."""
        own = [function for function in functions if key_of(function.__code__) in self._codes]
        for module in list(sys.modules.values()):
            if type(module) is type(sys) and vars(module).get("__file__") == self._file:
                exec(self._top, vars(module))
        for function in own:
            function.__code__ = self._codes[key_of(function.__code__)]
            if function.__code__.co_firstlineno in self._parameters:
                _set_defaults(function, self._parameters[function.__code__.co_firstlineno])


def key_of(code: CodeType) -> "tuple[str, int, str]":
    return code.co_filename, code.co_firstlineno, code.co_name


def live_functions(files: "set[str]") -> "list[FunctionType]":
    every = (each for each in gc.get_objects() if type(each) is FunctionType)
    return [function for function in every if function.__code__.co_filename in files]


def _functions(outer: CodeType, prefix: str) -> "Iterator[tuple[str, CodeType]]":
    for code in outer.co_consts:
        if not isinstance(code, CodeType):
            continue
        if code.co_name.startswith("<generic parameters"):
            yield from _functions(code, prefix)
        elif not code.co_flags & inspect.CO_OPTIMIZED:  # the body of a class
            yield from _functions(code, f"{prefix}{code.co_name}.")
        elif not code.co_name.startswith("<"):
            yield prefix + code.co_name, code


def _set_defaults(function: FunctionType, parameters: ast.arguments) -> None:
    def value(node: ast.expr) -> Any:
        return eval(compile(ast.Expression(node), "<default>", "eval"), function.__globals__)

    function.__defaults__ = tuple(map(value, parameters.defaults))
    pairs = zip(parameters.kwonlyargs, parameters.kw_defaults)
    function.__kwdefaults__ = {arg.arg: value(node) for arg, node in pairs if node}
