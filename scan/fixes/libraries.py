"""Answers to a module, name or keyword that is misspelt, and to a submodule that is not loaded."""

from vibebot.scan.finding import Finding
from vibebot.scan.fixes.fix import File, Fix, typo_title
from vibebot.scan.fixes.import_editor import place_import
from vibebot.scan.index.module import Imported
from vibebot.scan.index.renames import DiffMap


def nearest_name(diff: DiffMap, found: Finding) -> list[Fix]:
    """Replace the name by each `near` one. An import is corrected with its uses."""
    file, old = File(diff.head, found.path), found.name
    node = file.node_at(found)
    binds_it = node in file.module.mentions.get(old, ())
    uses = file.module.uses(old, file.module.home(old, node)) if binds_it else []
    sites = file.respell(uses, old, old) or file.spelling(found)
    return [
        Fix(typo_title(old, new), f"`{new}`", tuple(site._replace(text=new) for site in sites))
        for new in found.near
        if sites
    ]


def import_submodule(diff: DiffMap, found: Finding) -> list[Fix]:
    file = File(diff.head, found.path)
    edit = place_import(file, file.node_at(found), Imported("", found.name))
    return [Fix(f"Import {found.name}", f"`import {found.name}`", (edit,))]
