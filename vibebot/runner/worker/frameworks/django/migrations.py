"""What `makemigrations` would write, found with no database and no question to the user."""

import ast
import re
from collections.abc import Iterator
from importlib import import_module
from typing import Any

from ...loads import Flaw, Place
from ...session import Session

_REMEDY = "Run `manage.py makemigrations`, and add the file that it writes."
_FROM_OUTSIDE = re.compile(r"settings|config|env|__file__|_DIR\b|_ROOT\b|cwd|home", re.IGNORECASE)


def missing(session: Session) -> Iterator[Flaw]:
    apps = import_module("django.apps").apps
    loader, autodetector, state = (
        import_module(f"django.db.migrations.{name}")
        for name in ("loader", "autodetector", "state")
    )
    try:
        known = loader.MigrationLoader(None, ignore_no_migrations=True)
    except import_module("django.db.migrations.exceptions").NodeNotFoundError as error:
        # A library's migration may be missing only from the version that is installed here.
        if session.path(error.origin) and session.path(apps.get_app_config(error.node[0]).module):
            place = Place(session.path(error.origin), 1)
            yield Flaw(place, str(error.node), f"{error}.", rule="missing-migration")
        return
    for label, leaves in known.detect_conflicts().items():
        paths = [session.path(known.get_migration(label, leaf)) for leaf in sorted(leaves)]
        path = next((path for path in paths if path in session.job.added), paths[0])
        message = f"The migrations {' and '.join(sorted(leaves))} conflict."
        remedy = "Run `manage.py makemigrations --merge`."
        yield Flaw(Place(path, 1), label, f"{message} {remedy}", rule="missing-migration")
    if known.detect_conflicts():
        return
    before, wanted = known.project_state(), state.ProjectState.from_apps(apps)
    changes = autodetector.MigrationAutodetector(before, wanted).changes(known.graph)
    for label, migrations in changes.items():
        app = apps.get_app_config(label)
        for step in (step for migration in migrations for step in migration.operations):
            if session.path(app.models_module or app.module):
                yield from _flaw(session, app, step, known)


def _flaw(session: Session, app: Any, step: Any, known: Any) -> Iterator[Flaw]:
    name = getattr(step, "model_name", None) or getattr(step, "name", "")
    field = getattr(step, "name", "") if hasattr(step, "model_name") else ""
    model = app.models.get(name.lower())
    place = Place(session.path(app.models_module or app.module), 1)
    place = session.place(model, field or "Meta") if session.path(model) else place
    options = []
    if type(step).__name__ == "AlterField":
        old = known.project_state().models[app.label, name.lower()].fields[field]
        was, now = _options(old), _options(step.field)
        options = sorted(key for key in {*was, *now} if was.get(key) != now.get(key))
        is_written = any(
            re.search(rf"""["']{field}["']""", session.text(path))
            for path in session.job.added
            if "/migrations/" in f"/{path}"
        )
        if not any(_is_of_the_code(session, place, key, is_written) for key in options):
            return
    elif session.path(model) and not type(step).__name__.endswith(("Field", "Model")):
        meta = _statement(session, session.place(model, "Meta"))
        if any(_FROM_OUTSIDE.search(n.id) for n in meta if isinstance(n, ast.Name)):
            return
    needs = step.describe()[:1].lower() + step.describe()[1:]
    message = f"`{model.__name__ if model else name}` has changed with no migration ({needs})."
    key = " ".join([app.label, needs, *options])
    yield Flaw(place, key, f"{message} {_REMEDY}", rule="missing-migration")


def _options(field: Any) -> dict[str, str]:
    """A field's class and options, each as a migration would spell it."""
    _, kind, _, options = field.deconstruct()
    spell = import_module("django.db.migrations.writer").MigrationWriter.serialize
    return {key: spell(value)[0] for key, value in {"class": kind, **options}.items()}


def _statement(session: Session, place: Place) -> Iterator[ast.AST]:
    """All nodes of the statement that starts at `place`."""
    statements = (n for n in ast.walk(session.tree(place.path)) if isinstance(n, ast.stmt))
    return (node for each in statements if each.lineno == place.line for node in ast.walk(each))


def _is_of_the_code(session: Session, place: Place, option: str, is_written: bool) -> bool:
    """Whether a field's `option` differs through the code, and not a path or variable.

    A computed option is not trusted if it reads the settings, or a new migration names the field.
    """
    inner = _statement(session, place)
    value = next((n.value for n in inner if isinstance(n, ast.keyword) and n.arg == option), None)
    if value is None or not any(isinstance(node, ast.Name) for node in ast.walk(value)):
        return value is not None or not is_written
    names = {node.id for node in ast.walk(value) if isinstance(node, ast.Name)}
    origins = re.findall(rf"(?m)^\s*(?:{'|'.join(names)})\b.*=(.*)", session.text(place.path))
    return not (is_written or _FROM_OUTSIDE.search(" ".join([ast.unparse(value), *origins])))
