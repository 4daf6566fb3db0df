"""Plant faults and harmless edits in a project, and compare vibebot with its own test command.

CHECKOUT is a clean, throwaway clone, installed in editable mode. Edits go under the folders
PACKAGES. vibebot gets each as a diff while the installed code stays correct, so a fault is caught
only if the tests really import the copy. Times are wall times, so they need a quiet machine.

Each edit adds a row to RESULTS. A second call goes on where the first stopped.
"""

import ast
import random
import re
from collections import Counter
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

import click

from bench.project import FOLDER, PYTEST, Project, Row
from vibebot.scan.index.nodes import Function
from vibebot.scan.source.codebase import is_test_code
from vibebot.scan.source.text import Source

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
SETTINGS = """\
ignore = ["unexecuted-lines", "unchecked-lines"]
repair = { max-bugs = 0 }
tests = { timeout = 20 }"""


class Edit(NamedTuple):
    kind: str
    path: str
    line: int
    data: bytes


def edits(path: str, source: Source) -> Iterator[Edit]:
    """A fault swaps an operator. A harmless edit puts a condition or a value in brackets."""
    functions = (n for n in ast.walk(source.tree or ast.Pass()) if isinstance(n, Function))
    inside = {n for f in functions for n in ast.walk(f)}
    steps = (n for n in inside if isinstance(n, ast.If | ast.Return | ast.Assign))
    for node in sorted(steps, key=lambda n: (n.lineno, n.col_offset)):
        line, text = node.lineno, source.line(node.lineno)
        for old in (old for old in SWAPS if old in re.split("[#\"']", text)[0]):
            lines = list(source.lines)
            lines[line - 1] = text.replace(old, SWAPS[old], 1)
            yield Edit("fault", path, line, source.encode("\n".join(lines)))
        if value := node.test if isinstance(node, ast.If) else node.value:
            start, end = source.span(value)
            same = f"{source.text[:start]}({source.text[start:end]}){source.text[end:]}"
            yield Edit("harmless", path, line, source.encode(same))


def measure(project: Project, edit: Edit, old: set[str], timed: bool) -> Row:
    """With `timed`, the runner also runs what the review's times are compared with."""
    row: Row = {"kind": edit.kind, "place": f"{edit.path}:{edit.line}"}
    with project.edited(edit.path, edit.data, on_disk=False):
        review = project.review("--no-model")
        if timed and review["status"] == "passed":
            row["traced"] = project.review("--no-model", cache=f"new-{random.random()}")["seconds"]
    selected = review.pop("selected")
    with project.edited(edit.path, edit.data):
        failing, _ = project.own(first_only=not old)
        row["own"] = "failed" if failing - old else "passed"
        if timed and selected and row["own"] == "passed":
            row["same_tests"] = project.own(*sorted(selected))[1]
        elif timed and selected:
            failing, seconds = project.own(selected[0], first_only=True)
            row["nearest"] = seconds if failing else None
    return row | review


def summary(rows: list[Row]) -> Iterator[str]:
    verdicts = Counter(f"suite {row['own']}, vibebot's tests {row['status']}" for row in rows)
    yield from (f"{number} x {case}" for case, number in sorted(verdicts.items()))
    failing = [row for row in rows if row.get("nearest")]
    if late := [(row["early"] or row["seconds"]) - row["nearest"] for row in failing]:
        yield f"first finding, seconds after `-x` on the nearest file: {_spread(late)}"
    if passing := [row for row in rows if row.get("same_tests") and row.get("traced")]:
        over = [row["seconds"] - 1.15 * row["same_tests"] for row in passing]
        yield f"a passing review, seconds over 1.15 times the same tests: {_spread(over)}"
        yield f"traced, times as long: {_spread([r['traced'] / r['seconds'] for r in passing])}"


def _spread(values: list[float]) -> str:
    return f"median {median(values):.2f} ({min(values):.2f} to {max(values):.2f}, n={len(values)})"


@click.command(help=__doc__)
@click.argument("checkout", type=FOLDER)
@click.argument("results", type=FOLDER)
@click.argument("packages", nargs=-1, required=True)
@click.option("--command", default=PYTEST, show_default=True)
@click.option("--faults", default=50)
@click.option("--harmless", default=10)
@click.option("--timed", is_flag=True, help="Compare the review's times with the runner's.")
@click.option("--seed", default=0)
def main(checkout: Path, results: Path, packages: tuple[str, ...], **options: Any) -> None:
    project = Project(checkout, options["command"], results)
    project.configure(SETTINGS)
    modules = project.git("ls-files", "--", *(f"{name}*.py" for name in packages)).splitlines()
    paths = (path for path in modules if not is_test_code(path))
    found = [edit for p in paths for edit in edits(p, Source((checkout / p).read_bytes()))]
    random.Random(options["seed"]).shuffle(found)
    old = set(project.row("base", lambda: {"failing": sorted(project.own()[0])})["failing"])
    rows = []
    for kind, count in (("harmless", options["harmless"]), ("fault", options["faults"])):
        for number, edit in enumerate([e for e in found if e.kind == kind][:count]):
            name = f"{kind}-{options['seed']}-{number}"
            rows.append(project.row(name, partial(measure, project, edit, old, options["timed"])))
    click.echo("\n".join(summary(rows)))


if __name__ == "__main__":
    main()
