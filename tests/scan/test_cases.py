"""Run the diffs in cases/*.txt through the scan.

`=== title` starts a case and `--- path` a file (`--- old -> new` a renamed one). A line that starts
with `-` is only in the base, one with `+` only in the head. `#! rule name` ends each line that must
get an error, whose column must be on that name; no other line may get one. A line
that ends in `#! warning rule name` must get that warning. What follows ` => `
in a title must be in the files that the fixes by rule produce.
"""

import re
from dataclasses import replace
from pathlib import Path

import pytest

from tests.repair.rules.shop import propose_for
from vibebot.scan.run import scan
from vibebot.scan.settings import ScanSettings
from vibebot.scan.source.change import Change

UNPOINTED = ("circular-import", "stdlib-shadowed", "unpackaged-module")


def sections(text, mark):
    parts = re.split(rf"^{mark} (.*)\n", text, flags=re.MULTILINE)
    return zip(parts[1::2], parts[2::2], strict=True)


def side(lines, sign):
    kept = [line.removeprefix(sign) for line in lines if line[:1] == sign or line[:1] not in "+-"]
    return kept if kept or not lines else None


def content(lines):
    return "".join(re.sub(r" *#!.*", "", line) for line in lines).encode()


def parse(text):
    before, edits, renames, expected = {"shop/__init__.py": b""}, {}, {}, []
    for title, body in sections(text.rstrip("\n") + "\n", "---"):
        old, _, new = title.partition(" -> ")
        lines = body.splitlines(keepends=True)
        was, now = side(lines, "-"), side(lines, "+")
        if was is not None:
            before[old] = content(was)
        if new:
            edits[old], renames[new] = None, old
        if new or was != now:
            edits[new or old] = None if now is None else content(now)
        for number, line in enumerate(now or (), 1):
            expected += [(new or old, number, mark.strip()) for mark in line.split("#!")[1:]]
    change = Change.between(before, edits)
    deleted = change.deleted - set(renames.values())
    return replace(change, changed={**change.changed, **renames}, deleted=deleted), expected


def mark_of(found):
    words = f"{found.severity} {found.rule} {found.name}".removeprefix("error ")
    return found.path, found.line, words.strip()


CASES = {
    f"{file.stem}: {title}": body
    for file in sorted(Path(__file__).with_name("cases").glob("*.txt"))
    for title, body in sections(file.read_text(encoding="utf-8"), "===")
}


@pytest.mark.parametrize("title", CASES)
def test_case(title, checker):
    change, expected = parse(CASES[title])
    result = scan(change, ScanSettings(), checker)
    errors = [found for found in result.findings if found.severity == "error"]
    warnings = {mark for mark in expected if mark[2].startswith("warning ")}
    assert sorted(map(mark_of, errors)) == sorted(m for m in expected if m not in warnings)
    assert warnings <= set(map(mark_of, result.findings))
    assert all("does not parse" in file.reason for file in result.skipped)
    for found in errors:
        if found.rule not in UNPOINTED:
            line = change.head.source(found.path).line(found.line)
            assert line[found.column - 1 :].startswith(found.name)
            assert found.path in change.changed or found.cause.path in (
                *change.changed,
                *change.deleted,
            )


@pytest.mark.parametrize("title", [title for title in CASES if " => " in title])
def test_fix(title, checker):
    change, _ = parse(CASES[title])
    patches, _ = propose_for(change, checker)
    fixed = b"\n".join(data for patch in patches for data in patch.files.values()).decode()
    assert title.partition(" => ")[2] in fixed
