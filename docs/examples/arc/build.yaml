# Values for the gha-runner-scale-set chart, with two faults that Helm accepts.
githubConfigUrl: https://github.com/example-org
githubConfigSecret: github-app
maxRunners: "8"
template:
  spec:
    nodeSelector: {pool: ci}
    containers:
      - name: runner
        image: ghcr.io/actions/actions-runner:latest
        command: [/home/runner/run.sh]
        resources:
          requests: {cpu: 6, memory: 15Gi}
