# Copy to .github/workflows/runners.yml, and put the repository that holds fleetgen in place of your-org/fleetgen.
name: Runners

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-24.04
    permissions:
      contents: read
      pull-requests: write # for the comment; read is enough for the labels
      security-events: write # for the last step
      actions: read # likewise, in a private repository
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false

      - uses: your-org/fleetgen@main # better, a commit's hash
        with:
          directory: .
          sarif-file: fleetgen.sarif
          comment: true
          fail-on: reinstall strands-jobs new-privileges
          max-monthly-increase: 1000

      - name: Send the findings to code scanning
        if: ${{ !cancelled() && hashFiles('fleetgen.sarif') != '' }}
        uses: github/codeql-action/upload-sarif@v4
        with:
          sarif_file: fleetgen.sarif
          category: fleetgen
