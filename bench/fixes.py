"""Replay the real bug fixes of fixes.tsv, and judge vibebot's own fix against each.

CLONES has a clone of each project at OWNER+NAME. VIBEBOT_PYTHON names a Python with pytest and
the projects' test dependencies. The model is the one in your config.

The function as it was before the fix is staged as new code, with the test files that the fix
touched. The other test files are hidden. A patch is right if it passes every test that the real
fix passes, and behaves as the real fix does on the tests' inputs and on variations of them.

Each attempt adds a row to RESULTS. A second call goes on where the first stopped.
"""

import csv
import json
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import median
from textwrap import dedent, indent
from typing import Any

import click

from vibebot.eval.baseline import ask_plainly
from vibebot.eval.playground import Playground
from vibebot.git.target import UNCHANGED_DISK, WORKTREE
from vibebot.repair.llm.region import indent_of
from vibebot.review import review
from vibebot.runner.comparison import compare
from vibebot.runner.worker.wire import Request
from vibebot.scan.index.listings import Listing, listings_in
from vibebot.scan.index.symbols import Symbol
from vibebot.scan.source.codebase import is_test_code, is_test_file
from vibebot.scan.source.line_map import LineMap
from vibebot.scan.source.text import Source
from vibebot.workdir import private_workdir
from vibebot.workspace import Options, open_workspace

Row = dict[str, Any]


@dataclass(frozen=True)
class RealFix:
    """`function` is the one that `commit` changed, as it was. `fixed` is its file afterwards."""

    clone: Path
    commit: str
    function: Listing
    fixed: str
    tests: list[str]

    def with_function(self, code: str) -> str:
        """The file before the fix, with `code` in the place of the function."""
        lines, span = self.function.source.lines, self.function.lines
        moved = indent(dedent(code), indent_of(self.function.text)).splitlines()
        return "\n".join([*lines[: span.start - 1], *moved, *lines[span.stop - 1 :]])

    def size(self, text: str) -> int:
        """How many lines `text` changes in the file before the fix. A replaced line counts once."""
        hunks = LineMap.between(self.function.source, Source.of(text)).hunks
        return sum(max(len(hunk.old), len(hunk.new)) for hunk in hunks)


def git(clone: Path, *args: str) -> bytes:
    return subprocess.run(["git", *args], cwd=clone, capture_output=True, check=True).stdout


def read_fix(clone: Path, commit: str) -> RealFix:
    """Raises ValueError unless the commit changes one function, and tests."""
    changed = git(clone, "diff", "--name-only", f"{commit}^", commit, "--", "*.py").decode().split()
    (path,) = (each for each in changed if not is_test_code(each))
    old, new = (git(clone, "show", f"{at}:{path}").decode() for at in (f"{commit}^", commit))
    before = Source.of(old)
    hunks = LineMap.between(before, Source.of(new)).hunks
    (function,) = (
        each
        for each in listings_in(before, path)
        if each.is_function
        and all(each.lines.start <= h.old.start and h.old.stop <= each.lines.stop for h in hunks)
    )
    if any(each.text == function.text for each in listings_in(Source.of(new), path)):
        raise ValueError(f"{commit} adds a function, and changes none")
    return RealFix(clone, commit, function, new, list(filter(is_test_file, changed)))


@contextmanager
def staged(fix: RealFix, options: Options) -> Iterator[tuple[Playground, dict[str, str]]]:
    """A repository with the bug in its diff, and all the project's test files."""
    with private_workdir() as folder:
        root, path = folder / "project", fix.function.path
        root.mkdir()
        subprocess.run(["tar", "-x"], cwd=root, input=git(fix.clone, "archive", fix.commit))
        files = {str(file.relative_to(root)): file for file in root.rglob("*.py")}
        suite = {name: files[name].read_text("utf-8") for name in filter(is_test_file, files)}
        for name in suite:
            files[name].unlink()
        edits = {path: fix.function.source.text} | {name: suite[name] for name in fix.tests}
        inside = replace(options, comparison=WORKTREE, cwd=root, dry_run=True)
        yield Playground(inside, {path: fix.with_function("")}, edits), suite


def fault(fix: RealFix, space: Playground, suite: dict[str, str], text: str) -> str:
    """How `text` differs from the real fix, or "" if it is right."""
    path = fix.function.path
    space.write({**suite, path: fix.fixed})
    options = replace(space.options, comparison=UNCHANGED_DISK, mode="no-model")
    with open_workspace(options) as workspace:
        runner, real, ours = workspace.open_runner(), workspace.change.head, {path: text.encode()}
        results = runner.run(real, Request(tuple(suite), runner.tests.timeout)).results
        passing = [test for test, result in results.items() if result.status == "passed"]
        passing.sort(key=lambda test: not test.startswith(tuple(fix.tests)))
        if not (trial := runner.trial(real, ours, passing)).passed:
            return f"{trial.failures[0].test} fails" if trial.failures else "the tests do not end"
        calls = compare(runner, real, passing, [Symbol(path, fix.function.name)], [ours]).calls
    for call in calls:
        wanted, got = call.behaviours
        # Where the real fix crashes too, the varied input was never meant to work.
        if wanted and got and wanted != got and wanted.kind in ("returned", "raised"):
            return f"{call.shown}: {got.kind} {got.shown}, for {wanted.kind} {wanted.shown}"
    return ""


def by_ladder(fix: RealFix, space: Playground) -> Row:
    report = review(space.options)
    space.apply(report)
    text = (space.root / fix.function.path).read_text("utf-8")
    source = report.suggestions[-1].source if report.suggestions else ""
    return {"source": source, "text": text, "calls": report.model_calls, "notes": report.notices}


def by_bare_prompt(fix: RealFix, space: Playground) -> Row:
    """The function stands for the file, which is too long to paste."""
    with open_workspace(space.options) as workspace:
        runner, head = workspace.open_runner(), workspace.change.head
        failure = runner.trial(head, {}, fix.tests).failures[0]
        code = ask_plainly(workspace, "function", dedent(fix.function.text), failure.output)
        text = fix.with_function(code)
        passed = runner.trial(head, {fix.function.path: text.encode()}, fix.tests).passed
    return {"source": "bare prompt" if passed else "", "text": text, "calls": 1}


METHODS = {"ladder": by_ladder, "bare": by_bare_prompt}


def attempt(fix: RealFix, method: str, options: Options) -> Row:
    with staged(fix, options) as (space, suite):
        row = METHODS[method](fix, space)
        text = row.pop("text")
        if row["source"]:
            added = sorted(LineMap.between(fix.function.source, Source.of(text)).added)
            row["added"] = list(map(Source.of(text).line, added))
            row["size"] = fix.size(text) / fix.size(fix.fixed)
            row["fault"] = fault(fix, space, suite, text)
    return row


def summary(rows: list[Row]) -> Iterator[str]:
    for method in METHODS:
        tried = [row for row in rows if row["method"] == method]
        for source in sorted({row["source"] for row in tried} - {""}):
            offered = [row for row in tried if row["source"] == source]
            right = sum(not row["fault"] for row in offered)
            yield (
                f"{source}: {right} right and {len(offered) - right} wrong of {len(tried)}; "
                f"median size {median(row['size'] for row in offered):.1f} of the real fix's"
            )


@click.command(help=__doc__)
@click.argument("clones", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("results", type=click.Path(dir_okay=False, path_type=Path))
@click.option("--part", type=click.Choice(["tuning", "held-out", "later"]), default="held-out")
@click.option("--method", type=click.Choice(list(METHODS)), default="ladder")
@click.option("--no-model", is_flag=True, help="Stop the ladder after the search.")
@click.option("--record", type=click.Path(dir_okay=False, resolve_path=True, path_type=Path))
def main(
    clones: Path, results: Path, part: str, method: str, no_model: bool, record: Path | None
) -> None:
    options = Options(mode="no-model" if no_model else "full", record=record)
    results.touch()
    rows = list(map(json.loads, results.read_text("utf-8").splitlines()))
    with Path(__file__).with_suffix(".tsv").open(encoding="utf-8") as table:
        listed = [each for each in csv.DictReader(table, delimiter="\t") if each["part"] == part]
    for each in listed:
        row = {**each, "method": method}
        if not any(row.items() <= done.items() for done in rows):
            fix = read_fix(clones / each["project"].replace("/", "+"), each["commit"])
            rows.append(row | attempt(fix, method, options))
            with results.open("a", encoding="utf-8") as file:
                print(json.dumps(rows[-1]), file=file)
    click.echo("\n".join(summary([row for row in rows if row["part"] == part])))


if __name__ == "__main__":
    main()
