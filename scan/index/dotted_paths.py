"""Tell a string that something will import from one that only looks like a dotted path."""

import ast
import re
from enum import Enum, auto

from vibebot.scan.index.nodes import dotted, last_name
from vibebot.scan.index.site import Site
from vibebot.scan.source.codebase import is_test_code

_SETTINGS_FILE = re.compile(r"(^|/)(\w*settings\w*|conf|\w*config|apps(?=\.py))(/|\.py$)")
# Where Django and its REST framework take nothing but an importable path.
_ALWAYS_IMPORTED = re.compile(
    r"INSTALLED_APPS|MIDDLEWARE|ROOT_URLCONF|[AW]SGI_APPLICATION|AUTHENTICATION_BACKENDS"
    r"|DATABASE_ROUTERS|PASSWORD_HASHERS|TEST_RUNNER|EMAIL_BACKEND|context_processors"
    r"|DEFAULT_[A-Z_]+_CLASS(ES)?|import_string|\(\)"
)
# The calls, keys and variables that usually hold one, wherever they are.
_USUALLY_IMPORTED = re.compile(
    r"class|handlers|include|locate|resolve_name|load_object|symbol_by_name|import_from_string"
    r"|(config_)?from_object|uvicorn\.run|handler[45]\d\d|default_app_config|pytest_plugins"
    r"|DJANGO_SETTINGS_MODULE|(override|modify)_settings"
)
# A logger is named after its module, and a table of old names lists what is gone on purpose.
_NEVER_IMPORTED = re.compile(
    r"^name$|(?i:logger|ignore|exclude|deprecat|legacy|obsolete|renamed|moved|alias|(^|_)old(_|$))"
)


class PathUse(Enum):
    """How sure it is that a string gets imported. A `CONSTANT` is one outside any settings."""

    CERTAIN = auto()
    LIKELY = auto()
    CONSTANT = auto()


def is_settings_file(path: str) -> bool:
    return _SETTINGS_FILE.search(path) is not None


def use_of(path: str, site: Site) -> PathUse | None:
    """How surely the string at `site` is imported. None if nothing suggests that it is."""
    labels = _labels(site)
    if labels == ["name"] and "AppConfig" in map(last_name, getattr(site.scope, "bases", ())):
        return PathUse.CERTAIN
    if not labels or any(map(_NEVER_IMPORTED.search, labels)) or "/migrations/" in f"/{path}":
        return None
    is_setting = is_settings_file(path) and labels[-1].isupper()
    if _ALWAYS_IMPORTED.fullmatch(labels[0]):
        is_used = is_setting or labels[0] in ("import_string", "()")
        return PathUse.CERTAIN if is_used and not is_test_code(path) else PathUse.LIKELY
    if is_setting or any(map(_USUALLY_IMPORTED.fullmatch, labels)):
        return PathUse.LIKELY
    is_constant = labels[-1].isupper() and all(type(s) is ast.ClassDef for s in site.scopes())
    return PathUse.CONSTANT if is_constant and not is_test_code(path) else None


def _labels(site: Site) -> list[str]:
    """The keys, keywords, calls and variable that a value is given to, innermost first.

    For "a.b" in `X = {"y": ["a.b"]}`, they are "y" and "X".
    """
    labels = []
    for parent, child in site.steps():
        match parent:
            case ast.Dict(keys, values) if child in values:
                labels.append(str(getattr(keys[values.index(child)], "value", "")))
            case ast.Dict(keys, values):  # Scrapy maps each path to its priority.
                if type(getattr(values[keys.index(child)], "value", None)) is not int:  # type: ignore[arg-type]
                    return []
            case ast.keyword(arg=str(name)):
                labels.append(name)
            case ast.Call(ast.Attribute(owner, "append" | "insert" | "extend" | "update")):
                return labels + _targets(owner)
            case ast.Call():
                labels.append(_role(parent, child))
            case ast.Assign([target, *_]) | ast.AugAssign(target) | ast.AnnAssign(target):
                return labels + _targets(target)
            case ast.Compare() | ast.Subscript() | ast.JoinedStr() | ast.Attribute():
                return []
            case ast.BinOp() if child is site.node:  # only a piece of a path
                return []
            case ast.stmt():
                break
    return labels


def _role(call: ast.Call, argument: ast.AST) -> str:
    """The function's name or, as in `environ.setdefault(KEY, path)`, the key."""
    match call.args:
        case [ast.Constant(str(key)), value] if value is argument and key.isupper():
            return key
    return "uvicorn.run" if dotted(call) == "uvicorn.run" else last_name(call)


def _targets(node: ast.AST) -> list[str]:
    """The keys and the variable of an assignment's target: ["y", "X"] for `X["y"]`."""
    if isinstance(node, ast.Subscript):
        return [str(getattr(node.slice, "value", "")), *_targets(node.value)]
    return [getattr(node, "attr", None) or getattr(node, "id", "")]
