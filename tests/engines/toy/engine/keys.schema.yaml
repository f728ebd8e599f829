engine toy:
  description: an object with workers.
  x-offers: [pods, jobs]
  x-inherits: [toy]
  x-adds:
    cluster:
      toy: {$ref: '#/$defs/toy'}
    runner:
      toy: {$ref: '#/$defs/toy', description: Merged over the cluster's `toy`.}

toy:
  x-per-module: true
  type: object
  additionalProperties: false
  properties:
    queue: {type: string, default: jobs, description: Where the workers get their jobs.}
