#!/usr/bin/env bash
# ONNX's own tests of each operator, and every model, log and mistake of the larger fixture set.
set -euo pipefail

python=$(scripts/install-python.sh)
ONNX_NODE_TESTS=$("$python" -c 'import onnx; print(onnx.__path__[0])')/backend/test/data/node
export ONNX_NODE_TESTS
go test -count=1 ./internal/model/onnx ./internal/model ./internal/train ./logger
go test -count=1 ./cmd/mlpolicy -run 'Scripts/(bad_inputs|go_errors|aot_goldens)'
