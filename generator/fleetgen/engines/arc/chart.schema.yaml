# The values that the gha-runner-scale-set chart reads. It has no schema of its own, and ignores all others.

chartValues:
  type: object
  additionalProperties: false
  required: [githubConfigUrl, githubConfigSecret, template]
  properties:
    githubConfigUrl: {$ref: '#/$defs/text'}
    githubConfigSecret: {$ref: '#/$defs/text'}
    runnerGroup: {type: string}
    runnerScaleSetName: {type: string}
    scaleSetLabels: {type: array, items: {type: string, minLength: 1, maxLength: 255}}
    minRunners: {$ref: '#/$defs/count'}
    maxRunners: {$ref: '#/$defs/count'}
    nameOverride: {type: string}
    namespaceOverride: {type: string}
    labels: {$ref: '#/$defs/labels'}
    annotations: {$ref: '#/$defs/annotations'}
    template: {$ref: '#/$defs/k8s.PodTemplateSpec'}
    listenerTemplate: {$ref: '#/$defs/k8s.PodTemplateSpec'}
    proxy: {$ref: '#/$defs/chartProxy'}
    controllerServiceAccount:
      type: object
      additionalProperties: false
      required: [name, namespace]
      properties: {name: {type: string}, namespace: {type: string}}
    containerMode: {$ref: '#/$defs/chartContainerMode'}
    githubServerTLS:
      type: object
      additionalProperties: false
      required: [certificateFrom]
      properties:
        runnerMountPath: {type: string}
        certificateFrom:
          type: object
          additionalProperties: false
          required: [configMapKeyRef]
          properties:
            configMapKeyRef:
              type: object
              additionalProperties: false
              required: [name, key]
              properties: {name: {type: string}, key: {type: string}}
    keyVault:
      type: object
      additionalProperties: false
      required: [type, azureKeyVault]
      properties:
        type: {enum: [azure_key_vault]}
        proxy: {$ref: '#/$defs/chartProxy'}
        azureKeyVault:
          type: object
          additionalProperties: false
          required: [url, tenantId, clientId, certificatePath]
          properties:
            url: {type: string}
            tenantId: {type: string}
            clientId: {type: string}
            certificatePath: {type: string}
    listenerMetrics:
      type: object
      additionalProperties: false
      properties:
        counters: {type: object, additionalProperties: {$ref: '#/$defs/chartMetric'}}
        gauges: {type: object, additionalProperties: {$ref: '#/$defs/chartMetric'}}
        histograms:
          type: object
          additionalProperties:
            type: object
            additionalProperties: false
            required: [labels]
            properties:
              labels: {type: array, items: {type: string}}
              buckets: {type: array, items: {type: number}}
    resourceMeta:
      type: object
      additionalProperties: false
      properties:
        autoscalingListener: {$ref: '#/$defs/chartMetadata'}
        autoscalingRunnerSet: {$ref: '#/$defs/chartMetadata'}
        ephemeralRunner: {$ref: '#/$defs/chartMetadata'}
        ephemeralRunnerConfigSecret: {$ref: '#/$defs/chartMetadata'}
        ephemeralRunnerSet: {$ref: '#/$defs/chartMetadata'}
        githubConfigSecret: {$ref: '#/$defs/chartMetadata'}
        kubernetesModeRole: {$ref: '#/$defs/chartMetadata'}
        kubernetesModeRoleBinding: {$ref: '#/$defs/chartMetadata'}
        kubernetesModeServiceAccount: {$ref: '#/$defs/chartMetadata'}
        listenerConfigSecret: {$ref: '#/$defs/chartMetadata'}
        listenerRole: {$ref: '#/$defs/chartMetadata'}
        listenerRoleBinding: {$ref: '#/$defs/chartMetadata'}
        listenerServiceAccount: {$ref: '#/$defs/chartMetadata'}
        managerRole: {$ref: '#/$defs/chartMetadata'}
        managerRoleBinding: {$ref: '#/$defs/chartMetadata'}
        noPermissionServiceAccount: {$ref: '#/$defs/chartMetadata'}

annotations:
  type: object
  propertyNames: {$ref: '#/$defs/annotationKey'}
  additionalProperties: {type: string}

chartMetadata:
  type: object
  additionalProperties: false
  properties:
    labels: {$ref: '#/$defs/labels'}
    annotations: {$ref: '#/$defs/annotations'}

chartMetric:
  type: object
  additionalProperties: false
  required: [labels]
  properties:
    labels: {type: array, items: {type: string}}

chartProxy:
  type: object
  additionalProperties: false
  properties:
    http: {$ref: '#/$defs/chartProxyServer'}
    https: {$ref: '#/$defs/chartProxyServer'}
    noProxy: {type: array, items: {type: string}}

chartProxyServer:
  type: object
  additionalProperties: false
  required: [url]
  properties:
    url: {$ref: '#/$defs/text'}
    credentialSecretRef: {$ref: '#/$defs/objectName'}

chartContainerMode:
  type: object
  additionalProperties: false
  properties:
    type: {enum: [dind, kubernetes, kubernetes-novolume]}
    kubernetesModeWorkVolumeClaim: {$ref: '#/$defs/k8s.PersistentVolumeClaimSpec'}
    kubernetesModeAdditionalRoleRules: {type: array}
    kubernetesModeServiceAccount: {$ref: '#/$defs/chartMetadata'}
