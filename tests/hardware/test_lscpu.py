import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import astuple

from fleetgen.errors import BadValueError
from fleetgen.hardware.lscpu import parse_lscpu

LSCPU = """\
Architecture:             x86_64
  CPU op-mode(s):         32-bit, 64-bit
CPU(s):                   32
  On-line CPU(s) list:    0-31
    Thread(s) per core:   2
    CPU(s) scaling MHz:   57%
NUMA:
  NUMA node(s):           3
  NUMA node0 CPU(s):      0-7,16-23
  NUMA node1 CPU(s):      8-15,24-31
  NUMA node2 CPU(s):
"""
FIGURES = (32, 2, "amd64", {0: "0-7,16-23", 1: "8-15,24-31"})


def figures(text):
    *counts, nodes = astuple(parse_lscpu(text))
    return (*counts, {number: str(cpus) for number, cpus in nodes.items()})


@pytest.mark.parametrize(
    "pasted", [str, lambda text: " ".join(text.split(" ")), lambda text: text.replace(" ", "\xa0")]
)
def test_it_gives_the_counts_and_the_nodes_that_have_cpus(pasted):
    assert figures(pasted(LSCPU)) == FIGURES


def test_a_kernel_without_numa_has_one_node():
    assert figures(LSCPU.partition("NUMA:")[0].replace("x86_64", "aarch64")) == (32, 2, "arm64", {0: "0-31"})


def test_cpus_that_cannot_all_be_in_pairs_count_as_single_threads():
    hybrid = LSCPU.replace("   32\n", "   31\n").replace("0-31", "0-30").replace("24-31", "24-30")
    assert figures(hybrid)[:2] == (31, 1)


def test_an_offline_cpu_keeps_its_number():
    offline = LSCPU.replace("   32\n", "   31\n").replace("0-31", "0,2-31").replace("0-7,", "0,2-7,")
    assert figures(offline) == (32, 2, "amd64", {0: "0,2-7,16-23", 1: "8-15,24-31"})


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        ("CPU(s):                   32", "Processeur(s) : 32", 'no line "CPU'),
        ("core:   2", "core:   0", "from 1 to 8"),
        ("core:   2", "core:   9", "from 1 to 8"),
        ("   32\n", "   8193\n", "from 1 to 8,192"),
        ("8-15,24-31", "8-15", 'no NUMA node for the CPUs "24-31"'),
        ("8-15,24-31", "7-15,24-31", "two NUMA nodes"),
        ("8-15,24-31", "0xff00ff00", "node1 CPU.*not a cpulist"),
        ("NUMA:\n", "".join(f"NUMA node{n} CPU(s): {n}\n" for n in range(65)), "more than 64"),
    ],
)
def test_output_that_could_be_misread_is_refused(old, new, complaint):
    with pytest.raises(BadValueError, match=complaint):
        parse_lscpu(LSCPU.replace(old, new))


@given(st.integers(LSCPU.index("NUMA node0"), len(LSCPU)))
def test_nodes_that_are_cut_short_never_give_another_layout(length):
    try:
        found = figures(LSCPU[:length])
    except BadValueError:
        return
    assert found == FIGURES


def test_the_largest_machine_has_8192_cpus_of_8_threads_in_64_nodes():
    nodes = "".join(f"NUMA node{number} CPU(s): {number * 128}-{number * 128 + 127}\n" for number in range(64))
    found = parse_lscpu(f"CPU(s): 8192\nOn-line CPU(s) list: 0-8191\nThread(s) per core: 8\n{nodes}")
    assert (found.vcpu, found.threads_per_core, len(found.nodes)) == (8192, 8, 64)
