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
