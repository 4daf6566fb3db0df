"""Replay a repository's history through the scan, and list the commits it would have blocked."""

import subprocess
from pathlib import Path
from statistics import median

import click

from bench.timing import cpu_seconds
from vibebot.checks import Checked, run_checks, run_scan
from vibebot.errors import CannotRun
from vibebot.git.target import Comparison
from vibebot.report.plain import printable
from vibebot.workspace import Options, open_workspace

SHOWN_PER_COMMIT = 4


def commits(repository: Path, revision: str, count: int, skip: int) -> list[list[str]]:
    """The id and subject of commits that have one parent and touch Python, newest first."""
    limits = (f"--max-count={count}", f"--skip={skip}", "--min-parents=1", "--no-merges")
    command = ["git", "log", "--format=%H %s", *limits, "--end-of-options", revision, "--", "*.py"]
    done = subprocess.run(command, cwd=repository, capture_output=True, text=True, errors="replace")
    if done.returncode or not done.stdout:
        raise click.ClickException(done.stderr.strip() or "there is no commit to replay")
    return [line.split(" ", 1) for line in done.stdout.split("\n")[:-1]]


def scan_commit(repository: Path, commit: str) -> Checked:
    options = Options(Comparison(f"{commit}^", commit), mode="scan-only", cwd=repository)
    with open_workspace(options) as workspace:
        return run_checks(workspace, workspace.change, [run_scan])


@click.command(help=__doc__)
@click.argument("repository", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--from", "revision", default="HEAD", help="The newest commit to replay.")
@click.option("--count", type=click.IntRange(min=1), default=100, show_default=True)
@click.option("--skip", type=click.IntRange(min=0), default=0, help="Commits to pass over first.")
def main(repository: Path, revision: str, count: int, skip: int) -> None:
    seconds = []
    blocked = remarked = incomplete = 0
    for commit, subject in commits(repository, revision, count, skip):
        started = cpu_seconds()
        try:
            result = scan_commit(repository.resolve(), commit)
        except CannotRun as error:
            raise click.ClickException(f"{commit[:10]}: {error}") from None
        seconds.append(cpu_seconds() - started)
        errors = [found for found in result.findings if found.severity == "error"]
        blocked += bool(errors)
        remarked += bool(result.findings)
        incomplete += bool(result.skipped)
        lines = [f"{f.path}:{f.line} {f.rule}: {f.message}" for f in errors[:SHOWN_PER_COMMIT]]
        lines += [f"{file.path} skipped: {file.reason}" for file in result.skipped[:1]]
        if lines:
            click.echo(printable(f"{commit[:10]} {len(errors)} errors: {subject}"))
            click.echo("".join(f"    {printable(line)}\n" for line in lines), nl=False)
    click.echo(
        f"{len(seconds)} commits: {blocked} blocked, {remarked} remarked on, {incomplete} with a "
        f"skipped file; CPU time: median {median(seconds):.2f} s, slowest {max(seconds):.2f} s"
    )


if __name__ == "__main__":
    main()
