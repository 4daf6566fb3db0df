"""Whether the routes and templates that code and templates ask for are there."""

import ast
import glob
import inspect
import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from importlib import import_module
from types import ModuleType
from typing import Any, Optional

from ...loads import Flaw, Place
from ...session import Session
from .queries import Scope, scopes

# Django's functions that take a template's name, with its position.
_RENDERS = {"render": 1, "TemplateResponse": 1, "render_to_string": 0, "get_template": 0}
_TESTS = re.compile(r"(^|/)tests?[/_.]")
_NAMES_PAGE = re.compile(r"reverse|redirect|render|[tT]emplate")


def is_template(path: str, text: str) -> bool:
    return not path.endswith(".py") and ("templates/" in path or path.endswith(".html"))


def load_routes(session: Session) -> bool:
    root = getattr(import_module("django.conf").settings, "ROOT_URLCONF", None)
    resolver = import_module("django.urls").get_resolver
    return not root or session.attempt("", lambda: resolver().reverse_dict)


def check_views(session: Session, route: Any, outer: Sequence[str] = ()) -> Iterator[Flaw]:
    """Whether each view under a resolver takes what its route captures.

    Never certain, as a decorator or a middleware may add an argument or take one away.
    """
    regex, preset = route.pattern.regex, getattr(route, "default_args", None)
    names = [*outer, *regex.groupindex, *(getattr(route, "default_kwargs", preset) or ())]
    for inner in getattr(route, "url_patterns", ()):
        yield from check_views(session, inner, names)
    view = inspect.unwrap(getattr(route, "callback", None) or print)
    if inspect.isfunction(view) and session.path(view) and regex.groups == len(regex.groupindex):
        parameters = inspect.signature(view).parameters
        is_open = any(each.kind is each.VAR_KEYWORD for each in parameters.values())
        for name in (name for name in names if not (is_open or name in parameters)):
            message = f"`{view.__name__}` does not take `{name}`, which `{route.pattern}` gives it."
            yield Flaw(session.place(view), f"{view.__name__}({name})", message, False)


def check_code(session: Session, path: str, module: ModuleType) -> Iterator[Flaw]:
    for scope in (
        scopes(session.tree(path), module) if _NAMES_PAGE.search(session.text(path)) else ()
    ):
        for node in scope.nodes:
            if isinstance(node, ast.Call):
                yield from _call(session, path, scope, node)
            elif isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) == "template_name":
                name = _literal(node.value)
                # A list or detail view goes on to a name of its model's, so this is not certain.
                yield from _template(session, Place(path, node.lineno), name, certain=False)


def _call(session: Session, path: str, scope: Scope, call: ast.Call) -> Iterator[Flaw]:
    function, urls = scope.value(call.func), import_module("django.urls")
    if not (callable(function) and str(function.__module__).startswith("django.")):
        return
    given = {each.arg: each.value for each in call.keywords}
    name, first = getattr(function, "__name__", ""), _literal(next(iter(call.args), None))
    place = Place(path, (call.args or [call])[0].lineno)  # The name's line, as in the scan.
    if name in _RENDERS:
        node = given.get("template_name") or next(iter(call.args[_RENDERS[name] :]), None)
        yield from _template(session, Place(path, (node or call).lineno), _literal(node))
    elif function in (urls.reverse, urls.reverse_lazy) and len(call.args) == 1:
        args, kwargs = given.get("args", ast.List([])), given.get("kwargs", ast.Dict([], []))
        keys = [_literal(key) for key in getattr(kwargs, "keys", [None])]
        if not given.keys() & {"urlconf", None}:
            yield from _route(session, place, first, getattr(args, "elts", None), keys)
    elif name == "redirect" and not {"/", "."}.intersection(first):
        keys = [key or "" for key in given if key not in ("permanent", "preserve_request")]
        yield from _route(session, place, first, call.args[1:], keys)


def check_templates(session: Session, paths: Sequence[str]) -> Iterator[Flaw]:
    base = import_module("django.template")
    tags, loading = (import_module(f"django.template.{n}") for n in ("defaulttags", "loader_tags"))
    engines = [each for each in base.engines.all() if hasattr(each, "engine")]
    folders = {session.path(f"{at}/"): each for each in engines for at in each.template_dirs}
    for path in paths:
        folder = max((f for f in folders if f and path.startswith(f)), key=len, default="")
        if not folder or "{" not in session.text(path):
            continue
        name, text = path[len(folder) :], session.text(path)
        try:
            origin = base.Origin(path, name)
            nodes = base.Template(text, origin, name, folders[folder].engine).nodelist
        except base.TemplateSyntaxError as error:
            line = getattr(getattr(error, "token", None), "lineno", 1)
            # A file that no code names may be for another engine, and a tag for another site.
            certain = bool(session.mentions(name)) and "not a registered tag" not in str(error)
            said = str(error).partition(". Must be one of")[0]
            yield Flaw(Place(path, line), re.sub(r"\d+", "", said), said, certain)
            continue
        for node in nodes.get_nodes_by_type(
            (tags.URLNode, loading.ExtendsNode, loading.IncludeNode)
        ):
            place = Place(path, node.token.lineno)
            if not isinstance(node, tags.URLNode):
                wanted = _constant(getattr(node, "parent_name", None) or node.template)
                yield from _template(session, place, wanted)
            elif not node.asvar:  # With `as`, an unknown name gives an empty string.
                yield from _route(session, place, _constant(node.view_name), node.args, node.kwargs)
        yield from _attributes(session, path)


def _route(
    session: Session, place: Place, name: str, args: Optional[Sequence[Any]], keys: Any
) -> Iterator[Flaw]:
    """Check that the URL `name` exists and takes these arguments. None or "" is an unknown one."""
    if not name or not hasattr(import_module("django.conf").settings, "ROOT_URLCONF"):
        return
    forms = _forms(name)
    is_open = args is None or "" in keys or any(isinstance(each, ast.Starred) for each in args)
    fits = (
        len(args) == len(wanted) if args else not set(keys).symmetric_difference(wanted) - {*preset}
        for wanted, preset in forms
    )
    if forms and not (is_open or any(fits)):
        takes = ", ".join(f"`{each}`" for each in forms[0][0]) or "no arguments"
        message = f"The URL `{name}` takes {takes}, which is not what it is given here."
        key = f"{name}({len(args or ())}, {sorted(keys)})"
        yield Flaw(place, key, message, error="NoReverseMatch")
    elif not forms:
        # Other settings, or a request's own URLconf, may bring routes that are not here.
        tables = [path for path in session.mentions("urlpatterns") if not _TESTS.search(path)]
        unread = [path for path in tables if path not in session.all_modules()]
        branches = (n for path in tables for n in ast.walk(session.tree(path)) if _branches(n))
        hidden = " ".join([*map(session.text, unread), *map(ast.unparse, branches)])
        if not re.search(rf"""["']{re.escape(name.rpartition(":")[2])}["']""", hidden):
            certain = "include(" not in hidden
            yield Flaw(place, name, f"No URL is named `{name}`.", certain, error="NoReverseMatch")


def _branches(node: ast.AST) -> bool:
    return isinstance(node, (ast.If, ast.IfExp, ast.Try, ast.For))


def _forms(name: str) -> list[tuple[list[str], dict[str, Any]]]:
    """The parameters and the preset values of each route of this name.

    `reverse` finds its way through the namespaces, and is stopped before it needs real values.
    """
    urls = import_module("django.urls")
    found: list[tuple[list[str], dict[str, Any]]] = []

    def look_up(resolver: Any, view: str, /, *_: Any, **__: Any) -> str:
        for spellings, _pattern, preset, _converters in resolver.reverse_dict.getlist(view):
            found.extend((wanted, preset) for _text, wanted in spellings)
        return ""

    real, urls.URLResolver._reverse_with_prefix = urls.URLResolver._reverse_with_prefix, look_up
    try:
        with suppress(urls.NoReverseMatch):
            urls.reverse(name)
    finally:
        urls.URLResolver._reverse_with_prefix = real
    return found


def _template(session: Session, place: Place, name: str, certain: bool = True) -> Iterator[Flaw]:
    base = import_module("django.template")
    try:
        if name and base.engines.all():
            import_module("django.template.loader").get_template(name)
    except base.TemplateDoesNotExist as error:
        tried = [origin.name for each in error.chain for origin, _ in each.tried]
        sought = tuple(filter(None, map(session.path, tried)))
        # A file of that name may be in an app or a folder that other settings add.
        apps = (f"{folder}/{depth}templates/" for folder in sys.path for depth in ("*/", "*/*/"))
        certain &= not any(path.endswith(f"/{name}") for path in session.files)
        certain &= not any(glob.glob(each + glob.escape(name)) for each in apps)
        message = f"There is no template `{name}`."
        yield Flaw(place, name, message, certain, error="TemplateDoesNotExist", sought=sought)
    except Exception:  # It is there, and its own faults are reported in it.
        return


def _attributes(session: Session, path: str) -> Iterator[Flaw]:
    """A name that the diff took from a model, which a template reads as an empty string.

    The variable's own name is the only sign of its model. Without one, no model may have it.
    """
    models = import_module("django.apps").apps.get_models()
    for number, line in enumerate(session.text(path).split("\n"), 1):
        tags = re.sub(r"""(["']).*?\1""", "", " ".join(re.findall(r"\{[{%](.*?)[}%]\}", line)))
        for owner, name in re.findall(r"(?=\b(\w+)\.(\w+))", tags):
            if name in session.job.dropped:
                meant = [each for each in models if each._meta.model_name == owner.replace("_", "")]
                if not any(hasattr(each, name) for each in meant or models):
                    lacking = f"`{meant[0].__name__}` has no" if meant else "No model has"
                    message = f"{lacking} `{name}` now, so `{owner}.{name}` shows nothing."
                    yield Flaw(Place(path, number), f"{owner}.{name}", message, False)


def _literal(node: Optional[ast.AST]) -> str:
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else ""


def _constant(expression: Any) -> str:
    """The value of a template's expression if it is a plain string, or else ""."""
    is_plain = isinstance(expression.var, str) and not expression.filters
    return str.__str__(expression.var) if is_plain else ""
