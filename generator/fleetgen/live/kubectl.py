"""Questions to a cluster, through `kubectl`. Every call is a read or a dry run, and none returns a Secret."""

import json
import re
import subprocess
import time
from collections.abc import Sequence
from enum import Enum, auto
from pathlib import Path
from tempfile import mkdtemp
from typing import Any, Literal, NamedTuple

from fleetgen.errors import UnfinishedError
from fleetgen.model.regex import regex

Verb = Literal["apply", "create"]
SECONDS_IN_ALL, SECONDS_FOR_A_REQUEST = 180, 15

# kubectl has no structured form for failures, so its text is parsed here, once.
_ENTRY = regex(r"^(?=Error from server|error\b|Warning:|The .* is invalid|Unable to connect|[EWI]\d{4} )", re.M)
_FROM_SERVER = regex(r"Error from server(?: \((\w+)\))?: (.*)|The (.* is invalid.*)", re.S)
_OF_FILE = regex(r'.*/object-(\d+)\.json": (.*)', re.S)
_NO_VERDICT = ("InternalError", "ServiceUnavailable", "Timeout", "ServerTimeout", "TooManyRequests", "Conflict")
_NOT_TRIED = regex(
    r'User ".*" cannot \w+ resource|does not support dry run|status unknown for quota|attempting to grant RBAC'
    r'|serviceaccount "default" not found'
)


class Outcome(Enum):
    ACCEPTED = auto()
    EXISTS = auto()
    ABSENT = auto()
    REFUSED = auto()
    UNKNOWN = auto()
    """The user may not ask, or the server could not tell."""


class Answer(NamedTuple):
    outcome: Outcome
    message: str = ""


class Kubectl:
    def __init__(self, context: str, scratch: Path) -> None:
        self.context, self._scratch = context, scratch
        self._deadline = time.monotonic() + SECONDS_IN_ALL

    def kinds(self, api_version: str) -> set[str] | None:
        """The kinds that the server has in this version of an API group. None if it does not say."""
        done = self._run("get", "--raw", f"/apis/{api_version}" if "/" in api_version else f"/api/{api_version}")
        if done.returncode:
            return set() if self._answer(done.stderr).outcome is Outcome.ABSENT else None
        try:
            return {resource["kind"] for resource in json.loads(done.stdout)["resources"]}
        except (ValueError, LookupError, TypeError):
            raise self._unreachable("its answer is not that of a Kubernetes API server") from None

    def listing(self, path: str) -> Answer:
        """If it is accepted, the message is the list in JSON."""
        done = self._run("get", "--raw", f"/{path}")
        if done.returncode:
            return self._answer(done.stderr)
        if not done.stdout.startswith("{"):
            raise self._unreachable("its answer is not that of a Kubernetes API server")
        return Answer(Outcome.ACCEPTED, done.stdout)

    def look_up(self, kind: str, namespace: str, names: Sequence[str]) -> list[Answer]:
        if kind == "Secret":
            # Even a Secret's metadata can hold its data, in kubectl's annotation. A refusal to create it holds nothing.
            stubs = [{"apiVersion": "v1", "kind": kind, "metadata": {"name": name}} for name in names]
            meaning = {Outcome.ACCEPTED: Outcome.ABSENT, Outcome.REFUSED: Outcome.UNKNOWN}
            answers = self.dry_run("create", namespace, stubs)
            return [Answer(meaning.get(outcome, outcome), message) for outcome, message in answers]
        where = f"--namespace={namespace or 'default'}"
        done = self._run("get", where, "--ignore-not-found", "--output=name", "--", kind.lower(), *names)
        found = {line.rpartition("/")[2] for line in done.stdout.split()}
        other = (
            Answer(Outcome.UNKNOWN, self._answer(done.stderr).message) if done.returncode else Answer(Outcome.ABSENT)
        )
        return [Answer(Outcome.EXISTS) if name in found else other for name in names]

    def dry_run(self, verb: Verb, namespace: str, objects: Sequence[dict[str, Any]]) -> list[Answer]:
        """Tries all in one call. Each object has its own file, because most of kubectl's errors name the file."""
        folder = mkdtemp(dir=self._scratch)
        for number, data in enumerate(objects):
            Path(folder, f"object-{number}.json").write_text(json.dumps(data), encoding="utf-8")
        flags = ("--dry-run=server", "--validate=strict", "--output=name", f"--namespace={namespace}")
        done = self._run(verb, *flags, f"--filename={folder}")
        if len(objects) == 1:
            return [self._answer(done.stderr) if done.returncode else Answer(Outcome.ACCEPTED)]
        accepted = set(done.stdout.split())
        failed = {int(found[1]): entry for entry in _ENTRY.split(done.stderr) if (found := _OF_FILE.match(entry))}

        def answer(number: int, data: dict[str, Any]) -> Answer:
            if number in failed:
                return self._answer(failed[number])
            if not done.returncode or _printed_name(data) in accepted:
                return Answer(Outcome.ACCEPTED)
            return self.dry_run(verb, namespace, [data])[0]

        return [answer(number, data) for number, data in enumerate(objects)]

    def _answer(self, errors: str) -> Answer:
        """Parses kubectl's errors. Raises UnfinishedError if none of them comes from the server."""
        entries = [entry.strip() for entry in _ENTRY.split(errors)]
        found = next(filter(None, map(_FROM_SERVER.match, entries)), None)
        if not found:
            raise self._unreachable(errors.strip().rpartition("\n")[2].removeprefix("error: ") or "kubectl failed")
        reason, text = found[1], found[2] or found[3]
        message = " ".join((of_file[2] if (of_file := _OF_FILE.match(text)) else text).split())
        if reason in _NO_VERDICT or _NOT_TRIED.search(message):
            return Answer(Outcome.UNKNOWN, message)
        return Answer(
            {"AlreadyExists": Outcome.EXISTS, "NotFound": Outcome.ABSENT}.get(reason, Outcome.REFUSED), message
        )

    def _run(self, verb: str, *arguments: str) -> subprocess.CompletedProcess[str]:
        # A cache of its own: the user's may remember CRDs that are gone, and is not fleetgen's to write.
        flags = [f"--context={self.context}", f"--cache-dir={self._scratch / 'cache'}"]
        try:
            return subprocess.run(
                ["kubectl", verb, *flags, f"--request-timeout={SECONDS_FOR_A_REQUEST}s", *arguments],
                stdin=subprocess.DEVNULL,
                capture_output=True,
                encoding="utf-8",
                errors="replace",
                timeout=max(0, self._deadline - time.monotonic()),
            )
        except FileNotFoundError:
            raise UnfinishedError("--context needs kubectl, which is not on PATH", "install kubectl") from None
        except subprocess.TimeoutExpired:
            raise self._unreachable(f"it has not answered everything within {SECONDS_IN_ALL} seconds") from None

    def _unreachable(self, why: str) -> UnfinishedError:
        hint = f"see whether `kubectl --context {self.context} version` works"
        return UnfinishedError(f"the cluster of the context {self.context} could not be asked: {why}", hint)


def _printed_name(data: dict[str, Any]) -> str:
    group = data["apiVersion"].rpartition("/")[0]
    return f"{'.'.join(filter(None, (data['kind'].lower(), group)))}/{data['metadata'].get('name')}"
