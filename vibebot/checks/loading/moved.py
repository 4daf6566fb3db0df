"""Show that the modules of a split still import, where no test executes their code."""

from collections.abc import Collection

from vibebot.checks.loading import sealed_runner
from vibebot.checks.loading.difference import Difference
from vibebot.checks.loading.plan import is_loadable, plans
from vibebot.runner.runner import NoAnswer
from vibebot.scan.source.change import Change
from vibebot.workspace import Workspace


def shown_by_imports(workspace: Workspace, split: Change, paths: Collection[str]) -> str:
    """A sentence for the proof if each of `paths` imports after the split, or else ""."""
    runner = sealed_runner(workspace)
    seconds = workspace.options.does.load_seconds
    plan = next(plans(split, workspace.settings, workspace.in_scope, seconds), None)
    may_run = all(is_loadable(split.head, path) for path in paths)
    if not (plan and may_run and runner.workers.isolation.stops_drivers):
        return ""
    difference, old = Difference(runner, plan, ()), set(filter(split.old_path, paths))
    try:
        if difference.loaded_first(split.head, paths) != set(paths):
            return ""
        failed = ", ".join(sorted(old - difference.loaded_first(split.base, old)))
    except NoAnswer:
        return ""
    when = f"afterwards, which {failed} did not before" if failed else "before and after"
    return f"the definitions move unchanged, and each module that it touches imports {when}"
