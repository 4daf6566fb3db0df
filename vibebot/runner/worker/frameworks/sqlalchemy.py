"""SQLAlchemy: whether the mappers configure, which it otherwise finds out at the first query."""

import re
import sys
from collections.abc import Iterator
from typing import Any

from ..loads import Flaw
from ..session import Session

# A relationship names its other end in a string, so all the models have to be there.
COMPANIONS = (
    "mapped_column(",
    "relationship(",
    "__table",
    "__mapper",
    "table=True",
    ".Model)",
    "= Table(",
)


def owns(path: str, text: str) -> bool:
    return "sqlalchemy" in text or "sqlmodel" in text


def models(session: Session) -> list[Any]:
    """All of the project's mappers, if the diff changed how a module with one of them loads."""
    homes = {session.path(each.class_) for each in _mappers()}
    if not session.decide("mappers", session.job.rewired and homes & session.modules.keys()):
        return []
    if failed := session.load_companions(COMPANIONS):
        raise ImportError(f"{failed[0]} may have models, and could not be imported")
    own = (each for each in _mappers() if session.path(each.class_))
    return sorted(own, key=lambda each: each.class_.__name__)


def check(session: Session) -> Iterator[Flaw]:
    mappers = models(session)
    for registry in dict.fromkeys(each.registry for each in mappers):
        try:
            registry.configure(cascade=True)
            for table in registry.metadata.tables.values():
                for key in table.foreign_keys:
                    key.column  # noqa: B018 (this looks its target up)
        except sys.modules["sqlalchemy.exc"].SQLAlchemyError as error:
            yield _flaw(session, [m for m in mappers if m.registry is registry] or mappers, error)


def _flaw(session: Session, mappers: list[Any], error: Exception) -> Flaw:
    """The flaw for `error`, placed at the model and attribute that it most likely concerns."""
    said = session.describe(error)
    words = re.findall(r"\w+", said)
    failed = [each for each in mappers if getattr(each, "_configure_failed", False)]
    # The attributes are set up in order, so the first that is not finished is at fault.
    words[:0] = [k for m in failed for k, v in m._props.items() if not v._configure_finished]
    named = [each for word in words for each in mappers if each.local_table.description == word]
    model = (failed or named or mappers)[0].class_
    # A key to a table that has no model does no harm until a row is saved through it.
    certain = bool(failed) or "NoReferencedColumn" in said
    unloaded = set(session.files) - session.all_modules().keys()
    # The model that it looks for may be in a file that is not ours to import.
    if sought := re.search(r"failed to locate a name \(.(\w+)", said):
        certain &= unloaded.isdisjoint(session.mentions(f"class {sought[1]}("))
    message = f"SQLAlchemy cannot configure `{model.__name__}`: {said}"
    return Flaw(session.place(model, *words), "mappers", message, certain)


def _mappers() -> list[Any]:
    """Every mapper in the process. The list is empty before SQLAlchemy 1.4."""
    registries = getattr(sys.modules.get("sqlalchemy.orm.mapper"), "_mapper_registries", ())
    return [each for registry in list(registries) for each in registry.mappers]
