clusterId:
  type: string
  maxLength: 63
  pattern: '^[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$'
  x-hint: a cluster's id names a folder, so use letters and digits, with -, _ or . between them

cluster:
  description: >-
    A cluster, or the defaults of all. It may also have a block named after a module, with keys of
    `arc-runners` and `nodepools` for that module's defs.
  type: object
  additionalProperties: false
  properties:
    region: {$ref: '#/$defs/placeName', description: Checked against `exclude_regions` and `location`.}
    cluster_name:
      type: string
      pattern: '^[A-Za-z0-9][-A-Za-z0-9_.]*$'
      x-hint: use letters, digits, -, _ and .
      description: Its name in the cloud, for the node role and discovery tags. By default its id.
    modules:
      type: array
      items: {$ref: '#/$defs/text', x-refers: module}
      description: The modules that it deploys, beside `default`. By default all.
    pause_runners: {type: boolean, default: false, description: Forces every floor and cap to 0.}
    nodepools: {$ref: '#/$defs/nodepools'}
    existing:
      type: array
      items: {$ref: '#/$defs/text'}
      x-since: 2
      description: >-
        Globs of files in the project, with objects that the cluster has already: Nodes, NodePools, DaemonSets,
        LimitRanges, ResourceQuotas and ConfigMaps. They are counted, and never rendered.
    inventory:
      description: Fixed nodes. A type that is listed here has no other nodes in this cluster.
      type: array
      items:
        type: object
        additionalProperties: false
        required: [instance_type]
        properties:
          instance_type: {$ref: '#/$defs/instanceType', description: Their type.}
          nodes: {type: integer, minimum: 0, x-limit: 100000, description: How many.}
          hosts:
            anyOf:
              - {type: string, format: hosts}
              - {type: array, items: {type: string, format: hosts}}
            description: 'Or their names, such as `"gpu[01-06]"`.'
          location:
            description: Where they are.
            type: object
            additionalProperties: false
            properties:
              dc: {$ref: '#/$defs/placeName', description: Their data centre.}
              zone: {$ref: '#/$defs/placeName', description: Their zone.}
              rack: {$ref: '#/$defs/placeName', description: Their rack.}
          labels: {$ref: '#/$defs/labels', x-since: 2, description: Their labels. Other entries of the type lack them.}
          taints:
            description: Their taints.
            x-since: 2
            type: array
            items:
              type: object
              additionalProperties: false
              required: [key]
              properties:
                key: {$ref: '#/$defs/labelKey', description: Its key.}
                value: {$ref: '#/$defs/labelValue', description: Its value. By default none.}
                effect: {enum: [NoSchedule, PreferNoSchedule, NoExecute], description: By default `NoSchedule`.}
    oversubscribe:
      type: number
      minimum: 0
      default: 1
      description: The most nodes that all caps together may claim, as a multiple of the inventory.
    prices:
      description: What you pay, where that is not the list price.
      x-since: 3
      type: object
      additionalProperties: false
      properties:
        types:
          description: Dollars an hour, by the name of an instance type or a machine. These are not discounted.
          type: object
          additionalProperties: {type: number, minimum: 0, maximum: 1000000}
        discount: &share
          type: number
          minimum: 0
          maximum: 1
          x-hint: write a share, such as 0.25 for 25%
          description: The share that comes off the list price of an instance.
        spot_discount: {<<: *share, description: 'The share that comes off for spot nodes, in place of `discount`.'}
    location_labels:
      description: The node label of each level.
      type: object
      additionalProperties: false
      properties:
        region: {$ref: '#/$defs/labelKey', default: topology.kubernetes.io/region, description: The region's label.}
        dc: {$ref: '#/$defs/labelKey', description: The node label that names the data centre.}
        zone: {$ref: '#/$defs/labelKey', default: topology.kubernetes.io/zone, description: The zone's label.}
        rack: {$ref: '#/$defs/labelKey', description: The node label that names the rack.}
        host: {$ref: '#/$defs/labelKey', default: kubernetes.io/hostname, description: The host's label.}
    latency:
      description: '`{LEVEL: {min: 5ms, max: 10ms}}`: the time of a message across each level, for the simulation.'
      type: object
      propertyNames: {$ref: '#/$defs/level'}
      additionalProperties:
        type: object
        additionalProperties: false
        properties:
          min: {$ref: '#/$defs/duration'}
          max: {$ref: '#/$defs/duration'}

nodepools:
  description: Settings for nodes.
  x-per-module: true
  type: object
  additionalProperties: false
  properties:
    provisioner: {default: karpenter}
    vm_memory_overhead:
      type: number
      minimum: 0
      maximum: 0.5
      default: 0.075
      description: Karpenter's `vmMemoryOverheadPercent`.
    daemonsets: {$ref: '#/$defs/daemonsets', description: What DaemonSets request on every node.}
    accelerator_daemonsets: {$ref: '#/$defs/daemonsets', description: What more they request beside accelerators.}
