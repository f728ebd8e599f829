"""Rebuilds the tables of machine types from a folder of figures: `python -m scripts.catalogue ../shared/data`."""

import csv
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

from fleetgen.hardware.catalogue import NO_FIGURE, Row, table_file
from fleetgen.hardware.tpu import TPU_TYPES
from fleetgen.nodes.karpenter.labels import INSTANCE, LABELS_FILE

Records = dict[str, dict[str, str]]

_SOURCES = {
    "ec2": "Karpenter's AWS provider v1.14; newer types, Neuron, EFA and regions from moto 5.2.7 (December 2026)",
    "gce": "Cyclenerd/google-cloud-pricing-cost-calculator (August 2026); GPU models are model-labelled",
    "azure": "kubernetes/autoscaler and Azure/karpenter-provider-azure (March 2026)",
}
_NEURON = "aws.amazon.com/neuron"


def _read(path: Path) -> Records:
    with path.open(encoding="utf-8") as file:
        return {record.pop("type"): record for record in csv.DictReader(file)}


def _regions(offers: Records, name: str) -> str:
    if name not in offers:
        return NO_FIGURE
    return format(sum(1 << bit for bit, cell in enumerate(offers[name].values()) if cell), "x")


def _ec2(karpenter: Records, hardware: Records, offers: Records) -> Iterator[Row]:
    """Where the two differ, Karpenter's figures count: they decide whether it launches a node."""
    for name in karpenter | hardware:
        more = hardware.get(name, {})
        if name.startswith("mac"):  # they run no kubelet
            continue
        one = karpenter.get(name) or more | {
            "gpu_manufacturer": "nvidia" if more["gpu_name"] else "",
            "local_nvme_gb": more["instance_store_gb"],
            "max_pods": str(int(more["enis_default_card"]) * (int(more["ipv4_per_eni"]) - 1) + 2),
        }
        resource, count = one["gpu_manufacturer"] and f"{one['gpu_manufacturer']}.com/gpu", one["gpu_count"]
        if name.startswith(("inf", "trn")):  # EC2 reports Trainium3 as a GPU
            resource, count = _NEURON, more["neuron_devices"] or more["gpu_count"]
        cores = int(more.get("neuron_devices") or 0) * int(more.get("neuron_cores_each") or 0)
        yield Row(
            name,
            one["arch"],
            one["vcpu"],
            one["memory_mib"],
            one["max_pods"],
            *_accelerators(resource, count),
            regions=_regions(offers, name),
            nvme_gb=one["local_nvme_gb"] if int(one["local_nvme_gb"] or 0) else "",
            efa=more.get("efa") or "0",
            neuron_cores=str(cores or ""),
        )


def _accelerators(resource: str, count: str) -> tuple[str, str]:
    """A share of a GPU has no count."""
    return resource, count if resource and count.isdigit() and count != "0" else ""


def _gce(types: Records, offers: Records) -> Iterator[Row]:
    for name, one in types.items():
        if one["tpu_chips"] == "0" or name in TPU_TYPES:  # the slices of other TPUs are not modelled
            yield Row(
                name,
                one["arch"],
                one["vcpu"],
                one["memory_mib"],
                "110",
                *_accelerators("nvidia.com/gpu" if one["gpu_label"] else "", one["gpu_count"]),
                regions=_regions(offers, name),
                gpu_model=one["gpu_label"],
            )


def _azure(sizes: Records) -> Iterator[Row]:
    for name, one in sizes.items():
        has_gpus = name.startswith(("Standard_NC", "Standard_ND", "Standard_NG", "Standard_NV"))  # NP has FPGAs
        vendor = one["gpu_vendor"] or ("amd" if name.endswith(("V620_v1", "as_v4")) else "nvidia")
        gpus = _accelerators(f"{vendor}.com/gpu" if has_gpus else "", one["gpu_count"])
        yield Row(name, one["arch"], one["vcpu"], one["memory_mib"], "250", *gpus, regions=NO_FIGURE)


def _table(provider: str, rows: Iterable[Row], offers: Records) -> str:
    regions = next(iter(offers.values()), {})
    lines = [[f"# Figures from {_SOURCES[provider]}. Written by scripts/catalogue.py."], ["#", *regions]]
    lines += [["#", *Row._fields], *map(list, rows)]
    return "".join("\t".join(line).rstrip("\t") + "\n" for line in lines)


def _karpenter_labels(types: Records) -> str:
    """Without those that follow from a type's name and size."""
    derived = [INSTANCE + key for key in ("cpu", "family", "memory", "size")]
    labels = [key for key in next(iter(types.values())) if key.startswith(INSTANCE) and key not in derived]
    lines = [
        [f"# Each type's {INSTANCE}* labels, from the instance-type reference of Karpenter's AWS provider, v1.14."],
        ["type", *(label.removeprefix(INSTANCE) for label in labels)],
        *([name, *(one[label] or "-" for label in labels)] for name, one in types.items()),
    ]
    return "".join("\t".join(line) + "\n" for line in lines)


def tables(data: Path) -> dict[Path, str]:
    """The text of each table."""
    folder = data / "catalogue"
    zones, regions = _read(folder / "ec2-zones.csv"), _read(folder / "gce-regions.csv")
    ec2 = _ec2(_read(data / "ec2-instance-types.csv"), _read(folder / "ec2-hardware.csv"), zones)
    return {
        LABELS_FILE: _karpenter_labels(_read(folder / "ec2-karpenter-labels.csv")),
        table_file("ec2"): _table("ec2", ec2, zones),
        table_file("gce"): _table("gce", _gce(_read(folder / "gce-machine-types.csv"), regions), regions),
        table_file("azure"): _table("azure", _azure(_read(folder / "azure-vm-sizes.csv")), {}),
    }


if __name__ == "__main__":
    for file, text in tables(Path(sys.argv[1])).items():
        file.write_text(text, encoding="utf-8")
