"""Which files a project's own test command would run, and with which runner."""

import posixpath
import re
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cache, cached_property
from itertools import pairwise

from vibebot.scan.source.codebase import Codebase
from vibebot.scan.source.config import lookup, read_ini, read_toml, strings

# In pytest's order of precedence, each with the section that makes it count. The
# first four count even when they are empty.
_FILES = {
    "pytest.toml": "pytest",
    ".pytest.toml": "pytest",
    "pytest.ini": "pytest",
    ".pytest.ini": "pytest",
    "pyproject.toml": "tool.pytest",
    "tox.ini": "pytest",
    "setup.cfg": "tool:pytest",
}
_PYTEST_STYLE = re.compile(r"^(?:(?:async )?def test|import pytest|from pytest)", re.MULTILINE)
_TEST_CLASS = re.compile(r"^class \w+\(|^def load_tests", re.MULTILINE)
_SETTINGS = re.compile(r"""DJANGO_SETTINGS_MODULE["'][\s\],=]+["']([\w.]+)""")


@dataclass(frozen=True)
class PytestConfig:
    """The settings in `file`, which is empty for the defaults. `plugins` are loaded for all."""

    file: str = ""
    patterns: tuple[str, ...] = ()
    doctests: bool = False
    doctest_globs: str = "test*.txt"
    plugins: tuple[str, ...] = ()
    django_settings: str = ""
    has_options: bool = False


class PytestConfigs:
    def __init__(self, codebase: Codebase) -> None:
        self._codebase = codebase
        self._in_folder = cache(self._find)
        self._uses_pytest = cache(self._has_pytest_files)

    def of(self, path: str) -> PytestConfig:
        return self._in_folder(posixpath.dirname(path))

    @cached_property
    def test_files(self) -> list[str]:
        self._codebase.load(path for path in self._codebase.modules if "test" in path)
        return list(filter(self._holds_tests, self._codebase.modules))

    def _holds_tests(self, path: str) -> bool:
        config, name = self.of(path), posixpath.basename(path)
        if not path.endswith(".py") or name == "conftest.py":
            return False
        if config.doctests and ">>>" in self._codebase.text(path):
            return True
        if config.patterns:
            return any(
                fnmatchcase(f"/{path}", f"*/{pattern}")
                if "/" in pattern
                else fnmatchcase(name, pattern)
                for pattern in config.patterns
            )
        if name.startswith("test_") or name.endswith("_test.py"):
            return True
        # unittest and Django also find tests.py and the like, which pytest passes over.
        has_cases = name.startswith("test") and _TEST_CLASS.search(self._codebase.text(path))
        return bool(has_cases) and (self.prefers_django(path) or not self.is_for_pytest(path))

    def manage_script(self, path: str) -> str:
        """The manage.py of the Django project around a file, if any."""
        scripts = (posixpath.join(folder, "manage.py") for folder in folders_above(path))
        return next((s for s in scripts if "django" in self._codebase.text(s).lower()), "")

    def prefers_django(self, path: str) -> bool:
        """Whether Django's own runner is the one for this file, even where pytest is installed."""
        if not self.manage_script(path) or self.of(path).django_settings:
            return False
        conftests = (posixpath.join(folder, "conftest.py") for folder in folders_above(path))
        has_conftest = any(map(self._codebase.snapshot.files.__contains__, conftests))
        return not has_conftest and not _PYTEST_STYLE.search(self._codebase.text(path))

    def django_settings(self, path: str) -> str:
        named = _SETTINGS.search(self._codebase.text(self.manage_script(path)))
        return self.of(path).django_settings or (named[1] if named else "")

    def home(self, path: str) -> str:
        """The folder that the test command for this file is typed in."""
        if self.prefers_django(path):
            return posixpath.dirname(self.manage_script(path))
        if self.of(path).file or "conftest.py" in self._codebase.snapshot.files:
            return posixpath.dirname(self.of(path).file)
        return self._codebase.project_of(path).root

    def has_threshold(self, home: str) -> bool:
        """Whether too little coverage may fail the project's run."""
        texts = (self._codebase.text(posixpath.join(home, n)) for n in (*_FILES, ".coveragerc"))
        return any(re.search("fail[-_]under", text) for text in texts)

    def is_plugin(self, path: str) -> bool:
        registered = self._codebase.project_of(path).entry_points
        plugins = {entry.module for entry in registered if entry.group == "pytest11"}
        return self._codebase.module_name(path) in {*plugins, *self.of(path).plugins}

    def is_for_pytest(self, path: str) -> bool:
        """Whether the project around `path` has settings, a conftest or a test in its style."""
        return bool(self.of(path).file) or self._uses_pytest(self._codebase.project_of(path).root)

    def _has_pytest_files(self, root: str) -> bool:
        own = [p for p in self._codebase.modules if self._codebase.project_of(p).root == root]
        names = {path: posixpath.basename(path) for path in own}
        tests = (path for path, name in names.items() if name.startswith("test_"))
        texts = map(self._codebase.text, tests)
        return "conftest.py" in names.values() or any(map(_PYTEST_STYLE.search, texts))

    def _find(self, folder: str) -> PytestConfig:
        for name, section in _FILES.items():
            source = self._codebase.source(posixpath.join(folder, name))
            data = read_toml(source) if name.endswith(".toml") else read_ini(source)
            options = lookup(data, f"{section}.ini_options") or lookup(data, section)
            if options is not None or (source and section == "pytest" and name != "tox.ini"):
                return _config(posixpath.join(folder, name), options)
        return self._in_folder(posixpath.dirname(folder)) if folder else PytestConfig()


def folders_above(path: str) -> list[str]:
    """The folders around `path`, nearest first: "a/b/c.py" gives "a/b", "a" and ""."""
    parts = path.split("/")
    return ["/".join(parts[:depth]) for depth in reversed(range(len(parts)))]


def matches(path: str, patterns: str) -> bool:
    """Whether the last part of `path` fits one of the shell patterns, which spaces separate."""
    return any(fnmatchcase(posixpath.basename(path), pattern) for pattern in patterns.split())


def _config(file: str, options: object) -> PytestConfig:
    def words(key: str) -> list[str]:
        return [word.strip("\"'") for word in " ".join(strings(lookup(options, key))).split()]

    arguments = words("addopts")
    settings = [value for flag, value in pairwise(arguments) if flag == "--ds"]
    settings += [word.removeprefix("--ds=") for word in arguments if word.startswith("--ds=")]
    settings += words("DJANGO_SETTINGS_MODULE")
    plugins = (*(value for flag, value in pairwise(arguments) if flag == "-p"), *settings)
    globs = re.findall(r"""--doctest-glob[= ]["']?(\S+)""", " ".join(arguments))
    return PytestConfig(
        file,
        tuple(words("python_files")),
        "--doctest-modules" in arguments,
        " ".join(globs) or PytestConfig.doctest_globs,
        plugins,
        next(iter(settings), ""),
        bool(arguments),
    )
