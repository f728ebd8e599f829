# yaml-language-server: $schema=../../.fleetgen/def.schema.json

runner:
  name: l4-1
  instance_type: g6.4xlarge
  vcpu: 14
  memory: 54Gi
  gpu: 1
  max_runners: 8
