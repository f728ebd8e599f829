# yaml-language-server: $schema=../../.fleetgen/def.schema.json

fleet:
  name: m7i
  instances:
    - type: m7i.8xlarge
      node_disk_size: 200
