import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fleetgen.hardware.numa import auto_affinity
from fleetgen.model.cpuset import CpuSet, parse_cpulist
from fleetgen.model.machine import Machine, NumaNode
from tests.engines.lab import Lab


def bits_of(mask):
    return {cpu for cpu in range(4096) if int(mask, 16) >> cpu & 1}


@settings(max_examples=20)
@given(sets=st.lists(st.sets(st.integers(0, 4095) | st.integers(0, 9), min_size=1), min_size=1, max_size=4))
def test_every_spelling_names_the_same_cpus_and_wraps_around(tmp_path_factory, sets):
    def spellings(**keys):
        lab = Lab(tmp_path_factory.mktemp("lab")).define("parsl", gpus=4, **keys)
        return json.loads(lab.files("lab")["affinity/work.json"])

    written = spellings(accelerator_cpus=[",".join(map(str, cpus)) for cpus in sets])
    wanted = (sets * 4)[:4]
    cpu_bind, gpu_bind = written["slurm"].split()

    assert [set(parse_cpulist(cpus)) for cpus in written["cpus"]] == wanted
    assert [bits_of(mask) for mask in cpu_bind.removeprefix("--cpu-bind=mask_cpu:").split(",")] == wanted
    assert gpu_bind == "--gpu-bind=map_gpu:0,1,2,3"
    assert written["monarch_proc_bind"] == [{"cpus": cpus} for cpus in written["cpus"]]
    assert spellings(accelerator_cpu_mask=written["accelerator_cpu_mask"]) == written
    assert spellings(accelerator_cpu_mask=",".join(str(sum(1 << cpu for cpu in cpus)) for cpus in sets)) == written


@st.composite
def machines(draw):
    """Cores and accelerators are dealt to NUMA nodes in any order."""
    threads, nodes = draw(st.sampled_from([1, 2, 4])), draw(st.integers(1, 4))
    homes = draw(st.permutations([*range(nodes), *draw(st.lists(st.integers(0, nodes - 1), max_size=40))]))
    beside = draw(st.lists(st.integers(0, nodes - 1), min_size=1, max_size=8))
    numa = []
    for node in range(nodes):
        cpus = CpuSet.of(cpu for cpu in range(len(homes) * threads) if homes[cpu % len(homes)] == node)
        numa.append(NumaNode(len(cpus), tuple(index for index, home in enumerate(beside) if home == node), cpus))
    return Machine("box", len(homes) * threads, 0, threads_per_core=threads, accelerators=len(beside), numa=tuple(numa))


@given(machines())
def test_auto_gives_whole_local_cores_and_shares_none_where_there_are_enough(machine):
    shares, threads = auto_affinity(machine), machine.threads_per_core

    for node in (node for node in machine.numa if node.accelerators):
        sets = [set(shares[accelerator]) for accelerator in node.accelerators]
        assert all(sets)
        assert set().union(*sets) == set(node.cpus)
        assert all({(cpu + machine.vcpu // threads) % machine.vcpu for cpu in cpus} == cpus for cpus in sets)
        if node.vcpu // threads >= len(sets):
            assert sum(map(len, sets)) == node.vcpu
            assert max(map(len, sets)) - min(map(len, sets)) <= threads


@pytest.mark.parametrize(("beside", "rules"), [("0-2046", ["affinity-leaves-cpus-out"]), ("0-2047", [])])
def test_auto_is_warned_of_only_where_it_leaves_more_than_half_of_the_cpus_out(lab, beside, rules):
    lab.define("parsl", accelerator_cpus="auto").replace("defs/lab/work.yaml", "0-4095", beside)
    assert [rule for rule in lab.rules() if rule.startswith("affinity")] == rules
