"""A scout runs the likeliest tests first, and stops when more are unlikely to tell."""

# vibebot: noqa: untested-module (it runs, and is tested, in a child process)

from collections import Counter
from collections.abc import Sequence
from typing import TypeVar

from .wire import Plan, Result, function_of

T = TypeVar("T")

# Enough tests have run after so many, and so many seconds: fewer once many have executed the edit.
_LEAST_TESTS, _WELL_TRIED_SECONDS, _LITTLE_TRIED_SECONDS = 40, 0.5, 1.5
_MANY_WITNESSES = 10
# After a failure, which has to be confirmed while someone waits.
_LAST_SECONDS = 0.05
# Later cases of a function count as so many places less likely.
_PLACES_FOR_A_CASE = 4


class Scout:
    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._seconds, self._allowed = 0.0, plan.scout
        self._tests = self._witnesses = 0

    def order(self, found: "Sequence[tuple[str, T]]") -> "list[tuple[str, T]]":
        """Sort (id, test) pairs into rounds that double in size, with the likeliest tests first.

        Within a round a class or file stays together, or its fixtures would be rebuilt.
        """
        likely = {name: place for place, name in enumerate(self._plan.likely)}
        cases: Counter[str] = Counter()
        places = {}
        for test, _ in found:
            function = function_of(test)
            places[test] = likely.get(function, len(likely)) + _PLACES_FOR_A_CASE * cases[function]
            cases[function] += 1
        groups: dict[tuple[int, str], list[tuple[str, T]]] = {}
        for n, entry in enumerate(sorted(found, key=lambda entry: places[entry[0]])):
            owner = function_of(entry[0]).rpartition("::")[0]
            groups.setdefault(((n // 4).bit_length(), owner), []).append(entry)
        return [entry for group in groups.values() for entry in group]

    def has_seen_enough(self, result: Result) -> bool:
        # The first test pays for the fixtures that all share.
        self._seconds += result.seconds * bool(self._tests)
        self._tests += 1
        self._witnesses += bool(result.executed)
        if result.status == "failed" and result.test not in self._plan.failing:
            self._allowed = min(self._allowed, self._seconds + _LAST_SECONDS - result.seconds)
        is_well_tried = self._witnesses >= _MANY_WITNESSES or not self._plan.edited
        enough = _WELL_TRIED_SECONDS if is_well_tried else _LITTLE_TRIED_SECONDS
        has_tried = self._tests >= _LEAST_TESTS and self._seconds > enough
        return has_tried or self._seconds > self._allowed
