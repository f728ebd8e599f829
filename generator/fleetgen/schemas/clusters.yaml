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
    arc: {$ref: '#/$defs/arc'}
    arc-runners: {$ref: '#/$defs/arc-runners'}
    nodepools: {$ref: '#/$defs/nodepools'}
    ray: {$ref: '#/$defs/ray'}
    parsl: {$ref: '#/$defs/parsl'}
    link_scan: {$ref: '#/$defs/linkScan'}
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
    oversubscribe:
      type: number
      minimum: 0
      default: 1
      description: The most nodes that all caps together may claim, as a multiple of the inventory.
    location_labels:
      description: The node label of each level.
      type: object
      additionalProperties: false
      properties:
        region: {$ref: '#/$defs/labelKey', default: topology.kubernetes.io/region, description: For regions.}
        dc: {$ref: '#/$defs/labelKey', description: For data centres.}
        zone: {$ref: '#/$defs/labelKey', default: topology.kubernetes.io/zone, description: For zones.}
        rack: {$ref: '#/$defs/labelKey', description: For racks.}
        host: {$ref: '#/$defs/labelKey', default: kubernetes.io/hostname, description: For hosts.}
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

version:
  type: string
  pattern: '^v?[0-9]+\.[0-9]+\.[0-9]+([-+][-+0-9A-Za-z.]+)?$'
  x-hint: pin one exact version, such as 0.14.2

arc:
  description: The Actions Runner Controller and its chart.
  type: object
  additionalProperties: false
  properties:
    chart_version: {$ref: '#/$defs/version', description: Required once the cluster has an `arc` runner.}
    chart:
      $ref: '#/$defs/text'
      default: oci://ghcr.io/actions/actions-runner-controller-charts/gha-runner-scale-set
      description: The scale-set chart. Argo CD and Flux need an `oci://` address.
    controller_version: {$ref: '#/$defs/version', description: By default the chart's.}
    controller_service_account:
      description: The controller's ServiceAccount, which the chart cannot look up offline.
      type: object
      additionalProperties: false
      properties:
        name: {$ref: '#/$defs/objectName', default: arc-gha-rs-controller, description: Its name.}
        namespace: {$ref: '#/$defs/namespace', default: arc-systems, description: Its namespace.}
    delivery: {enum: [helmfile, argocd, flux], default: helmfile, description: What installs the releases.}
    argocd:
      description: Settings for Argo CD's Applications.
      type: object
      additionalProperties: false
      properties:
        namespace: {$ref: '#/$defs/namespace', default: argocd, description: Where Argo CD looks for them.}
        project: {$ref: '#/$defs/objectName', default: default, description: Their AppProject.}
        server:
          $ref: '#/$defs/text'
          default: https://kubernetes.default.svc
          description: The cluster's address, as Argo CD knows it.
        automated: {type: boolean, default: true, description: Whether they sync and prune by themselves.}
    flux:
      description: Settings for Flux's HelmReleases.
      type: object
      additionalProperties: false
      properties:
        namespace: {$ref: '#/$defs/namespace', default: flux-system, description: Where they go.}
        interval:
          type: string
          pattern: '^([0-9]+(\.[0-9]+)?(ms|s|m|h))+$'
          x-hint: write it as 10m or 1h30m
          default: 10m
          description: How often Flux reconciles them.

arc-runners:
  description: Settings for ARC's scale sets.
  type: object
  additionalProperties: false
  properties:
    github_config_url:
      type: string
      pattern: '^https?://[-A-Za-z0-9.]+(:[0-9]+)?(/[-A-Za-z0-9._]+){1,2}/?$'
      x-hint: write https://github.com/ORG, https://github.com/ORG/REPO or https://github.com/enterprises/NAME
      description: The organisation, repository or enterprise. Required once the cluster has an `arc` runner.
    github_secret_name:
      $ref: '#/$defs/objectName'
      description: The Secret with GitHub's credentials. Required likewise.
    runner_name_prefix:
      type: string
      pattern: '^([a-z0-9][-a-z0-9._]*)?$'
      x-hint: use lower-case letters, digits, -, . and _; Helm accepts others, but the API server does not
      default: ''
      description: Goes before each runner's name.
    runner_group:
      $ref: '#/$defs/text'
      default: default
      description: A repository has no groups, so with its URL this is always `default`.
    scheduler_name: {$ref: '#/$defs/objectName', description: The scheduler of the pod that does the work.}
    namespace: {$ref: '#/$defs/namespace', default: arc-runners, description: Where the scale sets go.}
    runner_image:
      $ref: '#/$defs/image'
      default: ghcr.io/actions/actions-runner:latest
      description: The runner's image.
    container_mode: {$ref: '#/$defs/containerMode', default: none, description: How a job's containers run.}
    runner_fleet:
      $ref: '#/$defs/fleetName'
      description: Where the small runner pod goes in `kubernetes-novolume` mode. By default, beside the job.
    work_volume:
      $ref: '#/$defs/k8s.PersistentVolumeClaimSpec'
      x-pass-through: true
      description: The spec of the work volume's claim. Required in `kubernetes` mode.
    limit_range:
      type: boolean
      default: true
      description: Whether to render the LimitRange that keeps job pods Guaranteed.
    job_overhead:
      $ref: '#/$defs/share'
      description: What others inject into the working pod. It is counted, not rendered.
    pod: {$ref: '#/$defs/pod', description: 'Merged over the pod that does the work, under the def''s.'}
    values: {$ref: '#/$defs/values'}

consolidateAfter:
  type: string
  pattern: '^(([0-9]+(s|m|h))+|Never)$'
  x-hint: write it as 30s, 10m, 1h30m or Never
disruptionBudget:
  type: string
  pattern: '^((100|[0-9]{1,2})%|[0-9]+)$'
  x-hint: write a number of nodes, or a percentage such as 10%

nodepools:
  description: Settings for nodes.
  type: object
  additionalProperties: false
  properties:
    provisioner:
      enum: [karpenter, none]
      default: karpenter
      description: With `none`, nodes are managed elsewhere and runners select them by instance type.
    vm_memory_overhead:
      type: number
      minimum: 0
      maximum: 0.5
      default: 0.075
      description: Karpenter's `vmMemoryOverheadPercent`.
    daemonsets: {$ref: '#/$defs/daemonsets', description: What DaemonSets request on every node.}
    accelerator_daemonsets: {$ref: '#/$defs/daemonsets', description: What more they request beside accelerators.}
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
      description: Likewise, with accelerators.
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
      description: Likewise, with accelerators.
