"""A loopback GitHub: the REST calls that the Action makes, and git over HTTP.

It pages, enforces permissions and size limits, and holds requests to GitHub's OpenAPI description.
"""

import base64
import gzip
import itertools
import json
import os
import re
import subprocess
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler
from urllib.parse import parse_qsl, urlencode, urlsplit

from tests.support.github_openapi import faults_of
from tests.support.loopback import LoopbackServer

REPOSITORY = "acme/reports"
BOT = "github-actions[bot]"
READ = dict.fromkeys(["contents", "pull-requests", "checks", "actions"], "read")
WRITE = READ | {"pull-requests": "write", "checks": "write"}
_FORBIDDEN = 403, {"message": "Resource not accessible by integration"}
_NOT_FOUND = 404, {"message": "Not Found"}
_REPO = f"/repos/{REPOSITORY}"
_ROUTES = [
    ("GET", "/user", None, "user"),
    ("POST", "/graphql", None, "viewer"),
    ("GET", rf"{_REPO}/pulls/(\d+)", "pull-requests", "pull"),
    ("GET", rf"{_REPO}/commits/(\w+)/pulls", "pull-requests", "pulls_with"),
    ("GET", rf"{_REPO}/issues/(\d+)/events", "pull-requests", "list_events"),
    ("GET", rf"{_REPO}/issues/(\d+)/comments", "pull-requests", "list_comments"),
    ("POST", rf"{_REPO}/issues/(\d+)/comments", "pull-requests", "create_comment"),
    ("PATCH", rf"{_REPO}/issues/comments/(\d+)", "pull-requests", "edit_comment"),
    ("DELETE", rf"{_REPO}/issues/comments/(\d+)", "pull-requests", "delete_comment"),
    ("GET", rf"{_REPO}/pulls/(\d+)/files", "pull-requests", "list_files"),
    ("GET", rf"{_REPO}/pulls/(\d+)/comments", "pull-requests", "list_reviews"),
    ("POST", rf"{_REPO}/pulls/(\d+)/comments", "pull-requests", "create_review"),
    ("DELETE", rf"{_REPO}/pulls/comments/(\d+)", "pull-requests", "delete_review"),
    ("GET", rf"{_REPO}/commits/(\w+)/check-runs", "checks", "list_checks"),
    ("POST", rf"{_REPO}/check-runs", "checks", "create_check"),
    ("GET", rf"{_REPO}/actions/runs", "actions", "list_runs"),
]


@dataclass
class Token:
    permissions: dict
    login: str = BOT


@dataclass
class Fault:
    """Answers the next `times` requests whose "METHOD path" matches. No status drops the line."""

    pattern: str
    status: int | None = 502
    times: int = 1_000
    takes_effect: bool = False
    message: str = "Server Error"
    headers: dict = field(default_factory=dict)


@dataclass
class Call:
    method: str
    path: str
    query: dict
    body: object
    token: Token | None


class FakeGitHub(LoopbackServer):
    def __init__(self, git_dir=None):
        super().__init__(_Handler)
        self.url = self.origin
        self.api_url = f"{self.url}/api/v3"  # as on Enterprise Server, so the prefix is tested
        self.git_dir = git_dir
        self.tokens, self.pulls, self.merged = {}, {}, {}
        self.comments, self.events, self.checks, self.runs = [], [], [], []
        self.reviews = []
        self.calls, self.faults, self.invalid = [], [], []
        self.before_call = lambda call: None
        self._ids = itertools.count(1)

    def __exit__(self, *_):
        super().__exit__()
        assert not self.invalid

    def token(self, permissions=WRITE, login=BOT):
        secret = f"ghs_{len(self.tokens):036d}"
        self.tokens[secret] = Token(permissions, login)
        return secret

    def record(self, collection, **fields):
        """Adds an item with an id and a time. Each is a second later than the one before."""
        id, now = self._tick()
        collection.append({"id": id, "created_at": now, "updated_at": now, **fields})
        return collection[-1]

    def comment(self, number, body, login=BOT):
        return self.record(self.comments, pull=number, body=body, user=login and {"login": login})

    def answer(self, call):
        """A status, a body and headers."""
        self.calls.append(call)
        self.before_call(call)
        line = f"{call.method} {call.path}"
        fault = next((f for f in self.faults if f.times and re.search(f.pattern, line)), None)
        if fault is None:
            status, body = self._route(call)
            is_list = status == 200 and (isinstance(body, list) or call.path.endswith("runs"))
            return self._page(call, body) if is_list else (status, body, {})
        fault.times -= 1
        if fault.takes_effect:
            self._route(call)
        return fault.status, {"message": fault.message}, fault.headers

    def _tick(self):
        id = next(self._ids)
        return id, f"{datetime(2026, 1, 1, tzinfo=UTC) + timedelta(seconds=id):%Y-%m-%dT%H:%M:%SZ}"

    def _route(self, call):
        if call.token is None:
            return 401, {"message": "Bad credentials"}
        if faults := faults_of(call.method, call.path, call.query, call.body):
            self.invalid += faults
            return 422, {"message": "Validation Failed"}
        for method, pattern, scope, name in _ROUTES:
            if method == call.method and (found := re.fullmatch(pattern, call.path)):
                enough = ("read", "write") if method == "GET" else ("write",)
                if scope and call.token.permissions.get(scope) not in enough:
                    return _FORBIDDEN
                return getattr(self, f"_{name}")(call, *found.groups())
        return _NOT_FOUND

    def _page(self, call, body):
        key = None if isinstance(body, list) else next(iter(body))
        items = body[key] if key else body
        size, page = min(int(call.query.get("per_page", 30)), 100), int(call.query.get("page", 1))
        part, headers = items[(page - 1) * size : page * size], {}
        if page * size < len(items):
            query = urlencode(call.query | {"page": page + 1})
            headers["Link"] = f'<{self.api_url}{call.path}?{query}>; rel="next"'
        return 200, {"total_count": len(items), key: part} if key else part, headers

    def _user(self, call):
        is_app = call.token.login.endswith("[bot]")
        return _FORBIDDEN if is_app else (200, {"login": call.token.login})

    def _viewer(self, call):
        return 200, {"data": {"viewer": {"login": call.token.login}}}

    def _pull(self, call, number):
        return (200, self.pulls[int(number)]) if int(number) in self.pulls else _NOT_FOUND

    def _pulls_with(self, call, sha):
        return 200, [self.pulls[self.merged[sha]]] if sha in self.merged else []

    def _list_events(self, call, number):
        return 200, [each for each in self.events if each["pull"] == int(number)]

    def _list_comments(self, call, number):
        return 200, [each for each in self.comments if each["pull"] == int(number)]

    def _create_comment(self, call, number):
        text = call.body["body"]
        return self._too_long(text) or (201, self.comment(int(number), text, call.token.login))

    def _edit_comment(self, call, id):
        comment = next((each for each in self.comments if each["id"] == int(id)), None)
        if refusal := self._too_long(call.body["body"]) or (comment is None and _NOT_FOUND):
            return refusal
        comment.update(body=call.body["body"], updated_at=self._tick()[1])
        return 200, comment

    def _delete_comment(self, call, id):
        self.comments[:] = [each for each in self.comments if each["id"] != int(id)]
        return 204, None

    def _list_files(self, call, number):
        pull = self.pulls[int(number)]
        command = ["git", "diff", f"{pull['base']['ref']}...{pull['head']['sha']}"]
        diff = subprocess.check_output(command, cwd=self.git_dir).decode()
        found = re.findall(r"(?ms)^\+\+\+ b/(.*?)\n(@@.*?)\n(?=^diff --git|\Z)", diff)
        return 200, [{"filename": path, "patch": patch} for path, patch in found]

    def _list_reviews(self, call, number):
        return 200, [review for review in self.reviews if review["pull"] == int(number)]

    def _create_review(self, call, number):
        [file] = (
            f for f in self._list_files(call, number)[1] if f["filename"] == call.body["path"]
        )
        first, last = call.body.get("start_line", call.body["line"]), call.body["line"]
        hunks = re.findall(r"(?m)^@@ \S+ \+(\d+),?(\d*)", file["patch"])
        if not any(int(at) <= first <= last < int(at) + int(size or 1) for at, size in hunks):
            self.invalid.append("a review comment is outside the diff")
            return 422, {"message": "line must be part of the diff"}
        user = {"login": call.token.login}
        return 201, self.record(self.reviews, pull=int(number), user=user, **call.body)

    def _delete_review(self, call, id):
        self.reviews[:] = [review for review in self.reviews if review["id"] != int(id)]
        return 204, None

    def _too_long(self, text):
        if len(text) <= 65_536:
            return None
        self.invalid.append("a comment is too long")
        return 422, {"message": "Body is too long (maximum is 65536 characters)"}

    def _list_checks(self, call, sha):
        wanted = (sha, call.query["check_name"])
        return 200, {"check_runs": [c for c in self.checks if (c["head_sha"], c["name"]) == wanted]}

    def _create_check(self, call):
        if not call.token.login.endswith("[bot]"):
            return 403, {"message": "You must authenticate via a GitHub App."}
        app = {"slug": call.token.login.removesuffix("[bot]")}
        return 201, self.record(self.checks, app=app, **call.body)

    def _list_runs(self, call):
        branch, before = call.query["branch"], call.query["created"].removeprefix("<")
        runs = [r for r in self.runs if r["head_branch"] == branch and r["created_at"] < before]
        return 200, {"workflow_runs": runs[::-1]}


class _Handler(BaseHTTPRequestHandler):
    disable_nagle_algorithm = True

    def _handle(self):
        url, raw = urlsplit(self.path), self.rfile.read(int(self.headers["Content-Length"] or 0))
        credentials = self.headers.get_all("Authorization", [""])
        if len(credentials) > 1:
            return self._send(400, b'Duplicate header: "Authorization"')
        scheme, _, secret = credentials[0].partition(" ")
        if scheme.lower() == "basic":
            secret = base64.b64decode(secret).decode().partition(":")[2]
        token = self.server.tokens.get(secret)
        if not url.path.startswith("/api/"):
            return self._git(url, raw, token)
        path = url.path.removeprefix("/api").removeprefix("/v3")
        call = Call(self.command, path, dict(parse_qsl(url.query)), json.loads(raw or "{}"), token)
        status, body, headers = self.server.answer(call)
        data = b"" if body is None else json.dumps(body).encode()
        return status and self._send(status, data, {"Content-Type": "application/json"} | headers)

    do_GET = do_POST = do_PATCH = do_DELETE = _handle

    def _git(self, url, raw, token):
        enough = ("write",) if "receive-pack" in self.path else ("read", "write")
        if token is None or token.permissions.get("contents") not in enough:
            return self._send(403, b"Access denied")
        request = {
            "GIT_PROJECT_ROOT": str(self.server.git_dir),
            "GIT_HTTP_EXPORT_ALL": "1",
            "GIT_PROTOCOL": self.headers["Git-Protocol"] or "",
            "PATH_INFO": url.path.removeprefix(f"/{REPOSITORY}").removeprefix(".git"),
            "QUERY_STRING": url.query,
            "REQUEST_METHOD": self.command,
            "CONTENT_TYPE": self.headers["Content-Type"] or "",
            "REMOTE_USER": "token",
        }
        body = gzip.decompress(raw) if self.headers["Content-Encoding"] == "gzip" else raw
        done = subprocess.run(
            ["git", "http-backend"], input=body, env=os.environ | request, capture_output=True
        )
        head, _, data = done.stdout.partition(b"\r\n\r\n")
        headers = dict(line.split(": ", 1) for line in head.decode().splitlines())
        return self._send(int(headers.pop("Status", "200")[:3]), data, headers)

    def _send(self, status, data, headers=None):
        self.send_response(status)
        for name, value in {**(headers or {}), "Content-Length": len(data)}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_):
        pass
