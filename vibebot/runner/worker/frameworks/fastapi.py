"""FastAPI: whether each route's schema builds, and its function takes what the path gives."""

import re
import sys
from collections.abc import Iterator
from importlib import import_module
from typing import Any

from ..loads import Flaw
from ..session import Session


def owns(path: str, text: str) -> bool:
    return "fastapi" in text


def check(session: Session) -> Iterator[Flaw]:
    fastapi = sys.modules.get("fastapi")
    if not (fastapi and session.job.rewired):
        return
    for router in session.instances((fastapi.FastAPI, fastapi.APIRouter)):
        routes = [
            route
            for route in router.routes
            if isinstance(route, fastapi.routing.APIRoute) and route.include_in_schema
            if session.path(route.endpoint) in session.modules
        ]
        yield from _check_routes(session, routes, getattr(router, "prefix", ""))


def _check_routes(session: Session, routes: list[Any], prefix: str) -> Iterator[Flaw]:
    """Build the schema of all `routes` at once, or one by one to find which of them fails."""
    build = import_module("fastapi.openapi.utils").get_openapi
    try:
        paths = build(title="any", version="any", routes=routes)["paths"]
    except Exception as error:
        [route, *others] = routes
        if others:
            yield from (p for each in routes for p in _check_routes(session, [each], prefix))
            return
        message = f"FastAPI cannot build the schema of `{route.name}`: {session.describe(error)}"
        # A type with no JSON schema breaks only the docs, which a service may have turned off.
        certain = "not fully defined" in str(error) and not session.mentions("model_rebuild(")
        yield Flaw(session.place(route.endpoint), f"{route.name} schema", message, certain)
        return
    # Of two routes with one path and method, the schema has the last.
    for (path, method), route in {(r.path_format, min(r.methods)): r for r in routes}.items():
        taken = paths[path][method.lower()].get("parameters", [])
        yield from _check_path(session, route, taken, prefix)


def _check_path(session: Session, route: Any, taken: list[Any], prefix: str) -> Iterator[Flaw]:
    asked = [each["name"] for each in taken if each["in"] == "query" and each.get("required")]
    # `{rest:path}` is how a route catches everything, and is often not wanted as a value.
    for name in re.findall(r"\{(\w+)(?::(?!path)\w+)?\}", route.path):
        is_taken = any((each["name"], each["in"]) == (name, "path") for each in taken)
        if is_taken or _is_read_unseen(session, name):
            continue
        # What includes this router may add a dependency that takes it.
        including = map(session.text, session.mentions(".include_router("))
        is_shared = f"{{{name}" in prefix or any("dependencies=" in text for text in including)
        if asked or not is_shared:
            instead = f", so it expects `{asked[0]}` in the query string" if asked else ""
            message = f"`{route.name}` does not take `{name}` from `{route.path}`{instead}."
            place = session.place(route.endpoint)
            yield Flaw(place, f"{route.name}.{name}", message, bool(asked) and not is_shared)


def _is_read_unseen(session: Session, name: str) -> bool:
    """Whether code may read `name` from the request, or by a parameter outside the schema."""
    pattern = re.compile(rf"path_params\b.*\b{name}\b|{name}\b.*include_in_schema")
    return any(pattern.search(session.text(path)) for path in session.mentions(name))
