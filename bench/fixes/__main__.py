"""Have vibebot mend the cases of cases.tsv, and judge each patch against the real fix.

CLONES has a clone of each project at OWNER+NAME. ENVIRONMENTS has a virtual environment at
OWNER+NAME-YEAR for the year of each commit, with pytest 7 or later and the project's libraries of
that date, but not the project. The model is the one in your config.

A patch is wrong if a test of the whole suite passes with the real fix and not with it; the
feature's own tests are among them. It is right if it gives the real fix's syntax tree. Any other
is unread until its row's "reading" is set to "right" or "wrong": right if it behaves as the real
fix does, and keeps the feature.

Each attempt adds a row to RESULTS. A second call goes on where the first stopped.
"""

import ast
import json
import shlex
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import median
from textwrap import dedent, indent
from typing import Any

import click

from bench.fixes.case import TABLE, Case, Project, read_cases
from vibebot.settings import RepairSettings
from vibebot.workdir import private_workdir

Row = dict[str, Any]
METHODS = ("no-model", "model", "bare")


def by_vibebot(project: Project, case: Case, command: Sequence[str]) -> Row:
    """Reviews the staged diff, and leaves the patches on disk. A split mends nothing."""
    report = project.review(case.commit, command)
    if "suggestions" not in report:
        return {"sources": [], "calls": 0} | report
    fixes = [each for each in report["suggestions"] if not each["title"].startswith("Move ")]
    for each in fixes:
        project.write({".git/patch": each["patch"].encode(errors="surrogateescape")})
        project.git("apply", ".git/patch")
    return {
        "sources": [each["source"] for each in fixes],
        "calls": report["model_calls"],
        "tests": report["tests"],
        "findings": [f"{each['rule']}: {each['message']}" for each in report["findings"][:5]],
        "notices": report["notices"],
    }


def by_bare_prompt(project: Project, case: Case) -> Row:
    """It is given the failure, and the function where the real fix starts: a file is too long.

    Its reply counts as suggested if the broken tests pass with it.
    """
    from vibebot.eval.baseline import ask_plainly
    from vibebot.workspace import Options, open_workspace

    path, real = next(iter(project.mended(case).items()))
    lines = (project.root / path).read_text("utf-8").splitlines(keepends=True)
    if not (span := _faulty_function(lines, real.decode().splitlines(keepends=True))):
        return {"sources": [], "calls": 0}
    failure = project.pytest(case.commit, ["--tb=short", "--no-header", case.broken[0]])
    with open_workspace(Options(cwd=project.root, dry_run=True)) as workspace:
        code = ask_plainly(workspace, "function", dedent("".join(lines[span])), failure[-3000:])
    margin = lines[span.start].removesuffix(lines[span.start].lstrip())
    lines[span] = [indent(dedent(code), margin).rstrip() + "\n"]
    project.write({path: "".join(lines).encode()})
    passes = set(case.broken) <= project.outcomes(case.commit, case.broken, 60).passed
    return {"sources": ["bare prompt"] if passes else [], "calls": 1}


def _faulty_function(lines: list[str], real: list[str]) -> slice | None:
    pairs = zip(lines, real, strict=False)
    first = next((n for n, (one, other) in enumerate(pairs) if one != other), len(lines))
    for node in ast.walk(ast.parse("".join(lines))):
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            assert node.end_lineno
            if node.lineno - 1 <= first <= node.end_lineno:
                return slice(node.lineno - 1, node.end_lineno)
    return None


def judge(project: Project, case: Case) -> Row:
    """Of the patch on disk. The suite is not run on the real fix's own syntax tree."""
    patched = project.git("diff", "--name-only").splitlines()
    row = {"patch": project.git("diff")}
    ours = {path: (project.root / path).read_bytes() for path in patched}
    project.git("checkout", ".")
    project.write(real := project.mended(case))
    row["real"] = project.git("diff")
    if real.keys() == ours.keys() and all(_tree(ours[path]) == _tree(real[path]) for path in real):
        return row | {"verdict": "right"}
    passing = project.outcomes(case.commit, []).passed | set(case.broken)
    project.git("checkout", ".")
    project.write(ours)
    outcomes = project.outcomes(case.commit, [])
    # A test's name may hold the time, so one that is merely missing counts only if it is listed.
    lost = outcomes.failed(passing) or sorted({*case.broken, *case.feature} - outcomes.passed)
    return row | ({"verdict": "wrong", "fails": lost[:5]} if lost else {"verdict": "unread"})


def _tree(data: bytes) -> str:
    return ast.dump(ast.parse(data))


def attempt(
    project: Project, case: Case, method: str, command: Sequence[str], patience: float = 1
) -> Row:
    limits = RepairSettings()
    search, model = limits.search_seconds * patience, limits.model_seconds * patience
    lifted = f"[tool.vibebot.repair]\nsearch-seconds = {search}\nmodel-seconds = {model}"
    project.stage(case, lifted if patience != 1 else "")
    started = time.monotonic()
    if method == "bare":
        row = by_bare_prompt(project, case)
    else:
        flags = ["--no-model"] if method == "no-model" else []
        row = by_vibebot(project, case, [*command, *flags])
    row["seconds"] = round(time.monotonic() - started)
    return (
        {"verdict": "none", "reading": ""} | (judge(project, case) if row["sources"] else {}) | row
    )


def summary(rows: list[Row]) -> Iterator[str]:
    groups: dict[str, list[Row]] = {}
    for row in rows:
        sort = "regressions" if row["kind"] == "regression" else "planted slips"
        groups.setdefault(f"{row['method']}, {sort}", []).append(row)
    for name, group in sorted(groups.items()):
        verdicts = [row["reading"] or row["verdict"] for row in group]
        counts = Counter(verdicts)
        listed = ", ".join(
            f"{counts[each]} {each}" for each in ("right", "wrong", "unread", "none")
        )
        calls = [row["calls"] for row, v in zip(group, verdicts, strict=True) if v == "right"]
        cost = f"; a median of {median(calls):g} model calls for a right one" if calls else ""
        yield f"{name}: {listed} of {len(group)}{cost}"


@click.command(help=__doc__)
@click.argument("clones", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("environments", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("results", type=click.Path(dir_okay=False, path_type=Path))
@click.option("--part", type=click.Choice(["tuning", "held-out"]), default="tuning")
@click.option("--method", type=click.Choice(METHODS), default="no-model")
@click.option("--command", default="vibebot review", help="The review to run, with any flags.")
@click.option("--only", default="", help="Keep to cases with this in their name or kind.")
@click.option("--patience", default=1.0, help="Multiplies the time limits, for a busy machine.")
@click.option("--stage", type=click.Path(path_type=Path), help="Only stage the first case here.")
def main(
    clones: Path,
    environments: Path,
    results: Path,
    part: str,
    method: str,
    command: str,
    only: str,
    patience: float,
    stage: Path | None,
) -> None:
    results.touch()
    rows = list(map(json.loads, results.read_text("utf-8").splitlines()))
    for case in (c for c in read_cases(TABLE) if c.part == part and only in f"{c.name} {c.kind}"):
        if stage:
            project = Project(case.project, clones, environments, stage)
            project.stage(case)
            click.echo(f"VIBEBOT_PYTHON={project.python(case.commit)}")
            return
        key = {"case": case.name, "kind": case.kind, "part": part, "method": method}
        if any(key.items() <= done.items() for done in rows):
            continue
        with private_workdir() as folder:
            project = Project(case.project, clones, environments, folder / "project")
            rows.append(key | attempt(project, case, method, shlex.split(command), patience))
        with results.open("a", encoding="utf-8") as file:
            print(json.dumps(rows[-1]), file=file)
        click.echo(f"{case.name} ({case.kind}): {rows[-1]['verdict']}")
    click.echo("\n".join(summary([row for row in rows if row["part"] == part])))


if __name__ == "__main__":
    main()
