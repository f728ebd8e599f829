"""fleetgen's offline verdicts against those of a real API server, on objects that nobody chose.

FLEETGEN_MUTATION_SEED picks other mutations, and `pytest -s` prints the figures.
"""

import http.client
import json
import os
import re
import ssl
from collections import Counter
from contextlib import closing

import pytest

from scripts.kubernetes_schemas import served_schemas
from tests.support.mutations import Mutator
from tests.support.pods import dry_run
from tests.support.verdicts import CEL, CEL_CASES, POD_CASES, RICH_OBJECTS, WIDGET_CASES, WIDGET_CRD, findings_of

pytestmark = pytest.mark.slow

MUTATIONS = 4000
COLLECTIONS = {
    "Pod": "/api/v1/namespaces/default/pods",
    "NodePool": "/apis/karpenter.sh/v1/nodepools",
    "EC2NodeClass": "/apis/karpenter.k8s.aws/v1/ec2nodeclasses",
    "Widget": "/apis/example.com/v1/widgets",
}
# These refusals are about what this cluster holds. The last needs the admission plugin that is switched off here.
ABOUT_THE_CLUSTER = re.compile("no PriorityClass with|RuntimeClass .* not found|when serviceAccountName is not set")
# What fleetgen refuses though the server takes it: the reason, and a pattern for "<path>: <message>".
STRICTER = {
    "no node can pull the image": r"\.image: .* can pull",
    "no node can mount the volume": r"\.medium: .* can mount",
    "010, or a unit alone, is likely a slip": r'leading zero|"[A-Za-z.]+" is not a quantity',
    "a claim's limit is ignored, and this one is no amount": r"volumeClaimTemplate\.spec\.resources\.limits",
    "1.34 drops the field while its feature gate is off, and checks it once that is on": (
        r"stopSignal|restartPolicyRules|ontainers\[\d\]\.restartPolicy|volumes\[\d+\]\.image"
        r"|clusterTrustBundle|podCertificate"
    ),
    "no Secret or ConfigMap can have that name": r"envFrom.*\.name: \".*-\" is not",
    "Karpenter cannot put that key on a node": r"^spec\.template\.metadata\.(labels|annotations).* a key of",
    "Karpenter cannot read a number of more than 32 bits": r"^spec\.(kubelet|ipPrefix|networkInt).* of 2147483647",
}


@pytest.fixture(scope="module")
def refusal(plane):
    """The server's reason to refuse an object, if it has one. Without one connection for all, TLS takes most time."""
    config = json.loads(plane.kubeconfig.read_text())
    trust = ssl.create_default_context(cafile=config["clusters"][0]["cluster"]["certificate-authority"])
    headers = {"Authorization": f"Bearer {config['users'][0]['user']['token']}", "Content-Type": "application/json"}

    def ask(data):
        path = f"{COLLECTIONS[data['kind']]}?dryRun=All&fieldValidation=Strict"
        connection.request("POST", path, json.dumps(data).encode(), headers)
        reply = connection.getresponse()
        body = json.load(reply)
        assert reply.status in (201, 400, 403, 422, 500), body  # a / in a class's name fails inside admission
        return body["message"] if reply.status != 201 else None

    with closing(http.client.HTTPSConnection(plane.url.removeprefix("https://"), context=trust)) as connection:
        yield ask


def errors_of(data):
    return [f"{finding.origin.path}: {finding.message}" for finding in findings_of(data) if finding.is_error]


def test_both_accept_the_objects_that_the_mutations_start_from(refusal):
    assert [(refusal(data), errors_of(data)) for data in RICH_OBJECTS] == [(None, [])] * len(RICH_OBJECTS)


def test_the_server_refuses_just_those_pod_cases_that_have_a_fault(refusal):
    assert [data for data, at in POD_CASES if bool(refusal(data)) != bool(at)] == []


def test_the_server_refuses_just_those_widgets_that_have_a_fault(plane, refusal):
    plane.kubectl("apply", "-f", "-", text=json.dumps(WIDGET_CRD)).check_returncode()
    plane.kubectl("wait", "--for=condition=Established", "crd/widgets.example.com").check_returncode()
    assert [data for data, at in WIDGET_CASES if bool(refusal(data)) != bool(at)] == []


def test_the_server_gives_the_cel_cases_their_verdicts(plane):
    rules = {f"case{index}": rule for index, (rule, _) in enumerate(CEL_CASES)}
    fields = {name: CEL["schema"] | {"x-kubernetes-validations": [{"rule": rule}]} for name, rule in rules.items()}
    schema = {"openAPIV3Schema": {"type": "object", "properties": fields}}
    spec = WIDGET_CRD["spec"] | {"names": {"kind": "Case", "plural": "cases"}}
    spec["versions"] = [spec["versions"][0] | {"schema": schema}]
    crd = WIDGET_CRD | {"metadata": {"name": "cases.example.com"}, "spec": spec}
    created = plane.kubectl("create", "-f", "-", text=json.dumps(crd))
    assert created.returncode == 0, created.stderr
    # kubectl's wait for a condition fails while the CRD has none, and this CRD is slow to get one.
    plane.kubectl(
        "wait", "--for=jsonpath={.status.acceptedNames.kind}=Case", "crd/cases.example.com"
    ).check_returncode()
    plane.kubectl("wait", "--for=condition=Established", "crd/cases.example.com").check_returncode()
    data = {"apiVersion": "example.com/v1", "kind": "Case", "metadata": {"name": "case"}}
    reasons = dry_run(plane, json.dumps(data | dict.fromkeys(rules, CEL["value"]))).stderr
    assert [(rule, f"{name}: Invalid" not in reasons) for name, rule in rules.items()] == CEL_CASES


def test_fleetgen_refuses_the_mutations_that_the_server_refuses_and_no_others(plane, refusal):
    schemas = {}
    for version in ("v1", "karpenter.sh/v1", "karpenter.k8s.aws/v1"):
        schemas |= served_schemas(plane, version)
    tally, missed, false_alarms = Counter(), [], []
    for path, change, data in Mutator(schemas, int(os.environ.get("FLEETGEN_MUTATION_SEED", 1))).mutations(MUTATIONS):
        reason, errors = refusal(data), errors_of(data)
        if reason and ABOUT_THE_CLUSTER.search(reason):
            tally["left out"] += 1
        elif reason:
            tally["refused"] += 1
            tally[f"refused {data['kind']}"] += 1
            missed += [] if errors else [f"{path} {change}: {reason}"]
        else:
            tally["accepted"] += 1
            tally["stricter"] += bool(errors)
            false_alarms += (one for one in errors if not any(re.search(rule, one) for rule in STRICTER.values()))
    print(f"\ncaught {tally['refused'] - len(missed)}", dict(tally), *missed, sep="\n")
    assert false_alarms == []
    assert len(missed) <= 0.02 * tally["refused"], missed
    assert min(tally["accepted"], tally["refused"]) > MUTATIONS / 3
    assert min(tally[f"refused {kind}"] for kind in ("Pod", "NodePool", "EC2NodeClass")) > 100
