# The examples of these rules, as files to lay over the project in rules/examples.yaml.

unknown-runs-on:
  fleetgen.yaml: |
    workflows: [.github/workflows]
    defaults:
      arc: {chart_version: 0.14.2}
      arc-runners: {github_config_url: "https://github.com/acme", github_secret_name: github-app}
  .github/workflows/ci.yml: |
    on: push
    jobs:
      test:
        runs-on: [self-hosted, arm]
        steps: [{run: make test}]

runs-on-mismatch:
  fleetgen.yaml: |
    workflows: [.github/workflows]
    defaults:
      arc: {chart_version: 0.14.2}
      arc-runners: {github_config_url: "https://github.com/acme", github_secret_name: github-app}
  .github/workflows/ci.yml: |
    on: push
    jobs:
      test:
        runs-on: arm
        container: debian
        steps: [{run: make test}]

exposed-credential:
  defs/runner.yaml: |
    runner:
      name: arm
      instance_type: t4g.2xlarge
      vcpu: 6
      memory: 24Gi
      env:
        GH_TOKEN: {valueFrom: {secretKeyRef: {name: github-app, key: github_token}}}

untrusted-access:
  defs/runner.yaml: |
    runner:
      name: arm
      instance_type: t4g.2xlarge
      vcpu: 6
      memory: 24Gi
      trust: untrusted
      pod:
        spec: {hostPID: true}
