"""`/vibebot` comments on the GitHub stand-in. test_gitea.py has them on a real server."""

from contextlib import closing
from dataclasses import replace

import pytest

from tests.forge.standin import BOT, NUMBER, REPOSITORY, TOKEN
from tests.helpers import ORDERS
from tests.report.reports import commit, finding, report, stack
from vibebot import schema
from vibebot.errors import CannotRun
from vibebot.forge.api import Api
from vibebot.forge.branch import push_suggestions
from vibebot.forge.commands import Command, carry_out, command_in
from vibebot.forge.event import Webhook
from vibebot.forge.github import GitHubPull
from vibebot.forge.history import without_ignored
from vibebot.forge.marker import write_marker


@pytest.fixture
def pull(github, monkeypatch, tmp_path):
    """Opens the pull request as it is now, in a job with no checkout."""
    monkeypatch.chdir(tmp_path)
    with closing(Api(github.url, TOKEN, sleep=lambda seconds: None)) as api:
        yield lambda: GitHubPull(api, REPOSITORY, NUMBER, BOT)


@pytest.fixture
def pushed(repo, typo, post, pull):
    repo.git("branch", "topic")
    post(push_suggestions(typo, pull()))


def tip(repo, branch="topic"):
    return repo.git("rev-parse", "--verify", "--quiet", branch, check=False).strip()


def test_apply_advances_the_branch_to_the_tested_tree(repo, github, typo, pushed, pull):
    answer = carry_out(Command("maintainer", ("apply",)), pull())
    assert answer.text.startswith("Applied 1 suggestion")
    assert (answer.to_review, tip(repo, "topic~")) == (tip(repo), github.head)
    assert tip(repo, "topic^{tree}") == typo.suggestions[0].proof.tree
    assert repo.git("show", "topic:shop/orders.py") == ORDERS


@pytest.mark.parametrize(
    ("number", "text", "words"),
    [
        ("2", "x\nk\nk\nb\n", "Applied 1 suggestion. The"),
        ("3", "aa\nk\nk\ny\n", "Applied 2 suggestions. That needed fix 1."),
        ("4", "x\nk\nk\ny\n", "has no fix 4"),
    ],
)
def test_one_fix_is_taken_with_those_that_it_needs(repo, github, post, pull, number, text, words):
    github.push(commit(repo, {}), commit(repo, {"a.py": "x\nk\nk\ny\n"}))
    steps = [{"a.py": each} for each in ("a\nk\nk\ny\n", "a\nk\nk\nb\n", "aa\nk\nk\nb\n")]
    found = (finding(f"f{n}", "a.py", 1, suggestion=f"s{n}") for n in (1, 2, 3))
    repo.git("branch", "topic")
    post(push_suggestions(report(*found, suggestions=stack(repo, steps), head=github.head), pull()))
    assert words in carry_out(Command("maintainer", ("apply", number)), pull()).text
    assert repo.git("show", "topic:a.py") == text


def test_only_our_own_reply_to_a_writer_ignores_a_finding(github, typo, pushed, pull):
    def ask(login, text):
        return carry_out(Command(login, tuple(text.split())), pull())

    for login, text in [("stranger", "1 fine"), ("maintainer", "1"), ("maintainer", "2 fine")]:
        assert ask(login, f"ignore {text}").marker is None
    record = write_marker(ask("maintainer", "ignore 1 fine").marker)
    github.say("stranger", record)
    assert without_ignored(typo, *pull().memory()) == typo
    github.say(BOT, record)
    assert without_ignored(typo, *pull().memory()).findings == ()
    assert "for an ignored finding" in ask("maintainer", "apply").text


def test_review_names_the_head_and_changes_nothing(repo, github, pushed, pull):
    assert carry_out(Command("maintainer", ("review",)), pull()).to_review == tip(repo)
    assert tip(repo) == github.head


@pytest.mark.parametrize("word", ["apply", "review"])
@pytest.mark.parametrize(
    ("state", "words"),
    [
        ({"writers": set()}, "may write"),
        ({"from_fork": True}, "fork"),
        ({"state": "closed"}, "closed"),
    ],
)
def test_refusals(repo, github, pushed, pull, word, state, words):
    vars(github).update(state)
    answer = carry_out(Command("maintainer", (word,)), pull())
    assert words in answer.text
    assert (answer.to_review, tip(repo)) == (None, github.head)


@pytest.mark.parametrize("move", ["advanced", "rewound", "deleted"])
def test_a_branch_that_moves_at_the_last_moment_is_left_as_it_is(repo, github, pushed, pull, move):
    if move == "deleted":
        repo.git("branch", "--delete", "topic")
    else:
        target = github.base if move == "rewound" else commit(repo, {"NEWS": "news\n"})
        repo.git("branch", "--force", "topic", target)
    before = tip(repo)
    assert carry_out(Command("maintainer", ("apply",)), pull()).text.startswith("Not done")
    assert tip(repo) == before


def test_only_the_commit_that_the_summary_names_is_applied(repo, github, pushed, pull):
    repo.git("branch", "--force", "vibebot/pr-7", commit(repo, {"NEWS": "news\n"}))
    assert "no longer what was tested" in carry_out(Command("maintainer", ("apply",)), pull()).text
    assert tip(repo) == github.head


def test_fixes_that_the_newest_review_dropped_are_not_applied(github, pushed, post, pull):
    post(report(finding(), head=github.head))
    assert "pushed no fixes" in carry_out(Command("maintainer", ("apply",)), pull()).text


def test_patches_are_rebuilt_byte_for_byte(repo, github, pull):
    github.push(commit(repo, {}), commit(repo, {"a b.py": b"caf\xe9 \r\nbad\r\n"}))
    steps = [{"a b.py": b"caf\xe9 \r\ngood \r\n"}, {"new/\xe9.py": b"no last LF"}]
    fixes = stack(repo, steps)
    push_suggestions(report(suggestions=fixes, head=github.head), pull())
    assert tip(repo, "vibebot/pr-7^{tree}") == fixes[-1].proof.tree
    assert tip(repo, "vibebot/pr-7~2") == github.head


def test_patches_that_do_not_give_the_tested_tree_are_not_pushed(repo, typo, pull):
    (fix,) = typo.suggestions
    altered = replace(fix, patch=fix.patch.replace("+    return", "+    return 1 +"))
    with pytest.raises(CannotRun, match="tree that was tested"):
        push_suggestions(replace(typo, suggestions=(altered,)), pull())
    assert tip(repo, "vibebot/pr-7") == ""


@pytest.mark.parametrize(
    ("body", "fields", "words"),
    [
        ("/vibebot apply", {}, ("apply",)),
        ("  /vibebot  review \r\nplease", {}, ("review",)),
        ("/vibebot apply later", {}, ("apply", "later")),
        ("Do not /vibebot apply", {}, None),
        ("> /vibebot apply", {}, None),
        ("/vibebots apply", {}, None),
        ("/vibebot apply", {"action": "edited"}, None),
        ("/vibebot apply", {"issue": {"number": 7, "pull_request": None}}, None),
    ],
)
def test_what_counts_as_a_command(body, fields, words):
    data = {
        "action": "created",
        "issue": {"number": 7, "pull_request": {}},
        "comment": {"id": 1, "body": body, "user": {"login": "someone"}},
    }
    command = command_in(schema.load(Webhook, data | fields, "event"))
    assert command == (words and Command("someone", words))
