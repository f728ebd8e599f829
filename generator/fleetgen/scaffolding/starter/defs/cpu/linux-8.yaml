# yaml-language-server: $schema=../../.fleetgen/def.schema.json

runner:
  name: linux-8  # workflows say runs-on: linux-8, after the cluster's prefix
  instance_type: m7i.8xlarge  # its family, m7i, names the fleet that it runs on
  vcpu: 8
  memory: 32Gi
  disk_size: 50
  max_runners:  # most values can differ by cluster
    default: 4
    prod: 40
