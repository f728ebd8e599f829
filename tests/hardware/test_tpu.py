import pytest

from fleetgen.errors import BadValueError
from fleetgen.hardware import catalogue
from fleetgen.hardware.tpu import TPU_TYPES, smallest_topology, tpu_slice


def refusal(machine, topology):
    with pytest.raises(BadValueError) as caught:
        tpu_slice(TPU_TYPES[machine], topology)
    return caught.value


@pytest.mark.parametrize(
    ("machine", "topology", "chips", "hosts"),
    [
        ("ct5p-hightpu-4t", "4x4x4", 64, 16),
        ("ct5p-hightpu-4t", "16x16x24", 6144, 1536),
        ("ct4p-hightpu-4t", "8x4x4", 128, 32),
        ("ct4p-hightpu-4t", "16x16x16", 4096, 1024),
        ("ct5lp-hightpu-4t", "16x16", 256, 64),
        ("ct5lp-hightpu-8t", "2x4", 8, 1),
        ("ct6e-standard-4t", "16x16", 256, 64),
        ("ct6e-standard-4t", "2x4", 8, 2),
        ("ct6e-standard-8t", "2x4", 8, 1),
        ("ct5lp-hightpu-1t", "1x1", 1, 1),
        ("tpu7x-standard-4t", "2x2x2", 8, 2),
    ],
)
def test_hosts_follow_from_the_chips_of_the_machine_type(machine, topology, chips, hosts):
    found = tpu_slice(TPU_TYPES[machine], topology)
    assert (found.topology, found.chips, found.hosts) == (topology, chips, hosts)


@pytest.mark.parametrize("typed", ["4X4x4", " 4 x 4 x 4 ", "4\u00d74\u00d74"])
def test_a_topology_may_be_typed_loosely(typed):
    assert tpu_slice(TPU_TYPES["ct5p-hightpu-4t"], typed).topology == "4x4x4"


@pytest.mark.parametrize("tpu", TPU_TYPES.values(), ids=TPU_TYPES)
def test_the_smallest_topology_is_one_host(tpu):
    assert tpu_slice(tpu, smallest_topology(tpu)).chips == tpu.chips_per_host


@pytest.mark.parametrize(
    ("machine", "topology", "hint"),
    [
        ("ct6e-standard-4t", "2x2x2", "are 2x4,"),
        ("ct6e-standard-4t", "4x2", "are 2x4,"),
        ("ct6e-standard-4t", "1x1", "use ct6e-standard-1t"),
        ("ct6e-standard-8t", "4x4", "only as 2x4; for 4x4, use ct6e-standard-4t"),
        ("ct6e-standard-8t", "2x2", "only as 2x4"),
        ("ct5p-hightpu-4t", "8x4x4", "are 4x4x8,"),
        ("ct5p-hightpu-4t", "4x4x5", "are 4x4x4,"),
        ("ct5p-hightpu-4t", "4x4x6", "4x4x8"),
        ("ct5p-hightpu-4t", "16x16x32", "16x16x24"),
        ("ct4p-hightpu-4t", "16x16x20", "16x16x16"),
        ("ct5lp-hightpu-8t", "4x4", "only as 2x4"),
        ("ct5p-hightpu-4t", "64", "are 4x4x4,"),
    ],
)
def test_a_refusal_names_the_nearest_that_are_offered(machine, topology, hint):
    assert hint in refusal(machine, topology).hint


@pytest.mark.parametrize("typed", ["", "x", "0x4", "-2x2", "2x2x2x2", "9" * 5000 + "x2", "\u0664x\u0664"])
def test_text_that_is_no_topology_is_refused(typed):
    assert "is not a topology" in refusal("ct6e-standard-4t", typed).message


@pytest.mark.parametrize(
    ("machine", "vcpu", "gib", "largest"),
    [
        ("ct4p-hightpu-4t", 240, 407, "16x16x16"),
        ("ct5lp-hightpu-1t", 24, 48, "1x1"),
        ("ct5lp-hightpu-4t", 112, 192, "16x16"),
        ("ct5lp-hightpu-8t", 224, 384, "2x4"),
        ("ct5p-hightpu-4t", 208, 448, "16x16x24"),
        ("ct6e-standard-1t", 44, 176, "1x1"),
        ("ct6e-standard-4t", 180, 720, "16x16"),
        ("ct6e-standard-8t", 360, 1440, "2x4"),
        ("tpu7x-standard-1t", 224 / 4, 960 / 4, "1x1x1"),
        ("tpu7x-standard-4t", 224, 960, "16x24x24"),
    ],
)
def test_a_host_has_googles_figures_and_the_chips_that_its_name_ends_in(machine, vcpu, gib, largest):
    host = catalogue.find(machine)
    assert (host.vcpu, host.memory, host.accelerators) == (vcpu, gib * 2**30, int(machine[-2]))
    assert tpu_slice(host.tpu, largest).chips == host.tpu.max_chips


@pytest.mark.parametrize(
    ("topology", "ending"), [("2x2x2", "2x2x2: v6e slices have 2 axes"), ("4x2", "offered as 4x2")]
)
def test_the_number_of_axes_is_the_reason_only_where_it_is_wrong(topology, ending):
    assert refusal("ct6e-standard-4t", topology).message.endswith(ending)


@pytest.mark.parametrize(("topology", "nearest"), [("4x2", "2x4, 2x2 and 4x4"), ("0x4", "2x2, 2x4 and 4x4")])
def test_the_three_nearest_are_named(topology, nearest):
    assert refusal("ct6e-standard-4t", topology).hint.startswith(f"the nearest offered are {nearest}")
