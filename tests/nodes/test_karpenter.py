import pytest

from tests.support.needs import ROOT
from tests.support.sandbox import ARM, CLUSTERS, H100, POOLS

NODE_POOL = "karpenter/node-pool.yaml.j2"


def asking(resource, amount):
    return f"pod: {{spec: {{containers: [{{name: $job, resources: {{limits: {{{resource}: {amount}}}}}}}]}}}}"


def p5(project):
    return project.documents("east", "manifests/pools/pool-p5-48xlarge.yaml")


def bought(project):
    requirements = p5(project)[0]["spec"]["template"]["spec"]["requirements"]
    return [one["values"] for one in requirements if one["key"] == "karpenter.sh/capacity-type"]


def test_a_pool_with_several_capacity_types_takes_the_clusters_reservations(project):
    project.append(POOLS, "capacity_type: [on-demand, reserved]", indent=8)
    project.replace(CLUSTERS, "  nodepools:\n", "  nodepools:\n    capacity_reservation_ids: [cr-1]\n")
    assert bought(project) == [["on-demand", "reserved"]]
    assert p5(project)[1]["spec"]["capacityReservationSelectorTerms"] == [{"id": "cr-1"}]


def test_a_sites_template_that_renders_one_of_several_capacity_types_is_refused(project):
    text = (ROOT / "templates" / NODE_POOL).read_text(encoding="utf-8")
    project.write(f"templates/{NODE_POOL}", text)
    project.replace(f"templates/{NODE_POOL}", "{{ pool.capacity_types }}", "[{{ pool.capacity_type }}]")
    assert bought(project.append(POOLS, "capacity_type: spot", indent=8)) == [["spot"]]
    [finding] = project.replace(POOLS, "spot", "[spot, on-demand]").findings()
    assert (finding.is_error, "on-demand" in finding.message) == (True, True)


@pytest.mark.parametrize("written", ["[spot, on-demnd]", "on-demnd"])
def test_a_slip_in_a_capacity_type_is_pointed_at(project, written):
    found = project.append(POOLS, f"capacity_type: {written}", indent=8).finding("invalid-value")
    assert (project.marked(found), "on-demand" in found.hint) == ("on-demnd", True)


def test_efa_adapters_are_shared_out(project):
    project.append(H100, asking("vpc.amazonaws.com/efa", 8))
    assert project.build().placement("h100", "east").per_node == 4


def test_a_type_without_efa_holds_no_pod_that_asks_for_it(project):
    project.append(ARM, asking("vpc.amazonaws.com/efa", 1)).finding("does-not-fit")


def test_karpenter_launches_nothing_for_a_resource_that_only_a_def_states(project):
    project.write("defs/m.yaml", "machine: {name: t4g.2xlarge, resources: {hugepages-2Mi: 1Gi}}")
    assert project.findings() == []
    assert (
        "hugepages-2Mi" in project.append(ARM, asking("hugepages-2Mi", "1Gi")).finding("unknown-to-karpenter").message
    )


@pytest.mark.parametrize("gpu", ["true", "false"])
def test_a_fleet_may_say_either_of_neuron_devices(project, gpu):
    project.write("defs/cpu/inf.yaml", f"fleet: {{name: inf2, gpu: {gpu}, instances: [{{type: inf2.xlarge}}]}}")
    assert project.findings() == []


def test_a_def_may_count_neuron_cores_in_place_of_devices(project):
    project.write("defs/m.yaml", "machine: {name: trn1.32xlarge, accelerators: {resource: aws.amazon.com/neuroncore}}")
    assert project.build().inputs.machine("trn1.32xlarge").accelerators == 32


def test_excluding_a_region_answers_not_offered(project):
    project.write("defs/pools/g5.yaml", "fleet: {name: g5, instances: [{type: g5.8xlarge}]}")
    assert project.finding("not-offered").clusters == ("west",)
    assert project.replace("defs/pools/g5.yaml", "g5,", "g5, exclude_regions: [us-west-1],").findings() == []
