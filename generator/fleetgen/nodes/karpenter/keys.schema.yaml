provisioner karpenter:
  description: Karpenter launches EC2 nodes for the fleets.
  x-offers: [pools]
  x-adds:
    nodepools:
      node_role:
        type: string
        pattern: '^[-A-Za-z0-9+=,.@_]{1,64}$'
        x-hint: write the role's name, not its ARN
        x-since: 2
        description: The IAM role of the nodes. By default `<cluster_name>-node-role`.
      node_image:
        $ref: '#/$defs/nodeImage'
        default: al2023@latest
        x-since: 3
        description: Karpenter's alias of the nodes' image. Their disks, user data and OS follow from it.
      node_class: {$ref: '#/$defs/node_class'}
      node_pool: {$ref: '#/$defs/node_pool'}
      capacity_reservation_ids: {$ref: '#/$defs/reservationIds', description: For the `reserved` pools.}
      cpu_consolidate_after:
        $ref: '#/$defs/consolidateAfter'
        default: 5m
        description: How long an empty node is kept.
      gpu_consolidate_after:
        $ref: '#/$defs/consolidateAfter'
        default: 10m
        description: How long an empty node with accelerators is kept.
      baremetal_consolidate_after:
        $ref: '#/$defs/consolidateAfter'
        description: Replaces both for `baremetal` pools.
      cpu_disruption_budget:
        $ref: '#/$defs/disruptionBudget'
        default: 10%
        description: How many of a pool's nodes Karpenter may remove at once.
      gpu_disruption_budget:
        $ref: '#/$defs/disruptionBudget'
        default: 10%
        description: How many of a pool's nodes with accelerators Karpenter may remove at once.
    poolKeys:
      node_image: {$ref: '#/$defs/nodeImage', x-since: 3, description: Overrides `nodepools.node_image`.}
      node_disk_size:
        $ref: '#/$defs/disk'
        x-positive: true
        description: The volume for images and pods. By default, enough for the images and for a full node of runners.
      has_nvme: {type: boolean, default: false, description: 'Pods'' disk is the local NVMe, as RAID0.'}
      baremetal: {type: boolean, default: false, description: Uses `baremetal_consolidate_after`.}
      capacity_type:
        anyOf:
          - {$ref: '#/$defs/capacityType'}
          - {type: array, minItems: 1, uniqueItems: true, items: {$ref: '#/$defs/capacityType'}}
        default: on-demand
        description: How nodes are bought. Of several, Karpenter tries reserved, then spot, then on-demand.
      capacity_reservation_ids: {$ref: '#/$defs/reservationIds', description: Replaces the cluster's.}
      topology_manager_policy:
        enum: [none, best-effort, restricted, single-numa-node]
        default: best-effort
        description: How the kubelet aligns a pod with NUMA nodes. The last two reject pods that they cannot align.
      topology_manager_scope: {enum: [container, pod], default: container, description: What the kubelet aligns.}
      ami_selector_tags:
        type: object
        additionalProperties: {$ref: '#/$defs/text'}
        description: Tags that pick an image of the family of `node_image`, in place of its alias.
      node_class: {$ref: '#/$defs/node_class'}
      node_pool: {$ref: '#/$defs/node_pool'}

nodeImage:
  type: string
  pattern: '^((al2|al2023)@(latest|v[0-9]{8})|bottlerocket@(latest|v?[0-9]+\.[0-9]+\.[0-9]+)|windows20(19|22|25)@latest)$'
  x-hint: >-
    write al2023@latest, bottlerocket@latest or windows2022@latest; Linux can be pinned, as in al2023@v20260801
    or bottlerocket@v1.40.0
capacityType: {enum: [on-demand, spot, reserved]}
consolidateAfter:
  type: string
  pattern: '^(([0-9]+(s|m|h))+|Never)$'
  x-hint: write it as 30s, 10m, 1h30m or Never
disruptionBudget:
  type: string
  pattern: '^((100|[0-9]{1,2})%|[0-9]+)$'
  x-hint: write a number of nodes, or a percentage such as 10%

reservationIds:
  type: array
  uniqueItems: true
  maxItems: 30
  items:
    type: string
    pattern: '^cr-[0-9a-z]+$'
    x-hint: a reservation's id is cr- and then lower-case letters and digits

node_pool:
  $ref: '#/$defs/karpenter.sh/v1 NodePool'
  description: Merged over the NodePool.
  x-pass-through: true
node_class:
  $ref: '#/$defs/karpenter.k8s.aws/v1 EC2NodeClass'
  description: Merged over the EC2NodeClass.
  x-pass-through: true
