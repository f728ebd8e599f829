# What is read of the kinds that fleetgen counts and does not render. Their other fields may be anything.

existing Node:
  type: object
  required: [status]
  properties:
    metadata:
      type: object
      properties:
        labels: {type: object, additionalProperties: {type: string}}
    spec:
      type: object
      properties:
        taints:
          type: array
          items:
            type: object
            required: [key, effect]
            properties:
              key: {type: string}
              value: {type: string}
              effect: {enum: [NoSchedule, PreferNoSchedule, NoExecute]}
    status:
      type: object
      properties:
        capacity: {$ref: '#/$defs/existingQuantities'}
        allocatable: {$ref: '#/$defs/existingQuantities'}

existing DaemonSet:
  type: object
  required: [spec]
  properties:
    spec:
      type: object
      required: [template]
      properties:
        template: {$ref: '#/$defs/k8s.PodTemplateSpec'}

existing ResourceQuota:
  type: object
  properties:
    spec:
      type: object
      properties:
        hard: {$ref: '#/$defs/existingQuantities'}
        scopes: {type: array, items: {type: string}}
        scopeSelector:
          type: object
          properties:
            matchExpressions:
              type: array
              items:
                type: object
                required: [scopeName, operator]
                properties:
                  scopeName: {type: string}
                  operator: {enum: [In, NotIn, Exists, DoesNotExist]}
                  values: {type: array, items: {type: string}}

existingQuantities: {type: object, additionalProperties: {type: [string, number]}}
