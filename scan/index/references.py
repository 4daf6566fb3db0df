"""The strings that name a module or a definition of the project, for a rename to follow."""

import ast
import re
from collections.abc import Iterator
from typing import NamedTuple

from vibebot.scan.fixes.fix import File, files_with
from vibebot.scan.index.dotted_paths import PathUse, use_of
from vibebot.scan.index.nodes import last_name
from vibebot.scan.index.site import Site
from vibebot.scan.source.codebase import Codebase
from vibebot.scan.source.edits import Edit

_QUOTED = re.compile(r"""(?:(?<=["'])|(?<=ext://))\.*\w[\w.]*(?::[\w.]+)?(?=["']| \[)""")
_TARGET = re.compile(r"(?<![\w.])\w[\w.]*(?::[\w.]+)?")
_LOADERS = ("patch", "object", "dict", "multiple", "import_module", "__import__", "importorskip")


class Reference(NamedTuple):
    """A string that starts with the `module` at `target`, and goes on to `names` inside it."""

    path: str
    start: int
    module: str
    target: str
    names: list[str]

    def offset(self, index: int) -> int:
        return self.start + len(".".join([self.module, *self.names[:index]])) + 1

    def repoint(self, module: str) -> Edit:
        return Edit(self.path, self.start, self.start + len(self.module), module)


def references(codebase: Codebase, word: str) -> Iterator[Reference]:
    """The mock targets, entry points and the like that have `word` in them."""
    for file in files_with(codebase, [word]):
        for site in file.module.matching(re.compile(re.escape(word))):
            if isinstance(node := site.node, ast.Constant) and word in str(node.value):
                quoted = _QUOTED.search(file.module.text, *file.module.span(node))
                if quoted and quoted[0] == str(node.value).removeprefix("ext://"):
                    yield from _read(file, quoted, _is_loaded(file.path, site))
    for project in codebase.projects.values():
        for path in project.manifests:
            text = codebase.text(path)
            starts = {at for entry in project.entry_points for at in entry.offsets(text)}
            for found in _TARGET.finditer(text) if word in text else ():
                loaded = found.start() in starts
                is_given = loaded or text[: found.start()].rstrip(" \"'=:").endswith("attr")
                is_quoted = _QUOTED.match(text, found.start()) and ":" in found[0]
                if word in found[0] and (is_given or (is_quoted and path.endswith(".toml"))):
                    yield from _read(File(codebase, path), found, loaded)


def _is_loaded(path: str, string: Site) -> bool:
    match string.parents[0]:
        case ast.Call(function, [first, *_]) if first is string.node:
            if last_name(function) in _LOADERS:
                return True
    return use_of(path, string) in (PathUse.CERTAIN, PathUse.LIKELY)


def _read(file: File, quoted: re.Match[str], loaded: bool) -> Iterator[Reference]:
    """The reference in a string. A bare module name counts only where it is surely `loaded`."""
    text = quoted[0]
    for end in reversed([m.start() for m in re.finditer(r"(?<=\w)(?:[.:]|$)", text)]):
        if target := file.codebase.resolve(text[:end], file.path):
            names = re.findall(r"\w+", text[end:])
            if loaded or names:
                yield Reference(file.path, quoted.start(), text[:end], target, names)
            return
