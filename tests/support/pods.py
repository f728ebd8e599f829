"""The pods that rendered files lead to, built as the programs that create them would."""

import copy
import json

import yaml


def load_all(text):
    return [document for document in yaml.load_all(text, yaml.CSafeLoader) if document]


def as_the_hook_creates(template, mode="kubernetes-novolume"):
    """Containers, volumes, env, mounts and ports are appended; every other field replaces."""
    volumes = ["work"] if mode == "kubernetes" else ["work", "externals", "github"]
    job = {"name": "job", "image": "stand-in", "volumeMounts": [{"name": "work", "mountPath": "/__w"}]}
    spec = {"containers": [job], "restartPolicy": "Never", "volumes": [{"name": n, "emptyDir": {}} for n in volumes]}
    if mode != "kubernetes":
        spec |= {"initContainers": [{"name": "fs-init", "image": "stand-in"}], "securityContext": {"fsGroup": 1001}}
    given = copy.deepcopy(template["spec"])
    for container in given.pop("containers"):
        if container["name"] == "$job":
            for key in container.keys() - {"name", "image"}:
                appended = key in ("env", "volumeMounts", "ports")
                job[key] = job.get(key, []) + container[key] if appended else container[key]
        elif not container["name"].startswith("$"):
            spec["containers"].append(container)
    spec["volumes"] += given.pop("volumes", [])
    return {"metadata": template.get("metadata", {}), "spec": spec | given}


def as_the_kubelet_sees(template):
    """A pod that is bound by name, reduced so that the scheduler applies only the kubelet's own checks to it.

    Those are resources, host ports, node selectors and affinity, and NoExecute taints.
    """
    spec = {key: value for key, value in template["spec"].items() if key != "topologySpreadConstraints"}
    affinity = {key: value for key, value in spec.get("affinity", {}).items() if key == "nodeAffinity"}
    tolerations = [*spec.get("tolerations", ()), {"operator": "Exists", "effect": "NoSchedule"}]
    return {"spec": spec | {"affinity": affinity, "tolerations": tolerations}}


def as_kuberay_creates(cluster):
    """The head pod, and a worker pod by the name of its group."""

    def added(name, cpu, memory):
        amounts = {"cpu": cpu, "memory": memory}
        return {"name": name, "image": "stand-in", "resources": {"requests": amounts, "limits": amounts}}

    spec = copy.deepcopy(cluster["spec"])
    head = spec["headGroupSpec"]["template"]
    workers = {group["groupName"]: group["template"] for group in spec["workerGroupSpecs"]}
    if spec.get("enableInTreeAutoscaling"):
        chosen = {key: value for key, value in spec.get("autoscalerOptions", {}).items() if key == "resources"}
        head["spec"]["containers"].append(added("autoscaler", "500m", "512Mi") | chosen)
    for name, pod in {"headgroup": head, **workers}.items():
        labels = {
            "cluster": cluster["metadata"]["name"],
            "group": name,
            "node-type": "head" if pod is head else "worker",
        }
        pod["metadata"]["labels"] |= {f"ray.io/{key}": value for key, value in labels.items()}
    for worker in workers.values():
        worker["spec"].setdefault("initContainers", []).append(added("wait-gcs-ready", "200m", "256Mi"))
    for pod in (head, *workers.values()):
        ports = pod["spec"]["containers"][0].setdefault("ports", [])
        if all(port.get("name") != "metrics" for port in ports):
            ports.append({"name": "metrics", "containerPort": 8080})
    return head, workers


def pod_templates(data):
    """Every pod template inside a document: in custom resources, chart values and hook ConfigMaps."""
    if isinstance(data, list):
        for item in data:
            yield from pod_templates(item)
    elif isinstance(data, dict):
        if "job-pod.yaml" in data:
            yield as_the_hook_creates(yaml.safe_load(data["job-pod.yaml"]))
        elif isinstance(data.get("spec"), dict) and "containers" in data["spec"]:
            yield data
        else:
            yield from pod_templates(list(data.values()))


def wrapped(templates):
    """As v1/PodTemplates, because a pod template inside a custom resource gets no pod validation."""
    distinct = dict.fromkeys(json.dumps(template) for template in templates)
    return [
        {"apiVersion": "v1", "kind": "PodTemplate", "metadata": {"name": f"pod-{n}"}, "template": json.loads(text)}
        for n, text in enumerate(distinct)
    ]


def dry_run(plane, text):
    return plane.kubectl("apply", "--dry-run=server", "--validate=strict", "-o", "name", "-f", "-", text=text)


def assert_accepted(plane, files):
    """Every object of one cluster's files, and every pod template in them. Returns the kinds that were tried."""
    texts = {path: text for path, text in files.items() if path.endswith(".yaml")}
    objects = "---\n".join(text for path, text in texts.items() if path.startswith(("manifests/", "diagnostics/")))
    pods = wrapped(template for text in texts.values() for template in pod_templates(load_all(text)))
    everything = objects + "".join(f"---\n{json.dumps(pod)}\n" for pod in pods)
    result = dry_run(plane, everything)
    assert result.returncode == 0, result.stderr
    assert len(result.stdout.split()) == len(load_all(everything))
    return {document["kind"] for document in load_all(everything)}
