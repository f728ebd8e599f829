"""Holds text from the command line to the schema of the key that it stands for."""

from fleetgen.errors import UsageError
from fleetgen.model.text import printable
from fleetgen.schemas import wording
from fleetgen.schemas.validator import built_in_validator


def check_argument(text: str, schema: str, what: str) -> None:
    if errors := built_in_validator(schema).errors(printable(text)):  # it may not be valid UTF-8
        raise UsageError(*wording.words(errors[0], (what,)))


def check_cluster_id(text: str) -> None:
    """For a cluster that is yet to be written."""
    if text == "default":
        raise UsageError('no cluster may be called "default"', "choose another id")
    check_argument(text, "clusterId", "a cluster's id")
