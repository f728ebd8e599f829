"""Validation by jsonschema-rs, which is fast, and its failures in words that help."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import jsonschema_rs

from fleetgen.model.finding import Finding, Locator, Path
from fleetgen.model.text import quoted
from fleetgen.schemas.library import Schema


class Violation(NamedTuple):
    path: Path
    message: str
    hint: str
    rule: str = "invalid-value"


def _refuse_remote(uri: str) -> Any:
    raise ValueError(f"{uri} is outside the schema")


class Validator:
    def __init__(self, schema: Schema) -> None:
        """Raises ValueError if the schema itself is not valid."""
        self._schema = schema
        self._native = jsonschema_rs.validator_for(schema, retriever=_refuse_remote, validate_formats=False)

    def accepts(self, data: Any) -> bool:
        return self._native.is_valid(data)

    def findings(self, data: Any, where: Locator) -> Iterator[Finding]:
        for path, message, hint, rule in self.violations(data):
            yield Finding(rule, message, where.key_at(*path) if rule == "unknown-key" else where.at(*path), hint)

    def violations(self, data: Any) -> Iterator[Violation]:
        for error in self._native.iter_errors(data):
            path, keyword = tuple(error.instance_path), error.schema_path[-1] if error.schema_path else ""
            details: Any = error.kind
            if keyword == "additionalProperties" and hasattr(details, "unexpected"):
                for key in details.unexpected:
                    yield Violation((*path, key), f"unknown key {quoted(key)}", "remove it", "unknown-key")
            elif keyword == "required":
                key = details.property
                yield Violation(path, f"{quoted(key)} is missing", f"add {key}", "missing-key")
            else:
                message = self._closest(data, path) if keyword in ("anyOf", "oneOf") else None
                yield Violation(path, message or error.message[:200], f"change it to satisfy `{keyword}`")

    def _closest(self, data: Any, path: Path) -> str | None:
        """The complaint of the alternative that came nearest, which only the Python library picks out."""
        from jsonschema import Draft202012Validator
        from jsonschema.exceptions import best_match

        errors = [e for e in Draft202012Validator(self._schema).iter_errors(data) if tuple(e.path) == path]
        complaints = [inner for error in errors for inner in error.context or ()]
        best = best_match([one for one in complaints if one.validator != "type"] or complaints)
        return None if best is None else str(best.message)[:200]
