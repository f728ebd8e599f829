# The fields of a release in helmfile 1.7, which refuses the whole file for any other. It reads any scalar as text.

helmfileRelease:
  type: object
  additionalProperties: false
  properties:
    adopt: {type: array}
    apiVersions: {type: array}
    atomic: {type: boolean}
    cascade: {}
    chart: {}
    chartPath: {}
    cleanupOnFail: {type: boolean}
    condition: {}
    conditionTemplate: {}
    createNamespace: {type: boolean}
    deleteTimeout: {type: integer}
    deleteWait: {type: boolean}
    dependencies: {type: array}
    description: {}
    devel: {type: boolean}
    directory: {}
    disableAutoDetectedKubeVersionForDiff: {type: boolean}
    disableOpenAPIValidation: {type: boolean}
    disableValidation: {type: boolean}
    disableValidationOnInstall: {type: boolean}
    enableDNS: {type: boolean}
    env: {type: array}
    force: {type: boolean}
    forceConflicts: {type: boolean}
    forceGoGetter: {type: boolean}
    forceNamespace: {}
    helmStuckGrace: {type: integer}
    historyMax: {type: integer}
    hooks: {type: array}
    inherit: {}
    insecureSkipTLSVerify: {type: boolean}
    installed: {type: boolean}
    installedTemplate: {}
    jsonPatches: {type: array}
    keyring: {}
    kubeContext: {}
    kubeVersion: {}
    kubedogBurst: {type: integer}
    kubedogQPS: {type: number}
    labels: {type: object}
    missingFileHandler: {}
    missingFileHandlerConfig: {type: object}
    name: {}
    namespace: {}
    needs: {type: array}
    plainHttp: {type: boolean}
    postRenderer: {}
    postRendererArgs: {type: array}
    recreatePods: {type: boolean}
    reuseValues: {type: boolean}
    rollbackOnFailure: {type: boolean}
    secrets: {type: array}
    serverSide: {}
    set: {type: array}
    setString: {type: array}
    setTemplate: {type: array}
    skipDeps: {type: boolean}
    skipKinds: {type: array}
    skipRefresh: {type: boolean}
    skipSchemaValidation: {type: boolean}
    strategicMergePatches: {type: array}
    suppressDiff: {type: boolean}
    suppressOutputLineRegex: {type: array}
    syncReleaseLabels: {type: boolean}
    takeOwnership: {type: boolean}
    timeout: {type: integer}
    trackFailOnError: {type: boolean}
    trackFailedLogs: {type: boolean}
    trackKinds: {type: array}
    trackLogs: {type: boolean}
    trackMode: {}
    trackResources: {type: array}
    trackTimeout: {type: integer}
    transformers: {type: array}
    unitTests: {type: array}
    updateStrategy: {}
    values: {type: array}
    valuesPathPrefix: {}
    valuesTemplate: {type: array}
    verify: {type: boolean}
    verifyTemplate: {}
    version: {}
    wait: {type: boolean}
    waitForJobs: {type: boolean}
    waitRetries: {type: integer}
    waitTemplate: {}
