"""The suggestions of a conversation that are not in the files yet."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from vibebot.apply import apply_suggestions
from vibebot.errors import CannotRun
from vibebot.git.apply import revert
from vibebot.git.drafts import sole_writer
from vibebot.git.repository import GitError, open_repository
from vibebot.git.suggestions import Stack, forget_last, suggestion_message
from vibebot.git.target import UNCHANGED_DISK, resolve
from vibebot.report.types import Suggestion

# The suggestions of each task, oldest first.
Batches = list[Sequence[Suggestion]]


class Pending:
    """Keeps the waiting suggestions stored as the last review, so `vibebot apply` takes them."""

    def __init__(self, cwd: Path) -> None:
        self._cwd = cwd
        self._waiting: Batches = []
        self._applied: list[tuple[Batches, str, str]] = []
        self._top = self._bottom = ""

    def __iter__(self) -> Iterator[Suggestion]:
        return (suggestion for batch in self._waiting for suggestion in batch)

    def add(self, suggestions: Sequence[Suggestion]) -> None:
        self._waiting += [suggestions] if suggestions else []

    def restack(self) -> str | None:
        """Reapply the suggestions to the current files. Returns that tree, if any still wait."""
        if not self._waiting:
            return None
        with open_repository(self._cwd) as repository:
            target = resolve(repository, UNCHANGED_DISK)
            stack, tree, steps = Stack(repository, target), target.head.id, []
            for each in self:
                try:
                    step = stack.add_patch(each.id, each.patch, merge=True)
                except GitError:
                    raise CannotRun(
                        f"your edits clash with the suggestion {each.title!r}; "
                        "take them back, or /undo until it is dropped"
                    ) from None
                if step.tree != tree:  # Otherwise the user has made this change meanwhile.
                    steps.append((each, step))
                tree = step.tree
            ids, commits = [step.id for _, step in steps], []
            for height, (each, step) in enumerate(steps, 1):
                tested = (*ids[:height], *(i for i in ids[height:] if i in each.proof.includes))
                message = suggestion_message(each.title, each.proof.summary, each.note)
                commits.append(stack.commit(step, message, each.proof.level, tested))
            kept = ([each for each in batch if each.id in ids] for batch in self._waiting)
            self._waiting = list(filter(None, kept))
            if not commits:
                forget_last(repository)
                return None
            stack.save(is_new=False)
            self._top, self._bottom = commits[-1], f"{commits[0]}^"
            repository.keep(tree)  # No ref leads to it, as it has all of the uncommitted files.
            return tree

    def apply(self) -> list[str]:
        if self.restack() is None:
            return ["Nothing to apply: no suggestion is waiting."]
        lines = apply_suggestions(self._cwd)
        self._applied.append((self._waiting, self._bottom, self._top))
        self._waiting = []
        return lines

    def undo(self) -> list[str]:
        """Drop the last task's suggestions. If none waits, take the last `apply` back."""
        if self._waiting:
            with open_repository(self._cwd) as repository:
                forget_last(repository)
            return [f"Dropped {each.id}: {each.title}" for each in self._waiting.pop()]
        if not self._applied:
            return ["Nothing to undo."]
        batches, bottom, top = self._applied[-1]
        with open_repository(self._cwd) as repository, sole_writer(repository.git_dir):
            paths = revert(repository, bottom, top)
        self._applied.pop()
        self._waiting = batches
        return [f"Taken out of {', '.join(paths) or 'no file'}. The suggestions wait again."]
