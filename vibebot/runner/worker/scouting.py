"""A scout runs the likeliest tests first, and stops when more are unlikely to tell."""

# vibebot: noqa: untested-module (it runs, and is tested, in a child process)

from collections.abc import Sequence
from typing import TypeVar

from .wire import Request, Result, file_of, function_of

T = TypeVar("T")

# Seconds for the tests beyond the nearest file: once many have executed the edit, and otherwise.
_WELL_TRIED_SECONDS, _LITTLE_TRIED_SECONDS = 0.4, 1.5
_MANY_WITNESSES, _MANY_FAILURES = 10, 5


class Scout:
    def __init__(self, request: Request) -> None:
        self._request = request
        self._nearest = ""
        self._seconds = self._seconds_beyond = 0.0
        self._witnesses = self._failures = 0

    def order(self, found: "Sequence[tuple[str, T]]") -> "list[tuple[str, T]]":
        """The nearest file, the likely tests of the others, and then the rest.

        A class or file stays together as far as that allows, or its fixtures would be rebuilt.
        """
        files = {file: n for n, file in enumerate(self._request.targets)}
        likely = {name: n for n, name in enumerate(self._request.likely)}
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
        self._witnesses += _MANY_WITNESSES if result.status == "failed" else bool(result.executed)
        self._failures += result.status == "failed" and bool(result.executed)
        if self._failures >= _MANY_FAILURES:  # Each has to be confirmed, while someone waits.
            return True
        is_well_tried = self._witnesses >= _MANY_WITNESSES
        allowed = _WELL_TRIED_SECONDS if is_well_tried else _LITTLE_TRIED_SECONDS
        return self._seconds > self._request.scout or self._seconds_beyond > allowed


def _group(test: str) -> str:
    return test.partition("[")[0].rpartition("::")[0]
