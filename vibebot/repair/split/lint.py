"""Bring the files of a split in line with the project's own ruff settings, if it has any."""

import json
import posixpath
import re
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory

from vibebot.scan.checker.ruff import run_ruff
from vibebot.scan.source.codebase import Codebase

_CONFIGS = ("pyproject.toml", "ruff.toml", ".ruff.toml")
_PIN = re.compile(rb"^[ \t]*[\w.]*required-version[ \t]*=.*", re.MULTILINE)
_EXTENDED = re.compile(rb"""^[ \t]*extend[ \t]*=[ \t]*["'](.+?)["']""", re.MULTILINE)
# What a re-export, or an import copied to new company, can set off.
_IMPORT_RULES = ("E402", "F401", "PLC0414", "PLC2701", "TC00", "TID252")


def follow_ruff(
    codebase: Codebase, texts: Mapping[str, str], old_path: str, workdir: Path
) -> tuple[dict[str, str], list[str]]:
    """The tidied texts, and the rules that they break though the files before them did not."""
    files = codebase.snapshot.files
    configs = _settings(codebase, {p for p in files if posixpath.basename(p) in _CONFIGS})
    in_manifest = any(project.tool("ruff") for project in codebase.projects.values())
    if not in_manifest and not any(path.endswith("ruff.toml") for path in configs):
        return dict(texts), []
    with TemporaryDirectory(dir=workdir) as folder:
        # Empty files are enough for ruff to tell the project's imports from the others.
        for path, data in (dict.fromkeys([*codebase.modules, *texts], b"") | configs).items():
            if ".." not in path.split("/"):
                Path(folder, path).parent.mkdir(parents=True, exist_ok=True)
                Path(folder, path).write_bytes(data)
        tidied, broken = {}, set[str]()
        for path, text in texts.items():
            before = path if path in files else old_path
            tidied[path], rules = _Ruff(folder).tidy(path, text, before, codebase.text(before))
            broken |= rules
    return tidied, sorted(broken)


def _settings(codebase: Codebase, paths: set[str]) -> dict[str, bytes]:
    """Read ruff's config files and those they extend, dropping any `required-version`."""
    configs: dict[str, bytes] = {}
    while found := codebase.snapshot.read(paths - configs.keys()):
        for path, data in found.items():
            configs[path] = _PIN.sub(b"", data)
            named = (name.decode(errors="replace") for name in _EXTENDED.findall(data))
            paths |= {posixpath.normpath(posixpath.join(path, "..", name)) for name in named}
    return configs


class _Ruff:
    def __init__(self, folder: str) -> None:
        self._folder = folder

    def tidy(self, path: str, text: str, old_path: str, old_text: str) -> tuple[str, set[str]]:
        """Sort and format only where the old file shows that the project does."""
        known = self._check(old_path, old_text).keys()
        formatted = self._format(old_path, old_text) == old_text
        if "I001" not in known:
            text = self._sort(path, text)
        text = self._format(path, text) if formatted else text
        lines = text.split("\n")
        for rule, rows in self._check(path, text).items():
            for row in rows if rule not in known and rule.startswith(_IMPORT_RULES) else ():
                lines[row - 1] += (
                    f", {rule}" if "# noqa:" in lines[row - 1] else f"  # noqa: {rule}"
                )
        text = "\n".join(lines)
        return text, self._check(path, text).keys() - known

    def _check(self, path: str, text: str) -> dict[str, set[int]]:
        rows = defaultdict(set)
        options = ("--no-fix", "--no-fix-only", "--output-format=json")
        for found in json.loads(self._run(path, text, "check", "--exit-zero", *options) or "[]"):
            rows[str(found["code"])].add(found["noqa_row"] or found["location"]["row"])
        return rows

    def _sort(self, path: str, text: str) -> str:
        only = ("--fixable=I001", "--config=lint.extend-fixable=[]")
        return self._run(path, text, "check", "--fix-only", *only) or text

    def _format(self, path: str, text: str) -> str:
        return self._run(path, text, "format", "--config=format.line-ending='lf'") or text

    def _run(self, path: str, text: str, *arguments: str) -> str:
        return run_ruff(text, *arguments, f"--stdin-filename={path}", folder=self._folder)
