"""Collect the `unchecked-lines` notes of real commits, and try each one's edit outside vibebot.

CLONES and ENVIRONMENTS are as for `python -m bench.fixes`. Each PROJECT (OWNER/NAME) gives a seeded
draw of its commits that touch tests. With none, the regressions of cases.tsv are reviewed without
their later test, and a row says whether a note is on a line that the later fix changed.

Each commit adds a row to RESULTS. A second call goes on where the first stopped.
"""

import ast
import json
import re
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

import click

from bench.fixes.case import TABLE, Case, Project, read_cases
from bench.fixes.draw import commits_with_tests
from vibebot.mutants.telling import telling_mutants
from vibebot.reducer.statement_map import heading
from vibebot.scan.index.module import Module
from vibebot.scan.source.edits import edited_text
from vibebot.scan.source.line_map import LineMap
from vibebot.scan.source.text import Source
from vibebot.workdir import private_workdir

Row = dict[str, Any]
_LEAST_LINES = 12


def review(project: Project, case: Case, seconds: float) -> Row:
    budget = f"[tool.vibebot.tests]\nmutant-seconds = {seconds}" if seconds else ""
    project.stage(replace(case, later=[]), budget)
    report = project.review(case.commit, ["vibebot", "review", "--no-model"])
    project.check_out(case.commit, {})
    found = [f for f in report.get("findings", ()) if f["rule"].startswith(("unch", "unex"))]
    tests = report.get("tests", {})
    return {"status": tests.get("status"), "changed": tests.get("changed_lines"), "notes": found}


def suite_passes(project: Project, commit: str, note: Row) -> bool:
    """Whether every test that passes without the note's edit passes with it."""
    source = Source.of((project.root / note["path"]).read_text("utf-8"))
    module = Module(source)
    start = source.offset(note["line"], note["column"])
    around = (site.node for site in module.on_line(note["line"]))
    statement = [node for node in around if isinstance(node, ast.stmt)][-1]
    mutants = telling_mutants(module, statement, set(heading(statement)))
    edit = next(m.edit for m in mutants if m.said in note["message"] and m.edit.start == start)
    passing = project.outcomes(commit, []).passed
    project.write({note["path"]: edited_text(source.text, [edit]).encode()})
    failed = project.outcomes(commit, []).failed(passing)
    project.check_out(commit, {})
    return bool(passing) and not failed


def noted_lines(note: Row) -> set[int]:
    spans = re.findall(r"(\d+)(?:-(\d+))?", note["message"].partition(" of ")[0])
    listed = {n for first, last in spans for n in range(int(first), int(last or first) + 1)}
    return listed if note["rule"] == "unexecuted-lines" else {note["line"]}


def faulty_lines(project: Project, case: Case) -> set[tuple[str, int]]:
    """The lines that the later fix replaces, or adds something next to."""
    found = set()
    for path, real in project.mended(case).items():
        sides = (data.decode().split("\n") for data in (project.read(case.commit, path), real))
        for old, _ in LineMap(*sides).hunks:
            found |= {(path, line) for line in old or (old.start - 1, old.start)}
    return found


def measure(project: Project, case: Case, seconds: float) -> Row:
    row = review(project, case, seconds)
    if case.fix:
        noted = {(note["path"], line) for note in row["notes"] for line in noted_lines(note)}
        return row | {"noted": len(noted), "hit": bool(noted & faulty_lines(project, case))}
    for note in (each for each in row["notes"] if each["rule"] == "unchecked-lines"):
        note |= {"suite_passes": suite_passes(project, case.commit, note), "reading": ""}
    return row


@click.command(help=__doc__)
@click.argument("clones", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("environments", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("results", type=click.Path(dir_okay=False, path_type=Path))
@click.argument("projects", nargs=-1)
@click.option("--commits", default=10, help="How many to draw from each project.")
@click.option("--seconds", default=0.0, help="The time for mutants, if not the default.")
def main(
    clones: Path,
    environments: Path,
    results: Path,
    projects: tuple[str, ...],
    commits: int,
    seconds: float,
) -> None:
    results.touch()
    done = {json.loads(line)["case"] for line in results.read_text("utf-8").splitlines()}
    regressions = [case for case in read_cases(TABLE) if case.fix and not projects]
    for name in projects or dict.fromkeys(case.project for case in regressions):
        with private_workdir() as folder:
            project = Project(name, clones, environments, folder / "project")
            drawn = (c for c, _, added, _ in commits_with_tests(project) if added >= _LEAST_LINES)
            cases = [case for case in regressions if case.project == name] or [
                Case(name, commit, "drawn") for commit in islice(drawn, commits)
            ]
            for case in (each for each in cases if each.name not in done):
                row = {"case": case.name} | measure(project, case, seconds)
                with results.open("a", encoding="utf-8") as file:
                    print(json.dumps(row), file=file)
                click.echo(f"{case.name}: tests {row['status']}, {len(row['notes'])} noted")


if __name__ == "__main__":
    main()
