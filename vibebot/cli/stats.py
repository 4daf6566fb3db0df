"""`vibebot stats`"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path

import click

from vibebot.model.trace import Exchange, read_calls
from vibebot.report.columns import columns

_HEADINGS = ("model", "purpose", "results", "calls", "prompt tokens", "reply tokens", "seconds")


@click.command()
@click.argument("file", type=click.Path(path_type=Path))
def stats(file: Path) -> None:
    """Sum up the model's calls in a FILE written by --record."""
    calls = list(read_calls(file))
    if not calls:
        click.echo("No call to a model was recorded.")
        return
    groups: defaultdict[tuple[str, str], list[Exchange]] = defaultdict(list)
    for call in calls:
        groups[call.model, call.purpose].append(call)
    rows = [(*key, _results(group), *_sums(group)) for key, group in sorted(groups.items())]
    click.echo(columns([_HEADINGS, *rows, ("total", "", "", *_sums(calls))], labels=3), nl=False)


def _results(calls: Sequence[Exchange]) -> str:
    results = Counter(call.verdict.partition(":")[0][:20] or call.outcome for call in calls)
    return ", ".join(f"{count} {result}" for result, count in results.most_common())


def _sums(calls: Sequence[Exchange]) -> tuple[str, ...]:
    return (
        f"{len(calls):,}",
        f"{sum(call.prompt_tokens for call in calls):,}",
        f"{sum(call.reply_tokens for call in calls):,}",
        f"{sum(call.seconds for call in calls):,.1f}",
    )
