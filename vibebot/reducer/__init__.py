"""Take an edit back in parts: by hunk, statement, expression or token.

Blame, the search, the model's drafts and the gate all ask which parts of an edit matter. The
modules here list the parts, and `reduce` takes back those that a caller can do without.
"""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple


class Undo(NamedTuple):
    """Puts `text` in place of `[start:end]` of the new version."""

    start: int
    end: int
    text: str

    def applied(self, text: str) -> str:
        return text[: self.start] + self.text + text[self.end :]


def reduce(
    text: str, undos: Callable[[str], Iterable[Undo]], holds: Callable[[str], bool], tries: int
) -> Iterator[str]:
    """Each text on the way down: take the first undo that `holds`, and start again from there."""
    tried = {text}
    while True:
        for smaller in (undo.applied(text) for undo in undos(text)):
            if len(tried) > tries:
                return
            if smaller not in tried:
                tried.add(smaller)
                if holds(smaller):
                    break
        else:
            return
        yield (text := smaller)
