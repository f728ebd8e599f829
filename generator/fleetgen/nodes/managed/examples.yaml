# The examples of these rules, as files to lay over the project in rules/examples.yaml.

nothing-reserved:
  clusters.yaml: |
    clusters:
      lab:
        nodepools: {provisioner: none}
  defs/runner.yaml: |
    machine: {name: vm, vcpu: 8, memory: 32Gi}
    ---
    runner: {name: build, instance_type: vm, vcpu: 7, memory: 30Gi}
