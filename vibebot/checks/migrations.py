"""Ask Django whether the diff changed a model and wrote no migration for it."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from vibebot.checks import Checked
from vibebot.scan.filters.silence import has_noqa
from vibebot.scan.finding import Finding, Skipped, with_ids
from vibebot.scan.frameworks.django.models import is_migration
from vibebot.scan.index.module import read_module
from vibebot.scan.rules.run_time import MISSING_MIGRATION
from vibebot.scan.source.change import Change
from vibebot.scan.source.codebase import Codebase, is_test_code
from vibebot.workspace import Workspace

_SECONDS = 120
_SHAPES_TABLES = re.compile(r"\bmodels\.(\w*(Field|Choices)|ForeignKey|Model)\b|\bmigrations\.Migr")
_IMPORTS_MODELS = re.compile(r"django\.(contrib\.\w+\.)?(db|models)\b")


class _Step(NamedTuple):
    """One operation of a migration that is not there. See `worker/migrations.py`."""

    app: str
    module: str
    model: str
    field: str
    description: str


def check_migrations(workspace: Workspace, checked: Checked) -> Checked:
    change, settings = checked.change, workspace.settings
    paths = [p for p in _model_files(change) if workspace.in_scope(p) and not settings.excluded(p)]
    if not paths or not settings.enabled(MISSING_MIGRATION.name):
        return checked
    from vibebot.runner.runner import NoAnswer

    workspace.progress("Looking for missing migrations")
    found: list[Finding] = []
    skipped = list(checked.skipped)
    for path in {change.head.project_of(path).root: path for path in paths}.values():
        try:
            steps = _steps(workspace, change.head, path)
            has_base = steps and change.base.snapshot.files
            old = _steps(workspace, change.base, path) if has_base else []
        except NoAnswer as error:
            # Where the scan found an error, that is most likely why the site does not start.
            if not any(finding.severity == "error" for finding in checked.findings):
                skipped.append(Skipped(path, f"its migrations were not checked: {error}"))
        else:
            found += _findings(change, path, [step for step in steps if step not in old])
    found = [f for f in found if not has_noqa(change.head, f, ()) and not settings.excluded(f.path)]
    findings = (*checked.findings, *with_ids(found, change.head.source))
    return replace(checked, findings=findings, skipped=tuple(skipped))


def _model_files(change: Change) -> Iterator[str]:
    for path in sorted({*change.changed, *change.deleted}):
        if path.endswith(".py") and not is_test_code(path):
            text = change.head.text(path) + change.base.text(path)
            is_home = "/models" in f"/{path}" or is_migration(path)
            if _IMPORTS_MODELS.search(text) and (is_home or _SHAPES_TABLES.search(text)):
                yield path


def _steps(workspace: Workspace, codebase: Codebase, path: str) -> list[_Step]:
    runner = workspace.open_runner()
    answer = runner.call(codebase, ".migrations", None, path=path, timeout=_SECONDS)
    # The project's code ran in that process, so the reply may be anything.
    rows = (row for row in (answer if type(answer) is list else ()) if type(row) is list)
    steps = (_Step(*map(str, row)) for row in rows if len(row) == len(_Step._fields))
    return [step for step in steps if codebase.folders.intersection(codebase.stems(step.app, path))]


def _findings(change: Change, near: str, steps: list[_Step]) -> Iterator[Finding]:
    """One for each model, at its first field that needs a step."""
    head = change.head
    for app, module, model in dict.fromkeys(step[:3] for step in steps):
        own = [step for step in steps if step[:3] == (app, module, model)]
        if not model:
            leaves = own[0].description.split()
            files = [head.resolve(f"{app}.{leaf}", near) or near for leaf in leaves]
            path = next((file for file in files if file in change.changed), files[0])
            message = f"The migrations {' and '.join(leaves)} conflict."
            remedy = "Run `manage.py makemigrations --merge`."
            yield MISSING_MIGRATION.at(path, 1, 1, f"{message} {remedy}", app)
            continue
        path = head.resolve(module, near) or near
        names = (*(f"{model}.{step.field}" for step in own), model)
        node = next(filter(None, map(read_module(head, path).definition, names)), None)
        line, column = read_module(head, path).start(node) if node else (1, 1)
        needs = "; ".join(step.description[:1].lower() + step.description[1:] for step in own[:4])
        message = f"`{model}` has changed with no migration ({needs})."
        remedy = "Run `manage.py makemigrations`, and add the file that it writes."
        yield MISSING_MIGRATION.at(path, line, column, f"{message} {remedy}", model)
