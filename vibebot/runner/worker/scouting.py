"""A scout runs the likeliest tests first, and stops when more are unlikely to tell."""

# vibebot: noqa: untested-module (it runs, and is tested, in a child process)

from collections.abc import Sequence
from typing import TypeVar

from .wire import Plan, Result, file_of, function_of

T = TypeVar("T")

# Seconds for the tests beyond the nearest file: once many have executed the edit, and otherwise.
_WELL_TRIED_SECONDS, _LITTLE_TRIED_SECONDS = 0.4, 1.5
_MANY_WITNESSES = 10
# After a failure, which has to be confirmed while someone waits.
_LAST_SECONDS = 0.05


class Scout:
    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._nearest = ""
        self._seconds = self._seconds_beyond = 0.0
        self._witnesses, self._allowed = 0, plan.scout

    def order(self, found: "Sequence[tuple[str, T]]") -> "list[tuple[str, T]]":
        """The nearest file, the likely tests of the others, and then the rest.

        A class or file stays together as far as that allows, or its fixtures would be rebuilt.
        """
        files = {file: n for n, file in enumerate(self._plan.targets)}
        likely = {name: n for n, name in enumerate(self._plan.likely)}
        ranks = {test: likely.get(function_of(test), len(likely)) for test, _ in found}
        self._nearest = min(map(file_of, ranks), key=files.__getitem__, default="")
        groups: dict[str, tuple[int, int]] = {}
        for n, (test, rank) in enumerate(ranks.items()):
            groups[_group(test)] = min((rank, n), groups.get(_group(test), (rank, n)))

        def key(entry: "tuple[str, T]") -> "tuple[object, ...]":
            test, file = entry[0], file_of(entry[0])
            can_wait = ranks[test] == len(likely) and file != self._nearest
            return can_wait, files[file], groups[_group(test)], ranks[test]

        return sorted(found, key=key)

    def has_seen_enough(self, result: Result) -> bool:
        # The first test pays for the fixtures that all share.
        self._seconds += result.seconds if self._seconds else 1e-6
        self._seconds_beyond += result.seconds * (file_of(result.test) != self._nearest)
        self._witnesses += bool(result.executed)
        if result.status == "failed" and result.test not in self._plan.failing:
            self._allowed = min(self._allowed, self._seconds + _LAST_SECONDS)
            if result.seconds > _LAST_SECONDS:
                return True
        is_well_tried = self._witnesses >= _MANY_WITNESSES
        allowed = _WELL_TRIED_SECONDS if is_well_tried else _LITTLE_TRIED_SECONDS
        return self._seconds > self._allowed or self._seconds_beyond > allowed


def _group(test: str) -> str:
    return test.partition("[")[0].rpartition("::")[0]
