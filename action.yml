name: fleetgen
description: Check self-hosted runners, and say what a pull request does to them.

inputs:
  directory:
    description: The folder that holds clusters.yaml.
    default: .
  lint:
    description: >-
      Files or folders to check with `fleetgen lint`, one on each line, in place of a project.
      A line may also be an option, such as --namespace=ci.
    default: ""
  check:
    description: Whether to fail also if the committed output is out of date.
    default: "true"
  strict:
    description: Whether to fail on warnings too.
    default: "false"
  cluster:
    description: Only this cluster. By default, all.
    default: ""
  sarif-file:
    description: Where to write the findings as SARIF too, for code scanning.
    default: ""
  review:
    description: Whether to compare a pull request with its base, and write the report as the job's summary.
    default: "true"
  fail-on:
    description: >-
      The gates of `fleetgen diff --fail-on`, with spaces or commas between them.
      The label accept-GATE on the pull request lifts one.
    default: reinstall
  max-monthly-increase:
    description: Fail if the runners, when idle, cost more by over this many dollars a month. The label accept-cost lifts it.
    default: ""
  comment:
    description: "Whether to keep the report in one comment too. That needs the permission pull-requests: write."
    default: "false"
  token:
    description: For fetching the base, reading the labels, and the comment.
    default: ${{ github.token }}
  python:
    description: A Python of 3.11 or later, with venv.
    default: python3

runs:
  using: composite
  # Inputs reach the scripts through env, so that none of them is ever read as shell code.
  # Python runs with -I, so that it imports nothing from the checkout, which may be a stranger's pull request.
  steps:
    - name: Install fleetgen
      shell: bash
      env:
        PYTHON: ${{ inputs.python }}
      run: |
        unset PYTHONPATH  # pip's build steps would still read it
        "$PYTHON" -I -m venv "$RUNNER_TEMP/fleetgen"
        "$RUNNER_TEMP/fleetgen/bin/python" -I -m pip install --quiet --disable-pip-version-check --no-compile \
          --constraint "$GITHUB_ACTION_PATH/constraints.txt" "$GITHUB_ACTION_PATH"

    - name: Check the runners
      shell: bash
      env:
        DIRECTORY: ${{ inputs.directory }}
        LINT: ${{ inputs.lint }}
        CHECK: ${{ inputs.check }}
        STRICT: ${{ inputs.strict }}
        CLUSTER: ${{ inputs.cluster }}
        SARIF_FILE: ${{ inputs.sarif-file }}
      run: |
        export FLEETGEN_CACHE_DIR="$RUNNER_TEMP/fleetgen-cache"  # a runner's home may outlive a stranger's job
        command=("$RUNNER_TEMP/fleetgen/bin/python" -I -m fleetgen)
        if [ -n "$LINT" ]; then
          command+=(lint)
          while read -r line; do
            command+=(${line:+"$line"})
          done <<< "$LINT"
        else
          case "$CHECK" in
            true) command+=(generate --check) ;;
            false) command+=(validate) ;;
            *) echo "::error::the input check must be true or false"; exit 2 ;;
          esac
          command+=("--directory=$DIRECTORY" ${CLUSTER:+"--cluster=$CLUSTER"})
        fi
        case "$STRICT" in
          true) command+=(--strict) ;;
          false) ;;
          *) echo "::error::the input strict must be true or false"; exit 2 ;;
        esac
        if [ -n "$SARIF_FILE" ]; then
          mkdir -p -- "$(dirname -- "$SARIF_FILE")"
          # Status 1 means findings. The run below shows them, and fails the step.
          "${command[@]}" --format sarif > "$SARIF_FILE" || [ $? -eq 1 ]
        fi
        "${command[@]}" --format github

    - name: Review the pull request
      if: ${{ !cancelled() && github.event_name == 'pull_request' }}
      shell: bash
      env:
        REVIEW: ${{ inputs.review }}
        DIRECTORY: ${{ inputs.directory }}
        LINT: ${{ inputs.lint }}
        CLUSTER: ${{ inputs.cluster }}
        FAIL_ON: ${{ inputs.fail-on }}
        MAX_MONTHLY_INCREASE: ${{ inputs.max-monthly-increase }}
        COMMENT: ${{ inputs.comment }}
        TOKEN: ${{ inputs.token }}
      run: |
        export FLEETGEN_CACHE_DIR="$RUNNER_TEMP/fleetgen-cache"
        for switch in "$REVIEW" "$COMMENT"; do
          case "$switch" in
            true | false) ;;
            *) echo "::error::the inputs review and comment must be true or false"; exit 2 ;;
          esac
        done
        if [ "$REVIEW" = true ] && [ -z "$LINT" ]; then
          "$RUNNER_TEMP/fleetgen/bin/python" -I "$GITHUB_ACTION_PATH/scripts/review.py"
        fi
