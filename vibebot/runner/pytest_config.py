"""The little of a project's pytest settings that is needed before pytest runs."""

import configparser
import posixpath
import re
import tomllib
from contextlib import suppress
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cache

from vibebot.scan.source.codebase import Codebase, is_test_file

# In pytest's order of precedence, each with the section that makes it count.
_FILES = {
    "pytest.toml": "pytest",
    ".pytest.toml": "pytest",
    "pytest.ini": "pytest",
    ".pytest.ini": "pytest",
    "pyproject.toml": "tool.pytest",
    "tox.ini": "pytest",
    "setup.cfg": "tool:pytest",
}
_PLUGIN = re.compile(
    r"""(?:-p["', ]+|DJANGO_SETTINGS_MODULE *= *["']?|pytest11\W+[\w-]+\W*= *["']?)([\w.]+)"""
)


@dataclass(frozen=True)
class PytestConfig:
    """`home` is the folder that the tests are run from, `plugins` what it loads for all."""

    home: str = ""
    patterns: tuple[str, ...] = ()
    doctests: bool = False
    plugins: tuple[str, ...] = ()


class PytestConfigs:
    def __init__(self, codebase: Codebase) -> None:
        self._codebase = codebase
        self._in_folder = cache(self._find)

    def of(self, path: str) -> PytestConfig:
        return self._in_folder(posixpath.dirname(path))

    def holds_tests(self, path: str) -> bool:
        config, name = self.of(path), posixpath.basename(path)
        source = self._codebase.source(path)
        if source is None or not path.endswith(".py") or name == "conftest.py":
            return False
        if config.doctests and ">>>" in source.text:
            return True
        if config.patterns:
            return any(
                fnmatchcase(f"/{path}", f"*/{pattern}")
                if "/" in pattern
                else fnmatchcase(name, pattern)
                for pattern in config.patterns
            )
        return is_test_file(path) or (name.startswith("test") and "def test" in source.text)

    def is_plugin(self, path: str) -> bool:
        return self._codebase.module_name(path) in self.of(path).plugins

    def _find(self, folder: str) -> PytestConfig:
        for name, section in _FILES.items():
            source = self._codebase.source(posixpath.join(folder, name))
            text = source.text if source else ""
            options, plugins = _options(text, name, section), tuple(_PLUGIN.findall(text))
            if options is not None:
                patterns = tuple(options.get("python_files", "").split())
                doctests = "--doctest-modules" in options.get("addopts", "")
                return PytestConfig(folder, patterns, doctests, plugins)
        return self._in_folder(posixpath.dirname(folder)) if folder else PytestConfig()


def _options(text: str, name: str, section: str) -> dict[str, str] | None:
    """None if the file has no such section. What is wrong with a broken one, pytest will say."""
    with suppress(ValueError, LookupError, TypeError, AttributeError, configparser.Error):
        if not name.endswith(".toml"):
            parser = configparser.ConfigParser(interpolation=None, strict=False)
            parser.read_string(text)
            return dict(parser[section])
        table = tomllib.loads(text)
        for key in section.split("."):
            table = table[key]
        options = table.get("ini_options", table).items()
        return {k: " ".join(map(str, v)) if isinstance(v, list) else str(v) for k, v in options}
    return None
