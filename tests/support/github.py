"""A stand-in for GitHub's REST API on loopback, for pull request 7 of acme/infra. It follows the API's reference."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qsl, urlsplit

TOKEN = "made-up-token"
REFUSED = {"message": "Resource not accessible by integration"}


class GitHub(HTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.comments, self.labels, self.merge_base, self.may_write = [], [], None, True
        self.failures = []
        """The method, status and headers with which the next such requests are answered."""

    def add_comment(self, body, kind="Bot"):
        login = "github-actions[bot]" if kind == "Bot" else "someone"
        self.comments.append({"id": len(self.comments) + 1, "body": body, "user": {"type": kind, "login": login}})
        return self.comments[-1]

    def page(self, items, url):
        query = dict(parse_qsl(url.query))
        size, page = min(int(query.get("per_page", 30)), 100), int(query.get("page", 1))
        links = {"prev": page - 1} if page > 1 else {}
        if page * size < len(items):
            links |= {"next": page + 1, "last": -(-len(items) // size)}
        link = ", ".join(f'<{self.url}{url.path}?per_page={size}&page={to}>; rel="{rel}"' for rel, to in links.items())
        return 200, items[(page - 1) * size :][:size], {"Link": link} if link else {}

    def answer(self, method, url, body):
        if self.failures and self.failures[0][0] == method:
            _, status, headers = self.failures.pop(0)
            return status, {"message": "Failed"}, headers
        if url.path == "/user" or (method != "GET" and not self.may_write):
            return 403, REFUSED, {}
        if body and len(body["body"]) > 65_536:
            return 422, {"message": "Validation Failed"}, {}
        match method, *url.path.removeprefix("/repos/acme/infra/").split("/"):
            case "GET", "issues", "7", "comments":
                return self.page(self.comments, url)
            case "GET", "issues", "7", "labels":
                return self.page([{"name": name} for name in self.labels], url)
            case "GET", "compare", _:
                return 200, {"merge_base_commit": {"sha": self.merge_base}}, {}
            case "POST", "issues", "7", "comments":
                return 201, self.add_comment(body["body"]), {}
            case "PATCH", "issues", "comments", number:
                comment = next(comment for comment in self.comments if comment["id"] == int(number))
                comment.update(body)
                return 200, comment, {}
        return 404, {"message": "Not Found"}, {}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "null")
        status, reply, headers = 401, {"message": "Bad credentials"}, {}
        if self.headers.get("Authorization") == f"Bearer {TOKEN}":
            status, reply, headers = self.server.answer(self.command, urlsplit(self.path), body)
        self.send_response(status)
        for name, value in {"Content-Type": "application/json; charset=utf-8", **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(json.dumps(reply).encode())

    do_POST = do_PATCH = do_GET  # noqa: N815

    def log_message(self, *_):
        pass


@contextmanager
def stand_in():
    with GitHub() as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
