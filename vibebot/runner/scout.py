"""Plan a scout: the tests that are likeliest to fail, going by words and traces."""

import time
from collections.abc import Collection
from itertools import islice

from vibebot.runner import traces
from vibebot.runner.clues import SURE, Clues, count_tests
from vibebot.runner.edits import edited_functions
from vibebot.runner.runner import Runner
from vibebot.runner.worker.wire import Plan, file_of
from vibebot.scan.index.nodes import extent
from vibebot.scan.source.change import Change

# The tests of so many files are ranked. A scout loads those of the best, as each costs time.
_RANKED_FILES, _SCOUTED_FILES, _BEST_TESTS, _ENOUGH_TESTS = 16, 6, 20, 60
# A suite that takes less, or is new and has fewer tests, needs no scout.
_SHORT_SECONDS, _FEW_TESTS = 2.0, 100
_SCOUT_SHARE, _FIRST_SCOUT_SECONDS, _START_SECONDS = 0.1, 2.0, 15
_SLOW_SECONDS = 2.0


class Forecast:
    """What traces and the diff say of the `selected` test files, before they run.

    `seconds` is their total time, if known. `edited` lists the edited functions for a `Plan`.
    """

    def __init__(
        self, runner: Runner, change: Change, paths: Collection[str], selected: Collection[str]
    ) -> None:
        self._runner, self._change, self._paths, self._selected = runner, change, paths, selected
        known = self.traces = traces.load(runner.cached)
        edited = list(edited_functions(change)) if change.base.snapshot.files else []
        self.edited = tuple(f"{path}:{extent(node).start}" for path, _, node in edited)
        # The tests that entered an edited function, or any in a module that is edited elsewhere.
        others = set(paths) - {path for path, _, _ in edited}
        entering = known.touching(f"{path}::{node.name}" for path, _, node in edited)
        entering += known.touching(place for place in known.places if file_of(place) in others)
        self._entering = [test for test in dict.fromkeys(entering) if file_of(test) in selected]
        self._traced = set(map(file_of, known.footprints))
        self.is_traced = len(self._traced & {*selected}) >= 0.8 * len(selected)
        seconds = (took for test, took in known.seconds.items() if file_of(test) in selected)
        self.seconds = sum(seconds) if self.is_traced else None

    def scout(self, deadline: float) -> Plan | None:
        """The scout's plan, or None if it is not worth a start-up. A commit gives a `deadline`."""
        runner, known, changed = self._runner, self.traces, self._change.changed
        seconds = runner.tests.quick_seconds if deadline else self._seconds_before_real_run()
        if not (seconds and self._selected):
            return None
        likely = self._likeliest_tests()
        files = self._likeliest_files(likely)
        if not deadline and any(runner.tests.at(file).command for file in files):
            return None
        unedited = set(files) - changed.keys()
        slow = (t for t, took in known.seconds.items() if took > max(seconds / 2, _SLOW_SECONDS))
        return Plan(
            tuple(files),
            runner.tests.timeout,
            skip=tuple(test for test in slow if file_of(test) in unedited),
            deadline=deadline or time.time() + seconds + _START_SECONDS,
            scout=seconds,
            likely=tuple(test for test in likely if file_of(test) in files),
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

    def _likeliest_tests(self) -> list[str]:
        """Test functions in order: edited ones, those that entered the edit, then by words."""
        nearest = list(islice(self._selected, _RANKED_FILES))
        scores = Clues(self._change, self._paths).of_tests(nearest)
        for test in self._entering:
            scores[test] = scores.get(test, 0) + SURE / 2
        return sorted(scores, key=lambda test: -scores[test])

    def _likeliest_files(self, likely: list[str]) -> list[str]:
        """The files of the best tests, and further near ones until there are enough tests."""
        files = list(dict.fromkeys(map(file_of, likely[:_BEST_TESTS])))
        for file in self._selected:
            is_short = count_tests(self._change.head, files) < _ENOUGH_TESTS
            if file not in files and (is_short or file in self._change.changed):
                files.append(file)
            if len(files) >= _SCOUTED_FILES:
                break
        return files[:_SCOUTED_FILES]
