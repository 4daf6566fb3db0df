"""The module that a new function belongs in: the one whose names it shares."""

from collections import Counter
from collections.abc import Sequence

from vibebot.assistant.excerpt import words_of
from vibebot.scan.index.listings import listings
from vibebot.scan.index.nodes import Definition
from vibebot.scan.source.codebase import Codebase, is_test_code

_OWN_NAME = 3
_COMMON = words_of("add function test that the and with for from return given self str int list")


def likely_files(
    codebase: Codebase, paths: Sequence[str], signature: str, purpose: str
) -> list[str]:
    """One file if it is clearly the best; else the candidates, the best first."""
    paths = [path for path in paths if not is_test_code(path)]
    codebase.load(paths)
    words = {path: _vocabulary(codebase, path) for path in paths if codebase.text(path).strip()}
    weights = dict.fromkeys(words_of(purpose), 1) | dict.fromkeys(words_of(signature), _OWN_NAME)
    spread = Counter(word for shared in words.values() for word in shared & weights.keys())
    scores = {
        path: sum(weights[word] / spread[word] for word in (shared & weights.keys()) - _COMMON)
        for path, shared in words.items()
    }
    ranked = sorted(filter(scores.get, scores), key=lambda path: -scores[path]) or list(words)
    clear = len(ranked) > 1 and scores[ranked[0]] > 1.2 * scores[ranked[1]]
    return ranked[:1] if clear else ranked


def _vocabulary(codebase: Codebase, path: str) -> set[str]:
    found = (each for each in listings(codebase, path) if isinstance(each.node, Definition))
    return words_of(" ".join([codebase.module_name(path), *(each.signature for each in found)]))
