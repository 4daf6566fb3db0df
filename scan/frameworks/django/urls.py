"""URL names that the diff removed, and the code and templates that still reverse them."""

import ast
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from vibebot.scan.frameworks.django.templates import in_templates, is_abandoned
from vibebot.scan.frameworks.stale import StaleName, label, removal, replaced_files, strings
from vibebot.scan.index.module import read_module
from vibebot.scan.index.nodes import last_name
from vibebot.scan.source.change import Change
from vibebot.scan.source.codebase import Codebase, is_test_code
from vibebot.scan.source.memo import remembered

_ROUTES = ("path", "re_path", "url")
_REVERSES = re.compile(
    r"reverse(_lazy)?|redirect|resolve_url|view_?name|pattern_name|next_page|login_url"
    r"|LOG(IN|OUT)(_REDIRECT)?_URL"
)
# With `as`, the tag gives "" for an unknown name and does not raise.
_URL_TAG = re.compile(r"""\{%\s*url\s+["']([^"']+)["'](?!\||[^%]*\sas\s+\w+\s*%\})""")
# The names of `django.contrib.auth.urls` and allauth, which a project's own may have overridden.
_COMMON = re.compile(r"log(in|out)|password_\w+|(social)?account_\w+")
_INCLUDE = re.compile(r"""include\(\s*\(?["']([\w.]+)["']""")


class _Route(NamedTuple):
    """One `path(...)`. `name` is None if it is computed. `target` is the pattern and the view."""

    path: str
    line: int
    app: str
    name: str | None
    target: tuple[str, ...]


def stale(change: Change) -> Iterator[StaleName]:
    base, head = change.base, change.head
    before = [r for r in _routes(base, replaced_files(change)) if r.name]
    after = list(_routes(head, filter(head.is_python, change.changed))) if before else []
    kept = {(route.app, route.name) for route in after}
    gone = [route for route in before if (route.app, route.name) not in kept]
    if not gone:
        return
    old = {(route.app, route.name) for route in before}
    added = [route for route in after if (route.app, route.name) not in old]
    in_code = strings(head, {route.name or "" for route in gone}, "NoReverseMatch")
    uses = [use for use, site in in_code if _REVERSES.fullmatch(label(site))]
    for path, start, text in (*uses, *in_templates(head, _URL_TAG)):
        space, name = [""] * (":" not in text) + text.split(":")[-2:]
        for route in (r for r in gone if r.name == name and space in _spaces(base, r)):
            if is_test_code(route.path) <= is_test_code(path) and not _is_served(head, space, name):
                cause = removal(change, route.path, route.line, f"`{text}` was removed or renamed")
                message = f"No URL is named `{text}`."
                certain = not (_may_be_generated(change, route) or is_abandoned(change, path))
                yield StaleName(
                    path, start, text, message, cause, _heir(text, route, added), certain
                )
                break


def _routes(codebase: Codebase, paths: Iterable[str]) -> Iterator[_Route]:
    for path in paths:
        text = codebase.text(path)
        if "django" in text and re.search(r"\b(?:re_path|path|url)\(", text):
            yield from _routes_in(codebase, path)


@remembered
def _routes_in(codebase: Codebase, path: str) -> list[_Route]:
    module, routes = read_module(codebase, path), []
    app = getattr(getattr(module.definition("app_name"), "value", None), "value", "")
    for call in module.nodes:
        if isinstance(call, ast.Call) and last_name(call.func) in _ROUTES:
            for given in (*call.args[3:4], *(k.value for k in call.keywords if k.arg == "name")):
                name = str(given.value) if isinstance(given, ast.Constant) else None
                target = tuple(map(ast.unparse, call.args[:2]))
                routes.append(_Route(path, given.lineno, str(app), name, target))
    return routes


@remembered
def _spaces(codebase: Codebase, route: _Route) -> set[str]:
    """The namespaces that a route is reversed in: its `app_name`, and those it is included as."""
    module = re.escape(codebase.module_name(route.path))
    included = re.compile(rf"""include\(\s*\(?\s*["']{module}["']\s*,([^\]]*?)\)\s*,?\s*\)""")
    texts = map(codebase.text, codebase.mentioning(["include("]))
    rest = " ".join(arguments for text in texts for arguments in included.findall(text))
    spaces = {*re.findall(r"""["']([\w-]+)["']""", rest), route.app}
    return spaces - {""} or spaces


def _is_served(codebase: Codebase, space: str, name: str) -> bool:
    """Whether a route has the name. One with no `app_name` may be in any namespace."""
    for route in _routes(codebase, codebase.mentioning([name])):
        if route.name == name and (not route.app or space in _spaces(codebase, route)):
            return True
    return not space and bool(_COMMON.fullmatch(name) and codebase.mentioning(["auth.urls"]))


def _may_be_generated(change: Change, route: _Route) -> bool:
    """Whether the diff also brings in routes whose names we cannot read."""
    head = change.head
    for path in filter(head.is_python, change.changed):
        lines = change.line_map(path).added if "django" in head.text(path) else set()
        added = "\n".join(map(read_module(head, path).source.line, lines))
        foreign = (name for name in _INCLUDE.findall(added) if not head.resolve(name, path))
        is_router = ".register(" in added and "-" in (route.name or "")
        if is_router or any(foreign) or re.search(r"\.(get_)?urls\b(?![\"'. ])", added):
            return True
        # A computed name or namespace, or the same name given to a function that we do not know.
        written = [r.name for r in _routes(head, [path]) if r.line in lines]
        given = re.findall(rf"""\bname=["']{re.escape(route.name or "")}["']""", added)
        is_unread = None in written or len(given) > written.count(route.name)
        if is_unread or re.search(r"(?m)^app_name = \w", added):
            return True
    now = change.renamed.get(route.path, route.path)
    return any(r.name is None for r in _routes(head, [now]))


def _heir(text: str, route: _Route, added: list[_Route]) -> str:
    """The name of the one new route with the same pattern and view, or else with one of them."""
    alike = [new for new in added if new.target == route.target]
    alike = alike or [n for n in added if n.path == route.path and {*n.target} & {*route.target}]
    if len(alike) != 1 or alike[0].name is None:
        return ""
    new, spaces = alike[0], text.split(":")[:-1]
    if new.app != route.app:
        spaces = [*spaces[: -1 if route.app else None], new.app]
    return ":".join(filter(None, [*spaces, new.name]))
