"""What the API server refuses in an object or a pod: first by its schema, and then by its further rules."""

from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import TypeVar

from msgspec.structs import replace

from fleetgen.documents.document import Fragment
from fleetgen.kubernetes.custom_resources import CrdRules
from fleetgen.kubernetes.metadata import metadata_findings
from fleetgen.model.finding import Finding, Severity
from fleetgen.model.mappings import Memo
from fleetgen.model.pod import PodShape
from fleetgen.model.text import listed, suggestion
from fleetgen.schemas import wording
from fleetgen.schemas.library import Library
from fleetgen.schemas.validator import Validator, built_in_validator

T = TypeVar("T")
U = TypeVar("U")
POD_TEMPLATE = "k8s.PodTemplateSpec"
_METADATA = "k8s.ObjectMeta"


class ObjectChecker:
    """Checks objects, and remembers those that passed. Clusters share it, since about half of all documents repeat."""

    def __init__(self, library: Library) -> None:
        self._library = library
        self._validators: dict[str, Validator] = {}
        self._crd_rules = CrdRules()
        self._passed: Memo[Hashable, None] = Memo()
        self.valid_pods: Memo[Hashable, PodShape] = Memo()

    def object_findings(self, document: Fragment) -> list[Finding]:
        """If the kind has no schema here, only the metadata is checked."""
        return self.unless_passed(self._object_findings, document, document.document.text)

    def _object_findings(self, document: Fragment) -> list[Finding]:
        if not isinstance(document.data, dict):
            return [Finding("invalid-value/object", "the document is not a mapping", document.at(), "write a mapping")]
        if found := list(self._header(document)):
            return found
        schema = _schema_name(document)
        if schema not in self._library:
            return self.schema_findings(document["metadata"], _METADATA) or list(metadata_findings(document))
        if found := self.schema_findings(document, schema) or list(metadata_findings(document)):
            return found
        if schema in self._library.own_names and (found := self._unreadable(document, schema)):
            return found
        # A test checks built-in output against the built-in rules, so most projects never need to load CEL.
        is_spared = document.document.is_built_in and schema not in self._library.own_names
        return [] if is_spared else list(self._crd_rules.findings(document, self._library[schema]))

    def newer_object_findings(self, document: Fragment) -> list[Finding]:
        """Like `object_findings`, but an unknown key is only a warning: the cluster's CRDs may be newer than ours."""
        found = self.object_findings(document)
        if any(one.rule == "unknown-key" for one in found) and self.knows(_schema_name(document)):
            found = self.every_finding(document, _schema_name(document))  # a newer key must not hide a missing one
        return tolerating_unknown_keys(found)

    def _unreadable(self, document: Fragment, schema: str) -> list[Finding]:
        """A site's CRD may say nothing about the fields that fleetgen reads, so their built-in types still count."""
        errors = built_in_validator(schema).errors(document.data) if schema in Library() else ()
        return [wording.finding(error, document) for error in errors if error.validator in ("type", "required")]

    def knows(self, schema: str) -> bool:
        return schema in self._library

    def schema_findings(self, part: Fragment, schema: str) -> list[Finding]:
        validator = self._validator(schema)
        return [] if validator.accepts(part.data) else list(validator.findings(part.data, part))

    def every_finding(self, part: Fragment, schema: str) -> list[Finding]:
        """Like `schema_findings`, but also reports a missing key that a misspelt key would explain."""
        return [wording.finding(error, part) for error in self._validator(schema).errors(part.data)]

    def _validator(self, schema: str) -> Validator:
        if schema not in self._library.own_names:
            return built_in_validator(schema)
        if schema not in self._validators:
            self._validators[schema] = Validator(self._library.bundle(schema))
        return self._validators[schema]

    def unless_passed(self, check: Callable[[T], Iterable[U]], subject: T, content: Hashable) -> list[U]:
        """Runs a check, unless it found nothing in a subject with the same `content`, which is all that it reads."""
        if (key := (check, content)) in self._passed:
            return []
        if not (found := list(check(subject))) and content:
            self._passed.keep(key, None)
        return found

    def _header(self, document: Fragment) -> Iterator[Finding]:
        version, kind, name = document.get("apiVersion"), document.get("kind"), document.get("metadata", "name")
        given = {"apiVersion": version, "kind": kind, "metadata.name": name}
        if missing := [key for key, value in given.items() if not isinstance(value, str)]:
            yield Finding(
                "missing-key/object", f"an object needs {listed(missing)}, as text", document.at(), "add that"
            )
        elif (schema := _schema_name(document)) not in self._library and (
            versions := self._library.versions_like(schema)
        ):
            hint = suggestion("", versions) + ", or name its CRD under crds"
            yield Finding("invalid-value/object", f"{kind} has no version {version}", document.at("apiVersion"), hint)


def tolerating_unknown_keys(findings: Iterable[Finding]) -> list[Finding]:
    return [replace(one, severity=Severity.WARNING) if one.rule == "unknown-key" else one for one in findings]


def is_readable(document: Fragment, schema: str) -> bool:
    """Whether its fields have the types of a built-in schema, whatever else is wrong with it."""
    validator = built_in_validator(schema)
    errors = () if validator.accepts(document.data) else validator.errors(document.data)
    return not any(error.validator == "type" for error in errors if "spec" in list(error.absolute_path)[:1])


def _schema_name(document: Fragment) -> str:
    return f"{document.data['apiVersion']} {document.data['kind']}"
