"""Take suggestions, and say what was done."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path

from vibebot.errors import CannotRun
from vibebot.git.apply import apply
from vibebot.git.drafts import sole_writer
from vibebot.git.repository import Repository, open_repository
from vibebot.git.suggestions import Stored, find_suggestion, last_suggestions
from vibebot.git.target import UNCHANGED_DISK, resolve


def apply_suggestions(cwd: Path, wanted: str | None = None) -> list[str]:
    """Apply the last review's suggestions, or the one with the id `wanted`."""
    with open_repository(cwd) as repository, sole_writer(repository.git_dir):
        chosen = [find_suggestion(repository, wanted)] if wanted else last_suggestions(repository)
        if not chosen:
            return ["Nothing to apply: the last review left no suggestion."]
        applied = apply(repository, chosen, partial(_refuse_new_errors, repository, cwd, chosen[0]))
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


def _refuse_new_errors(
    repository: Repository, cwd: Path, first: Stored, written: Mapping[str, bytes]
) -> None:
    """Raise if the files changed since the review, and writing `written` would add an error."""
    disk = resolve(repository, UNCHANGED_DISK).head.id
    if disk == (first.reviewed or repository.resolve(f"{first.commit}^^{{tree}}")):
        return
    from vibebot.checks import STATIC, run_checks
    from vibebot.workspace import Options, open_workspace

    options = Options(UNCHANGED_DISK, "scan-only", cwd, start=disk)
    with open_workspace(options, repository) as workspace:
        checked = run_checks(workspace, workspace.change.patched(written), STATIC)
    if found := next((each for each in checked.findings if each.severity == "error"), None):
        raise CannotRun(
            f"the files have changed since the review, and the patch would now break "
            f"{found.path}:{found.line} ({found.message.rstrip('.')}), so nothing was changed; "
            "review again"
        )
