import pytest

from fleetgen.workflows.misses import label_meant

KNOWN = ["build", "ci-arm-small", "linux-gpu-a100-2", "linux.large"]


@pytest.mark.parametrize(
    ("label", "wanted"),
    [
        ("biuld", "build"),
        ("buld", "build"),
        ("builds", "build"),
        ("ci-amr-small", "ci-arm-small"),
        ("ci_arm_small", "ci-arm-small"),
        ("ci-armsmall", "ci-arm-small"),
        ("arm-small", "ci-arm-small"),
        ("linus-gpu-a100-2", "linux-gpu-a100-2"),
    ],
)
def test_a_slip_is_traced_to_its_label(label, wanted):
    assert label_meant(label, KNOWN) == wanted


@pytest.mark.parametrize(
    "label",
    [
        "builder",
        "ci-amd-small",
        "small",
        "linux-cpu-a100-2",
        "linux-gpu-h100-2",
        "linux-gpu-a100-4",
        "linux.xlarge",
        "-",
    ],
)
def test_another_size_or_kind_of_runner_is_no_slip(label):
    assert label_meant(label, KNOWN) is None
