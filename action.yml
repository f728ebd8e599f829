name: fleetgen
description: Check a runner fleet, and annotate the pull request with what is found.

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

    - name: Check the fleet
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
