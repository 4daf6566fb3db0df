"""Run the diffs in cases/slips/*.txt, written as for test_cases.py, through the rules for slips.

`#! rule` ends each line that must get a finding, and no other line may get one. `=> code` after
the rule is that line once it is fixed; without it, no fix may be offered.
"""

from pathlib import Path

import pytest

from tests.helpers import change
from tests.scan.test_cases import parse, sections
from vibebot.scan.index.renames import DiffMap
from vibebot.scan.registry import RULES
from vibebot.scan.run import scan
from vibebot.scan.settings import ScanSettings
from vibebot.scan.source.edits import edited_files

CASES = {
    f"{file.stem}: {title}": body
    for file in sorted(Path(__file__).with_name("cases").glob("slips/*.txt"))
    for title, body in sections(file.read_text(encoding="utf-8"), "===")
}
LABEL = "def label(order):\n{}    if order.user:\n        name = order.user\n    return name{}\n"


def slips(diff, checker):
    findings = scan(diff, ScanSettings(), checker).findings
    return [f for f in findings if RULES[f.rule].severity != "error" and not RULES[f.rule].advice]


def outcome(diff, found, checker):
    fixer = RULES[found.rule].fix
    for fix in fixer(DiffMap(diff), found) if fixer else ():
        fixed = diff.patched(edited_files(diff.head, fix.edits))
        assert len(slips(fixed, checker)) == len(slips(diff, checker)) - 1
        return f"{found.rule} => {fixed.head.source(found.path).line(found.line).strip()}"
    return found.rule


@pytest.mark.parametrize("title", CASES)
def test_case(title, checker):
    diff, expected = parse(CASES[title])
    found = [(f.path, f.line, outcome(diff, f, checker)) for f in slips(diff, checker)]
    assert sorted(found) == sorted(expected)


def test_a_slip_is_a_warning_that_shows_the_line_which_the_diff_removed(checker):
    diff = change({"a.py": LABEL.format("    name = ''\n", "")}, {"a.py": LABEL.format("", "")})
    [found] = scan(diff, ScanSettings(), checker).findings
    assert (found.rule, found.severity, found.line) == ("possibly-unbound", "warning", 4)
    assert "line 3 assigns it" in found.message
    assert (found.cause.line, found.cause.removed) == (2, True)
    assert found.cause.message == "The diff removed `name = ''`."


@pytest.mark.parametrize("comment", ["# noqa: possibly-unbound", "# type: ignore"])
def test_a_comment_silences_a_slip(comment, checker):
    diff = change({}, {"a.py": LABEL.format("", f"  {comment}")})
    assert not scan(diff, ScanSettings(), checker).findings


def test_a_fix_keeps_the_form_of_the_file(checker):
    saved = "\ufeffdef f(é):\r\n\tprint('é', {}'{{é}}')\r\n"
    diff = change({}, {"a.py": saved.format("").encode()})
    [found] = slips(diff, checker)
    [fix] = RULES[found.rule].fix(DiffMap(diff), found)
    assert edited_files(diff.head, fix.edits) == {"a.py": saved.format("f").encode()}


def test_code_that_is_nested_very_deeply_is_no_crash(checker):
    total = " + ".join(["a"] * 900)
    body = f"def f(a):\n    if a:\n        b = 1\n    if {total}:\n        b\n"
    assert {f.rule for f in slips(change({}, {"a.py": body}), checker)} <= {"possibly-unbound"}


def warnings_of(before, after, checker):
    found = scan(change(before, after), ScanSettings(), checker).findings
    assert all(each.severity != "error" for each in found)
    return [(each.rule, each.line) for each in found if each.severity == "warning"]


CONDITIONS = """\
class Job:
    hook = None
    def is_ready(self): ...
    def check(self) -> tuple[bool, str]: ...
    def run(self, kind, items):
        if self.is_ready: ...
        if not self.check(): ...
        if kind == "a" or "b": ...
        if self.is_ready() and self.check()[0] and not self.hook: ...
        if kind == "a" or True: ...
        return kind == "a" and "yes" or "no"
"""


def test_a_condition_that_is_never_false_is_a_warning_if_it_is_new(checker):
    found = warnings_of({}, {"a.py": CONDITIONS}, checker)
    assert found == [("constant-condition", line) for line in (6, 7, 8)]
    assert not warnings_of({"a.py": CONDITIONS}, {"a.py": f"{CONDITIONS}        ...\n"}, checker)


def test_a_near_miss_is_a_warning_where_setattr_may_supply_attributes(checker):
    code = (
        "class Link:\n    def __init__(self, key):\n        self.managed = True\n"
        "        setattr(self, key, 1)\n    def up(self):\n"
        "        print(self.port)\n        return self.manged\n"
    )
    assert warnings_of({}, {"a.py": code}, checker) == [("missing-attribute", 7)]


def test_a_class_that_became_abstract_and_that_nothing_uses_is_a_warning(checker):
    code = "import abc\nclass Store(abc.ABC):\n    {}\nclass Cached(Store): ...\n"
    after = code.format("@abc.abstractmethod\n    def drop(self): ...")
    found = warnings_of({"a.py": code.format("...")}, {"a.py": after}, checker)
    assert found == [("abstract-class", 5)]


@pytest.mark.parametrize(
    "body",
    [
        "if a > 1:\n        x = 1\n    is_big = a > 1\n    if is_big:\n        return x",
        "if a.has(b):\n        x = 1\n    assert a.has(b)\n    return x",
        "match a:\n        case 1: x = 1\n        case 2: x = 2\n    return x",
        "if a:\n        x = 1\n    else:\n        assert False\n    return x",
    ],
    ids=["through a flag", "asserted", "all cases listed", "unreachable branch"],
)
def test_a_variable_is_not_possibly_unbound_if_the_author_has_seen_to_it(body, checker):
    assert not warnings_of({}, {"a.py": f"def f(a, b):\n    {body}\n"}, checker)


def test_a_module_that_hides_a_standard_one_which_nothing_needs_is_a_warning(checker):
    assert warnings_of({}, {"calendar.py": "x = 1"}, checker) == [("stdlib-shadowed", 1)]
    assert not warnings_of({}, {"src/calendar.py": "x = 1", "a.py": "import src.calendar"}, checker)
