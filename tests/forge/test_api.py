import ssl
import subprocess
import time
from contextlib import closing
from functools import partialmethod

import pytest

from tests.forge.standin import TOKEN, Fault, GitHub
from vibebot.errors import CannotRun
from vibebot.forge.api import Api

REVIEW, SUMMARY = "POST /pulls/7/reviews", "POST /issues/7/comments"
TOO_QUICKLY = [{"resource": "PullRequestReviewComment", "message": "was submitted too quickly"}]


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
        pytest.param(Fault(REVIEW, 422, errors=TOO_QUICKLY, times=2), [2, 4], id="spam throttle"),
        pytest.param(Fault(REVIEW, 405, "Please try again later", times=3), [1, 1, 2], id="busy"),
    ],
)
def test_a_rate_limit_is_waited_out(github, post, typo, sleeps, fault, expected):
    github.faults.append(fault)
    post(typo)
    assert sleeps == [*expected, 1]  # and a second between the two writes
    assert len(github.reviews) == 1


def test_a_spent_quota_is_waited_out_until_its_reset(github, post, typo, sleeps, monkeypatch):
    monkeypatch.setattr(time, "time", lambda: 1000.0)
    headers = {"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": "1030"}
    github.faults.append(Fault("GET /pulls/7", 403, headers=headers))
    post(typo)
    assert sleeps == [31, 1]


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        pytest.param(Fault(REVIEW, 429, headers={"Retry-After": "3000"}), "rate limit", id="long"),
        pytest.param(Fault(REVIEW, 429, times=99), "rate limit", id="endless"),
        pytest.param(Fault(REVIEW, 422, "spammed", times=99), "rate limit", id="always spam"),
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


def test_a_throttle_in_unknown_words_is_not_answered_with_a_burst(github, post, typo, sleeps):
    github.faults.append(Fault(REVIEW, 422, "Validation Failed"))
    post(typo)
    assert (sleeps, len(github.comments)) == ([1, 1], 1)


@pytest.mark.parametrize("status", [406, 422])
def test_a_pull_request_too_large_to_list_gets_its_summary(github, post, typo, status):
    github.faults.append(Fault("GET /pulls/7/files", status, "this diff is taking too long"))
    post(typo)
    assert github.writes == [SUMMARY]
    assert "+    return subtotal + subtotal * rate" in github.summary


def test_a_renamed_repository_is_followed_with_the_token(github, post, typo):
    github.renamed = True
    post(typo)
    post(typo)
    assert github.writes == [REVIEW, SUMMARY]


def test_a_post_that_is_told_it_has_moved_stays_a_post(github, post, typo):
    moved = {"Location": f"{github.url}/repositories/1/pulls/7/reviews"}
    github.faults.append(Fault(REVIEW, 301, headers=moved))
    post(typo)
    assert len(github.reviews) == 1


def test_the_token_does_not_follow_a_redirect_to_another_server(repo, github, post, typo):
    with GitHub(repo) as other:
        moved = {"Location": f"{other.url}/repositories/1/pulls/7"}
        github.faults.append(Fault("GET /pulls/7", 301, headers=moved))
        with pytest.raises(CannotRun, match="outside GITHUB_API_URL"):
            post(typo)
    assert other.requests == []


def test_redirects_come_to_an_end(github, post, typo):
    loop = {"Location": f"{github.url}/repositories/1/pulls/7"}
    github.faults.append(Fault("GET /pulls/7", 302, headers=loop, times=99))
    with pytest.raises(CannotRun, match="without end"):
        post(typo)


@pytest.mark.parametrize("in_store", [True, False])
def test_a_ca_in_the_systems_store_is_trusted(repo, tmp_path, monkeypatch, in_store):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=stand-in"
    where = ["-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate]
    subprocess.run(["openssl", *request.split(), *where], check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    for name in ("SSL_CERT_FILE", "SSL_CERT_DIR"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    if in_store:
        store = partialmethod(ssl.SSLContext.load_verify_locations, certificate)
        monkeypatch.setattr(ssl.SSLContext, "set_default_verify_paths", store)
    with GitHub(repo, tls) as github, closing(Api(github.url, TOKEN)) as api:
        github.login = "someone"
        if in_store:
            assert "someone" in api.get_text("/user")
        else:
            with pytest.raises(CannotRun, match="add its CA"):
                api.get_text("/user")
