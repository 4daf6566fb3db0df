"""Templates that the diff deleted or moved, and what still asks for them."""

import re
from collections.abc import Iterator

from vibebot.scan.filters.dynamic_names import is_ignored
from vibebot.scan.finding import Cause
from vibebot.scan.frameworks.stale import Spelling, StaleName, label, strings
from vibebot.scan.source.change import Change
from vibebot.scan.source.codebase import Codebase
from vibebot.scan.source.memo import remembered

_TEMPLATE = re.compile(r"(?:.*?/)??(?:templates|jinja2)/(.+\.(?!pyc?$|png$|jpe?g$|gif$|ico$)\w+)")
_INERT = re.compile(
    r"\{#.*?#\}|(?s:\{%\s*(comment|verbatim|raw)\b.*?\{%\s*end\1\b)",
)
_LOADING_TAG = re.compile(
    r"""\{%-?\s*(?:extends|include|import|from)\s+["']([^"']+)["'](?!\s*(?:\||ignore missing))"""
)
_LOADS = re.compile(
    r"render(_to_string|_to_response|_template)?|\w*TemplateResponse|inclusion_tag"
    r"|assertTemplateUsed|(\w+_)?template(_name|_path)?",
    re.IGNORECASE,
)
# A project's file in one of these folders usually overrides one that Django itself ships.
_DJANGOS_OWN = ("admin", "admin_doc", "auth", "django", "gis", "registration", "sitemap")
_DOTTED = re.compile(r"""["']([\w.]+)["']""")


def stale(change: Change) -> Iterator[StaleName]:
    head = change.head
    gone = {name: old for old in (*change.deleted, *change.renamed) if (name := _name(old))}
    gone = {name: old for name, old in gone.items() if not _is_supplied(head, name)}
    gone = {name: old for name, old in gone.items() if not _is_installed(head, old, name)}
    # A file that git now ignores is made by a build step.
    gone = {name: old for name, old in gone.items() if not is_ignored(head, old)}
    if not gone:
        return
    in_code = strings(head, gone, "TemplateDoesNotExist")
    uses = [use for use, site in in_code if _LOADS.fullmatch(label(site))]
    for path, start, name in (*uses, *in_templates(head, _LOADING_TAG)):
        if old := gone.get(name):
            new = change.renamed.get(old, "")
            fate = f"was renamed to {new}" if new else "was deleted"
            cause = Cause(new or old, 1, f"{old} {fate}", removed=not new)
            message = f"There is no template `{name}`."
            certain = not (_may_be_a_librarys(head, old, name) or is_abandoned(change, path))
            yield StaleName(path, start, name, message, cause, _name(new), certain)


def in_templates(codebase: Codebase, tag: re.Pattern[str]) -> Iterator[Spelling]:
    """The first group of `tag` in every template, outside comments."""
    paths = [path for path in codebase.snapshot.files if _name(path) or path.endswith(".html")]
    codebase.load(paths)
    for path in paths:
        text = _INERT.sub(lambda inert: " " * len(inert[0]), codebase.text(path))
        yield from (Spelling(path, match.start(1), match[1]) for match in tag.finditer(text))


def is_abandoned(change: Change, path: str) -> bool:
    """Whether this is a template that code led to before the diff, and no longer does."""
    old = change.old_path(path) or ""
    return bool(_name(path)) and not _is_used(change.head, path) and _is_used(change.base, old)


def _is_used(codebase: Codebase, path: str) -> bool:
    names = [_name(path)] if _name(path) else []
    for name in names:
        names += sorted(_loaders(codebase).get(name, set()) - {*names, ""})
    return bool(codebase.mentioning(names))


@remembered
def _loaders(codebase: Codebase) -> dict[str, set[str]]:
    """For each template, the templates that include or extend it."""
    found: dict[str, set[str]] = {}
    for path, _, name in in_templates(codebase, _LOADING_TAG):
        found.setdefault(name, set()).add(_name(path))
    return found


def _name(path: str) -> str:
    """What a loader calls this file, or "" if it is no template."""
    match = _TEMPLATE.fullmatch(path)
    return match[1] if match else ""


def _is_supplied(codebase: Codebase, name: str) -> bool:
    """Whether another file can serve this name: settings can make any folder a source."""
    if name.partition("/")[0].removesuffix(".xml") in _DJANGOS_OWN:
        return True
    namesakes = (path for path in codebase.snapshot.files if f"/{path}".endswith(f"/{name}"))
    return any(_name(path) in ("", name) or _is_listed(codebase, path, name) for path in namesakes)


def _is_listed(codebase: Codebase, path: str, name: str) -> bool:
    """Whether the settings name the subfolder of `templates` that `name` now lies in."""
    folder = _name(path).removesuffix(name).rstrip("/")
    pattern = re.compile(rf"""templates["'/, ]+{re.escape(folder)}/?["']""")
    return any(pattern.search(codebase.text(file)) for file in codebase.mentioning(["DIRS"]))


def _is_installed(codebase: Codebase, path: str, name: str) -> bool:
    """Whether a library has a template of this name, which the project's file only overrode."""
    environment, owners = codebase.environment_of(path), ("*", "*/*", "*/*/*")
    folders = environment.site_packages if environment else []
    found = (file for f in folders for o in owners for file in f.glob(f"{o}/templates"))
    return any((folder / name).is_file() for folder in found)


def _may_be_a_librarys(codebase: Codebase, path: str, name: str) -> bool:
    """Whether its first folder is named after a library's app or, if none can be read, may be."""
    folder, slash, _ = name.partition("/")
    is_own = any(f"/{folder}/" in f"/{module[:-3]}/" for module in codebase.modules)
    if slash and not is_own and not codebase.environment_of(path):
        return True
    files = codebase.mentioning(["INSTALLED_APPS"])
    apps = ((app, path) for path in files for app in _DOTTED.findall(codebase.text(path)))
    foreign = (app for app, path in apps if not codebase.resolve(app.partition(".")[0], path))
    return any(folder in (*app.split("."), app.removeprefix("django_")) for app in foreign)
