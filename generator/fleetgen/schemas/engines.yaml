# Blocks that a cluster sets, and that a def may merge over.

ray:
  description: Settings for Ray.
  type: object
  additionalProperties: false
  properties:
    image: {$ref: '#/$defs/image', description: The image of the head and the workers. Required for Ray.}
    version: {$ref: '#/$defs/text', description: "KubeRay's `rayVersion`. By default, what the image's tag says."}
    namespace: {$ref: '#/$defs/namespace', default: ray, description: Where the RayClusters go.}
    head:
      description: The head pod. It runs no tasks.
      type: object
      additionalProperties: false
      properties:
        vcpu: {$ref: '#/$defs/cpu', x-positive: true, default: 1, description: Its CPUs.}
        memory: {$ref: '#/$defs/memory', x-positive: true, default: 4Gi, description: Its memory.}
        node_fleet:
          $ref: '#/$defs/fleetName'
          description: The fleet that it runs on. By default, any node without taints.
        pod: {$ref: '#/$defs/pod', description: Merged over the head pod.}

parsl:
  description: Settings for Parsl.
  type: object
  additionalProperties: false
  properties:
    provider: {enum: [local, slurm, kubernetes], default: local, description: What starts the blocks.}
    address:
      $ref: '#/$defs/text'
      description: Where workers reach the submitting host. By default, Parsl probes for it.
    workers:
      type: integer
      minimum: 1
      maximum: 8192
      description: Workers in each block. By default one for each accelerator, or else for each vCPU.
    strategy:
      enum: [htex_auto_scale, simple, none]
      default: htex_auto_scale
      description: Parsl's scaling strategy. Only `htex_auto_scale` releases single idle blocks.
    max_idletime: {$ref: '#/$defs/duration', default: 120, description: How long a block may idle.}
    provider_args:
      description: Further arguments for the provider, as literals.
      type: object
      x-pass-through: true
      propertyNames:
        type: string
        pattern: '^[A-Za-z_][A-Za-z0-9_]*$'
        x-hint: name one of the provider's arguments
      x-refused:
        init_blocks: min_runners
        min_blocks: min_runners
        max_blocks: max_runners
        cores_per_node: vcpu
        mem_per_node: memory
        gpus_per_node: gpu
        init_cpu: vcpu
        max_cpu: vcpu
        init_mem: memory
        max_mem: memory
        nodes_per_block: max_runners (a block is one node)
      properties:
        worker_init: {type: string}
        scheduler_options: {type: string}
        walltime: {type: string}
        partition: {type: string}
        account: {type: string}
        qos: {type: string}
        constraint: {type: string}
        image: {type: string}
        namespace: {type: string}
        exclusive: {type: boolean}
        extra_limits: {type: object, additionalProperties: {type: string}}
        extra_requests: {type: object, additionalProperties: {type: string}}

linkScan:
  description: Settings for link scans.
  type: object
  additionalProperties: false
  properties:
    image: {$ref: '#/$defs/image', description: Any image with Python and JAX. Required for a scan.}
    namespace: {$ref: '#/$defs/namespace', default: default, description: Where the jobs go.}
    workload: {enum: [job, jobset], default: job, description: What runs a scan of several hosts.}
    gke_node_pool:
      $ref: '#/$defs/placeName'
      description: The node pool of the slice. A Job of several hosts needs it, or its pods may straddle slices.
    schedule: {type: string, format: cron, description: 'A cron schedule, which makes each Job a CronJob.'}
    deadline: {$ref: '#/$defs/duration', minimum: 1, default: 2h, description: When Kubernetes ends the job.}
    startup_deadline: {$ref: '#/$defs/duration', minimum: 1, maximum: 86400, description: For the workers to start.}
    compile_deadline: {$ref: '#/$defs/duration', minimum: 1, maximum: 86400, description: For a probe to compile.}
    run_deadline:
      $ref: '#/$defs/duration'
      minimum: 1
      maximum: 86400
      description: For a probe to run before it counts as hung.
    max_restarts: {$ref: '#/$defs/count', maximum: 10000, description: How often the workers may be restarted.}
    payload_mib: {type: integer, minimum: 1, maximum: 1024, description: What each probe sends over a link.}
    slow_fraction:
      type: number
      minimum: 0
      maximum: 1
      description: A link is slow under this fraction of the median link's bandwidth.
    min_bandwidth: {type: number, minimum: 0, maximum: 1000000, description: A link is also slow under this many GB/s.}
