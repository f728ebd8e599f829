# The examples of these rules, as files to lay over the project in rules/examples.yaml.

selector-needs-autoscale:
  defs/runner.yaml: |
    runner:
      name: arm
      instance_type: t4g.2xlarge
      vcpu: 6
      memory: 24Gi
      engine: parsl
      max_runners: 4
      selector: block_id
      parsl: {strategy: simple}

no-block-starts:
  defs/runner.yaml: |
    runner:
      name: arm
      instance_type: t4g.2xlarge
      vcpu: 6
      memory: 24Gi
      engine: parsl
      max_runners: 4
      parsl: {strategy: none}

ignored-directive:
  defs/runner.yaml: |
    runner:
      name: arm
      instance_type: t4g.2xlarge
      vcpu: 6
      memory: 24Gi
      engine: parsl
      max_runners: 4
      parsl:
        provider: slurm
        provider_args: {scheduler_options: "#SBATCH --mem=0"}
