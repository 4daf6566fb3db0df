"""Turn the patches that passed the gate into suggestions, and store them as commits."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING

from vibebot.git.merge import Conflict
from vibebot.git.suggestions import Stack, forget_last, suggestion_message
from vibebot.git.target import Side, staged_paths
from vibebot.report import types
from vibebot.runner.sandbox.secrets import is_secret
from vibebot.scan.finding import Finding
from vibebot.scan.source.change import Change
from vibebot.workspace import Workspace

if TYPE_CHECKING:
    from vibebot.gate.patch import Proven


def suggest(
    workspace: Workspace, accepted: Sequence["Proven"], findings: Iterable[Finding]
) -> tuple[types.Suggestion, ...]:
    """A suggestion for each patch, up to the first that edits code which only the base has."""
    saving = not workspace.options.dry_run and workspace.options.does.runs_code
    needed = _needed(workspace, accepted, findings) if saving and accepted else set()
    stack = Stack(workspace.repository, workspace.target, needed)
    steps = []
    with suppress(Conflict):
        for proven in accepted:
            steps.append(stack.add(proven.patch.files))
    while steps and accepted[len(steps) - 1].proof.stack > len(steps):
        steps.pop()  # It was tested only together with that one.
    suggestions = []
    for proven, step in zip(accepted, steps, strict=False):
        patch, proof = proven.patch, proven.proof
        if base := workspace.target.merged_with:
            proof = replace(proof, summary=f"as merged with {base[:7]}, {proof.summary}")
        tested = tuple(step.id for step in steps[: proof.stack])
        message = workspace.secrets.mask(suggestion_message(patch.title, proof.summary, patch.note))
        commit = stack.commit(step, message, proof.level, tested) if saving else None
        tree = steps[proof.stack - 1].tree
        shown = types.ReportedProof(proof.level, proof.tests_run, proof.summary, tree, tested)
        suggestions.append(
            types.Suggestion(
                step.id, patch.title, patch.source, commit, step.patch, shown, patch.note
            )
        )
    if saving and suggestions:
        stack.save()
    elif saving:
        forget_last(workspace.repository)
    return tuple(suggestions)


def _needed(
    workspace: Workspace, accepted: Sequence["Proven"], findings: Iterable[Finding]
) -> set[str]:
    """The files of an uncommitted change without which the patched code would not run.

    They are the causes of what was mended, the rest of a rename, and the changed modules that
    imports tie to those. An untracked file, or one with a secret's name, is never among them.
    """
    target = workspace.target
    if target.head_commit or not target.base_commit:
        return set()
    files = {path: data for proven in accepted for path, data in proven.patch.files.items()}
    change = workspace.change.patched(files)
    ids = {finding for proven in accepted for finding in proven.patch.fixes}
    fixed = [found for found in findings if found.id in ids]
    causes = {place.path for found in fixed for place in (found, found.cause) if place}
    names = {found.name.rpartition(".")[2] for found in fixed}
    modules = set(filter(change.head.is_python, change.changed))
    needed = {*files, *causes, *(path for path in modules if names & _removed_words(change, path))}
    needed.update(new for old, new in change.renamed.items() if old in needed)
    imports = {path: change.head.dependencies(path) for path in modules}
    while more := {
        path
        for path in modules - needed
        if imports[path] & needed or any(path in imports.get(each, ()) for each in needed)
    }:
        needed |= more
    if workspace.options.comparison.head is Side.DISK:
        needed &= {*change.base.snapshot.files, *staged_paths(workspace.repository)}
    needed.update(old for old, new in change.renamed.items() if new in needed)
    return {path for path in needed if not is_secret(path)}


def _removed_words(change: Change, path: str) -> set[str]:
    return set(re.findall(r"\w+", " ".join(change.removed_text(path))))
