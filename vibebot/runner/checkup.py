"""Run the whole suite once in the sandbox, and learn what it lacks there."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from vibebot.runner import traces
from vibebot.runner.excuses import excuse, reason_for_skip
from vibebot.runner.obstacles import (
    SERVERS,
    Obstacle,
    is_accepted,
    obstacles,
    stopped_by,
    table_name,
    toml,
    unsettled,
)
from vibebot.runner.pytest_config import PytestConfigs
from vibebot.runner.runner import Runner
from vibebot.runner.worker.wire import Plan, Result


@dataclass
class Checkup:
    """`statuses` counts the results, and `failed` are the tests that no obstacle explains."""

    statuses: Counter[str] = field(default_factory=Counter)
    obstacles: dict[Obstacle, None] = field(default_factory=dict)
    failed: list[Result] = field(default_factory=list)


def check_up(runner: Runner) -> Checkup:
    """Run every test and collect the gaps that are not accepted. This also saves traces."""
    codebase, found, lacks = runner.change.head, Checkup(), list[tuple[str, Obstacle]]()
    configs, tests = PytestConfigs(codebase), runner.tests
    files = [tests.manifest] if tests.runs_everything else configs.test_files
    whole = Plan((), runner.tests.timeout, watch=True, record=bool(runner.cached))
    for plan in runner.whole_plans(codebase, files, whole):
        run = runner.run(codebase, plan)
        lacks += [("", stopped_by(runner, run))] if run.problem or run.cut_short else []
        for test, result in run.results.items():
            found.statuses[result.status] += result.count
            if result.status == "failed" and (first := excuse(runner, result, before=result)):
                servers = (each for each in obstacles(runner, result) if each.setting in SERVERS)
                if not is_accepted(runner, test, first):
                    lacks += ((test, each) for each in (first, *servers))
            elif result.status == "failed":
                found.failed.append(result)
            elif result.status == "skipped" and (reason := reason_for_skip(runner, result)):
                lacks.append((test, reason))
        if runner.cached:
            traces.load(runner.cached).save(runner.cached, run.results.values())
    if found.failed and whole.record:  # A test can notice the tracer, as when it counts recursion.
        again = runner.run(codebase, Plan(tuple(r.test for r in found.failed), tests.timeout))
        passed = [r for r in found.failed if (a := again.of(r.test)) and a.status == "passed"]
        found.failed = [result for result in found.failed if result not in passed]
        found.statuses += Counter(passed=len(passed), failed=-len(passed))
    # No server is advised while something is withheld that could send the tests to another.
    first_needs = unsettled(runner, opening=True)
    if first_needs and any(gap.setting in SERVERS or gap in first_needs for _, gap in lacks):
        others = [(test, gap) for test, gap in lacks if gap.setting not in SERVERS]
        lacks = [*(("", gap) for gap in first_needs), *others]
    found.obstacles = {gap: None for test, gap in lacks if not is_accepted(runner, test, gap)}
    return found


def missing_settings(runner: Runner, checkup: Checkup) -> list[str]:
    """The TOML lines that would close the gaps, with the repository's table given in full."""
    allowed, wanted = runner.workers.allowed, [each for each in checkup.obstacles if each.setting]
    if any(each.setting == "network" for each in wanted):  # It opens every server.
        wanted += (each for each in unsettled(runner, opening=True) if each.setting)
    table: dict[str, list[Any]] = {k.replace("_", "-"): list(v) for k, v in vars(allowed).items()}
    own = [each for each in wanted if each.setting in table]
    for each in own:
        table[each.setting] += [each.value] if each.value not in table[each.setting] else []
    lines = ["[sandbox]", "network = true"] if len(own) < len(wanted) else []
    if own:
        lines.append(table_name(runner.workers.top))
        lines += (f"{key} = {toml(values)}" for key, values in table.items() if values)
    return lines
