"""Settle what the scan could only suspect, by importing the module or running its tests."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from vibebot.scan.finding import SEVERITIES, Finding
from vibebot.scan.fixes.typos import near_names
from vibebot.scan.question import Question
from vibebot.scan.source.codebase import Codebase
from vibebot.scan.source.memo import remembered
from vibebot.workspace import Workspace

if TYPE_CHECKING:
    from vibebot.checks import Checked

# The verdict, and the names that were there in place of the one asked for.
Answer = tuple[str, list[str]]

_SECONDS = 30
_MOST_QUESTIONS = 200


def ask_standard_library(_: Workspace, checked: "Checked") -> "Checked":
    """Settle questions about the standard library, in vibebot's own process."""
    questions = {f.question for f in _all(checked) if f.question and f.question.is_standard}
    if not questions:
        return checked
    import warnings

    from vibebot.runner.worker.probe import answer

    with warnings.catch_warnings(action="ignore"):
        return _settled(checked, {question: answer(question._asdict()) for question in questions})


def ask_project(workspace: Workspace, checked: "Checked") -> "Checked":
    """Settle the other questions in the sandbox, with each project's own Python."""
    head, checked = checked.change.head, _without_refuted(workspace, checked)
    by_project: dict[str, dict[Question, str]] = {}
    for found in _all(checked):
        if found.question and not found.question.is_standard and workspace.in_scope(found.path):
            by_project.setdefault(head.project_of(found.path).root, {})[found.question] = found.path
    answers: dict[Question, Answer] = {}
    for questions in by_project.values():
        answers.update(_in_sandbox(workspace, head, [*questions], next(iter(questions.values()))))
    return _settled(checked, answers) if answers else checked


def withdraw_executed(workspace: Workspace, checked: "Checked") -> "Checked":
    """Withdraw each claim that a line always raises, if a passing test ran that line."""
    from vibebot.checks.tests import completed_lines

    claims = [f for f in checked.findings if f.always_raises and f.severity == "error"]
    # A failure more likely bears the claim out, and is not kept waiting for a second run.
    if not claims or checked.tests is None or checked.tests.failures:
        return checked
    lines = completed_lines(workspace, checked.change, {found.path for found in claims})
    refuted = (found for found in claims if found.line in lines.get(found.path, ()))
    _refuted(workspace).update(_claim(checked, found) for found in refuted)
    return _without_refuted(workspace, checked)


@remembered
def _refuted(_: Workspace) -> set[tuple[str, ...]]:
    """The claims refuted so far, so that the scan of a patch does not make them again."""
    return set()


def _without_refuted(workspace: Workspace, checked: "Checked") -> "Checked":
    refuted = _refuted(workspace)
    left = (f for f in checked.findings if not (refuted and _claim(checked, f) in refuted))
    return replace(checked, findings=tuple(left))


def _claim(checked: "Checked", found: Finding) -> tuple[str, ...]:
    source = checked.change.head.source(found.path)
    return found.rule, found.path, found.name, source.line(found.line) if source else ""


def _in_sandbox(
    workspace: Workspace, codebase: Codebase, questions: Sequence[Question], path: str
) -> Iterator[tuple[Question, Answer]]:
    from vibebot.runner.runner import NoAnswer

    workspace.progress("Importing what looks broken")
    runner = workspace.open_runner()
    # Those on a submodule come first, before other imports can have loaded it.
    questions = sorted(questions, key=lambda q: q.on != "submodule")[:_MOST_QUESTIONS]
    asked = [
        q._asdict() | ({} if q.folder is None else {"folder": f"{runner.workers.copy}/{q.folder}"})
        for q in questions
    ]
    try:
        answers = runner.call(codebase, ".probe", asked, path=path, timeout=_SECONDS)
    except NoAnswer:
        return
    # The project's code ran in that process, so the reply may be anything.
    for question, reply in zip(questions, answers if type(answers) is list else (), strict=False):
        match reply:
            case [str(verdict), list(names)]:
                yield question, (verdict, [n for n in names if type(n) is str and n.isidentifier()])


def _all(checked: "Checked") -> tuple[Finding, ...]:
    return *checked.findings, *checked.doubts


def _settled(checked: "Checked", answers: Mapping[Question, Answer]) -> "Checked":
    left = [
        _weighed(found, found.question, answers[found.question])
        if found.question in answers and found.question
        else found
        for found in _all(checked)
    ]
    doubts = [f for f in left if f and f.certainty == "doubtful"]
    findings = [f for f in left if f and f.certainty != "doubtful"]
    findings.sort(key=lambda found: SEVERITIES.index(found.severity))
    return replace(checked, findings=tuple(findings), doubts=tuple(doubts))


def _weighed(found: Finding, question: Question, answer: Answer) -> Finding | None:
    verdict, offered = answer
    # A catch-all in the project is there on purpose, though hardly for a member that the diff took
    # away. In a library it may only hand things on.
    is_meant = question.folder is not None and (question.arguments or not found.cause)
    if verdict == "yes" or (verdict == "maybe" and is_meant):
        return None
    near = tuple(near_names(found.name.rpartition(".")[2], offered))
    is_proven = question.proves == "crash" or (question.proves == "typo" and bool(near))
    if verdict == "no" and is_proven:
        return replace(found, severity="error", certainty="certain", near=near, question=None)
    return replace(found, near=near or found.near)
