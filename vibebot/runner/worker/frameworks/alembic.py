"""Alembic: whether the revisions form one line, and keep up with the models.

Its own comparison needs a database, and its `env.py` would connect to one, so neither is run.
"""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import replace
from importlib import import_module
from typing import Any

from ..loads import Flaw, Place
from ..session import Session
from . import sqlalchemy

_REMEDY = "Run `alembic revision --autogenerate`, and add the file that it writes."


def owns(path: str, text: str) -> bool:
    return "down_revision" in text or sqlalchemy.owns(path, text)


def check(session: Session) -> Iterator[Flaw]:
    scripts = (path for path in session.files if path.endswith("/env.py"))
    homes = [posixpath.dirname(path) for path in scripts if "alembic" in session.text(path)]
    edited = [home for home in homes if any(p.startswith(f"{home}/") for p in session.job.added)]
    for home in edited:
        yield from _heads(session, home)
    is_sound = homes and not session.reply.flaws.get("sqlalchemy")
    mappers = sqlalchemy.models(session) if session.decide("tables", is_sound) else []
    if not mappers:
        return
    inside = (path for path in session.files if path.startswith(tuple(f"{h}/" for h in homes)))
    files = {*inside, *session.mentions("down_revision")}
    revisions = [set(re.findall(r"\w+", session.text(path))) for path in files]
    every = set().union(*revisions)
    tables = {each.local_table: each.class_ for each in reversed(mappers) if not each.single}
    tables = {table: model for table, model in tables.items() if hasattr(table, "metadata")}
    # Revisions that name no table of a database are not for it, or build it from the models.
    managed = {table.metadata for table in tables if table.name in every}
    has_revision = not files.isdisjoint(session.job.added)
    is_filtered = not every.isdisjoint(("include_object", "include_name"))
    for table, model in tables.items():
        if table.metadata in managed and "create_all" not in every:
            for flaw in _unmigrated(session, table, model, revisions, has_revision):
                yield replace(flaw, certain=flaw.certain and not is_filtered)


def _heads(session: Session, home: str) -> Iterator[Flaw]:
    folder = import_module("alembic.script").ScriptDirectory(f"{session.job.top}/{home}")
    changed = next(path for path in session.job.added if path.startswith(f"{home}/"))
    try:
        heads = [head for head in folder.get_revisions("heads") if not head.branch_labels]
    except KeyError as error:
        lost = str(error.args[0])
        # The configuration may name further folders of revisions, which are not read here.
        users = [path for path in session.mentions(lost) if path.startswith(f"{home}/")]
        if not any(
            re.search(rf"(?m)^revision\b.*{lost}", session.text(p)) for p in session.mentions(lost)
        ):
            message = f"There is no revision `{lost}` for this one to follow."
            yield Flaw(Place((users or [changed])[0], 1), lost, message, rule="missing-migration")
        return
    if len(heads) > 1:
        paths = [session.path(head.path) for head in heads]
        path = next((path for path in paths if path in session.job.added), paths[0])
        names = " and ".join(sorted(head.revision for head in heads))
        message = f"The revisions {names} are each a head. Run `alembic merge heads`."
        yield Flaw(Place(path, 1), home, message, rule="missing-migration")


def _unmigrated(
    session: Session, table: Any, model: type, revisions: list[set[str]], has_revision: bool
) -> Iterator[Flaw]:
    """Columns that no revision names, or else a warning in case one has changed without one."""
    own = [words for words in revisions if table.name in words]
    unnamed = [each for each in table.columns if not any(each.name in words for words in own)]
    for column in unnamed if own else unnamed[:1]:
        name = f"{table.name}.{column.name}" if own else table.name
        place = session.place(model, *[column.key] * bool(own))
        # A new table may be a view, and a new revision may compute its columns' names.
        certain = not has_revision and (bool(own) or "view" not in f"{table.name}{table.info}")
        message = f"No revision creates `{name}`. {_REMEDY}"
        yield Flaw(place, name, message, certain, "missing-migration")
    if not (unnamed or has_revision) and session.path(model) in session.modules:
        facts = {column.name: _shape(column) for column in table.columns}
        message = f"`{model.__name__}` has changed with no revision ({{facts}}). {_REMEDY}"
        place = session.place(model)
        yield Flaw(place, table.name, message, False, "missing-migration", facts=facts)


def _shape(column: Any) -> str:
    """What `--autogenerate` compares by default."""
    keys = sorted(key.target_fullname for key in column.foreign_keys)
    kind = re.sub(r" at 0x\w+", "", repr(column.type))
    return repr((kind, column.nullable, bool(column.index), bool(column.unique), keys))
