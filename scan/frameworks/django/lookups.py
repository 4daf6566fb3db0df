"""Model fields that the diff removed, and the queries and options that still name them."""

import ast
import re
from collections.abc import Container, Iterator
from typing import NamedTuple

from vibebot.scan.filters.expected import is_expected
from vibebot.scan.frameworks.django.models import Field, Models, assignments, is_migration
from vibebot.scan.frameworks.stale import StaleName, removal_of, replaced_files, spelling
from vibebot.scan.index.module import read_module
from vibebot.scan.index.nodes import last_name
from vibebot.scan.index.renames import DiffMap
from vibebot.scan.index.resolver import lineage
from vibebot.scan.index.symbols import Class, Symbol, as_class
from vibebot.scan.source.change import Change

_FIELD = re.compile(r"(?:Field|ForeignKey)\(")
# The calls that name fields by keyword, and those that name them in strings.
_BY_KEYWORD = re.compile(r"a?(filter|exclude|get|update|(\w+_or_)?create)|Q|When")
_BY_STRING = re.compile(
    r"order_by|values(_list)?|only|defer|distinct|\w+_related|earliest|latest|date(time)?s"
    r"|F|Count|Sum|Avg|Min|Max|Lower|Upper|Length|Coalesce"
)
_EXPRESSIONS = ("annotate", "alias", "aggregate", "Case", "Cast", "Concat", "ExpressionWrapper")
_CONSTRAINTS = ("Index", "UniqueConstraint", "CheckConstraint")
# The attributes of a `Meta`, a view or an admin class that list fields. What is only shown may
# also be a method or a property.
_OPTIONS = re.compile(
    r"ordering|unique_together|get_latest_by|indexes|constraints|slug_field|list_(editable|filter)"
    r"|(search|raw_id|autocomplete|filterset)_fields|filter_horizontal|date_hierarchy"
    r"|(?P<shown>(readonly_)?fields|list_display(_links)?)"
)
_READS_OPTIONS = re.compile(r".*(Form|Serializer|FilterSet|Admin|Inline|View|ViewSet)")
_DJANGOS_BASES = re.compile(
    r"django\.(contrib\.auth\.|(db|contrib\.gis\.db)\.models\.(base\.)?Model)"
)
_USER_FIELDS = re.compile(
    r"password|last_login|username|(first|last)_name|email|is_(staff|active|superuser)|date_joined"
    r"|groups|user_permissions"
)


class _Lookup(NamedTuple):
    """`node` spells a path such as `author__name` that starts at `model`, if that is known.

    Where `hosts` are given, an attribute of one of them will do as well as a field.
    """

    model: Class | None
    node: ast.AST
    hosts: tuple[Class, ...] = ()


def stale(change: Change) -> Iterator[StaleName]:
    was, now = Models(change.base), Models(change.head)
    words = set(_removed_fields(change, was, now))
    paths = [p for p in sorted(change.head.snapshot.search(words)) if not is_migration(p)]
    change.head.load(paths)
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
                heir = _heir(change, old, now.fields(model))
                successor = heir and heir + name.removeprefix(field.name)
                certain = all(map(_DJANGOS_BASES.match, now.library_bases(model)))
                message, at = f"`{model.name}` has no field `{name}`.", spelled.start + start
                cause = removal_of(change, old, field.call.lineno)
                yield StaleName(path, at, name, message, cause, successor, certain, old)


def _heir(change: Change, old: Symbol, fields: Container[str]) -> str:
    """The field's new name, unless it may rather have moved to another model."""
    for path in filter(change.head.is_python, change.changed):
        before = read_module(change.base, change.old_path(path) or "").definitions
        after = read_module(change.head, path).definitions
        if any(name.endswith(f".{old.word}") for name in after.keys() - before.keys()):
            return ""
    heirs = [new.word for new in DiffMap(change).successors(old) if new.word in fields]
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
    """Whether an attribute, a base of Django's or some `annotate` gives the model the name."""
    codebase = models.codebase
    is_user = any(".contrib.auth." in base for base in models.library_bases(model))
    is_attribute = any(name in kin.members for kin in lineage(codebase, hosts))
    if name == "id" or (is_user and _USER_FIELDS.fullmatch(name)):
        return True
    # A field can be added from outside, and a manager's own `create` can take anything.
    given = rf"""add_to_class\(\s*["']{name}["']|def a?(\w*create|filter|get)\([^)]*\b{name}\b"""
    if is_attribute or re.search(given, codebase.text(model.path)):
        return True
    if hosts and models.is_accessor(name):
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
    name = last_name(call.func)
    if name.endswith("_or_404") and call.args and (model := models.queried(path, call.args[0])):
        yield from (_Lookup(model, node) for node in _named_fields(call, "filter"))
    elif model := models.named(path, call.func):
        if not any("__init__" in kin.members for kin in lineage(models.codebase, [model])):
            yield from (_Lookup(model, keyword, (model,)) for keyword in call.keywords)
    elif isinstance(call.func, ast.Attribute) and _takes_fields(name):
        owner = call.func.value
        if not models.named(path, owner):
            model = models.queried(path, owner)
            hosts = (model,) if model and name.endswith(("create", "prefetch_related")) else ()
            yield from (_Lookup(model, node, hosts) for node in _named_fields(call, name))


def _named_fields(call: ast.Call, name: str) -> Iterator[ast.AST]:
    """The keywords and strings that name a field, in a call and in the expressions given to it."""
    for keyword in call.keywords:
        if keyword.arg in ("defaults", "fields"):
            yield from getattr(keyword.value, "keys", None) or getattr(keyword.value, "elts", ())
        elif _BY_KEYWORD.fullmatch(name) and keyword.arg != "then":
            yield keyword
    if _BY_STRING.fullmatch(name):
        yield from call.args[: 1 if name.startswith("date") else None]
    waiting = [*call.args, *(keyword.value for keyword in call.keywords)]
    for node in waiting:
        if isinstance(node, ast.BinOp | ast.UnaryOp):
            waiting += [part for part in ast.iter_child_nodes(node) if isinstance(part, ast.expr)]
        elif isinstance(node, ast.Call) and (inner := last_name(node.func))[:1].isupper():
            yield from _named_fields(node, inner) if _takes_fields(inner) else ()


def _in_options(models: Models, cls: Class, around: ast.AST) -> Iterator[_Lookup]:
    """The lookups in the `Meta` of a model, form or serializer, a view or an admin class."""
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
    for option in filter(None, map(_OPTIONS.fullmatch, options)):
        allowed, names = hosts if option["shown"] else (), _listed(options[option[0]])
        yield from (_Lookup(model, name, allowed) for name in names for model in found)


def _listed(node: ast.AST) -> Iterator[ast.AST]:
    if isinstance(node, ast.Call):
        yield from _named_fields(node, "") if last_name(node.func) in _CONSTRAINTS else ()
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


def _takes_fields(name: str) -> bool:
    return bool(_BY_KEYWORD.fullmatch(name) or _BY_STRING.fullmatch(name) or name in _EXPRESSIONS)
