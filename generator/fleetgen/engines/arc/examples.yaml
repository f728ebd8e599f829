# The examples of these rules, as files to lay over the project in rules/examples.yaml.

risky-name:
  defs/runner.yaml: |
    runner:
      name: linux-arm64-graviton2-6-cpus-24-gib-nightly
      instance_type: t4g.2xlarge
      vcpu: 6
      memory: 24Gi

scale-set-collision:
  clusters.yaml: |
    clusters:
      east: {region: us-east-2}
      west: {region: us-west-2}

chart-version-skew:
  clusters.yaml: |
    clusters:
      east:
        region: us-east-2
        arc: {controller_version: 0.13.1}

chart-ignores:
  defs/runner.yaml: |
    runner:
      name: arm
      instance_type: t4g.2xlarge
      vcpu: 6
      memory: 24Gi
      runner_group: "gpu #1"

unreserved-job-pod:
  clusters.yaml: |
    clusters:
      east:
        region: us-east-2
        arc-runners:
          container_mode: kubernetes
          work_volume:
            accessModes: [ReadWriteOnce]
            resources: {requests: {storage: 50Gi}}

first-job-fails:
  defs/runner.yaml: |
    runner:
      name: arm
      instance_type: t4g.2xlarge
      vcpu: 6
      memory: 24Gi
      container_mode: none
      pod:
        spec:
          securityContext: {runAsUser: 0}

first-job-may-fail:
  defs/runner.yaml: |
    runner:
      name: arm
      instance_type: t4g.2xlarge
      vcpu: 6
      memory: 24Gi
      container_mode: kubernetes-novolume
      values:
        template:
          spec: {serviceAccountName: ci}

outdated-runner:
  defs/runner.yaml: |
    runner:
      name: arm
      instance_type: t4g.2xlarge
      vcpu: 6
      memory: 24Gi
      container_mode: none
      image: ghcr.io/actions/actions-runner:2.329.0

controller-mismatch:
  clusters.yaml: |
    clusters:
      east:
        region: us-east-2
        existing: [deployed/controller.yaml]
  deployed/controller.yaml: |
    apiVersion: helm.toolkit.fluxcd.io/v2
    kind: HelmRelease
    metadata: {name: controller, namespace: arc-systems}
    spec:
      interval: 1h
      chart:
        spec:
          chart: gha-runner-scale-set-controller
          version: 0.14.2
          sourceRef: {kind: HelmRepository, name: arc}

leads-nowhere:
  defs/runner.yaml: |
    runner:
      name: arm
      instance_type: t4g.2xlarge
      vcpu: 6
      memory: 24Gi
      pod:
        spec:
          volumes: [{name: cache, hostPath: {path: /mnt/cache}}]
