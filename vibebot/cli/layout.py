"""`vibebot layout`."""

from dataclasses import replace

import click

from vibebot.cli.options import Output, report_options
from vibebot.git.target import UNCHANGED_DISK
from vibebot.layout import review_layout
from vibebot.workspace import Options, open_workspace


@click.command()
@click.option("--fix", is_flag=True, help="Suggest splits, each proven by the tests.")
@report_options
def layout(fix: bool, options: Options, output: Output) -> None:
    """Check how the whole project is arranged, as it is on disk.

    Reports import cycles, oversized modules, crowded folders and modules that no test reaches.
    With --fix, suggests splits until nothing is left or nothing helps. Your
    files change only when you run `vibebot apply`.
    """
    if fix and not options.does.runs_code:
        raise click.UsageError("--fix runs the tests, so it cannot go with --scan-only.")
    # A mere report leaves the last review's suggestions in place.
    options = replace(options, comparison=UNCHANGED_DISK, dry_run=options.dry_run or not fix)
    with open_workspace(options) as workspace:
        report = review_layout(workspace, fix)
    output.finish(report)
