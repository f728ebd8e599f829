engine parsl:
  description: a Parsl executor.
  x-offers: [jobs]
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
