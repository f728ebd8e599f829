import pytest
import yaml

from tests.support.sandbox import CLUSTERS, SETTINGS

DIGEST = f"example.com/runner@sha256:{'0' * 64}"


def image(project, cluster, runner):
    return yaml.safe_load(project.read(f"out/{cluster}/values/{runner}.yaml"))["template"]["spec"]["containers"][0][
        "image"
    ]


def test_it_beats_each_clusters_own_value_for_one_run(project):
    project.replace(CLUSTERS, "{runner_group: west}", "{runner_group: west, runner_image: own}")
    given = ["--set", "arc-runners.runner_image=first", "--set", f"arc-runners.runner_image={DIGEST}"]
    project.run("generate", *given)
    assert image(project, "east", "arm") == image(project, "west", "h100") == DIGEST
    assert "runnerGroup: west" in project.read("out/west/values/h100.yaml")
    project.run("generate", "--check", *given)
    project.run("generate", "--check", status=1)


def test_it_reaches_a_modules_block_a_sites_key_and_a_list(project):
    project.output("{{ cluster.extra.build ~ ' ' ~ cluster.modules | join(',') }}", "build.txt")
    project.append(SETTINGS, "extra_keys: {cluster: {build: {type: integer}}}", 0)
    project.run("generate", "--set=gpu.runner_image=cuda", "--set=build=7", "--set=modules=[pools, gpu, cpu]")
    assert (image(project, "west", "h100"), project.read("out/west/build.txt")) == ("cuda", '"7 pools,gpu,cpu"')
    assert image(project, "west", "arm") != "cuda"


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ("arc-runners.runner_imag=x", 'did you mean "runner_image"'),
        ("pause_runners=perhaps", "perhaps"),
        ("modules=[gpus]", 'did you mean "gpu"'),
        ("region", "KEY=VALUE"),
        ("region=", "has no value"),
        ("region=null", "cannot remove"),
    ],
)
def test_a_wrong_key_or_value_is_a_wrong_call(project, given, words):
    assert words in project.run("generate", "--set", given, status=2).stderr
    assert not (project.root / "out").exists()


def test_what_it_gives_is_judged_like_the_rest(project):
    findings = project.json("generate", "--set", "nodepools.daemonsets.cpu=3", status=1)["findings"]
    assert "does-not-fit" in [finding["rule"] for finding in findings]
