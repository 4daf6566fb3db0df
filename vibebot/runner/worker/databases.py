"""Django's test databases: never one that the user keeps, and for speed, a migrated template."""

# vibebot: noqa: untested-module (it runs, and is tested, in a child process)

import hashlib
import os
import sys
from collections.abc import Iterator
from contextlib import closing, suppress
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from .wire import Database

# The tables that every migration fills, from the models alone.
_ALWAYS_FILLED = ("django_", "auth_permission", "sqlite_")


def take_over(templates: str, wanted: Database) -> None:
    """Patch Django to use a database of our own, and to save or restore SQLite's in `templates`."""
    if "django.db" not in sys.modules:
        return
    creation = import_module("django.db.backends.base.creation").BaseDatabaseCreation
    management, create = import_module("django.core.management"), creation.create_test_db

    def create_test_db(self: Any, *args: Any, **options: Any) -> Any:
        connection, call = self.connection, management.call_command
        if connection.vendor in ("postgresql", "mysql"):
            connection.settings_dict["TEST"]["NAME"] = f"{self._get_test_db_name()}_vibebot"
            options.update(keepdb=False, autoclobber=True)
        if connection.vendor != "sqlite":
            return create(self, *args, **options)
        template = Path(templates, _key(connection))
        is_bare = wanted == "quickest" and not template.exists()
        if is_bare:
            connection.settings_dict["TEST"]["MIGRATE"] = False

        def call_command(name: str, *args: Any, **options: Any) -> None:
            management.call_command = call  # type: ignore[attr-defined]
            if (
                name != "migrate"
                or wanted == "migrated"
                or not _restore(template, connection, wanted)
            ):
                call(name, *args, **options)
                if name == "migrate" and not is_bare:
                    _save(connection, template)

        management.call_command = call_command  # type: ignore[attr-defined]
        try:
            return create(self, *args, **options)
        finally:
            management.call_command = call  # type: ignore[attr-defined]

    creation.create_test_db = create_test_db


def _restore(template: Path, connection: Any, wanted: Database) -> bool:
    """Copy `template` in, if `wanted` allows: rows that migrations added may be out of date."""
    sqlite = connection.Database
    if template.exists():
        connection.ensure_connection()
        with suppress(sqlite.Error), closing(sqlite.connect(template)) as kept:
            listed = kept.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall()
            own = (name for (name,) in listed if not name.startswith(_ALWAYS_FILLED))
            rows = (kept.execute(f'SELECT 1 FROM "{name}" LIMIT 1').fetchone() for name in own)
            if wanted == "quickest" or not any(rows):
                kept.backup(connection.connection)
                template.touch()
                return True
    return False


def _save(connection: Any, template: Path) -> None:
    sqlite, draft = connection.Database, template.with_suffix(f".{os.getpid()}")
    if connection.connection is not None and not connection.connection.in_transaction:
        with suppress(sqlite.Error, OSError):
            with closing(sqlite.connect(draft)) as kept:
                connection.connection.backup(kept)
            draft.replace(template)


def _key(connection: Any) -> str:
    facts = [connection.alias, import_module("django").__version__, *_schema()]
    return hashlib.sha256(ascii(facts).encode()).hexdigest()[:24]


def _schema() -> Iterator[object]:
    """What the migrated database depends on: each app's models and migration files."""
    yield len(import_module("django.db.models.signals").post_migrate.receivers)
    loader = import_module("django.db.migrations.loader").MigrationLoader
    for app in import_module("django.apps").apps.get_app_configs():
        yield app.name
        for meta in (model._meta for model in app.get_models()):
            columns = [(f.column, type(f).__name__, f.null, f.unique) for f in meta.local_fields]
            yield meta.db_table, columns, meta.unique_together, [p[0] for p in meta.permissions]
            yield meta.constraints, meta.indexes
            yield [getattr(f, "db_default", None) for f in meta.local_fields]
        with suppress(ImportError, ValueError, OSError):
            spec = find_spec(loader.migrations_module(app.label)[0] or "")
            for folder in (spec and spec.submodule_search_locations) or ():
                yield [(f.name, f.read_bytes()) for f in sorted(Path(folder).glob("*.py"))]
