# The fields of a release in helmfile 1.7, which refuses the whole file for any other. It reads any scalar as text.

helmfileRelease:
  type: object
  additionalProperties: false
  properties:
    adopt: {type: array}
    apiVersions: {type: array}
    atomic: {type: boolean}
    cascade: {type: [string, number, boolean]}
    chart: {type: [string, number, boolean]}
    chartPath: {type: [string, number, boolean]}
    cleanupOnFail: {type: boolean}
    condition: {type: [string, number, boolean]}
    conditionTemplate: {type: [string, number, boolean]}
    createNamespace: {type: boolean}
    deleteTimeout: {type: integer}
    deleteWait: {type: boolean}
    dependencies: {type: array}
    description: {type: [string, number, boolean]}
    devel: {type: boolean}
    directory: {type: [string, number, boolean]}
    disableAutoDetectedKubeVersionForDiff: {type: boolean}
    disableOpenAPIValidation: {type: boolean}
    disableValidation: {type: boolean}
    disableValidationOnInstall: {type: boolean}
    enableDNS: {type: boolean}
    env: {type: array}
    force: {type: boolean}
    forceConflicts: {type: boolean}
    forceGoGetter: {type: boolean}
    forceNamespace: {type: [string, number, boolean]}
    helmStuckGrace: {type: integer}
    historyMax: {type: integer}
    hooks: {type: array}
    inherit: {}
    insecureSkipTLSVerify: {type: boolean}
    installed: {type: boolean}
    installedTemplate: {type: [string, number, boolean]}
    jsonPatches: {type: array}
    keyring: {type: [string, number, boolean]}
    kubeContext: {type: [string, number, boolean]}
    kubeVersion: {type: [string, number, boolean]}
    kubedogBurst: {type: integer}
    kubedogQPS: {type: number}
    labels: {type: object}
    missingFileHandler: {type: [string, number, boolean]}
    missingFileHandlerConfig: {type: object}
    name: {type: [string, number, boolean]}
    namespace: {type: [string, number, boolean]}
    needs: {type: array}
    plainHttp: {type: boolean}
    postRenderer: {type: [string, number, boolean]}
    postRendererArgs: {type: array}
    recreatePods: {type: boolean}
    reuseValues: {type: boolean}
    rollbackOnFailure: {type: boolean}
    secrets: {type: array}
    serverSide: {type: [string, number, boolean]}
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
    trackMode: {type: [string, number, boolean]}
    trackResources: {type: array}
    trackTimeout: {type: integer}
    transformers: {type: array}
    unitTests: {type: array}
    updateStrategy: {type: [string, number, boolean]}
    values: {type: array}
    valuesPathPrefix: {type: [string, number, boolean]}
    valuesTemplate: {type: array}
    verify: {type: boolean}
    verifyTemplate: {type: [string, number, boolean]}
    version: {type: [string, number, boolean]}
    wait: {type: boolean}
    waitForJobs: {type: boolean}
    waitRetries: {type: integer}
    waitTemplate: {type: [string, number, boolean]}
