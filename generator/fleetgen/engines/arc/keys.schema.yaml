engine arc:
  description: a GitHub Actions scale set.
  x-offers: [pods, jobs, unlimited]
  x-inherits: [arc-runners.runner_group, arc-runners.scheduler_name, arc-runners.container_mode]
  x-adds:
    cluster:
      arc: {$ref: '#/$defs/arc'}
      arc-runners: {$ref: '#/$defs/arc-runners'}
    runner:
      runner_class:
        enum: [release]
        description: Runs only on its fleet's `release` nodes, and registers in `<group>-release-runners`.
      container_mode: {$ref: '#/$defs/containerMode', description: As in `arc-runners`.}
      values: {$ref: '#/$defs/values'}
      runner_group: {$ref: '#/$defs/text', description: As in `arc-runners`.}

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
    controller_version: {$ref: '#/$defs/version', x-same-as: chart_version, description: By default the chart's.}
    controller_service_account:
      description: The controller's ServiceAccount, which the chart cannot look up offline.
      type: object
      additionalProperties: false
      properties:
        name: {$ref: '#/$defs/objectName', default: arc-gha-rs-controller, description: Its name.}
        namespace: {$ref: '#/$defs/namespace', default: arc-systems, description: Its namespace.}
    delivery: {enum: [helmfile, argocd, flux], default: helmfile, description: What installs the releases.}
    argocd:
      x-unexplained: true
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
      x-unexplained: true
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

values:
  $ref: '#/$defs/chartValues'
  description: Merged over the ARC chart's values. A value that has a key of its own is refused.
  x-pass-through: true
  x-refused:
    maxRunners: max_runners
    minRunners: min_runners
    runnerGroup: runner_group
    runnerScaleSetName: name and arc-runners.runner_name_prefix
    githubConfigUrl: arc-runners.github_config_url
    githubConfigSecret: arc-runners.github_secret_name
    containerMode: container_mode
    controllerServiceAccount: arc.controller_service_account
    namespaceOverride: arc-runners.namespace

containerMode: {enum: [none, dind, kubernetes, kubernetes-novolume]}
