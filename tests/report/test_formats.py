import json
import random
import re
from dataclasses import replace
from html.parser import HTMLParser

import cmarkgfm
import pytest
from cmarkgfm.cmark import Options
from jsonschema import Draft4Validator

from tests.helpers import ROOT
from tests.report.reports import commit, finding, report, stack, suggestion
from vibebot.errors import CannotRun
from vibebot.forge.blocks import OneClick
from vibebot.forge.diff import Anchor
from vibebot.forge.plan import comment_on
from vibebot.report import markdown, types
from vibebot.report.entries import entries_of
from vibebot.report.formats import MAX_REPORT_SIZE, parse, render
from vibebot.scan.finding import Cause, Skipped

SARIF = Draft4Validator(json.loads((ROOT / "tests/report/data/sarif-2.1.0.json").read_text()))
PIECES = [
    *"`\\\n\r <>[]()*_|~$&#-!\0\x1b\udc80",
    *["```", "\n\n", "    ", "word", "1.", "@octocat", "@org/team", "#12", "&#64;octocat"],
    *["<!-- vibebot {} -->", "</details>", "<img src=x>", "[a](b)", "![a](b)", "a@b.invalid"],
    *["https://a.invalid", "www.a.invalid", "\n::error::x", "##[error]x", "```suggestion\n"],
]
DICE = random.Random(0)
DRAWN = ("".join(DICE.choices(PIECES, k=DICE.randint(1, 8))) for _ in range(200))
ODD_TEXTS = ["12. item", "`a``b` <b>", *filter(str.strip, DRAWN)]


def everywhere(text):
    """A report with `text` in each field that comes from outside."""
    fields = {"path": text, "message": text, "rule": text, "cause": Cause(text, 1, text)}
    return report(
        finding(suggestion="s1", **fields),
        suggestions=(suggestion(text, title=text, note=text),),
        tests=types.Tests("inconclusive", 0, text, flaky=(text,)),
        skipped=(Skipped(text, text),),
        notices=(text,),
        **dict.fromkeys(["next_move", "answer", "branch", "head"], text),
    )


class Page(HTMLParser):
    """Markdown as GitHub's own parser reads it: the tags, and the text outside fences."""

    def __init__(self, markdown):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(cmarkgfm.github_flavored_markdown_to_html(markdown, Options.CMARK_OPT_UNSAFE))

    def handle_starttag(self, tag, attrs):
        if tag != "code":
            self.tags.append(tag)

    def handle_endtag(self, tag):
        self.handle_starttag(f"/{tag}" if tag != "code" else tag, [])

    def handle_comment(self, data):
        self.tags.append("comment")

    def handle_data(self, data):
        if self.tags[-1:] != ["pre"]:
            self.text += data


def comments(text):
    odd = everywhere(text)
    block = OneClick(Anchor(text, 3, 3), "x\n", frozenset(["s1"]))
    page, (entry, *_) = markdown.Page(odd), entries_of(odd)
    return [
        render(odd, "markdown"),
        comment_on(entry, page, block),
        comment_on(entry, page, None),
        comment_on(replace(entry, findings=entry.findings * 2, ignored=text), page, None),
    ]


def test_outside_text_never_changes_a_comments_structure_or_mentions_anyone():
    for text in ODD_TEXTS:
        for odd, plain in zip(comments(text), comments("word"), strict=True):
            page = Page(odd)
            assert page.tags == Page(plain).tags
            assert not re.search(r"@\w|[#!]\d|://", page.text)


def test_outside_text_issues_no_workflow_command():
    for text in ODD_TEXTS:
        for format in ("json", "markdown", "sarif", "github", "gitlab"):
            output = render(everywhere(text), format)
            commands = [line for line in output.splitlines() if line.lstrip().startswith("::")]
            assert len(commands) == (3 if format == "github" else 0)
            assert not re.search(r"##\[|[\0\r\x1b\udc80]", output)


def test_json_reads_back_the_same():
    for text in ODD_TEXTS:
        assert parse(render(everywhere(text), "json")) == everywhere(text)


def valid(**fields):
    return json.dumps(json.loads(render(report(finding()), "json")) | fields)


UNREADABLE = {
    "empty": ("", "not JSON"),
    "not text": (b"\x80\x81\x82", "not JSON"),
    "too deep": ("[" * 100_000, "not JSON"),
    "too large": (" " * (MAX_REPORT_SIZE + 1), "larger than 20 MB"),
    "not a report": ("[]", "schema None"),
    "a later schema": (valid(schema=2), "schema 2"),
    "a wrong type": (valid(findings=[{"line": "3"}]), r"findings\[0\].line"),
}


@pytest.mark.parametrize(("text", "words"), UNREADABLE.values(), ids=UNREADABLE)
def test_an_unreadable_report_is_refused(text, words):
    with pytest.raises(CannotRun, match=words):
        parse(text)


def test_a_stored_report_of_schema_1_is_still_read_and_keeps_its_fields():
    stored = (ROOT / "tests/report/data/report-1.json").read_text()
    assert holds(json.loads(render(parse(stored), "json")), json.loads(stored))


def holds(new, old):
    if isinstance(old, dict):
        return all(holds(new[key], value) for key, value in old.items())
    if isinstance(old, list):
        return len(new) == len(old) and all(map(holds, new, old))
    return new == old


def test_fields_from_a_later_release_are_ignored():
    assert parse(valid(later=1)) == report(finding())


def test_markdown_keeps_names_readable():
    text = render(report(finding(message="a_b and __init__ use `x_y[0]`")), "markdown")
    assert "a_b and __init__ use x_y[0]" in Page(text).text
    assert "`x_y[0]`" in text


@pytest.mark.parametrize(("branch", "shown"), [("vibebot/pr-7", True), ("x; make", False)])
def test_markdown_gives_a_command_only_for_our_branch(branch, shown):
    text = render(report(suggestions=(suggestion(),), branch=branch), "markdown")
    assert (f"git pull --ff-only origin {branch}" in text) == shown


@pytest.mark.parametrize("path", ["../../other/a.py", "a) [b](c.py"])
def test_a_link_stays_in_the_repository(path):
    links = markdown.Links("https://github.invalid/o/r/blob/abc")
    text = markdown.Page(report(finding(path=path)), links).summary()
    targets = re.findall('href="(.*?)"', cmarkgfm.github_flavored_markdown_to_html(text))
    assert targets in ([], ["https://github.invalid/o/r/blob/abc/a%29%20%5Bb%5D%28c.py#L3"])


def test_annotations():
    found = finding(path="a,b:c.py", message="100%\nsure", suggestion="s1")
    note = finding("f2", severity="note", message="m", cause=Cause("lib.py", 5, "renamed"))
    assert render(report(note, found, suggestions=(suggestion(),)), "github").splitlines() == [
        "::error file=a%2Cb%3Ac.py,line=3,col=12,title=vibebot%3A undefined-name"
        "::100%25%0Asure%0ASuggested fix: Correct the name",
        "::notice file=shop/orders.py,line=3,col=12,title=vibebot%3A undefined-name"
        "::m%0ACause: lib.py:5: renamed",
    ]


def sarif_results(subject):
    log = json.loads(render(subject, "sarif"))
    SARIF.validate(log)
    return log["runs"][0]["results"]


@pytest.mark.parametrize("subject", [report(), report(finding(line=0)), everywhere("a b")])
def test_sarif_is_valid(subject):
    assert len(sarif_results(subject)) == len(subject.findings)


def test_a_sarif_fingerprint_survives_moved_lines():
    first, second = (sarif_results(report(finding(line=line)))[0] for line in (3, 30))
    assert first["partialFingerprints"] == second["partialFingerprints"]
    assert "primaryLocationLineHash" not in first["partialFingerprints"]


def test_sarif_doubles_the_braces_in_every_message():
    text = render(everywhere("{0}"), "sarif")
    messages = re.findall(r'"(?:message|description)": {\s*"text": (".*")', text)
    assert len(messages) >= 3
    assert all("{{0}}" in one and "{" not in one.replace("{{", "") for one in messages)


@pytest.mark.parametrize("removed", [False, True])
def test_sarif_links_the_cause_unless_its_line_is_gone(removed):
    (result,) = sarif_results(report(finding(cause=Cause("lib.py", 5, "renamed", removed))))
    text = result["message"]["text"]
    assert "lib.py: renamed" in text
    linked = [int(id) for id in re.findall(r"\[.+?\]\((\d+)\)", text)]
    assert linked == [one["id"] for one in result.get("relatedLocations", [])]
    assert bool(linked) != removed


def test_gitlab_code_quality():
    found = finding(suggestion="s1"), finding("f2", line=0, severity="warning")
    subject = report(*found, suggestions=(suggestion(),), skipped=(Skipped("big.py", "large"),))
    error, warning, unchecked = json.loads(render(subject, "gitlab"))
    assert error == {
        "description": "`subtotl` is not defined\nSuggested fix: Correct the name",
        "check_name": "undefined-name",
        "fingerprint": "f1",
        "severity": "major",
        "location": {"path": "shop/orders.py", "lines": {"begin": 3}},
    }
    assert (warning["severity"], warning["location"]["lines"]) == ("minor", {"begin": 1})
    assert (unchecked["severity"], unchecked["location"]["path"]) == ("info", "big.py")
    assert json.loads(render(report(), "gitlab")) == []


SARIF_FIXES = {
    "replacement": ["a\nbad\nc\n", "a\ngood\nc\n"],
    "insertion and deletion": ["a\nb\nc\n", "new\na\nb\n"],
    "CRLF": ["a\r\nbad\r\n", "a\r\ngood\r\n"],
    "no last LF": ["a\nbad", "a\ngood"],
    "empty file": ["", "a\n"],
    "stacked": ["a\nb\nc\nd\n", "1\n2\na\nb\nc\nd\n", "1\nx\na\nb\nc\ny\n"],
}


@pytest.mark.parametrize("versions", SARIF_FIXES.values(), ids=SARIF_FIXES)
def test_a_sarif_fix_gives_the_tested_file(repo, versions):
    text, *later = versions
    commit(repo, {"a.py": text.encode()})
    fixes = stack(repo, [{"a.py": version.encode()} for version in later])
    (result,) = sarif_results(report(finding(suggestion="s1"), suggestions=fixes))
    starts = [0, *(end.end() for end in re.finditer("\n", text))]
    for change in reversed(result["fixes"][0]["artifactChanges"][0]["replacements"]):
        region = change["deletedRegion"]
        start, end = (
            starts[region[f"{e}Line"] - 1] + region[f"{e}Column"] - 1 for e in ("start", "end")
        )
        text = text[:start] + change["insertedContent"]["text"] + text[end:]
    assert text == later[-1]


def test_sarif_has_no_fix_that_needs_a_new_file(repo):
    commit(repo, {"a.py": "a\n"})
    fixes = stack(repo, [{"a.py": "b\n", "new.py": "a\n"}])
    assert "fixes" not in sarif_results(report(finding(suggestion="s1"), suggestions=fixes))[0]
