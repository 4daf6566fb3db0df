"""Time making the tests' copy of CHECKOUT, and preparing it for one more patch to FILE."""

import time
from pathlib import Path
from statistics import median

import click

from vibebot.git.target import Comparison
from vibebot.runner.scratch import Scratch
from vibebot.scan.source.snapshot import Overlay, Snapshot
from vibebot.workspace import Options, open_workspace

PATCHES = 5


def seconds_to_show(scratch: Scratch, snapshot: Snapshot) -> float:
    start = time.perf_counter()
    scratch.show(snapshot)
    return time.perf_counter() - start


@click.command(help=__doc__)
@click.argument("checkout", type=click.Path(exists=True, resolve_path=True, path_type=Path))
@click.argument("file")
@click.option("--rounds", default=3)
def main(checkout: Path, file: str, rounds: int) -> None:
    making, patching = [], []
    for _ in range(rounds):
        with open_workspace(Options(Comparison("HEAD", "HEAD"), cwd=checkout)) as workspace:
            tree = workspace.change.head.snapshot
            data, size = tree.read([workspace.path(file)])[workspace.path(file)], len(tree.files)
            scratch = Scratch(workspace.workdir / "copy", lambda snapshot: {})
            making.append(seconds_to_show(scratch, tree))
            for number in range(PATCHES):
                patched = Overlay({workspace.path(file): data + b"# %d\n" % number}, tree)
                patching.append(seconds_to_show(scratch, patched))
    made, more = median(making), median(patching)
    click.echo(f"{size} files: made in {made:.2f} s, one more patch in {more * 1000:.0f} ms")
    click.echo(f"ratio {more / made:.3f}")


if __name__ == "__main__":
    main()
