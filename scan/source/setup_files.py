"""Read setup.cfg and setup.py, without running it, into the shape of a pyproject.toml."""

import ast
import re
from collections import Counter

from vibebot.scan.source.config import Table, ini_list, read_ini, strings, table
from vibebot.scan.source.memo import remembered
from vibebot.scan.source.text import Source

_PROJECT_KEYS = {
    "name": "name",
    "python_requires": "requires-python",
    "install_requires": "dependencies",
    "extras_require": "optional-dependencies",
}
_TOOL_KEYS = ("packages", "py_modules", "package_dir", "package_data", "include_package_data")
_COMPUTED = object()


@remembered
def read_setup_cfg(source: Source | None) -> Table:
    sections = read_ini(source)
    keywords = table(sections.get("metadata")) | table(sections.get("options"))
    keywords = {key.replace("-", "_"): value for key, value in keywords.items()}
    for key, text in keywords.items():
        if text.startswith(("file:", "attr:")):
            keywords[key] = _COMPUTED
        elif key == "package_dir":
            keywords[key] = _pairs(text)
        elif key == "packages" and text.startswith(("find:", "find_namespace:")):
            options = table(sections.get("options.packages.find")).items()
            found: Table = {name: ini_list(value) for name, value in options}
            keywords[key] = {"find": found | {"namespaces": "namespace" in text}}
        elif key in ("packages", "py_modules"):
            keywords[key] = ini_list(text)
    for key in ("extras_require", "entry_points", "package_data"):
        if f"options.{key}" in sections:
            keywords[key] = sections[f"options.{key}"]
    return _as_pyproject(keywords)


@remembered
def read_setup_py(source: Source | None) -> Table:
    """The arguments of `setup`, if it is called. Computed ones go in `project.dynamic`."""
    nodes = list(ast.walk(source.tree)) if source and source.tree else []
    calls = [node for node in nodes if isinstance(node, ast.Call)]
    setup = next((call for call in calls if _callee(call) == "setup"), None)
    if setup is None:
        return {}
    constants = _constants(nodes)
    keywords = {keyword.arg or "**": _value(keyword.value, constants) for keyword in setup.keywords}
    if keywords.pop("**", None):
        keywords = dict.fromkeys([*_PROJECT_KEYS, *_TOOL_KEYS], _COMPUTED) | keywords
    manifest = _as_pyproject(keywords)
    extensions = (call.args[:1] for call in calls if _callee(call).endswith("Extension"))
    built = [[_value(name, constants) for name in names] for names in extensions]
    manifest["tool"]["setuptools"]["ext-modules"] = [built, keywords.get("use_scm_version")]
    if {"dependencies", "optional-dependencies"} & set(manifest["project"]["dynamic"]):
        # Any list in the file may be what the computed requirements are made of.
        lists = (node.elts for node in nodes if isinstance(node, ast.List))
        maybe = [item.value for items in lists for item in items if isinstance(item, ast.Constant)]
        manifest["project"].setdefault("optional-dependencies", {"setup.py": maybe})
    return manifest


def _as_pyproject(keywords: Table) -> Table:
    known = {key: value for key, value in keywords.items() if value is not _COMPUTED}
    project = {new: known[old] for old, new in _PROJECT_KEYS.items() if old in known}
    project["dynamic"] = [
        new for old, new in _PROJECT_KEYS.items() if old in keywords.keys() - known
    ]
    groups = known.get("entry_points")
    if isinstance(groups, str):  # the older form: an INI file in a string
        groups = read_ini(Source.of(re.sub(r"(?m)^\s+", "", groups)))
    project["entry-points"] = {
        group: entries if isinstance(entries, dict) else _pairs("\n".join(strings(entries)))
        for group, entries in table(groups).items()
    }
    tool = {key.replace("_", "-"): known.get(key) for key in _TOOL_KEYS if key in keywords}
    tests = {"tests": known.get("tests_require")}
    return {"project": project, "tool": {"setuptools": tool}, "dependency-groups": tests}


def _pairs(text: str) -> dict[str, str]:
    """The table for lines of `name = value`."""
    parts = (line.partition("=") for line in text.splitlines())
    return {name.strip(): value.strip() for name, equals, value in parts if equals}


def _constants(nodes: list[ast.AST]) -> dict[str, ast.expr]:
    """The names that are assigned once, and never changed through a method or an index."""
    changes = Counter(n.id for n in nodes if isinstance(n, ast.Name) and type(n.ctx) is ast.Store)
    owners = (node.value for node in nodes if isinstance(node, ast.Attribute | ast.Subscript))
    changes.update(owner.id for owner in owners if isinstance(owner, ast.Name))
    return {
        target.id: node.value
        for node in nodes
        if isinstance(node, ast.Assign)
        for target in node.targets
        if isinstance(target, ast.Name) and changes[target.id] == 1
    }


def _value(node: ast.expr, constants: dict[str, ast.expr]) -> object:
    """What an expression stands for, or `_COMPUTED` if only running it could tell."""
    match node:
        case ast.Name(name) if name in constants:
            return _value(constants[name], {k: v for k, v in constants.items() if k != name})
        case ast.Call() if _callee(node) in ("find_packages", "find_namespace_packages"):
            given = dict(zip(("where", "exclude", "include"), node.args, strict=False))
            given |= {keyword.arg or "": keyword.value for keyword in node.keywords}
            options = {key: _value(value, constants) for key, value in given.items()}
            options["namespaces"] = "namespace" in _callee(node)
            return _COMPUTED if _COMPUTED in options.values() else {"find": options}
        case ast.Dict(keys, values) if None not in keys:
            items = [_value(item, constants) for item in (*keys, *values) if item]
            pairs = zip(map(str, items), items[len(keys) :], strict=False)
            return _COMPUTED if _COMPUTED in items else dict(pairs)
        case ast.List(elements) | ast.Tuple(elements) | ast.Set(elements):
            items = [_value(element, constants) for element in elements]
            return _COMPUTED if _COMPUTED in items else items
    return node.value if isinstance(node, ast.Constant) else _COMPUTED


def _callee(call: ast.Call) -> str:
    return str(getattr(call.func, "id", None) or getattr(call.func, "attr", ""))
