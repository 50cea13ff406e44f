name: Set up mlpolicy
description: >-
  Puts mlpolicy on the path, and keeps Go's build cache between runs, with the patched tools inside.
  It comes after the step that installs Go.
runs:
  using: composite
  steps:
    - id: go
      shell: bash
      run: |
        {
          echo "cache=$(go env GOCACHE)"
          echo "version=$(go env GOVERSION)"
        } >>"$GITHUB_OUTPUT"
    # An entry is never saved twice, so each commit has its own, and starts from the latest.
    - uses: actions/cache@v4
      with:
        path: ${{ steps.go.outputs.cache }}
        key: mlpolicy-${{ runner.os }}-${{ runner.arch }}-${{ steps.go.outputs.version }}-${{ github.job }}-${{ strategy.job-index }}-${{ github.sha }}
        restore-keys: mlpolicy-${{ runner.os }}-${{ runner.arch }}-${{ steps.go.outputs.version }}-${{ github.job }}-${{ strategy.job-index }}-
    # The job's own settings are for its program, which may be for another machine.
    - shell: bash
      run: |
        GOOS='' GOARCH='' GOFLAGS='' GOWORK=off go -C "$GITHUB_ACTION_PATH" build -buildvcs=false -o "$RUNNER_TEMP/mlpolicy/" ./cmd/mlpolicy
        echo "$RUNNER_TEMP/mlpolicy" >>"$GITHUB_PATH"
