runner:
  description: One shape of runner.
  type: object
  additionalProperties: false
  required: [name]
  properties:
    name:
      $ref: '#/$defs/name'
      pattern: '^[A-Za-z0-9]([-A-Za-z0-9._]*[A-Za-z0-9])?$'
      x-fixed: true
      description: >-
        Unique in each cluster, and in lower case except for Parsl. After the cluster's prefix, it is the `runs-on` label.
    engine:
      default: arc
      x-fixed: true
    deployed:
      type: boolean
      x-since: 2
      description: 'With `{default: true, lab: false}`, a cluster deploys the def''s module without it.'
    instance_type:
      $ref: '#/$defs/instanceType'
      x-not-null: true
      x-hint: name a type, or remove the key to run on any node that admits the pod
      description: >-
        A catalogue entry or a `machine` def. Without it, a pod runs on any node that admits it, and is
        checked against those that the cluster describes.
    vcpu:
      anyOf: [{$ref: '#/$defs/cpu', x-positive: true}, {enum: [none]}]
      description: CPUs per runner; `none` is no request. Required with `instance_type`, unless `engine` is `none` or `parsl`.
    memory:
      anyOf: [{$ref: '#/$defs/memory', x-positive: true}, {enum: [none]}]
      description: Memory per runner, with its unit, or `none`. Required where `vcpu` is.
    limits:
      x-needs: [pods, jobs]
      x-since: 2
      anyOf:
        - {enum: [none]}
        - type: object
          additionalProperties: false
          properties:
            vcpu: {anyOf: [{$ref: '#/$defs/cpu', x-positive: true}, {enum: [none]}], description: CPU limit.}
            memory: {anyOf: [{$ref: '#/$defs/memory', x-positive: true}, {enum: [none]}], description: Memory limit.}
      description: By default they equal the requests, which a pod needs for CPUs of its own. `none` is neither.
    shm_size:
      x-needs: [pods, jobs]
      x-since: 2
      anyOf: [{$ref: '#/$defs/memory', x-positive: true}, {enum: [none]}]
      description: >-
        The size of `/dev/shm`, which counts as the pod's memory. With several accelerators it may by default
        take all of that. A pod that mounts its own keeps it.
    gpu:
      $ref: '#/$defs/count'
      maximum: 1024
      default: 0
      description: Accelerators per runner. The machine gives the resource's name, which is otherwise `nvidia.com/gpu`.
    tpu_topology:
      x-needs: [pods]
      $ref: '#/$defs/text'
      description: Such as `2x2` or `4x4x4`; one host by default. Only `ray` and `none` may span hosts.
    disk_size:
      $ref: '#/$defs/disk'
      description: GiB as a number, or a quantity. By default no disk is requested.
    node_fleet:
      x-needs: [pods]
      $ref: '#/$defs/fleetName'
      description: The fleet whose nodes it runs on. By default the family of `instance_type`, such as `p5`.
    min_runners:
      x-needs: [jobs]
      $ref: '#/$defs/count'
      default: 0
      description: Becomes `minRunners`, `minReplicas`, or Parsl's `min_blocks` and `init_blocks`.
    max_runners:
      x-needs: [jobs]
      anyOf: [{$ref: '#/$defs/count'}, {enum: [unlimited, auto]}]
      default: unlimited
      description: >-
        Becomes `maxRunners`, `maxReplicas` or `max_blocks`. `auto` is as many as the cluster's
        inventory holds. Ray and Parsl need a number or `auto`.
    accelerator_cpu_mask:
      type: [string, integer]
      format: cpu-masks
      description: One bit mask for each accelerator, decimal or `0x`, such as `"0xff,0xff00"`.
    accelerator_cpus:
      anyOf:
        - {type: array, minItems: 1, items: {type: [string, integer], format: cpulist}}
        - {enum: [auto]}
      description: One cpulist for each accelerator, such as `["0-7", "8-15"]`. `auto` splits each NUMA node evenly.
    location:
      description: Where it may run.
      type: object
      additionalProperties: false
      properties:
        region: {$ref: '#/$defs/placeNames', description: A region or a list of them.}
        dc: {$ref: '#/$defs/placeNames', description: A data centre or a list of them.}
        zone: {$ref: '#/$defs/placeNames', description: A zone or a list of them.}
        rack: {$ref: '#/$defs/placeNames', description: A rack or a list of them.}
        host: {$ref: '#/$defs/placeNames', description: A host or a list of them.}
        within: {$ref: '#/$defs/level', description: All runners share one place of this level.}
        spread: {$ref: '#/$defs/level', description: No place of this level gets two runners more than another.}
    node_selector: {$ref: '#/$defs/labels', x-needs: [pods], description: Further labels that its nodes must have.}
    tolerations:
      $ref: '#/$defs/tolerations'
      x-needs: [pods]
      description: Further tolerations for the pod that does the work.
    env:
      description: 'Environment variables for the work. A value is text, or `{valueFrom: ...}`.'
      $ref: '#/$defs/env'
    image:
      $ref: '#/$defs/image'
      description: The image that does the work. In the Kubernetes container modes the workflow sets it.
    pod:
      x-needs: [pods]
      $ref: '#/$defs/pod'
      description: A pod template merged over the pod that does the work. The fit check counts what it adds.
    scheduler_name: {$ref: '#/$defs/objectName', x-needs: [pods, jobs], description: The scheduler of its pod.}
    allow: {$ref: '#/$defs/allow'}

env:
  type: object
  propertyNames:
    type: string
    pattern: '^[-._A-Za-z][-._A-Za-z0-9]*$'
    x-hint: a variable's name has letters, digits, _, - and ., and does not start with a digit
  additionalProperties:
    anyOf:
      - {type: string}
      - type: object
        additionalProperties: false
        required: [valueFrom]
        properties:
          valueFrom: {$ref: '#/$defs/k8s.EnvVarSource', x-fixed: true}

placeNames:
  anyOf:
    - {$ref: '#/$defs/placeName'}
    - {type: array, minItems: 1, items: {$ref: '#/$defs/placeName'}}
