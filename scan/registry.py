"""Every rule that the files and packages in `scan/rules/` declare."""

from importlib import import_module
from pkgutil import iter_modules

from vibebot.scan import rules
from vibebot.scan.rule import Rule


def _declared() -> list[Rule]:
    files = iter_modules(rules.__path__, f"{rules.__name__}.")
    values = (value for file in files for value in vars(import_module(file.name)).values())
    return sorted({v for v in values if isinstance(v, Rule)}, key=lambda r: (r.rank, r.name))


RULES = {rule.name: rule for rule in _declared()}
