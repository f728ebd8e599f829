"""A block as it is read back from the rendered module, and its workers. A node has 8 cores of 2 threads, and 4 GPUs."""

import runpy

import pytest

from tests.engines.test_generated_python import arguments_of
from tests.engines.test_parsl_settings import PBS, executor, header, provider, workload
from tests.support.needs import ROOT
from tests.support.sandbox import ARM, POOLS

GIB, GPU = 2**30, "nvidia.com/gpu"
LOCAL, KUBERNETES = {"provider": "local"}, {"provider": "kubernetes"}
ROCM = {"resource": "amd.com/gpu", "vcpu": 4}
PINNED = {"gpu": 1, "accelerator_cpus": "auto"}


def rendering(lab, old, new):
    built_in = (ROOT / "templates/parsl/config.py.j2").read_text()
    return lab.write("templates/parsl/config.py.j2", built_in).replace("templates/parsl/config.py.j2", old, new)


def instead(lab, name, value):
    """A site's template gives the provider another value than the def does."""
    return rendering(lab, "executor.provider_args | items", f"dict(executor.provider_args, {name}={value!r}) | items")


@pytest.mark.parametrize(
    ("keys", "requests"),
    [
        ({"vcpu": 3, "memory": "1025Mi"}, {"cpu": 4000, "memory": 2 * GIB}),
        ({"vcpu": 4, "memory": "none"}, {"cpu": 4000}),
        ({"vcpu": 3, "memory": "1536Mi", "parsl": PBS}, {"cpu": 3000, "memory": 1.5 * GIB}),
        ({"vcpu": 1.5, "image": "own", "parsl": KUBERNETES}, {"cpu": 1500, "memory": GIB}),
        (header("#SBATCH --gres=gpu:1 --gpus-per-node=2"), {"cpu": 2000, "memory": GIB, GPU: 2}),
        ({"instance_type": "m7i.large", **header("#SBATCH --gres=gpu:1")}, {"cpu": 2000, "memory": GIB}),
    ],
)
def test_only_slurm_rounds_up_to_whole_cores_and_gib(lab, keys, requests):
    assert workload(lab.on_batch_nodes(**keys)).pod.requests == requests


@pytest.mark.parametrize(
    ("parsl", "argument", "value", "resource", "amount"),
    [
        ({}, "cores_per_node", 6, "cpu", 6000),
        ({}, "mem_per_node", 3, "memory", 3 * GIB),
        ({}, "gpus_per_node", 2, GPU, 2),
        (PBS, "cpus_per_node", 5, "cpu", 5000),
        (KUBERNETES, "init_cpu", 2.5, "cpu", 2500),
        (KUBERNETES, "init_mem", "3Gi", "memory", 3 * GIB),
        (KUBERNETES, "extra_requests", {GPU: 3}, GPU, 3),
    ],
)
def test_a_block_has_the_size_that_is_rendered(lab, parsl, argument, value, resource, amount):
    lab.on_batch_nodes(parsl=parsl, gpu=1, **({"image": "own"} if parsl is KUBERNETES else {}))
    assert workload(instead(lab, argument, value)).pod.requests[resource] == amount


def test_a_rendered_size_that_is_no_quantity_is_refused(lab):
    instead(lab.on_batch_nodes(image="own", parsl=KUBERNETES), "init_mem", "3GB")
    assert "unit" in lab.advice("invalid-output")


def test_a_module_has_to_have_each_executor(lab):
    rendering(lab.on_batch_nodes(), "label={{ executor.label }}", "label='other'")
    assert "it lacks the executor work" in lab.finding("invalid-output").message


@pytest.mark.parametrize(("rendered", "each"), [("1", 1), ("int('1')", 2)])
def test_the_workers_are_those_that_are_rendered_if_that_is_a_number(lab, rendered, each):
    assert (
        workload(rendering(lab.on_batch_nodes(parsl={"workers": 2}), "{{ executor.workers }}", rendered)).workers.each
        == each
    )


@pytest.mark.parametrize(("given", "counted"), [(0, 0), (0.25, 0.25), (1, 1), (1.5, 1), (-0.5, 1), (None, 1)])
def test_parallelism_counts_from_0_to_1(lab, given, counted):
    keys = {} if given is None else provider(parallelism=given)
    assert workload(lab.on_batch_nodes(**keys)).workers.parallelism == counted


@pytest.mark.parametrize(
    ("location", "cap"), [({}, 16), ({"rack": "r1"}, 8), ({"host": "r1n1"}, 4), ({"zone": "hall", "rack": "r2"}, 8)]
)
def test_a_block_goes_to_the_places_that_slurm_is_told(lab, location, cap):
    lab.define("parsl", gpus=4, gpu=1, max_runners="auto", location=location, parsl={"provider": "slurm"})
    assert workload(lab).cap.value == cap


def test_a_place_that_a_template_does_not_pass_on_keeps_no_block_away(lab):
    lab.define("parsl", gpus=4, gpu=1, max_runners="auto", location={"rack": "r1"}, parsl={"provider": "slurm"})
    assert workload(instead(lab, "constraint", "other")).cap.value == 16


def test_a_block_is_held_to_its_region_although_slurm_is_not_told(lab):
    lab.on_batch_nodes(location={"region": "away"}).append("clusters.yaml", "region: home", 4)
    assert lab.rules() == ["unknown-location"]


@pytest.mark.parametrize(
    ("keys", "cap"),
    [({}, 16), ({"parsl": PBS}, 16), (provider(exclusive=True), 2), (header("#PBS -l place=excl", **PBS), 2)],
)
def test_an_exclusive_block_takes_its_node(lab, keys, cap):
    assert workload(lab.on_batch_nodes(max_runners="auto", **keys)).cap.value == cap


@pytest.mark.parametrize(
    ("keys", "count"),
    [
        ({"vcpu": 6, **executor(cores_per_worker=2)}, 3),
        ({"vcpu": 6, **executor(mem_per_worker=0.5)}, 2),
        ({"vcpu": 2, **executor(mem_per_worker=0.25)}, 2),
        ({"vcpu": 6, **executor(available_accelerators=3)}, 3),
        ({"vcpu": 1}, 1),
    ],
)
def test_the_scarcest_resource_decides_the_number_of_workers(lab, keys, count):
    [built] = runpy.run_path(lab.on_batch_nodes(**keys).parsl_module())["make_config"]().executors
    assert built.workers_per_node == workload(lab).workers.each == count


@pytest.mark.parametrize(
    ("keys", "devices"),
    [
        ({"gpu": 4, "parsl": {"workers": 2}}, ["0,1", "2,3"]),
        ({"gpu": 4, "parsl": {"workers": 3}}, ["0", "1", "2,3"]),
        ({"gpu": 2, "parsl": LOCAL | {"workers": 3}}, ["0", "1", "0"]),
        ({"gpu": 2, "parsl": LOCAL | {"workers": 4}}, ["0,", "1,", "0,", "1,"]),
        ({"gpu": 1, "parsl": LOCAL | {"workers": 2}}, ["0", "0"]),
        ({"gpu": 2, "resource": "amd.com/gpu", "parsl": LOCAL | {"workers": 4}}, ["0", "1", "0", "1"]),
    ],
)
def test_a_lone_index_becomes_a_list_only_where_parsl_would_divide_it(lab, keys, devices):
    assert (
        arguments_of(lab.on_batch_nodes(vcpu=4, **keys), "HighThroughputExecutor")["available_accelerators"] == devices
    )


def test_one_gpu_of_a_shared_node_is_a_list_too_since_its_index_may_be_any(lab):
    lab.on_batch_nodes(gpu=1, parsl={"workers": 2})
    assert [one[-2:] for one in arguments_of(lab, "HighThroughputExecutor")["available_accelerators"]] == ["),", "),"]


@pytest.mark.parametrize(
    ("keys", "worker_init"),
    [
        (ROCM | {"gpu": 4, "parsl": {"workers": 2}}, "export HIP_VISIBLE_DEVICES=0,1"),
        (ROCM | {"gpu": 3, "parsl": {"workers": 2}}, "export HIP_VISIBLE_DEVICES=0"),
        (ROCM | executor(available_accelerators=2), "export HIP_VISIBLE_DEVICES=0"),
        (ROCM, None),
        ({"gpu": 2}, None),
    ],
)
def test_on_rocm_each_worker_sees_as_many_gpus_as_the_smallest_share(lab, keys, worker_init):
    assert arguments_of(lab.on_batch_nodes(**keys), "SlurmProvider").get("worker_init") == worker_init


@pytest.mark.parametrize(
    "keys",
    [
        ROCM | {"gpu": 4, "parsl": {"workers": 2}},
        ROCM | {"gpu": 2, "parsl": {"workers": 3}},
        {"gpu": 4, "vcpu": 4, "parsl": {"workers": 3}},
        {"parsl": {"launcher": "mpiexec"}},
        {"parsl": {"launcher": "mpiexec", "nodes_per_block": 2}, "env": {"PBS_NODEFILE": "hosts"}},
        {"parsl": {"strategy": "none"}, "max_runners": 0},
        {"parsl": PBS | {"provider_args": {"select_options": "ngpus=1"}}},
        header("#PBS -l place=pack", **PBS),
        PINNED | header("#PBS -l place=scatter:excl", **PBS),
        PINNED | header("#PBS -l place=scatter", **PBS) | {"vcpu": 16, "gpu": 4},
        executor(heartbeat_period=119),
    ],
)
def test_the_near_miss_of_a_refusal_passes(lab, keys):
    assert lab.on_batch_nodes(**keys).findings() == []


@pytest.mark.parametrize(
    ("keys", "rule", "key", "says"),
    [
        ({"parsl": {"workers": 3}}, "does-not-fit", "workers", "3 workers need a CPU each, and a block has 2"),
        (executor(cores_per_worker=3), "does-not-fit", "vcpu", "1 worker "),
        (executor(heartbeat_period=120), "invalid-value", "heartbeat_period", "every 120 s"),
        (executor(heartbeat_threshold=30), "invalid-value", "heartbeat_threshold", "after 30 s"),
        (executor(worker_dbg=True), "unknown-key", "worker_dbg", "worker_debug"),
        (provider(accnt="a"), "unknown-key", "accnt", "account"),
        (header("true"), "invalid-value", "scheduler_options", "misses the block's size"),
        (header("true", **PBS), "invalid-value", "scheduler_options", "misses any further directive"),
        (header("#SBATCH --mem=2G"), "ignored-directive", "scheduler_options", "memory: none"),
        ({"gpu": 1, **header("#SBATCH --gres=gpu:2")}, "invalid-value", "scheduler_options", "disagrees"),
        ({"gpu": 1, **provider(gres="gpu:2")}, "invalid-value", "gres", "disagrees"),
        ({"parsl": PBS | {"provider_args": {"select_options": "mem=1gb"}}}, "invalid-value", "select_options", "mem"),
        (PINNED | header("#PBS -l place=scatter", **PBS), "invalid-value", "scheduler_options", "add :excl"),
        (
            {"vcpu": 1, "parsl": provider(exclusive=False)["parsl"] | executor(cpu_affinity="list:0")["parsl"]},
            *("affinity-partial-node", "cpu_affinity", "shares its node"),
        ),
        (PINNED | {"vcpu": 4, **provider(exclusive=False)}, "affinity-partial-node", "accelerator_cpus", "shares"),
    ],
)
def test_a_fault_is_marked_at_the_key_that_has_to_change(lab, keys, rule, key, says):
    found = lab.on_batch_nodes(**keys).finding(rule)
    assert (found.origin.steps[-1], says in f"{found.message}; {found.hint}") == (key, True)


@pytest.mark.parametrize(("machine", "rules"), [("t4g.2xlarge", ["not-checked"]), ("m7g.2xlarge", [])])
def test_parsls_pods_are_kept_off_only_a_pool_of_their_own_type(project, machine, rules):
    project.append(ARM, "engine: parsl\nimage: own\nparsl: {provider: kubernetes}")
    assert project.replace(POOLS, "t4g.2xlarge", machine).rules() == rules


def errors(lab):
    return [finding.name for finding in lab.findings() if finding.is_error]


def test_a_block_without_a_size_takes_whole_nodes_and_leaves_the_rest_to_parsl(lab):
    lab.on_batch_nodes(vcpu=None, memory=None, max_runners="auto", parsl={"nodes_per_block": 2})
    assert arguments_of(lab, "SlurmProvider").keys() == {"init_blocks", "min_blocks", "max_blocks", "nodes_per_block"}
    assert (workload(lab).cap.value, workload(lab).workers.each) == (1, 32)


@pytest.mark.parametrize(("cap", "rendered"), [(3, 2), (0, 0)])
def test_first_blocks_are_not_a_floor_and_never_pass_the_cap(lab, cap, rendered):
    given = arguments_of(
        lab.on_batch_nodes(max_runners=cap, parsl={"provider_args": {"init_blocks": 2}}), "SlurmProvider"
    )
    assert (given["init_blocks"], given["min_blocks"]) == (rendered, 0)
    assert errors(lab.on_batch_nodes(parsl={"provider_args": {"init_blocks": 2}})) == [
        "min-above-max/starts-above-its-cap"
    ]


@pytest.mark.parametrize("keys", [{"name": "Big_CPU"}, executor(label="Big_CPU")])
def test_a_label_may_have_capitals(lab, keys):
    assert arguments_of(lab.on_batch_nodes(**keys), "HighThroughputExecutor")["label"] == "Big_CPU"


def test_no_other_engine_takes_capitals(lab):
    assert errors(lab.define("ray", name="Big")) == ["invalid-value"]


@pytest.mark.parametrize(
    ("env", "worker_init", "rules"),
    [
        ({"PATH": "/opt/bin:$PATH"}, "", ["first-job-fails"]),
        ({"PATH": "/opt/bin"}, "", ["first-job-fails"]),
        ({"PATH": "/opt/bin:/usr/bin/"}, "", []),
        ({"PATH": "/opt/bin"}, "export PATH=$PATH:/usr/bin", []),
        ({"PYTHONPATH": "${HOME}/lib"}, "", ["leads-nowhere"]),
        ({"PRICE": "$5"}, "", []),
    ],
)
def test_env_is_not_expanded(lab, env, worker_init, rules):
    assert lab.on_batch_nodes(env=env, parsl={"provider_args": {"worker_init": worker_init}}).rules() == rules


@pytest.mark.parametrize(("walltime", "longest", "period"), [("01:00:00", "10m", 2940), ("00:01:00", 35, 19)])
def test_a_block_drains_in_time_for_its_longest_task(lab, walltime, longest, period):
    parsl = {"longest_task": longest, "provider_args": {"walltime": walltime}}
    assert arguments_of(lab.on_batch_nodes(parsl=parsl), "HighThroughputExecutor")["drain_period"] == period
    for wrong in ({"longest_task": "1h"}, {"executor_args": {"drain_period": period + 1}}):
        assert errors(lab.on_batch_nodes(parsl=parsl | wrong)) == ["invalid-value/task-outlasts-its-block"]
