"""What to do about hosts: take the bad ones out of service, and look into those that gave no result."""

import re
from collections.abc import Iterable, Iterator, Sequence

from fleetgen.engines.scan.settings import ScanSettings, named_hosts
from fleetgen.model.mappings import grouped
from fleetgen.model.regex import regex
from fleetgen.project.cluster import Cluster
from fleetgen.scanning.result import Result

_COMMANDS = {
    "kubernetes": "kubectl cordon {}",
    "slurm": "scontrol update NodeName={} State=DRAIN Reason='bad link'",
    "pbs": "pbsnodes -o -C 'bad link' {}",
}
_HOST = regex(r"\w[\w.-]{0,252}", re.ASCII)
"""A result is anyone's file, so no other text goes into a command."""


def commands(results: Sequence[Result]) -> Iterator[str]:
    """For the hosts whose latest finding is a bad link. An old result does not say what runs its GPUs."""
    real = sorted((result for result in results if result.backend != "cpu"), key=lambda result: result.started)
    latest: dict[str, Result] = {}
    for result in real:
        latest |= dict.fromkeys(result.all_hosts if result.status != "incomplete" else result.bad_hosts, result)
    bad = (host for host, result in sorted(latest.items()) if host in result.bad_hosts and _HOST.fullmatch(host))
    for scheduler, hosts in grouped((latest[host].scheduler, host) for host in bad).items():
        yield from map(_COMMANDS.get(scheduler, _COMMANDS["kubernetes"]).format, hosts)
        if scheduler not in _COMMANDS and latest[hosts[0]].backend != "tpu":
            yield f"# or, on Slurm: {_COMMANDS['slurm'].format(','.join(hosts))}"


def without_a_result(results: Sequence[Result], clusters: Iterable[Cluster]) -> list[str]:
    """The inventory's other hosts, for each def that has a result from some of its own."""
    seen = {host for result in results for host in result.all_hosts}
    missing: list[str] = []
    for cluster in clusters:
        for runner in cluster.runners:
            hosts = named_hosts(cluster, runner, scan) if (scan := ScanSettings.of(runner)) else []
            if not seen.isdisjoint(hosts):
                missing += (host for host in hosts if host not in seen)
    return list(dict.fromkeys(missing))
