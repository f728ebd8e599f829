"""Linux numbers the second thread of core c as c plus the number of cores."""

import pytest

from fleetgen.hardware.numa import auto_affinity
from fleetgen.model.cpuset import parse_cpulist
from fleetgen.model.machine import Machine, NumaNode


@pytest.mark.parametrize(
    ("cpus", "threads", "gpus", "shares"),
    [
        ("0-7", 1, (0, 1), ["0-3", "4-7"]),
        ("0-7", 1, (1, 0), ["0-3", "4-7"]),
        ("0-7", 1, (0, 1, 2), ["0-1", "2-4", "5-7"]),
        ("0-3,8-11", 2, (0, 1), ["0-1,8-9", "2-3,10-11"]),
        ("3,11", 2, (0, 1), ["3,11", "3,11"]),
    ],
)
def test_a_numa_nodes_gpus_share_its_whole_cores(cpus, threads, gpus, shares):
    listed = parse_cpulist(cpus)
    machine = Machine("box", 16, 2**30, threads_per_core=threads, numa=(NumaNode(len(listed), gpus, listed),))
    assert auto_affinity(machine) == dict(enumerate(map(parse_cpulist, shares)))
