"""Run cases, each attempt in a fresh repository, and sum up the results."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import mean

from vibebot.errors import CannotRun
from vibebot.eval import baseline, chat, repairs, tasks
from vibebot.eval.playground import Exercise, Playground, Score
from vibebot.git.target import WORKTREE
from vibebot.model.client import ModelError
from vibebot.report.columns import columns
from vibebot.schema import did_you_mean
from vibebot.workdir import private_workdir
from vibebot.workspace import SKILLS_FOLDER, Options, open_workspace

SUITES: dict[str, Callable[[], Sequence[Exercise]]] = {
    "baseline": baseline.cases,
    "bugs": repairs.bugs,
    "splits": repairs.splits,
    "tasks": tasks.cases,
    "chat": chat.cases,
}
_HEADINGS = ("attempts", "reported", "independently checked", "spread", "seconds", "calls")
_LEGEND = """\
reported: passed the visible tests, or said it was done.
independently checked: right, by hidden checks that neither the model nor the gate saw.
spread: the fewest and most cases right in one run.  seconds, calls: the mean for an attempt.
"""


@dataclass(frozen=True)
class Attempt:
    model: str
    case: str
    run: int
    outcome: Score


def pick_cases(suites: Collection[str], names: Collection[str], with_model: bool) -> list[Exercise]:
    """The cases in `suites` that have one of `names`. Either may be empty, which means all."""
    cases = [
        case for name, suite in SUITES.items() if name in (suites or SUITES) for case in suite()
    ]
    cases = [case for case in cases if with_model or not case.needs_model]
    if not cases:
        raise CannotRun("these cases need a model; leave out --no-model")
    known = {case.name for case in cases}
    for name in names:
        if name not in known:
            raise CannotRun(f"no case is named {name!r}; {did_you_mean(name, known)}")
    return [case for case in cases if case.name in (names or known)]


def evaluate(
    cases: Sequence[Exercise], options: Options, runs: int, skills: Mapping[str, str]
) -> Iterator[Attempt]:
    """`options` say which model to ask. `skills` replace the bundled files of the same names."""
    overrides = {SKILLS_FOLDER + name: text for name, text in skills.items()}
    for number, case in enumerate(cases, 1):
        for run in range(1, runs + 1):
            options.progress(f"Case {number} of {len(cases)} ({case.name}), run {run}")
            with private_workdir() as folder:
                inside = replace(
                    options,
                    comparison=WORKTREE,
                    cwd=folder / "project",
                    dry_run=True,
                    record=options.record or folder / "calls.jsonl",
                    progress=lambda _: None,
                )
                space = Playground(inside, {**case.base, **overrides}, case.edits)
                model = _model_name(inside)
                yield from (Attempt(model, case.name, run, got) for got in case.attempt(space))


def _model_name(options: Options) -> str:
    """Ask the server for the model's name. If it is down, raise rather than score a failure."""
    with open_workspace(options) as workspace:
        try:
            model = workspace.open_model()
            return model.describe().rpartition(" at ")[0] if model else "no model"
        except ModelError as error:
            raise CannotRun(f"{error}; or measure without one, with --no-model") from None


def results_table(results: Iterable[Attempt]) -> str:
    groups: defaultdict[tuple[str, str], list[Attempt]] = defaultdict(list)
    for result in results:
        groups[result.model, result.outcome.method].append(result)
    rows = [(*key, *_figures(group)) for key, group in sorted(groups.items())]
    return f"{columns([('model', 'method', *_HEADINGS), *rows], labels=2)}\n{_LEGEND}"


def _figures(group: Sequence[Attempt]) -> tuple[str, ...]:
    outcomes, right_by_run = [result.outcome for result in group], Counter[int]()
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
