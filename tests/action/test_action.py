import json
import shutil
import socket
import subprocess
import sys
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import pytest
import yaml

from tests.action.runner import run_action
from tests.forge.standin import NUMBER, REPOSITORY, TOKEN, GitHub
from tests.helpers import ORDERS, ROOT, SHOP, TYPO, Repo, needs_package_index
from tests.report.reports import commit

ACTIONS = ROOT / ".github/actions"
# The pull request tries to switch off the rule that it trips.
LENIENT = '[tool.vibebot]\nignore = ["undefined-name"]\n'


@pytest.fixture
def github(repo):
    """A pull request of two commits, whose base has since moved and shifted its lines."""
    commit(repo, SHOP)
    repo.git("switch", "--create", "topic")
    commit(repo, {"shop/orders.py": TYPO})
    head = commit(repo, {"pyproject.toml": LENIENT})
    repo.git("switch", "main")
    commit(repo, {"shop/orders.py": "# Orders\n\n" + ORDERS})
    base = commit(repo, {"NEWS": "news\n"})
    repo.git("switch", "--create", "merged")
    repo.git("merge", "--no-edit", "topic")
    repo.git("config", "uploadpack.allowAnySHA1InWant", "true")
    with GitHub(repo) as server:
        server.push(base, head)
        yield server


@pytest.fixture
def checkout(repo, github, tmp_path):
    """What actions/checkout leaves by default: the merge commit alone."""
    repo.git("clone", "--depth=1", "--branch=merged", repo.path.as_uri(), tmp_path / "workspace")
    return Repo(tmp_path / "workspace")


@pytest.fixture
def act(github, checkout, tmp_path):
    """Unless `install`, the action finds this test's vibebot where it would have put its own."""
    temp = tmp_path / "temp"
    temp.mkdir()
    stale = github.repo.git("rev-parse", "main~2").strip()
    sides = {"base": {"sha": stale, "ref": "main"}, "head": {"sha": github.head}}
    env = {
        "GITHUB_API_URL": github.url,
        "GITHUB_REPOSITORY": REPOSITORY,
        "GITHUB_SERVER_URL": github.origin,
        "no_proxy": "127.0.0.1",
    }

    def run(folder=ACTIONS / "review", *, install=False, event=None, **inputs):
        if not install and not (temp / "vibebot").exists():
            (temp / "vibebot").mkdir()
            (temp / "vibebot/bin").symlink_to(Path(sys.executable).parent)
        done = run_action(
            folder,
            workspace=checkout.path,
            temp=temp,
            event=event or {"pull_request": {"number": NUMBER, **sides}},
            token=TOKEN,
            env=env,
            inputs={name.replace("_", "-"): text for name, text in inputs.items()},
            skip=() if install else ["Install vibebot"],
        )
        assert TOKEN not in done.log
        return done

    return run


@needs_package_index
def test_from_a_shallow_clone_to_the_comment(repo, github, checkout, act, tmp_path):
    source = tmp_path / "action"
    litter = shutil.ignore_patterns(
        ".git", ".*venv", "__pycache__", ".*_cache", "build", "*.egg-info", "tests"
    )
    shutil.copytree(ROOT, source, symlinks=True, ignore=litter)
    checkout.write({"venv.py": "raise SystemExit('the project was imported')\n"})

    folder = source / ".github/actions/review"
    done = act(folder, install=True, python=sys.executable, push_suggestions="true")

    assert done.status == 1, done.log
    assert [(one["path"], one["line"]) for one in github.comments] == [("shop/orders.py", 3)]
    assert "undefined-name" in github.comments[0]["body"]
    assert "Mends a failing test" in github.comments[0]["body"]
    assert github.accept_suggestions() == {"shop/orders.py": ORDERS}
    assert f"as merged with {github.base[:7]}" in github.summary
    assert "git pull --ff-only origin vibebot/pr-7" in github.summary
    assert repo.git("show", "vibebot/pr-7:shop/orders.py") == ORDERS
    assert repo.git("rev-parse", "vibebot/pr-7~", "topic").split() == [github.head] * 2
    assert TOKEN not in str(done.environments["Review"]) + checkout.read(".git/config")
    installed = subprocess.check_output([tmp_path / "temp/vibebot/bin/pip", "freeze"], text=True)
    locked = (ROOT / "requirements-dev.lock").read_text().replace("-", "_")
    pins = [line for line in installed.lower().replace("-", "_").splitlines() if "==" in line]
    assert pins and all(pin in locked for pin in pins)


def test_only_a_pull_requests_own_run_keeps_a_cache(github, act, tmp_path):
    assert act(post="false").used == ["actions/cache/restore", "actions/cache/save"]
    assert (tmp_path / "temp/vibebot-cache").is_dir()
    sides = {"base": github.base, "head": github.head}
    after_a_comment = act(event={"issue_comment": {}}, post="false", **sides)
    assert "Review" in after_a_comment.environments and not after_a_comment.used


def test_a_fork_is_reviewed_by_one_workflow_and_posted_by_another(github, act, tmp_path):
    assert act(post="false", fail_on="never").status == 0
    assert github.writes == []
    source = {"head_branch": "topic", "head_repository": {"full_name": "fork/shop"}}
    event = {"workflow_run": {"head_sha": github.head, **source}}
    done = act(ACTIONS / "post", event=event, report=str(tmp_path / "temp/vibebot-report.json"))
    assert done.status == 0, done.log
    assert github.accept_suggestions() == {"shop/orders.py": ORDERS}


def test_goes_on_without_a_model_and_without_the_right_to_post(github, act, tmp_path):
    github.read_only = True
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{not_listening.getsockname()[1]}"
        done = act(model="any", ollama_url=url, model_wait="1")
    assert done.status == 1, done.log
    assert "::warning::Ollama did not answer" in done.log
    assert "\n::error file=shop/orders.py,line=3," in done.log
    assert json.loads((tmp_path / "temp/vibebot-report.json").read_text())["suggestions"]


def test_uses_a_model_whose_server_answers(act, tmp_path):
    Repo(tmp_path / "served").write({"api/version": "{}"})
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path / "served")
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"
        # A setting that the review refuses at once, since only its environment matters here.
        done = act(model="any", ollama_url=url, fail_on="nonsense")
    expected = {"MODEL_UP": "true", "OLLAMA_HOST": url, "VIBEBOT_MODEL": "any"}
    assert {name: done.environments["Review"][name] for name in expected} == expected
    assert (done.status, "Post" in done.environments) == (2, False)


def test_refuses_a_checkout_that_kept_its_token(checkout, act):
    checkout.git("config", "http.https://github.invalid/.extraheader", f"Authorization: {TOKEN}")
    done = act()
    assert (done.status, "Review" in done.environments) == (2, False)
    assert "persist-credentials: false" in done.log


def test_an_inconclusive_review_can_be_made_to_fail(repo, github, act):
    repo.git("switch", "main")
    head = commit(repo, {"shop/nul.py": "x = 1\n".encode("utf-16")})
    event = {"merge_group": {"base_sha": github.base, "head_sha": head}}
    options = {"event": event, "post": "false", "fail_on": "never"}
    assert act(**options).status == 0
    assert act(**options, fail_on_inconclusive="true").status == 1


def test_an_ignored_finding_or_the_label_lets_the_job_pass(repo, github, act):
    assert act().status == 1
    said = {"id": 1, "body": "/vibebot ignore 1 On purpose", "user": {"login": "maintainer"}}
    issue = {"number": NUMBER, "pull_request": {}}
    comment = {"issue_comment": {}, "action": "created", "issue": issue, "comment": said}
    assert act(ACTIONS / "respond", event=comment).outputs["head"] == github.head
    queued = {"base_sha": github.base, "head_sha": repo.git("rev-parse", "merged").strip()}
    queued["head_ref"] = f"refs/heads/gh-readonly-queue/main/pr-{NUMBER}-{github.base}"
    done = act(event={"merge_group": queued})
    assert done.status == 0, done.log
    github.conversation.pop()
    github.details = {"labels": [{"name": "skip-vibebot"}]}
    assert act(post="false").status == 0


def test_a_merge_queue_is_checked_and_gets_no_comment(repo, github, act):
    queued = {"base_sha": github.base, "head_sha": repo.git("rev-parse", "merged").strip()}
    done = act(event={"merge_group": queued})
    assert (done.status, github.writes) == (1, []), done.log
    assert "\n::error file=shop/orders.py,line=5," in done.log


def test_comments_bring_a_review_and_then_its_fixes(repo, github, checkout, act, tmp_path):
    """The three jobs of with-commands.yml, of which only the review has the clone."""

    def comment(text):
        said = {"id": 1, "body": text, "user": {"login": "maintainer"}}
        issue = {"number": NUMBER, "pull_request": {}}
        return {"issue_comment": {}, "action": "created", "issue": issue, "comment": said}

    event = comment("/vibebot review")
    commits = act(ACTIONS / "respond", event=event).outputs
    checkout.git("fetch", "--unshallow", "origin", "topic", "main")
    assert act(event=event, post="false", **commits).status == 1
    assert not any("compare" in request for request in github.requests)
    shutil.rmtree(checkout.path / ".git")
    report = str(tmp_path / "temp/vibebot-report.json")
    act(ACTIONS / "post", event=event, report=report, push_suggestions="true")
    done = act(ACTIONS / "respond", event=comment("/vibebot apply"))
    assert done.outputs["head"] == repo.git("rev-parse", "topic").strip(), done.log
    assert repo.git("show", "topic:shop/orders.py") == ORDERS


@pytest.mark.parametrize("name", ["pull_request_target", "issue_comment"])
def test_refuses_a_privileged_event_that_nobody_vouched_for(github, act, name):
    sides = {"base": {"sha": github.base}, "head": {"sha": github.head}}
    done = act(event={name: {}} | ({"pull_request": sides} if "target" in name else {}))
    assert (done.status, "Review" in done.environments) == (2, False)


@pytest.mark.parametrize(("result", "state"), [("success", "success"), ("skipped", "failure")])
def test_the_review_after_a_comment_marks_the_commit_for_a_required_check(result, state):
    jobs = yaml.safe_load((ROOT / ".github/examples/with-commands.yml").read_text())["jobs"]
    seen = []

    class Statuses(SimpleHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            seen.append((self.path, self.headers["Authorization"], body["context"], body["state"]))
            self.send_response(201)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Statuses) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        env = {"GITHUB_API_URL": f"http://127.0.0.1:{server.server_port}", "HEAD": "abc"}
        env |= {"GITHUB_REPOSITORY": "a/b", "RESULT": result, "TOKEN": "t"}
        subprocess.run(["bash", "-ec", jobs["status"]["steps"][0]["run"]], env=env, check=True)
    assert "review" in jobs
    assert seen == [("/repos/a/b/statuses/abc", "Bearer t", "review", state)]


def test_a_review_without_a_verdict_is_posted_and_then_fails(repo, github, act, monkeypatch):
    repo.git("switch", "--create", "blind", "main")
    lookup = "import os\nos.environ['SHOP_MODE']\n"
    github.push(github.base, commit(repo, {"shop/orders.py": lookup + ORDERS}))
    monkeypatch.setenv("SHOP_MODE", "on")
    sides = {"base": {"sha": github.base}, "head": {"sha": github.head}}
    event = {"pull_request": {"number": NUMBER, **sides}}
    done = act(event=event)
    assert (done.status, "Post" in done.environments) == (2, True), done.log
    assert act(event=event, accept_gaps="variable:SHOP_MODE", post="false").status == 0
