"""A forge's REST API: pages, redirects, limits, retries, and errors that never show the token."""

import base64
import re
import time
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

import httpx

from vibebot import schema
from vibebot.errors import CannotRun
from vibebot.git.remote import Remote

T = TypeVar("T")
Json = Mapping[str, object]
DryRun = Callable[[str, str, Json], None]

ATTEMPTS = 3
MAX_WAIT = 300
MAX_PAGES = 100
MAX_REDIRECTS = 5

_THROTTLED = re.compile(r"too quickly|spam|abuse|rate limit", re.IGNORECASE)


class Forbidden(CannotRun):
    """The token lacks a permission. On a fork's pull request it can only read."""


class NotFound(CannotRun):
    """There is no such thing, or the token may not know of it."""


class Rejected(CannotRun):
    """The forge understood the request and refused its content."""


class _NoAnswer(CannotRun):
    """The request may or may not have taken effect."""


class Api:
    """With `dry_run`, reads go to the forge and writes go to that function."""

    def __init__(
        self,
        url: str,
        token: str,
        *,
        dry_run: DryRun | None = None,
        sleep: Callable[[float], None] = time.sleep,
    ) -> None:
        # httpx would quote a malformed header, token and all, in its error.
        if not re.fullmatch(r"[!-~]*", token):
            raise CannotRun("GITHUB_TOKEN holds a space or an odd character; set it again")
        self._url, self._token = url.rstrip("/"), token
        self.is_gitea = self._url.endswith("/api/v1")  # Forgejo too; GitHub's ends in /api/v3
        self._name = "Gitea" if self.is_gitea else "GitHub"
        self._dry_run, self._sleep = dry_run, sleep
        self._waited = 0.0
        self._has_written = False
        headers = {"Accept": "application/vnd.github+json", "User-Agent": "vibebot"}
        if token:
            headers["Authorization"] = f"Bearer {token}"
        trusted = httpx.create_ssl_context()
        trusted.load_default_certs()  # a company's own CA is in the system's store
        self._http = httpx.Client(headers=headers, timeout=30, verify=trusted)

    def close(self) -> None:
        self._http.close()

    @property
    def _git_authorization(self) -> str:
        """The header with which git can use the same token. Empty if there is no token."""
        pair = base64.b64encode(f"x-access-token:{self._token}".encode()).decode()
        return f"Authorization: Basic {pair}" if self._token else ""

    @property
    def host(self) -> str:
        """The host of the website and of git, such as github.com for api.github.com."""
        return _site(self._url)[1]

    def remote(self, url: str) -> Remote:
        """A repository's address, with the token only if git is served from the API's own site."""
        return Remote(url, self._git_authorization if _site(url) == _site(self._url) else "")

    def get(self, kind: type[T], path: str) -> T:
        return self._load(kind, self._json(self._read(self._url + path)))

    def get_text(self, path: str) -> str:
        return self._read(self._url + path).text

    def get_all(self, kind: type[T], path: str, **query: str | int) -> list[T]:
        """The items of a list, and of each page that its `Link` header leads to."""
        url = f"{self._url}{path}?{httpx.QueryParams(**query, per_page=100)}"
        items: list[T] = []
        for _ in range(MAX_PAGES):
            response = self._read(url)
            page = self._json(response)
            if not isinstance(page, list):
                raise CannotRun(f"the reply for {path} is not a list; check GITHUB_API_URL")
            items += (self._load(kind, item) for item in page)
            if not (url := response.links.get("next", {}).get("url", "")):
                return items
            self._check_inside(url)
        raise CannotRun(f"{path} has more than {MAX_PAGES} pages; open a new pull request")

    def graphql(self, query: str, **variables: object) -> Any:
        """The `data` of GitHub's reply. A dry run asks nothing."""
        url, body = f"{self._url.removesuffix('/v3')}/graphql", {"query": query}
        if self._dry_run:
            return None
        return self._json(self._send("POST", url, body | {"variables": variables}))["data"]

    def write(
        self, method: str, path: str, body: Json, landed: Callable[[], bool] = lambda: False
    ) -> None:
        """Send a change. If the reply is lost, send it again unless `landed` finds it was made."""
        if self._dry_run:
            self._dry_run(method, self._url + path, body)
            return
        if self._has_written and not self.is_gitea:
            self._sleep(1)  # GitHub takes quicker writes for spam
        self._has_written = True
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

    def _send(self, method: str, url: str, body: Json | None = None) -> httpx.Response:
        while not (response := self._follow(method, url, body)).is_success:
            pause = _pause(response, self._waited)
            if pause is None:
                raise self._refusal(response)
            self._waited += pause
            if self._waited > MAX_WAIT:
                raise CannotRun(
                    f"{self._name}'s rate limit lasts {pause:.0f} s more; try again then"
                )
            self._sleep(pause)
        return response

    def _follow(self, method: str, url: str, body: Json | None) -> httpx.Response:
        """Send a request and follow redirects. httpx's own way would turn a POST into a GET."""
        for _ in range(MAX_REDIRECTS):
            try:
                response = self._http.request(method, url, json=body)
            except (httpx.InvalidURL, httpx.UnsupportedProtocol):
                raise CannotRun("GITHUB_API_URL is not a web address; set it again") from None
            except httpx.RequestError as error:
                raise self._failure(error) from None
            if response.next_request is None:
                return response
            url = str(response.next_request.url)
            self._check_inside(url)
        raise CannotRun(f"{self._name} redirects without end; check GITHUB_API_URL")

    def _check_inside(self, url: str) -> None:
        """The token goes with every request, so none may leave the API."""
        if not url.lower().startswith(f"{httpx.URL(self._url)}/".lower()):
            raise CannotRun(
                f"{self._name} points to {self._redact(url):.200}, which is outside "
                "GITHUB_API_URL; check that address"
            )

    def _failure(self, error: httpx.RequestError) -> CannotRun:
        cause = self._redact(str(error) or type(error).__name__)
        if "CERTIFICATE_VERIFY_FAILED" in cause:
            return CannotRun(
                f"{self._name}'s certificate is not trusted ({cause}); add its CA to the system's "
                "store, or name it in SSL_CERT_FILE"
            )
        return _NoAnswer(f"{self._name} did not answer ({cause}); try again later")

    def _refusal(self, response: httpx.Response) -> CannotRun:
        status, request = response.status_code, f"{response.request.method} {response.url.path}"
        said = " ".join(self._redact(response.text).split())[:200]
        text = f"{self._name} answered {status} to {request}: {said}"
        if status == 403:
            return Forbidden(f"{text}; the token needs to write to pull requests")
        if status in (406, 422):
            return Rejected(text)
        if status in (405, 409):  # The state of the pull request forbids it.
            return CannotRun(text)
        if status >= 500:
            return _NoAnswer(f"{text}; try again later")
        kind = NotFound if status == 404 else CannotRun
        return kind(f"{text}; check GITHUB_TOKEN, GITHUB_REPOSITORY and the number")

    def _redact(self, text: str) -> str:
        return text.replace(self._token, "***") if self._token else text

    def _json(self, response: httpx.Response) -> Any:
        try:
            return response.json()
        except ValueError:
            raise CannotRun(f"{self._name}'s reply is not JSON; check GITHUB_API_URL") from None

    def _load(self, kind: type[T], data: object) -> T:
        return schema.load(kind, data, f"{self._name}'s reply", ignore_unknown=True)


def _site(url: str) -> tuple[str, str, int | None]:
    try:
        address = httpx.URL(url)
    except httpx.InvalidURL:
        raise CannotRun("the forge has no web address; check GITHUB_API_URL") from None
    return address.scheme, address.host.removeprefix("api."), address.port


def _pause(response: httpx.Response, waited: float) -> float | None:
    """The seconds to wait if this is a rate limit, by the rules in GitHub's documentation."""
    status = response.status_code
    # Gitea says this of a merge while it still works out whether the branches conflict.
    if status == 405 and "try again later" in response.text and waited < 30:
        return max(waited, 1)
    if status not in (403, 422, 429):
        return None
    after = response.headers.get("retry-after", "")
    reset = response.headers.get("x-ratelimit-reset", "")
    if after.isdecimal():
        return max(float(after), 1)
    if response.headers.get("x-ratelimit-remaining") == "0" and reset.isdecimal():
        return max(float(reset) - time.time(), 0) + 1
    if status == 429 or _THROTTLED.search(response.text):
        return (2 if status == 422 else 60) + waited  # a 422 is the short throttle on comments
    return None
