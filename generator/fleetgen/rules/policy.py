"""A site's say over findings: `rules` in fleetgen.yaml, `allow` in defs, and comments."""

import re
from collections.abc import Collection, Iterable, Iterator
from itertools import product

from msgspec.structs import replace

from fleetgen.documents.node import FAULT
from fleetgen.model.finding import Finding, Origin, Severity
from fleetgen.model.regex import regex
from fleetgen.model.text import quoted, suggestion
from fleetgen.project.file_texts import FileTexts
from fleetgen.project.load.inputs import Inputs
from fleetgen.rules.registry import ERROR, RULES, WARNING, declare, with_checks

declare(
    "unused-allow",
    WARNING,
    """An `allow` accepts a warning that the def no longer raises.

    Remove it, so that it cannot hide the warning when it comes back for another reason.""",
)
_IGNORE = r"#\s*fleetgen:\s*ignore\[([^\]]*)\]"
_ON_THE_LINE, _ALONE = regex(rf"(?<!\S){_IGNORE}"), regex(rf"\s*{_IGNORE}")


class Policy:
    def __init__(self, inputs: Inputs, files: FileTexts, *, pedantic: bool = False) -> None:
        self._files, self._is_pedantic = files, pedantic
        self.held_back: list[Finding] = []
        self.ignored: list[Finding] = []
        """The findings that a comment accepts."""
        self.findings: list[Finding] = []
        """What is wrong with the policy itself."""
        self._rules = with_checks(RULES)
        self._defaults = {name: rule.severity for name, rule in self._rules.items()}
        self._own: set[str] = set()
        """The ids of the site's checks. In `rules` and `allow` such an id means the check, not a built-in rule."""
        self._levels: dict[str, str] = {}
        self._allowed: dict[tuple[Origin, str], Origin] = {}
        self._read_checks(inputs)
        self._read_levels(inputs)
        self._read_allowances(inputs)

    def _refuse(self, rule: str, message: str, origin: Origin, hint: str) -> None:
        self.findings.append(Finding(rule, message, origin, hint))

    def _read_checks(self, inputs: Inputs) -> None:
        for item in inputs.settings.source.items("checks"):
            if (name := item.get("id")) in self._own:
                self._refuse(
                    "duplicate-name/policy", f"there is already a check {name}", item.at("id"), "choose another id"
                )
            elif isinstance(name, str):
                self._own.add(name)
                self._defaults[name] = WARNING if item.get("severity") == "warning" else ERROR

    def _is_known(self, name: str, origin: Origin) -> bool:
        if name not in self._defaults:
            hint = suggestion(name, self._defaults, "`fleetgen rules` lists them")
            self._refuse("invalid-value/policy", f"no rule is called {quoted(name)}", origin, hint)
        return name in self._defaults

    def _read_levels(self, inputs: Inputs) -> None:
        for name, node in inputs.settings.source.entries("rules").items():
            if node.value is FAULT or not self._is_known(name, node.key or node.at()):
                continue
            if name not in self._own and self._rules[name].severity is ERROR and node.value != "error":
                hint = "fix what it reports; only warnings and a site's own checks can be changed"
                self._refuse("invalid-value/policy", f"{name} is always an error", node.at(), hint)
            else:
                self._levels[name] = node.value

    def _read_allowances(self, inputs: Inputs) -> None:
        for definition in inputs.definitions:
            for name, node in definition.node.entries("allow").items():
                origin = node.key or node.at()
                if node.value is FAULT or not self._is_known(name, origin):
                    continue
                if not self._may_be_accepted(name):
                    message = f"{name} is an error, and allow accepts only warnings"
                    self._refuse("invalid-value/policy", message, origin, "remove it, and fix what the rule reports")
                else:
                    self._allowed[definition.node.at("name"), name] = origin

    def _may_be_accepted(self, name: str) -> bool:
        return self._defaults[name] is WARNING or self._levels.get(name, "error") != "error"

    @property
    def has_allowances(self) -> bool:
        return bool(self._allowed)

    def apply(self, findings: Iterable[Finding], fully_checked: Collection[Origin]) -> Iterator[Finding]:
        """`fully_checked` are the defs that every rule has seen. Only there is an unused `allow` known to be stale."""
        used = set()
        for finding in findings:
            accepted = set(product(finding.owners, self._names(finding))) & self._allowed.keys()
            used |= accepted
            if accepted:
                continue
            may_be_ignored = not finding.is_error or (finding.is_sites and self._may_be_accepted(finding.rule))
            if may_be_ignored and is_ignored(finding, self._files):
                self.ignored.append(finding)
            elif finding.severity is not Severity.PEDANTIC:
                yield from self._graded(finding)
            elif self._is_pedantic:
                yield from self._graded(replace(finding, severity=WARNING))
            else:
                self.held_back.append(finding)
        for (owner, name), origin in self._allowed.items():
            is_raised_here = name in self._own or not (
                self._rules[name].needs_cluster or self._rules[name].needs_workflows
            )
            if (owner, name) not in used and owner in fully_checked and is_raised_here:
                message = f"this def raises no {name}"
                yield from self._graded(Finding("unused-allow", message, origin, "remove the entry", WARNING))

    def _names(self, finding: Finding) -> tuple[str, ...]:
        """The names by which the site means this finding, the narrower first."""
        if finding.is_sites:
            return (finding.rule,)
        return tuple(name for name in finding.names if name not in self._own)

    def _graded(self, finding: Finding) -> Iterator[Finding]:
        level = next((self._levels[name] for name in self._names(finding) if name in self._levels), finding.severity)
        if level != "off":
            yield replace(finding, severity=Severity(level))


def is_ignored(finding: Finding, files: FileTexts) -> bool:
    """The comment stands on the finding's line, or alone on the line above."""
    origin = finding.origin
    above = files.line(origin._replace(line=origin.line - 1)) if origin.line > 1 else None
    comments = (_ON_THE_LINE.search(files.line(origin) or ""), _ALONE.match(above or ""))
    named = {name for comment in comments if comment for name in re.split(r"[\s,]+", comment[1])}
    return not named.isdisjoint(finding.names)
