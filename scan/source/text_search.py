"""Many searches of the same texts, at less than a pass over all of them for each."""

import re
from collections import defaultdict
from collections.abc import Mapping

_WORD = re.compile(r"\w+")
# Listing the words of every text costs about as much as this many plain searches.
_PLAIN_SEARCHES = 60


def words_before(text: str, mark: str) -> set[str]:
    """The words that stand before `mark`. The text is reversed, which is many times faster.

    >>> words_before("import json as j", " as ")
    {'json'}
    """
    found = re.findall(rf"{re.escape(mark[::-1])} *(\w+)", text[::-1])
    return {word[::-1] for word in set(found)}


class TextSearch:
    def __init__(self, texts: Mapping[str, str]) -> None:
        self._texts = texts
        self._searches = 0
        self._paths: dict[str, list[str]] = defaultdict(list)
        self._vocabulary = ""

    def find(self, needle: str) -> list[str]:
        """The paths of the texts that contain `needle`."""
        self._searches += 1
        piece = max(_WORD.findall(needle), key=len, default="")
        is_listed = piece and self._searches > _PLAIN_SEARCHES
        paths = list(self._with(piece) if is_listed else self._texts)
        is_settled = is_listed and piece == needle
        return paths if is_settled else [path for path in paths if needle in self._texts[path]]

    def _with(self, piece: str) -> set[str]:
        if not self._vocabulary:
            for path, text in self._texts.items():
                for word in set(_WORD.findall(text)):
                    self._paths[word].append(path)
            self._vocabulary = " ".join(self._paths)
        listed, ends = self._vocabulary, re.finditer(rf"{piece}\w*", self._vocabulary)
        words = (listed[listed.rfind(" ", 0, end.start()) + 1 : end.end()] for end in ends)
        return {path for word in words for path in self._paths[word]}
