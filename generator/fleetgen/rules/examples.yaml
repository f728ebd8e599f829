# Each rule's example, as files to lay over (base). The tests run them, and the rule reference shows them.

(base):
  fleetgen.yaml: |
    defaults:
      arc: {chart_version: 0.14.2}
      arc-runners: {github_config_url: "https://github.com/acme", github_secret_name: github-app}
      nodepools:
        daemonsets: {cpu: 500m, memory: 1536Mi}
  clusters.yaml: |
    clusters:
      east:
        region: us-east-2
  defs/runner.yaml: |
    runner:
      name: arm
      instance_type: t4g.2xlarge
      vcpu: 6
      memory: 24Gi
  defs/p5.yaml: |
    fleet:
      name: p5
      instances:
        - type: p5.48xlarge
  defs/pools.yaml: |
    fleets:
      - {name: t4g, instances: [{type: t4g.2xlarge}]}
      - {name: p4d, instances: [{type: p4d.24xlarge}]}

yaml-syntax:
  defs/runner.yaml: |
    runner:
      name: "arm

duplicate-key:
  defs/runner.yaml: |
    runner:
      name: arm
      instance_type: t4g.2xlarge
      vcpu: 6
      memory: 24Gi
      vcpu: 4

unknown-key:
  defs/runner.yaml: |
    runner:
      name: arm
      instance_type: t4g.2xlarge
      vcpu: 6
      memory: 24Gi
      max_runner: 20

missing-key:
  defs/runner.yaml: |
    runner:
      name: arm
      instance_type: t4g.2xlarge
      vcpu: 6
      memory: 24Gi
      max_runners: {east: 20}

invalid-value:
  defs/runner.yaml: |
    runner:
      name: arm
      instance_type: t4g.2xlarge
      vcpu: 6
      memory: 24

input-limit:
  defs/runner.yaml: |
    runner: &self
      pod: *self

unknown-cluster:
  defs/runner.yaml: |
    runner:
      name: arm
      instance_type: t4g.2xlarge
      vcpu: 6
      memory: 24Gi
      max_runners:
        default: 8
        eats: 48

unknown-module:
  clusters.yaml: |
    clusters:
      east:
        region: us-east-2
        modules: [gpus]

unknown-instance-type:
  defs/runner.yaml: |
    runner:
      name: arm
      instance_type: t4g.2xlarg
      vcpu: 6
      memory: 24Gi

unknown-fleet:
  defs/runner.yaml: |
    runner:
      name: arm
      instance_type: t4g.2xlarge
      vcpu: 6
      memory: 24Gi
      node_fleet: t4

duplicate-name:
  defs/twin.yaml: |
    runner:
      name: arm
      instance_type: t4g.2xlarge
      vcpu: 2
      memory: 4Gi

template-error:
  templates/arc/values.yaml.j2: |
    {% extends "fleetgen/arc/values.yaml.j2" %}
    {% block values %}
    scaleSetLabels: [{{ runner.nmae }}]
    {% endblock %}

invalid-output:
  templates/arc/values.yaml.j2: |
    {% extends "fleetgen/arc/values.yaml.j2" %}
    {% block values %}
    maxRunners: 100
    {% endblock %}

stale-output:
  out/east/values/arm.yaml: |
    maxRunners: 3  # written by hand

unsupported-by-engine:
  defs/runner.yaml: |
    runner:
      name: arm
      instance_type: t4g.2xlarge
      vcpu: 6
      memory: 24Gi
      selector: block_id

min-above-max:
  defs/runner.yaml: |
    runner:
      name: arm
      instance_type: t4g.2xlarge
      vcpu: 6
      memory: 24Gi
      min_runners: 10
      max_runners: 8

name-too-long:
  defs/runner.yaml: |
    runner:
      name: linux-arm64-graviton2-6-cpus-24-gib-for-nightlies
      instance_type: t4g.2xlarge
      vcpu: 6
      memory: 24Gi

no-pool:
  defs/runner.yaml: |
    runner:
      name: arm
      instance_type: t4g.xlarge
      vcpu: 2
      memory: 8Gi

does-not-fit:
  defs/runner.yaml: |
    runner:
      name: arm
      instance_type: t4g.2xlarge
      vcpu: 6
      memory: 29Gi

thin-headroom:
  defs/runner.yaml: |
    runner:
      name: arm
      instance_type: t4g.2xlarge
      vcpu: 6
      memory: 27Gi

stranded-accelerators:
  defs/runner.yaml: |
    runner:
      name: h100-1
      instance_type: p5.48xlarge
      vcpu: 22
      memory: 250Gi
      gpu: 1

numa-never-admitted:
  defs/p5.yaml: |
    fleet:
      name: p5
      instances:
        - type: p5.48xlarge
          topology_manager_policy: single-numa-node
  defs/runner.yaml: |
    runner:
      name: h100-8
      instance_type: p5.48xlarge
      vcpu: 176
      memory: 1800Gi
      gpu: 8

numa-fragmentation:
  defs/p5.yaml: |
    fleet:
      name: p5
      instances:
        - type: p5.48xlarge
          topology_manager_policy: single-numa-node
  defs/runner.yaml: |
    runner:
      name: h100-4
      instance_type: p5.48xlarge
      vcpu: 88
      memory: 900Gi
      gpu: 4
    ---
    runner:
      name: h100-1
      instance_type: p5.48xlarge
      vcpu: 22
      memory: 225Gi
      gpu: 1

over-capacity:
  clusters.yaml: |
    clusters:
      east:
        region: us-east-2
        inventory:
          - {instance_type: p5.48xlarge, nodes: 6}
  defs/runner.yaml: |
    runner:
      name: h100-1
      instance_type: p5.48xlarge
      vcpu: 22
      memory: 225Gi
      gpu: 1
      max_runners: 49

oversubscribed:
  clusters.yaml: |
    clusters:
      east:
        region: us-east-2
        inventory:
          - {instance_type: p5.48xlarge, nodes: 6}
  defs/runner.yaml: |
    runner:
      name: h100-1
      instance_type: p5.48xlarge
      vcpu: 22
      memory: 225Gi
      gpu: 1
      max_runners: auto
    ---
    runner:
      name: h100-8
      instance_type: p5.48xlarge
      vcpu: 176
      memory: 1800Gi
      gpu: 8
      max_runners: auto

uncapped:
  clusters.yaml: |
    clusters:
      east:
        region: us-east-2
        inventory:
          - {instance_type: p5.48xlarge, nodes: 6}
  defs/runner.yaml: |
    runner:
      name: h100-1
      instance_type: p5.48xlarge
      vcpu: 22
      memory: 225Gi
      gpu: 1

no-inventory:
  defs/runner.yaml: |
    runner:
      name: arm
      instance_type: t4g.2xlarge
      vcpu: 6
      memory: 24Gi
      max_runners: auto

not-checked:
  defs/runner.yaml: |
    runner:
      name: h100-8
      instance_type: p5.48xlarge
      vcpu: 176
      memory: 1800Gi
      gpu: 8
      accelerator_cpus: ["0-47", "48-95"]

affinity-out-of-range:
  defs/runner.yaml: |
    runner:
      name: a100
      instance_type: p4d.24xlarge
      vcpu: 88
      memory: 1000Gi
      gpu: 8
      accelerator_cpus: ["0-127"]

affinity-wrong-numa:
  defs/runner.yaml: |
    runner:
      name: a100
      instance_type: p4d.24xlarge
      vcpu: 88
      memory: 1000Gi
      gpu: 8
      accelerator_cpus: ["0-23"]

affinity-leaves-cpus-out:
  defs/runner.yaml: |
    runner:
      name: h100
      instance_type: p5.48xlarge
      vcpu: 176
      memory: 1800Gi
      gpu: 8
      accelerator_cpus: auto
    ---
    machine:
      name: p5.48xlarge
      numa:
        - {cpus: "0,2,4,6,8,10", accelerators: [0, 1, 2, 3]}
        - {cpus: "1,3,5,7,9,11", accelerators: [4, 5, 6, 7]}

affinity-partial-node:
  defs/runner.yaml: |
    runner:
      name: a100
      instance_type: p4d.24xlarge
      vcpu: 11
      memory: 125Gi
      gpu: 1
      accelerator_cpus: auto

selector-needs-nodes:
  defs/runner.yaml: |
    runner:
      name: arm
      instance_type: t4g.2xlarge
      vcpu: 6
      memory: 24Gi
      node_selector: {disk: ssd}

unknown-location:
  defs/runner.yaml: |
    runner:
      name: arm
      instance_type: t4g.2xlarge
      vcpu: 6
      memory: 24Gi
      location: {zone: us-west-1a}

location-needs-nodes:
  defs/runner.yaml: |
    runner:
      name: arm
      instance_type: t4g.2xlarge
      vcpu: 6
      memory: 24Gi
      location: {host: ip-10-0-0-1}

invalid-tpu-topology:
  defs/runner.yaml: |
    runner:
      name: slice
      engine: none
      instance_type: ct6e-standard-4t
      tpu_topology: 2x2x2

unused-allow:
  defs/runner.yaml: |
    runner:
      name: arm
      instance_type: t4g.2xlarge
      vcpu: 6
      memory: 24Gi
      allow: {thin-headroom: Measured on a live node.}

unreadable-file:
  fleetgen.yaml: |
    templates: our-templates
    defaults:
      arc: {chart_version: 0.14.2}
      arc-runners: {github_config_url: "https://github.com/acme", github_secret_name: github-app}
      nodepools:
        daemonsets: {cpu: 500m, memory: 1536Mi}

ignored-file:
  defs/small.yaml.txt: |
    runner: {name: small, instance_type: t4g.2xlarge, vcpu: 1, memory: 2Gi}

plain-credential:
  defs/runner.yaml: |
    runner:
      name: arm
      instance_type: t4g.2xlarge
      vcpu: 6
      memory: 24Gi
      env: {REGISTRY_PASS: not-a-real-one}

ambiguous-key:
  fleetgen.yaml: |
    defaults:
      arc: {chart_version: 0.14.2}
      arc-runners: {github_config_url: "https://github.com/acme", github_secret_name: github-app}
      nodepools: {node_image: ours}
    extra_keys:
      cluster: {nodepools.*: true}

empty-file:
  defs/gpu.yaml: ""

unused-template:
  templates/job-pod.yaml.j2: |
    {% extends "fleetgen/arc/job-pod.yaml.j2" %}

floors-do-not-fit:
  clusters.yaml: |
    clusters:
      east:
        region: us-east-2
        oversubscribe: 2
        inventory:
          - {instance_type: p5.48xlarge, nodes: 1}
  defs/runner.yaml: |
    runner:
      name: h100-1
      instance_type: p5.48xlarge
      vcpu: 22
      memory: 225Gi
      gpu: 1
      min_runners: 2
      max_runners: auto
    ---
    runner:
      name: h100-8
      instance_type: p5.48xlarge
      vcpu: 176
      memory: 1800Gi
      gpu: 8
      min_runners: 1
      max_runners: auto

unknown-scheduler:
  defs/runner.yaml: |
    runner:
      name: arm
      instance_type: t4g.2xlarge
      vcpu: 6
      memory: 24Gi
      scheduler_name: default

no-device-plugin:
  clusters.yaml: |
    clusters:
      east:
        existing: [cluster/*.yaml]
  cluster/plugin.yaml: |
    apiVersion: apps/v1
    kind: DaemonSet
    metadata: {name: nvidia-device-plugin}
    spec:
      template:
        spec:
          tolerations: [{key: nvidia.com/gpu, operator: Exists}]
          containers: [{name: plugin, image: "nvcr.io/nvidia/k8s-device-plugin:v0.17.0"}]
  defs/runner.yaml: |
    runner:
      name: h100
      instance_type: p5.48xlarge
      vcpu: 22
      memory: 225Gi
      gpu: 1

limit-raises-request:
  defs/runner.yaml: |
    runner:
      name: arm
      instance_type: t4g.2xlarge
      vcpu: 4
      memory: 24Gi
      pod:
        spec:
          containers: [{name: runner, resources: {limits: {cpu: 6}}}]

auto-is-zero:
  clusters.yaml: |
    clusters:
      east:
        inventory: [{instance_type: t4g.2xlarge, nodes: 1}]
        ray: {image: "rayproject/ray:2.58.0-py312", head: {node_fleet: t4g}}
  defs/runner.yaml: |
    runner:
      name: arm
      engine: ray
      instance_type: t4g.2xlarge
      vcpu: 7
      memory: 24Gi
      max_runners: auto

not-read:
  deployed/runners.yaml: |
    apiVersion: helm.cattle.io/v1
    kind: HelmChart
    metadata: {name: runners}
    spec:
      valuesContent: |
        githubConfigUrl: https://github.com/example-org

broken-reference:
  clusters.yaml: |
    clusters:
      east:
        region: us-east-2
        existing: [deployed/secret.yaml]
  deployed/secret.yaml: |
    apiVersion: external-secrets.io/v1
    kind: ExternalSecret
    metadata: {name: github-app, namespace: arc-runners}
    spec:
      data:
        - {secretKey: token, remoteRef: {key: ci/github}}

pod-security:
  clusters.yaml: |
    clusters:
      east:
        region: us-east-2
        existing: [deployed/namespace.yaml]
        arc-runners: {container_mode: dind}
  deployed/namespace.yaml: |
    apiVersion: v1
    kind: Namespace
    metadata:
      name: arc-runners
      labels: {pod-security.kubernetes.io/enforce: baseline}
