# What fleetgen says when a CEL rule of a built-in CRD does not hold.
# By kind and place: a piece of the rule's expression, then the message and the hint. The first piece that matches counts.
# `pattern` is the hint for a text that does not match the schema's pattern.

EC2NodeClass:
  spec:
    self.role: [nodes need either a role or an instanceProfile, set exactly one of them]
    x.alias.find: [amiFamily does not match the image's alias, remove amiFamily]
    has(self.amiFamily): [an image without an alias needs amiFamily, 'add amiFamily: AL2023, or the family of your image']
  spec.amiSelectorTerms:
    x.ssmParameter: [this term selects no image, 'set alias, id, name, ssmParameter or tags']
    self.size(): [a term with an alias must be the only term, keep the alias or the other terms]
    exists(x, has(x.id): [a term with an id can have no other key, keep the id or the other keys]
    exists(x, has(x.alias): [a term with an alias can have no other key, keep the alias or the other keys]
  spec.amiSelectorTerms.alias:
    matches: [an alias has the form family@version, write al2023@latest]
    "== 'latest'": [a Windows alias has no other version than latest, write @latest]
    split: [Karpenter does not know this family of images, 'use al2023, al2, bottlerocket, windows2019, windows2022 or windows2025']
  spec.amiSelectorTerms.tags: &tags
    "k != ''": [a tag's key or value is empty, 'fill it in; "*" matches any value']
  spec.capacityReservationSelectorTerms.tags: *tags
  spec.securityGroupSelectorTerms.tags: *tags
  spec.subnetSelectorTerms.tags: *tags
  spec.blockDeviceMappings:
    rootVolume: [more than one volume is the rootVolume, keep rootVolume on one]
  spec.blockDeviceMappings.ebs:
    volumeInitializationRate: [volumeInitializationRate is only for a volume made from a snapshot, 'remove it, or set snapshotID']
    volumeSize: [the volume has no size, set volumeSize or snapshotID]
  spec.blockDeviceMappings.ebs.volumeSize:
    pattern: write a whole number of Gi, G, Ti or T, up to 59000Gi
  spec.capacityReservationSelectorTerms:
    "!self.all": [a term with an id can have no other key, keep the id or the other keys]
    self.all: [this term selects no reservation, 'set id, tags or instanceMatchCriteria']
  spec.connectionTracking:
    udpTimeout: [connectionTracking sets no timeout, 'set one, or remove the key']
  spec.instanceProfile: &empty
    "self != ''": [the text is empty, fill it in]
  spec.role: *empty
  spec.kubelet:
    imageGC: [imageGCHighThresholdPercent is not above imageGCLowThresholdPercent, raise the first or lower the second]
    evictionSoft: [evictionSoft and evictionSoftGracePeriod have different keys, give each signal both a threshold and a grace period]
  spec.kubelet.evictionHard: &signals
    memory.available:
      - the kubelet has no such eviction signal
      - use memory.available, pid.available, nodefs.available, nodefs.inodesFree, imagefs.available or imagefs.inodesFree
  spec.kubelet.evictionSoft: *signals
  spec.kubelet.evictionSoftGracePeriod: *signals
  spec.kubelet.kubeReserved: &reserved
    pid: [the kubelet cannot reserve this resource, 'use cpu, memory, ephemeral-storage or pid']
    startsWith: [the amount is negative, write 0 or more]
  spec.kubelet.systemReserved: *reserved
  spec.networkInterfaces:
    self.exists: [the node has no primary interface, 'add {networkCardIndex: 0, deviceIndex: 0, interfaceType: interface}']
    self.filter:
      - two interfaces have the same place, or one card has two that are efa-only
      - change networkCardIndex or deviceIndex
  spec.placementGroupSelector:
    self.name: [a placement group is selected by its name or by its id, set exactly one of them]
  spec.securityGroupSelectorTerms:
    self.size(): [no security group is selected, add a term]
    "!self.all": [a term with an id or a name can have no other key, 'keep one of id, name and tags']
    self.all: [this term selects no security group, 'set id, name or tags']
  spec.subnetSelectorTerms:
    self.size(): [no subnet is selected, add a term]
    "!self.all": [a term with an id can have no tags, keep the id or the tags]
    self.all: [this term selects no subnet, set id or tags]
  spec.tags:
    "k != '')": [a tag's key is empty, fill it in]
    self.all: [Karpenter sets this tag itself, remove it]

NodePool:
  spec:
    self.limits: [a pool with replicas can have no limit but nodes, remove replicas or the other limits]
    self.weight: [a pool with replicas can have no weight, remove one of the two]
  spec.disruption.budgets:
    schedule: [a budget's schedule and duration go together, 'set both, or neither']
  spec.disruption.budgets.duration:
    pattern: write hours and minutes, such as 8h or 1h30m
  spec.disruption.budgets.nodes:
    pattern: write a number of nodes, or a share such as 10%
  spec.disruption.consolidateAfter: &duration
    pattern: write hours, minutes and seconds, such as 72h or 1h30m, or Never
  spec.template.spec.expireAfter: *duration
  spec.template.spec.terminationGracePeriod:
    pattern: write hours, minutes and seconds, such as 72h or 1h30m
  spec.template.metadata.labels: &labels
    karpenter.k8s.aws/:
      - Karpenter has no such label in its domain karpenter.k8s.aws
      - check the spelling with `kubectl get nodes --show-labels`, or use a domain of your own
    endsWith: [the domain karpenter.sh is for Karpenter's own labels, use a domain of your own]
    "!=": [a pool cannot set or ask for this label, remove it]
  spec.template.spec.requirements.key: *labels
  spec.template.spec.nodeClassRef.group: *empty
  spec.template.spec.nodeClassRef.kind: *empty
  spec.template.spec.nodeClassRef.name: *empty
  spec.template.spec.requirements:
    minValues: [there are fewer values than minValues, 'add values, or lower minValues']
    Gte: ['Gt, Lt, Gte and Lte take one whole number, 0 or more', 'write values such as ["4"]']
    "'In'": [In needs values, add values]

HelmRelease:
  spec:
    chartRef: [a release needs either chart or chartRef, set exactly one of them]
  spec.install.strategy: &retry
    retryInterval: [retryInterval needs the strategy RetryOnFailure, 'remove it, or set name: RetryOnFailure']
  spec.upgrade.strategy: *retry
  spec.kubeConfig:
    secretRef: [kubeConfig needs either configMapRef or secretRef, set exactly one of them]

JobSet:
  spec:
    dependsOn: [dependsOn cannot be combined with the startup order InOrder, remove one of the two]
  spec.volumeClaimPolicies:
    namespace: [a claim's template cannot have a namespace, remove it]

RayCluster:
  spec.managedBy:
    multikueue: [KubeRay does not know this manager, write ray.io/kuberay-operator or kueue.x-k8s.io/multikueue]
