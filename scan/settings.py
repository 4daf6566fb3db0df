"""What a project can set about the rules."""

from dataclasses import dataclass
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

    def enabled(self, rule: str) -> bool:
        return (self.select is None or rule in self.select) and rule not in self.ignore

    def excluded(self, path: str) -> bool:
        """Whether a pattern matches `path` or one of its folders, at any depth."""
        patterns = (p.removeprefix("./").removeprefix("**/").strip("/") for p in self.exclude)
        return any(fnmatchcase(f"/{path}/", f"*/{pattern}/*") for pattern in patterns)
