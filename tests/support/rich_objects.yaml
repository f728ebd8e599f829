# Valid objects that use as many fields as can be combined. The mutations start from these.
apiVersion: v1
kind: Pod
metadata:
  name: build
  labels: {app: runner, example.com/team: ci}
  annotations:
    karpenter.sh/do-not-disrupt: "true"
    container.apparmor.security.beta.kubernetes.io/runner: unconfined
    controller.kubernetes.io/pod-deletion-cost: "100"
  finalizers: [example.com/cleanup]
spec:
  restartPolicy: Never
  serviceAccountName: runner
  activeDeadlineSeconds: 86400
  terminationGracePeriodSeconds: 60
  imagePullSecrets: [{name: registry}]
  securityContext:
    fsGroup: 1001
    fsGroupChangePolicy: OnRootMismatch
    supplementalGroups: [123]
    seccompProfile: {type: Localhost, localhostProfile: profiles/build.json}
    sysctls: [{name: net.core.somaxconn, value: "1024"}, {name: kernel.shm_rmid_forced, value: "1"}]
  initContainers:
    - {name: copy, image: "busybox:1.37", command: [cp, -r, /a, /b], volumeMounts: [{name: work, mountPath: /b}]}
    - name: dind
      image: docker:dind
      restartPolicy: Always
      securityContext: {privileged: true}
      startupProbe: {exec: {command: [docker, info]}, failureThreshold: 24, periodSeconds: 5, successThreshold: 1}
      volumeMounts: [{name: host, mountPath: /host, mountPropagation: Bidirectional}]
  containers:
    - name: runner
      image: ghcr.io/actions/actions-runner:2.332.0
      imagePullPolicy: IfNotPresent
      env:
        - {name: PLAIN, value: text}
        - {name: NODE, valueFrom: {fieldRef: {apiVersion: v1, fieldPath: spec.nodeName}}}
        - {name: TEAM, valueFrom: {fieldRef: {fieldPath: "metadata.labels['example.com/team']"}}}
        - {name: MEMORY, valueFrom: {resourceFieldRef: {resource: limits.memory, divisor: 1Mi}}}
        - {name: CPUS, valueFrom: {resourceFieldRef: {containerName: runner, resource: requests.cpu, divisor: 1m}}}
        - {name: HUB, valueFrom: {secretKeyRef: {name: hub, key: token, optional: true}}}
        - {name: MIRROR, valueFrom: {configMapKeyRef: {name: mirrors, key: pypi.url}}}
      envFrom: [{prefix: CI_, configMapRef: {name: settings}}, {secretRef: {name: keys}}]
      resources:
        requests: {cpu: 500m, memory: 8Gi, ephemeral-storage: 10Gi, nvidia.com/gpu: 1, hugepages-2Mi: 128Mi}
        limits: {cpu: 4, memory: 8Gi, nvidia.com/gpu: 1, hugepages-2Mi: 128Mi}
      resizePolicy: [{resourceName: cpu, restartPolicy: NotRequired}]
      securityContext:
        runAsUser: 1001
        runAsGroup: 1001
        allowPrivilegeEscalation: false
        capabilities: {add: [SYS_PTRACE], drop: [ALL]}
      lifecycle:
        postStart: {exec: {command: [touch, /tmp/up]}}
        preStop: {sleep: {seconds: 45}}
      volumeMounts:
        - {name: work, mountPath: /home/runner/_work, subPath: a/b}
        - {name: shm, mountPath: /dev/shm}
        - {name: host, mountPath: /cache, readOnly: true, recursiveReadOnly: IfPossible, subPathExpr: $(NODE)}
    - name: proxy
      image: envoyproxy/envoy:v1.33
      ports:
        - {name: http, containerPort: 8080, hostPort: 18080, protocol: TCP}
        - {name: metrics, containerPort: 9090, hostPort: 19090}
      livenessProbe:
        httpGet: {path: /live, port: http, scheme: HTTP, httpHeaders: [{name: X-Probe, value: live}]}
        initialDelaySeconds: 5
        terminationGracePeriodSeconds: 10
      readinessProbe: {tcpSocket: {port: 8080}, successThreshold: 2, timeoutSeconds: 2}
      startupProbe: {grpc: {port: 9090}}
  volumes:
    - {name: work, emptyDir: {}}
    - {name: shm, emptyDir: {medium: Memory, sizeLimit: 1Gi}}
    - {name: host, hostPath: {path: /mnt/cache, type: DirectoryOrCreate}}
---
apiVersion: v1
kind: Pod
metadata: {name: storage}
spec:
  serviceAccountName: runner
  containers:
    - name: main
      image: busybox
      volumeDevices: [{name: block, devicePath: /dev/block}]
      volumeMounts: [{name: scratch, mountPath: /scratch}, {name: keys, mountPath: /keys}]
  volumes:
    - {name: block, persistentVolumeClaim: {claimName: block, readOnly: true}}
    - {name: keys, secret: {secretName: keys, defaultMode: 256, items: [{key: id, path: ssh/id, mode: 256}]}}
    - {name: tools, configMap: {name: tools, defaultMode: 493, items: [{key: run.sh, path: run.sh}]}}
    - {name: nas, nfs: {server: nas.example.com, path: /export}}
    - {name: store, csi: {driver: secrets-store.csi.k8s.io, nodePublishSecretRef: {name: store}, volumeAttributes: {a: b}}}
    - {name: san, iscsi: {targetPortal: "10.0.0.1:3260", iqn: "iqn.2001-04.com.example:disk", lun: 1}}
    - name: facts
      downwardAPI:
        items:
          - {path: labels, fieldRef: {fieldPath: metadata.labels}}
          - {path: cpus, mode: 292, resourceFieldRef: {containerName: main, resource: limits.cpu, divisor: "1"}}
    - name: bundle
      projected:
        defaultMode: 420
        sources:
          - serviceAccountToken: {path: token, audience: sts.amazonaws.com, expirationSeconds: 3600}
          - configMap: {name: authority, items: [{key: ca.crt, path: ca.crt}]}
          - secret: {name: keys, items: [{key: id, path: id}]}
          - downwardAPI: {items: [{path: namespace, fieldRef: {fieldPath: metadata.namespace}}]}
    - name: scratch
      ephemeral:
        volumeClaimTemplate:
          metadata: {labels: {kind: scratch}}
          spec:
            accessModes: [ReadWriteOnce]
            storageClassName: gp3
            volumeMode: Filesystem
            resources: {requests: {storage: 100Gi}}
            selector: {matchLabels: {tier: fast}}
            dataSource: {apiGroup: snapshot.storage.k8s.io, kind: VolumeSnapshot, name: warm}
---
apiVersion: v1
kind: Pod
metadata: {name: placed, labels: {app: train, run: "7"}}
spec:
  priorityClassName: system-cluster-critical
  nodeSelector: {kubernetes.io/arch: amd64, node-fleet: p5}
  schedulingGates: [{name: example.com/quota}]
  readinessGates: [{conditionType: example.com/ready}]
  resources: {requests: {cpu: 4, memory: 8Gi}, limits: {cpu: 8, memory: 16Gi}}
  resourceClaims: [{name: gpu, resourceClaimTemplateName: one-gpu}, {name: nic, resourceClaimName: shared-nic}]
  containers:
    - name: main
      image: pytorch/pytorch
      resources: {requests: {cpu: 2}, limits: {memory: 4Gi}, claims: [{name: gpu}, {name: nic, request: first}]}
  tolerations:
    - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
    - {key: node-fleet, operator: Equal, value: p5}
    - {key: node.kubernetes.io/unreachable, operator: Exists, effect: NoExecute, tolerationSeconds: 30}
  topologySpreadConstraints:
    - topologyKey: topology.kubernetes.io/zone
      maxSkew: 1
      minDomains: 2
      whenUnsatisfiable: DoNotSchedule
      nodeTaintsPolicy: Honor
      labelSelector: {matchLabels: {app: train}}
      matchLabelKeys: [run]
    - {topologyKey: kubernetes.io/hostname, maxSkew: 2, whenUnsatisfiable: ScheduleAnyway}
  affinity:
    nodeAffinity:
      requiredDuringSchedulingIgnoredDuringExecution:
        nodeSelectorTerms:
          - matchExpressions:
              - {key: topology.kubernetes.io/zone, operator: In, values: [us-east-2a, us-east-2b]}
              - {key: karpenter.k8s.aws/instance-cpu, operator: Gt, values: ["8"]}
              - {key: example.com/broken, operator: DoesNotExist}
            matchFields: [{key: metadata.name, operator: NotIn, values: [node-7]}]
      preferredDuringSchedulingIgnoredDuringExecution:
        - {weight: 50, preference: {matchExpressions: [{key: example.com/rack, operator: In, values: [r1]}]}}
    podAffinity:
      preferredDuringSchedulingIgnoredDuringExecution:
        - weight: 10
          podAffinityTerm:
            topologyKey: topology.kubernetes.io/zone
            labelSelector: {matchLabels: {app: cache}}
            namespaces: [cache]
            matchLabelKeys: [run]
    podAntiAffinity:
      requiredDuringSchedulingIgnoredDuringExecution:
        - topologyKey: kubernetes.io/hostname
          labelSelector: {matchExpressions: [{key: app, operator: In, values: [train]}]}
          namespaceSelector: {matchExpressions: [{key: team, operator: Exists}]}
          mismatchLabelKeys: [run]
---
apiVersion: v1
kind: Pod
metadata:
  name: on-the-host
  annotations: {seccomp.security.alpha.kubernetes.io/pod: runtime/default}
  ownerReferences: [{apiVersion: batch/v1, kind: Job, name: scan, uid: "1234", controller: true}]
spec:
  os: {name: linux}
  hostNetwork: true
  hostIPC: true
  hostPID: true
  nodeName: node-1.example.com
  hostname: scan-0
  subdomain: scan
  dnsPolicy: None
  dnsConfig: {nameservers: [10.0.0.2, "fd00::2"], searches: [svc.cluster.local], options: [{name: ndots, value: "2"}]}
  hostAliases: [{ip: 10.0.0.9, hostnames: [mirror.example.com]}]
  securityContext:
    runAsUser: 0
    seccompProfile: {type: RuntimeDefault}
    appArmorProfile: {type: Localhost, localhostProfile: scan}
    sysctls: [{name: vm.swappiness, value: "0"}]
  containers:
    - {name: scan, image: jax, ports: [{containerPort: 8471, hostPort: 8471}, {containerPort: 8476}]}
---
apiVersion: v1
kind: Pod
metadata: {name: own-users}
spec:
  hostUsers: false
  shareProcessNamespace: true
  containers: [{name: builder, image: moby/buildkit:rootless, securityContext: {procMount: Unmasked}}]
---
apiVersion: v1
kind: Pod
metadata: {name: windows}
spec:
  os: {name: windows}
  hostNetwork: true
  securityContext: {windowsOptions: {hostProcess: true, runAsUserName: NT AUTHORITY\SYSTEM}}
  containers:
    - {name: runner, image: example.com/windows:2022, securityContext: {windowsOptions: {gmsaCredentialSpecName: ci}}}
---
apiVersion: karpenter.sh/v1
kind: NodePool
metadata: {name: gpu, labels: {team: ci}}
spec:
  weight: 10
  limits: {cpu: 1000, memory: 4000Gi}
  disruption:
    consolidationPolicy: WhenEmpty
    consolidateAfter: 20m
    budgets: [{nodes: 10%}, {nodes: "0", schedule: 0 9 * * mon-fri, duration: 8h, reasons: [Drifted, Empty]}]
  template:
    metadata: {labels: {node-fleet: p5, karpenter.sh/capacity-type: spot}, annotations: {example.com/owner: ci}}
    spec:
      nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: gpu}
      expireAfter: 720h
      terminationGracePeriod: 1h30m
      requirements:
        - {key: node.kubernetes.io/instance-type, operator: In, values: [p5.48xlarge, p5e.48xlarge], minValues: 2}
        - {key: karpenter.k8s.aws/instance-generation, operator: Gt, values: ["4"]}
        - {key: karpenter.sh/capacity-type, operator: NotIn, values: [reserved]}
        - {key: example.com/rack, operator: Exists}
      taints: [{key: nvidia.com/gpu, value: "true", effect: NoSchedule, timeAdded: "2026-01-31T12:00:00Z"}]
      startupTaints: [{key: node.cilium.io/agent-not-ready, effect: NoExecute}]
---
apiVersion: karpenter.sh/v1
kind: NodePool
metadata: {name: static}
spec:
  replicas: 3
  limits: {nodes: 5}
  template:
    spec:
      nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: own-image}
      requirements: [{key: kubernetes.io/arch, operator: In, values: [arm64]}]
---
apiVersion: karpenter.k8s.aws/v1
kind: EC2NodeClass
metadata: {name: gpu}
spec:
  role: nodes
  amiFamily: AL2023
  amiSelectorTerms: [{alias: al2023@latest}]
  subnetSelectorTerms: [{tags: {karpenter.sh/discovery: prod}}]
  securityGroupSelectorTerms: [{id: sg-0123}]
  capacityReservationSelectorTerms: [{id: cr-0123}]
  instanceStorePolicy: RAID0
  tags: {team: ci}
  metadataOptions: {httpTokens: required, httpPutResponseHopLimit: 2}
  blockDeviceMappings:
    - deviceName: /dev/xvda
      rootVolume: true
      ebs: {volumeSize: 200Gi, volumeType: gp3, iops: 4000, throughput: 1000, encrypted: true}
    - {deviceName: /dev/xvdb, rootVolume: false, ebs: {snapshotID: snap-0123, volumeInitializationRate: 200}}
  kubelet:
    maxPods: 110
    clusterDNS: [10.0.0.10]
    kubeReserved: {cpu: 200m, memory: 1Gi}
    systemReserved: {ephemeral-storage: 1Gi}
    evictionHard: {memory.available: 5%}
    evictionSoft: {nodefs.available: 15%}
    evictionSoftGracePeriod: {nodefs.available: 1m30s}
    imageGCHighThresholdPercent: 85
    imageGCLowThresholdPercent: 80
  userData: echo ready
---
apiVersion: karpenter.k8s.aws/v1
kind: EC2NodeClass
metadata: {name: own-image}
spec:
  instanceProfile: nodes
  amiFamily: Custom
  amiSelectorTerms: [{id: ami-0123}, {name: ci-*, owner: self}, {tags: {team: ci}}, {ssmParameter: /ci/image}]
  subnetSelectorTerms: [{id: subnet-0123}, {id: subnet-4567}]
  securityGroupSelectorTerms: [{name: nodes}, {tags: {team: ci}}]
  capacityReservationSelectorTerms: [{tags: {team: ci}, ownerID: "012345678901", instanceMatchCriteria: open}]
  placementGroupSelector: {name: close}
  connectionTracking: {tcpEstablishedTimeout: 300}
  networkInterfaces:
    - {networkCardIndex: 0, deviceIndex: 0, interfaceType: interface}
    - {networkCardIndex: 1, deviceIndex: 1, interfaceType: efa-only}
