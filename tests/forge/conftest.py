from contextlib import closing

import pytest

from tests.forge.standin import BOT, NUMBER, REPOSITORY, TOKEN, GitHub
from tests.helpers import SHOP, TYPO
from tests.report.reports import commit, finding, report, stack
from vibebot.forge.api import Api
from vibebot.forge.github import GitHubPull
from vibebot.forge.publish import publish


@pytest.fixture
def github(repo, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with GitHub(repo) as server:
        yield server


@pytest.fixture
def sleeps():
    return []


@pytest.fixture
def no_pauses(monkeypatch, sleeps):
    """A command that runs in this process does not wait between its writes."""
    monkeypatch.setitem(Api.__init__.__kwdefaults__, "sleep", sleeps.append)


@pytest.fixture
def post(github, sleeps):
    with closing(Api(github.url, TOKEN, sleep=sleeps.append)) as api:
        yield lambda report: publish(report, GitHubPull(api, REPOSITORY, NUMBER, BOT))


@pytest.fixture
def typo(repo, github):
    """The report on a pull request that misspells a name."""
    github.push(commit(repo, SHOP), commit(repo, {"shop/orders.py": TYPO}))
    fixes = stack(repo, [{"shop/orders.py": SHOP["shop/orders.py"]}])
    return report(finding(suggestion="s1"), suggestions=fixes, head=github.head)
