"""Findings for CI services: GitHub's annotations, and SARIF 2.1.0. Their paths start at the repository."""

from collections import Counter
from collections.abc import Iterator, Sequence
from hashlib import sha256
from pathlib import Path
from typing import Any
from urllib.parse import quote

from fleetgen import __version__
from fleetgen.model.finding import Finding, Origin
from fleetgen.model.text import listed, markdown, printable
from fleetgen.pipeline.clusters import known_rules
from fleetgen.project.folder import repository_of
from fleetgen.rules.registry import Rule


def repository_prefix(root: Path) -> str:
    """The project's folder within its git repository, with a final slash. Empty at the top, or outside git."""
    top = repository_of(root)
    return "" if top == root else f"{root.relative_to(top).as_posix()}/"


def _full_text(finding: Finding) -> str:
    clusters = [f"in: {listed(finding.clusters)}"] if finding.clusters else []
    lines = [finding.message, *clusters, f"hint: {finding.hint}", *finding.detail.splitlines()]
    return "\n".join(map(printable, lines))


def _escaped(text: str, also: str = "") -> str:
    return text.translate({ord(character): f"%{ord(character):02X}" for character in "%\r\n" + also})


def annotations(findings: Sequence[Finding], prefix: str) -> Iterator[str]:
    for finding in findings:
        origin, file = finding.origin, finding.origin.file_from(prefix)
        properties = {"file": file, "line": origin.line, "col": origin.column, "title": finding.rule}
        written = ",".join(f"{key}={_escaped(str(value), ':,')}" for key, value in properties.items())
        # The job's log shows the text alone, and only ten annotations of each level are shown anywhere else.
        text = f"{_full_text(finding)}\nat {printable(file)}:{origin.line}"
        yield f"::{finding.severity} {printable(written)}::{_escaped(text)}"


def _location(origin: Origin, prefix: str) -> dict[str, Any]:
    region = {"startLine": origin.line, "startColumn": origin.column}
    if origin.width:
        region["endColumn"] = origin.column + origin.width
    uri = quote(origin.file_from(prefix), errors="surrogateescape")
    return {"physicalLocation": {"artifactLocation": {"uri": uri}, "region": region}}


def _descriptor(rule: Rule) -> dict[str, Any]:
    return {
        "id": rule.id,
        "shortDescription": {"text": rule.summary.partition(". ")[0]},
        "fullDescription": {"text": rule.summary},
        "help": {"text": rule.remedy},
        "defaultConfiguration": {"level": rule.severity},
    }


def _message(text: str) -> dict[str, str]:
    """In SARIF's plain text, brackets make links and braces make placeholders."""
    return {"text": text.translate({ord("["): "\\[", ord("]"): "\\]", ord("{"): "{{", ord("}"): "}}"})}


def _fingerprints(findings: Sequence[Finding], prefix: str) -> Iterator[str]:
    """They have no line and no message, so an alert stays the same one when lines move or a figure changes."""
    seen: Counter[tuple[str, str, str]] = Counter()
    for finding in findings:
        place = (finding.rule, finding.origin.file_from(prefix), finding.origin.path)
        seen[place] += 1
        yield sha256(ascii((*place, seen[place])).encode()).hexdigest()[:32]


def sarif(findings: Sequence[Finding], prefix: str) -> dict[str, Any]:
    own = {f.rule: Rule(f.rule, f.severity, markdown(f.message), markdown(f.hint)) for f in findings if f.is_sites}
    results = [
        {
            "ruleId": finding.rule,
            "properties": {"check": finding.check},
            "level": finding.severity,
            "message": _message(_full_text(finding)),
            "locations": [_location(finding.origin, prefix)],
            "partialFingerprints": {"fleetgen/v1": fingerprint},
            "relatedLocations": [
                {"id": number, "message": _message(message), **_location(origin, prefix)}
                for number, (origin, message) in enumerate(finding.related)
            ],
        }
        for finding, fingerprint in zip(findings, _fingerprints(findings, prefix), strict=True)
    ]
    rules = [_descriptor(rule) for _, rule in sorted((known_rules() | own).items())]
    driver = {"name": "fleetgen", "version": __version__, "rules": rules}
    return {
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{"tool": {"driver": driver}, "columnKind": "unicodeCodePoints", "results": results}],
    }
