"""`vibebot verdict` and `vibebot respond`, as a workflow calls them."""

import json
from dataclasses import replace

import pytest

from tests.forge.standin import NUMBER, Fault
from tests.forge.test_post import fork_run
from tests.report.reports import commit, finding
from vibebot.report import types
from vibebot.report.formats import render

OPENED = {"action": "opened", "pull_request": {"number": NUMBER}}


@pytest.fixture
def job(github, command, tmp_path, no_pauses):
    """Runs a command with a report and an event, and no checkout."""

    def run(name, *args, report=None, event=OPENED):
        (tmp_path / "event.json").write_text(json.dumps(event))
        if report:
            (tmp_path / "report.json").write_text(render(report, "json"))
            args = ("report.json", *args)
        env = {"GITHUB_EVENT_PATH": "event.json", "GITHUB_OUTPUT": "outputs"}
        return command(name, *args, env=github.env | env)

    return run


@pytest.fixture
def comment(github, job):
    """Has a maintainer comment, and returns vibebot's reply."""

    def say(text):
        issue = {"number": NUMBER, "pull_request": {}}
        event = {"action": "created", "issue": issue, "comment": github.say("maintainer", text)}
        assert job("respond", event=event).returncode == 0
        return github.conversation[-1]["body"]

    return say


def test_a_finding_fails_the_job_while_the_reply_that_ignores_it_stands(github, job, comment, typo):
    job("post", report=typo)
    assert job("verdict", report=typo).returncode == 1
    assert "Ignoring finding 1" in comment("/vibebot ignore 1 it is generated")
    done = job("verdict", report=typo)
    assert (done.returncode, done.stderr) == (0, "Ignored: 1 finding.\n")
    github.conversation.pop()
    assert job("verdict", report=typo).returncode == 1


def test_an_ignore_covers_neither_another_finding_nor_a_gap(job, comment, typo):
    job("post", report=typo)
    comment("/vibebot ignore 1 it is generated")
    second = replace(typo, findings=(*typo.findings, finding("f2", line=7)))
    assert job("verdict", report=second).returncode == 1
    untested = replace(typo, tests=types.Tests("inconclusive", 0, gaps=("network",)))
    assert job("verdict", report=untested).returncode == 2


def test_the_verdict_takes_a_threshold_and_writes_nothing(github, job, typo):
    warned = replace(typo, findings=(finding(severity="warning"),))
    assert job("verdict", report=warned).returncode == 0
    assert job("verdict", "--fail-on=warning", report=warned).returncode == 1
    assert github.writes == []


def test_the_label_passes_any_report(github, job, typo):
    github.details = {"labels": [{"name": "bug"}, {"name": "skip-vibebot"}]}
    done = job("verdict", "--pr", NUMBER, report=typo, event={})
    assert (done.returncode, "skip-vibebot" in done.stderr) == (0, True)


def test_a_merge_queue_keeps_what_its_pull_request_ignored(job, comment, typo):
    job("post", report=typo)
    comment("/vibebot ignore 1 it is generated")
    queued = {"merge_group": {"head_ref": f"refs/heads/gh-readonly-queue/main/pr-{NUMBER}-0a1b"}}
    assert job("verdict", report=typo, event=queued).returncode == 0


def test_a_run_for_an_older_commit_gets_no_verdict(github, job, typo):
    done = job("verdict", report=typo, event=fork_run(github.base))
    assert done.returncode == 2
    assert done.stderr == "vibebot: the report is not of the pull request's newest commit\n"


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("/vibebot", "the commands are"),
        ("/vibebot merge", "the commands are"),
        ("/vibebot ignore 1", "the commands are"),
        ("/vibebot ignore 9 no such", "no open finding 9"),
        ("/vibebot apply", "pushed no fixes"),
    ],
)
def test_a_refused_comment_gets_a_reply_and_no_review(job, comment, typo, tmp_path, text, words):
    job("post", report=typo)
    assert words in comment(text)
    assert not (tmp_path / "outputs").exists()


def test_a_review_is_asked_for_against_the_newest_base(repo, github, comment, typo, tmp_path):
    moved = commit(repo, {"NEWS": "news\n"})
    assert "Reviewing" in comment("/vibebot review")
    assert (tmp_path / "outputs").read_text() == f"base={moved}\nhead={github.head}\n"


def test_on_a_fork_an_ignore_starts_no_review(github, job, comment, typo, tmp_path):
    github.from_fork = True
    job("post", report=typo)
    assert "Run the fork's review again" in comment("/vibebot ignore 1 fine")
    assert not (tmp_path / "outputs").exists()


def test_fixes_are_applied_neither_twice_nor_to_a_newer_commit(repo, github, job, comment, typo):
    repo.git("branch", "topic")
    reviewed = github.head
    job("post", "--push-suggestions", report=typo)
    github.push(github.base, commit(repo, {"NEWS": "news\n"}))
    assert "the branch has moved" in comment("/vibebot apply")
    github.push(github.base, reviewed)
    assert "Applied 1 suggestion" in comment("/vibebot apply")
    github.push(github.base, repo.git("rev-parse", "topic").strip())
    assert "already has those fixes" in comment("/vibebot apply")


@pytest.mark.parametrize(("state", "is_kept"), [("closed", False), ("open", True)])
def test_the_branch_of_fixes_goes_unless_it_was_reopened(repo, github, job, typo, state, is_kept):
    job("post", "--push-suggestions", report=typo)
    github.state = state
    assert job("respond", event=OPENED | {"action": "closed"}).returncode == 0
    assert ("vibebot/pr-7" in repo.git("branch")) == is_kept


def test_no_fixes_are_pushed_for_a_closed_pull_request(repo, github, job, typo):
    github.state = "closed"
    assert "is closed" in job("post", "--push-suggestions", report=typo).stderr
    assert "vibebot/pr-7" not in repo.git("branch")


def test_another_event_asks_the_forge_nothing(github, job):
    done = job("respond")
    assert (done.returncode, "Nothing to do" in done.stderr, github.requests) == (0, True, [])


def test_a_commenter_whom_the_forge_does_not_know_may_not_write(github, comment, typo):
    github.faults.append(Fault("GET /collaborators/maintainer/permission", 404))
    assert "only someone who may write" in comment("/vibebot review")


def test_an_event_file_that_is_not_json_is_named(github, command, tmp_path):
    (tmp_path / "event.json").write_text("{")
    done = command("respond", env=github.env | {"GITHUB_EVENT_PATH": "event.json"})
    assert (done.returncode, "cannot read GITHUB_EVENT_PATH" in done.stderr) == (2, True)
