engine ray:
  description: a KubeRay worker group.
  x-offers: [pods, jobs]
  x-inherits: [ray]
  x-adds:
    cluster:
      ray: {$ref: '#/$defs/ray'}
    runner:
      ray: {$ref: '#/$defs/ray', description: Merged over the cluster's `ray`.}

ray:
  description: Settings for Ray.
  type: object
  additionalProperties: false
  properties:
    image: {$ref: '#/$defs/image', description: The image of the head and the workers. Required for Ray.}
    version: {$ref: '#/$defs/text', description: "KubeRay's `rayVersion`. By default, the tag of Ray's own image."}
    namespace: {$ref: '#/$defs/namespace', default: ray, description: Where the RayClusters go.}
    autoscaling:
      type: boolean
      default: true
      x-since: 3
      description: Whether Ray's autoscaler runs. Without it, each group stays at its `min_runners`.
    bare:
      type: boolean
      default: false
      x-since: 3
      description: Adds nothing that the def does not ask for, such as labels. The head then runs tasks too.
    cluster:
      $ref: '#/$defs/ray.io/v1 RayCluster'
      x-pass-through: true
      x-since: 3
      description: Merged over the RayCluster.
    group:
      $ref: '#/$defs/k8s.RayWorkerGroupSpec'
      x-pass-through: true
      x-since: 3
      description: Merged over the def's worker group.
      x-refused: {minReplicas: min_runners, maxReplicas: max_runners, groupName: name, template: pod}
    start_params: {$ref: '#/$defs/startParams', x-since: 3, description: Merged over the workers' `rayStartParams`.}
    head:
      description: The head pod. By default, it runs no tasks.
      type: object
      additionalProperties: false
      properties:
        vcpu: {$ref: '#/$defs/cpu', x-positive: true, default: 1, description: Its CPUs.}
        memory: {$ref: '#/$defs/memory', x-positive: true, default: 4Gi, description: Its memory.}
        node_fleet:
          $ref: '#/$defs/fleetName'
          description: The fleet that it runs on. By default, any node without taints.
        pod: {$ref: '#/$defs/pod', description: Merged over the head pod.}
        start_params: {$ref: '#/$defs/startParams', x-since: 3, description: Merged over its `rayStartParams`.}

startParams:
  type: object
  additionalProperties: {type: string}
  x-pass-through: true

k8s.RayClusterSpec:
  x-part-of: [ray.io/v1 RayCluster, properties, spec]

k8s.RayWorkerGroupSpec:
  x-part-of: [ray.io/v1 RayCluster, properties, spec, properties, workerGroupSpecs, items]
