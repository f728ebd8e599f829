import pytest
from hypothesis import given
from hypothesis import strategies as st

from fleetgen.errors import BadValueError
from fleetgen.hardware import catalogue
from fleetgen.hardware.lscpu import Processors
from fleetgen.hardware.machine_def import machine_def
from fleetgen.hardware.topo import parse_topo
from fleetgen.model.cpuset import parse_cpulist
from fleetgen.model.machine import Machine
from tests.support import needs

TABLE = (
    "\t\x1b[4mGPU0\tGPU1\tNIC0\tCPU Affinity\tNUMA Affinity\tGPU NUMA ID\x1b[0m\n"
    "GPU0\t X \tNV18\tSYS\t8-15,24-31\t1\t\tN/A\n"
    "GPU1\tNV18\t X \tPIX\t0-7,16-23\t0\t\tN/A\n"
    "NIC0\tSYS\tPIX\t X \n"
    "\nLegend:\n\n  X    = Self\n"
)
LAYOUT = [("8-15,24-31", (0,)), ("0-7,16-23", (1,))]
CAPTURED = {
    "one-h100": [("0-15", (0,))],
    "p4d.24xlarge": [("0-23,48-71", (0, 1, 2, 3)), ("24-47,72-95", (4, 5, 6, 7))],
    "dgx-a100": [
        ("48-63,176-191", (0, 1)),
        ("16-31,144-159", (2, 3)),
        ("112-127,240-255", (4, 5)),
        ("80-95,208-223", (6, 7)),
    ],
}
PASTINGS = {
    "as printed": str,
    "columns of spaces": str.expandtabs,
    "single spaces": lambda text: text.replace("\t", " "),
    "from a web page": lambda text: text.replace("\t", "\xa0").replace(" ", "\xa0").replace("\x1b", "\ufffd"),
    "without the escape character": lambda text: text.replace("\x1b", ""),
    "with the prompt": lambda text: f"$ nvidia-smi topo -m\n{text}$ ".replace("\n", "\r\n"),
}


def layout(text, *nodes):
    processors = Processors(32, 2, "amd64", dict(enumerate(map(parse_cpulist, nodes)))) if nodes else None
    return [(str(node.cpus), node.accelerators) for node in parse_topo(text, processors)]


@pytest.mark.parametrize("pasted", PASTINGS)
@pytest.mark.parametrize("name", CAPTURED)
def test_a_real_table_gives_its_numa_nodes_however_it_was_pasted(name, pasted):
    assert layout(PASTINGS[pasted](needs.shared(f"data/topo/{name}.txt").read_text())) == CAPTURED[name]


def test_tabs_tell_which_cell_is_empty_and_spaces_do_not():
    without_numa = TABLE.replace("\t1\t", "\t\t")

    assert layout(without_numa) == LAYOUT
    with pytest.raises(BadValueError, match="line 2, GPU0: it has 6 cells, and the header asks for 7"):
        parse_topo(without_numa.expandtabs())


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        (TABLE, "", "no header"),
        ("CPU Affinity", "", "no header"),
        ("GPU1\tNV18\t X \tPIX\t0-7,16-23\t0\t\tN/A\n", "", "names 2 GPUs.* GPU0 to GPU1$"),
        ("Legend:", TABLE, "names 2 GPUs"),
        ("0-7,16-23", "N/A", "line 3, GPU1: it has no CPU affinity"),
        ("0-7,16-23", "", "line 3, GPU1: it has no CPU affinity"),
        ("0-7,16-23", "0-8", "overlap"),
        ("0-7,16-23", "0,2,4,6,16,18", "look cut off"),
        ("0-7,16-23", "0-1,4-5,16-17", "look cut off"),
        ("0-7,16-23", "0,2,4,", "not a cpulist"),
        ("0-7,16-23", "0-99999999999", "below 8,192"),
        ("0-7,16-23", "0-7\n,16-23", "cut off"),
        ("PIX\t0-7", "0-7", "not a kind of link"),
        ("GPU1\tNV18", "GPU1\t18", "not a kind of link"),
    ],
)
def test_a_table_that_could_be_misread_is_refused(old, new, complaint):
    with pytest.raises(BadValueError, match=complaint):
        parse_topo(TABLE.replace(old, new))


@pytest.mark.parametrize("cpus", ["0,16", "0-2,4,6", "0-3,16-19,32-35,48-51", "32,34,36,38,40,42,44"])
def test_a_short_or_scattered_list_that_is_whole_is_taken(cpus):
    assert layout(TABLE.replace("0-7,16-23", cpus))[1] == (cpus, (1,))


@pytest.mark.parametrize("cells", ["0-7,16-23\t0", "0,2,4,\t0", "2-3\tN/A\t1", "2-3\tN/A", "\t0", "N/A\t0"])
def test_lscpu_completes_whatever_part_of_a_node_the_table_has(cells):
    assert layout(TABLE.replace("0-7,16-23\t0", cells), "0-7,16-23", "8-15,24-31", "32-47") == [
        ("0-7,16-23", (1,)),
        ("8-15,24-31", (0,)),
        ("32-47", ()),
    ]


def test_gpus_that_a_virtual_machine_puts_beside_every_cpu_share_one_node():
    table = TABLE.replace("0-7,16-23\t0", "0-31\t0-1").replace("8-15,24-31\t1", "0-31\t0-1")
    assert layout(table, "0-15", "16-31") == [("0-31", (0, 1))]


@pytest.mark.parametrize(
    ("cells", "complaint"),
    [("0-8\t0", '"8" in NUMA node 0'), ("64-71\tN/A", "does not have the CPUs"), ("N/A\tN/A", "neither CPUs nor")],
)
def test_a_table_that_lscpu_does_not_bear_out_is_refused(cells, complaint):
    with pytest.raises(BadValueError, match=complaint):
        layout(TABLE.replace("0-7,16-23\t0", cells), "0-7,16-23", "8-15,24-31")


@given(st.integers(0, len(TABLE)), st.booleans())
def test_a_table_that_is_cut_short_never_gives_another_layout(length, spaces):
    try:
        found = layout(TABLE[:length].expandtabs() if spaces else TABLE[:length])
    except BadValueError:
        return
    assert found == LAYOUT


@pytest.mark.parametrize(
    ("first", "second", "threads"), [("8-15,24-31", "0-7,16-23", 2), ("16-31", "0-15", 1), ("0-31", "0-31", 1)]
)
def test_hyperthreads_are_inferred_only_from_nodes_that_mirror(first, second, threads):
    nodes = parse_topo(TABLE.replace("8-15,24-31", first).replace("0-7,16-23", second))

    found = machine_def("box", nodes, None)

    assert (found.keys["vcpu"], found.keys["threads_per_core"], found.missing) == (32, threads, ("memory",))


def test_a_table_that_contradicts_the_catalogue_is_warned_of():
    found = machine_def("g6.4xlarge", parse_topo(TABLE), catalogue.find("g6.4xlarge"))

    assert (found.keys["vcpu"], found.keys["accelerators"]["count"], found.missing) == (32, 2, ())
    assert any("has 16 vCPUs and 1 GPU;" in note for note in found.notes)


def of_gpus(count):
    names = [f"GPU{index}" for index in range(count)]
    return "\t".join(["", *names, "CPU Affinity\n"]) + "".join(name + "\tSYS" * count + "\t0-7\n" for name in names)


def test_a_table_may_have_64_gpus():
    assert layout(of_gpus(64)) == [("0-7", tuple(range(64)))]
    with pytest.raises(BadValueError, match="more than 64"):
        parse_topo(of_gpus(65))


def test_a_node_that_spans_several_is_sorted_by_its_first():
    table = TABLE.replace("0-7,16-23\t0", "0-7,16-23\t0,2").replace("8-15,24-31\t1", "8-15\t1")
    assert layout(table, "0-7", "8-15", "16-23") == [("0-7,16-23", (1,)), ("8-15", (0,))]


def box(vcpu=32, gpus=2, threads=1):
    return Machine("box", vcpu, 2**36, accelerators=gpus, threads_per_core=threads)


HALVES = TABLE.replace("8-15,24-31", "16-31").replace("0-7,16-23", "0-15")


@pytest.mark.parametrize(
    ("table", "known", "counts", "says"),
    [
        (TABLE, None, {"vcpu": 32, "threads_per_core": 2}, ["beside a GPU, 31.", "c and c + 16 always"]),
        (HALVES, None, {"vcpu": 32, "threads_per_core": 1}, ["beside a GPU, 31.", "so threads_per_core is 1"]),
        (HALVES, box(), {"threads_per_core": 1}, ["so threads_per_core is 1"]),
        (HALVES, box(threads=2), {}, []),
        (HALVES, box(33, threads=2), {}, ["CPUs 32 are beside no GPU"]),
        (HALVES, box(gpus=1, threads=2), {}, ["CPUs up to 31 and 2 GPUs"]),
        (HALVES, box(31, threads=2), {"vcpu": 32, "threads_per_core": 1}, ["has 31 vCPUs", "threads_per_core is 1"]),
    ],
)
def test_a_def_overrides_only_what_the_table_shows_and_notes_what_it_infers(table, known, counts, says):
    found = machine_def("box", parse_topo(table), known)
    assert {key: value for key, value in found.keys.items() if key in ("vcpu", "threads_per_core")} == counts
    assert all(words in note for words, note in zip(says, found.notes[1:], strict=True))


@pytest.mark.parametrize(("known", "differs"), [(box(), False), (box(64), True), (box(gpus=4), True)])
def test_lscpu_is_compared_with_the_catalogue_too(known, differs):
    notes = machine_def("box", parse_topo(TABLE), known, Processors(32, 2, "amd64", {})).notes
    assert any("Is it of that type?" in note for note in notes) == differs
