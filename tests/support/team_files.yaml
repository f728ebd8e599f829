# A team's files in every form that lint and import read, by name. None has a fault.
values/docs.yaml:
  - githubConfigUrl: https://github.com/acme
    githubConfigSecret: app
    runnerGroup: docs
    minRunners: 1
    maxRunners: 4
    namespaceOverride: docs
    githubServerTLS: {runnerMountPath: /certs, certificateFrom: {configMapKeyRef: {name: ca, key: ca.crt}}}
    containerMode:
      type: kubernetes
      kubernetesModeWorkVolumeClaim: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
    template: &pod
      metadata: {labels: {team: ml}}
      spec:
        nodeSelector: {pool: ci}
        securityContext: {fsGroup: 1001}
        tolerations: [{key: ci, operator: Exists}]
        volumes: [{name: cache, configMap: {name: cache}}]
        containers:
          - name: runner
            image: a.io/runner:1
            command: [/home/runner/run.sh]
            env: [{name: A, value: b}]
            volumeMounts: [{name: cache, mountPath: /cache}]
            resources: {requests: {cpu: 2, memory: 4Gi}, limits: {memory: 4Gi}}
argo/build.yaml:
  - apiVersion: argoproj.io/v1alpha1
    kind: Application
    metadata: {name: build, namespace: argocd, labels: {a: b}, finalizers: [resources-finalizer.argocd.argoproj.io]}
    spec:
      project: default
      destination: {server: "https://kubernetes.default.svc", namespace: ci}
      syncPolicy: {automated: {prune: true}}
      sources:
        - repoURL: ghcr.io/actions/actions-runner-controller-charts
          chart: gha-runner-scale-set
          targetRevision: 0.14.2
          helm:
            parameters: [{name: maxRunners, value: "3"}]
            valuesObject: &values
              githubConfigUrl: https://github.com/acme
              githubConfigSecret: app
              controllerServiceAccount: {name: arc, namespace: arc-systems}
              containerMode: {type: dind}
              template: *pod
flux/test.yaml:
  - apiVersion: source.toolkit.fluxcd.io/v1
    kind: HelmRepository
    metadata: {name: arc, namespace: ci}
    spec: {type: oci, url: "oci://ghcr.io/actions/actions-runner-controller-charts"}
  - apiVersion: helm.toolkit.fluxcd.io/v2
    kind: HelmRelease
    metadata: {name: test, namespace: ci}
    spec:
      interval: 1h
      chart: {spec: {chart: gha-runner-scale-set, version: 0.14.2, sourceRef: {kind: HelmRepository, name: arc}}}
      values: *values
helmfile/helmfile.yaml:
  - releases:
      - name: arm
        namespace: ci
        chart: oci://ghcr.io/actions/actions-runner-controller-charts/gha-runner-scale-set
        version: 0.14.2
        values: [*values]
        set: [{name: minRunners, value: 1}]
rendered/gpu.yaml:
  - apiVersion: actions.github.com/v1alpha1
    kind: AutoscalingRunnerSet
    metadata: {name: gpu, namespace: ci, labels: {app.kubernetes.io/version: 0.14.2}}
    spec: {githubConfigUrl: "https://github.com/acme", githubConfigSecret: app, maxRunners: 2, template: *pod}
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: RoleBinding
    metadata: {name: gpu-gha-rs-manager, namespace: ci}
    roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: gpu-gha-rs-manager}
    subjects: [{kind: ServiceAccount, name: arc, namespace: arc-systems}]
cluster/room.yaml:
  - apiVersion: v1
    kind: Node
    metadata: {name: a, labels: {pool: ci, kubernetes.io/os: linux}}
    spec: {taints: [{key: ci, effect: NoSchedule}]}
    status: {allocatable: {cpu: 16, memory: 60Gi, pods: 110, ephemeral-storage: 90Gi}}
  - apiVersion: v1
    kind: ResourceQuota
    metadata: {name: q, namespace: ci}
    spec: {hard: {pods: 1000}}
  - apiVersion: v1
    kind: ConfigMap
    metadata: {name: cache, namespace: ci}
    data: {a: b}
