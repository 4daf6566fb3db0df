"""Plan the runs for a change, from what its words and the traces suggest."""

import time
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping

from vibebot.runner import traces
from vibebot.runner.edits import edited_functions
from vibebot.runner.likeliest import Clues, count_tests
from vibebot.runner.runner import Runner
from vibebot.runner.worker.wire import Request, file_of
from vibebot.scan.index.nodes import extent
from vibebot.scan.source.change import Change

# A scout loads this many files at most. Once it has enough tests, only the likely ones.
_SCOUTED_FILES, _LEAST_CLOSENESS, _ENOUGH_TESTS = 6, 0.3, 40
# A suite that takes less, or is new and has fewer tests, needs no scout.
_SHORT_SECONDS, _FEW_TESTS = 4.0, 100
_SCOUT_SHARE, _FIRST_SCOUT_SECONDS, _START_SECONDS = 0.1, 2.0, 15
_SLOW_SECONDS = 2.0


class Planner:
    """`selected` are the test files that imports lead to from `paths`, the changed files.

    The traces may add to them. They expect the tests to take `seconds`, if they know.
    """

    def __init__(
        self, runner: Runner, change: Change, paths: Collection[str], selected: Mapping[str, str]
    ) -> None:
        self._runner, self._change, self._paths = runner, change, paths
        self.traces = traces.load(runner.cached)
        edited = list(edited_functions(change)) if change.base.snapshot.files else []
        self._edited = tuple(f"{path}:{extent(node).start}" for path, _, node in edited)
        self._entering = self._tests_entering({(path, node.name) for path, _, node in edited})
        self._traced = set(map(file_of, self.traces.footprints))
        added = (file for file in map(file_of, self._entering) if file not in selected)
        self.selected = {**selected, **dict.fromkeys(added, "used the change when it last ran")}
        by_file = self.traces.seconds_by_file()
        times = [by_file[file] for file in self.selected if file in by_file]
        self.seconds = sum(times) if len(times) > 0.8 * len(self.selected) else None

    def count(self, files: Iterable[str]) -> int:
        """An estimate, for files that the runner has not collected."""
        return sum(count_tests(self._change.head.text(file)) for file in files)

    def scout(self, deadline: float) -> Request | None:
        """With no `deadline` a real run follows, and the scout has to be worth its start-up."""
        runner, known, changed = self._runner, self.traces, self._change.changed
        seconds = runner.tests.quick_seconds if deadline else self._seconds_before_real_run()
        if not (seconds and self.selected):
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
        return Request(
            tuple(files),
            runner.tests.timeout,
            skip=tuple(test for test in slow if file_of(test) in unedited),
            record=bool(runner.cached),
            edited=self._edited,
            quick_database=True,
            deadline=deadline or time.time() + seconds + _START_SECONDS,
            scout=seconds,
            likely=tuple(dict.fromkeys(likely)),
        )

    def real(self, anchors: Collection[str], wants_lines: bool) -> list[Request]:
        """Tracing costs time, so it is done only for the lines, or where traces are lacking."""
        is_lacking = len(self.selected.keys() - self._traced) > 0.2 * len(self.selected)
        edited = self._edited if wants_lines else ()
        record = bool(edited or (is_lacking and self._runner.cached))
        request = Request((), self._runner.tests.timeout, record=record, edited=edited)
        return self._runner.plan(self._change.head, [*self.selected], request, anchors)

    def _tests_entering(self, functions: set[tuple[str, str]]) -> list[str]:
        """By the traces: those that enter an edited function, or use a file edited elsewhere."""
        known, others = self.traces, set(self._paths) - {path for path, _ in functions}
        found = known.touching(f"{path}::{name}" for path, name in functions)
        found += known.touching(place for place in known.places if file_of(place) in others)
        return [t for t in dict.fromkeys(found) if file_of(t) in self._change.head.snapshot.files]

    def _seconds_before_real_run(self) -> float:
        if self.seconds is not None:
            return self.seconds * _SCOUT_SHARE if self.seconds > _SHORT_SECONDS else 0
        is_small = len(self.selected) < 2 or self.count(self.selected) < _FEW_TESTS
        return 0 if is_small else _FIRST_SCOUT_SECONDS

    def _likeliest_files(self, clues: Clues) -> Iterator[str]:
        """The edited ones, and then by closeness. Each costs the time to collect it."""
        changed, entering = self._change.changed, Counter(map(file_of, self._entering))
        closeness = clues.closeness([file for file in self.selected if file not in changed])
        least = _LEAST_CLOSENESS * max(closeness.values(), default=0)
        passed_by = self._traced - entering.keys() if entering else set()
        close = {file for file, score in closeness.items() if score >= least} - passed_by
        likely, witnesses, tests = {*changed, *entering, *close}, 0, 0
        for file in sorted(self.selected, key=lambda file: file not in likely)[:_SCOUTED_FILES]:
            is_needed = file in changed or (file in likely and witnesses < _ENOUGH_TESTS)
            if is_needed or tests < _ENOUGH_TESTS:
                witnesses, tests = witnesses + entering[file], tests + self.count([file])
                yield file
