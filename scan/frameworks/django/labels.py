"""Models that the diff removed, and the labels such as "shop.Book" that still name them."""

import re
from collections.abc import Iterator

from vibebot.scan.frameworks.django.models import Models, is_migration
from vibebot.scan.frameworks.stale import StaleName, label, removal_of, replaced_files, strings
from vibebot.scan.index.module import read_module
from vibebot.scan.index.renames import DiffMap
from vibebot.scan.index.symbols import Class, Symbol
from vibebot.scan.source.change import Change

_HOME = re.compile(r"(.*?)(\w+)/models(\.py|/.*)")
_TAKES_LABEL = re.compile(
    r"\w*(ForeignKey|OneToOneField|ManyToManyField)|to|through|get_model|\w+_MODEL"
)


def stale(change: Change) -> Iterator[StaleName]:
    for old, line in _removed_models(change):
        home = _HOME.fullmatch(old.path)
        assert home
        for (path, start, text), site in strings(change.head, [old.name], "LookupError"):
            is_inside = path.startswith(f"{home[1]}{home[2]}/") and label(site) != "get_model"
            is_meant = text == f"{home[2]}.{old.name}" or (is_inside and text == old.name)
            if is_meant and _TAKES_LABEL.fullmatch(label(site)) and not is_migration(path):
                cause = removal_of(change, old, line)
                heirs = [s.name for s in DiffMap(change).successors(old) if s.path == old.path]
                successor = text.removesuffix(old.name) + heirs[0] if len(heirs) == 1 else ""
                yield StaleName(path, start, text, f"There is no model `{text}`.", cause, successor)


def _removed_models(change: Change) -> Iterator[tuple[Symbol, int]]:
    """Each removed model and its line. One that moved may keep its label by `app_label`."""
    head, models = change.head, Models(change.base)
    for old in replaced_files(change):
        home = _HOME.fullmatch(old)
        for node in read_module(change.base, old).classes if home else ():
            definition = re.compile(rf"class {node.name}\b")
            if definition.search(head.text(old)) or not models.is_model(Class(old, node)):
                continue
            namesakes = (p for p in head.mentioning([node.name]) if definition.search(head.text(p)))
            app = f"/{home[2]}/" if home else ""
            kept = (app in f"/{path}" or "app_label" in head.text(path) for path in namesakes)
            if not any(kept) and old not in change.renamed:
                yield Symbol(old, node.name), node.lineno
