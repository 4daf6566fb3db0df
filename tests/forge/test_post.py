import json
from dataclasses import replace

import pytest

from tests.forge.standin import TOKEN, Fault
from tests.report.reports import finding
from vibebot.report.formats import render


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "no-checkout").mkdir()
    return tmp_path / "no-checkout"


@pytest.fixture
def run(github, folder, command, no_pauses):
    def post(report, *args, event=None, **env):
        (folder / "report.json").write_text(render(report, "json"))
        (folder / "event.json").write_text(json.dumps(event or {"pull_request": {"number": 7}}))
        runner = {
            "GITHUB_ACTIONS": "true",
            "GITHUB_EVENT_PATH": "event.json",
            "GITHUB_STEP_SUMMARY": "summary.md",
        }
        done = command("post", "report.json", *args, cwd=folder, env=github.env | runner | env)
        assert TOKEN not in done.stdout + done.stderr
        return done

    return post


def fork_run(head):
    source = {"head_branch": "topic", "head_repository": {"full_name": "fork/shop"}}
    return {"workflow_run": {"head_sha": head, "pull_requests": [], **source}}


@pytest.mark.parametrize("source", ["--pr", "pull_request", "workflow_run"])
def test_finds_the_pull_request(github, run, typo, source):
    event = {"--pr": {"ref": "main"}, "workflow_run": fork_run(github.head)}.get(source)
    done = run(typo, *(["--pr", 7] if source == "--pr" else []), event=event)
    assert (done.returncode, done.stdout) == (0, "")
    assert len(github.writes) == 2


@pytest.mark.parametrize("old", ["report", "run"])
def test_an_outdated_review_ends_quietly(github, run, typo, old):
    if old == "report":
        done = run(replace(typo, head=github.base), event=fork_run(github.head))
    else:
        done = run(typo, event=fork_run(github.base))
    assert (done.returncode, github.writes) == (0, [])
    assert "newest commit" in done.stderr


def test_dry_run_prints_what_a_real_run_sends(github, run, typo, folder):
    printed = run(typo, "--dry-run").stdout
    assert (github.writes, (folder / "summary.md").exists()) == ([], False)
    run(typo)
    review, summary = json.loads("[" + printed.replace("}\n{", "},{") + "]")
    assert review["body"].items() <= github.reviews[0].items()
    assert summary["body"] == {"body": github.summary}


@pytest.mark.parametrize(
    ("env", "status", "words"),
    [
        pytest.param({}, 0, "can only read", id="a fork's token"),
        pytest.param({"GITHUB_TOKEN": ""}, 2, "GITHUB_TOKEN is not set", id="no token"),
        pytest.param({"GITHUB_TOKEN": "expired"}, 2, "401", id="wrong token"),
        pytest.param({"GITHUB_TOKEN": f"{TOKEN}\nx"}, 2, "odd character", id="mangled token"),
        pytest.param({"GITHUB_REPOSITORY": "shop"}, 2, "OWNER/NAME", id="no repository"),
        pytest.param({"GITHUB_API_URL": "no-scheme"}, 2, "web address", id="no address"),
        pytest.param({"GITHUB_EVENT_PATH": ""}, 2, "--pr N", id="no event"),
    ],
)
def test_findings_reach_the_job_when_posting_fails(github, run, typo, folder, env, status, words):
    github.read_only = True
    done = run(typo, **env)
    assert done.returncode == status
    assert words in done.stderr
    assert done.stderr.count("\n") == 1
    assert done.stdout.startswith("::error file=shop/orders.py,line=3,")
    assert "`subtotl` is not defined" in (folder / "summary.md").read_text(encoding="utf-8")


def test_the_job_summary_has_the_pull_requests_numbers(github, post, run, typo, folder):
    post(replace(typo, findings=(finding("f2"),)))
    run(typo)
    assert "**Error 2**" in github.summary and "**Error 2**" in (folder / "summary.md").read_text()


def test_githubs_own_words_issue_no_command(github, run, typo):
    github.faults.append(Fault("GET /pulls/7", 404, "##[error]x"))
    assert "##[" not in run(typo).stderr


def test_a_failed_push_does_not_stop_the_comment(github, run, typo):
    github.from_fork = True
    done = run(typo, "--push-suggestions")
    assert (done.returncode, len(github.writes)) == (0, 2)
    assert "not pushed" in done.stderr
    assert "git pull" not in github.summary


def test_a_merge_queue_gets_annotations(github, run, typo):
    done = run(typo, event={"merge_group": {"head_sha": github.head}})
    assert (done.returncode, github.requests) == (0, [])
    assert done.stdout.startswith("::error file=shop/orders.py,line=3,")
