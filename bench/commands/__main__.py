"""Time every interface of vibebot on a real project, each beside its peer.

CHECKOUT is only read; the rows with tests use its `.venv`. FEW and MANY are `path:name` of two
top-level definitions, one with a few uses and one with many. FEW has to be a function.
The renames are compared with rope, if that is installed.
"""

import sys
import tempfile
from pathlib import Path

import click

from bench.commands.clone import Clone, Skipped
from bench.commands.rows import ROWS
from bench.timing import Timing

_COLUMNS = "  CPU s  wall s    MB"
_HEADING = f"{'':<16}{_COLUMNS}   {'peer':<14}{_COLUMNS}  ratio"


def _figures(timing: Timing) -> str:
    return f"{timing.cpu_seconds:7.2f}{timing.seconds:8.2f}{timing.megabytes:6.0f}"


@click.command(help=__doc__)
@click.argument("checkout", type=click.Path(exists=True, resolve_path=True, path_type=Path))
@click.argument("few")
@click.argument("many")
@click.argument("rows", nargs=-1, type=click.Choice(list(ROWS)), metavar="[ROW]...")
@click.option("--runs", type=click.IntRange(min=1), default=3, help="Of each quick command.")
@click.option("--python", default=sys.executable, help="The one with the vibebot to measure.")
def main(
    checkout: Path, few: str, many: str, rows: tuple[str, ...], runs: int, python: str
) -> None:
    click.echo(_HEADING)
    with tempfile.TemporaryDirectory() as folder:
        clone = Clone(checkout, Path(folder), few, many, runs, python)
        for name in rows or ROWS:
            try:
                ours, peer, theirs, remark = ROWS[name](clone)
            except Skipped as reason:
                click.echo(f"{name:<16}skipped: {reason}")
            else:
                ratio = ours.cpu_seconds / max(theirs.cpu_seconds, 0.001)
                line = f"{name:<16}{_figures(ours)}   {peer:<14}{_figures(theirs)}{ratio:7.1f}"
                click.echo(f"{line}  {remark}".rstrip())
            clone.reset()


if __name__ == "__main__":
    main()
