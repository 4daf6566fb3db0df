"""Add cases to the table, by a seeded draw from the history of each PROJECT (OWNER/NAME).

A planted case is a commit that adds a feature with its tests, and one slip in a function that it
touches. A regression is a commit that last wrote the lines of a later fix, if a test of that fix
passes before the commit, fails with it, and passes once the fix is merged in. Only the test files
concerned are run, and never vibebot.

LOG lists the commits that were tried, so a second call goes on where the first stopped.
"""

import ast
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from random import Random
from subprocess import CalledProcessError

import click

from bench.fixes.case import TABLE, Case, Project, add_case, is_source, later_path, read_cases
from bench.fixes.porting import tests_in
from bench.fixes.slips import KINDS, Edit, Function, Slips, edited
from vibebot.scan.source.codebase import is_test_file
from vibebot.workdir import private_workdir

SEED = 1
_SINCE, _SECONDS, _SLIPS_TRIED, _TESTS_LISTED = "2016-01-02", 30, 4, 3
_RECENT_SECONDS = 2 * 365 * 24 * 3600
_NO_FEATURE = re.compile(r"fix|bug|typo|revert|refactor|clean|regress|lint|drop|remove", re.I)
_REGRESSION = re.compile(r"regression|broke |restore|introduced (in|by)|caused by", re.I)
_HUNK = re.compile(r"^@@ -(\d+),?(\d*) \+(\d+),?(\d*) @@", re.MULTILINE)


def commits_with_tests(project: Project) -> Iterator[tuple[str, str, int, int]]:
    """Each with its message, and how many lines of source it adds and removes."""
    options = ("--no-merges", "--numstat", f"--since={_SINCE}", "--format=%x00%H %B%x01")
    entries = project.git("log", *options, project.tip).split("\0")[1:]
    Random(SEED).shuffle(entries)
    for entry in entries:
        message, _, stat = entry.rpartition("\x01")
        files = re.findall(r"^(\d+)\t(\d+)\t(.*)", stat, re.MULTILINE)
        source = [(int(plus), int(minus)) for plus, minus, path in files if is_source(path)]
        if 1 <= len(source) <= 4 and any(is_test_file(path) for *_, path in files):
            yield message[:40], message[41:], sum(s[0] for s in source), sum(s[1] for s in source)


def hunks(project: Project, commit: str, path: str) -> Iterator[tuple[range, range]]:
    """The old and the new lines of each."""
    for found in _HUNK.findall(project.git("diff", "-U0", f"{commit}^", commit, "--", path)):
        old, old_size, new, new_size = (int(number or 1) for number in found)
        yield range(old, old + old_size), range(new, new + new_size)


def slips_in(project: Project, commit: str) -> Iterator[tuple[str, str, str, Edit]]:
    """The kind of each, whether its line is "old" or "new", its file and its edit."""
    for path in filter(is_source, project.changed(commit)):
        data = project.read(commit, path)
        slips, new = Slips(data), {n for _, lines in hunks(project, commit, path) for n in lines}
        for node in ast.walk(ast.parse(data)):
            if isinstance(node, Function) and new & {
                *range(node.lineno, (node.end_lineno or 0) + 1)
            }:
                for kind, edit in slips.within(node):
                    yield kind, "new" if slips.line(edit) in new else "old", path, edit


def plant(project: Project, commit: str, cases: list[Case]) -> Case | None:
    """The rarest kinds in `cases` are tried first, in lines of the rarer age."""
    counts = Counter(word for case in cases for word in case.kind.split(", "))
    age = min(("old", "new"), key=lambda each: counts[f"{each} line"])
    slips = [slip for slip in slips_in(project, commit) if slip[1] == age]
    Random(f"{SEED} {commit}").shuffle(slips)
    by_kind = {kind: (path, edit) for kind, _, path, edit in slips}
    kinds = sorted(by_kind, key=lambda kind: (counts[kind], KINDS.index(kind)))[:_SLIPS_TRIED]
    files = list(filter(is_test_file, project.changed(commit)))
    if len(kinds) < 2 or not files:
        return None
    project.check_out(commit, {})
    real = project.outcomes(commit, ["-x", *files], _SECONDS)
    if real.has_failures or not real.passed:
        return None
    project.check_out(f"{commit}^", {path: project.read(commit, path) for path in files})
    feature = sorted(real.passed - project.outcomes(commit, files, _SECONDS).passed)
    for kind in kinds if feature else ():
        path, edit = by_kind[kind]
        project.check_out(commit, {path: edited(project.read(commit, path), edit)})
        if broken := project.outcomes(commit, ["-x", *files], _SECONDS).failed(real.passed):
            case = Case(project.name, commit, f"{kind}, {age} line", path=path, edit=edit)
            return replace(case, broken=broken[:_TESTS_LISTED], feature=feature[:_TESTS_LISTED])
    return None


def suspects(project: Project, fix: str) -> list[str]:
    """The commits that last wrote the lines which `fix` changes, or those around what it adds.

    To spare runs, only recent ones count, and only if they changed what the file already had.
    """
    since = int(project.git("log", "-1", "--format=%ct", fix)) - _RECENT_SECONDS
    blamed: Counter[str] = Counter()
    for path in filter(is_source, project.changed(fix)):
        olds = (old for old, _ in hunks(project, fix, path))
        spans = [old or range(max(old.start, 1), old.start + 2) for old in olds]
        ranges = [f"-L{span.start},{span.stop - 1}" for span in spans]
        blame = project.git("blame", "-wls", f"--since=@{since}", *ranges, f"{fix}^", "--", path)
        found = Counter(re.findall(r"^[0-9a-f]{40}", blame, re.MULTILINE))
        blamed.update(
            {c: n for c, n in found.items() if any(o for o, _ in hunks(project, c, path))}
        )
    return [commit for commit, _ in blamed.most_common(2)]


def regression(project: Project, commit: str, fix: str) -> Case | None:
    case = Case(project.name, commit, "regression", fix=fix)
    mended, later = project.mended(case), []
    for path in filter(is_test_file, project.changed(fix)):
        old: dict[str, str] = {}
        with suppress(CalledProcessError):
            old = tests_in(project.read(f"{fix}^", path))
        new = tests_in(project.read(fix, path))
        later += [f"{path}::{name}" for name in new if new[name] != old.get(name)]
    if not (later and mended and project.python(commit).exists()):
        return None
    tests = project.later_tests(fix, later)
    project.check_out(f"{commit}^", tests)
    if not (passed := project.outcomes(commit, list(tests), _SECONDS).passed):
        return None
    project.check_out(commit, tests)
    if not (failed := project.outcomes(commit, list(tests), _SECONDS).failed(passed)):
        return None
    project.write(mended)
    if not set(failed) <= project.outcomes(commit, list(tests), _SECONDS).passed:
        return None
    functions = {test.partition("[")[0] for test in failed}
    later = [t for t in later if re.sub(r"^[^:]*", lambda m: later_path(m[0]), t) in functions]
    return replace(case, later=later, broken=failed[:_TESTS_LISTED])


def candidates(project: Project, planted: bool) -> Iterator[tuple[str, str]]:
    """Each is a commit and "", or "" and a fix. Fixes that speak of a regression come first."""
    found = list(commits_with_tests(project))
    if planted:
        for commit, message, added, removed in found:
            if max(8, removed) < added <= 120 and not _NO_FEATURE.search(message.split("\n")[0]):
                yield commit, ""
        return
    options = ("--format=%H", f"--since={_SINCE}", "-i", f"-G{_REGRESSION.pattern}")
    noted = project.git("log", *options, project.tip)
    found.sort(key=lambda each: not (_REGRESSION.search(each[1]) or each[0] in noted))
    yield from (("", fix) for fix, _, added, removed in found if added + removed <= 30)


def validate(project: Project, commit: str, fix: str, cases: list[Case]) -> Case | None:
    """Commits that cannot be read, and fixes that do not merge, give no case."""
    unfit = (CalledProcessError, SyntaxError)
    guilty = [commit]
    with suppress(*unfit):
        guilty = guilty if commit else suspects(project, fix)
    for each in guilty:
        if each and all(case.commit != each for case in cases):
            with suppress(*unfit):
                if case := regression(project, each, fix) if fix else plant(project, each, cases):
                    return case
    return None


def with_part(case: Case, alike: list[Case]) -> Case:
    """Of each two cases of a project and a sort, the seed sets one aside."""
    parts = ["tuning", "held-out"]
    Random(f"{SEED} {case.project} {bool(case.fix)} {len(alike) // 2}").shuffle(parts)
    return replace(case, part=parts[len(alike) % 2])


@click.command(help=__doc__)
@click.argument("clones", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("environments", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("log", type=click.Path(dir_okay=False, path_type=Path))
@click.argument("projects", nargs=-1, required=True)
@click.option("--planted/--regressions", default=True)
@click.option("--count", default=4, help="How many of this sort each project is to have.")
@click.option("--tries", default=40, help="The most commits to try in a project, in this call.")
@click.option("--pair", nargs=2, multiple=True, help="Try only this known COMMIT and FIX.")
@click.option("--aside", is_flag=True, help="Hold out every new case, in place of spent ones.")
@click.option("--table", type=click.Path(dir_okay=False, path_type=Path), default=TABLE)
def main(
    clones: Path,
    environments: Path,
    log: Path,
    projects: tuple[str, ...],
    planted: bool,
    count: int,
    tries: int,
    pair: tuple[tuple[str, str], ...],
    aside: bool,
    table: Path,
) -> None:
    log.touch()
    table.touch()
    for name in projects:
        tried = log.read_text("utf-8").splitlines()
        with private_workdir() as folder:
            project = Project(name, clones, environments, folder / "project")
            found = pair or candidates(project, planted)
            for commit, fix in [c for c in found if "\t".join([name, *c]) not in tried][:tries]:
                cases = read_cases(table)
                alike = [c for c in cases if c.project == name and bool(c.fix) == bool(fix)]
                if len(alike) >= count:
                    break
                if case := validate(project, commit, fix, cases):
                    case = replace(case, part="held-out") if aside else with_part(case, alike)
                    add_case(table, case)
                with log.open("a", encoding="utf-8") as file:
                    print(name, commit, fix, sep="\t", file=file)


if __name__ == "__main__":
    main()
