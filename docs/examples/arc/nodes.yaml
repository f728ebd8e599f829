apiVersion: karpenter.sh/v1
kind: NodePool
metadata: {name: ci}
spec:
  template:
    metadata:
      labels: {pool: ci}
    spec:
      nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: ci}
      requirements:
        - {key: node.kubernetes.io/instance-type, operator: In, values: [c7i.2xlarge]}
---
apiVersion: karpenter.k8s.aws/v1
kind: EC2NodeClass
metadata: {name: ci}
spec:
  role: nodes
  amiSelectorTerms: [{alias: al2023@latest}]
  subnetSelectorTerms: [{tags: {cluster: main}}]
  securityGroupSelectorTerms: [{tags: {cluster: main}}]
