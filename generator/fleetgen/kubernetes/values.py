"""Reads the values that several kinds of object have: quantities, requirements on labels, and taints."""

from collections.abc import Callable
from typing import TypeVar

from fleetgen.documents.document import Fragment
from fleetgen.errors import BadValueError
from fleetgen.model.finding import FindingError, Path
from fleetgen.model.labels import OLDER_LABELS, Requirement, Taint
from fleetgen.model.quantity import Quantity, parse_quantity
from fleetgen.model.resources import Resources

T = TypeVar("T")


def parsed(value: Fragment, parse: Callable[[str], T]) -> T:
    """Parses text that no schema has checked. If `parse` refuses it, raises a FindingError at the value."""
    try:
        return parse(str(value.data))
    except BadValueError as error:
        raise FindingError(error.rule, error.message, value.at(), error.hint or "correct it") from None


def quantity(value: Fragment) -> Quantity:
    """May raise a FindingError."""
    return parsed(value, parse_quantity)


def amounts(quantities: Fragment, *, keep_zeros: bool = False) -> Resources:
    """Reads a Kubernetes resource list. May raise a FindingError."""
    try:
        return Resources.of(quantities.data or {}, keep_zeros=keep_zeros)
    except BadValueError:  # one by one, to find the value at fault
        return Resources.of({name: quantity(value) for name, value in quantities.entries().items()})


def requirement(expression: Fragment, inside: Fragment) -> Requirement:
    """Reads a requirement on a node's label. Its path starts at `inside`."""
    key, values = expression.get("key"), tuple(expression.get("values", default=()))
    return Requirement(OLDER_LABELS.get(key, key), expression.get("operator"), values, path_in(expression, inside))


def hard_taints(taints: Fragment) -> tuple[Taint, ...]:
    """Reads the taints that keep pods away. They need not have passed a schema."""
    hard = (one for one in taints if one.get("effect") != "PreferNoSchedule")
    return tuple(Taint(_text(one["key"]), _text(one["value"]), _text(one["effect"]), one.path) for one in hard)


def path_in(part: Fragment, whole: Fragment) -> Path:
    return part.path[len(whole.path) :]


def _text(value: Fragment) -> str:
    return str(value.get(default=""))
