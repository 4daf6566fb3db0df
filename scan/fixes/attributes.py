"""Answers to an attribute that is not there, whether code or a string asks for it."""

import posixpath

from vibebot.scan.finding import Finding
from vibebot.scan.fixes.fix import File, Fix
from vibebot.scan.fixes.import_names import stem
from vibebot.scan.fixes.removed_names import existed, follow_gone, follow_module
from vibebot.scan.fixes.typos import correction, near_names
from vibebot.scan.index.classes import ancestry
from vibebot.scan.index.exports import starred
from vibebot.scan.index.module import read_module
from vibebot.scan.index.receivers import BY_RESEMBLANCE
from vibebot.scan.index.references import accesses, references
from vibebot.scan.index.renames import DiffMap
from vibebot.scan.index.resolver import attribute, resolve
from vibebot.scan.index.symbols import Symbol
from vibebot.scan.source.codebase import Codebase
from vibebot.scan.source.edits import Edit


def missing_attribute(diff: DiffMap, found: Finding) -> list[Fix]:
    """As `receiver.name`, or in a call such as `patch.object(receiver, "name")`."""
    file = File(diff.head, found.path)
    node, name = file.node_at(found), found.name.rpartition(".")[2]
    access = next((each for each in accesses(file, name) if each.name is node), None)
    if access is None:
        return []
    path, _, cls = found.owner.rpartition("::")
    nested = (n for n in read_module(diff.head, path).definitions if n.endswith(f".{cls}"))
    owner = Symbol(path, cls) if path else resolve(diff.head, file.path, access.receiver)
    if cls and owner and not owner.node(diff.head):
        owner = Symbol(path, next(nested, cls))
    sites = file.respell([node], name, name)
    if owner and BY_RESEMBLANCE in found.details:
        return follow_gone(diff, owner, name)
    return lacking(diff, owner, sites[0]) if owner and sites else []


def stale_reference(diff: DiffMap, found: Finding) -> list[Fix]:
    at = File(diff.head, found.path).offset(found)
    word = found.name.replace(":", ".").rpartition(".")[2]
    for reference in references(diff.haunted, word):
        inside = reference.start <= at < reference.offset(len(reference.names))
        if reference.path != found.path or not inside:
            continue
        if (old := diff.lost(reference.module, found.path)) and (fixes := follow_module(diff, old)):
            return fixes
        for index, name in enumerate(reference.names):
            owner = reference.owner(diff.head, index)
            if owner and not attribute(diff.head, owner, name):
                return lacking(diff, owner, reference.respell(index, name))
    return missing_attribute(diff, found)


def lacking(diff: DiffMap, owner: Symbol, site: Edit) -> list[Fix]:
    """`site` is where the code spells a name that `owner` lacks, and its text is that name."""
    name = site.text
    if not existed(diff, owner, name):
        near = near_names(name, members(diff.head, owner))
        return [correction(name, new, [site._replace(text=new)]) for new in near]
    # ty may know this receiver where following imports does not.
    return [
        fix.plus(site._replace(text=fix.answer))
        if fix.renamed and fix.answer.isidentifier()
        else fix
        for fix in follow_gone(diff, owner, name)
    ]


def members(codebase: Codebase, owner: Symbol) -> set[str]:
    """The attributes that a class, or a module with its submodules, is seen to have."""
    if owner.name:
        classes = ancestry(codebase, owner)
        return {name for c in classes for name in read_module(codebase, c.path).members(c.name)}
    modules = [read_module(codebase, p) for p in (owner.path, *starred(codebase, owner.path))]
    names = {name for module in modules for name in list(module.mentions) if module.bindings(name)}
    inside = (p for p in codebase.modules if posixpath.dirname(stem(p)) == stem(owner.path))
    return names | {posixpath.basename(stem(path)) for path in inside}
