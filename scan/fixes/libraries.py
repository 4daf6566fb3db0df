"""Answers to a name or a keyword that a library lacks, and to a submodule that is not loaded."""

from vibebot.scan.finding import Finding
from vibebot.scan.fixes.fix import File, Fix, typo_title
from vibebot.scan.fixes.import_editor import place_import
from vibebot.scan.index.module import Imported
from vibebot.scan.index.renames import DiffMap
from vibebot.scan.source.edits import Edit


def nearest_name(diff: DiffMap, found: Finding) -> list[Fix]:
    """A misspelt import is corrected together with the uses of the name that it binds."""
    file, old = File(diff.head, found.path), found.name
    node, start = file.node_at(found), file.offset(found)
    if file.module.text[start : start + len(old)] != old:
        return []
    binds_it = node in file.module.mentions.get(old, ())
    uses = file.module.uses(old, file.module.home(old, node)) if binds_it else []
    return [
        Fix(
            typo_title(old, new),
            f"`{new}`",
            file.respell(uses, old, new) or (Edit(found.path, start, start + len(old), new),),
        )
        for new in found.near
    ]


def import_submodule(diff: DiffMap, found: Finding) -> list[Fix]:
    file = File(diff.head, found.path)
    edit = place_import(file, file.node_at(found), Imported("", found.name))
    return [Fix(f"Import {found.name}", f"`import {found.name}`", (edit,))]


def respell_import(diff: DiffMap, found: Finding) -> list[Fix]:
    file, wrong = File(diff.head, found.path), found.name
    start = file.offset(found)
    uses = file.module.uses(wrong, file.module.tree)
    fixes = []
    for right in found.near:
        edits = {Edit(found.path, start, start + len(wrong), right)}
        edits.update(file.respell(uses, wrong, right))
        fixes.append(Fix(typo_title(wrong, right), right, tuple(sorted(edits))))
    return fixes
