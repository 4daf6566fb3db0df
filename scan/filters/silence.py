"""What the project has marked, by a comment or by where a file lives, as not to be reported."""

import re
from collections.abc import Iterable

from vibebot.scan.finding import Finding
from vibebot.scan.source.codebase import Codebase, is_test_code, is_test_file
from vibebot.scan.source.memo import remembered
from vibebot.scan.source.text import Source

_NOQA = re.compile(r"#\s*noqa\b(?::\s*(?P<codes>[\w-]+(?:[,\s]+[\w-]+)*))?", re.IGNORECASE)
_FILE_NOQA = re.compile(rf"^#\s*(?:flake8|ruff|vibebot):{_NOQA.pattern[1:]}", re.I | re.M)
_IGNORE = re.compile(
    r"#\s*(?:(?:type|ty|pyright|pyrefly):\s*ignore(?:\s*\[([^]]*)\])?|pylint:\s*disable=?([^#]*))"
)
# Words of the codes that mypy, ty, Pyright and Pylint have for a rule's fault. They name the faults
# of the other rules too differently, so for those any code counts.
_CODES = {
    "undefined-name use-before-assignment": "name|defined|before|unresolved|unbound|E060",
    "broken-import missing-attribute missing-library-name": "import|attr|member|modul|E0[46]|E110",
    "bad-call bad-library-call": "call|argument(?!-?type)|parameter|keyword|-args|overload|E112",
    "wrong-type": "type|arg|assign|return|call|over|item|index|key|yield|dict|operator",
}
_SAMPLE_FOLDER = re.compile(r"_*(fixtures?|test[-_]?data|snapshots?)_*|.*\{\{.*")
_TEST_SAMPLE_FOLDER = re.compile(
    r"(.*[-_])?(data|cases|samples?|examples?|resources|inputs?|files|assets|corpus|golden|roots"
    r"|expected|invalid|broken|bad|templates?)([-_].*)?"
)
_TEMPLATE_FOLDER = re.compile(r"(.*[-_])?templates?")
_TEMPLATE_TAG = re.compile(r"^[^#'\"\n]*(?:\{\{ [\w.|() ]+ \}\}|\{%[- ]|\$\{?\w)", re.MULTILINE)


def has_noqa(codebase: Codebase, found: Finding, codes: tuple[str, ...] = ()) -> bool:
    """Whether a `noqa` on the line or the file names the rule or one of `codes`, or is bare."""
    source = codebase.source(found.path)
    if source is None:
        return False
    names = {found.rule, *codes}
    on_line = _NOQA.search(source.line(found.line))
    if on_line and not on_line["codes"]:
        return True
    comments = filter(None, (on_line, *_file_noqas(source)))
    return any(names.intersection(re.split(r"[,\s]+", c["codes"] or "")) for c in comments)


@remembered
def _file_noqas(source: Source) -> list[re.Match[str]]:
    return list(_FILE_NOQA.finditer(source.text)) if "noqa" in source.text.lower() else []


def is_excused(codebase: Codebase, found: Finding, lines: Iterable[int] = ()) -> bool:
    """Whether a comment on its line, or on one of `lines`, tells a type checker to ignore this."""
    source = codebase.source(found.path)
    words = next((words for rules, words in _CODES.items() if found.rule in rules.split()), "")
    comments = (c for n in (found.line, *lines) if source for c in _IGNORE.finditer(source.line(n)))
    named = (comment[1] or comment[2] or "all" for comment in comments)
    return any(re.search(rf"{words}|\b(all|misc)\b|General", codes, re.I) for codes in named)


@remembered
def is_sample(codebase: Codebase, path: str) -> bool:
    """Whether this is input for a test or a template, and not code that anything imports."""
    folders = path.split("/")[:-1]
    source = codebase.source(path)
    is_template = (
        source is not None
        and _TEMPLATE_TAG.search(source.text) is not None
        and (source.tree is None or any(map(_TEMPLATE_FOLDER.fullmatch, folders)))
    )
    is_data = any(map(_SAMPLE_FOLDER.fullmatch, folders)) or (
        is_test_code(path) and any(map(_TEST_SAMPLE_FOLDER.fullmatch, folders))
    )
    if is_data and is_test_file(path) and folders[-1] in ("data", "cases", "files", "examples"):
        return False  # as in tests/data/test_loader.py, which tests a package of that name
    return (is_data or is_template) and not _is_imported(codebase, path)


@remembered
def may_be_sample(codebase: Codebase, path: str) -> bool:
    """Whether this lies among the tests, yet no runner collects it and nothing imports it."""
    is_run = is_test_file(path) or path.endswith(("conftest.py", "__init__.py"))
    return is_test_code(path) and not is_run and not _is_imported(codebase, path)


def _is_imported(codebase: Codebase, path: str) -> bool:
    if not path.endswith(".py"):
        return False
    folder = path.rpartition("/")[0] + "/"
    importers = codebase.importers([path])
    return any(is_test_file(file) or not file.startswith(folder) for file in importers)
