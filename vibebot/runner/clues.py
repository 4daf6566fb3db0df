"""Score tests by the words that they share with a change."""

import keyword
import math
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import islice

from vibebot.runner.edits import edited_lines
from vibebot.scan.source.change import Change
from vibebot.scan.source.codebase import Codebase, is_test_code
from vibebot.scan.source.text import Source

_WORD = re.compile(r"[^\W\d]\w{2,}")
_PART = re.compile(r"[A-Z]?[a-z]+|[A-Z]{3,}(?![a-z])")
_TEST = re.compile(r"^[ \t]*(?:async )?def (test\w*)", re.MULTILINE)
_BLOCK = re.compile(r"^([ \t]*)(?:async def|def|class) (\w+)", re.MULTILINE)
_DEFINITION = re.compile(r"^\s*(?:async def|def|class) (\w+)|^(\w+) *[:=]")
_MOST_WORDS, _MOST_FILES, _MOST_LINES, _MOST_USES, _MOST_TEMPLATES = 30, 20, 40, 8, 500
# What a word is worth: the name of an edited definition, of one that uses it, or any near the edit.
_EDITED, _CALLER, _MENTIONED = 1.0, 0.5, 0.3
SURE = 10.0  # An edited test.


class Clues:
    """The words of a change, with weights. A word counts for less the more tests have it."""

    def __init__(self, change: Change, paths: Collection[str]) -> None:
        self._change = change
        code = (path for path in sorted(paths) if not is_test_code(path))
        edited = [path for path in code if path in change.changed][:_MOST_FILES]
        lines = [line for path in edited for line in self._edited_lines(path)]
        nests = [nest for source, line in lines if (nest := _nest(source, line))]
        defined = {nest[0] for nest in nests}
        users = list(self._users(defined))
        self._paths = {path: _CALLER for path, _ in users} | dict.fromkeys(edited, _EDITED)
        mentioned = {word for source, line in lines for word in _WORD.findall(source.line(line))}
        mentioned -= {*keyword.kwlist, "self"}
        words = {word: _CALLER / len(mentioned) ** 0.5 for word in mentioned}
        words |= {name: _MENTIONED for nest in (*nests, *(n for _, n in users)) for name in nest}
        words |= {nest[0]: _CALLER for _, nest in users if nest}
        words |= dict.fromkeys(defined, _EDITED)
        best = sorted(words, key=lambda word: (-words[word], -len(word), word))
        best = [word for word in best if word.strip("_") and not word.startswith("__")]
        self._words = {word.strip("_"): words[word] for word in reversed(best[:_MOST_WORDS])}

    def closeness(self, files: Collection[str]) -> dict[str, float]:
        """A score for each of `files`, from the change's words in its text and in its name."""
        scores = {file: SURE * (file in self._change.changed) for file in files}
        texts = {file: self._change.head.text(file) for file in files}
        for word, worth in self._words.items():
            _share(scores, worth, {file: text.count(word) ** 0.5 for file, text in texts.items()})
        subjects = {file: _parts(file) for file in files}
        counts = Counter(part for parts in subjects.values() for part in parts)
        named = ((word, worth) for word, worth in self._words.items() if worth > _MENTIONED)
        for name, worth in (*named, *self._paths.items()):
            parts = _parts(name)
            for file, subject in subjects.items():
                shared = sum(counts[part] ** -0.5 for part in parts & subject)
                scores[file] += worth * shared / len(parts | subject | {""}) ** 0.5
        return scores

    def of_tests(self, files: Sequence[str]) -> dict[str, float]:
        """A score for each test function of `files`, which come nearest first.

        A word counts in its code, and the parts of a word in its name, its class's and its file's.
        """
        bodies: dict[str, str] = {}
        scores: dict[str, float] = {}
        for place, file in enumerate(files):
            edited = edited_lines(self._change, file) if file in self._change.changed else set()
            for name, lines, body in _tests(self._change.head.text(file)):
                bodies[test := f"{file}::{name}"] = body
                scores[test] = SURE * (not edited.isdisjoint(lines)) + 1 / (place + 2)
        titled = defaultdict(list)
        for test in bodies:
            for part in _parts(test.rpartition("/")[2].replace(".py", "")):
                titled[part].append(test)
        for word, worth in self._words.items():
            whole, parts = re.compile(rf"\b_?{word}\b"), _parts(word)
            having = [test for test, body in bodies.items() if word in body and whole.search(body)]
            claims = [(having, worth), *((titled[part], worth / len(parts) / 2) for part in parts)]
            for tests, share in claims:
                for test in tests:
                    scores[test] += share * (1 - math.log(len(tests), len(bodies) + 1))
        return scores

    def _edited_lines(self, path: str) -> Iterator[tuple[Source, int]]:
        """The lines that the diff adds to `path` and removes from it, each with its source."""
        change = self._change
        new, old = change.head.source(path), change.base.source(change.old_path(path) or "")
        for source, lines in (
            (new, change.added_lines(path)),
            (old, change.line_map(path).removed),
        ):
            yield from ((source, line) for line in sorted(lines)[:_MOST_LINES] if source)

    def _users(self, names: set[str]) -> Iterator[tuple[str, tuple[str, ...]]]:
        """The file and enclosing definitions of each use of `names`, skipping common names."""
        head, wanted = self._change.head, sorted(names)[:_MOST_WORDS]
        templates = [path for path in head.snapshot.files if path.endswith(".html")]
        paths = [*head.mentioning(wanted), *(templates if len(templates) < _MOST_TEMPLATES else ())]
        head.load(paths)
        sources = {p: s for p in paths if not is_test_code(p) and (s := head.source(p))}
        for name in wanted:
            use = re.compile(rf"{name}(?<!\w{name})(?<!def {name})\b")
            found = ((p, s, m) for p, s in sources.items() for m in use.finditer(s.text))
            uses = list(islice(found, _MOST_USES + 1))
            for path, source, match in uses if len(uses) <= _MOST_USES else ():
                yield path, _nest(source, source.line_at(match.start()))


def count_tests(codebase: Codebase, files: Iterable[str]) -> int:
    """The number of test functions in `files`, estimated from their text."""
    return sum(len(_TEST.findall(codebase.text(file))) for file in files)


def _tests(text: str) -> Iterator[tuple[str, range, str]]:
    """Each test function's name ("Class::test"), lines and text, found without parsing."""
    blocks = [m for m in _BLOCK.finditer(text) if not m[1] or m[2].startswith("test")]
    owner, line, counted = "", 1, 0
    for match, end in zip(blocks, [*(m.start() for m in blocks[1:]), len(text)], strict=False):
        line, counted = line + text.count("\n", counted, match.start()), match.start()
        owner, body = owner if match[1] else match[2], text[counted:end]
        if match[2].startswith("test") and not (match[1] and owner[:1].islower()):
            name = f"{owner}::{match[2]}" if match[1] else match[2]
            yield name, range(line, line + body.count("\n")), body


def _nest(source: Source, line: int) -> tuple[str, ...]:
    """The names that a line defines or lies inside, innermost first, without dunder methods."""
    own = (a or b for a, b in _DEFINITION.findall(source.line(line)))
    return tuple(name for name in (*own, *source.enclosing(line)) if not name.startswith("__"))


def _share(scores: dict[str, float], worth: float, claims: dict[str, float]) -> None:
    total = sum(claims.values()) or 1
    for file, claim in claims.items():
        scores[file] += worth * claim / total


def _parts(name: str) -> set[str]:
    """The path "shop/tests/test_addItems.py" gives shop, add and item."""
    parts = {part.lower().removesuffix("s") for part in _PART.findall(name.partition(".")[0])}
    return parts - {"test"}
