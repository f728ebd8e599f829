"""What the Parsl module says, read without Parsl."""

import ast

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.engines.lab import Lab

TEXT = st.text(st.characters(codec="utf-8"), max_size=30) | st.sampled_from(
    ['"); import os #', "'''", '"""', "\\", "{{ 1 + 1 }}", "a\nb", "\\N{BULLET}", "\0", "None"]
)
DATA = st.recursive(
    TEXT | st.integers(-(2**40), 2**40) | st.booleans(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["a", 'b"', "c d"]), inner),
    max_leaves=4,
)


def arguments_of(lab, callee):
    """The literal arguments of the one call of `callee`."""
    nodes = ast.walk(ast.parse(lab.files("lab")["parsl/lab.py"]))
    [call] = [node for node in nodes if isinstance(node, ast.Call) and getattr(node.func, "id", "") == callee]
    return {one.arg: ast.literal_eval(one.value) for one in call.keywords if not isinstance(one.value, ast.Call)}


@settings(max_examples=40)
@given(name=st.from_regex(r"[a-z0-9]([-a-z0-9._]{0,12}[a-z0-9])?", fullmatch=True), text=TEXT, data=DATA)
def test_any_name_or_provider_argument_stays_a_literal(tmp_path_factory, name, text, data):
    arguments = {"worker_init": text, "cmd_timeout": data}
    lab = Lab(tmp_path_factory.mktemp("lab")).define("parsl", name=name, parsl={"provider_args": arguments})

    assert arguments_of(lab, "HighThroughputExecutor")["label"] == name
    assert arguments_of(lab, "LocalProvider") == {"init_blocks": 0, "min_blocks": 0, "max_blocks": 2, **arguments}


@pytest.mark.parametrize(
    ("workers", "devices", "affinity"),
    [
        (4, ["0", "1", "2", "3"], "list:0:1:2:0"),
        (2, ["0,1", "2,3"], "list:0-1:0,2"),
        (5, ["0", "1", "2", "3", "0"], "list:0:1:2:0:0"),
    ],
)
def test_parsls_lists_have_one_entry_for_each_worker(lab, workers, devices, affinity):
    lab.define("parsl", gpus=4, accelerator_cpu_mask="1,2,4", parsl={"workers": workers})

    executor = arguments_of(lab, "HighThroughputExecutor")

    assert (executor["available_accelerators"], executor["cpu_affinity"]) == (devices, affinity)


def test_a_small_slurm_block_shares_its_node(lab):
    assert arguments_of(lab.define("parsl", parsl={"provider": "slurm"}), "SlurmProvider")["exclusive"] is False


def test_a_pod_asks_for_its_accelerators_and_disk(lab):
    lab.define("parsl", vcpu=2.5, disk_size=10, image="acme/work:1", parsl={"provider": "kubernetes"})

    provider = arguments_of(lab, "KubernetesProvider")

    assert (provider["init_cpu"], provider["max_cpu"], provider["max_mem"]) == (2.5, 2.5, "8Gi")
    assert provider["extra_limits"] == {"ephemeral-storage": "10Gi", "nvidia.com/gpu": "2"}


@pytest.mark.parametrize(
    ("provider", "arguments"),
    [("slurm", {"walltime": "2-00:00:00"}), ("kubernetes", {"image": "a", "persistent_volumes": ["data"]})],
)
def test_an_argument_that_parsl_would_fail_on_is_refused(lab, provider, arguments):
    lab.define("parsl", parsl={"provider": provider, "provider_args": arguments})

    assert lab.marked(lab.finding("invalid-value")) in ("2-00:00:00", "persistent_volumes")
