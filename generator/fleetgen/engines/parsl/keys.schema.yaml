engine parsl:
  description: a Parsl executor.
  x-offers: [jobs, whole-nodes, capitals]
  x-inherits: [parsl]
  x-adds:
    cluster:
      parsl: {$ref: '#/$defs/parsl'}
    runner:
      parsl: {$ref: '#/$defs/parsl', description: Merged over the cluster's `parsl`.}
      selector:
        enum: [random, block_id]
        x-aliases: {RandomManagerSelector: random, BlockIdManagerSelector: block_id}
        default: random
        description: Parsl's manager selector.

parslLauncher:
  enum: [single_node, simple, srun, mpiexec, mpirun]
  x-aliases:
    SingleNodeLauncher: single_node
    SimpleLauncher: simple
    SrunLauncher: srun
    MpiExecLauncher: mpiexec
    MpiRunLauncher: mpirun
parslPort: {type: integer, minimum: 1, maximum: 65535}

parsl:
  description: Settings for Parsl.
  type: object
  additionalProperties: false
  properties:
    provider: {enum: [local, slurm, pbspro, kubernetes], default: local, description: What starts the blocks.}
    address:
      anyOf:
        - {$ref: '#/$defs/text'}
        - type: object
          additionalProperties: false
          required: [interface]
          properties:
            interface: {$ref: '#/$defs/text', description: 'A network interface of the submitting host, such as `ib0`.'}
      description: >-
        Where workers reach the submitting host: an IP address, `hostname` for that of its name, or
        `{interface: NAME}`. By default, Parsl probes for it.
    nodes_per_block:
      x-since: 2
      type: integer
      minimum: 1
      maximum: 65536
      description: 1 by default. The def's size is for each node, and its caps count whole blocks.
    launcher:
      x-since: 2
      anyOf:
        - {$ref: '#/$defs/parslLauncher'}
        - type: object
          additionalProperties: false
          required: [type]
          properties:
            type: {$ref: '#/$defs/parslLauncher', description: The launcher.}
            overrides: {type: string, description: 'Further options of `srun`, `mpiexec` or `mpirun`.'}
            bind_cmd: {$ref: '#/$defs/text', description: What your `mpiexec` calls `--bind-to`.}
            bash_location: {$ref: '#/$defs/text', description: The shell that `mpirun` starts.}
            fail_on_any: {type: boolean, description: Whether `single_node` fails if any of its processes does.}
            debug: {type: boolean, description: Whether the launcher says what it does.}
      description: >-
        What starts the workers on a block's nodes. By default `single_node` for one node; for several,
        `srun` under Slurm and `mpiexec` under PBS.
    gpu_type:
      x-since: 2
      type: string
      pattern: '^[A-Za-z0-9][-A-Za-z0-9_.]*$'
      x-hint: write only the type, such as a100; the def's gpu gives the number
      description: Slurm's name for the type of GPU, as `sinfo -o %G` shows it.
    workers:
      type: integer
      minimum: 1
      maximum: 8192
      description: Workers on each node of a block. By default one for each accelerator, or else as many as fit.
    strategy:
      enum: [htex_auto_scale, simple, none]
      default: htex_auto_scale
      description: Parsl's scaling strategy. Only `htex_auto_scale` releases single idle blocks.
    max_idletime: {$ref: '#/$defs/duration', default: 120, description: How long a block may idle.}
    longest_task:
      $ref: '#/$defs/duration'
      x-since: 3
      description: How long a task may take. A block then stops taking tasks that its walltime would cut off.
    bare:
      type: boolean
      x-since: 3
      description: Leaves out the lines that fleetgen adds for `srun` and for PBS's placement.
    executor_args:
      x-since: 2
      description: Further arguments for the executor, as literals.
      type: object
      x-pass-through: true
      propertyNames:
        type: string
        pattern: '^[A-Za-z_][A-Za-z0-9_]*$'
        x-hint: name one of the executor's arguments
      x-refused:
        provider: parsl.provider
        address: parsl.address
        max_workers_per_node: parsl.workers
        manager_selector: selector
      properties:
        label: {type: string, pattern: '^[A-Za-z0-9_][-A-Za-z0-9_.]*$', x-hint: 'use letters, digits, -, _ and .'}
        cores_per_worker: {type: number, minimum: 0.001}
        mem_per_worker: {type: number, minimum: 0}
        available_accelerators: {anyOf: [{$ref: '#/$defs/count'}, {type: array, items: {type: string}}]}
        cpu_affinity:
          type: string
          pattern: '^(none|block|block-reverse|alternating|list(:[0-9]+(-[0-9]+)?(,[0-9]+(-[0-9]+)?)*)+)$'
          x-hint: 'write block, block-reverse, alternating, none, or a cpulist for each worker: "list:0-3:4-7"'
        heartbeat_period: {type: integer, minimum: 1}
        heartbeat_threshold: {type: integer, minimum: 1}
        prefetch_capacity: {$ref: '#/$defs/count'}
        drain_period: {$ref: '#/$defs/count'}
        poll_period: {$ref: '#/$defs/count'}
        address_probe_timeout: {$ref: '#/$defs/count'}
        worker_port: {$ref: '#/$defs/parslPort'}
        worker_port_range: {type: array, minItems: 2, maxItems: 2, items: {$ref: '#/$defs/parslPort'}}
        interchange_port_range: {type: array, minItems: 2, maxItems: 2, items: {$ref: '#/$defs/parslPort'}}
        launch_cmd: {type: string}
        interchange_launch_cmd: {type: array, items: {type: string}}
        loopback_address: {type: string}
        working_dir: {type: string}
        worker_logdir_root: {type: string}
        worker_debug: {type: boolean}
        block_error_handler: {type: boolean}
        encrypted: {type: boolean}
    provider_args:
      description: Further arguments for the provider, as literals.
      type: object
      x-pass-through: true
      propertyNames:
        type: string
        pattern: '^[A-Za-z_][A-Za-z0-9_]*$'
        x-hint: name one of the provider's arguments
      x-refused:
        min_blocks: min_runners
        max_blocks: max_runners
        cores_per_node: vcpu
        mem_per_node: memory
        gpus_per_node: gpu
        init_cpu: vcpu
        max_cpu: vcpu
        init_mem: memory
        max_mem: memory
        cpus_per_node: vcpu
        nodes_per_block: parsl.nodes_per_block
        launcher: parsl.launcher
      properties:
        init_blocks: {$ref: '#/$defs/count'}
        worker_init: {type: string}
        scheduler_options: {type: string}
        walltime: {type: string}
        partition: {type: string}
        queue: {type: string}
        select_options: {type: string}
        gres: {type: string}
        clusters: {type: string}
        account: {type: string}
        qos: {type: string}
        constraint: {type: string}
        image: {type: string}
        namespace: {type: string}
        exclusive: {type: boolean}
        extra_limits: {type: object, additionalProperties: {type: string}}
        extra_requests: {type: object, additionalProperties: {type: string}}
