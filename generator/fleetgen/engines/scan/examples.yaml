# The examples of these rules, as files to lay over the project in rules/examples.yaml.

scan-not-scheduled:
  defs/runner.yaml: |
    runner:
      name: gpus
      instance_type: p5.48xlarge
      vcpu: 16
      memory: 64Gi
      gpu: 1
      engine: parsl
      max_runners: 4
      parsl: {provider: slurm}
      link_scan: {schedule: 0 3 * * 0}
