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
