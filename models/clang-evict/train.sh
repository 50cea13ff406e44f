#!/usr/bin/env bash
# Trains the bundled policy again, on Debian 12 with clang-22, cmake and dpkg-dev.
# The first argument may name a folder to work in, which is then kept.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
work=${1:-$(mktemp -d)}
[ $# -gt 0 ] || trap 'rm -rf "$work"' EXIT
mkdir -p "$work"
go build -C "$here" -o "$(realpath "$work")/mlpolicy" ../../cmd/mlpolicy

cd "$work"
"$here/corpus.sh"
./mlpolicy train --out clang-evict --point evict --held-out "$(echo tune/*.json | tr ' ' ,)" --compile-commands train/*.json
cp clang-evict/{model.tflite,output_spec.json,training.json,README.md} "$here"
./mlpolicy compile --model "$here" --out "$here"
