# yaml-language-server: $schema=../../.fleetgen/def.schema.json

fleet:
  name: g6
  instances:
    - type: g6.4xlarge
      has_nvme: true
