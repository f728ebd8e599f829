fleet:
  description: Nodes that Karpenter provides.
  type: object
  additionalProperties: false
  required: [name]
  properties:
    name:
      $ref: '#/$defs/name'
      maxLength: 63
      x-fixed: true
      description: The value of its nodes' `node-fleet` label and taint.
    arch: &arch {$ref: '#/$defs/arch', description: Checked against the instance types.}
    gpu: &gpu {type: boolean, description: Whether its nodes have accelerators. Checked likewise.}
    exclude_regions: &exclude_regions
      type: array
      items: {$ref: '#/$defs/placeName'}
      description: Regions where it has no pools, and where its runners are capped at 0.
    instances: {type: array, items: {$ref: '#/$defs/fleetEntry'}, description: One pool for each entry.}
    release: {type: array, items: {$ref: '#/$defs/fleetEntry'}, description: 'Likewise, for `release` runners.'}
    allow: {$ref: '#/$defs/allow'}

fleetEntry:
  $ref: '#/$defs/poolKeys'
  required: [type]
  properties:
    type: {$ref: '#/$defs/instanceType', description: The instance type.}

nodepool:
  $ref: '#/$defs/poolKeys'
  description: One pool with a name of its own. Its fleet is the instance family.
  required: [name, instance_type]
  properties:
    name: {$ref: '#/$defs/objectName', x-fixed: true, description: The NodePool's name.}
    instance_type: {$ref: '#/$defs/instanceType', description: The instance type.}
    arch: *arch
    gpu: *gpu
    exclude_regions: *exclude_regions
    allow: {$ref: '#/$defs/allow'}

poolKeys:
  type: object
  additionalProperties: false
  properties:
    weight: {type: integer, minimum: 1, maximum: 100, description: Karpenter tries heavier pools first.}
    node_disk_size: {$ref: '#/$defs/disk', x-positive: true, default: 20, description: The root volume.}
    has_nvme: {type: boolean, default: false, description: 'Pods'' disk is the local NVMe, as RAID0.'}
    baremetal: {type: boolean, default: false, description: Uses `baremetal_consolidate_after`.}
    capacity_type: {enum: [on-demand, spot, reserved], default: on-demand, description: How nodes are bought.}
    capacity_reservation_ids: {$ref: '#/$defs/reservationIds', description: Replaces the cluster's.}
    topology_manager_policy:
      enum: [none, best-effort, restricted, single-numa-node]
      default: best-effort
      description: The kubelet's. The last two reject pods that they cannot align.
    topology_manager_scope: {enum: [container, pod], default: container, description: The kubelet's.}
    user_data_script:
      $ref: '#/$defs/text'
      description: A script that nodes run at start-up, relative to the module's folder.
    ami_selector_tags:
      type: object
      additionalProperties: {$ref: '#/$defs/text'}
      description: Tags that pick an AL2023 image, in place of `al2023@latest`.
    extra_labels: {$ref: '#/$defs/labels', description: Further labels for its nodes.}
    node_class: {$ref: '#/$defs/node_class'}
    node_pool: {$ref: '#/$defs/node_pool'}
