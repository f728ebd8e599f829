engine none:
  description: only a link scan.
  x-offers: [pods]
  x-adds:
    cluster:
      link_scan: {$ref: '#/$defs/linkScan'}
    runner:
      link_scan:
        anyOf: [{type: boolean}, {$ref: '#/$defs/linkScan'}]
        description: "`true` asks for a link scan; a mapping also goes over the cluster's `link_scan`."
        x-needs: []
        x-switch: true

linkScan:
  description: Settings for link scans.
  type: object
  additionalProperties: false
  properties:
    image: {$ref: '#/$defs/image', description: Any image with Python and JAX. Required on Kubernetes.}
    setup:
      x-since: 2
      type: string
      description: On Slurm or PBS, shell commands after `worker_init` that give `python3` JAX, such as `module load jax`.
    namespace: {$ref: '#/$defs/namespace', default: default, description: Where the jobs go.}
    workload: {enum: [job, jobset], default: job, description: What runs a scan of several hosts.}
    gke_node_pool:
      $ref: '#/$defs/placeName'
      description: The node pool of the slice. A Job of several hosts needs it, or its pods may straddle slices.
    schedule: {type: string, format: cron, description: 'A cron schedule, which makes each Job a CronJob.'}
    deadline: {$ref: '#/$defs/duration', minimum: 1, default: 2h, description: 'When the scan ends, with what it has found.'}
    pod: {$ref: '#/$defs/pod', x-since: 3, description: "Merged over the scan's pod. Its container is `scan`."}
    startup_deadline:
      $ref: '#/$defs/duration'
      minimum: 1
      maximum: 86400
      description: How long the workers may take to start.
    compile_deadline:
      $ref: '#/$defs/duration'
      minimum: 1
      maximum: 86400
      description: How long a probe may take to compile.
    run_deadline:
      $ref: '#/$defs/duration'
      minimum: 1
      maximum: 86400
      description: A probe that runs longer has hung.
    max_restarts: {$ref: '#/$defs/count', maximum: 10000, description: How often the workers may be restarted.}
    payload_mib: {type: integer, minimum: 1, maximum: 1024, description: What each probe sends over a link.}
    slow_fraction:
      type: number
      minimum: 0
      maximum: 1
      description: A link is slow under this fraction of what its class reaches. By default 0.7 for GPUs, and 0.5 for TPUs.
    min_bandwidth: {type: number, minimum: 0, maximum: 1000000, description: A link is also slow under this many GB/s.}
