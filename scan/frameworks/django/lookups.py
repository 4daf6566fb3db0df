"""Model fields that the diff removed, and the queries and options that still name them."""

import ast
import re
from collections.abc import Container, Iterator
from typing import NamedTuple

from vibebot.scan.filters.expected import is_expected
from vibebot.scan.frameworks.django.models import Field, Models, assignments, is_migration
from vibebot.scan.frameworks.stale import StaleName, removal, replaced_files, spelling
from vibebot.scan.index.module import read_module
from vibebot.scan.index.nodes import last_name
from vibebot.scan.index.renames import DiffMap
from vibebot.scan.index.resolver import lineage
from vibebot.scan.index.symbol_changes import symbol_changes
from vibebot.scan.index.symbols import Class, Symbol, as_class
from vibebot.scan.source.change import Change

_FIELD = re.compile(r"(?:Field|ForeignKey)\(")
# The calls that name fields by keyword, and those that name them in strings.
_BY_KEYWORD = [
    "filter",
    "exclude",
    "get",
    "update",
    "create",
    "get_or_create",
    "update_or_create",
    "Q",
    "When",
]
_BY_STRING = [
    "order_by",
    "values",
    "values_list",
    "only",
    "defer",
    "distinct",
    "select_related",
    "prefetch_related",
    "earliest",
    "latest",
    "dates",
    "datetimes",
    "F",
    "Count",
    "Sum",
    "Avg",
    "Min",
    "Max",
    "Lower",
    "Upper",
    "Length",
    "Coalesce",
]
_EXPRESSIONS = ["annotate", "alias", "aggregate", "Case", "Cast", "Concat", "ExpressionWrapper"]
_NESTED = [name for name in (*_BY_KEYWORD, *_BY_STRING, *_EXPRESSIONS) if name[0].isupper()]
_CONSTRAINTS = ("Index", "UniqueConstraint", "CheckConstraint")
_SHORTCUTS = ("get_object_or_404", "get_list_or_404")
# The attributes of a `Meta`, a view or an admin class that list fields. What is only shown may
# also be a method or a property.
_OPTIONS = [
    "ordering",
    "unique_together",
    "get_latest_by",
    "indexes",
    "constraints",
    "slug_field",
    "list_editable",
    "list_filter",
    "search_fields",
    "raw_id_fields",
    "autocomplete_fields",
    "filter_horizontal",
    "date_hierarchy",
    "filterset_fields",
]
_SHOWN = ("fields", "list_display", "list_display_links", "readonly_fields")
_READS_OPTIONS = re.compile(r".*(Form|Serializer|FilterSet|Admin|Inline|View|ViewSet)")
_PLAIN_BASES = re.compile(r"django\.(db|contrib\.gis\.db)\.models\.(base\.)?Model")
_USER_BASES = re.compile(r"django\.contrib\.auth\..*")
_USER_FIELDS = [
    "password",
    "last_login",
    "username",
    "first_name",
    "last_name",
    "email",
    "is_staff",
    "is_active",
    "is_superuser",
    "date_joined",
    "groups",
    "user_permissions",
]


class _Lookup(NamedTuple):
    """`node` spells a path such as `author__name` that starts at `model`, if that is known.

    Where `hosts` are given, an attribute of one of them will do as well as a field.
    """

    model: Class | None
    node: ast.AST
    hosts: tuple[Class, ...] = ()


def stale_lookups(change: Change) -> Iterator[StaleName]:
    was, now = Models(change.base), Models(change.head)
    words = set(_removed_fields(change, was, now))
    paths = [p for p in sorted(change.head.snapshot.search(words)) if not is_migration(p)]
    change.head.load(paths)
    known, diff = symbol_changes(change) if paths else {}, DiffMap(change)
    named = re.compile(rf"""(?:{"|".join(words)})(?:_id)?(?:__\w+)?(?:["']| *=(?!=))""")
    for path in (path for path in paths if named.search(change.head.text(path))):
        module = read_module(change.head, path)
        for lookup in _lookups(now, path, named):
            spelled = spelling(path, module, lookup.node)
            if not spelled or is_expected(module.site(lookup.node), ("FieldError", "TypeError")):
                continue
            model, start, name = _first_unknown(now, lookup.model, spelled.text)
            if not (model and name):
                continue
            field = _former_field(change, was, model, name)
            hosts = (model,) if lookup.hosts and model != lookup.model else lookup.hosts
            if field and not _is_supplied(now, model, name, hosts):
                old = field.owner.symbol(change.base).child(field.name)
                fate = f"`{old.name}` was removed or renamed"
                # With the cause that attribute errors have, one suggestion mends both.
                cause = (
                    known[old].cause
                    if old in known
                    else removal(change, old.path, field.call.lineno, fate)
                )
                heir = _heir(diff, old, now.fields(model))
                successor = heir and heir + name.removeprefix(field.name)
                libraries = now.library_bases(model)
                certain = all(_PLAIN_BASES.match(b) or _USER_BASES.match(b) for b in libraries)
                message = f"`{model.name}` has no field `{name}`."
                at = spelled.start + start
                yield StaleName(path, at, name, message, cause, successor, certain, old)


def _heir(diff: DiffMap, old: Symbol, fields: Container[str]) -> str:
    """The field's new name, unless it may rather have moved to another model."""
    for path in filter(diff.head.is_python, diff.change.changed):
        before = read_module(diff.base, diff.origin(path)).definitions
        after = read_module(diff.head, path).definitions
        if any(name.endswith(f".{old.word}") for name in after.keys() - before.keys()):
            return ""
    heirs = [new.word for new in diff.successors(old) if new.word in fields]
    return heirs[0] if len(heirs) == 1 else ""


def _removed_fields(change: Change, was: Models, now: Models) -> Iterator[str]:
    for old in replaced_files(change):
        if not is_migration(old) and _FIELD.search(change.base.text(old)):
            path = change.renamed.get(old, old)
            classes = (Class(old, node) for node in read_module(change.base, old).classes)
            for model in filter(was.is_model, classes):
                heir = as_class(change.head, Symbol(path, model.name))
                yield from was.fields(model).keys() - (now.fields(heir) if heir else {}).keys()


def _former_field(change: Change, was: Models, model: Class, name: str) -> Field | None:
    old = as_class(change.base, Symbol(change.old_path(model.path) or "", model.name))
    fields = was.fields(old) if old else {}
    return fields.get(name) or fields.get(name.removesuffix("_id"))


def _first_unknown(models: Models, model: Class | None, text: str) -> tuple[Class | None, int, str]:
    """Follow relations to the first part that its model lacks: that model, its index, and it."""
    for part in re.finditer(r"(?<![^\W_])[^\W_]+(?:_[^\W_]+)*", text):
        if related := models.related(model, part[0]):
            model = related
        elif model:
            is_known = {part[0], part[0].removesuffix("_id")} & models.fields(model).keys()
            return model, part.start(), "" if is_known else part[0]
        else:
            break
    return model, 0, ""


def _is_supplied(models: Models, model: Class, name: str, hosts: tuple[Class, ...]) -> bool:
    """By an attribute, a base of Django's, or an annotation anywhere in the project."""
    codebase = models.codebase
    if any(name in kin.members for kin in lineage(codebase, hosts)):
        return True
    if hosts and models.is_accessor(name):
        return True
    if name == "id" or (
        name in _USER_FIELDS and any(map(_USER_BASES.match, models.library_bases(model)))
    ):
        return True
    for path in codebase.mentioning([f"{name}="]):
        for site in read_module(codebase, path).matching(re.compile(rf"\b{name}=")):
            is_keyword = isinstance(site.node, ast.keyword) and site.node.arg == name
            if is_keyword and last_name(site.parents[0]) in ("annotate", "alias", "values"):
                return True
    return False


def _lookups(models: Models, path: str, named: re.Pattern[str]) -> Iterator[_Lookup]:
    module = read_module(models.codebase, path)
    for site in module.matching(named):
        if isinstance(site.node, ast.Call):
            yield from _in_call(models, path, site.node)
        elif isinstance(site.node, ast.ClassDef):
            yield from _in_options(models, Class(path, site.node), site.parents[0])


def _in_call(models: Models, path: str, call: ast.Call) -> Iterator[_Lookup]:
    name = _method(call)
    if name in _SHORTCUTS and call.args and (model := models.queried(path, call.args[0])):
        yield from (_Lookup(model, node) for node in _named_fields(call, "filter"))
    elif model := models.named(path, call.func):
        if not any("__init__" in kin.members for kin in lineage(models.codebase, [model])):
            yield from (_Lookup(model, keyword, (model,)) for keyword in call.keywords)
    elif isinstance(call.func, ast.Attribute) and name in (
        *_BY_KEYWORD,
        *_BY_STRING,
        *_EXPRESSIONS,
    ):
        owner = call.func.value
        if not models.named(path, owner):
            model = models.queried(path, owner)
            hosts = (model,) if model and name in ("create", "prefetch_related") else ()
            yield from (_Lookup(model, node, hosts) for node in _named_fields(call, name))


def _named_fields(call: ast.Call, name: str) -> Iterator[ast.AST]:
    """The keywords and strings that name a field, in a call and in the expressions given to it."""
    for keyword in call.keywords:
        if keyword.arg in ("defaults", "fields"):
            yield from getattr(keyword.value, "keys", None) or getattr(keyword.value, "elts", ())
        elif name in _BY_KEYWORD and keyword.arg != "then":
            yield keyword
    if name in _BY_STRING:
        yield from call.args[: 1 if name.startswith("date") else None]
    waiting = [*call.args, *(keyword.value for keyword in call.keywords)]
    for node in waiting:
        if isinstance(node, ast.BinOp | ast.UnaryOp):
            waiting += [part for part in ast.iter_child_nodes(node) if isinstance(part, ast.expr)]
        elif isinstance(node, ast.Call) and _method(node) in _NESTED:
            yield from _named_fields(node, _method(node))


def _in_options(models: Models, cls: Class, around: ast.AST) -> Iterator[_Lookup]:
    """In the `Meta` of a model, form or serializer, and in a view or an admin class."""
    options = assignments(cls.node)
    host = Class(cls.path, around) if cls.name == "Meta" and type(around) is ast.ClassDef else cls
    if host != cls and models.is_model(host) and "model" not in options:
        found, hosts = [host], tuple[Class, ...]()
    elif any(map(_READS_OPTIONS.fullmatch, models.library_bases(host))) and "form" not in options:
        given = [options.get("model") or options.get("queryset"), *_registered(models, cls)]
        found = [m for node in given if node and (m := models.queried(cls.path, node))]
        is_form = any(base.endswith("Form") for base in models.library_bases(host))
        hosts = (host,) if is_form else (host, *found)
    else:
        return
    for option in options.keys() & {*_OPTIONS, *_SHOWN}:
        allowed = hosts if option in _SHOWN else ()
        yield from (_Lookup(m, name, allowed) for name in _listed(options[option]) for m in found)


def _listed(node: ast.AST) -> Iterator[ast.AST]:
    if isinstance(node, ast.Call):
        yield from _named_fields(node, "") if _method(node) in _CONSTRAINTS else ()
    elif isinstance(node, ast.List | ast.Tuple):
        yield from (name for item in node.elts for name in _listed(item))
    else:
        yield node


def _registered(models: Models, admin: Class) -> Iterator[ast.expr]:
    """The models in `@admin.register(Book)` and in `admin.site.register(Book, BookAdmin)`."""
    for site in read_module(models.codebase, admin.path).matching(re.compile(r"\bregister\(")):
        arguments = getattr(site.node, "args", []) if last_name(site.node) == "register" else []
        if site.node in admin.node.decorator_list or admin.name in map(last_name, arguments[1:]):
            yield from arguments


def _method(call: ast.Call) -> str:
    """An asynchronous twin such as `aget` takes what `get` does."""
    name = last_name(call.func)
    return name[1:] if name[:1] == "a" and name[1:] in (*_BY_KEYWORD, *_SHORTCUTS) else name
