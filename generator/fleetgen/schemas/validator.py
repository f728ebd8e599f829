"""Validates data with the fast jsonschema-rs. The slower jsonschema is loaded only to explain a failure."""

from collections.abc import Iterator
from functools import cache, cached_property
from typing import TYPE_CHECKING, Any

import jsonschema_rs

from fleetgen.errors import UsageError
from fleetgen.model.finding import Finding, Locator
from fleetgen.model.mappings import Memo, key_of
from fleetgen.model.text import printable
from fleetgen.schemas import wording
from fleetgen.schemas.library import Library, Schema

if TYPE_CHECKING:
    from jsonschema import ValidationError

    from fleetgen.schemas.diagnosis import Diagnosis

_compiled: "Memo[bytes, jsonschema_rs.Validator]" = Memo()
"""An edit and a comparison read the project twice."""


def _refuse_remote(uri: str) -> Any:
    raise ValueError(f"{uri} is outside the schema")


class Validator:
    def __init__(self, schema: Schema) -> None:
        """Raises ValueError if the schema itself is not valid."""
        self._schema = schema
        if (key := key_of(schema)) not in _compiled:
            _compiled.keep(key, jsonschema_rs.validator_for(schema, retriever=_refuse_remote, validate_formats=False))
        self._native = _compiled[key]

    def accepts(self, data: Any) -> bool:
        return self._native.is_valid(data)

    def errors(self, data: Any) -> list["ValidationError"]:
        """One for each wrong value, and for each key that is unknown or missing. Causes come before their effects."""
        return [] if self.accepts(data) else self._diagnosis.errors(data)

    def findings(self, data: Any, where: Locator) -> Iterator[Finding]:
        misspelt = set()
        for error in self.errors(data):
            path = tuple(error.absolute_path)
            if meant := wording.meant_key(error):
                misspelt.add((*path[:-1], meant))
            if not (wording.is_missing(error) and path in misspelt):
                yield wording.finding(error, where)

    @cached_property
    def _diagnosis(self) -> "Diagnosis":
        from fleetgen.schemas.diagnosis import Diagnosis

        return Diagnosis(self._schema, self._native)


@cache
def built_in_validator(schema: str) -> Validator:
    return Validator(Library().bundle(schema))


def check_argument(text: str, schema: str, what: str) -> None:
    if errors := built_in_validator(schema).errors(printable(text)):  # it may not be valid UTF-8
        raise UsageError(*wording.words(errors[0], (what,)))


def check_cluster_id(text: str) -> None:
    """For a cluster that is yet to be written."""
    if text == "default":
        raise UsageError('no cluster may be called "default"', "choose another id")
    check_argument(text, "clusterId", "a cluster's id")
