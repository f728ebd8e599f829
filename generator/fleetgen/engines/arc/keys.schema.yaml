engine arc:
  description: a GitHub Actions scale set.
  x-offers: [pods, jobs, unlimited]
  x-inherits:
    - arc-runners.github_config_url
    - arc-runners.github_secret_name
    - arc-runners.namespace
    - arc-runners.runner_group
    - arc-runners.scheduler_name
    - arc-runners.container_mode
    - arc-runners.job_pod
    - arc-runners.work_volume
    - arc-runners.docker
    - arc-runners.command
    - arc-runners.bare
    - arc-runners.trust
    - arc-runners.env
    - arc-runners.node_selector
    - arc-runners.tolerations
    - arc.controller_service_account
  x-adds:
    cluster:
      arc: {$ref: '#/$defs/arc'}
      arc-runners: {$ref: '#/$defs/arc-runners'}
    runner:
      runner_class:
        enum: [release]
        description: Runs only on its fleet's `release` nodes, and registers in `<group>-release-runners`.
      container_mode: {$ref: '#/$defs/containerMode', description: Overrides `arc-runners.container_mode`.}
      values: {$ref: '#/$defs/values'}
      runner_group: {$ref: '#/$defs/text', description: Overrides `arc-runners.runner_group`.}
      release_name:
        $ref: '#/$defs/objectName'
        maxLength: 53
        x-since: 2
        description: Its Helm release; `arc-<name>` by default. A live scale set has to keep the one that it has.
      release_namespace:
        $ref: '#/$defs/namespace'
        x-since: 2
        description: Where Helm keeps the release, if not in `namespace`. The chart then gets `namespaceOverride`.
      release_fields: {$ref: '#/$defs/releaseFields', x-since: 2}
      controller_service_account:
        $ref: '#/$defs/controllerAccount'
        x-pass-through: true
        x-since: 2
        description: Overrides `arc.controller_service_account`, for a namespace that has a controller of its own.
      scale_set_name:
        $ref: '#/$defs/name'
        x-since: 2
        description: Its `runs-on` label. By default the cluster's prefix, and then its name.
      labels:
        type: array
        items: {type: string, minLength: 1, maxLength: 255}
        x-since: 2
        description: Further `runs-on` labels. GitHub takes them only when the scale set is first created.
      os:
        enum: [linux, windows]
        default: linux
        x-since: 2
        description: Windows needs an `image`, whose own entry point is run unless there is a `command`.
      namespace: {$ref: '#/$defs/namespace', x-since: 2, description: Overrides `arc-runners.namespace`.}
      github_config_url:
        $ref: '#/$defs/githubUrl'
        x-since: 2
        description: Overrides `arc-runners.github_config_url`.
      github_secret_name:
        $ref: '#/$defs/objectName'
        x-since: 2
        description: Overrides `arc-runners.github_secret_name`.
      work_volume:
        $ref: '#/$defs/k8s.PersistentVolumeClaimSpec'
        x-pass-through: true
        x-since: 2
        description: Merged over that of `arc-runners`.
      docker: {$ref: '#/$defs/docker', x-since: 2, description: Merged over that of `arc-runners`.}
      command: {$ref: '#/$defs/command', x-since: 2, description: Overrides `arc-runners.command`.}
      job_pod: {type: boolean, x-since: 2, description: Overrides `arc-runners.job_pod`.}
      bare: {type: boolean, x-since: 2, description: Overrides `arc-runners.bare`.}
      trust: {$ref: '#/$defs/trust', x-since: 3, description: Overrides `arc-runners.trust`.}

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
      $ref: '#/$defs/controllerAccount'
      description: The controller's ServiceAccount, which the chart cannot look up offline.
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
        source:
          description: Where Flux gets the chart.
          x-since: 2
          type: object
          additionalProperties: false
          properties:
            kind:
              enum: [OCIRepository, HelmRepository]
              default: OCIRepository
              description: An OCIRepository is rendered. A HelmRepository is one that you deploy.
            name: {$ref: '#/$defs/objectName', default: gha-runner-scale-set, description: Its name.}
            namespace: {$ref: '#/$defs/namespace', description: By default that of the HelmReleases.}
        source_fields: {$ref: '#/$defs/releaseFields', x-since: 2, description: Merged over the OCIRepository.}

controllerAccount:
  type: object
  additionalProperties: false
  properties:
    name: {$ref: '#/$defs/objectName', default: arc-gha-rs-controller, description: Its name.}
    namespace: {$ref: '#/$defs/namespace', default: arc-systems, description: Its namespace.}

arc-runners:
  description: Settings for ARC's scale sets.
  x-per-module: true
  type: object
  additionalProperties: false
  properties:
    github_config_url:
      $ref: '#/$defs/githubUrl'
      description: The organisation, repository or enterprise. Required once the cluster has an `arc` runner.
    github_secret_name:
      $ref: '#/$defs/objectName'
      description: The Secret with GitHub's credentials. Required once the cluster has an `arc` runner.
    runner_name_prefix:
      type: string
      pattern: '^([a-z0-9][-a-z0-9._]*)?$'
      x-hint: use lower-case letters, digits, -, . and _; Helm accepts others, but the API server does not
      default: ''
      description: Goes before each runner's name.
    runner_group:
      $ref: '#/$defs/text'
      default: default
      description: A repository has no groups, so with its URL this is `default`, unless the def is `bare`.
    scheduler_name: {$ref: '#/$defs/objectName', description: The scheduler of the pod that does the work.}
    namespace: {$ref: '#/$defs/namespace', default: arc-runners, description: Where the scale sets go.}
    runner_image:
      $ref: '#/$defs/image'
      default: ghcr.io/actions/actions-runner:latest
      description: The runner's image.
    container_mode:
      $ref: '#/$defs/containerMode'
      default: none
      description: How a job's containers run. `chart-dind` is the chart's own dind mode, whose daemon has no size.
    runner_fleet:
      $ref: '#/$defs/fleetName'
      description: Where the small runner pod goes in `kubernetes-novolume` mode. By default, beside the job.
    work_volume:
      $ref: '#/$defs/k8s.PersistentVolumeClaimSpec'
      x-pass-through: true
      description: The spec of the work volume's claim. Required in `kubernetes` mode.
    limit_range:
      anyOf:
        - {type: boolean}
        - type: object
          additionalProperties: false
          properties:
            cpu: {$ref: '#/$defs/cpu', x-positive: true, description: '`100m` by default.'}
            memory: {$ref: '#/$defs/memory', x-positive: true, description: '`128Mi` by default.'}
      description: >-
        Whether to render the LimitRange that keeps job pods Guaranteed, or what it gives each container
        that asks for nothing, such as a workflow's service. By default, only for a def that needs exclusive CPUs.
    prepare_job_timeout:
      $ref: '#/$defs/duration'
      minimum: 1
      default: 2h
      x-since: 2
      description: How long a job pod may wait for its node and its image before the job fails.
    job_pod:
      type: boolean
      default: true
      x-since: 2
      description: >-
        With `false`, the Kubernetes modes get no template for job pods, unless you mount your own.
        A def's size, `image`, `env` and `pod` are then the runner pod's.
    docker: {$ref: '#/$defs/docker', x-since: 2, description: Docker's daemon in `dind` mode.}
    command:
      $ref: '#/$defs/command'
      x-since: 2
      description: The runner container's, in place of `/home/runner/run.sh`. `[]` is the image's entry point.
    bare:
      type: boolean
      default: false
      x-since: 2
      description: >-
        Renders only what is set, for a scale set that exists: none of fleetgen's labels, annotations,
        defaults or LimitRange, and pass-through blocks exactly as written.
    trust:
      $ref: '#/$defs/trust'
      x-since: 3
      description: >-
        `untrusted` runners run code from anyone, such as forks, and `trusted` ones never do.
        Without it, the workflows suggest which they are.
    job_overhead:
      $ref: '#/$defs/share'
      description: What others inject into the pod that does the work. It is counted, not rendered.
    pod: {$ref: '#/$defs/pod', description: 'Merged over the pod that does the work, under the def''s.'}
    values: {$ref: '#/$defs/values'}
    release_fields: {$ref: '#/$defs/releaseFields', x-since: 2}
    env: {$ref: '#/$defs/env', x-since: 2, description: 'Variables for the work, before the def''s.'}
    node_selector: {$ref: '#/$defs/labels', x-since: 2, description: 'Labels that the nodes must have, beside the def''s.'}
    tolerations: {$ref: '#/$defs/tolerations', x-since: 2, description: For each def that has none of its own.}

releaseFields:
  type: object
  x-pass-through: true
  description: Merged over the Application, the HelmRelease or the helmfile's entry that installs it.

values:
  $ref: '#/$defs/chartValues'
  description: Merged over the ARC chart's values. A value for which fleetgen has its own key is refused.
  x-pass-through: true
  x-refused:
    maxRunners: max_runners
    minRunners: min_runners
    runnerGroup: runner_group
    runnerScaleSetName: scale_set_name
    githubConfigUrl: github_config_url
    githubConfigSecret: github_secret_name
    controllerServiceAccount: arc.controller_service_account
    namespaceOverride: namespace
  properties:
    containerMode: {$ref: '#/$defs/chartContainerMode', x-refused: {type: container_mode}}

trust: {enum: [trusted, untrusted]}
containerMode: {enum: [none, dind, kubernetes, kubernetes-novolume, chart-dind]}
command: {type: array, items: {type: string}}

githubUrl:
  type: string
  pattern: '^https?://[-A-Za-z0-9.]+(:[0-9]+)?(/[-A-Za-z0-9._]+){1,2}/?$'
  x-hint: write https://github.com/ORG, https://github.com/ORG/REPO or https://github.com/enterprises/NAME

docker:
  type: object
  additionalProperties: false
  properties:
    image: {$ref: '#/$defs/image', description: '`docker:dind` by default.'}
    mtu: {type: integer, minimum: 68, maximum: 65535, description: The MTU of its networks. Use that of the pods.}
    registry_mirrors:
      type: array
      items: {type: string, pattern: '^https?://[^\s]+$', x-hint: 'write it as https://mirror.example.com'}
      description: Mirrors of Docker Hub.
    args: {type: array, items: {type: string}, description: Added to dockerd's own arguments.}
    vcpu:
      $ref: '#/$defs/cpu'
      x-positive: true
      description: CPUs for Docker alone, on top of the def's. By default it shares the def's.
    memory:
      $ref: '#/$defs/memory'
      x-positive: true
      description: Memory for Docker alone, on top of the def's. By default it shares the def's.
