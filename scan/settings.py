"""What a project can set about the rules."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from fnmatch import fnmatchcase


@dataclass(frozen=True)
class ScanSettings:
    """The top-level keys of `[tool.vibebot]`."""

    select: tuple[str, ...] | None = None
    ignore: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    builtins: tuple[str, ...] = ()
    max_module_lines: int = 1000
    max_module_definitions: int = 40
    max_folder_modules: int = 40
    # The tables of the projects further down, by folder.
    nested: Mapping[str, "ScanSettings"] = field(default_factory=dict, metadata={"derived": True})

    def of(self, path: str) -> "ScanSettings":
        """The nearest table to a file. It replaces those above it, and is not merged with them."""
        roots = (root for root in self.nested if path.startswith(f"{root}/"))
        return self.nested.get(max(roots, key=len, default=""), self)

    def enabled(self, rule: str, path: str | None = None) -> bool:
        """Whether a rule runs on this file or, with no `path`, on any."""
        tables = [self, *self.nested.values()] if path is None else [self.of(path)]
        return any((t.select is None or rule in t.select) and rule not in t.ignore for t in tables)

    def excluded(self, path: str) -> bool:
        """Whether a pattern matches `path` or one of its folders, at any depth.

        What an outer table excludes stays excluded, whatever settings it has of its own.
        """
        for root, inner in self.nested.items():
            if path.startswith(f"{root}/") and inner.excluded(path.removeprefix(f"{root}/")):
                return True
        patterns = (p.removeprefix("./").removeprefix("**/").strip("/") for p in self.exclude)
        return any(fnmatchcase(f"/{path}/", f"*/{pattern}/*") for pattern in patterns)
