"""Which tests are likeliest to show what a change broke, going by shared words and traces."""

import re
import time
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import islice

from vibebot.runner import traces
from vibebot.runner.edits import edited_functions, edited_lines
from vibebot.runner.runner import Runner
from vibebot.runner.worker.wire import Plan, file_of
from vibebot.scan.index.nodes import extent
from vibebot.scan.source.change import Change
from vibebot.scan.source.codebase import Codebase, is_test_code

_WORD = re.compile(r"[^\W\d]\w{2,}")
_PART = re.compile(r"[A-Z]?[a-z]+|[A-Z]{3,}(?![a-z])")
_TEST = re.compile(r"^[ \t]*(?:async )?def (test\w*)", re.MULTILINE)
_DEFINITION = re.compile(r"^\s*(?:async def|def|class) (\w+)|^(\w+) *[:=]")
_MOST_WORDS, _MOST_FILES, _MOST_LINES, _MOST_USES, _MOST_TEMPLATES = 30, 20, 40, 8, 500
# What a word is worth: the name of an edited definition, of one that uses it, or any on the line.
_EDITED, _CALLER, _MENTIONED = 1.0, 0.5, 0.3
# A scout loads this many files at most. Once it has enough tests, only the likely ones.
_SCOUTED_FILES, _LEAST_CLOSENESS, _ENOUGH_TESTS = 6, 0.3, 40
# A suite that takes less, or is new and has fewer tests, needs no scout.
_SHORT_SECONDS, _FEW_TESTS = 4.0, 100
_SCOUT_SHARE, _FIRST_SCOUT_SECONDS, _START_SECONDS = 0.1, 2.0, 15
_SLOW_SECONDS = 2.0


class Forecast:
    """What is known ahead of a run of the `selected` files, the nearest first.

    They take `seconds`, if the traces know. `edited` is for a `Plan`.
    """

    def __init__(
        self, runner: Runner, change: Change, paths: Collection[str], selected: Collection[str]
    ) -> None:
        self._runner, self._change, self._paths, self._selected = runner, change, paths, selected
        known = self.traces = traces.load(runner.cached)
        edited = list(edited_functions(change)) if change.base.snapshot.files else []
        self.edited = tuple(f"{path}:{extent(node).start}" for path, _, node in edited)
        # The tests that entered an edited function, or used a file that is edited elsewhere.
        others = set(paths) - {path for path, _, _ in edited}
        entering = known.touching(f"{path}::{node.name}" for path, _, node in edited)
        entering += known.touching(place for place in known.places if file_of(place) in others)
        self._entering = [test for test in dict.fromkeys(entering) if file_of(test) in selected]
        self._traced = set(map(file_of, known.footprints))
        self.is_traced = len(self._traced & {*selected}) >= 0.8 * len(selected)
        seconds = (took for test, took in known.seconds.items() if file_of(test) in selected)
        self.seconds = sum(seconds) if self.is_traced else None

    def scout(self, deadline: float) -> Plan | None:
        """With no `deadline` a real run follows, and the scout has to be worth its start-up."""
        runner, known, changed = self._runner, self.traces, self._change.changed
        seconds = runner.tests.quick_seconds if deadline else self._seconds_before_real_run()
        if not (seconds and self._selected):
            return None
        clues = Clues(self._change, self._paths)
        files = list(self._likeliest_files(clues))
        if not deadline and any(runner.tests.at(file).command for file in files):
            return None
        named = clues.tests_in(files)
        traced = dict.fromkeys(test for test in self._entering if file_of(test) in files)
        # What a trace shows of a test counts for more than its words, unless it was edited since.
        unknown = (t for t in named if t not in known.footprints or file_of(t) in changed)
        likely = [*(test for test in named if test in traced), *unknown, *traced]
        unedited = set(files) - changed.keys()
        slow = (t for t, took in known.seconds.items() if took > max(seconds / 2, _SLOW_SECONDS))
        return Plan(
            tuple(files),
            runner.tests.timeout,
            skip=tuple(test for test in slow if file_of(test) in unedited),
            deadline=deadline or time.time() + seconds + _START_SECONDS,
            scout=seconds,
            likely=tuple(dict.fromkeys(likely)),
            failing=tuple(test for test in known.failing if file_of(test) in files),
            database="quickest",
            edited=self.edited,
            record=bool(runner.cached),
        )

    def _seconds_before_real_run(self) -> float:
        if self.seconds is not None:
            return self.seconds * _SCOUT_SHARE if self.seconds > _SHORT_SECONDS else 0
        is_small = count_tests(self._change.head, self._selected) < _FEW_TESTS
        return 0 if is_small or len(self._selected) < 2 else _FIRST_SCOUT_SECONDS

    def _likeliest_files(self, clues: "Clues") -> Iterator[str]:
        """The edited ones, and then by closeness. Each costs the time to collect it."""
        changed, entering = self._change.changed, Counter(map(file_of, self._entering))
        closeness = clues.closeness([file for file in self._selected if file not in changed])
        least = _LEAST_CLOSENESS * max(closeness.values(), default=0)
        passed_by = self._traced - entering.keys() if entering else set()
        close = {file for file, score in closeness.items() if score >= least} - passed_by
        likely, witnesses, tests = {*changed, *entering, *close}, 0, 0
        for file in sorted(self._selected, key=lambda file: file not in likely)[:_SCOUTED_FILES]:
            is_needed = file in changed or (file in likely and witnesses < _ENOUGH_TESTS)
            if is_needed or tests < _ENOUGH_TESTS:
                witnesses += entering[file]
                tests += count_tests(self._change.head, [file])
                yield file


class Clues:
    """A word that few test files have says more than one that all have."""

    def __init__(self, change: Change, paths: Collection[str]) -> None:
        self._change = change
        code = (path for path in sorted(paths) if not is_test_code(path))
        edited = [path for path in code if path in change.changed][:_MOST_FILES]
        defined = {name for path in edited for name in self._defined_in(path)}
        users = list(self._users(defined))
        self._paths = {path: _CALLER for path, _ in users} | dict.fromkeys(edited, _EDITED)
        words = {word: _MENTIONED for path in edited for word in self._mentioned_in(path)}
        words |= {name: _CALLER for _, name in users} | dict.fromkeys(defined, _EDITED)
        best = sorted(words, key=lambda word: (-words[word], -len(word), word))
        best = [word for word in best if word.strip("_") and not word.startswith("__")]
        self._words = {word.strip("_"): words[word] for word in reversed(best[:_MOST_WORDS])}

    def closeness(self, files: Collection[str]) -> dict[str, float]:
        """Where every test imports one package, only names tell which are about the change."""
        scores = {file: 10.0 * (file in self._change.changed) for file in files}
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

    def _lines(self, path: str) -> list[int]:
        is_text = self._change.head.source(path) is not None
        return sorted(edited_lines(self._change, path) - {0})[:_MOST_LINES] if is_text else []

    def _mentioned_in(self, path: str) -> list[str]:
        """The words of the edited lines, as they are and as they were."""
        change = self._change
        new, old = change.head.source(path), change.base.source(change.old_path(path) or "")
        removed = sorted(change.line_map(path).removed)[:_MOST_LINES]
        sides = ((new, self._lines(path)), (old, removed))
        return _WORD.findall(" ".join(s.line(n) for s, lines in sides if s for n in lines))

    def _defined_in(self, path: str) -> Iterator[str]:
        source = self._change.head.source(path)
        for line in self._lines(path) if source and path.endswith(".py") else ():
            assert source
            yield from source.enclosing(line)
            yield from (a or b for a, b in _DEFINITION.findall(source.line(line)))

    def _users(self, names: set[str]) -> Iterator[tuple[str, str]]:
        """The file and function of each use of `names` outside the tests, unless they are many."""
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
                around = source.enclosing(source.line_at(match.start()))
                yield from ((path, outer) for outer in [*around] or [""])


def count_tests(codebase: Codebase, files: Iterable[str]) -> int:
    """An estimate, for files that no runner has collected."""
    return sum(len(_TEST.findall(codebase.text(file))) for file in files)


def _tests(text: str) -> Iterator[tuple[str, range, str]]:
    """The name, lines and text of each, up to the next."""
    head, *rest = _TEST.split(text)
    line = head.count("\n") + 1
    for name, body in zip(rest[::2], rest[1::2], strict=True):
        yield name, range(line, line + body.count("\n")), name + body
        line += body.count("\n")


def _share(scores: dict[str, float], worth: float, claims: dict[str, float]) -> None:
    total = sum(claims.values()) or 1
    for file, claim in claims.items():
        scores[file] += worth * claim / total


def _parts(name: str) -> set[str]:
    """The path "shop/tests/test_addItems.py" gives shop, add and item."""
    parts = {part.lower().removesuffix("s") for part in _PART.findall(name.partition(".")[0])}
    return parts - {"test"}
