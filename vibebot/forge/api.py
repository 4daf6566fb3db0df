"""GitHub's REST API: pages, rate limits, retries, and errors that never show the token."""

import re
import time
from collections.abc import Callable, Mapping
from typing import TypeVar

import httpx

from vibebot import schema
from vibebot.errors import CannotRun

T = TypeVar("T")

ATTEMPTS = 3
MAX_WAIT = 300
MAX_PAGES = 100


class Forbidden(CannotRun):
    """The token may not do this; that of a fork's pull request may only read."""


class Rejected(CannotRun):
    """GitHub understood the request and refused its content."""


class _NoAnswer(CannotRun):
    """The request may or may not have taken effect."""


class Api:
    """With `dry_run`, reads go to GitHub and writes go to that function."""

    def __init__(
        self,
        url: str,
        token: str,
        *,
        dry_run: Callable[[str, str, Mapping[str, object]], None] | None = None,
        sleep: Callable[[float], None] = time.sleep,
    ) -> None:
        # httpx would quote a malformed header, token and all, in its error.
        if not re.fullmatch(r"[!-~]*", token):
            raise CannotRun("GITHUB_TOKEN holds a space or an odd character; set it again")
        self._url, self._token = url.rstrip("/"), token
        self._dry_run, self._sleep = dry_run, sleep
        self._waited = 0.0
        headers = {"Accept": "application/vnd.github+json", "User-Agent": "vibebot"}
        if token:
            headers["Authorization"] = f"Bearer {token}"
        self._http = httpx.Client(headers=headers, timeout=30)

    def close(self) -> None:
        self._http.close()

    def get(self, kind: type[T], path: str) -> T:
        return _load(kind, _json(self._read(self._url + path)))

    def get_all(self, kind: type[T], path: str, **query: str) -> list[T]:
        url = f"{self._url}{path}?{httpx.QueryParams(**query, per_page=100)}"
        items: list[T] = []
        for _ in range(MAX_PAGES):
            response = self._read(url)
            page = _json(response)
            if not isinstance(page, list):
                raise CannotRun(f"GitHub's reply for {path} is not a list; check GITHUB_API_URL")
            items += (_load(kind, item) for item in page)
            if not (url := response.links.get("next", {}).get("url", "")):
                return items
            if not url.startswith(self._url + "/"):
                raise CannotRun("GitHub's next page is outside GITHUB_API_URL; check that address")
        raise CannotRun(f"{path} has more than {MAX_PAGES} pages; open a new pull request")

    def edit(self, path: str, body: Mapping[str, object]) -> None:
        self._write("PATCH", path, body, landed=lambda: False)

    def create(self, path: str, body: Mapping[str, object], landed: Callable[[], bool]) -> None:
        """After a lost reply, `landed` must deny that the post exists before it is sent again."""
        self._write("POST", path, body, landed)

    def _write(
        self, method: str, path: str, body: Mapping[str, object], landed: Callable[[], bool]
    ) -> None:
        if self._dry_run:
            self._dry_run(method, self._url + path, body)
            return
        for attempt in range(1, ATTEMPTS + 1):
            try:
                self._send(method, self._url + path, body)
                return
            except _NoAnswer:
                self._sleep(2**attempt)
                if landed():
                    return
                if attempt == ATTEMPTS:
                    raise

    def _read(self, url: str) -> httpx.Response:
        for attempt in range(1, ATTEMPTS):
            try:
                return self._send("GET", url)
            except _NoAnswer:
                self._sleep(attempt)
        return self._send("GET", url)

    def _send(
        self, method: str, url: str, body: Mapping[str, object] | None = None
    ) -> httpx.Response:
        while True:
            try:
                response = self._http.request(method, url, json=body)
            except (httpx.InvalidURL, httpx.UnsupportedProtocol):
                raise CannotRun("GITHUB_API_URL is not a web address; set it again") from None
            except httpx.RequestError as error:
                cause = self._redact(str(error) or type(error).__name__)
                raise _NoAnswer(f"GitHub did not answer ({cause}); try again later") from None
            if response.is_success:
                return response
            pause = _pause(response, self._waited)
            if pause is None:
                raise self._refusal(response)
            self._waited += pause
            if self._waited > MAX_WAIT:
                raise CannotRun(f"GitHub's rate limit lasts {pause:.0f} s more; try again then")
            self._sleep(pause)

    def _refusal(self, response: httpx.Response) -> CannotRun:
        status = response.status_code
        said = " ".join(self._redact(response.text).split())[:200]
        text = f"GitHub answered {status} to {response.request.method} {response.url.path}: {said}"
        if status == 403:
            return Forbidden(f"{text}; the token needs `pull-requests: write`")
        if status == 422:
            return Rejected(text)
        if status >= 500:
            return _NoAnswer(f"{text}; try again later")
        return CannotRun(f"{text}; check GITHUB_TOKEN, GITHUB_REPOSITORY and the number")

    def _redact(self, text: str) -> str:
        return text.replace(self._token, "***") if self._token else text


def _pause(response: httpx.Response, waited: float) -> float | None:
    """The seconds to wait if this is a rate limit, by the rules in GitHub's documentation."""
    if response.status_code not in (403, 429):
        return None
    after = response.headers.get("retry-after", "")
    reset = response.headers.get("x-ratelimit-reset", "")
    if after.isdecimal():
        return max(float(after), 1)
    if response.headers.get("x-ratelimit-remaining") == "0" and reset.isdecimal():
        return max(float(reset) - time.time(), 0) + 1
    if response.status_code == 429 or "rate limit" in response.text.lower():
        return 60 + waited
    return None


def _json(response: httpx.Response) -> object:
    try:
        return response.json()
    except ValueError:
        raise CannotRun("GitHub's reply is not JSON; check GITHUB_API_URL") from None


def _load(kind: type[T], data: object) -> T:
    return schema.load(kind, data, "GitHub's reply", ignore_unknown=True)
