fleet:
  description: Nodes that Karpenter provides. Any key of an entry but `type` and `weight` may stand here, as their default.
  type: object
  additionalProperties: false
  required: [name]
  x-meant: {os: node_image, volumeSize: node_disk_size, disk_size: node_disk_size}
  properties:
    name:
      $ref: '#/$defs/name'
      maxLength: 63
      x-fixed: true
      description: The value of its nodes' `node-fleet` label and taint.
    arch: &arch {$ref: '#/$defs/arch', description: Checked against the instance types.}
    gpu: &gpu {type: boolean, description: Whether its nodes have accelerators. Checked against the instance types.}
    exclude_regions: &exclude_regions
      type: array
      items: {$ref: '#/$defs/placeName'}
      description: Regions where it has no pools, and where its runners are capped at 0.
    instances: {type: array, items: {$ref: '#/$defs/fleetEntry'}, description: One pool for each entry.}
    release: {type: array, items: {$ref: '#/$defs/fleetEntry'}, description: Separate pools for `release` runners.}
    allow: {$ref: '#/$defs/allow'}

fleetEntry:
  $ref: '#/$defs/poolKeys'
  required: [type]
  x-meant: {instance_type: type, types: type, os: node_image, volumeSize: node_disk_size, disk_size: node_disk_size}
  properties:
    type:
      anyOf:
        - {$ref: '#/$defs/instanceType'}
        - {type: array, minItems: 1, maxItems: 100, uniqueItems: true, items: {$ref: '#/$defs/instanceType'}}
      description: The instance type. Of several, Karpenter takes the cheapest that fits, and the first names the pool.

nodepool:
  $ref: '#/$defs/poolKeys'
  x-meant: {type: instance_type}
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
    weight:
      type: integer
      minimum: 1
      maximum: 100
      description: Karpenter tries heavier pools first. Pools without one come last, and of those the smaller first.
    user_data_script:
      $ref: '#/$defs/text'
      description: A script that nodes run at start-up, relative to the module's folder.
    extra_labels: {$ref: '#/$defs/labels', description: Further labels for its nodes.}
