import time

import pytest

from tests.forge.standin import TOKEN, Fault
from vibebot.errors import CannotRun

REVIEW, SUMMARY = "POST /pulls/7/reviews", "POST /issues/7/comments"


@pytest.mark.parametrize("sent", [REVIEW, SUMMARY, "GET /pulls/7/files"])
@pytest.mark.parametrize("status", [None, 502], ids=["hang-up", "bad gateway"])
@pytest.mark.parametrize("takes_effect", [True, False], ids=["reply lost", "request lost"])
def test_a_lost_message_posts_exactly_once(github, post, typo, sent, status, takes_effect):
    github.faults.append(Fault(sent, status, takes_effect=takes_effect))
    post(typo)
    assert github.faults[0].times == 0
    assert (len(github.reviews), len(github.comments), len(github.conversation)) == (1, 1, 1)


@pytest.mark.parametrize(
    ("fault", "expected"),
    [
        pytest.param(Fault(REVIEW, 403, headers={"Retry-After": "7"}), [7], id="retry-after"),
        pytest.param(Fault(REVIEW, 429, times=2), [60, 120], id="no header"),
        pytest.param(Fault(REVIEW, 403, "a secondary rate limit"), [60], id="only a message"),
    ],
)
def test_a_rate_limit_is_waited_out(github, post, typo, sleeps, fault, expected):
    github.faults.append(fault)
    post(typo)
    assert sleeps == expected
    assert len(github.reviews) == 1


def test_a_spent_quota_is_waited_out_until_its_reset(github, post, typo, sleeps, monkeypatch):
    monkeypatch.setattr(time, "time", lambda: 1000.0)
    headers = {"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": "1030"}
    github.faults.append(Fault("GET /pulls/7", 403, headers=headers))
    post(typo)
    assert sleeps == [31]


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        pytest.param(Fault(REVIEW, 429, headers={"Retry-After": "3000"}), "rate limit", id="long"),
        pytest.param(Fault(REVIEW, 429, times=99), "rate limit", id="endless"),
        pytest.param(Fault(REVIEW, 503, times=99), "answered 503", id="down"),
        pytest.param(Fault(REVIEW, None, times=99), "did not answer", id="silent"),
        pytest.param(Fault(REVIEW, 401, f"bad {TOKEN}"), r"bad \*\*\*", id="echoes the token"),
        pytest.param(Fault("GET /pulls/7", 200), "is missing", id="not a pull request"),
        pytest.param(Fault("GET /pulls/7/files", 200), "not a list", id="not a list"),
    ],
)
def test_giving_up_is_bounded_and_explained(github, post, typo, sleeps, fault, words):
    github.faults.append(fault)
    with pytest.raises(CannotRun, match=words):
        post(typo)
    assert sum(sleeps) <= 300


def test_the_token_does_not_follow_a_link_out_of_the_api(github, post, typo):
    link = {"Link": f'<{github.origin}/elsewhere>; rel="next"'}
    github._page = lambda items, route, query: (200, items, link)
    with pytest.raises(CannotRun, match="outside GITHUB_API_URL"):
        post(typo)
    assert "GET /elsewhere" not in github.requests
