"""lost-letter: a flag or a key that was typed again in a rewrite, and came out misspelt."""

import ast
import re
from collections.abc import Iterable, Iterator

from vibebot.scan.fixes.fix import File, Fix, typo_title
from vibebot.scan.rules.slips.literals import string_literals
from vibebot.scan.rules.slips.rewrites import Rewrite
from vibebot.scan.rules.slips.slip import Slip, quoted, slip_rule
from vibebot.scan.rules.slips.steps import Step
from vibebot.scan.source.change import Change

_LONG_WORD = re.compile(r"\b[A-Za-z]\w{5,40}\b")


def lost_letter(change: Change, touched: list[Rewrite]) -> Iterator[Slip]:
    for rewrite in (rewrite for rewrite in touched if rewrite.origins):
        kept = {was for now, was in rewrite.origins.items() if was.words == now.words}
        old = _words(step for step in rewrite.old.steps if step not in kept)
        new = _words(step for step in rewrite.new.steps if not rewrite.is_kept(step.node))
        meant = {typo: word for word in old for typo in _typos(word)} if new else {}
        for typo in sorted((new.keys() - old.keys()) & meant.keys()):
            word, node = meant[typo], new[typo]
            # If nothing but the spelling changed, the author meant to change it.
            is_rewritten = rewrite.old.step_of[old[word]].shape != rewrite.new.step_of[node].shape
            if is_rewritten and _is_unique(change, typo):
                message = f"`{typo}` was `{word}` before this code was rewritten."
                cause = rewrite.removed(old[word], f"The diff removed {quoted(old[word])}.")
                edits = File(change.head, rewrite.file.path).respell([node], typo, word)
                fix = Fix(typo_title(typo, word), word, edits) if edits else None
                yield Slip(rewrite.file.path, node, typo, message, cause, fix)


def _words(steps: Iterable[Step]) -> dict[str, ast.Constant]:
    """The long words of the strings that have no spaces, and so are meant for a program."""
    texts = string_literals(steps).items()
    return {w: node for text, node in texts if " " not in text for w in _LONG_WORD.findall(text)}


def _typos(word: str) -> Iterator[str]:
    """With one inner letter missing, or two swapped."""
    for at in range(1, len(word) - 2):
        if word[at : at + 2].isalpha():
            yield word[:at] + word[at + 1 :]
            yield word[:at] + word[at + 1] + word[at] + word[at + 2 :]


def _is_unique(change: Change, word: str) -> bool:
    return sum(change.head.text(path).count(word) for path in change.head.mentioning([word])) == 1


LOST_LETTER = slip_rule("lost-letter", lost_letter)
