"""Ports, DNS and host names."""

from collections.abc import Iterable, Iterator

from fleetgen.kubernetes.field_rules import (
    Data,
    Problem,
    at_most,
    between,
    containers_of,
    each,
    fields,
    matches,
    repeats,
    required,
    unique,
    when,
)
from fleetgen.kubernetes.formats import IP_ADDRESS, SUBDOMAIN
from fleetgen.model.finding import Path

PORT_NUMBER = between(1, 65535, "a port number")
_PORT_NAME = matches(
    r"(?!.{16})(?=.*[a-z])[a-z0-9]+(?:-[a-z0-9]+)*",
    "a valid name for a port",
    "use up to 15 lower-case letters, digits and -, with at least one letter; write a number without quotes",
)
PORTS = each(
    fields(name=_PORT_NAME, containerPort=PORT_NUMBER, hostPort=between(0, 65535, "a port number")),
    unique("name", "port name"),
)


def port_or_name(port: int | str) -> Iterable[Problem]:
    return _PORT_NAME(port) if isinstance(port, str) else PORT_NUMBER(port)


def _search_list_length(searches: list[str]) -> Iterator[Problem]:
    if len(" ".join(searches)) > 2048:
        yield Problem("the search domains have more than 2,048 characters in all", "remove some")


_SEARCH_WORD = "_?[a-z0-9](?:[-_a-z0-9]*[a-z0-9])?"
_SEARCH_DOMAIN = matches(
    rf"\.|(?!.{{254}}(?!(?<=\.)\Z)){_SEARCH_WORD}(?:\.{_SEARCH_WORD})*\.?",
    "a search domain",
    "use lower-case letters and digits, with -, _ or . between them",
)
DNS_CONFIG = fields(
    nameservers=each(IP_ADDRESS, at_most(3, "name servers")),
    searches=each(_SEARCH_DOMAIN, at_most(32, "search domains"), _search_list_length),
    options=each(required("name")),
)
HOST_ALIAS = fields(required("ip"), ip=IP_ADDRESS, hostnames=each(SUBDOMAIN))


def _own_name_servers(spec: Data) -> Iterator[Problem]:
    if not spec.get("dnsConfig", {}).get("nameservers"):
        yield Problem("the policy None needs name servers", "set dnsConfig.nameservers", ("dnsPolicy",))


def _same_on_the_host(port: Data) -> Iterator[Problem]:
    if port.get("hostPort", 0) not in (0, port["containerPort"]):
        message = "with hostNetwork, hostPort must be the same as containerPort"
        yield Problem(message, "remove hostPort", ("hostPort",))


def _distinct_host_ports(spec: Data) -> Iterator[Problem]:
    # Init containers are only compared with themselves.
    together: dict[Path, list[tuple[Path, str]]] = {}
    for path, container in containers_of(spec):
        for index, port in enumerate(container.get("ports", ())):
            if number := port.get("hostPort") or (spec.get("hostNetwork") and port["containerPort"]):
                address = f"{port.get('hostIP', '')}:{number}/{port.get('protocol') or 'TCP'}".removeprefix(":")
                group = together.setdefault(path if path[0] == "initContainers" else (), [])
                group.append(((*path, "ports", index), address))
    for group in together.values():
        yield from repeats("host port", group)


OF_THE_POD = (
    when("dnsPolicy", ("None",), _own_name_servers),
    when("hostNetwork", (True,), fields(containers=each(fields(ports=each(_same_on_the_host))))),
    _distinct_host_ports,
)
