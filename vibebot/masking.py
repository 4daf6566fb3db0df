"""The one step that text passes before it is printed, stored, posted or sent to a model.

A secret is known by its origin, a file or variable that git does not track, or by its form.
"""

import os
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import fields, is_dataclass, replace
from functools import cached_property
from typing import Any, TypeVar

T = TypeVar("T")
Span = tuple[int, int]

MASK = "[redacted]"
_SHORTEST, _SHORTEST_END, _LONGEST = 8, 4, 8192
_SECRET_NAME = r"(?:secret|token|passw(?:or)?d|(?:api|access|private)[_-]?key|credential)"
# In each form, the group is the secret.
_KEYS = (
    r"(?s)-----BEGIN [A-Z ]*PRIVATE KEY-----(.+?)(?=-----END|\Z)",
    r"\b((?:gh[pousr]_|github_pat_|glpat-|sk-|[sr]k_(?:live|test)_|whsec_|xox[a-z]-|pypi-|npm_|hf_"
    r"|AKIA|ASIA|AIza|SG\.)(?=[\w-]*[\dA-Z])[\w-]{16,})",
    r"\b(eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]+)",
)
# These are as often a test's made-up values, so one that git tracks is left readable.
_LIKELY_SECRETS = (
    r"\b(?:[Bb]earer|Basic) ([\w.~+/=-]{16,})",
    r"://[^\s/:@]*:([^\s/@]+)@",
    rf"""(?i){_SECRET_NAME}\w{{0,40}}["']?\]?(?:: ?\w+)? ?[:=] ?[bf]?["']([^"'\n]{{4,}})["']""",
)
_STRING = re.compile(
    r'''(?s)\#[^\n]*|"""(.*?)"""|\'\'\'(.*?)\'\'\'|"((?:[^"\\\n]|\\.)*)"|'((?:[^'\\\n]|\\.)*)\''''
)
_SETTING = re.compile(r"(?m)^\s*(?:(?:export |- )?[\w.-]+\s*(?:=(?!=?$)|: ))?\s*(.+)")
# Where pytest or unittest has cut the middle out of a value.
_CUT = re.compile(r"\.\.\.|\[\d+ chars\]")
# Fields of a report that git or a program reads, and that hold no message.
_VERBATIM = {"patch", "path", "id", "rule", "commit", "tree", "base", "head", "suggestion"}
_VERBATIM |= {"includes", "selected", "branch", "severity", "level", "source", "status", "task"}
_VERBATIM |= {"merged_with", "conflict", "scope"}


def strings_in(path: str, data: bytes) -> Iterator[str]:
    """The literals of a module, or the values in another text file, such as a `.env`."""
    text = "" if b"\0" in data else data.decode(errors="replace")
    yield from (string for groups in _STRING.findall(text) for string in groups)
    if not path.endswith(".py"):
        yield from (value.strip("\"', \r") for value in _SETTING.findall(text))


class Secrets:
    """`variables` hold secrets, as do those with names like `API_KEY`.

    `tracked` picks out of some words those that the project's tracked files have.
    """

    def __init__(
        self,
        variables: Collection[str | None] = (),
        tracked: Callable[[Collection[str]], Collection[str]] = lambda words: (),
    ) -> None:
        self._variables, self._tracked = {*variables}, tracked
        self._given: Callable[[], Iterable[str]] = tuple
        self._is_tracked: dict[str, bool] = {}

    def add_variables(self, names: Iterable[str | None]) -> None:
        self._variables.update(names)
        vars(self).pop("_values", None)

    def watch(self, given: Callable[[], Iterable[str]]) -> None:
        """Also mask the strings that `given` returns. It is not called until there is text."""
        self._given = given
        vars(self).pop("_private", None)

    def mask(self, text: str) -> str:
        pieces, done = list[str](), 0
        for start, stop in sorted(self._spans(text, _LIKELY_SECRETS)):
            pieces += [text[done:start], MASK] if start > done or not pieces else []
            done = max(done, stop)
        return "".join(pieces) + text[done:]

    def masked(self, record: T) -> T:
        """A report, or any part of one, with each of its texts masked. A patch is never altered."""
        value: Any = record
        if isinstance(record, str):
            value = self.mask(record)
        elif isinstance(record, tuple):
            value = tuple(map(self.masked, record))
        elif isinstance(record, Mapping):
            value = dict(map(self.masked, record.items()))
        elif is_dataclass(record):
            names = (field.name for field in fields(record) if field.name not in _VERBATIM)
            value = replace(value, **{name: self.masked(getattr(record, name)) for name in names})
        result: T = value
        return result

    def is_in(self, added: str, known: str) -> bool:
        """Whether `added`, a patch's new text, holds a secret or a mask that is not in `known`."""
        found = [added[start:stop] for start, stop in self._spans(added, ())]
        return any(each not in known for each in (*found, *re.findall(re.escape(MASK), added)))

    def _spans(self, text: str, likely: Iterable[str]) -> Iterator[Span]:
        if len(text) < _SHORTEST_END:
            return
        yield from (found.span(1) for form in _KEYS for found in re.finditer(form, text))
        unsure = [found.span(1) for form in likely for found in re.finditer(form, text)]
        unsure += (span for value in self._values for span in _places(value, text))
        unsure += self._private.spans(text)
        if new := {text[start:stop] for start, stop in unsure} - self._is_tracked.keys():
            tracked = self._tracked(new)
            self._is_tracked |= {word: word in tracked for word in new}
        yield from (span for span in unsure if not self._is_tracked[text[slice(*span)]])

    @cached_property
    def _values(self) -> set[str]:
        return {
            value.strip()
            for name, value in os.environ.items()
            if name in self._variables
            or (len(value) >= _SHORTEST and re.search(_SECRET_NAME, name, re.I))
        } - {""}

    @cached_property
    def _private(self) -> "_Strings":
        return _Strings(self._given())


class _Strings:
    """Finds strings in a text: whole, in part, or at either side of a cut.

    A part of a sentence does not count, as any other sentence may share it.
    """

    def __init__(self, strings: Iterable[str]) -> None:
        lines = {line.strip() for string in strings for line in string.splitlines()}
        lines = {line for line in lines if _SHORTEST <= len(line) <= _LONGEST}
        self._sentences = [line for line in lines if " " in line]
        self._joined = "\n".join(["", *lines, ""])
        words = lines.difference(self._sentences)
        words.update(w for line in self._sentences for w in line.split() if re.search(r"\d", w))
        self._parts = {w[n : n + _SHORTEST] for w in words for n in range(len(w) - _SHORTEST + 1)}

    def spans(self, text: str) -> list[Span]:
        runs: list[Span] = []
        for start in range(len(text) if self._parts else 0):
            if text[start : start + _SHORTEST] in self._parts:
                goes_on = runs and runs[-1][1] == start + _SHORTEST - 1
                runs.append((runs.pop()[0] if goes_on else start, start + _SHORTEST))
        whole = (span for each in self._sentences for span in _places(each, text))
        return [*runs, *whole, *self._ends(text)]

    def _ends(self, text: str) -> Iterator[Span]:
        for cut in _CUT.finditer(text) if self._joined.strip() else ():
            before = text[: cut.start()].rpartition("\n")[2][-120:]
            after = text[cut.end() :].partition("\n")[0][:120]
            for size in range(_SHORTEST_END, 121):
                if size <= len(before) and f"\n{before[-size:]}" in self._joined:
                    yield cut.start() - size, cut.start()
                if size <= len(after) and f"{after[:size]}\n" in self._joined:
                    yield cut.end(), cut.end() + size


def _places(word: str, text: str) -> Iterator[Span]:
    return (found.span() for found in (re.finditer(re.escape(word), text) if word in text else ()))
