# Rules that take more than one field to break, or that turn on an exact value. The real API server judges them too.
# `container` is merged over a plain container, `spec` over a pod that has it, and `metadata` is the pod's.
# `at` is how the path of the one finding ends. Without it, the pod is valid.

- {at: 'initContainers[0].name', spec: {initContainers: [{name: main, image: a}]}}
- {at: readinessProbe, spec: {initContainers: [{name: a, image: a, readinessProbe: {grpc: {port: 1}}}]}}
- {spec: {initContainers: [{name: a, image: a, restartPolicy: Always, readinessProbe: {grpc: {port: 1}}}]}}
- {at: successThreshold, container: {livenessProbe: {grpc: {port: 1}, successThreshold: 2}}}
- {container: {livenessProbe: {grpc: {port: 1}, successThreshold: 0}}}
- {at: port, container: {livenessProbe: {httpGet: {port: "8080"}}}}
- {container: {livenessProbe: {httpGet: {port: 1, scheme: "", httpHeaders: [{name: A}]}}}}
- {at: seconds, container: {lifecycle: {preStop: {sleep: {seconds: 31}}}}}
- {container: {lifecycle: {preStop: {sleep: {seconds: 30}}, postStart: {sleep: {}}}}}
- {at: 'resizePolicy[0].restartPolicy', spec: {restartPolicy: Never}, container: {resizePolicy: [{resourceName: cpu, restartPolicy: RestartContainer}]}}
- {container: {imagePullPolicy: "", image: "localhost:5000/a/b_c:V1.0@sha256:0123456789abcdef0123456789abcdef"}}

- {at: divisor, container: {env: [{name: A, valueFrom: {resourceFieldRef: {resource: limits.memory, divisor: 1024}}}]}}
- {at: divisor, container: {env: [{name: A, valueFrom: {resourceFieldRef: {resource: limits.memory, divisor: "1e3"}}}]}}
- {at: divisor, container: {env: [{name: A, valueFrom: {resourceFieldRef: {resource: limits.cpu, divisor: 1k}}}]}}
- {container: {env: [{name: A, valueFrom: {resourceFieldRef: {resource: limits.memory, divisor: 1024Ki}}}]}}
- {container: {env: [{name: A, valueFrom: {resourceFieldRef: {resource: limits.hugepages-2Mi, divisor: 1000}}}]}}
- {container: {env: [{name: A, valueFrom: {resourceFieldRef: {resource: limits.cpu, divisor: "0"}}}]}}
- {at: fieldPath, container: {env: [{name: A, valueFrom: {fieldRef: {fieldPath: metadata.labels}}}]}}
- {container: {env: [{name: 1 a.b, value: "", valueFrom: {fieldRef: {fieldPath: "metadata.annotations['A.b/c']"}}}]}}

- {at: 'requests["nvidia.com/gpu"]', container: {resources: {requests: {nvidia.com/gpu: 1}}}}
- {at: 'limits["nvidia.com/gpu"]', container: {resources: {limits: {nvidia.com/gpu: 500m}}}}
- {at: limits.gpu, container: {resources: {limits: {gpu: 1}}}}
- {at: limits.memory, container: {resources: {limits: {memory: 1GiB}}}}
- {at: limits.hugepages-2Mi, container: {resources: {limits: {hugepages-2Mi: 4Mi}}}}
- {at: limits.hugepages-2Mi, container: {resources: {limits: {hugepages-2Mi: 3Mi, cpu: 1}}}}
- {container: {resources: {limits: {cpu: 100n, memory: "1e9", example.com/a: "1e3"}, requests: {cpu: 1u}}}}
- {container: {resources: {limits: {example.com/a: 1k}, requests: {example.com/a: 1000, kubernetes.io/b: 500m}}}}
- {at: spec.resources.limits.cpu, spec: {resources: {limits: {cpu: 1}}}, container: {resources: {limits: {cpu: 2}, requests: {cpu: 1}}}}
- {at: spec.resources.requests.cpu, spec: {resources: {requests: {cpu: 1}}, initContainers: [{name: a, image: a, resources: {limits: {cpu: 2}}}]}}
- {at: spec.resources.limits.cpu, spec: {resources: {limits: {cpu: 1}}, initContainers: [{name: a, image: a, resources: {requests: {cpu: 2}}}]}}
- {at: spec.resources.limits.hugepages-2Mi, spec: {resources: {limits: {hugepages-2Mi: 2Mi}}}}
- {spec: {resources: {limits: {hugepages-2Mi: 2Mi}}}, container: {resources: {requests: {cpu: 1}}}}
- {spec: {resources: {limits: {cpu: 1}}}, container: {resources: {limits: {cpu: 1, memory: 1Gi}}}}
- {at: overhead, spec: {overhead: {cpu: 1}}}
- {spec: {priority: 0, preemptionPolicy: PreemptLowerPriority}}
- {at: priority, spec: {priority: 10}}

- {at: 'ports[1]', container: {ports: [{containerPort: 1, hostPort: 9}, {containerPort: 2, hostPort: 9, protocol: TCP}]}}
- {container: {ports: [{containerPort: 1, hostPort: 9}, {containerPort: 1, hostPort: 9, protocol: UDP}]}}
- {at: 'ports[1]', spec: {hostNetwork: true}, container: {ports: [{containerPort: 1}, {containerPort: 1}]}}
- {spec: {initContainers: [{name: a, image: a, ports: [{containerPort: 1, hostPort: 9}]}]}, container: {ports: [{containerPort: 1, hostPort: 9}]}}
- {at: nameservers, spec: {dnsConfig: {nameservers: [10.0.0.1, 10.0.0.2, 10.0.0.3, 10.0.0.4]}}}
- {spec: {dnsConfig: {nameservers: [010.0.0.1], searches: [., a_b.example.com., _a.b]}}}

- {at: mountPropagation, spec: {volumes: [{name: v}]}, container: {volumeMounts: [{name: v, mountPath: /v, mountPropagation: Bidirectional}]}}
- {at: 'volumeDevices[0].name', spec: {volumes: [{name: v}]}, container: {volumeDevices: [{name: v, devicePath: /v}]}}
- {spec: {volumes: [{name: v}]}, container: {volumeMounts: [{name: v, mountPath: relative, subPath: ..a}]}}
- {at: accessModes, spec: {volumes: [{name: v, ephemeral: {volumeClaimTemplate: {spec: {accessModes: [ReadWriteOncePod, ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}}}]}}

- {at: 'sysctls[0].name', spec: {hostIPC: true, securityContext: {sysctls: [{name: kernel/shmmax, value: "1"}]}}}
- {spec: {hostIPC: true, securityContext: {sysctls: [{name: net.core.somaxconn}]}}}
- {at: 'add[0]', container: {securityContext: {allowPrivilegeEscalation: false, capabilities: {add: [CAP_SYS_ADMIN]}}}}
- {at: procMount, container: {securityContext: {procMount: Unmasked}}}
- {at: runAsUser, spec: {os: {name: windows}}, container: {securityContext: {runAsUser: 1001}}}
- {at: 'io/main"]', metadata: {annotations: {container.apparmor.security.beta.kubernetes.io/main: unconfined}}, container: {securityContext: {appArmorProfile: {type: RuntimeDefault}}}}
- {metadata: {annotations: {container.apparmor.security.beta.kubernetes.io/main: unconfined}}, spec: {securityContext: {appArmorProfile: {type: RuntimeDefault}}}}
- {metadata: {annotations: {Example.com/Owner: ci}}}

- {at: 'matchLabelKeys[0]', metadata: {labels: {a: b}}, spec: {topologySpreadConstraints: [{topologyKey: z, maxSkew: 1, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {a: b}}, matchLabelKeys: [a]}]}}
- {spec: {affinity: {nodeAffinity: {preferredDuringSchedulingIgnoredDuringExecution: [{weight: 1}, {weight: 1, preference: {matchExpressions: [{key: a, operator: In, values: ["a,b"]}]}}]}}}}
- {spec: {tolerations: [{operator: Exists, effect: ""}, {key: a, operator: ""}]}}
