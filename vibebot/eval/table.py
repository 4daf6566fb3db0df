"""Results, summed up for each model and method."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from statistics import mean

from vibebot.eval.run import Attempt
from vibebot.report.columns import columns

_HEADINGS = (
    "model",
    "method",
    "attempts",
    "reported",
    "independently checked",
    "spread",
    "seconds",
    "calls",
)
_LEGEND = """\
reported: passed the visible tests, or said it was done.
independently checked: right, by hidden checks that neither the model nor the gate saw.
spread: the fewest and most cases right in one run.  seconds, calls: the mean for an attempt.
"""


def results_table(results: Iterable[Attempt]) -> str:
    groups: defaultdict[tuple[str, str], list[Attempt]] = defaultdict(list)
    for result in results:
        groups[result.model, result.outcome.method].append(result)
    rows = [(*key, *_figures(group)) for key, group in sorted(groups.items())]
    return f"{columns([_HEADINGS, *rows], labels=2)}\n{_LEGEND}"


def _figures(group: Sequence[Attempt]) -> tuple[str, ...]:
    outcomes = [result.outcome for result in group]
    right_by_run: Counter[int] = Counter()
    for result in group:
        right_by_run[result.run] += result.outcome.right
    reported, right = sum(got.reported for got in outcomes), right_by_run.total()
    return (
        str(len(group)),
        *(f"{count} ({count / len(group):.0%})" for count in (reported, right)),
        f"{min(right_by_run.values())}-{max(right_by_run.values())}",
        f"{mean(got.seconds for got in outcomes):.1f}",
        f"{mean(got.calls for got in outcomes):.1f}",
    )
