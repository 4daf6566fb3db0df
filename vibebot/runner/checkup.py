"""Run the whole suite once in the sandbox, and learn what it lacks there."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from vibebot.runner.environment_failures import excuse, reason_for_skip
from vibebot.runner.obstacles import Obstacle, obstacles, table_name, toml
from vibebot.runner.runner import Runner
from vibebot.runner.sandbox.withheld import Withheld
from vibebot.runner.selection import all_tests
from vibebot.runner.worker.wire import Request, Result

_PATIENCE = 10


@dataclass
class Checkup:
    """`statuses` counts the results, and `failed` are the tests that no obstacle explains."""

    statuses: Counter[str] = field(default_factory=Counter)
    obstacles: dict[Obstacle, None] = field(default_factory=dict)
    failed: list[Result] = field(default_factory=list)


def check_up(runner: Runner) -> Checkup:
    """No server is advised while something is withheld that could send the tests to another."""
    if unsettled := runner.workers.unsettled():
        return Checkup(obstacles=_as_obstacles(unsettled))
    found = _run_suite(runner)
    servers = [each for each in found.obstacles if each.setting in ("ports", "sockets", "network")]
    if servers and (unsettled := runner.workers.unsettled(opening=True)):
        others = {each: None for each in found.obstacles if each not in servers}
        found.obstacles = _as_obstacles(unsettled) | others
    return found


def _as_obstacles(withheld: list[Withheld]) -> dict[Obstacle, None]:
    return {Obstacle(str(each), each.name, each.setting, each.name): None for each in withheld}


def _run_suite(runner: Runner) -> Checkup:
    codebase, found = runner.change.head, Checkup()
    files = [runner.tests.manifest] if runner.tests.runs_everything else all_tests(codebase)
    for group in runner.suites(codebase, files).values():
        run = runner.run(
            codebase, Request(tuple(group), runner.tests.timeout * _PATIENCE, watch=True)
        )
        if run.problem or run.cut_short:
            found.obstacles[Obstacle(run.problem or "the tests did not finish")] = None
        for result in run.results.values():
            found.statuses[result.status] += result.count
            if result.status == "failed" and (first := excuse(runner, result, before=result)):
                liftable = (
                    each
                    for each in obstacles(runner, result)
                    if each.setting in ("ports", "sockets")
                )
                found.obstacles |= dict.fromkeys([first, *liftable])
            elif result.status == "failed":
                found.failed.append(result)
            elif result.status == "skipped" and (reason := reason_for_skip(runner, result)):
                found.obstacles[reason] = None
    return found


def missing_settings(runner: Runner, checkup: Checkup) -> list[str]:
    """Lines of TOML. The repository's table is whole, so that it can replace the present one."""
    allowed, wanted = runner.workers.allowed, [each for each in checkup.obstacles if each.setting]
    table: dict[str, list[Any]] = {k.replace("_", "-"): list(v) for k, v in vars(allowed).items()}
    own = [each for each in wanted if each.setting in table]
    for each in own:
        table[each.setting] += [each.value] if each.value not in table[each.setting] else []
    lines = ["[sandbox]", "network = true"] if len(own) < len(wanted) else []
    if own:
        lines.append(table_name(runner.workers.top))
        lines += (f"{key} = {toml(values)}" for key, values in table.items() if values)
    return lines
