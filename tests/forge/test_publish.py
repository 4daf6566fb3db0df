import json
import re
from dataclasses import replace

import pytest

from tests.forge.standin import BOT, WEB
from tests.helpers import ORDERS, ROOT, TYPO
from tests.report.reports import commit, finding, report, stack, suggestion
from vibebot.errors import CannotRun
from vibebot.forge.marker import Marker, write_marker
from vibebot.forge.publish import Outdated
from vibebot.report import types
from vibebot.scan.finding import Cause, Skipped

LIB = "def keep():\n    pass\n\n\ndef total():\n    pass\n"
APP = "from lib import total\n"


def anchors(github):
    return [(one["path"], one["line"], one["side"]) for one in github.comments]


def numbered(count):
    return "".join(f"value_{n} = {n}\n" for n in range(count))


@pytest.mark.smoke
def test_one_review_and_one_summary(github, post, typo):
    post(typo)
    assert github.writes == ["POST /pulls/7/reviews", "POST /issues/7/comments"]
    assert github.reviews[0]["commit_id"] == github.head
    assert anchors(github) == [("shop/orders.py", 3, "RIGHT")]
    assert "`subtotl` is not defined" in github.comments[0]["body"]
    assert "Mends a failing test: 2 tests run" in github.comments[0]["body"]
    assert github.accept_suggestions() == {"shop/orders.py": ORDERS}
    assert f"{WEB}/blob/{github.head}/shop/orders.py#L3" in github.summary


def test_a_clean_pull_request_gets_no_comment(github, post, typo):
    post(report(head=github.head))
    assert github.writes == []


@pytest.mark.parametrize(
    ("edits", "cause", "anchor"),
    [
        pytest.param(
            {"lib.py": LIB.replace("total", "sum_up")},
            Cause("lib.py", 5, "renamed"),
            ("lib.py", 5, "RIGHT"),
            id="renamed function",
        ),
        pytest.param(
            {"lib.py": "def keep():\n    pass\n"},
            Cause("lib.py", 5, "removed", removed=True),
            ("lib.py", 5, "LEFT"),
            id="removed function",
        ),
        pytest.param(
            {"lib.py": None},
            Cause("lib.py", 1, "deleted", removed=True),
            ("lib.py", 1, "LEFT"),
            id="deleted file",
        ),
        pytest.param(
            {"lib.py": None, "core.py": LIB.replace("def total():\n", "")},
            Cause("lib.py", 5, "removed", removed=True),
            ("core.py", 5, "LEFT"),
            id="removed from a renamed file",
        ),
    ],
)
def test_breaks_in_untouched_files_share_a_comment_on_their_cause(
    repo, github, post, edits, cause, anchor
):
    github.push(commit(repo, {"lib.py": LIB, "a.py": APP, "b c.py": APP}), commit(repo, edits))
    found = [finding("f1", "a.py", 1, cause=cause), finding("f2", "b c.py", 1, cause=cause)]
    post(report(*found, head=github.head))
    assert anchors(github) == [anchor]
    for path in ("a.py", "b%20c.py"):
        assert f"{WEB}/blob/{github.head}/{path}#L1" in github.comments[0]["body"]


@pytest.mark.parametrize(
    "fields",
    [{"path": "tests/test_orders.py"}, {"line": 7}, {"line": -1}, {"severity": "note"}],
    ids=["untouched file", "outside the hunk", "no such line", "a note"],
)
def test_what_has_no_line_comment_is_in_the_summary(github, post, typo, fields):
    post(report(finding(**fields), head=github.head))
    assert github.writes == ["POST /issues/7/comments"]
    assert "`subtotl` is not defined" in github.summary


def test_a_file_too_large_for_a_patch(github, post, typo):
    del github.files[0]["patch"]
    post(typo)
    assert github.comments == []
    assert "+    return subtotal + subtotal * rate" in github.summary


@pytest.mark.parametrize("login", [BOT, "a-person"])
def test_a_rerun_writes_nothing(github, post, typo, login):
    github.login = login
    post(typo)
    post(typo)
    assert len(github.writes) == 2


def test_a_force_push_keeps_the_comment_and_its_block(repo, github, post, typo):
    post(typo)
    repo.git("reset", "--hard", github.base)
    github.push(github.base, commit(repo, {"shop/orders.py": "# Orders\n" + TYPO}))
    fixes = stack(repo, [{"shop/orders.py": "# Orders\n" + ORDERS}])
    post(report(finding(line=4, suggestion="s1"), suggestions=fixes, head=github.head))
    assert (len(github.reviews), len(github.comments)) == (1, 1)
    assert github.accept_suggestions() == {"shop/orders.py": "# Orders\n" + ORDERS}
    assert github.head[:7] in github.summary


def test_a_finding_is_not_raised_again_once_its_thread_is_outdated(repo, github, post, typo):
    post(typo)
    still_wrong = TYPO.replace("* rate", "* rate  # on purpose")
    github.push(github.base, commit(repo, {"shop/orders.py": still_wrong}))
    fixes = stack(repo, [{"shop/orders.py": still_wrong.replace("subtotl", "subtotal")}])
    post(replace(typo, suggestions=fixes, head=github.head))
    assert anchors(github) == [("shop/orders.py", None, "RIGHT")]
    assert "+    return subtotal + subtotal * rate  # on purpose" in github.summary


def test_a_new_finding_on_the_same_line_is_raised_alone(github, post, typo):
    post(report(finding(), head=github.head))
    post(report(finding(), finding("f2", message="another"), head=github.head))
    assert "another" in github.comments[1]["body"]
    assert "subtotl" not in github.comments[1]["body"]


def test_a_block_comes_and_goes_with_its_proof(github, post, typo):
    unfixed = report(finding(), head=github.head)
    post(unfixed)
    post(typo)
    assert github.accept_suggestions() == {"shop/orders.py": ORDERS}
    post(report(head=github.head))
    assert github.accept_suggestions() == {}
    assert len(github.comments) == 1


def test_the_summary_remembers_what_was_fixed(github, post, typo):
    post(typo)
    for _ in range(2):
        post(report(head=github.head))
        assert "no findings" in github.summary
        assert "Fixed since an earlier review (1)" in github.summary
        assert "undefined-name in `shop/orders.py`" in github.summary
    post(typo)
    assert "Fixed since" not in github.summary


@pytest.mark.parametrize(
    "fields",
    [{"tests": types.Tests("inconclusive", 0)}, {"skipped": (Skipped("shop/orders.py", "big"),)}],
    ids=["tests gave no verdict", "file skipped"],
)
def test_what_was_not_checked_is_not_called_fixed(github, post, typo, fields):
    post(report(finding(rule="test-failure"), head=github.head))
    post(report(head=github.head, **fields))
    assert "Fixed since" not in github.summary
    post(report(head=github.head))
    assert "Fixed since" in github.summary


@pytest.mark.parametrize(
    "fields",
    [
        {"skipped": (Skipped(".", "ty failed"),)},
        {"tests": types.Tests("skipped", 0, "--scan-only")},
        {"scope": ("docs",)},
        {"conflict": "NEWS"},
        {"findings": (finding("f2", rule="syntax-error", line=1, message="bad"),)},
    ],
    ids=lambda fields: next(iter(fields)),
)
def test_a_narrower_review_says_that_it_did_not_recheck(github, post, typo, fields):
    post(typo)
    for _ in range(2):
        post(replace(report(head=github.head), **fields))
        body = github.comments[0]["body"]
        assert body.count("**Not rechecked**") == 1 and "`subtotl` is not defined" in body
        assert github.accept_suggestions() == {} and "Fix 1" not in body
        assert "Fixed" not in github.summary and "not rechecked (1)" in github.summary


@pytest.mark.parametrize("may_resolve", [True, False])
def test_a_thread_closes_and_reopens_with_its_finding(github, post, typo, may_resolve):
    github.may_resolve, github.page_size = may_resolve, 1
    theirs = {"id": 90, "body": "Why?", "user": {"login": "someone"}}
    github.comments.append(dict(theirs))
    post(typo)
    post(report(head=github.head))
    ours = github.comments[1]
    assert f"**Fixed** in `{github.head[:7]}`" in ours["body"] and "subtotl" not in ours["body"]
    assert ours.get("resolved", False) == may_resolve
    post(typo)
    assert "**Error 1**" in ours["body"] and not ours.get("resolved")
    assert github.comments == [theirs, ours]


def test_numbers_last_through_a_rewording_and_are_not_reused(github, post, typo):
    def numbers(*findings):
        post(report(*findings, head=github.head))
        return re.findall(r"\*\*Error (\d)", github.summary)

    first, second = finding(excerpt="a"), finding("f2", line=2, excerpt="b")
    assert numbers(first, second) == ["1", "2"]
    # Ids count the like findings in a function, so the second inherits that of the first.
    assert numbers(replace(second, id="f1")) == ["2"]
    assert numbers(finding("f3"), finding("f9", message="Reworded", excerpt="b")) == ["3", "2"]
    assert len(github.comments) == 3


def test_untested_is_not_silent(github, post, typo):
    tests = types.Tests("inconclusive", 0, "pytz is not installed")
    post(report(head=github.head, tests=tests))
    headline, why = github.summary.split("\n\n")[1:3]
    assert "nothing was tested" in headline and "pytz is not installed" in why


def test_released_comments_on_each_place_become_one_even_after_a_move(github, post, typo):
    post(report(finding(), finding("f2", line=2), head=github.head))
    known = [{"id": id, "rule": "undefined-name", "path": "old.py"} for id in ("f1", "f2")]
    github.conversation[0]["body"] = f"<!-- vibebot {json.dumps({'open': known})} -->"
    cause = Cause("shop/orders.py", 3, "renamed")
    post(report(finding("g1", cause=cause), finding("g2", line=2, cause=cause), head=github.head))
    first, second = (comment["body"] for comment in github.comments)
    assert "This breaks 2 places" in first and "part of finding 1" in second
    assert "Fixed" not in github.summary
    github.conversation[0]["body"] = f"<!-- vibebot {json.dumps({'open': known})} -->"
    post(report(finding("g1"), head=github.head))
    assert "Fixed since an earlier review (1)" in github.summary


def test_what_a_quick_review_found_another_can_call_fixed(github, post, typo):
    post(replace(typo, tests=types.Tests("failed", 1, planned=9)))
    post(report(head=github.head, tests=types.Tests("skipped", 4, planned=9)))
    assert "**Fixed**" in github.comments[0]["body"]


def test_stored_comments_of_version_1_are_still_read(github, post, typo):
    data = ROOT / "tests/report/data"
    post(report(finding(), head=github.head))
    github.comments[0]["body"] = (data / "line-comment-1.md").read_text(encoding="utf-8")
    github.conversation[0]["body"] = (data / "summary-1.md").read_text(encoding="utf-8")
    post(report(finding("c2e8b509cfc1"), head=github.head))
    assert len(github.comments) == 1
    assert "(1)</summary>\n\n- broken-import in `shop/receipt.py`" in github.summary


def test_a_marker_from_a_later_release_is_read(github, post, typo):
    github.say(BOT, '<!-- vibebot {"version":2,"mood":"calm"} -->\n\nold')
    post(typo)
    assert "subtotl" in github.summary


def test_a_marker_that_someone_else_wrote_or_we_only_quoted_is_ignored(github, post, typo):
    forged = write_marker(Marker(raised=("f1",)))
    github.say("someone", forged)
    github.say("other[bot]", forged)
    github.comments.append({"id": 90, "body": forged, "user": {"login": "someone"}})
    github.comments.append({"id": 91, "body": f"Quoting\n{forged}", "user": {"login": BOT}})
    github.comments.append({"id": 92, "body": forged, "user": None})
    post(typo)
    assert github.writes == ["POST /pulls/7/reviews", "POST /issues/7/comments"]


def test_an_outdated_report_is_not_posted(github, post, typo):
    with pytest.raises(Outdated):
        post(replace(typo, head=github.base))
    assert github.writes == []


def test_a_push_while_posting_stops_it(repo, github, post, typo):
    newer = commit(repo, {"shop/orders.py": ORDERS + "# more\n"})
    github.on_request = lambda request: "files" in request and github.push(github.base, newer)
    with pytest.raises(Outdated):
        post(typo)
    assert github.writes == []


@pytest.mark.parametrize(
    ("bad", "words"),
    [(report(head=None), "not of a commit"), (report(finding("x" * 99)), "malformed id")],
)
def test_a_report_that_cannot_be_posted(post, typo, bad, words):
    with pytest.raises(CannotRun, match=words):
        post(bad)


def test_every_page_is_read(repo, github, post):
    files = {f"m{n}.py": "x\n" for n in range(5)}
    github.push(commit(repo, {}), commit(repo, files))
    github.page_size = 2
    for _ in range(5):
        github.say("someone", "chat")
    found = report(*(finding(f"f{n}", f"m{n}.py", 1) for n in range(5)), head=github.head)
    post(found)
    post(found)
    assert (len(github.comments), len(github.writes)) == (5, 2)


def test_the_cap_puts_errors_first_and_holds_over_reruns(repo, github, post):
    github.push(commit(repo, {}), commit(repo, {"a.py": numbered(60)}))
    found = [finding(f"f{n}", "a.py", n, severity="warning") for n in range(1, 60)]
    many = report(*found, finding("last", "a.py", 60), head=github.head)
    post(many)
    post(many)
    assert len(github.comments) == 25
    assert ("a.py", 60, "RIGHT") in anchors(github)
    assert "1 error to fix before merging, 59 warnings" in github.summary


def test_a_huge_report_fits_the_size_limit_and_is_posted_once(github, post, typo):
    long = "\N{SNAKE}<" * 3000
    cause = Cause("shop/orders.py", 3, long)
    fields = {"message": long, "rule": long, "cause": cause}
    found = [finding(f"f{n}", f"{n}{long}", suggestion=f"s{n}", **fields) for n in range(150)]
    found += [finding(f"g{n}", **fields) for n in range(5)]
    fixes = [suggestion("+x\n" * 1500 * n, f"s{n}", title=long, note=long) for n in range(50)]
    texts = {"notices": (long,) * 50, "next_move": long, "skipped": (Skipped(long, long),) * 50}
    huge = report(*found, suggestions=tuple(fixes), head=github.head, **texts)
    post(huge)
    post(huge)
    assert len(github.writes) == 2
    assert "This breaks 155 places" in github.summary
    assert max(len(body.encode()) for body in (github.summary, github.comments[0]["body"])) < 65_536
    unrelated = (replace(each, cause=None, path="a.py", message=each.id + long) for each in found)
    post(replace(huge, findings=tuple(unrelated)))
    assert "155 errors" in github.summary and len(github.summary.encode()) < 65_536


def test_a_rejected_anchor_costs_only_its_own_comment(repo, github, post):
    github.push(commit(repo, {}), commit(repo, {"a.py": numbered(9)}))
    github.bad_lines = {("a.py", 5)}
    post(report(*(finding(f"f{n}", "a.py", n) for n in (1, 5, 9)), head=github.head))
    assert [line for _, line, _ in anchors(github)] == [1, 9]
    assert "a.py:5" in github.summary


def test_a_block_is_withdrawn_when_one_that_it_was_tested_with_is_rejected(repo, github, post):
    github.push(commit(repo, {}), commit(repo, {"a.py": numbered(9)}))
    half = numbered(9).replace("= 0", "= -0")
    fixes = stack(repo, [{"a.py": half}, {"a.py": half.replace("= 8", "= -8")}])
    found = finding("f1", "a.py", 1, suggestion="s1"), finding("f2", "a.py", 9, suggestion="s2")
    github.bad_lines = {("a.py", 9)}
    for _ in range(2):
        post(report(*found, suggestions=fixes, head=github.head))
        assert github.accept_suggestions() == {}
        (comment,) = github.comments
        assert "+value_0 = -0" in comment["body"]


@pytest.fixture
def merged(repo, github):
    """A report on the merge of a pull request whose base has since shifted the lines of b.py."""
    base = commit(repo, {"a.py": numbered(9), "b.py": numbered(9)})
    head = commit(repo, dict.fromkeys(["a.py", "b.py"], numbered(9) + "bad\nfine\n"))
    github.push(base, head)
    repo.git("switch", "--detach", base)
    commit(repo, {"b.py": "# New\n" + numbered(9)})
    repo.git("merge", "--no-edit", head)
    found = finding("f1", "a.py", 10), finding("f2", "b.py", 11)
    return report(*found, head=repo.git("rev-parse", "HEAD").strip())


def test_a_review_of_the_merge_commit_is_posted_where_its_lines_hold(
    repo, github, post, merged, monkeypatch
):
    monkeypatch.chdir(repo.path)
    assert "merge commit" in post(merged)
    assert anchors(github) == [("a.py", 10, "RIGHT")]
    assert github.reviews[0]["commit_id"] == github.head
    assert f"{WEB}/blob/{merged.head}/b.py#L11" in github.summary


def test_without_a_clone_a_review_of_the_merge_commit_gets_its_summary(
    github, post, merged, monkeypatch, tmp_path
):
    monkeypatch.chdir(tmp_path)
    github.merge_commit = merged.head
    post(merged)
    assert github.writes == ["POST /issues/7/comments"]


def test_the_merge_of_an_earlier_head_is_outdated(repo, github, post, merged, monkeypatch):
    monkeypatch.chdir(repo.path)
    repo.git("switch", "main")
    github.push(github.base, commit(repo, {"c.py": "x\n"}))
    with pytest.raises(Outdated):
        post(merged)


def test_notes_on_unchecked_lines_are_one_folded_list_and_never_called_fixed(github, post, typo):
    said = "the tests still pass without `go()`"
    note = finding("n1", rule="unchecked-lines", severity="note", message=said)
    post(report(note, head=github.head))
    assert github.comments == []
    assert re.search(
        rf"<details><summary>What the tests[^<]*</summary>[^<]*{said[:20]}", github.summary
    )
    post(report(head=github.head))
    assert "Fixed" not in github.summary
