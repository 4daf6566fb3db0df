"""Answers to an attribute that has no slot."""

import ast

from vibebot.scan.finding import Finding
from vibebot.scan.fixes.fix import File, Fix, rename_title
from vibebot.scan.fixes.removed_names import existed
from vibebot.scan.fixes.rename_members import MemberCarry
from vibebot.scan.fixes.typos import near_names
from vibebot.scan.index.renames import DiffMap
from vibebot.scan.index.symbols import Symbol


def mend_slots(diff: DiffMap, found: Finding) -> list[Fix]:
    """Follow a rename that reached only the slot or only the attribute, or else add the slot."""
    path, name = found.owner or (found.path, "")
    cls, file = Symbol(path, name), File(diff.head, path)
    listing = getattr(cls.child("__slots__").node(diff.head), "value", None)
    if found.details != ("__slots__",) or not isinstance(listing, ast.Tuple | ast.List):
        return []
    if existed(diff, cls, found.name):
        return []  # Its slot was taken away on purpose.
    entries = {str(n.value): n for n in listing.elts if isinstance(n, ast.Constant)}
    was = diff.predecessor(cls.child(found.name))
    if was and was.word in entries and not cls.child(was.word).node(diff.head):
        carry = MemberCarry(diff.checker, diff.head, cls.child(found.name), was.word, found.name)
        edits = (*file.respell([entries[was.word]], was.word, found.name), *carry.edits)
        return [Fix(rename_title(was.word, found.name), found.name, edits, was.word, carry.note)]
    is_own = found.path == path and cls.child(found.name).node(diff.head)
    if not (is_own and entries) or near_names(found.name, entries):
        return []
    start, end = file.module.span(listing.elts[-1])
    quote, indent = file.module.text[end - 1], file.module.text[:start].rpartition("\n")[2]
    gap = f"\n{indent}" if indent.isspace() else " "
    edit = file.insert(end, f",{gap}{quote}{found.name}{quote}")
    return [Fix(f"Add {found.name} to the slots of {name}", f"a slot for {found.name}", (edit,))]
