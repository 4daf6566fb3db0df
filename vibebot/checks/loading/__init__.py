"""Import the changed code in the sandbox, and let its frameworks check themselves.

`plan.py` chooses what to import, `difference.py` compares the head's reply with the base's, and the
frameworks are in `vibebot/runner/worker/frameworks/`.
"""

import re
from contextlib import closing
from dataclasses import replace
from typing import TYPE_CHECKING

from vibebot.checks import Checked
from vibebot.scan.filters.silence import has_noqa
from vibebot.scan.finding import Finding, Skipped, with_ids
from vibebot.scan.rules.run_time import LOADING_RULES
from vibebot.settings import user_settings
from vibebot.workspace import Workspace, with_flags

if TYPE_CHECKING:
    from vibebot.runner.runner import Runner

# These read the same strings without Django, so a `noqa` for one of them holds here too.
_STATIC_TWINS = ("stale-url-name", "stale-template", "stale-lookup", "stale-model")


def load_changed_code(workspace: Workspace, checked: Checked) -> Checked:
    change, settings = checked.change, workspace.settings
    is_unreadable = any(f.rule in ("syntax-error", "conflict-marker") for f in checked.findings)
    if is_unreadable or not any(map(settings.enabled, LOADING_RULES)):
        return checked
    from vibebot.checks.loading.plan import plans

    wanted = list(plans(change, settings, workspace.in_scope, workspace.options.does.load_seconds))
    if not wanted:
        return checked
    from vibebot.checks.loading.difference import Difference

    runner = sealed_runner(workspace)
    if not runner.workers.isolation.stops_drivers:
        why = "it was not imported, as no sandbox here can keep it from every server"
        return replace(checked, skipped=(*checked.skipped, Skipped(wanted[0].home, why)))
    workspace.progress("Importing the changed code")
    differences = [Difference(runner, plan, checked.findings) for plan in wanted]
    found = [
        each
        for difference in differences
        for each in difference.findings()
        if settings.enabled(each.rule, each.path) and not settings.excluded(each.path)
        if not has_noqa(change.head, each, _STATIC_TWINS)
    ]
    skipped = (
        *checked.skipped,
        *(each for difference in differences for each in difference.skipped),
    )
    findings = _merged(checked.findings, with_ids(found, change.head.source))
    return replace(checked, findings=findings, skipped=tuple(dict.fromkeys(skipped)))


def _merged(scanned: tuple[Finding, ...], found: list[Finding]) -> tuple[Finding, ...]:
    """Add `found` to `scanned`. One that repeats a warning upgrades it, which keeps its fix."""
    merged = list(scanned)
    for new in found:
        for n, old in enumerate(scanned):
            is_there = old.path == new.path and old.line in (new.line, new.cause and new.cause.line)
            quoted = re.findall(r"[`']([\w:./-]+)[`']", new.message)
            if is_there and old.severity == "warning" and any(q in old.message for q in quoted):
                merged[n] = replace(old, severity=new.severity, message=new.message)
                break
        else:
            merged.append(new)
    return tuple(merged)


def sealed_runner(workspace: Workspace) -> "Runner":
    """A runner that reaches no server, whatever tests may use: an import can drop a table."""
    runner = workspace.open_runner()
    top, allowed = runner.workers.top, runner.workers.allowed
    if not (allowed.ports or allowed.sockets or runner.workers.isolation.network == "open"):
        return runner
    closed = {str(top): replace(allowed, ports=(), sockets=())} if top else {}
    sandbox = with_flags(user_settings(), workspace.options).sandbox
    sandbox = replace(sandbox, network=False, repositories=closed)
    sealed = type(runner)(workspace.change, top, workspace.workdir, runner.tests, sandbox)
    return workspace.cleanup.enter_context(closing(sealed))
