"""The forms that Kubernetes gives to names, paths, addresses and amounts, as field rules."""

import base64
import ipaddress
import re
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from functools import lru_cache

from fleetgen.errors import BadValueError
from fleetgen.kubernetes.field_rules import Problem, Rule, matches
from fleetgen.model.quantity import parse_quantity
from fleetgen.model.regex import regex
from fleetgen.model.text import quoted

_WORD = "[a-z0-9](?:[-a-z0-9]*[a-z0-9])?"
_DOMAIN = rf"{_WORD}(?:\.{_WORD})*"
_LABEL_PART = "[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?"
_PARENT = r"(?!(?:.*/)?\.\.(?:/|\Z))"

DNS_LABEL = matches(
    rf"(?!.{{64}}){_WORD}", "a valid name", "use up to 63 lower-case letters and digits, with - between them"
)
SUBDOMAIN = matches(
    rf"(?!.{{254}}){_DOMAIN}",
    "a valid name",
    "use up to 253 lower-case letters and digits, with - or . between them; a . needs a letter or digit on each side",
)
LABEL_KEY = matches(
    rf"(?:(?![^/]{{254}}){_DOMAIN}/)?{_LABEL_PART}",
    "a valid key",
    'use up to 63 letters and digits, with -, _ or . between them, after an optional "domain/"',
)
LABEL_VALUE = matches(
    f"(?:{_LABEL_PART})?", "a valid value for a label", "use up to 63 letters and digits, with -, _ or . between them"
)
DATA_KEY = matches(
    r"(?!\.\Z|\.\.)[-._a-zA-Z0-9]{1,253}", "a valid key of a Secret or ConfigMap", "use letters, digits, -, _ and ."
)

ABSOLUTE_PATH = matches("/.*", "an absolute path", "start it with /")
PATH_WITHOUT_PARENT = matches(f"{_PARENT}.*", "allowed, because it has .. in it", "write the path without ..")
RELATIVE_PATH = matches(f"(?!/){_PARENT}.*", "a path inside the volume", "write it without a leading / and without ..")
# The kubelet keeps its own files in such volumes under names that start with two dots.
FILE_PATH = matches(
    rf"(?!/|\.\.){_PARENT}.*", "a path inside the volume", "write it without a leading / and without .."
)


def _parsed_by(parse: Callable[[str], object], what: str, example: str) -> Rule:
    def check(text: str) -> Iterator[Problem]:
        try:
            parse(text)
        except ValueError:
            yield Problem(f"{quoted(text)} is not {what}", f"write it like {example}")

    return check


def _address(text: str) -> object:
    """The API server accepts leading zeros, but no IPv6 zone."""
    return ipaddress.ip_address(re.sub(r"\b0+(?=[0-9])", "", text).replace("%", " "))


def _network(text: str) -> object:
    address, length = text.split("/")
    return ipaddress.ip_interface(f"{_address(address)}/{int(length)}")


def _time(text: str) -> object:
    return datetime.strptime(re.sub(r"\.[0-9]+", "", text.upper()), "%Y-%m-%dT%H:%M:%S%z")


IP_ADDRESS = _parsed_by(_address, "an IP address", "10.0.0.2")
TIME = _parsed_by(_time, "a time", "2026-01-31T12:00:00Z")
OPENAPI_FORMATS = {
    "byte": _parsed_by(lambda text: base64.b64decode(text, validate=True), "base64", "aGVsbG8="),
    "cidr": _parsed_by(_network, "a network", "10.0.0.0/16"),
    "date": _parsed_by(lambda text: datetime.strptime(text, "%Y-%m-%d"), "a date", "2026-01-31"),
    "date-time": TIME,
    # Beside Go's form, the server takes words, as in "3 days".
    "duration": matches(r"(?i)0|.*[0-9]\s*[nuµmshdw].*", "a duration", "write it like 1h30m"),
    "ipv4": _parsed_by(ipaddress.IPv4Address, "an IPv4 address", "10.0.0.2"),
    "ipv6": _parsed_by(ipaddress.IPv6Address, "an IPv6 address", "fd00::2"),
    "uuid": matches("(?i)[0-9a-f]{8}(?:-?[0-9a-f]{4}){3}-?[0-9a-f]{12}", "a UUID", "write its 32 hexadecimal digits"),
}

_EXACT_QUANTITY = regex(r"[-+]?[0-9.]+(?:[numkMGTPE]|[KMGTPE]i|[eE][-+]?[0-9]+)?")


@lru_cache(maxsize=4096, typed=True)
def quantity(given: str | float) -> Iterable[Problem]:
    """A def may spell an amount loosely, but a rendered object may not."""
    try:
        amount = parse_quantity(str(given))
    except BadValueError as error:
        return (Problem(error.message, error.hint or "correct it"),)
    if not _EXACT_QUANTITY.fullmatch(str(given).strip(" ")):
        return (Problem(f"Kubernetes cannot read {quoted(given)} as a quantity", f"write {amount}"),)
    return ()


def milli(given: str | float) -> int:
    """The amount in thousandths, or 0 if `quantity` refuses it."""
    return 0 if quantity(given) else parse_quantity(str(given)).milli
