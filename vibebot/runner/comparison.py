"""Call several versions of a function on the inputs that the tests give it, and on variations.

The tests run once, in the sandbox. Where one calls a watched function, the process forks for each
version and input, so that all versions meet the same live objects and none sees another's effects.
"""

import json
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from vibebot.runner.runner import Runner
from vibebot.runner.worker.wire import Call, Plan
from vibebot.scan.index.symbols import Symbol
from vibebot.scan.source.codebase import Codebase

SECONDS = 3.0


@dataclass(frozen=True)
class Compared:
    """`examples` counts the distinct calls that the tests made, up to twenty.

    `calls` leaves out an input on which the first version does not repeat itself, or reaches for
    a file, a process or the network. `passed` is whether the tests did.
    """

    passed: bool = False
    examples: int = 0
    calls: tuple[Call, ...] = ()


def compare(
    runner: Runner,
    codebase: Codebase,
    tests: Sequence[str],
    functions: Collection[Symbol],
    others: Sequence[Mapping[str, bytes]],
    seconds: float = SECONDS,
) -> Compared:
    """Version 0 is `codebase`, on which the tests run. Each of `others` is Python files on top.

    `seconds` is the CPU time to spend on comparing. A custom test command compares nothing.
    """
    paths = {path for files in others for path in files} | {each.path for each in functions}
    wanted = {
        "paths": sorted(paths),
        "functions": list(functions),
        "versions": [{path: data.hex() for path, data in files.items()} for files in others],
        "seconds": seconds,
    }
    plan = Plan(tuple(tests), runner.tests.timeout, compare=json.dumps(wanted))
    run = runner.run(codebase, plan, warm=True)
    statuses = {result.status for result in run.results.values()}
    passed = statuses - {"skipped"} == {"passed"} and not (run.problem or run.cut_short)
    calls = tuple(call for call in run.calls if len(call.behaviours) == len(others) + 1)
    return Compared(passed, sum(not call.varied for call in run.calls), calls)
