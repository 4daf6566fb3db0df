"""Carry the rename of a route, template, field or model to the strings that name it."""

import re
from collections.abc import Iterable, Iterator, Sequence

from vibebot.scan.fixes.fix import Fix, rename_title
from vibebot.scan.fixes.rename_members import MemberCarry
from vibebot.scan.frameworks.django.models import is_migration
from vibebot.scan.frameworks.django.templates import in_templates
from vibebot.scan.frameworks.stale import StaleName
from vibebot.scan.index.renames import DiffMap
from vibebot.scan.source.codebase import Codebase
from vibebot.scan.source.edits import Edit

_MOST_LISTED = 6


def carry_stale(diff: DiffMap, first: StaleName, every: Sequence[StaleName]) -> Fix:
    """One fix for `every` stale name that has the same cause as `first`."""
    edits = [Edit(s.path, s.start, s.start + len(s.name), s.successor) for s in every]
    old, new = first.name, first.successor
    pattern = rf"""["']({re.escape(old)})["']"""
    if first.field:
        old, new = first.field.word, new.removesuffix(old.removeprefix(first.field.word))
        edits += MemberCarry(diff.checker, diff.head, first.field.owner.child(new), old, new).edits
        pattern = rf"""(?:["'.(]|__)-?({old})(?:\b|__)"""
    left = list(_still_spelled(diff.head, old, re.compile(pattern), edits))
    listed = ", ".join(left[:_MOST_LISTED]) + " and elsewhere" * (len(left) > _MOST_LISTED)
    note = f"Check {old} at {listed}: it may mean the same thing there." if left else ""
    return Fix(rename_title(old, new), new, tuple(edits), old, note)


def _still_spelled(
    codebase: Codebase, word: str, pattern: re.Pattern[str], edits: Iterable[Edit]
) -> Iterator[str]:
    """Each `path:line` in code or a template where `pattern` matches and no edit is made."""
    paths = (path for path in codebase.mentioning([word]) if not is_migration(path))
    places = {(p, match.start(1)) for p in paths for match in pattern.finditer(codebase.text(p))}
    places.update(spelled[:2] for spelled in in_templates(codebase, pattern))
    for path, start in sorted(places - {edit[:2] for edit in edits}):
        if source := codebase.source(path):
            yield f"{path}:{source.line_at(start)}"
