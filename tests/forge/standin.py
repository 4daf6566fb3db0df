"""A GitHub on loopback, with one pull request whose diff comes from a real repository.

Each request is checked against GitHub's OpenAPI description, and then against the rules on
anchors and sizes that the description leaves out.
"""

import json
import re
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, HTTPServer
from itertools import count
from urllib.parse import parse_qsl, urlencode, urlsplit

from jsonschema import Draft4Validator

from tests.helpers import ROOT

OPERATIONS = json.loads((ROOT / "tests/report/data/github-requests.json").read_text())["paths"]
TOKEN = "ghs_standInToken0123456789"
BOT = "github-actions[bot]"
REPOSITORY = "octo/shop"
NUMBER = 7
WEB = f"https://github.invalid/{REPOSITORY}"
PREFIX = "/api/v3"
SUGGESTION = re.compile(r"^(`{3,})suggestion\n(.*?)^\1$", re.MULTILINE | re.DOTALL)


class Refusal(Exception):
    def __init__(self, status, message, headers=None):
        self.reply = status, {"message": message}, headers or {}


@dataclass
class Fault:
    """Answer the next matching requests with `status`, or hang up if that is None."""

    request: str
    status: int | None
    message: str = ""
    headers: dict = field(default_factory=dict)
    takes_effect: bool = False
    times: int = 1
    errors: list = field(default_factory=list)


class GitHub:
    def __init__(self, repo, tls=None):
        self.repo, self.base, self.head = repo, None, None
        self.reviews, self.comments, self.conversation = [], [], []
        self.requests, self.violations, self.faults = [], [], []
        self.login, self.read_only, self.page_size = BOT, False, 100
        self.bad_lines = set()
        self.renamed, self.merge_commit = False, None
        self.state, self.from_fork, self.writers = "open", False, {"maintainer"}
        self.issues, self.statuses, self.check_runs = {}, [], []
        self.branch, self.clone_url = "topic", repo.path.as_uri()
        self.settings, self.details = {}, {}
        self.opened, self.merged = None, None
        self.may_resolve = True
        self.on_request = lambda request: None
        self._ids = count(1)
        self._server = HTTPServer(("127.0.0.1", 0), _Handler)
        self._server.github = self
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        self.origin = f"{'https' if tls else 'http'}://127.0.0.1:{self._server.server_port}"
        self.url = self.origin + PREFIX

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *error):
        self._server.shutdown()
        self._server.server_close()
        assert self.violations == []

    @property
    def env(self):
        return {"GITHUB_API_URL": self.url, "GITHUB_REPOSITORY": REPOSITORY, "GITHUB_TOKEN": TOKEN}

    @property
    def writes(self):
        return [request for request in self.requests if not request.startswith("GET")]

    @property
    def summary(self):
        ours = (one for one in self.conversation if one["user"]["login"] == self.login)
        (comment,) = (one for one in ours if "### vibebot" in one["body"])
        return comment["body"]

    def push(self, base, head):
        """Move the pull request. A comment follows its lines, or is outdated if they changed."""
        for comment in self.comments:
            if comment["line"] and comment["side"] == "RIGHT":
                old, new = (self.lines(commit, comment["path"]) for commit in (self.head, head))
                first = comment.get("start_line") or comment["line"]
                text = old[first - 1 : comment["line"]]
                moved = [n + 1 - first for n in range(len(new)) if new[n : n + len(text)] == text]
                for key in {"line", "start_line"} & comment.keys():
                    comment[key] = comment[key] + moved[0] if moved else None
        self.base, self.head = base, head
        self.files = self._changed_files()

    def lines(self, commit, path):
        return re.findall(r".*\n|.+", self.repo.git("show", f"{commit}:{path}", check=False))

    def accept_suggestions(self):
        """The files that have blocks, after "Commit suggestions" on a batch of them all."""
        files = {}
        live = [comment for comment in self.comments if comment["line"]]
        for comment in sorted(live, key=lambda comment: -comment["line"]):
            if block := SUGGESTION.search(comment["body"]):
                lines = files.setdefault(comment["path"], self.lines(self.head, comment["path"]))
                first = comment.get("start_line") or comment["line"]
                assert None not in lines[first - 1 : comment["line"]], "two blocks overlap"
                lines[first - 1 : comment["line"]] = [None, block[2]]
        return {path: "".join(filter(None, lines)) for path, lines in files.items()}

    def say(self, login, body):
        return self._store(self.conversation, {"body": body}, login)

    def answer(self, method, target, authorization, body):
        url = urlsplit(target)
        if url.path == "/api/graphql" and authorization == f"Bearer {TOKEN}":
            return 200, self._graphql(body["query"], body["variables"]), {}
        if self.renamed and "/repos/" in target:
            moved = self.origin + target.replace(f"/repos/{REPOSITORY}", "/repositories/1")
            return 301 if method == "GET" else 307, {"message": "Moved"}, {"Location": moved}
        path = url.path.removeprefix(PREFIX).replace("/repositories/1/", f"/repos/{REPOSITORY}/")
        route = path.removeprefix(f"/repos/{REPOSITORY}")
        request = f"{method} {route}"
        self.requests.append(request)
        self.on_request(request)
        fault = next((f for f in self.faults if f.request == request and f.times), None)
        try:
            self._validate(method, path, dict(parse_qsl(url.query)), body)
            if authorization != f"Bearer {TOKEN}":
                raise Refusal(401, "Bad credentials")
            if method != "GET" and self.read_only:
                raise Refusal(403, "Resource not accessible by integration")
            if not fault or fault.takes_effect:
                reply = self._route(method, route, dict(parse_qsl(url.query)), body)
        except Refusal as refusal:
            return refusal.reply
        if fault:
            fault.times -= 1
            return fault.status, {"message": fault.message, "errors": fault.errors}, fault.headers
        return reply

    def _graphql(self, query, variables):
        """A thread has the id of its one comment. A refusal has the status 200 too."""
        if verb := re.search(r"(\w+)ReviewThread\(input: \{threadId: \$id\}\)", query):
            if not self.may_resolve:
                return {"data": {verb[0]: None}, "errors": [{"type": "FORBIDDEN"}]}
            (comment,) = (one for one in self.comments if f"T{one['id']}" == variables["id"])
            comment["resolved"] = {"resolve": True, "unresolve": False}[verb[1]]
            return {"data": {}}
        if [variables[key] for key in ("owner", "name", "number")] != ["octo", "shop", NUMBER]:
            return {"data": {"repository": None}, "errors": [{"type": "NOT_FOUND"}]}
        start = int(variables["after"] or 0)
        stop = start + self.page_size
        nodes = [
            {"id": f"T{one['id']}", "comments": {"nodes": [{"fullDatabaseId": str(one["id"])}]}}
            for one in self.comments[start:stop]
        ]
        page = {"hasNextPage": stop < len(self.comments), "endCursor": str(stop)}
        threads = {"reviewThreads": {"pageInfo": page, "nodes": nodes}}
        return {"data": {"repository": {"pullRequest": threads}}}

    def _violation(self, message):
        self.violations.append(message)
        raise Refusal(422, message)

    def _validate(self, method, path, query, body):
        if method == "GET" and path.endswith(("/user", "/permission")):  # neither takes anything
            return
        known = (key for key in OPERATIONS if re.fullmatch(re.sub("{.*?}", "[^/]+", key), path))
        operation = OPERATIONS.get(next(known, None), {}).get(method.lower())
        if operation is None:
            self._violation(f"no such operation: {method} {path}")
        parameters = {one["name"]: one["schema"] for one in operation["parameters"]}
        values = {key: int(value) if value.isdigit() else value for key, value in query.items()}
        checks = [({"properties": parameters, "additionalProperties": False}, values)]
        if "requestBody" in operation:
            schema = operation["requestBody"]["content"]["application/json"]["schema"]
            checks.append((schema | {"additionalProperties": False}, body))
        for schema, value in checks:
            for error in Draft4Validator(schema).iter_errors(value):
                self._violation(error.message)
        if body and method != "PUT" and not 0 < len(body.get("body", "")) <= 65_536:
            self._violation("the body is missing or too long")

    @property
    def _pull(self):
        ours = {"id": 1, "clone_url": self.clone_url}
        return {
            "number": NUMBER,
            "state": self.state,
            "base": {"sha": self.base, "ref": "main", "repo": ours},
            "head": {
                "sha": self.head,
                "ref": self.branch,
                "repo": ours | {"id": 1 + self.from_fork},
            },
            "merge_commit_sha": self.merge_commit,
            "html_url": f"{WEB}/pull/{NUMBER}",
            "merged": bool(self.merged),
        } | self.details

    def _route(self, method, route, query, body):
        pull = self._pull
        match method, *route.split("/")[1:]:
            case "GET", "user":
                if self.login.endswith("[bot]"):
                    raise Refusal(403, "Resource not accessible by integration")
                return 200, {"login": self.login}, {}
            case "GET", "collaborators", login, "permission":
                return 200, {"permission": "write" if login in self.writers else "read"}, {}
            case "GET", "compare", revisions:
                counts = self.repo.git("rev-list", "--left-right", "--count", revisions).split()
                return 200, {"behind_by": int(counts[0]), "ahead_by": int(counts[1])}, {}
            case "GET", "pulls":
                is_ours = query["head"] == f"octo:{self.branch}" and self.head is not None
                return self._page([pull] * (is_ours or query["head"] == "fork:topic"), route, query)
            case "GET", "pulls", "7":
                return 200, pull, {}
            case "GET", kind, "7", what:
                lists = {"files": self.files, "comments": self.comments}
                return self._page(
                    lists[what] if kind == "pulls" else self.conversation, route, query
                )
            case "PATCH", kind, "comments", id:
                return 200, self._edit(kind, int(id), body), {}
            case "POST", kind, "7", what:
                return self._create(kind, what, body)
        return 200, self._route_for_tasks(method, route, query, body), {}

    def _route_for_tasks(self, method, route, query, body):
        match method, *route.split("/")[1:]:
            case ("GET",):
                return {"clone_url": self.clone_url, "default_branch": "main"} | self.settings
            case "GET", "issues", number if int(number) in self.issues:
                return self.issues[int(number)]
            case "GET", "commits", self.head, "status":
                return {"statuses": self._page(self.statuses, route, query)[1]}
            case "GET", "commits", self.head, "check-runs":
                return {"check_runs": self._page(self.check_runs, route, query)[1]}
            case "POST", "pulls":
                if self.head is not None:
                    raise Refusal(422, "A pull request already exists")
                self.opened, self.branch = body, body["head"]
                self.push(*self.repo.git("rev-parse", body["base"], body["head"]).split())
                return self._pull
            case "PUT", "pulls", "7", "merge":
                if body.get("sha", self.head) != self.head:
                    raise Refusal(409, "Head branch was modified. Review and try the merge again.")
                self.merged, self.state = body, "closed"
                return {"merged": True}
        raise Refusal(404, "Not Found")

    def _create(self, kind, what, body):
        if kind == "issues":
            return 201, self.say(self.login, body["body"]), {}
        if body.get("commit_id") is None or (what == "reviews" and body.get("event") != "COMMENT"):
            self._violation("a review needs its commit and the event COMMENT")
        comments = body["comments"] if what == "reviews" else [body]
        if len(comments) > 30:
            self._violation("too many comments")
        for comment in comments:
            if (comment["path"], comment["line"]) in self.bad_lines:
                raise Refusal(422, "Line could not be resolved")
            self._check_anchor(comment)
        stored = [self._store(self.comments, comment, self.login) for comment in comments]
        if what == "reviews":
            return 200, self._store(self.reviews, body, self.login), {}
        return 201, stored[0], {}

    def _edit(self, kind, id, body):
        comments = self.comments if kind == "pulls" else self.conversation
        (comment,) = (one for one in comments if one["id"] == id)
        if comment["user"]["login"] != self.login:
            self._violation("edited someone else's comment")
        comment.update(body)
        if kind == "pulls" and SUGGESTION.search(comment["body"]):
            if comment["line"] is None:
                self._violation("a suggestion in an outdated comment")
            self._check_anchor(comment)
        return comment

    def _check_anchor(self, comment):
        side, last = comment["side"], comment["line"]
        first = comment.get("start_line", last)
        if "start_line" in comment and (first >= last or comment["start_side"] != side):
            self._violation("start_line must be before line, on the same side")
        if side not in ("LEFT", "RIGHT") or len(comment["body"]) > 65_536:
            self._violation("a bad side, or too long a body")
        patch = next(
            (f.get("patch", "") for f in self.files if f["filename"] == comment["path"]), ""
        )
        for old, new, text in re.findall(r"^@@ -(\d+)\S* \+(\d+).*((?:\n[^@].*)*)", patch, re.M):
            signs = [line[0] for line in text.split("\n")[1:] if line[0] != "\\"]
            start, absent = (int(old), "+") if side == "LEFT" else (int(new), "-")
            rows = dict(enumerate((n for n, sign in enumerate(signs) if sign != absent), start))
            if first in rows and last in rows:
                crossed = signs[rows[first] : rows[last] + 1]
                if SUGGESTION.search(comment["body"]) and (side == "LEFT" or "-" in crossed):
                    self._violation("a suggestion that cannot be applied")
                return
        self._violation(f"{comment['path']}:{first}-{last} is not in one hunk")

    def _store(self, place, fields, login):
        place.append({**fields, "id": next(self._ids), "user": {"login": login}})
        return place[-1]

    def _page(self, items, route, query):
        size, page = min(int(query.get("per_page", 30)), self.page_size), int(query.get("page", 1))
        following = f"{self.url}/repositories/1{route}?{urlencode(query | {'page': page + 1})}"
        headers = {"Link": f'<{following}>; rel="next"'} if len(items) > page * size else {}
        return 200, items[(page - 1) * size : page * size], headers

    def _changed_files(self):
        revisions = f"{self.base}...{self.head}"
        fields = iter(
            self.repo.git("diff", "-M", "-z", "--name-status", revisions).split("\0")[:-1]
        )
        files = []
        for status in fields:
            names = [next(fields) for _ in range(2 if status[0] == "R" else 1)]
            _, found, hunks = self.repo.git("diff", "-M", revisions, "--", *names).partition("\n@@")
            file = {"filename": names[-1], **({"previous_filename": names[0]} if names[1:] else {})}
            files.append(file | ({"patch": "@@" + hunks.removesuffix("\n")} if found else {}))
        return files


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        status, reply, headers = self.server.github.answer(
            self.command, self.path, self.headers["Authorization"], json.loads(sent or "null")
        )
        if status is not None:
            self.send_response(status)
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(json.dumps(reply).encode())

    do_POST = do_PUT = do_PATCH = do_GET

    def log_message(self, *args):
        pass
