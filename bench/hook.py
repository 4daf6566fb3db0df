"""Run the commit hook on everyday mistakes, or on a project's own commits.

CHECKOUT is a clean, throwaway clone with its environment in .venv. The mistakes are those that
`mistakes.toml` lists under its folder's name. Each meets an empty cache of traces, though a
migrated database is kept once one has made it. Commits share one cache, as they would in use.
Times are wall times, and the hook stops by the clock, so both need a quiet machine.

Each case adds a row to RESULTS. A second call goes on where the first stopped.
"""

import re
import sys
import tomllib
from collections import Counter
from functools import partial
from pathlib import Path
from statistics import median

import click

from bench.project import FOLDER, PYTEST, Project, Row

_PEERS = ("ty", "mypy", "tests")
_PLACE = re.compile(r":\d+(:\d+)?:")


@click.group(help=__doc__)
@click.argument("checkout", type=FOLDER)
@click.argument("results", type=FOLDER)
@click.option("--command", default=PYTEST, show_default=True)
@click.pass_context
def main(context: click.Context, checkout: Path, results: Path, command: str) -> None:
    context.obj = Project(checkout, command, results)


def _errors(project: Project, checker: str, package: str) -> Counter[str]:
    """The failing tests, or a type checker's errors without their lines, which an edit moves."""
    if checker == "tests":
        return Counter(project.own()[0])
    # vibebot: noqa: posix-venv-path
    options = {
        "ty": ["check", "--python", ".venv", "--output-format", "concise"],
        "mypy": ["--python-executable", ".venv/bin/python", "--config-file="],
    }
    output = project.run([sys.executable, "-m", checker, *options[checker], package])[1]
    return Counter(_PLACE.sub("", line) for line in output.splitlines() if ": error" in line)


@main.command()
@click.option("--checker", type=click.Choice(_PEERS), help="Ask this, and not the hook.")
@click.option("--seconds", default=5.0, help="quick-seconds")
@click.pass_obj
def mistakes(project: Project, checker: str | None, seconds: float) -> None:
    """Count the mistakes that are blocked."""
    listed = tomllib.loads(Path(__file__).with_name("mistakes.toml").read_text())
    cases = listed[project.checkout.name]["mistakes"]
    project.git("checkout", "--detach", listed[project.checkout.name]["commit"])
    package = cases[0][1].partition("/")[0]
    project.configure(f"tests = {{ quick-seconds = {seconds} }}")
    before = _errors(project, checker, package) if checker else Counter()

    def measure(kind: str, path: str, start: int, end: int, new: str) -> Row:
        text = (project.checkout / path).read_text()
        for traces in project.results.glob("cache/tests/*/traces"):
            traces.unlink()
        with project.edited(path, (text[:start] + new + text[end:]).encode()):
            if checker:
                return {"kind": kind, "errors": list(_errors(project, checker, package) - before)}
            review = project.review("--quick")
        return {"kind": kind, **review, "selected": review["selected"][:1]}

    rows = [
        project.row(f"{checker or 'hook'}-{n}", partial(measure, *c)) for n, c in enumerate(cases)
    ]
    caught = Counter(row["kind"] == "logic" for row in rows if row["errors"])
    click.echo(f"{caught.total()} of {len(rows)} caught, {caught[True]} of them slips of logic")
    if times := [row["seconds"] for row in rows if row["errors"] and not checker]:
        click.echo(
            f"a blocked commit: median {median(times):.1f} s, {min(times)} to {max(times)} s"
        )


@main.command()
@click.option("--count", default=34, help="The latest commits that edit a Python file.")
@click.option("--timed", is_flag=True, help="Compare with the runner on the nearest file.")
@click.option("--seconds", default=5.0, help="quick-seconds")
@click.pass_obj
def commits(project: Project, count: int, timed: bool, seconds: float) -> None:
    """Count the commits that are blocked, and time the whole hook."""
    tip = project.row("tip", lambda: {"id": project.git("rev-parse", "origin/HEAD").strip()})["id"]
    found = project.git("rev-list", "--no-merges", f"-{count}", tip, "--", "*.py").split()

    def measure(commit: str) -> Row:
        for side in (f"{commit}~1", commit):
            base = project.git("rev-parse", "HEAD").strip()
            project.git("checkout", "-qf", "--detach", side)
            project.configure(f"tests = {{ quick-seconds = {seconds} }}")
        project.git("reset", "-q", "--soft", base)
        row = project.review("--quick")
        nearest = row["selected"] = row["selected"][:1]
        if timed and nearest:
            row["nearest"] = project.own(*nearest)[1]
        if row["exit"]:
            row["own_failures"] = len(project.own(first_only=True)[0])
        return row

    try:
        rows = [project.row(commit[:10], partial(measure, commit)) for commit in reversed(found)]
    finally:
        project.git("checkout", "-qf", "--detach", tip)
    blocked = [row for row in rows if row["exit"]]
    broken = sum(bool(row["own_failures"]) for row in blocked)
    click.echo(
        f"{len(blocked)} of {len(rows)} blocked, of which {broken} fail their own tests here"
    )
    times = [row["seconds"] for row in rows if not row["exit"]]
    click.echo(f"the hook: median {median(times):.2f} s, at most {max(times):.2f} s")
    if over := [row["seconds"] - row["nearest"] for row in rows if "nearest" in row]:
        click.echo(
            f"over the runner on the nearest file: median {median(over):.2f} s, n={len(over)}"
        )


if __name__ == "__main__":
    main()
