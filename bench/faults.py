"""Plant one-line faults in a project, and compare the scoped tests with its full suite.

CHECKOUT is a clean, throwaway clone, installed in editable mode in its own `.venv`. The gate gets
each fault as a diff, so the installed code stays correct: a fault is caught only if the tests
really import the copy. The full suite then runs on each fault that the gate let through.
"""

import ast
import os
import random
import re
import subprocess
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from statistics import mean, median
from typing import NamedTuple, TypeVar

import click

from vibebot.checks import run_checks, run_scan
from vibebot.checks.tests import run_tests
from vibebot.git.target import Comparison
from vibebot.runner.interpreter import find_interpreter
from vibebot.runner.settings import SandboxSettings
from vibebot.scan.source.codebase import Codebase, is_test_code
from vibebot.scan.source.text import Source
from vibebot.workspace import Options, open_workspace

T = TypeVar("T")

TIMEOUT = 300
SWAPS = {
    " == ": " != ",
    " is None": " is not None",
    " is not None": " is None",
    " and ": " or ",
    " or ": " and ",
    " not in ": " in ",
    "if not ": "if ",
    " + ": " - ",
    "True": "False",
    "False": "True",
}


class Edit(NamedTuple):
    path: str
    line: int
    data: bytes


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float


def timed(action: Callable[[], T], costs: list[Cost]) -> T:
    start, cpu = time.perf_counter(), sum(os.times()[:4])
    result = action()
    costs.append(Cost(time.perf_counter() - start, sum(os.times()[:4]) - cpu))
    return result


def faults(path: str, source: Source) -> Iterator[tuple[str, int, str]]:
    """(path, line, faulty text), for the statements inside functions."""
    functions = (n for n in ast.walk(source.tree or ast.Pass()) if isinstance(n, ast.FunctionDef))
    kinds = (ast.If, ast.Return, ast.Assign)
    for line in sorted({n.lineno for f in functions for n in ast.walk(f) if isinstance(n, kinds)}):
        text = source.line(line)
        code = re.split("[#\"']", text)[0]
        yield from ((path, line, text.replace(a, b, 1)) for a, b in SWAPS.items() if a in code)


def edited(project: Codebase, path: str, line: int, text: str) -> Edit:
    source = project.source(path)
    assert source
    lines = [*source.lines[: line - 1], text, *source.lines[line:]]
    return Edit(path, line, source.encode("\n".join(lines)))


def scoped(options: Options, edit: Edit) -> str:
    """From opening the repository to the verdict, the scan and a new copy included."""
    with open_workspace(options) as workspace:
        workspace.change = workspace.change.patched({edit.path: edit.data})
        outcome = run_checks(workspace, workspace.change, [run_scan, run_tests]).tests
        return outcome.status if outcome else "skipped"


def full(checkout: Path, edit: Edit) -> set[str]:
    """The tests that fail in a plain run of pytest."""
    file = checkout / edit.path
    original = file.read_bytes()
    python = find_interpreter(checkout, SandboxSettings()).path
    command = [str(python), "-m", "pytest", "-q", "--tb=no", "-rfE"]
    try:
        file.write_bytes(edit.data)
        done = subprocess.run(command, cwd=checkout, capture_output=True, timeout=TIMEOUT)
    except subprocess.TimeoutExpired:
        return {"timeout"}
    finally:
        file.write_bytes(original)
    failed = re.findall(r"^(?:FAILED|ERROR) (\S+)", done.stdout.decode(), re.MULTILINE)
    return set(failed) if done.returncode in (0, 1) else {"crash"}


@click.command(help=__doc__)
@click.argument("checkout", type=click.Path(exists=True, resolve_path=True, path_type=Path))
@click.argument("package")
@click.option("--count", default=34, help="Faults to plant under the folder PACKAGE.")
@click.option(
    "--harmless", type=click.IntRange(1), default=2, help="Edits that only add a comment."
)
@click.option("--seed", default=0)
def main(checkout: Path, package: str, count: int, harmless: int, seed: int) -> None:
    options = Options(Comparison("HEAD", "HEAD"), "no-model", checkout, test_timeout=TIMEOUT / 5)
    with open_workspace(options) as workspace:
        project = workspace.change.head
        inside = (path for path in project.modules if path.startswith(f"{package}/"))
        sources = {path: project.source(path) for path in inside if not is_test_code(path)}
        sites = [site for p, source in sources.items() if source for site in faults(p, source)]
        chosen = random.Random(seed).sample(sites, count)
        planted = [edited(project, *site) for site in chosen]
        texts = ((p, n, source.line(n)) for p, n, _ in chosen if (source := sources[p]))
        comments = [edited(project, p, n, f"{text}  # note") for p, n, text in texts][:harmless]

    full_costs: list[Cost] = []
    caught: list[Cost] = []
    missed = 0
    old_failures = timed(partial(full, checkout, comments[0]), full_costs)
    for edit in planted:
        costs: list[Cost] = []
        status = timed(partial(scoped, options, edit), costs)
        if status == "failed":
            caught += costs
        elif new := timed(partial(full, checkout, edit), full_costs) - old_failures:
            missed, status = missed + 1, f"{status}, but the full suite fails {min(new)}"
        click.echo(f"{edit.path}:{edit.line} {status} {costs[0].cpu_seconds:.1f} s CPU", err=True)
    statuses = [scoped(options, edit) for edit in comments]

    click.echo(f"{count} faults: {len(caught)} caught, {missed} caught only by the full suite")
    click.echo(f"{harmless} harmless edits: {', '.join(statuses)}")
    for index, clock in enumerate(("wall", "CPU")):
        ours, whole = [cost[index] for cost in caught], median(cost[index] for cost in full_costs)
        click.echo(
            f"{clock}: full suite {whole:.1f} s; the verdict on a caught fault takes "
            f"{median(ours) / whole:.2f} of that (median), {mean(ours) / whole:.2f} (mean)"
        )


if __name__ == "__main__":
    main()
