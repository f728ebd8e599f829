machine:
  description: Hardware that the catalogue lacks or has wrong. Every cluster sees it.
  type: object
  additionalProperties: false
  required: [name]
  x-meant: {gpu: accelerators, gpus: accelerators, disk_size: disk, node_disk_size: disk}
  properties:
    name: {$ref: '#/$defs/placeName', description: A name from the catalogue overrides only the keys given.}
    arch: {$ref: '#/$defs/arch', description: '`amd64` by default.'}
    vcpu: {type: integer, minimum: 1, x-limit: 8192, description: Logical CPUs. Required for a new machine.}
    threads_per_core:
      type: integer
      minimum: 1
      maximum: 8
      description: 1 by default. With 2, the sibling of CPU c is c + vcpu / 2.
    memory: {$ref: '#/$defs/memory', x-positive: true, description: Required for a new machine.}
    disk: {$ref: '#/$defs/disk', x-positive: true, description: 'The disk that pods use; on a managed node, its boot disk.'}
    max_pods: {$ref: '#/$defs/count', minimum: 1, description: 'By default the catalogue''s figure, or else 110.'}
    reserved:
      $ref: '#/$defs/share'
      description: >-
        All that pods cannot have, the kernel's share included. By default the formula of Karpenter or of the
        platform, and otherwise nothing.
    resources:
      x-since: 2
      description: >-
        What else pods can ask for, by its name in Kubernetes, such as `{hugepages-2Mi: 4Gi, nvidia.com/mig-1g.10gb: 56}`.
        Huge pages come off the allocatable memory.
      type: object
      propertyNames:
        type: string
        pattern: '^(hugepages-[1-9][0-9]{0,5}[KMG]i|[a-z0-9]([-a-z0-9.]*[a-z0-9])?/[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)$'
        x-hint: write hugepages-2Mi, or a name with a domain; CPU, memory, disk and pods have keys of their own
      additionalProperties: {type: [string, number], format: quantity}
    accelerators:
      description: Its GPUs or other devices.
      type: object
      additionalProperties: false
      properties:
        count: {$ref: '#/$defs/count', maximum: 1024, description: How many.}
        resource: {$ref: '#/$defs/labelKey', description: 'Their name in Kubernetes; `nvidia.com/gpu` by default.'}
    links:
      x-since: 2
      description: >-
        The class of link between its GPUs when it is healthy, for link scans: one for all pairs, such as `NV18`, or
        each GPU's row of `nvidia-smi topo -m`, such as `X NV12 SYS SYS`.
      anyOf:
        - {type: string, minLength: 1}
        - {type: array, minItems: 1, maxItems: 64, items: {type: string, minLength: 1}}
    numa:
      description: Its NUMA nodes, or a number of equal nodes whose CPU ids are unknown.
      anyOf:
        - {type: integer, minimum: 1, maximum: 64}
        - type: array
          minItems: 1
          maxItems: 64
          items:
            type: object
            additionalProperties: false
            required: [cpus]
            properties:
              cpus: {type: [string, integer], format: cpulist, description: The node's CPUs.}
              accelerators:
                type: array
                uniqueItems: true
                items: {$ref: '#/$defs/count'}
                description: The indices of its accelerators.
