"""Take suggestions, and say what was done."""

from pathlib import Path

from vibebot.git.apply import apply
from vibebot.git.drafts import sole_writer
from vibebot.git.repository import open_repository
from vibebot.git.suggestions import find_suggestion, last_suggestions


def apply_suggestions(cwd: Path, wanted: str | None = None) -> list[str]:
    """Apply the last review's suggestions, or the one with the id `wanted`."""
    with open_repository(cwd) as repository, sole_writer(repository.git_dir):
        chosen = [find_suggestion(repository, wanted)] if wanted else last_suggestions(repository)
        if not chosen:
            return ["Nothing to apply: the last review left no suggestion."]
        applied = apply(repository, chosen)
    if not applied.written and not applied.staged:
        return ["Nothing to apply: the files already have these changes."]
    lines = [f"Applied {stored.id}: {stored.title}" for stored in chosen]
    if applied.staged:
        lines.append(f"Changed and staged: {', '.join(applied.staged)}")
    if unstaged := [path for path in applied.written if path not in applied.staged]:
        lines.append(f"Changed, not staged: {', '.join(unstaged)}")
    taken = {stored.id for stored in chosen}
    if others := [other for other in chosen[-1].tested_with if other not in taken]:
        lines.append(f"It was tested only together with {', '.join(others)}; review again.")
    return lines
