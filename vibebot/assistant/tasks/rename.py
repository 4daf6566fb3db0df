"""Rename a definition or a parameter, with its callers and tests."""

import ast

from vibebot.assistant.result import TaskResult
from vibebot.assistant.tasks.job import Job
from vibebot.errors import CannotRun
from vibebot.repair.rules.rename import rename_symbol
from vibebot.report.plain import count
from vibebot.scan.checker.lsp import CheckerError
from vibebot.scan.index.listings import Listing, listings
from vibebot.scan.index.nodes import Function
from vibebot.scan.index.symbols import Symbol


def run(job: Job) -> TaskResult:
    workspace, task = job.workspace, job.task
    old = _named(job)
    if old.word == task.new:
        raise CannotRun(f"{old.name} already has that name; give a new one")
    workspace.progress(f"Renaming {old.name}")
    try:
        patch = rename_symbol(workspace.checker, job.codebase, old, task.new)
    except CheckerError as error:
        raise CannotRun(f"{error}, so nothing was renamed; reinstall vibebot") from None
    if outside := [path for path in patch.files if not workspace.in_scope(path)]:
        raise CannotRun(f"{outside[0]} uses {old.word} but is outside --scope; widen the scope")
    job.submit(patch)
    return TaskResult("done", f"{old.name} is {task.new} in {count(len(patch.files), 'file')}")


def _named(job: Job) -> Symbol:
    """The symbol to rename: a parameter if the task names its function, or nothing else fits."""
    codebase, task = job.codebase, job.task
    owner, _, word = task.old.rpartition(".")
    functions = [each for each in job.defining([owner or task.place]) if _takes(each, word)]
    found = job.defining([task.old])
    modules = job.named_modules(task.place.split())
    placed = [each for each in found if each.path in modules or each.owner == task.place]
    if found and not functions:
        chosen = job.one_definition(f"Which {task.old}?", placed or found)
        return Symbol(chosen.path, chosen.name)
    if not (functions or owner):
        paths = set(codebase.mentioning([word])).intersection(modules or job.modules)
        functions = [
            f for path in sorted(paths) for f in listings(codebase, path) if _takes(f, word)
        ]
    if not functions:
        raise job.unknown(task.old)
    chosen = job.one_definition(f"Which function's {word}?", functions)
    return Symbol(chosen.path, chosen.name).child(word)


def _takes(listing: Listing, name: str) -> bool:
    node = listing.node
    parameters = ast.iter_child_nodes(node.args) if isinstance(node, Function) else ()
    return any(isinstance(each, ast.arg) and each.arg == name for each in parameters)
