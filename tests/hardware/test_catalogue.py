import csv
import subprocess
import sys

import pytest

from fleetgen.hardware import catalogue
from scripts.catalogue import tables
from tests.support import needs


def test_the_tables_are_what_the_script_builds():
    for file, text in tables(needs.shared("data")).items():
        assert file.read_text(encoding="utf-8") == text


@pytest.mark.parametrize("provider", ["ec2", "gce", "azure"])
def test_every_type_is_found_in_its_own_table(provider):
    assert {catalogue.find(name).provider for name in catalogue.names(provider)} == {provider}


@pytest.mark.parametrize(
    ("name", "resource", "count"),
    [
        ("trn1.32xlarge", "aws.amazon.com/neuron", 16),
        ("trn3.48xlarge", "aws.amazon.com/neuron", 16),
        ("g4ad.16xlarge", "amd.com/gpu", 4),
        ("a3-highgpu-8g", "nvidia.com/gpu", 8),
        ("Standard_ND96isr_MI300X_v5", "amd.com/gpu", 8),
        ("g4-standard-6", "nvidia.com/gpu", None),
        ("Standard_NG8ads_V620_v1", "amd.com/gpu", None),
    ],
)
def test_accelerators_have_their_makers_name_and_a_share_of_one_has_no_count(name, resource, count):
    machine = catalogue.find(name)
    assert (machine.accelerator_resource, None if machine.uncounted else machine.accelerators) == (resource, count)


def test_every_ec2_type_has_the_hardware_that_aws_publishes():
    with needs.shared("data/catalogue/ec2-hardware.csv").open() as lines:
        rows = {row["type"]: row for row in csv.DictReader(lines) if catalogue.find(row["type"])}
    assert len(rows) > 1000
    for name, row in rows.items():
        machine, store = catalogue.find(name), int(row["instance_store_gb"] or 0) * 1000**3
        assert (machine.arch, machine.vcpu) == (row["arch"], int(row["vcpu"])), name
        assert machine.nvme in (0, store), name  # older stores are no NVMe


@pytest.mark.parametrize(
    ("name", "gb", "efa"), [("m7i.large", 0, 0), ("m6id.large", 118, 0), ("p5.48xlarge", 8 * 3800, 32)]
)
def test_an_instance_store_is_in_decimal_gigabytes_and_adapters_are_counted(name, gb, efa):
    machine = catalogue.find(name)
    assert (machine.nvme, machine.resources["vpc.amazonaws.com/efa"]) == (gb * 1000**3, efa)


@pytest.mark.parametrize("file", ["ec2-zones.csv", "gce-regions.csv"])
def test_a_type_is_missing_from_just_the_regions_that_the_source_leaves_blank(file):
    with needs.shared(f"data/catalogue/{file}").open() as lines:
        rows = {row.pop("type"): row for row in csv.DictReader(lines)}
    for name in filter(catalogue.find, rows):
        for region, offer in rows[name].items():
            assert catalogue.is_missing_from(region, name) == (not offer)


@pytest.mark.parametrize(
    ("region", "name"),
    [("us-gov-west-1", "g5.8xlarge"), (None, "g5.8xlarge"), ("us-west-1", "a1.large"), ("eastus", "Standard_D2s_v3")],
)
def test_nothing_is_missing_where_the_table_has_no_figure(region, name):
    assert not catalogue.is_missing_from(region, name)


@pytest.mark.slow
def test_a_project_reads_only_its_own_clouds_table(project):
    code = """if True:
        import sys, pathlib
        sys.addaudithook(lambda event, args: event == "open" and print(args[0]))
        from fleetgen.pipeline import build
        from fleetgen.project.folder import Folder
        build(Folder(pathlib.Path(sys.argv[1])), None, inspect=True)"""
    opened = subprocess.run([sys.executable, "-c", code, project.root], capture_output=True, text=True, check=True)
    assert [name for name in ("ec2", "gce", "azure") if f"{name}.tsv" in opened.stdout] == ["ec2"]


@pytest.mark.parametrize(
    ("name", "threads", "gpus"), [("p4d.24xlarge", 2, [(0, 1, 2, 3), (4, 5, 6, 7)]), ("m7g.large", 1, [])]
)
def test_only_the_types_of_a_known_layout_have_numa_nodes_and_threads(name, threads, gpus):
    machine = catalogue.find(name)
    assert (machine.threads_per_core, [node.accelerators for node in machine.numa]) == (threads, gpus)
