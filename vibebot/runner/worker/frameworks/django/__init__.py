"""Django: its system checks, its migrations, and the names that it looks up only when it must."""

import os
from collections.abc import Iterator
from importlib import import_module
from typing import Any

from ...loads import Flaw, Place
from ...session import Session
from . import migrations, pages, queries

# The files that can hold a query, or name a route or a template.
COMPANIONS = (".objects", "django.shortcuts", "django.urls", "django.template")
# Other checks, and these few, depend on the machine, the database or the deployment's settings.
_ABOUT_CODE = ("admin", "auth", "contenttypes", "fields", "models", "signals", "urls")
_ABOUT_THE_MACHINE = ("fields.E120", "fields.E210")


def owns(path: str, text: str) -> bool:
    return "django" in text or "settings" in path or pages.is_template(path, text)


def start() -> None:
    if os.environ.get("DJANGO_SETTINGS_MODULE"):
        import_module("django").setup()
        import_module("django.utils.translation").deactivate_all()


def check(session: Session) -> Iterator[Flaw]:
    """Check the changed modules, or the whole site if a model, route or setting changed."""
    if not os.environ.get("DJANGO_SETTINGS_MODULE"):
        return
    job = session.job
    gone = [path for path in job.added if not os.path.exists(f"{job.top}/{path}")]
    apps = import_module("django.apps").apps
    emptied = (app.models_module for app in apps.get_app_configs())  # which may have no model left
    homes = set(map(session.path, (*apps.get_models(), *emptied)))
    configures = any("settings" in path for path in job.rewired)
    reshapes = job.rewired and not homes.isdisjoint(session.modules)
    is_model = session.decide("models", configures or reshapes)
    if is_model or any("/migrations/" in f"/{path}" for path in job.added):
        yield from migrations.missing(session)
    is_route = any("urlpatterns" in session.text(path) for path in job.added)
    is_wide = session.decide("site", is_model or is_route or gone)
    if is_wide or job.rewired:
        if not pages.load_routes(session):
            return
        yield from _system_checks(session)
        if hasattr(import_module("django.conf").settings, "ROOT_URLCONF"):
            yield from pages.check_views(session, import_module("django.urls").get_resolver())
    if is_wide:
        session.load_companions(COMPANIONS)
    for path, module in (session.all_modules() if is_wide else session.modules).items():
        if "/migrations/" not in f"/{path}":
            if is_model or path in session.modules:
                yield from queries.check(session, path, module)
            yield from pages.check_code(session, path, module)
    yield from pages.check_templates(session, session.files if is_wide else list(job.added))


def _system_checks(session: Session) -> Iterator[Flaw]:
    for found in import_module("django.core.checks").run_checks():
        is_of_code = str(found.id).startswith(_ABOUT_CODE) and found.id not in _ABOUT_THE_MACHINE
        if found.is_serious() and is_of_code and not found.is_silenced():
            message = f"Django's check {found.id} fails: {found.msg}"
            label = str(getattr(found.obj, "__name__", found.obj)).partition(" at 0x")[0]
            yield Flaw(_place(session, found), f"{found.id} {label} {found.msg}", message)


def _place(session: Session, found: Any) -> Place:
    """Where the field or class of a failed check is defined, or else the first changed line."""
    about, members = found.obj, found.msg.replace("[", "'").split("'")[1::2]
    if hasattr(about, "model") and hasattr(about, "attname"):
        about, members = about.model, [about.name]
    about = about if isinstance(about, type) else type(about)
    if session.path(about):
        return session.place(about, *members)
    added = session.job.added
    path = next((path for path in session.job.rewired if path in added), next(iter(added)))
    return Place(path, min(added[path], default=1))
