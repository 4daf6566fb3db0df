"""Answers to an attribute that is not there, whether code or a string asks for it."""

import posixpath

from vibebot.scan.finding import Finding
from vibebot.scan.fixes.fix import File, Fix
from vibebot.scan.fixes.import_names import stem
from vibebot.scan.fixes.removed_names import existed, follow_gone, follow_module
from vibebot.scan.fixes.typos import correction, near_names
from vibebot.scan.index.exports import starred
from vibebot.scan.index.module import read_module
from vibebot.scan.index.receivers import BY_RESEMBLANCE
from vibebot.scan.index.renames import DiffMap
from vibebot.scan.index.resolver import lineage
from vibebot.scan.index.symbols import Symbol, as_class
from vibebot.scan.source.codebase import Codebase
from vibebot.scan.source.edits import Edit


def missing_attribute(diff: DiffMap, found: Finding) -> list[Fix]:
    """Follow a rename or mend a typo. With no `owner`, a string names a lost module."""
    file, name = File(diff.head, found.path), found.name
    if not found.owner:
        prefixes = (name.rsplit(".", cut)[0] for cut in range(name.count(".") + 1))
        lost = next(filter(None, (diff.lost(module, found.path) for module in prefixes)), None)
        return follow_module(diff, lost) if lost else []
    if BY_RESEMBLANCE in found.details:
        return follow_gone(diff, Symbol(*found.owner), name)
    return [
        fix for site in file.spelling(found) for fix in lacking(diff, Symbol(*found.owner), site)
    ]


def lacking(diff: DiffMap, owner: Symbol, site: Edit) -> list[Fix]:
    """The fixes for a name that `owner` lacks. `site` spans that name, and has it as its text."""
    name = site.text
    if not existed(diff, owner, name):
        near = near_names(name, members(diff.head, owner))
        return [correction(name, new, [site._replace(text=new)]) for new in near]
    # The scan may know this receiver where the rename does not.
    return [
        fix.plus(site._replace(text=fix.answer))
        if fix.renamed and fix.answer.isidentifier()
        else fix
        for fix in follow_gone(diff, owner, name)
    ]


def members(codebase: Codebase, owner: Symbol) -> set[str]:
    """The attributes that a class, or a module with its submodules, is seen to have."""
    if cls := as_class(codebase, owner):
        return {name for kin in lineage(codebase, [cls]) for name in kin.members}
    modules = [read_module(codebase, p) for p in (owner.path, *starred(codebase, owner.path))]
    inside = (p for p in codebase.modules if posixpath.dirname(stem(p)) == stem(owner.path))
    return {posixpath.basename(stem(path)) for path in inside}.union(*(m.names for m in modules))
