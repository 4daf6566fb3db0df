"""The little of a project's pytest settings that is needed before pytest runs."""

import posixpath
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cache
from itertools import pairwise

from vibebot.scan.source.codebase import Codebase, is_test_file
from vibebot.scan.source.config import lookup, read_ini, read_toml, strings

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


@dataclass(frozen=True)
class PytestConfig:
    """`home` is the folder that the tests are run from, `plugins` what it loads for all.

    `is_written` is false for the defaults, which hold where no file has a section for pytest.
    """

    home: str = ""
    patterns: tuple[str, ...] = ()
    doctests: bool = False
    plugins: tuple[str, ...] = ()
    is_written: bool = False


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
        registered = self._codebase.project_of(path).entry_points
        plugins = {entry.module for entry in registered if entry.group == "pytest11"}
        return self._codebase.module_name(path) in {*plugins, *self.of(path).plugins}

    def _find(self, folder: str) -> PytestConfig:
        for name, section in _FILES.items():
            source = self._codebase.source(posixpath.join(folder, name))
            data = read_toml(source) if name.endswith(".toml") else read_ini(source)
            options = lookup(data, f"{section}.ini_options") or lookup(data, section)
            if options is not None:
                return _config(folder, options)
        return self._in_folder(posixpath.dirname(folder)) if folder else PytestConfig()


def _config(folder: str, options: object) -> PytestConfig:
    def words(key: str) -> list[str]:
        return [word.strip("\"'") for word in " ".join(strings(lookup(options, key))).split()]

    arguments = words("addopts")
    plugins = [value for flag, value in pairwise(arguments) if flag in ("-p", "--ds")]
    plugins += [word.removeprefix("--ds=") for word in arguments if word.startswith("--ds=")]
    plugins += words("DJANGO_SETTINGS_MODULE")
    patterns, doctests = tuple(words("python_files")), "--doctest-modules" in arguments
    return PytestConfig(folder, patterns, doctests, tuple(plugins), is_written=True)
