#!/usr/bin/env bash
# The conformance test on every backend, the native ones included,
# and the differential test of every operator against ONNX Runtime and TFLite 2.19.
set -euo pipefail

command -v python3 >/dev/null || { apt-get update -qq && apt-get install -y -qq python3; }
flags=$(scripts/install-native.sh tflite savedmodel)
eval "$flags"
MLPOLICY_RUNTIMES=$(scripts/install-runtimes.sh)
export MLPOLICY_RUNTIMES TF_CPP_MIN_LOG_LEVEL=2

packages=(./internal/model/conformance ./evaluator/{interactive,tflite,savedmodel})
go vet -tags tflite,savedmodel "${packages[@]}"
staticcheck -tags tflite,savedmodel "${packages[@]}" ./internal/train
skip=()
if [ -z "${MLPOLICY_FIXTURES:-}" ]; then
	echo "Without the larger fixtures, the trees' recorded probabilities are not checked."
	skip=(-skip TreesGiveTheirLibrariesProbabilities)
fi
output=$(mktemp)
trap 'rm "$output"' EXIT
go test -tags tflite,savedmodel -v "${skip[@]}" "${packages[@]}" | tee "$output" | grep -v '^=== '
if grep -e '--- SKIP' "$output"; then
	echo "no test may be skipped here" >&2
	exit 1
fi
