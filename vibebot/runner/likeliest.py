"""Which tests are likeliest to show what a change broke, going by the words that they share."""

import ast
import re
from collections.abc import Collection, Iterator, Sequence
from posixpath import basename, dirname

from vibebot.runner.edits import edited_lines, functions
from vibebot.scan.index.nodes import extent
from vibebot.scan.source.change import Change
from vibebot.scan.source.codebase import is_test_code
from vibebot.scan.source.text import Source

_WORD = re.compile(r"[^\W\d]\w{2,}")
_PART = re.compile(r"[A-Z]?[a-z]{2,}|[A-Z]{3,}(?![a-z])")
_TEST = re.compile(r"^[ \t]*(?:async )?def (test\w*)", re.MULTILINE)
_MOST_WORDS, _MOST_FILES, _MOST_LINES = 30, 20, 40
# What a word is worth: the name of an edited definition, of one that uses it, or any on the line.
_EDITED, _CALLER, _MENTIONED = 1.0, 0.5, 0.3


class Clues:
    """A word that few test files have says more than one that all have."""

    def __init__(self, change: Change, paths: Collection[str]) -> None:
        self._change = change
        code = (path for path in sorted(paths) if not is_test_code(path))
        self._paths = [path for path in code if path in change.changed][:_MOST_FILES]
        self._words: dict[str, float] = {}
        for word, worth in (pair for path in self._paths for pair in self._clues_in(path)):
            if not word.startswith("__"):
                self._words[word.strip("_")] = max(worth, self._words.get(word.strip("_"), 0))
        best = sorted(self._words.items(), key=lambda pair: (-pair[1], -len(pair[0]), pair[0]))
        self._words = {word: worth for word, worth in best[:_MOST_WORDS] if word}

    def closeness(self, files: Collection[str]) -> dict[str, float]:
        """Where every test imports one package, only names tell which are about the change."""
        scores = {file: 10.0 * (file in self._change.changed) for file in files}
        texts = {file: self._change.head.text(file) for file in files}
        for word, worth in self._words.items():
            _share(scores, worth, {file: text.count(word) ** 0.5 for file, text in texts.items()})
        subjects = {file: _parts(_stem(file)) - {"test", "tests"} for file in files}
        named = [(word, worth) for word, worth in self._words.items() if worth > _MENTIONED]
        for name, worth in (*named, *((_stem(path), _EDITED) for path in self._paths)):
            parts = _parts(name)
            alike = {f: (len(parts & s) / len(parts | s | {""})) ** 2 for f, s in subjects.items()}
            _share(scores, worth * min(1, 4 * max(alike.values(), default=0)), alike)
        for folder in {dirname(path) for path in self._paths} - {""}:
            for file in files:
                scores[file] += 0.3 * (f"/{basename(folder)}/" in f"/{file}")
        return scores

    def tests_in(self, files: Sequence[str]) -> list[str]:
        """The test functions that were edited or have one of the words, the likeliest first."""
        bodies: dict[str, str] = {}
        scores: dict[str, float] = {}
        for file in files:
            edited = edited_lines(self._change, file) if file in self._change.changed else set()
            for name, lines, body in _tests(self._change.head.text(file)):
                test = f"{file}::{name}"
                bodies[test] = bodies.get(test, "") + body
                scores[test] = scores.get(test, 0) + 10 * (not edited.isdisjoint(lines))
        for word, worth in self._words.items():
            having = [test for test, body in bodies.items() if word in body]
            for test in having:
                scores[test] += worth / len(having) ** 0.5
        return sorted(filter(scores.__getitem__, scores), key=lambda test: -scores[test])

    def _clues_in(self, path: str) -> Iterator[tuple[str, float]]:
        source = self._change.head.source(path)
        if source is None:
            return
        lines = sorted(edited_lines(self._change, path) - {0})[:_MOST_LINES]
        old = self._change.base.source(self._change.old_path(path) or "")
        removed = sorted(self._change.line_map(path).removed)[:_MOST_LINES]
        texts = [*map(source.line, lines), *(map(old.line, removed) if old else ())]
        yield from ((word, _MENTIONED) for word in _WORD.findall("\n".join(texts)))
        if path.endswith(".py") and source.tree:
            names = {name for line in lines for name in _defined_at(source, line)}
            yield from ((name, _EDITED) for name in names)
            yield from ((name, _CALLER) for name in _users(source, source.tree, names))


def count_tests(text: str) -> int:
    return len(_TEST.findall(text))


def _tests(text: str) -> Iterator[tuple[str, range, str]]:
    """The name, lines and text of each, up to the next."""
    head, *rest = _TEST.split(text)
    line = head.count("\n") + 1
    for name, body in zip(rest[::2], rest[1::2], strict=True):
        yield name, range(line, line + body.count("\n")), name + body
        line += body.count("\n")


def _defined_at(source: Source, line: int) -> Iterator[str]:
    yield from source.enclosing(line)
    yield from re.findall(r"^\s*(?:async def|def|class) (\w+)", source.line(line))
    yield from re.findall(r"^(\w+) *[:=]", source.line(line))


def _users(source: Source, tree: ast.AST, names: set[str]) -> set[str]:
    """The functions of the same module that use one of `names`, unless many do."""
    users: dict[str, list[str]] = {}
    for dotted, function in functions(tree):
        lines = extent(function)
        words = _WORD.findall("\n".join(source.lines[lines.start - 1 : lines.stop - 1]))
        for name in names.intersection(words):
            users.setdefault(name, []).append(dotted)
    few = (dotted for found in users.values() if len(found) <= 5 for dotted in found)
    return {part for dotted in few for part in dotted.split(".")}


def _share(scores: dict[str, float], worth: float, claims: dict[str, float]) -> None:
    total = sum(claims.values()) or 1
    for file, claim in claims.items():
        scores[file] += worth * claim / total


def _stem(path: str) -> str:
    name = basename(path).partition(".")[0]
    return basename(dirname(path)) if name in ("__init__", "tests") else name


def _parts(name: str) -> set[str]:
    return {part.lower() for part in _PART.findall(name)}
