# The examples of these rules, as files to lay over the project in rules/examples.yaml.

reservation-mismatch:
  defs/p5.yaml: |
    fleet:
      name: p5
      instances:
        - type: p5.48xlarge
          capacity_type: reserved

unknown-to-karpenter:
  defs/runner.yaml: |
    machine:
      name: p4d.24xlarge
      accelerators: {count: 16}  # time-sliced
    ---
    runner:
      name: sliced
      instance_type: p4d.24xlarge
      vcpu: 8
      memory: 64Gi
      gpu: 16

reservation-elsewhere:
  clusters.yaml: |
    clusters:
      east: {region: us-east-2}
      west: {region: us-west-2, arc-runners: {runner_group: west}}
  defs/p5.yaml: |
    fleet:
      name: p5
      instances:
        - type: p5.48xlarge
          capacity_type: reserved
          capacity_reservation_ids: [cr-0123456789abcdef0]

weights-tie:
  defs/g6.yaml: |
    fleet:
      name: g6
      instances:
        - {type: g6.2xlarge, weight: 50}
        - {type: g6.48xlarge, weight: 50}

may-be-evicted:
  defs/runner.yaml: |
    runner:
      name: arm
      instance_type: t4g.2xlarge
      vcpu: 6
      memory: 24Gi
      pod:
        metadata:
          annotations: {karpenter.sh/do-not-disrupt: "false", karpenter.sh/do-not-evict: "true"}

no-requests:
  defs/runner.yaml: |
    runner:
      name: arm
      node_fleet: t4g
      container_mode: none
