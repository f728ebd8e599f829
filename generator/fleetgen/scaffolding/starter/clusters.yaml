# yaml-language-server: $schema=.fleetgen/clusters.schema.json

defaults:
  arc:
    chart_version: 0.14.2  # the controller's major.minor must be the same
  arc-runners:
    github_config_url: https://github.com/your-org
    github_secret_name: github-app  # the name of a Secret, never a credential
  nodepools:
    daemonsets: {cpu: 500m, memory: 1536Mi}  # what your DaemonSets request on every node

clusters:
  staging:
    region: us-east-1
    modules: [cpu]  # folders of defs/; without this key, all of them
    arc-runners:
      runner_name_prefix: staging-

  prod:
    region: us-east-2
