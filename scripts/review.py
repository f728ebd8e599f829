"""The action's review of a pull request: the report as the job's summary and as one comment, and the gates.

The action runs this with Python's -I, and hands it everything through the environment.
"""

import base64
import json
import os
import re
import subprocess
import sys
import time
import urllib.error
import urllib.request
from collections.abc import Iterator
from pathlib import Path
from typing import Any

_ATTEMPTS = 3
_NEXT_PAGE = re.compile(r'<([^>]+)>; rel="next"')
_ACCEPTING = "accept-"
_HOW_TO_ACCEPT = (
    "If it is deliberate, label the pull request accept-GATE, such as accept-reinstall or accept-cost, and run this "
    "job again."
)


class GitHub:
    """The REST API, for one repository."""

    def __init__(self) -> None:
        self._api, self._token = os.environ["GITHUB_API_URL"], os.environ["TOKEN"]
        self.repository = f"{self._api}/repos/{os.environ['GITHUB_REPOSITORY']}"

    def call(self, method: str, url: str, body: object = None) -> tuple[Any, str]:
        """Returns the reply, and its Link header. A POST is not repeated, as it may have had its effect."""
        headers = {"Accept": "application/vnd.github+json", "Content-Type": "application/json"}
        request = urllib.request.Request(url, json.dumps(body).encode() if body else None, headers, method=method)
        request.add_unredirected_header("Authorization", f"Bearer {self._token}")
        attempt = 1
        while True:
            try:
                with urllib.request.urlopen(request, timeout=30) as reply:
                    return json.load(reply), reply.headers.get("Link", "")
            except urllib.error.HTTPError as error:
                is_passing = "Retry-After" in error.headers or (error.code >= 500 and method != "POST")
                if not is_passing or attempt == _ATTEMPTS:
                    raise
                time.sleep(min(int(error.headers.get("Retry-After", attempt)), 60))
                attempt += 1

    def every(self, path: str) -> Iterator[Any]:
        url = f"{self.repository}/{path}?per_page=100"
        while url.startswith(f"{self._api}/"):
            page, links = self.call("GET", url)
            yield from page
            url = found[1] if (found := _NEXT_PAGE.search(links)) else ""

    def is_ours(self, comment: Any) -> bool:
        """Anyone can copy the marker. The workflow's own token is a bot's, and may not ask who it is."""
        if comment["user"]["type"] == "Bot":
            return True
        try:
            return bool(self.call("GET", f"{self._api}/user")[0]["login"] == comment["user"]["login"])
        except urllib.error.HTTPError:
            return False


def _git(*arguments: str, **variables: str) -> subprocess.CompletedProcess[str]:
    folder = os.environ["DIRECTORY"]
    return subprocess.run(["git", *arguments], cwd=folder, env=os.environ | variables, capture_output=True, text=True)


def _base(github: GitHub, pull_request: Any) -> str:
    """GitHub checks out a merge into the base branch. Of the branch itself, only what it adds is the change."""
    head, base = pull_request["head"]["sha"], pull_request["base"]["sha"]
    parents = re.findall(r"(?m)^parent (\w+)$", _git("cat-file", "commit", "HEAD").stdout.partition("\n\n")[0])
    if parents[1:] == [head]:
        return str(parents[0])
    compared, _ = github.call("GET", f"{github.repository}/compare/{base}...{head}?per_page=1")
    return str(compared["merge_base_commit"]["sha"])


def _fetch(commit: str) -> None:
    """The empty value drops any header that the checkout kept, since GitHub refuses two."""
    if _git("cat-file", "-e", f"{commit}^{{commit}}", GIT_NO_LAZY_FETCH="1").returncode == 0:
        return
    key = f"http.{os.environ['GITHUB_SERVER_URL']}/.extraheader"
    login = base64.b64encode(f"x-access-token:{os.environ['TOKEN']}".encode()).decode()
    config = {"COUNT": "2", "KEY_0": key, "VALUE_0": "", "KEY_1": key, "VALUE_1": f"Authorization: basic {login}"}
    depth = ["--depth=1"] if _git("rev-parse", "--is-shallow-repository").stdout.strip() == "true" else []
    variables = {f"GIT_CONFIG_{name}": value for name, value in config.items()}
    if (fetched := _git("fetch", "--no-tags", "--no-filter", *depth, "origin", commit, **variables)).returncode:
        raise OSError(f"git cannot fetch the base {commit}: {fetched.stderr.strip()}")


def _labels(github: GitHub, pull_request: Any) -> list[str]:
    """The event has those of its own time, and a job that is run again gets the same event."""
    try:
        labels = list(github.every(f"issues/{pull_request['number']}/labels"))
    except OSError:
        labels = pull_request["labels"]
    return [label["name"].lower() for label in labels]


def _gates(labels: list[str]) -> tuple[list[str], list[str]]:
    """The options of `diff`, and the labels that take one away. Only someone with rights can set a label."""
    options = {gate: f"--fail-on={gate}" for gate in re.findall(r"[^\s,]+", os.environ["FAIL_ON"])}
    if most := os.environ["MAX_MONTHLY_INCREASE"]:
        options["cost"] = f"--max-monthly-increase={most}"
    accepting = [_ACCEPTING + gate for gate in options if _ACCEPTING + gate in labels]
    return [option for gate, option in options.items() if _ACCEPTING + gate not in accepting], accepting


def _comment(github: GitHub, number: int, report: str, *, is_news: bool) -> None:
    """Each project of a repository has its own."""
    project = "/".join((os.path.normpath(os.environ["DIRECTORY"]), os.environ["CLUSTER"]))
    marker = f"<!-- fleetgen {project.encode().hex()} -->\n"
    marked = (one for one in github.every(f"issues/{number}/comments") if (one["body"] or "").startswith(marker))
    body = {"body": marker + report}
    if earlier := next(filter(github.is_ours, marked), None):
        github.call("PATCH", f"{github.repository}/issues/comments/{earlier['id']}", body)
    elif is_news:
        github.call("POST", f"{github.repository}/issues/{number}/comments", body)


def _annotate(level: str, message: str) -> None:
    print(f"::{level}::" + message.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A"))


def review() -> int:
    github, pull_request = GitHub(), json.loads(Path(os.environ["GITHUB_EVENT_PATH"]).read_bytes())["pull_request"]
    _fetch(base := _base(github, pull_request))
    gates, accepting = _gates(_labels(github, pull_request))
    cluster = [f"--cluster={os.environ['CLUSTER']}"] if os.environ["CLUSTER"] else []
    options = [f"--directory={os.environ['DIRECTORY']}", "--format=markdown", *cluster, *gates]
    command = [sys.executable, "-I", "-X", "utf8", "-m", "fleetgen", "diff", base, *options]
    done = subprocess.run(command, capture_output=True, encoding="utf-8")
    if done.returncode > 1:
        _annotate("error", done.stderr)
        return done.returncode
    report = done.stdout
    if accepting:
        report += f"\nAccepted by label: {', '.join(accepting)}.\n"
    if done.returncode:
        _annotate("error", f"{done.stderr}{_HOW_TO_ACCEPT}")
        report += f"\n**This change does not pass.** {_HOW_TO_ACCEPT}\n"
    with open(os.environ["GITHUB_STEP_SUMMARY"], "a", encoding="utf-8") as summary:
        summary.write(report)
    if os.environ["COMMENT"] == "true":
        try:
            _comment(github, pull_request["number"], report, is_news="<details>" in report)
        except OSError as error:
            cause = "It needs pull-requests: write, which a fork's token never has."
            _annotate("notice", f"The report is only in the job's summary, as the comment failed: {error}. {cause}")
    return done.returncode


if __name__ == "__main__":
    try:
        sys.exit(review())
    except OSError as failure:
        _annotate("error", f"The change was not reviewed: {failure}")
        sys.exit(3)
