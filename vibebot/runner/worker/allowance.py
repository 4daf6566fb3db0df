"""Leave out the tests that would hold a run up, and can say little about the change."""

from collections import defaultdict

from .wire import NOT_NEEDED, OFFLINE, Plan, Result, file_of

# So many tests of a file have to wait for a connection in a row, for this share of the allowance.
_LEAST_WAITS, _SHARE_FOR_WAITS = 3, 1 / 3


class Allowance:
    """Counts the seconds spent on `plan.alongside` and on refused connections, and files tried."""

    def __init__(self, plan: Plan) -> None:
        self._allowed, self._alongside = plan.allowance or float("inf"), set(plan.alongside)
        self._spent = 0.0
        self._named = {*plan.targets} if plan.sampled else set()
        self._tried: set[str] = set()
        self._waits: defaultdict[str, list[float]] = defaultdict(list)

    def charge(self, result: Result) -> None:
        file = file_of(result.test)
        if file in self._alongside:
            self._spent += result.seconds
        if file in self._named and result.status != "skipped":
            self._tried.add(file)
        if result.status == "passed":
            self._waits.pop(file, None)
        elif result.needs.wanted_network or result.needs.ports:
            self._waits[file].append(result.seconds)

    def reason_to_leave(self, test: str) -> str:
        """NOT_NEEDED or OFFLINE, or "" if the test is to run."""
        file, waits = file_of(test), self._waits[file_of(test)]
        is_spent = file in self._alongside and self._spent > self._allowed
        if is_spent or (file in self._tried and test not in self._named):
            return NOT_NEEDED
        is_offline = len(waits) >= _LEAST_WAITS and sum(waits) > self._allowed * _SHARE_FOR_WAITS
        return OFFLINE if is_offline else ""
