"""What `makemigrations` would write, found with no database and no question to the user."""

from __future__ import annotations

import os
from importlib import import_module


def run(_: object) -> list[list[str]]:
    """Each step as its app's module, its model's module, the model, the field and a description.

    Migrations that must first be merged give one step for each app, with no model.
    """
    if not os.environ.get("DJANGO_SETTINGS_MODULE"):
        return []
    import_module("django").setup()
    import_module("django.utils.translation").deactivate_all()
    apps = import_module("django.apps").apps
    loader, autodetector, state = (
        import_module(f"django.db.migrations.{name}")
        for name in ("loader", "autodetector", "state")
    )
    known = loader.MigrationLoader(None, ignore_no_migrations=True)
    if conflicts := known.detect_conflicts():
        homes = {app: known.migrations_module(app)[0] for app in conflicts}
        return [[homes[app], "", "", "", " ".join(sorted(conflicts[app]))] for app in conflicts]
    wanted = state.ProjectState.from_apps(apps)
    changes = autodetector.MigrationAutodetector(known.project_state(), wanted).changes(known.graph)
    steps = []
    for label, migrations in changes.items():
        app = apps.get_app_config(label)
        for step in (step for migration in migrations for step in migration.operations):
            name = getattr(step, "model_name", None) or getattr(step, "name", "")
            field = getattr(step, "name", "") if hasattr(step, "model_name") else ""
            model = app.models.get(name.lower())
            home, name = (
                (model.__module__, model.__name__) if model else (f"{app.name}.models", name)
            )
            steps.append([app.name, home, name or label, field or "", step.describe()])
    return steps
