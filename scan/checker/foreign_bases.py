"""Take, for ty's eyes only, a library's base classes off the project's classes.

ty lets a class have any attribute if it cannot read one of the bases, or if one has `__getattr__`.
That would hide the uses of a field that the diff took from a model.
"""

import re
from collections.abc import Iterable

from vibebot.scan.index.classes import foreign_bases
from vibebot.scan.index.module import read_module
from vibebot.scan.index.resolver import lineage
from vibebot.scan.index.symbols import Class
from vibebot.scan.source.codebase import Codebase
from vibebot.scan.source.edits import Edit, edited_files

_COMMA = re.compile(r"(\s*,)?")


def without_foreign_bases(codebase: Codebase, classes: Iterable[Class]) -> dict[str, bytes]:
    """New contents for the files of these classes and their ancestors, with nothing moved."""
    edits = []
    for cls in lineage(codebase, classes):
        module = read_module(codebase, cls.path)
        for base in foreign_bases(codebase, cls):
            start, end = module.span(base)
            end += len(comma[0]) if (comma := _COMMA.match(module.text, end)) else 0
            edits.append(Edit(cls.path, start, end, re.sub(".", " ", module.text[start:end])))
    return edited_files(codebase, edits)
