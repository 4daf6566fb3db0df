"""Leave out the tests that would hold a run up, and can say little about the change."""

from collections import defaultdict

from .wire import OFFLINE, UNRELATED, Plan, Result, file_of

# So many tests of a file have to wait for a connection in a row, for this share of the allowance.
_LEAST_WAITS, _SHARE_FOR_WAITS = 3, 1 / 3


class Allowance:
    """Counts the seconds spent on `plan.alongside`, and on retrying refused connections."""

    def __init__(self, plan: Plan) -> None:
        self._allowed, self._alongside = plan.allowance or float("inf"), set(plan.alongside)
        self._spent = 0.0
        self._waits: defaultdict[str, list[float]] = defaultdict(list)

    def charge(self, result: Result) -> None:
        file = file_of(result.test)
        if file in self._alongside:
            self._spent += result.seconds
        if result.status == "passed":
            self._waits.pop(file, None)
        elif result.needs.wanted_network or result.needs.ports:
            self._waits[file].append(result.seconds)

    def reason_to_leave(self, test: str) -> str:
        """UNRELATED or OFFLINE, or "" if the test is to run."""
        file, waits = file_of(test), self._waits[file_of(test)]
        if file in self._alongside and self._spent > self._allowed:
            return UNRELATED
        is_offline = len(waits) >= _LEAST_WAITS and sum(waits) > self._allowed * _SHARE_FOR_WAITS
        return OFFLINE if is_offline else ""
