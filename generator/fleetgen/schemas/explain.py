"""A schema's findings by path, for data whose lines are looked up later."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from fleetgen.documents.node import YamlNode
from fleetgen.model.finding import Origin, Path
from fleetgen.schemas import validator, wording


class Violation(NamedTuple):
    path: Path
    message: str
    hint: str
    rule: str = "invalid-value"


class Validator(validator.Validator):
    def violations(self, data: Any) -> Iterator[Violation]:
        for error in self.errors(data):
            path, found = tuple(error.absolute_path), wording.finding(error, YamlNode(None, Origin("")))
            yield Violation(path[:-1] if wording.is_missing(error) else path, found.message, found.hint, found.rule)
