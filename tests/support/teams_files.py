"""One scale set in each way of delivery, with the objects around it, as data that a test can change anywhere."""

import copy
import json

import yaml

CHART = "gha-runner-scale-set"
REGISTRY = "ghcr.io/actions/actions-runner-controller-charts"
CLAIM = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
MODES = {
    "none": {},
    "dind": {"type": "dind"},
    "kubernetes": {"type": "kubernetes", "kubernetesModeWorkVolumeClaim": CLAIM},
    "kubernetes-novolume": {"type": "kubernetes-novolume"},
}
VALUES = yaml.safe_load("""
githubConfigUrl: https://github.com/acme
githubConfigSecret: app
runnerGroup: ci
runnerScaleSetName: build
scaleSetLabels: [linux]
minRunners: 1
maxRunners: 8
controllerServiceAccount: {name: arc, namespace: arc-systems}
annotations: {a.io/note: some text}
proxy: {https: {url: "http://proxy:3128"}, noProxy: [a.io]}
githubServerTLS: {certificateFrom: {configMapKeyRef: {name: ca, key: ca.crt}}, runnerMountPath: /usr/local/share/ca}
listenerTemplate: {spec: {containers: [{name: listener, env: [{name: LEVEL, value: verbose}]}]}}
template:
  metadata: {labels: {team: ci}, annotations: {a.io/note: some text}}
  spec:
    nodeSelector: {pool: ci}
    tolerations: [{key: ci, operator: Exists}]
    securityContext: {fsGroup: 1001}
    initContainers:
      - {name: prepare, image: a.io/tool:1, command: [sh, -c, echo ready], args: [first]}
    containers:
      - name: runner
        image: a.io/runner:1
        command: [/home/runner/run.sh]
        env:
          - {name: ACTIONS_RUNNER_CONTAINER_HOOK_TEMPLATE, value: /etc/hook/job.yaml}
          - {name: CACHE, value: the cache}
          - {name: OTHER, valueFrom: {secretKeyRef: {name: other, key: other}}}
        lifecycle: {postStart: {exec: {command: [sh, -c, echo started]}}}
        resources: {requests: {cpu: 2, memory: 4Gi}, limits: {memory: 4Gi}}
        volumeMounts: [{name: hook, mountPath: /etc/hook}]
    volumes: [{name: hook, configMap: {name: hook}}]
""")
AROUND = yaml.safe_load("""
- apiVersion: v1
  kind: ConfigMap
  metadata: {name: hook, namespace: ci}
  data:
    job.yaml:
      spec: {containers: [{name: $job, env: [{name: MODE, value: release}]}]}
- apiVersion: karpenter.sh/v1
  kind: NodePool
  metadata: {name: ci}
  spec:
    template:
      metadata: {labels: {pool: ci}}
      spec:
        nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: ci}
        requirements: [{key: node.kubernetes.io/instance-type, operator: In, values: [c7i.4xlarge]}]
- apiVersion: karpenter.k8s.aws/v1
  kind: EC2NodeClass
  metadata: {name: ci}
  spec:
    role: nodes
    amiSelectorTerms: [{alias: al2023@latest}]
    subnetSelectorTerms: [{tags: {cluster: main}}]
    securityGroupSelectorTerms: [{tags: {cluster: main}}]
    userData: "#!/bin/bash\\necho ready\\n"
- apiVersion: apps/v1
  kind: DaemonSet
  metadata: {name: agent, namespace: tools, annotations: {a.io/note: some text}}
  spec:
    selector: {matchLabels: {app: agent}}
    template:
      metadata: {labels: {app: agent}}
      spec: {containers: [{name: agent, image: a.io/agent:1, args: [watch], env: [{name: SITE, value: the site}]}]}
""")
TOOLS = ("values", "helmfile", "argocd", "argocd as text", "flux", "runner set")


def values_in(mode):
    return copy.deepcopy(VALUES | ({"containerMode": MODES[mode]} if MODES[mode] else {}))


def holding(tool, values):
    """The document with which that tool installs the values."""
    if tool == "values":
        return values
    if tool == "helmfile":
        release = {"name": "build", "namespace": "ci", "chart": f"oci://{REGISTRY}/{CHART}", "version": "0.14.2"}
        return {"releases": [release | {"values": [values]}]}
    metadata = {"name": "build", "namespace": "ci"}
    if tool == "runner set":
        spec = {key: values[key] for key in ("githubConfigUrl", "githubConfigSecret", "template") if key in values}
        return _object("actions.github.com/v1alpha1", "AutoscalingRunnerSet", metadata, spec)
    if tool == "flux":
        chart = {"chart": CHART, "version": "0.14.2", "sourceRef": {"kind": "HelmRepository", "name": "arc"}}
        spec = {"interval": "1h", "chart": {"spec": chart}, "values": values}
        return _object("helm.toolkit.fluxcd.io/v2", "HelmRelease", metadata, spec)
    helm = {"values" if tool == "argocd as text" else "valuesObject": values}
    source = {"repoURL": REGISTRY, "chart": CHART, "targetRevision": "0.14.2", "helm": helm}
    destination = {"server": "https://kubernetes.default.svc", "namespace": "ci"}
    spec = {"project": "default", "destination": destination, "source": source}
    return _object("argoproj.io/v1alpha1", "Application", metadata, spec)


def _object(version, kind, metadata, spec):
    return {"apiVersion": version, "kind": kind, "metadata": metadata, "spec": spec}


def places(data, path=()):
    """The path of every value."""
    for step, inner in data.items() if isinstance(data, dict) else enumerate(data) if isinstance(data, list) else ():
        yield (*path, step)
        yield from places(inner, (*path, step))


class _Blocks(yaml.SafeDumper):
    def represent_str(self, text):
        return self.represent_scalar("tag:yaml.org,2002:str", text, style="|" if "\n" in text else None)


_Blocks.add_representer(str, _Blocks.represent_str)
STYLES = {
    "blocks": lambda data: yaml.dump(data, Dumper=_Blocks, sort_keys=False),
    "folded": lambda data: yaml.safe_dump(data, sort_keys=False, width=30, default_style='"'),
    "mixed": lambda data: yaml.dump(data, Dumper=_Blocks, sort_keys=True, default_flow_style=None),
    "one line": lambda data: yaml.safe_dump(data, sort_keys=False, default_flow_style=True, width=10**6),
    "json": lambda data: json.dumps(data) + "\n",
}


def as_text(data, style="blocks", path=()):
    """A document's file. The mappings that tools take as text are written as text."""

    def written(inner, path):
        if isinstance(inner, dict):
            inner = {key: written(value, (*path, key)) for key, value in inner.items()}
            return STYLES[style](inner) if path[-2:] in (("helm", "values"), ("data", "job.yaml")) else inner
        return [written(item, path) for item in inner] if isinstance(inner, list) else inner

    return STYLES[style](written(data, path)).encode()
